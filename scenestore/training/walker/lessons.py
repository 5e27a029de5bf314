"""Questions about photos for the walker: what a lesson is, and those of a file."""

import random
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache

from inflection import singularize

from scenestore.reasoning.networks.trails import NONE, SUBJECT, TOPIC
from scenestore.reasoning.walks.asking import MOST_WORDS
from scenestore.reasoning.walks.neighbours import Around, Link, Neighbours
from scenestore.reasoning.walks.routes import lineages
from scenestore.reasoning.walks.words import frame
from scenestore.scene import Scene
from scenestore.training.held_back import is_held_back
from scenestore.training.walker.examples import Line
from scenestore.training.walker.scenes import Stage
from scenestore.vocabulary import split_words, stems

UNKNOWN = -100
# The most that are taken of a file's questions without a fact.
MOST_VISIBLE = 7000
# The shares of lessons that meet only trusted facts, as in a new store, and that are asked of the wrong photo.
STARTER_ONLY, WRONG_PHOTO = 0.2, 0.1
# An imported fact is asked about, and taken as a right answer, from this weight.
SOUND = 0.8
# The reward for another word for the right thing: "couch" for "sofa", "man" for "person".
NEARLY = 0.6
# Questions about these seldom single out one far end, as "which country is it from?" does of ``IS_A``.
OPEN_RELATIONS = ("USED_FOR", "CAPABLE_OF", "AT_LOCATION")


@cache
def spelling(answer: str) -> str:
    return " ".join(word for word in stems(singularize(answer)).split() if word not in ("a", "the"))


@dataclass(frozen=True)
class Lesson:
    sort: str
    words: list[str]
    kind: str
    # Questions about one topic are held back together.
    topic: str
    roles: list[int] | None = None
    step: int = UNKNOWN
    is_far: bool | None = None
    # A lesson with a scene teaches the policy too.
    scene: Scene | None = None
    rewards: Mapping[str, float] = field(default_factory=dict)
    # The two ends of its supporting fact.
    ends: frozenset[str] = frozenset()
    starter_only: bool = False
    # Facts that only this lesson's graph has.
    extra: tuple[Link, ...] = ()

    @property
    def held_back(self) -> bool:
        return is_held_back(self.topic)


class Teacher:
    def __init__(self, neighbours: Neighbours, stage: Stage, seed: int) -> None:
        self._neighbours, self.stage, self.chance = neighbours, stage, random.Random(seed)
        self.vocabulary = neighbours.language.vocabulary
        self._trusted = cache(lambda name: neighbours.around(neighbours([name])[name].trusted))
        self._lineage = cache(lambda name: lineages([name], neighbours)[name])

    def facts(self, lesson: Lesson, names: Iterable[str]) -> dict[str, Around]:
        """The graph that a lesson meets."""
        found = {name: self._trusted(name) for name in names} if lesson.starter_only else self._neighbours(names)
        for name in found.keys() & {link.near for link in lesson.extra}:
            found[name] = self._neighbours.around([*lesson.extra, *found[name].links])
        return found

    def lessons(self, lines: list[Line]) -> Iterator[Lesson]:
        visible = list(dict.fromkeys(line.text for line in lines if not line.fact))
        for text in self.chance.sample(visible, min(len(visible), MOST_VISIBLE)):
            if words := split_words(text)[:MOST_WORDS]:
                yield Lesson("visible", words, "visible", text)
        yield from filter(None, map(self._of_line, lines))

    def _of_line(self, line: Line) -> Lesson | None:
        if not line.fact or not (words := split_words(line.text)[:MOST_WORDS]):
            return None
        vocabulary, ends = self.vocabulary, [line.fact.head, line.fact.tail]
        answer, *vectors = self._neighbours.language.concepts.vectors([line.answer, *ends])
        is_tail = bool(vectors[1] @ answer > vectors[0] @ answer)
        seen, other = ends[::-1] if is_tail != line.is_far else ends
        thing = vocabulary.find(seen) or (not line.is_far and vocabulary.find(spelling(line.answer))) or seen
        gold = [link for link in self.links(thing) if {link.near, link.far} == set(ends)]
        rewards = {spelling(line.answer): 1.0}
        if not line.is_far:
            rewards = dict.fromkeys(map(spelling, [seen, thing, *vocabulary.synonyms(thing)]), NEARLY) | rewards
        elif gold and stems(gold[0].far).split()[0] not in stems(line.text).split():
            # A kitchen has many uses, of which the line names one.
            alike = [one.far for one in self.links(thing) if one.weight >= SOUND and one.step == gold[0].step]
            rewards = (
                dict.fromkeys(map(spelling, alike if gold[0].relation in OPEN_RELATIONS else []), NEARLY) | rewards
            )
        topic, kinds = set(stems(other).split()), {stems(kind) for kind in (*self._lineage(thing), "object", "place")}
        roles = [
            SUBJECT
            if stems(word) in kinds - topic
            else NONE
            if word in frame()
            else TOPIC
            if stems(word) in topic
            else UNKNOWN
            for word in words
        ]
        step = gold[0].step if gold else UNKNOWN
        is_wrong = self.chance.random() < WRONG_PHOTO
        scene = self.stage.showing(self.stage.decoy(thing, self.chance) if is_wrong else thing, self.chance)
        # The far end of a fact is no answer if the photo does not show the near one.
        rewards = {} if is_wrong and line.is_far else rewards
        lesson = Lesson("file", words, "walk", other, roles, step, line.is_far, scene, rewards, frozenset(ends))
        return replace(lesson, starter_only=self.chance.random() < STARTER_ONLY)

    def links(self, thing: str) -> Iterator[Link]:
        """A thing's own facts, and the trusted ones of its broader kinds."""
        for kind, around in self._neighbours(self._lineage(thing)).items():
            yield from around.links if kind == thing else (link for link in around.trusted if not link.backwards)
