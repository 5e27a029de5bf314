"""Examples of the decoder's other two voices: details, from phrases with graphs; and knowledge, from lessons."""

import random
from collections import defaultdict
from collections.abc import Iterator, Mapping
from typing import Any

import inflection

from scenestore.reasoning.captions.inputs import FORMS
from scenestore.reasoning.captions.mentions import caption_words, is_plural, plural, words_of
from scenestore.reasoning.captions.outline import (
    LIKELY_PLACE,
    Part,
    Role,
    Subgraph,
    Voice,
    knowledge,
)
from scenestore.reasoning.ontology import Ontology
from scenestore.store.knowledge import starter_facts
from scenestore.training.captioner.examples import Example


def detail(record: Mapping[str, Any], ontology: Ontology) -> Example | None:
    """A phrase with its graph, if it is a plain sentence or noun phrase that spells all its things and attributes."""
    words, lists = words_of(record["text"]), caption_words()
    if not words or words[0] not in ("a", "an", "the", "two") or any(len(triple) != 3 for triple in record["graph"]):
        return None
    names = list(
        dict.fromkeys(end for one, word, other in record["graph"] for end in ([one] if word == "is" else [one, other]))
    )
    parts = [Part(name, number=1) for name in names]
    for subject, predicate, target in record["graph"]:
        owner = names.index(subject)
        if predicate != "is":
            if not (spelt := ontology.spelling(predicate)):
                return None
            parts.append(Part(spelt, Role.RELATION, about=(owner, names.index(target))))
        elif target.isdigit():
            parts[owner] = Part(subject, number=int(target))
        else:
            parts.append(Part(target, Role.ATTRIBUTE, about=(owner,)))
    for place, name in enumerate(names):
        if is_plural(name):
            parts[place] = Part(inflection.singularize(name), number=max(2, parts[place].number))
        elif f" {name} " not in f" {' '.join(words)} ":
            parts[place] = Part(name, number=max(2, parts[place].number))
    example = Example(Subgraph(tuple(parts), Voice.DETAIL), words)
    tokens = example.tokens()
    copied = {token // FORMS for token in tokens if isinstance(token, int)}
    if any(place not in copied and part.role != Role.RELATION for place, part in enumerate(parts)):
        return None
    # A thing with no article before it is a labeller's shorthand.
    articles = sum(word in lists["articles"] or word in lists["numbers"] for word in words)
    return example if articles >= sum(part.number == 1 for part in parts) else None


def lessons(chance: random.Random) -> Iterator[Example]:
    """Endless sentences about the starter facts."""
    tails: dict[str, list[str]] = defaultdict(list)
    heads = []
    for fact in starter_facts():
        tails[fact.relation].append(fact.tail)
        if fact.relation in ("USED_FOR", "CAPABLE_OF"):
            heads.append(fact.head)
    ends = {"used for": tails["USED_FOR"], "equipped for": tails["USED_FOR"], "can": tails["CAPABLE_OF"]}
    while True:
        things = [Part(name, number=chance.choice([1, 1, 1, 2, 3, 5])) for name in chance.sample(heads, 2)]
        relations, wordings = chance.choice(
            [*caption_words()["lessons"].items(), *caption_words()["place_lessons"].items()]
        )
        if relations in caption_words()["place_lessons"]:
            things, place = things[: 1 + (relations == "two")], chance.choice(tails["AT_LOCATION"])
            subgraph = knowledge(things, [(owner, LIKELY_PLACE, place) for owner in range(len(things))])
            slots = [place, *map(_spelt, things)]
        else:
            facts = [(0, relation, chance.choice(ends[relation])) for relation in relations.split(", ")]
            subgraph, slots = knowledge(things[:1], facts), [_spelt(things[0]), *(tail for _, _, tail in facts)]
        several = is_plural(_spelt(things[0])) or things[0].number > 1
        wording = " ".join(word.split("|")[-several] for word in chance.choice(wordings).split())
        yield Example(subgraph, words_of(wording.format(*slots)))


def _spelt(thing: Part) -> str:
    return plural(thing.text) if thing.number > 1 else thing.text
