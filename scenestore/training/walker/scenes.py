"""Scenes for questions that have none: another photo's scene, with the question's thing in place of one like it."""

import random
from collections import defaultdict
from collections.abc import Iterable, Iterator

import numpy as np

from scenestore.reasoning.language import Language
from scenestore.reasoning.walks.sights import FAINTEST, scene_sights
from scenestore.scene import LIKELY, Label, Scene, SceneObject
from scenestore.store.knowledge import starter_facts
from scenestore.vocabulary import shipped

# The shares of scenes that are as a labeller gives them; and of the others, in which the thing is faint or missed.
LABELLED, FAINT, MISSED = 0.15, 0.15, 0.06
# How sharply the likest thing is preferred, in cosines.
TEMPERATURE = 0.06


def starter_scenes() -> Iterator[Scene]:
    """Each place, with the things that the starter graph finds there."""
    things, chance = defaultdict(list), random.Random(0)
    for fact in starter_facts():
        if fact.relation == "AT_LOCATION" and fact.head in shipped().words:
            things[fact.tail].append(fact.head)
    for place in sorted(things.keys() & shipped("depictions").words):
        objects = []
        for name in chance.sample(things[place], min(len(things[place]), 12)):
            (left, right), (top, bottom) = (sorted((chance.random(), chance.random())) for _ in range(2))
            objects.append(SceneObject(name=name, box=(left, top, right, bottom), score=chance.random() ** 0.5))
        yield Scene(width=1, height=1, objects=objects, depicts=[Label(name=place, score=chance.uniform(LIKELY, 1))])


class Stage:
    def __init__(self, scenes: Iterable[Scene], language: Language) -> None:
        self.scenes, self._language = list(scenes), language
        # Questions are mostly about what is sure and large.
        parts: dict[tuple[int, str, bool], float] = {}
        for number, scene in enumerate(self.scenes):
            for sight in scene_sights(scene):
                if sight.chance >= LIKELY:
                    key = number, sight.name, sight.found is None
                    parts[key] = max(parts.get(key, 0), sight.chance**2 * (sight.size + FAINTEST))
        self._parts, self._weights = list(parts), np.array([*parts.values()])
        self._vectors = language.concepts.vectors([name for _, name, _ in parts])
        self._is_place = np.array([is_place for *_, is_place in parts])

    def any_thing(self, chance: random.Random) -> str:
        """One of the scenes' own things or of all the words, by halves."""
        if chance.random() < 0.5:
            return chance.choices(self._parts, self._weights.tolist())[0][1]
        return chance.choice([*self._language.vocabulary.phrases(), *shipped("depictions").phrases()])

    def decoy(self, thing: str, chance: random.Random) -> str:
        """Another thing of its class, if it has one. "Which animal can fly?" is also asked of photos of dogs."""
        vocabulary = self._language.vocabulary
        others = [name for parent in vocabulary.ancestors(thing)[:2] for name in vocabulary.kinds(parent)[1:]]
        return chance.choice([name for name in others if name != thing] or [self.any_thing(chance)])

    def showing(self, thing: str, chance: random.Random, surely: bool = False) -> Scene:
        """Unless ``surely``, the thing may be faint or missing, as a detector leaves it."""
        is_place = thing in shipped("depictions").words and thing not in self._language.vocabulary.words
        fits = self._vectors @ self._language.concepts.vectors([thing])[0] - (self._is_place != is_place)
        odds = np.exp((fits - fits.max()) / TEMPERATURE) * self._weights
        number, part, _ = self._parts[np.searchsorted(odds.cumsum(), chance.random() * odds.sum())]
        scene, luck = self.scenes[number], chance.random()
        is_known = is_place or thing in self._language.vocabulary.words
        if chance.random() < (LABELLED if is_known else 0.5):
            return _recast(scene, part, thing, None)
        if surely:
            return _recast(scene, part, thing, 1)
        if not is_known:
            # A detector calls a unicycle a bicycle.
            return scene
        left = 0 if luck < MISSED else chance.uniform(0.1, 0.6) if luck < MISSED + FAINT else 1
        return _recast(scene, part, thing, left)


def _recast(scene: Scene, part: str, thing: str, left: float | None) -> Scene:
    """With ``thing`` for ``part``, and this share ``left`` of its scores; for None, with every score 0 or 1."""

    def recast(label: Label | SceneObject) -> Label | SceneObject:
        name = thing if label.name == part else label.name
        score = float(label.score >= LIKELY) if left is None else label.score * (left if name == thing else 1)
        return label.model_copy(update={"name": name, "score": score})

    return scene.model_copy(
        update={field: tuple(map(recast, getattr(scene, field))) for field in ("objects", "depicts")}
    )
