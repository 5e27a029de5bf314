"""Finds the object that a correction is about, in a scene that may have been made again since."""

import math
import zlib
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from scenestore.boxes import overlaps
from scenestore.scene import LIKELY, Box, SceneObject

# The overlap from which detection benchmarks take two boxes of one name for one thing.
SAME_PLACE = 0.5
# Boxes of different names must agree better, or a shirt would be taken for its wearer. Naming uses this figure too.
SAME_BOX = 0.7
# A match of the same name beats any of another name whose overlap is less than this much better.
NAME_BONUS = 1 - SAME_BOX
TIE_BREAK = 1e-6
# The numbers in the ids of the user's own objects, which stay clear of every place in a scene, and fit 32 bits.
OWN_NUMBERS = range(10**6, 10**9)


class Mark(NamedTuple):
    """An object as it was: ``number`` ends its id."""

    name: str
    box: Box | None
    number: int

    def overlap(self, other: "Mark | SceneObject") -> float:
        if self.box == other.box:
            return float(self.box is not None or self.name == other.name)
        return float(overlaps(np.array([self.box]), np.array([other.box]))[0, 0]) if self.box and other.box else 0.0

    def fit(self, other: "Mark") -> float:
        """How well another mark stands for this one; zero if it cannot."""
        overlap, same_name = self.overlap(other), self.name == other.name
        if overlap < (SAME_PLACE if same_name else SAME_BOX):
            return 0.0
        return overlap + NAME_BONUS * same_name + TIE_BREAK * (self.number == other.number)


class Anchor(NamedTuple):
    """``beside`` are the other objects that were at that place. What stands better for one of them is not this one."""

    mark: Mark
    beside: tuple[Mark, ...] = ()

    @property
    def is_added(self) -> bool:
        return self.mark.number in OWN_NUMBERS

    @property
    def own_number(self) -> int:
        """The object's number where only the user vouches for it."""
        return self.mark.number if self.is_added else OWN_NUMBERS[zlib.crc32(repr(self).encode()) % len(OWN_NUMBERS)]

    def fit(self, other: Mark) -> float:
        if self.is_added and other.name != self.mark.name:
            return 0.0
        fit = self.mark.fit(other)
        return fit if fit and all(fit > rival.fit(other) for rival in self.beside) else 0.0


def anchor(mark: Mark, objects: Sequence[SceneObject]) -> Anchor:
    """For one of an uncorrected scene's objects, or for one that is added to it."""
    # An added box that follows an object closely is that object. One that does not is another, as in a crowd.
    closest = SAME_BOX if mark.number in OWN_NUMBERS else math.inf
    beside = [
        other
        for other, thing in zip(marks(objects), objects, strict=True)
        if other != mark and not is_faint(thing) and SAME_PLACE <= mark.overlap(other) < closest
    ]
    return Anchor(mark, tuple(beside))


def is_faint(thing: SceneObject) -> bool:
    return thing.origin == "seen" and thing.score < LIKELY


def marks(objects: Sequence[SceneObject]) -> list[Mark]:
    """Of the objects of an uncorrected scene, whose numbers are their places."""
    return [Mark(thing.name, thing.box, number) for number, thing in enumerate(objects)]


def match(anchors: Sequence[Anchor], candidates: Sequence[Mark]) -> dict[Anchor, int]:
    """The number of each anchor's object, if it has one. The best fits choose first, and none shares an object."""
    fits = [(one.fit(candidate), one, candidate.number) for one in anchors for candidate in candidates]
    found: dict[Anchor, int] = {}
    for fit, one, number in sorted(fits, key=lambda row: -row[0]):
        if fit and one not in found and number not in found.values():
            found[one] = number
    return found
