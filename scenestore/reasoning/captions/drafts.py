"""A decoded sentence, tied back to the graph: its text, the boxes of its phrases, and its evidence."""

import re
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property

from pydantic import BaseModel

from scenestore.reasoning.captions.mentions import Mention, Mentions, caption_words, plural
from scenestore.reasoning.captions.network import Sentence
from scenestore.reasoning.captions.outline import Link, Node, Role, Subgraph
from scenestore.reasoning.evidence import Claim, Fact, Found
from scenestore.scene import Scene
from scenestore.vocabulary import attribute_spellings, attribute_table, concept_id

PHOTO = "photo"
# Words of up to this many letters, like "the", may recur.
SMALL_WORD = 3
# The faults that a swapped colour counts for. It is plainly false, so nearly any other wording is better.
SWAP = 10
_VOWEL_SOUND = re.compile(r"(?!uni|use|ute|uri|eu|one\b)[aeiou]|hour|hon[eo][sr]")


class Phrase(BaseModel, frozen=True):
    """The characters of a caption from ``start`` up to ``end``, and the ids of the objects that they name."""

    text: str
    start: int
    end: int
    objects: list[str]


@dataclass(frozen=True)
class Topic:
    """A subgraph, and where it is in the scene. ``nodes`` are its things; ``facts`` are what it adds to the scene."""

    subgraph: Subgraph
    nodes: Sequence[Node]
    links: Sequence[Link] = ()
    facts: tuple[Fact, ...] = ()
    # The places of the things that are "the" and not "a".
    definite: Collection[int] = ()


@dataclass(frozen=True)
class Draft:
    """One wording of a topic. ``others`` are all the scene's nodes, which it may also happen to name."""

    sentence: Sentence
    topic: Topic
    others: Sequence[Node]
    mentions: Mentions

    @cached_property
    def words(self) -> list[str]:
        """The decoder sees neither the letters of a name nor the sentences before, so articles are set here."""
        said, copied, parts = self.sentence.words, self.sentence.copied, self.topic.subgraph.parts
        things = {at: part for at, part in enumerate(copied) if part is not None and parts[part].role == Role.THING}

        def article(at: int) -> str:
            if next((part for place, part in things.items() if place > at), None) in self.topic.definite:
                return "the"
            return "an" if _VOWEL_SOUND.match("".join(said[at + 1 : at + 2])) else "a"

        return [article(at) if word in ("a", "an") and copied[at] is None else word for at, word in enumerate(said)]

    @cached_property
    def text(self) -> str:
        joined = self._joined(len(self.words))
        return f"{joined[:1].title()[:1]}{joined[1:]}."

    @cached_property
    def named(self) -> list[tuple[Mention, Node | None]]:
        """Each thing that it names, with its node, or None if the scene has no such thing."""
        parts, nodes = self.topic.subgraph.parts, self.topic.nodes
        copies = {at: part for at, part in enumerate(self.sentence.copied) if part is not None}
        found: list[tuple[Mention, Node | None]] = []
        for mention in self.mentions(self.words):
            inside = [copies.pop(at) for at in range(mention.start, mention.end) if at in copies]
            if all(parts[part].role == Role.THING for part in inside):
                covered = (node for node in (*nodes, *self.others) if self.mentions.covers(mention.name, node.name))
                found.append((mention, nodes[inside[-1]] if inside else next(covered, None)))
        own = [(at, nodes[part]) for at, part in copies.items() if parts[part].role == Role.THING]
        found += [(Mention(at, at + 1, node.name), node) for at, node in own]
        return sorted(found, key=lambda pair: pair[0])

    @property
    def nodes(self) -> list[Node]:
        return list(dict.fromkeys(node for _, node in self.named if node))

    @property
    def has_verb(self) -> bool:
        return not set(self.words).isdisjoint(caption_words()["verbs"])

    @property
    def fluency(self) -> float:
        """The mean log chance of its words and its end."""
        return self.sentence.log_chance / (len(self.words) + 1)

    @property
    def faults(self) -> int:
        """How many things and colours it names that the graph does not bear out, or names twice."""
        spellings = attribute_spellings()
        given = {part.text for part in self.topic.subgraph.parts}
        colours = [word for word in self.words if spellings.get(word) in _colours() and spellings[word] not in given]
        long = [word for word in " ".join(self.words).split() if len(word) > SMALL_WORD]
        return len(self.named) - len(self.nodes) + len(colours) + len(long) - len({*long}) + SWAP * self.swaps_colours

    @property
    def swaps_colours(self) -> bool:
        """Whether it gives a thing a colour that the graph has only for another."""
        spelt, nodes = [attribute_spellings().get(word) for word in self.words], self.topic.nodes
        given = {word for node in nodes for word in node.attributes}.intersection(_colours())
        return any(
            node and start and spelt[start - 1] in given.difference(node.attributes)
            for (start, _, _), node in self.named
        )

    def phrases(self, scene: Scene, offset: int) -> Iterator[Phrase]:
        """``offset`` is where the sentence starts in the caption."""
        lists, reached = caption_words(), 0
        leading = {*lists["articles"], *lists["numbers"], *attribute_spellings()}
        leading |= {part.text for part in self.topic.subgraph.parts if part.role == Role.ATTRIBUTE}
        for (first, last, _), node in self.named:
            while first > reached and self.words[first - 1] in leading and self.words[first] not in lists["articles"]:
                first -= 1
            start, end, reached = len(self._joined(first)) + bool(first), len(self._joined(last)), last
            if node and node.members:
                ids = [scene.object_id(place) for place in node.members]
                yield Phrase(text=self.text[start:end], start=offset + start, end=offset + end, objects=ids)

    def claims(self, scene: Scene, implied: Mapping[str, Fact]) -> Iterator[Claim]:
        """``implied`` has the edges of the places that were inferred and not seen."""
        said = {attribute_spellings().get(word, word) for word in self.words} | {*self.words}
        for node in self.nodes:
            if node.members:
                yield _described(scene, node, said)
            elif label := node.depicted:
                seen = Fact(subject=PHOTO, relation="depicts", object=label.name, key=scene.id + concept_id(label.name))
                yield _stated(implied.get(label.name, seen) if label.origin == "inferred" else seen)
        members = {place for node in self.nodes for place in node.members}
        for _, _, (subject, predicate, target, *_) in self.topic.links:
            if {subject, target} <= members:
                key = f"{scene.object_id(subject)}/{predicate}/{scene.object_id(target).rpartition(':')[2]}"
                names = scene.objects[subject].name, scene.objects[target].name
                yield _stated(Fact(subject=names[0], relation=predicate, object=names[1], key=key))
        yield from map(_stated, self.topic.facts)

    def _joined(self, end: int) -> str:
        return "".join(word if word == "," else f" {word}" for word in self.words[:end]).removeprefix(" ")


def _colours() -> list[str]:
    return next(group["values"] for group in attribute_table()["group"] if group["name"] == "colour")


def _stated(fact: Fact) -> Claim:
    return Claim(f"{fact.subject} {fact.relation} {fact.object}", (), (fact,))


def _described(scene: Scene, node: Node, said: set[str]) -> Claim:
    things = {scene.object_id(place): scene.objects[place] for place in node.members}
    found = tuple(Found(id=id, name=thing.name, score=thing.score, box=thing.box) for id, thing in things.items())
    facts = tuple(
        Fact(subject=thing.name, relation="is", object=label.name, key=id + concept_id(label.name))
        for id, thing in things.items()
        for label in thing.attributes
        if label.name in said and label.name in node.attributes
    )
    name = found[0].name if len(found) == 1 else f"{len(found)} {plural(node.name)}"
    return Claim(
        " ".join([name, *(f"({word})" for word in dict.fromkeys(fact.object for fact in facts))]), found, facts
    )
