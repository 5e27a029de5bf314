"""Where a walk can start: a photo's objects and what it depicts, and what its vectors show beside those."""

from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import numpy as np

from scenestore.encoders.text import photo_prompt
from scenestore.features import Features, Floats, region_logits
from scenestore.reasoning.chances import sigmoid, softmax
from scenestore.reasoning.evidence import Fact, Found
from scenestore.reasoning.looks import DEVIATION, REGION_BIAS, REGION_LOGIT, REGION_LOOK, USUAL, Texts
from scenestore.scene import LIKELY, Scene
from scenestore.vocabulary import Vocabulary, concept_id, plain, shipped

# None of these is fitted. A guess below the first is no start, and no tie below the second is walked.
FAINTEST, FAINTEST_TIE = 0.05, 0.2
MOST_GLIMPSES = 6
# The detectors have passed over a word that only the vectors show, so its chance is cut to this share.
OVERLOOKED = 0.5
# The photo model's own scale of logits.
DEPICTION_SCALE = 90


class Tie(NamedTuple):
    """A scene edge by which a sight is reached from another."""

    start: Found
    chance: float
    fact: Fact


class Sight(NamedTuple):
    name: str
    chance: float
    # None for a place or an event.
    found: Found | None = None
    attributes: tuple[Fact, ...] = ()
    ties: tuple[Tie, ...] = ()
    # The edge by which the photo depicts it.
    facts: tuple[Fact, ...] = ()
    # Whether only the vectors show it.
    is_glimpse: bool = False

    @property
    def box(self) -> tuple[float, float, float, float]:
        return (self.found and self.found.box) or (0, 0, 1, 1)

    @property
    def size(self) -> float:
        left, top, right, bottom = self.box
        return ((right - left) * (bottom - top)) ** 0.5


def scene_sights(scene: Scene) -> list[Sight]:
    found = [
        Found(id=scene.object_id(index), name=plain(thing.name), score=thing.score, box=thing.box)
        for index, thing in enumerate(scene.objects)
    ]
    ties: list[list[Tie]] = [[] for _ in found]
    for relation in scene.relations:
        subject, predicate, target, score, _ = relation
        if score >= FAINTEST_TIE:
            key = scene.relation_key(relation)
            fact = Fact(subject=found[subject].name, relation=predicate, object=found[target].name, key=key)
            ties[target].append(Tie(found[subject], score, fact))
            ties[subject].append(Tie(found[target], score, fact))
    sights = []
    for one, thing, own in zip(found, scene.objects, ties, strict=True):
        attributes = (
            Fact(subject=one.name, relation="is", object=label.name, key=one.id + concept_id(label.name))
            for label in thing.attributes
            if label.score >= LIKELY
        )
        sights.append(Sight(one.name, one.score, one, tuple(attributes), tuple(own)))
    for label in scene.depicts:
        fact = Fact(subject="photo", relation="depicts", object=label.name, key=scene.id + concept_id(label.name))
        sights.append(Sight(plain(label.name), label.score, facts=(fact,)))
    return [sight for sight in sights if sight.chance >= FAINTEST]


class Glimpses:
    """Finds the words that a scene lacks but its vectors speak for. The shipped words need no model."""

    def __init__(self, texts: Texts, vocabulary: Vocabulary) -> None:
        self._texts, self._things, self._places = texts, vocabulary.phrases(), shipped("depictions").phrases()

    @cached_property
    def _vectors(self) -> tuple[Floats, Floats, Floats]:
        things, places = ([*map(photo_prompt, words.values())] for words in (self._things, self._places))
        return self._texts.region(list(self._things.values())), self._texts.photo(things), self._texts.photo(places)

    def __call__(self, scene: Scene, features: Features) -> list[Sight]:
        known = {label.name for labels in (scene.objects, scene.depicts) for label in labels}
        new = [sight for sight in self._all(scene, features) if sight.name not in known]
        return sorted(new, key=lambda sight: -sight.chance)[:MOST_GLIMPSES]

    def _all(self, scene: Scene, features: Features) -> Iterator[Sight]:
        regions, things, places = self._vectors
        for name, share in zip(self._places, softmax(DEPICTION_SCALE * places @ features.photo).tolist(), strict=True):
            if share >= FAINTEST:
                yield Sight(name, share, is_glimpse=True)
        if not len(features.regions):
            return
        logits, looks = region_logits(features.regions, regions), (things @ features.photo - USUAL) / DEVIATION
        chances = OVERLOOKED * sigmoid(REGION_LOGIT * logits.max(axis=0) + REGION_LOOK * looks + REGION_BIAS)
        for name, chance, region in zip(self._things, chances.tolist(), logits.argmax(axis=0), strict=True):
            if chance >= FAINTEST:
                box = features.region_boxes[region].clip(0, 1).astype(np.float64).round(6).tolist()
                found = Found(id=f"{scene.id}:region/{region}", name=name, score=round(chance, 6), box=box)
                yield Sight(name, chance, found, is_glimpse=True)
