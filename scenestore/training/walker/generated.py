"""Lessons for the walker that are made from a fact, a scene and a template."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple

from scenestore.reasoning.ends import starter_traits
from scenestore.reasoning.reach import Reach
from scenestore.reasoning.walks.asking import MOST_WORDS
from scenestore.reasoning.walks.neighbours import Link
from scenestore.reasoning.walks.sights import Sight, scene_sights
from scenestore.reasoning.walks.words import content, everyday
from scenestore.scene import LIKELY, Scene
from scenestore.training.walker.examples import answer_words, lessons, says, wordings
from scenestore.training.walker.lessons import SOUND, UNKNOWN, Lesson, Teacher, spelling
from scenestore.training.walker.wordings import fill, noun_slots, referring, templates, topic_slots
from scenestore.vocabulary import attribute_spellings, shipped, split_words, stems

# How many are tried of each sort. Those without a scene need more, to stand against a file's visible questions.
COUNTS = {
    "which": 2000, "related": 250, "free": 500, "open": 1200, "own": 250, "own_which": 250, "check": 3600, "kind": 3600,
}  # fmt: skip
# The share of questions for a thing whose scene has another of its class instead.
DECOYS = 0.35
# What some kinds of question are asked about.
ASKED_OF = {"ingredients": "food", "relatives": "animal", "class": "animal"}


class Setting(NamedTuple):
    """A thing in a scene, the facts of one relation that it has, and the words for a question about the first."""

    thing: str
    scene: Scene
    seen: list[str]
    links: list[Link]
    slots: dict[str, str]
    starter_only: bool

    @property
    def link(self) -> Link:
        return self.links[0]


class Generator:
    def __init__(self, teacher: Teacher) -> None:
        self._teacher, self._chance, self._vocabulary = teacher, teacher.chance, teacher.vocabulary
        self._starter, self._table = Reach(starter_traits(shipped()), shipped()), templates()

    def __call__(self) -> Iterator[Lesson]:
        makers = self._which, self._related, self._free, self._open, self._own, self._own_which, self._check, self._kind
        for (sort, count), make in zip(COUNTS.items(), makers, strict=True):
            for _ in range(count):
                yield from (replace(lesson, sort=sort) for lesson in make())

    def _which(self, templates: str = "which") -> Iterator[Lesson]:
        for one in self._setting(decoys=DECOYS):
            right = [name for name in one.seen if self._has(name, one.link)]
            lesson = self._walk(one, self._table["walk"][templates], right, (one.link.near, one.link.far))
            yield replace(lesson, step=one.link.step if templates == "which" else UNKNOWN)

    def _related(self) -> Iterator[Lesson]:
        return self._which("related")

    def _free(self) -> Iterator[Lesson]:
        """These have no gold walk, so only the reward teaches them."""
        trait, answers = self._chance.choice(list(lessons()["things"].items()))
        fitting = sorted(answer_words(self._starter, answers) & self._vocabulary.words.keys())
        for one in self._setting(self._chance.choice(fitting or [""]), decoys=DECOYS):
            one.slots["x"] = f"[{trait}]"
            right = [name for name in one.seen if name in fitting]
            yield replace(self._walk(one, self._table["walk"]["free"], right), topic=trait)

    def _open(self) -> Iterator[Lesson]:
        for one in self._setting(relations="open"):
            template, right = (
                self._chance.choice(self._table["open"][one.link.relation]),
                [link.far for link in one.links],
            )
            if "{verb}" in template:
                right = [far for far in right if stems(far).startswith(stems(one.link.far).partition(" ")[0] + " ")]
            if right:
                yield replace(self._walk(one, [template], right), step=one.link.step, is_far=True)

    def _own(self) -> Iterator[Lesson]:
        table = self._table["own"]
        for one in self._setting():
            relations = self._chance.sample(list(table), 3)
            extra = tuple(
                Link(one.thing, name, self._chance.choice(table[name][0]), False, 1, name) for name in relations
            )
            lesson = self._walk(one, table[relations[0]][1], [extra[0].far], (one.thing, extra[0].far))
            yield replace(lesson, is_far=True, extra=extra)

    def _own_which(self) -> Iterator[Lesson]:
        name, (fars, traits) = self._chance.choice(list(self._table["own_which"].items()))
        for one in self._setting():
            if fars := fars or [other for other in one.seen if other != one.thing]:
                far = self._chance.choice(fars)
                one.slots.update(t=self._chance.choice(traits), x=f"[{far}]")
                extra = Link(one.thing, name, far, False, 1, name), Link(far, name, one.thing, True, 1, name)
                yield replace(self._walk(one, self._table["walk"]["which"], [one.thing], (one.thing, far)), extra=extra)

    def _check(self) -> Iterator[Lesson]:
        kind = self._chance.choice(["is", *self._table["quantities"]])
        for one in self._setting(relations="checks"):
            if not self._is_visible(one.link):
                subject = self._chance.choice(self._table["quantities"][kind])
                if kind == "all" and "every" not in subject:
                    one.slots.update({"is": "are", "does": "do"})
                asked = [template.replace("{a}", subject) for template in self._table["checks"][one.link.relation]]
                yield replace(self._lesson(one, asked, kind), step=one.link.step)

    def _kind(self) -> Iterator[Lesson]:
        kind = self._chance.choice([name for name, own in self._table["kinds"].items() for _ in own])
        is_usual = kind in ASKED_OF and self._chance.random() < 0.8
        for one in self._setting(self._chance.choice(self._vocabulary.kinds(ASKED_OF[kind])) if is_usual else ""):
            if kind == "related" and self._chance.random() < 0.5:
                one.slots["x"] = f"[{self._chance.choice(self._table['topics']['themes'])}]"
            lesson = self._lesson(one, self._table["kinds"][kind], kind)
            yield replace(lesson, step=one.link.step) if kind == "any" else lesson

    def _lesson(self, one: Setting, templates: list[str], kind: str) -> Lesson:
        words, roles = fill(self._chance.choice(templates), one.slots, self._chance)
        return Lesson("", words[:MOST_WORDS], kind, one.link.far, roles[:MOST_WORDS])

    def _walk(self, one: Setting, templates: list[str], right: list[str], ends: Iterable[str] = ()) -> Lesson:
        names = [name for answer in right for name in (everyday(answer), *self._vocabulary.synonyms(answer))]
        lesson = replace(self._lesson(one, templates, "walk"), scene=one.scene, starter_only=one.starter_only)
        return replace(lesson, is_far=False, rewards=dict.fromkeys(map(spelling, names), 1.0), ends=frozenset(ends))

    def _setting(self, thing: str = "", relations: str = "traits", decoys: float = 0) -> Iterator[Setting]:
        """One, or none if the thing has no fact of the ``relations`` of that table."""
        chance, stage = self._chance, self._teacher.stage
        thing, starter_only = thing or stage.any_thing(chance), chance.random() < 0.5
        links = [
            link
            for link in self._teacher.links(thing)
            if link.weight >= (1 if starter_only else SOUND)
            and not link.backwards
            and link.relation in self._table[relations]
        ]
        if not links:
            return
        relation = chance.choice(sorted({link.relation for link in links}))
        links = [link for link in links if link.relation == relation]
        chance.shuffle(links)
        scene = stage.showing(stage.decoy(thing, chance) if chance.random() < decoys else thing, chance, surely=True)
        sights = sorted(scene_sights(scene), key=lambda sight: -sight.chance * (0.5 + sight.size))
        likely = [sight for sight in sights if sight.chance >= LIKELY]
        slots = self._slots(thing, likely) | topic_slots(wordings(" ".join(split_words(links[0].far)) or thing, chance))
        slots["t"] = chance.choice(self._table["traits"][relation])
        yield Setting(thing, scene, [sight.name for sight in likely], links, slots, starter_only)

    def _slots(self, thing: str, likely: list[Sight]) -> dict[str, str]:
        chance = self._chance
        sight = next((sight for sight in likely if sight.name == thing), Sight(thing, 1))
        surer = likely[: likely.index(sight)] if sight in likely else []
        taken = {kind for one in surer for kind in self._kinds(one.name)}
        kinds = [kind for kind in self._kinds(thing) if kind not in taken]
        other = self._teacher.stage.any_thing(chance)
        return noun_slots(chance.choice(["thing", "thing", "object", "item", *self._kinds(thing)[:3]])) | {
            "a": referring(sight, kinds, not any(one.found for one in surer), chance),
            "b": f"(the|the|a|that) «{chance.choice([other, other, *self._kinds(other)[:1]])}»",
            "on": f"(on|on|in|near|next to) the «({other}|table|plate|shelf|field|road)»",
            "g": chance.choice(self._table["topics"]["sports"]),
        }

    def _kinds(self, thing: str) -> list[str]:
        broader = (*self._vocabulary.ancestors(thing), *shipped("depictions").ancestors(thing))
        return [kind for kind in broader if kind != "thing"]

    def _has(self, thing: str, link: Link) -> bool:
        alike = ("USED_FOR", "CAPABLE_OF") if link.relation in ("USED_FOR", "CAPABLE_OF") else (link.relation,)
        return any(
            one.weight >= SOUND and not one.backwards and one.relation in alike and says(one.far, link.far)
            for one in self._teacher.links(thing)
        )

    def _is_visible(self, link: Link) -> bool:
        """Whether it is red, or a dog, is for the eyes to say."""
        word = self._vocabulary.words.get(link.far)
        is_seen = link.relation == "IS_A" and word and word.phrase
        return bool(is_seen) or content(link.far)[0] in attribute_spellings() or link.near == "person"
