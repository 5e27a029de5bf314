"""What each relation says of two boxes. Layouts are settled and measured by these same definitions.

Along one axis, a condition is the range in which the subject's centre may lie, measured from the object's centre.
"""

from collections.abc import Callable, Iterable
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scenestore.features import Floats
from scenestore.reasoning.ontology import Ontology
from scenestore.reasoning.query import grammar
from scenestore.vocabulary import Vocabulary, data_table

# As shares of the picture: the widest gap between close things, and how far a foot may miss what it rests on.
GAP, SLACK = 0.1, 0.03
FAR = 100.0

# From the half sizes of the subject and the object.
CONDITIONS: dict[str, Callable[[Floats, Floats], tuple[Any, Any]]] = {
    "anywhere": lambda own, other: (-FAR, FAR),
    # By the centres, as search reads a position.
    "before": lambda own, other: (-FAR, 0),
    "after": lambda own, other: (0, FAR),
    "close": lambda own, other: (-own - other - GAP, own + other + GAP),
    "overlapping": lambda own, other: (-own - other, own + other),
    # The centre of the smaller is within the larger.
    "nested": lambda own, other: (-np.maximum(own, other), np.maximum(own, other)),
    # The subject's lower edge is within the object.
    "resting": lambda own, other: (-other - own - SLACK, other - own + SLACK),
    # And about its middle height, where a seat or a table top is seen.
    "atop": lambda own, other: (-own - other / 2, -own + other / 8),
    # One is within the other, but for a little.
    "within": lambda own, other: (-abs(own - other) - SLACK, abs(own - other) + SLACK),
    # After, with its upper edge below the object's top quarter.
    "beneath": lambda own, other: ((own - other / 2).clip(0), FAR),
    "astride": lambda own, other: (-own - other, 0),
    # Close, and with a higher or a lower foot.
    "farther": lambda own, other: (-own - other - GAP, other - own),
    "nearer": lambda own, other: (other - own, own + other + GAP),
}


@cache
def table() -> dict[str, Any]:
    return data_table("painter.toml")


@cache
def definitions() -> dict[str, list[str]]:
    """The conditions across and down of each predicate that has any."""
    positions = {
        name: [("after" if sign > 0 else "before") if own == axis else "anywhere" for own in (0, 1)]
        for name, (axis, sign) in grammar()["positions"].items()
    }
    return positions | table()["spatial"] | table()["plainly"] | table()["touching"]


def defined_as(predicate: str, ontology: Ontology) -> str | None:
    """The predicate itself, or the nearest broader one, if that has a definition."""
    return next((name for name in (predicate, *ontology.broader(predicate)) if name in definitions()), None)


def is_kind(name: str, kinds: Iterable[str], vocabulary: Vocabulary) -> bool:
    return not {name, *vocabulary.ancestors(name)}.isdisjoint(kinds)


class Demands:
    """Relations whose predicates have definitions, as subject, predicate and object."""

    def __init__(self, relations: Iterable[tuple[int, str, int]]) -> None:
        self.relations = list(relations)
        self.subjects, self.objects = np.array([one[::2] for one in self.relations], np.intp).reshape(-1, 2).T
        self.conditions = np.array([definitions()[one[1]] for one in self.relations], str).reshape(-1, 2)
        self._cells = {str(name): self.conditions == name for name in np.unique(self.conditions)}

    def ranges(self, boxes: Floats) -> tuple[Floats, Floats, Floats]:
        """The least offset, the actual one and the greatest, each [relations, 2]."""
        centres, halves = (boxes[:, :2] + boxes[:, 2:]) / 2, (boxes[:, 2:] - boxes[:, :2]) / 2
        own, other = halves[self.subjects], halves[self.objects]
        least, most = np.zeros((2, *own.shape), np.float32)
        for name, cells in self._cells.items():
            least[cells], most[cells] = CONDITIONS[name](own[cells], other[cells])
        return least, centres[self.subjects] - centres[self.objects], most

    def met(self, boxes: Floats) -> NDArray[np.bool_]:
        least, offsets, most = self.ranges(boxes)
        return np.asarray(((least < offsets) & (offsets < most)).all(axis=1))
