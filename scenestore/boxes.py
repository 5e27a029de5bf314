"""Arithmetic on arrays of ``x1, y1, x2, y2`` boxes."""

import numpy as np

from scenestore.features import Floats
from scenestore.scene import Scene


def boxes_of(scene: Scene) -> Floats:
    """One row an object; zeros for an object with no box."""
    return np.array([thing.box or (0, 0, 0, 0) for thing in scene.objects], np.float32).reshape(-1, 4)


def areas(boxes: Floats) -> Floats:
    return (boxes[:, 2:] - boxes[:, :2]).prod(axis=1).clip(1e-8)


def _shared(first: Floats, second: Floats) -> Floats:
    # Axis by axis, since numpy is many times slower along a last axis of two.
    width, height = (
        np.minimum(first[:, None, end], second[:, end]) - np.maximum(first[:, None, start], second[:, start])
        for start, end in ((0, 2), (1, 3))
    )
    return np.maximum(width, 0) * np.maximum(height, 0)


def overlaps(first: Floats, second: Floats) -> Floats:
    """Intersection over union, ``[first, second]``."""
    shared = _shared(first, second)
    return shared / (areas(first)[:, None] + areas(second) - shared)


def insides(first: Floats, second: Floats) -> Floats:
    """The share of each first box that lies in each second box."""
    return _shared(first, second) / areas(first)[:, None]


def survivors(scores: Floats, rivals: np.ndarray) -> list[int]:
    """Greedy suppression: the indices, best first, that have no better rival that survives."""
    kept: list[int] = []
    beaten = np.zeros(len(scores), bool)
    for index in np.argsort(-scores, kind="stable").tolist():
        if not beaten[index]:
            kept.append(index)
            beaten |= rivals[index]
    return kept
