"""One photo's graph as chances: that each object is some thing, has some attribute, or is linked to another."""

from collections.abc import Mapping, Sequence
from functools import cached_property

import numpy as np

from scenestore.boxes import areas, boxes_of, insides, overlaps
from scenestore.encoders.text import photo_prompt
from scenestore.features import Floats, region_logits
from scenestore.reasoning.answers.guess import Photo
from scenestore.reasoning.answers.names import BROADER, SAME_HEAD, Names
from scenestore.reasoning.answers.question import terms
from scenestore.reasoning.chances import sigmoid
from scenestore.reasoning.evidence import Claim, Fact, Found
from scenestore.reasoning.language import Language
from scenestore.reasoning.looks import DEVIATION, REGION_BIAS, REGION_LOGIT, REGION_LOOK, USUAL, Texts
from scenestore.reasoning.parsing.tagger import depiction
from scenestore.reasoning.query import grammar
from scenestore.scene import LIKELY, Relation
from scenestore.vocabulary import attribute_spellings, attribute_table, concept_id, stems

# What is left of the chance of something that an imported graph does not say. It only breaks ties.
UNSAID = 0.002
# A name may be one that no word list has, so it gives way before a stated relation does.
MISNAMED = 0.02
# The same for a detected graph: an attribute that it scores but did not keep, and one that it knows nothing of.
UNKEPT, UNKNOWN = 0.15, 0.45
# The chance of a relation that a detected graph lacks, for boxes that touch and for any two.
TOUCHING, ANYWHERE = 0.25, 0.05
# An imported graph may state positions, so one that only its boxes give counts for less.
BY_BOXES = 0.6
# A region is an object's own from this overlap up.
OWN_REGION = 0.6
# How quickly "left" turns to "right" across the middle of the frame, and "above" to "below" between two boxes.
SIDE_SHARPNESS, POSITION_SHARPNESS = 25, 40


class View:
    """Its rows are the scene's objects, and after them the open detector's regions that no object covers."""

    def __init__(self, photo: Photo, language: Language, names: Names, texts: Texts) -> None:
        self.scene, self.names, self._language, self._texts = photo.scene, names, language, texts
        self._features, objects = photo.features, photo.scene.objects
        # Whether what the graph does not say may still be so.
        self.is_detected = any(thing.origin == "seen" for thing in objects) or (bool(photo.features) and not objects)
        self.boxes, self._regions = boxes_of(photo.scene), np.full(len(objects), -1)
        if self.is_detected and photo.features and len(regions := photo.features.region_boxes.clip(0, 1)):
            shared = overlaps(self.boxes, regions)
            is_seen = np.array([thing.origin == "seen" for thing in objects], bool)
            own = np.where((shared.max(axis=1) >= OWN_REGION) & is_seen, shared.argmax(axis=1), -1)
            spare = np.flatnonzero(shared.max(axis=0, initial=0) < OWN_REGION)
            self.boxes, self._regions = np.vstack([self.boxes, regions[spare]]), np.concatenate([own, spare])
        self.size = len(self.boxes)
        self.there = self._padded([thing.score for thing in objects])
        self._has_box = (self.boxes[:, 2:] > 0).any(axis=1)

    def _padded(self, values: Sequence[float], rest: float = 0) -> Floats:
        return np.array([*values, *[rest] * (self.size - len(values))], np.float32)

    def named(self, name: str) -> Floats:
        """The chance that each row is there and is such a thing."""
        fits = self._padded([self.names.fit(thing.name, name).chance for thing in self.scene.objects])
        if not self.is_detected:
            return self.there * np.where(fits < SAME_HEAD, fits * BROADER, fits).clip(MISNAMED)
        word = self._language.vocabulary.words.get(self.names.word(name))
        if not self._features or (word and not word.phrase) or not (self._regions >= 0).any():
            return self.there * fits
        phrase = word.phrase if word and word.phrase else name
        vector = self._texts.region([phrase]) if word else self._texts.region.encode([phrase])
        logits = region_logits(self._features.regions, vector)[self._regions, 0]
        second = sigmoid(REGION_LOGIT * logits + REGION_LOOK * self.look(name) + REGION_BIAS) * (self._regions >= 0)
        return np.maximum(self.there * fits, second)

    def has(self, value: str) -> Floats:
        """The chance that each row has an attribute, lies on a side of the frame, or is a kind of thing."""
        if side := terms()["sides"].get(value):
            axis, place = side
            offsets = (self.boxes[:, axis] + self.boxes[:, axis + 2]) / 2 - 0.5
            inside = 1 / 6 - abs(offsets) if place == 0.5 else offsets * (2 * place - 1)
            return sigmoid(SIDE_SHARPNESS * inside) * self._has_box
        kinds = terms()["implied"].get(value, [] if value in attribute_spellings() else [value])
        return self._padded([self._has(row, value, kinds) for row in range(len(self.scene.objects))], UNKNOWN)

    def _has(self, row: int, value: str, kinds: Sequence[str]) -> float:
        thing = self.scene.objects[row]
        if label := self.label(row, value):
            return label[1]
        if any(self.names.fit(thing.name, kind).chance > LIKELY for kind in kinds):
            return 1
        if thing.origin != "seen":
            return UNSAID * (1 + max((self.names.nearness(one.name, value) for one in thing.attributes), default=0))
        is_person = "person" in self.names.lineage(thing.name) and thing.name != "person"
        if (is_person and value in terms()["implied"]) or self.names.is_listed(value):
            return UNKEPT
        return UNKEPT if self.scored(row, attribute_spellings().get(value, value)) else UNKNOWN

    def label(self, row: int, value: str) -> tuple[str, float] | None:
        """The stored attribute that is this value; or the verb of a relation, as "riding" is."""
        if row >= len(self.scene.objects):
            return None
        wanted = {stems(value), stems(attribute_spellings().get(value, value))}
        found = [(label.name, label.score) for label in self.scene.objects[row].attributes]
        found += [
            (one.predicate.split()[0], self._given_ends(one)) for one in self.scene.relations if one.subject == row
        ]
        return max((one for one in found if stems(one[0]) in wanted), key=lambda one: one[1], default=None)

    def scored(self, row: int, value: str) -> bool:
        """Whether perception weighs this value for such an object."""
        lineage = {*self.names.lineage(self.scene.objects[row].name), "thing"}
        return any(
            value in group["values"]
            and "usual" not in group
            and lineage & set(group["kinds"])
            and not lineage & set(group.get("except", ()))
            for group in attribute_table()["group"]
        )

    def measure(self, extreme: str) -> Floats:
        """A size or a place of each box, which is higher the more the word fits."""
        name, sign = terms()["extremes"][extreme]
        x1, y1, x2, y2 = self.boxes.T
        measures = {
            "area": areas(self.boxes),
            "width": x2 - x1,
            "height": y2 - y1,
            "x": x1 + x2,
            "y": y1 + y2,
            "foot": y2,
        }
        return np.where(self._has_box, sign * measures[name], -np.inf)

    def tied(self, said: str) -> Floats:
        """``[subject, object]``: the chance of the relation, if both are there."""
        found = self._by_boxes(said)
        for relation in self.scene.relations:
            forwards, backwards = (
                fit * self._given_ends(relation) for fit in self.names.link_fit(relation.predicate, said)
            )
            ends = relation.subject, relation.object
            found[ends], found[ends[::-1]] = max(found[ends], forwards), max(found[ends[::-1]], backwards)
        # A faint second box on one thing is not another thing.
        return found * (self._overlaps < (0.8 if self.is_detected else 1.1)) * (1 - np.eye(self.size, dtype=np.float32))

    def _given_ends(self, relation: Relation) -> float:
        """An edge's score includes those of its ends."""
        return min(relation.score / max(float(self.there[relation.subject] * self.there[relation.object]), 1e-6), 1)

    @cached_property
    def _overlaps(self) -> Floats:
        return overlaps(self.boxes, self.boxes)

    def _by_boxes(self, said: str) -> Floats:
        predicate, boxed = self.names.predicate(said), np.outer(self._has_box, self._has_box)
        if (first := said.split()[0]) in terms()["extremes"] and said.endswith(" than"):
            return ((self.measure(first)[:, None] > self.measure(first)) & boxed).astype(np.float32)
        inside = insides(self.boxes, self.boxes)
        touching = np.sqrt(np.maximum(inside, inside.T))
        if position := grammar()["positions"].get("below" if predicate == "under" else predicate):
            axis, sign = position
            centres = (self.boxes[:, axis] + self.boxes[:, axis + 2]) / 2
            holds = sigmoid(POSITION_SHARPNESS * sign * (centres[:, None] - centres))
            # What is above a thing is also about over it; what is left of it need not be level with it.
            columns = self.boxes * [1, 0, 1, 0] + [0, 0, 0, 1]
            across = np.maximum(insides(columns, columns), insides(columns, columns).T) if axis else 1 - touching**4 / 2
            return holds * across * boxed * (1 if self.is_detected else BY_BOXES / (1 + axis))
        implied = {predicate, said.split()[-1], *self._language.ontology.broader(predicate)}
        if implied & set(terms()["within"]):
            touching = np.sqrt(inside) * (1 - inside.T / 2)
        elif implied & set(terms()["around"]):
            touching = np.sqrt(inside.T) * (1 - inside / 2)
        if not self.is_detected:
            return UNSAID * (1 + 10 * touching * boxed)
        names = [thing.name for thing in self.scene.objects] + [""] * (self.size - len(self.scene.objects))
        allowed = self._language.ontology.allowed(names, [said])[:, :, 0]
        return (ANYWHERE + TOUCHING * touching) * np.where(allowed, 1, ANYWHERE)

    def look(self, name: str) -> float:
        """By how many deviations the whole photo looks more like a listed word than usual."""
        word = self._language.vocabulary.words.get(self.names.word(name))
        if not (self._features and word and word.phrase):
            return 0
        return (float(self._texts.photo([photo_prompt(word.phrase)])[0] @ self._features.photo) - USUAL) / DEVIATION

    def knows(self, value: str) -> bool:
        """Whether the graph would say so if something had this attribute, or was such a thing."""
        tables = (attribute_spellings(), terms()["sides"], terms()["implied"], terms()["extremes"])
        is_listed = any(value in table for table in tables) or self.names.is_listed(value) or bool(depiction(value))
        return is_listed or any(self.label(row, value) for row in range(len(self.scene.objects)))

    def found(self, row: int, name: str = "", chance: float = 0) -> Claim:
        """The row as evidence, with the facts that make it the thing named."""
        if row >= len(self.scene.objects):
            id, box = (
                f"{self.scene.id}:region/{self._regions[row]}",
                [round(edge, 6) for edge in self.boxes[row].tolist()],
            )
            return Claim(f"what looks like {name}", (Found(id=id, name=name, score=round(chance, 3), box=box),))
        thing = self.scene.objects[row]
        found = Found(id=self.scene.object_id(row), name=thing.name, score=thing.score, box=thing.box)
        return Claim(
            f"{thing.name} ({thing.score:.2f})", (found,), self.names.fit(thing.name, name).facts if name else ()
        )

    def described(self, row: int, value: str) -> Claim:
        """What the graph says for or against an attribute."""
        name = self.scene.objects[row].name if row < len(self.scene.objects) else "it"
        if value in terms()["sides"] or value in terms()["extremes"]:
            holds = value in terms()["extremes"] or self.has(value)[row] >= LIKELY
            said = f"the {value}" if value in terms()["extremes"] else f"{'at' if holds else 'not at'} the {value}"
            return Claim(said, (), (Fact(subject=name, relation="is", object=said, key=None),))
        if not (label := self.label(row, value)):
            return Claim(value if self.has(value)[row] > LIKELY else f"not seen to be {value}")
        is_stored = any(one.name == label[0] for one in self.scene.objects[row].attributes)
        key = self.scene.object_id(row) + concept_id(label[0]) if is_stored else None
        return Claim(f"{label[0]} ({label[1]:.2f})", (), (Fact(subject=name, relation="is", object=label[0], key=key),))

    def linked(self, ends: tuple[int, int], said: str, names: Sequence[str]) -> Claim:
        """The stored relation that best gives a link, or else the boxes."""
        options = [
            (self.names.link_fit(one.predicate, said)[(one.subject, one.object) != ends] * self._given_ends(one), one)
            for one in self.scene.relations
            if {one.subject, one.object} == set(ends)
        ]
        chance, relation = max(options, default=(0, None))
        if relation is None or chance < self._by_boxes(said)[ends]:
            return Claim(
                f"{said} (by the boxes)", (), (Fact(subject=names[0], relation=said, object=names[1], key=None),)
            )
        subject, target = (self.scene.objects[end].name for end in (relation.subject, relation.object))
        fact = Fact(subject=subject, relation=relation.predicate, object=target, key=self.scene.relation_key(relation))
        return Claim(relation.predicate if relation.subject == ends[0] else said, (), (fact,))

    def values(self, row: int, listed: Sequence[str]) -> Mapping[str, float]:
        """The row's stored attributes among some values, and their scores."""
        spelled = {attribute_spellings().get(value, value) for value in listed}
        labels = self.scene.objects[row].attributes if row < len(self.scene.objects) else ()
        return {label.name: label.score for label in labels if label.name in spelled}
