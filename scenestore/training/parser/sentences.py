"""Makes tagged searches from the grammar in ``data/sentences.toml``."""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import simplemma
from inflection import pluralize

from scenestore.reasoning.ontology import Ontology
from scenestore.reasoning.parsing.spelling import split
from scenestore.reasoning.parsing.tagger import Tag
from scenestore.reasoning.query import grammar
from scenestore.store.knowledge import starter_facts
from scenestore.training.grammars import labelled, sentences
from scenestore.vocabulary import DATA, Vocabulary, attribute_spellings, shipped

LONGEST_SENTENCE = 26


class Tagged(NamedTuple):
    words: tuple[str, ...]
    tags: tuple[Tag, ...]

    def spans(self, *tags: Tag) -> Iterator[tuple[int, int]]:
        """The start and end of each run of words that starts with the first of ``tags`` and goes on with the last."""
        end = 0
        for start, tag in enumerate(self.tags):
            if tag == tags[0] and start >= end:
                end = next((at for at in range(start + 1, len(self.tags)) if self.tags[at] != tags[-1]), len(self.tags))
                yield start, end


def generate(vocabulary: Vocabulary, ontology: Ontology, real: Iterable[Tagged], seed: int) -> Iterator[Tagged]:
    """Sentences without end. ``real`` ones lend them nouns, adjectives and predicates that no word list has."""
    chance = random.Random(seed)
    rules = listed_words(vocabulary, ontology) | _fact_words() | _real_words(real)
    rules["any_nonsense"] = [_nonsense(chance) for _ in range(1000)]
    for text in sentences(DATA / "sentences.toml", rules, chance):
        words, names, starts = zip(*labelled(text), strict=True) if text.strip() else ((), (), ())
        tags = (
            Tag.MORE if name == "THING" and not start else Tag[name] for name, start in zip(names, starts, strict=True)
        )
        if 0 < len(words) <= LONGEST_SENTENCE:
            yield Tagged(words, tuple(tags))


def listed_words(vocabulary: Vocabulary, ontology: Ontology) -> dict[str, list[str]]:
    def spelled(names: Iterable[str]) -> list[str]:
        return [spelling for name in names for spelling in (name, *vocabulary.words[name].synonyms)]

    groups = [name for name, word in vocabulary.words.items() if not word.phrase]
    lists = {
        ("any_name", "any_names"): spelled(vocabulary.words),
        ("any_group", "any_groups"): [name for name in groups if "person" not in vocabulary.ancestors(name)],
        ("any_person", "any_people"): spelled(vocabulary.kinds("person")[1:]),
        ("any_animal", "any_animals"): spelled(vocabulary.kinds("animal")),
    }
    rules = {one: words for (one, _), words in lists.items()}
    for (_, many), words in lists.items():
        rules[many] = [word if word in grammar()["uncounted"] else pluralize(word) for word in words]
    depictions = shipped("depictions")
    return rules | {
        "any_garment": spelled(vocabulary.kinds("clothing")),
        "any_attribute": [spelling for spelling in attribute_spellings() if spelling != "on fire"],
        "any_predicate": [
            spelling
            for name in ontology.predicates
            for spelling in (name, name, *ontology.spellings(name))
            if spelling not in ("with", "of", "has", "looking")
        ],
        **{
            f"any_{kind}": [name for name in depictions.kinds(kind) if depictions.words[name].phrase]
            for kind in ("place", "event")
        },
    }


def _fact_words() -> dict[str, list[str]]:
    ends = defaultdict(list)
    for fact in starter_facts():
        ends[fact.relation].append(" ".join(split(fact.tail)))
    uses = [use for use in ends["USED_FOR"] if use.split()[0].endswith("ing")]
    acts = [[_infinitive(verb), *others] for verb, *others in map(str.split, ends["CAPABLE_OF"] + uses)]
    return {
        "any_use": uses,
        "any_act": [" ".join(act) for act in acts],
        "any_acts": [" ".join([pluralize(verb), *others]) for verb, *others in acts if verb not in ("be", "have")],
        "any_part": ends["HAS_A"],
        "any_property": [word for word in ends["HAS_PROPERTY"] if word not in attribute_spellings()],
        "any_outcome": sorted(end for end in set(ends["CAUSES"]) if len(end.split()) < 3 and not shipped().find(end)),
    }


def _infinitive(verb: str) -> str:
    """The lemmatiser leaves alone the gerunds that are nouns too, but not their past tenses."""
    if not verb.endswith("ing") or len(verb) < len("using"):
        return verb
    for form in (verb, verb[:-3] + "ed", verb[:-3] + "es", verb[:-4] + "s"):
        if (lemma := simplemma.lemmatize(form, lang="en")) != form:
            return lemma
    return verb[:-3]


def _real_words(real: Iterable[Tagged]) -> dict[str, list[str]]:
    nouns, adjectives, relations = {"thing"}, {"plain"}, {"on"}
    for sentence in real:
        for found, tags in ((nouns, (Tag.THING, Tag.MORE)), (adjectives, (Tag.BEFORE,)), (relations, (Tag.LINK,))):
            spans = (sentence.words[start:end] for start, end in sentence.spans(*tags))
            found.update(
                " ".join(words)
                for words in spans
                if (found is not adjectives or len(words) == 1) and all(simplemma.is_known(w, "en") for w in words)
            )
    return {
        "any_noun": sorted(nouns),
        "any_nouns": sorted(map(pluralize, nouns)),
        "any_adjective": sorted(adjectives),
        "any_relation": sorted(relations),
    }


def _nonsense(chance: random.Random) -> str:
    syllables = (chance.choice("bdfgklmnprstvz") + chance.choice("aeiou") for _ in range(chance.randint(1, 3)))
    return "".join(syllables) + chance.choice("bklmnprtx")
