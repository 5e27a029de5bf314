"""Questions about photos for the walker: a file's own, and those generated from facts."""

import random
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cache

from inflection import singularize

from scenestore.reasoning.ends import starter_traits
from scenestore.reasoning.networks.trails import NONE, SUBJECT, TOPIC, step_number
from scenestore.reasoning.reach import Reach
from scenestore.reasoning.walks.asking import MOST_WORDS
from scenestore.reasoning.walks.neighbours import Around, Link, Neighbours
from scenestore.reasoning.walks.routes import lineages
from scenestore.reasoning.walks.sights import Sight, scene_sights
from scenestore.reasoning.walks.words import content, frame
from scenestore.scene import LIKELY, Scene
from scenestore.training.walker_examples import Line, answer_words, is_held_back, lessons, says, wordings
from scenestore.training.walker_scenes import Stage
from scenestore.training.walker_wordings import fill, noun_slots, referring, templates, topic_slots
from scenestore.vocabulary import attribute_spellings, shipped, split_words, stems

UNKNOWN = -100
# How many lessons are generated of each sort, and the most that are taken of a file's questions without a fact.
COUNTS = {"which": 1500, "related": 250, "free": 500, "open": 1300, "own": 250, "check": 1800, "kind": 2400}
MOST_VISIBLE = 7000
# The shares of lessons that meet only trusted facts, as in a new store, and that are asked of the wrong photo.
STARTER_ONLY, WRONG_PHOTO = 0.2, 0.06
# An imported fact is asked about, and taken as a right answer, from this weight.
SOUND = 0.8
# The reward for another word for the right thing: "couch" for "sofa", "man" for "person".
NEARLY = 0.6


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
        self._neighbours, self._stage, self._chance = neighbours, stage, random.Random(seed)
        self._vocabulary = neighbours.language.vocabulary
        self._trusted = cache(lambda name: neighbours.around(neighbours([name])[name].trusted))
        self._lineage = cache(lambda name: lineages([name], neighbours)[name])
        self._free = Reach(starter_traits(shipped()), shipped())

    def facts(self, lesson: Lesson, names: Iterable[str]) -> dict[str, Around]:
        """The graph that a lesson meets."""
        found = {name: self._trusted(name) for name in names} if lesson.starter_only else self._neighbours(names)
        for name in found.keys() & {link.near for link in lesson.extra}:
            found[name] = self._neighbours.around([*lesson.extra, *found[name].links])
        return found

    def lessons(self, lines: list[Line]) -> Iterator[Lesson]:
        visible = list(dict.fromkeys(line.text for line in lines if not line.fact))
        for text in self._chance.sample(visible, min(len(visible), MOST_VISIBLE)):
            if words := split_words(text)[:MOST_WORDS]:
                yield Lesson("visible", words, "visible", text)
        yield from filter(None, map(self._of_line, lines))
        for sort, count in COUNTS.items():
            yield from filter(None, (self._generate(sort) for _ in range(count)))

    def _of_line(self, line: Line) -> Lesson | None:
        if not line.fact or not (words := split_words(line.text)[:MOST_WORDS]):
            return None
        vocabulary, ends = self._vocabulary, [line.fact.head, line.fact.tail]
        answer, *vectors = self._neighbours.language.concepts.vectors([line.answer, *ends])
        is_tail = bool(vectors[1] @ answer > vectors[0] @ answer)
        seen, other = ends[::-1] if is_tail != line.is_far else ends
        thing = vocabulary.find(seen) or (not line.is_far and vocabulary.find(spelling(line.answer))) or seen
        gold = [link for link in self._links(thing) if {link.near, link.far} == set(ends)]
        rewards = {spelling(line.answer): 1.0}
        if not line.is_far:
            rewards = dict.fromkeys(map(spelling, [seen, thing, *vocabulary.synonyms(thing)]), NEARLY) | rewards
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
        step = step_number(gold[0].relation, gold[0].backwards) if gold else UNKNOWN
        is_wrong = self._chance.random() < WRONG_PHOTO
        scene = self._chance.choice(self._stage.scenes) if is_wrong else self._stage.showing(thing, self._chance)
        # The far end of a fact is no answer if the photo does not show the near one.
        rewards = {} if is_wrong and line.is_far else rewards
        lesson = Lesson("file", words, "walk", other, roles, step, line.is_far, scene, rewards, frozenset(ends))
        return replace(lesson, starter_only=self._chance.random() < STARTER_ONLY)

    def _links(self, thing: str) -> Iterator[Link]:
        """A thing's own facts, and the trusted ones of its broader kinds."""
        for kind, around in self._neighbours(self._lineage(thing)).items():
            yield from around.links if kind == thing else (link for link in around.trusted if not link.backwards)

    def _generate(self, sort: str) -> Lesson | None:
        chance, table = self._chance, templates()
        trait, answers = chance.choice(list(lessons()["things"].items()))
        fitting = sorted(answer_words(self._free, answers) & self._vocabulary.words.keys()) if sort == "free" else []
        thing = chance.choice(fitting) if fitting else self._stage.any_thing(chance)
        kind = chance.choice(list(table["kinds"])) if sort == "kind" else "walk"
        if group := {"ingredients": "food", "relatives": "animal", "class": chance.choice(["animal", "thing"])}.get(
            kind
        ):
            thing = chance.choice(self._vocabulary.kinds(group))
        scene = self._stage.showing(thing, chance, surely=True)
        sights = sorted(scene_sights(scene), key=lambda sight: -sight.chance * (0.5 + sight.size))
        likely = [sight for sight in sights if sight.chance >= LIKELY]
        starter_only = chance.random() < 0.5
        relations = table[{"open": "open", "check": "checks"}.get(sort, "traits")]
        links = [
            link
            for link in self._links(thing)
            if link.weight >= (1 if starter_only else SOUND) and not link.backwards and link.relation in relations
        ]
        if not (links := [link for link in links if sort != "check" or not self._is_visible(link)]):
            return None
        relation = chance.choice(sorted({link.relation for link in links}))
        link = chance.choice([link for link in links if link.relation == relation])
        slots = self._slots(thing, likely) | topic_slots(wordings(" ".join(split_words(link.far)) or thing, chance))
        slots["t"] = chance.choice(table["traits"][relation])
        step, extra, ends = step_number(relation, False), list[Link](), frozenset([link.near, link.far])
        right = [sight.name for sight in likely if sort in ("which", "related") and self._has(sight.name, link)]
        if sort in ("which", "related", "free"):
            template = chance.choice(table["walk"][sort])
            step = step if sort == "which" else UNKNOWN
            if sort == "free":
                slots["x"], ends, right = f"[{trait}]", frozenset(), [one.name for one in likely if one.name in fitting]
        elif sort == "open":
            template = chance.choice(table["open"][relation])
            verb = stems(link.far).split()[:1] if "{verb}" in template else []
            right = [
                one.far for one in links if one.relation == relation and stems(one.far).split()[: len(verb)] == verb
            ]
            ends = frozenset()
        elif sort == "own":
            for name in chance.sample(list(table["own"]), 3):
                extra.append(Link(thing, name, chance.choice(table["own"][name][0]), False, 1, name))
            template, right = chance.choice(table["own"][extra[0].relation][1]), [extra[0].far]
            step, ends = UNKNOWN, frozenset([thing, extra[0].far])
        elif sort == "check":
            kind = chance.choice(list(table["quantities"]))
            template = chance.choice(table["checks"][relation]).replace("{a}", chance.choice(table["quantities"][kind]))
        else:
            template, step = chance.choice(table["kinds"][kind]), step if kind == "any" else UNKNOWN
            if kind == "related" and chance.random() < 0.5:
                slots["x"] = f"[{chance.choice(table['topics']['themes'])}]"
        words, roles = fill(template, slots, chance)
        lesson = Lesson(sort, words[:MOST_WORDS], kind, trait if sort == "free" else link.far, roles[:MOST_WORDS], step)
        if kind != "walk":
            return lesson
        rewards, is_far = dict.fromkeys(map(spelling, right), 1.0), sort in ("open", "own")
        return replace(
            lesson,
            is_far=is_far,
            scene=scene,
            rewards=rewards,
            ends=ends,
            starter_only=starter_only,
            extra=tuple(extra),
        )

    def _slots(self, thing: str, likely: list[Sight]) -> dict[str, str]:
        chance = self._chance
        sight = next((sight for sight in likely if sight.name == thing), Sight(thing, 1))
        surer = likely[: likely.index(sight)] if sight in likely else []
        taken = {kind for one in surer for kind in self._kinds(one.name)}
        kinds = [kind for kind in self._kinds(thing) if kind not in taken]
        other = self._stage.any_thing(chance)
        return noun_slots(chance.choice(["thing", "thing", "object", "item", *self._kinds(thing)[:3]])) | {
            "a": referring(sight, kinds, not any(one.found for one in surer), chance),
            "b": f"(the|the|a|that) «{chance.choice([other, other, *self._kinds(other)[:1]])}»",
            "on": f"(on|on|in|near|next to) the «({other}|table|plate|shelf|field|road)»",
            "g": chance.choice(templates()["topics"]["sports"]),
        }

    def _kinds(self, thing: str) -> list[str]:
        return [
            kind
            for words in (self._vocabulary, shipped("depictions"))
            for kind in words.ancestors(thing)
            if kind != "thing"
        ]

    def _has(self, thing: str, link: Link) -> bool:
        alike = ("USED_FOR", "CAPABLE_OF") if link.relation in ("USED_FOR", "CAPABLE_OF") else (link.relation,)
        return any(
            one.weight >= SOUND and not one.backwards and one.relation in alike and says(one.far, link.far)
            for one in self._links(thing)
        )

    def _is_visible(self, link: Link) -> bool:
        """Whether it is red, or a dog, is for the eyes to say."""
        word = self._vocabulary.words.get(link.far)
        is_seen = link.relation == "IS_A" and word and word.phrase
        return bool(is_seen) or content(link.far)[0] in attribute_spellings() or link.near == "person"
