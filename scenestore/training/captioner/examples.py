"""What the captioner's decoder learns from: sentences, each with the subgraph that it words."""

import random
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from itertools import pairwise
from typing import NamedTuple

from scenestore.reasoning.captions.inputs import FORMS, copies
from scenestore.reasoning.captions.mentions import PERSON, Mention, Mentions, caption_words, is_plural, plural, words_of
from scenestore.reasoning.captions.outline import (
    MOST_ATTRIBUTES,
    Outline,
    Part,
    Role,
    Subgraph,
)
from scenestore.reasoning.ontology import Ontology
from scenestore.vocabulary import attribute_spellings

LONGEST_PREDICATE = 4
# How far before a name its number may stand: "a group of young people".
NUMBER_REACH = 4
# How often a thing gets the name that the detectors would give it, where the caption is vaguer or names a role.
NARROWER, ROLE_HIDDEN = 0.4, 0.8
# How often the subgraph has the caption's own relation. Detectors miss many, and the decoder must then supply one.
OWN_RELATION = 0.55
# How often it has an attribute or relation that only another caption, or only a detector, would give.
OTHERS, DETECTED = 0.6, 0.6


class Example(NamedTuple):
    subgraph: Subgraph
    words: list[str]

    def tokens(self) -> list[str | int]:
        """The words, with the number of a copy in place of those that spell a part."""
        tokens: list[str | int] = [*self.words]
        for copy, text in sorted(enumerate(copies(self.subgraph)), key=lambda form: -len(form[1])):
            spelt = text.split()
            start = next((at for at in range(len(tokens)) if spelt and tokens[at : at + len(spelt)] == spelt), None)
            if start is not None and not {copy - copy % FORMS, copy} & {*tokens}:
                tokens[start : start + len(spelt)] = [copy]
        return tokens


class Said(NamedTuple):
    """A thing as a caption has it. ``number`` is 0 for a plural with no number."""

    name: str
    number: int
    attributes: tuple[str, ...]


class Reading(NamedTuple):
    """The graph that a caption's own words give."""

    words: list[str]
    things: list[Said]
    relations: dict[tuple[str, str], str]


def read_caption(text: str, mentions: Mentions, ontology: Ontology) -> Reading:
    words = words_of(text)
    found, things, relations = mentions(words), dict[str, Said](), {}
    for before, mention in pairwise([Mention(0, 0, ""), *found]):
        gap = [word for word in words[before.end : mention.start] if word not in caption_words()["copulas"]]
        things.setdefault(mention.name, _said(words, before.end, mention))
        starts = (" ".join(gap[:end]) for end in range(min(len(gap), LONGEST_PREDICATE), 0, -1))
        if (
            before.name
            and "of" not in gap[:1]
            and (predicate := next(filter(None, map(ontology.spelling, starts)), ""))
        ):
            # In "a man in a hat riding a horse", the man rides.
            subject = found[0].name if gap[0].endswith("ing") else before.name
            relations[subject, mention.name] = predicate
    return Reading(words, list(things.values()), relations)


def _said(words: Sequence[str], start: int, mention: Mention) -> Said:
    lists, spellings = caption_words(), attribute_spellings()
    before = list(words[max(start, mention.start - NUMBER_REACH) : mention.start])
    several = is_plural(words[mention.end - 1]) and not is_plural(mention.name)
    count = next((lists["numbers"][word] for word in before if word in lists["numbers"]), 0)
    # "Two sheep" and "a herd of zebra" do not show their number.
    unmarked = count and not is_plural(mention.name) and (plural(mention.name) == mention.name or before[-1] == "of")
    count = count if several or unmarked else 1
    article = max((at for at, word in enumerate(before) if word in lists["articles"]), default=0)
    after = [word for word in words[mention.end : mention.end + 2] if word not in lists["copulas"]][:1]
    described = [*before[article:], *(word for word in after if word.endswith(("ing", "ed")))]
    return Said(mention.name, count, tuple(dict.fromkeys(spellings[word] for word in described if word in spellings)))


class Captioned(NamedTuple):
    """A labelled photo, and what its captions say."""

    outline: Outline
    readings: list[Reading]


class Material(NamedTuple):
    """``detected`` scenes need no captions: they show what the detectors give."""

    photos: Sequence[Captioned]
    details: Sequence[Example]
    detected: Sequence[Outline]


class Noise:
    """Makes of a caption the subgraph that detectors might have given. ``detected`` shows what they give."""

    def __init__(self, mentions: Mentions, detected: Sequence[Outline], chance: random.Random) -> None:
        self._mentions, self._chance = mentions, chance
        self._attributes = defaultdict(list)
        for node in (node for outline in detected for node in outline.nodes):
            self._attributes[node.name].append(node.attributes)

    def __call__(self, photo: Captioned) -> Iterator[Example]:
        for reading in photo.readings:
            if reading.things:
                things = [self._thing(said, photo) for said in reading.things]
                parts = [Part(thing.name, number=thing.number) for thing in things]
                for owner, thing in enumerate(things):
                    parts += [Part(name, Role.ATTRIBUTE, about=(owner,)) for name in thing.attributes]
                yield Example(Subgraph((*parts, *self._relations(reading, photo))), reading.words)

    def _thing(self, said: Said, photo: Captioned) -> Said:
        chance, mentions, name = self._chance, self._mentions, said.name
        others = [other for one in photo.readings for other in one.things if mentions.akin(other.name, name)]
        labelled = [node for node in photo.outline.nodes if mentions.akin(node.name, name)]
        names = [*(other.name for other in others), *(node.name for node in labelled)]
        if mentions.is_role(name):
            if chance.random() < ROLE_HIDDEN:
                name = chance.choice([other for other in names if not mentions.is_role(other)] or [PERSON])
        elif name != PERSON and chance.random() < NARROWER:
            name = chance.choice([node.name for node in labelled if mentions.covers(name, node.name)] or [name])
        count = said.number
        if count == 0 or count > 3:
            count = max(2, labelled[0].number if labelled else count or chance.randint(2, 5))
        elif count == 1 and labelled and labelled[0].name == name:
            count = labelled[0].number
        attributes = said.attributes
        if not attributes and chance.random() < OTHERS:
            attributes = chance.choice(others).attributes
        if not attributes and chance.random() < DETECTED:
            attributes = chance.choice(self._attributes[name] or [()])
        return Said(name, count, attributes[: MOST_ATTRIBUTES + 1])

    def _relations(self, reading: Reading, photo: Captioned) -> Iterator[Part]:
        nodes, akin = photo.outline.nodes, self._mentions.akin
        labelled = {(nodes[one].name, nodes[other].name): edge.predicate for one, other, edge in photo.outline.links}
        others = [*labelled.items(), *(item for one in photo.readings for item in one.relations.items())]
        for subject, first in enumerate(reading.things):
            for target, second in enumerate(reading.things):
                predicate = reading.relations.get((first.name, second.name))
                if not predicate or self._chance.random() > OWN_RELATION:
                    fitting = [
                        word for (one, other), word in others if akin(one, first.name) and akin(other, second.name)
                    ]
                    lent = fitting and self._chance.random() < OTHERS * (1 - OWN_RELATION)
                    predicate = self._chance.choice(fitting) if lent else None
                if predicate and subject != target:
                    yield Part(predicate, Role.RELATION, about=(subject, target))


def common_words(examples: Sequence[Example], fewest: int) -> list[str]:
    """The words that the decoder has to say itself, commonest first."""
    counts = Counter(token for example in examples for token in example.tokens() if isinstance(token, str))
    return [word for word, count in counts.most_common() if count >= fewest and word not in caption_words()["unsaid"]]
