"""What the networks read from boxes. Boxes are [N, 4] as x1, y1, x2, y2 in 0..1; the photo's size is not needed."""

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from scenestore.boxes import overlaps

BOX_FEATURES = 10
PAIR_FEATURES = 27
# About a pixel of a small photo: keeps ratios finite for a box of no area.
_SMALLEST_SIDE = 0.002


def box_features(boxes: Tensor) -> Tensor:
    """Place, size and shape of each box: [N, BOX_FEATURES]."""
    size = (boxes[:, 2:] - boxes[:, :2]).clamp(min=_SMALLEST_SIDE)
    logs = size.log()
    return torch.cat([4 * boxes - 2, 3 * size - 1, logs + 2, logs.diff(dim=1), 3 * size.prod(1, keepdim=True)], dim=1)


def pair_features(subjects: Tensor, objects: Tensor) -> Tensor:
    """How each subject's box lies to its object's: [E, PAIR_FEATURES]."""
    ours, theirs = subjects.T.reshape(2, 2, -1), objects.T.reshape(2, 2, -1)  # corner, axis, pair
    our_size, their_size = ((box[1] - box[0]).clamp(min=_SMALLEST_SIDE) for box in (ours, theirs))
    our_centre, their_centre = ours.mean(0), theirs.mean(0)
    overlap = torch.minimum(ours[1], theirs[1]) - torch.maximum(ours[0], theirs[0])
    shared = overlap.clamp(min=0).prod(0, keepdim=True)
    our_area, their_area = our_size.prod(0, keepdim=True), their_size.prod(0, keepdim=True)
    features = [
        _squash(2 * (ours - their_centre) / their_size).flatten(0, 1),
        _squash(2 * (theirs - our_centre) / our_size).flatten(0, 1),
        _squash(8 * (ours - theirs) / torch.minimum(our_size, their_size)).flatten(0, 1) / 2,
        _squash(2 * overlap / our_size),
        _squash(2 * overlap / their_size),
        _squash(20 * overlap) / 2,
        4 * (our_centre - their_centre),
        (our_size / their_size).log(),
        3 * shared / our_area - 1,
        3 * shared / their_area - 1,
        5 * shared / (our_area + their_area - shared),
        (overlap > 0).to(overlap.dtype),
    ]
    return torch.cat(features).T


def _squash(values: Tensor) -> Tensor:
    return values.sign() * values.abs().log1p()


def near_pairs(boxes: NDArray[np.float32], neighbours: int) -> NDArray[np.int64]:
    """Each box with its ``neighbours`` closest, in both directions and in row order: [2, E].

    Boxes that overlap are the closest, by how much; the others follow by their gap.
    """
    chosen = ~np.eye(len(boxes), dtype=bool)
    if len(boxes) > neighbours + 1:
        gaps = np.maximum(boxes[:, None, :2], boxes[:, :2]) - np.minimum(boxes[:, None, 2:], boxes[:, 2:])
        closeness = np.sqrt(overlaps(boxes, boxes)) - np.linalg.norm(gaps.clip(min=0), axis=2)
        np.fill_diagonal(closeness, -np.inf)
        chosen[:] = False
        np.put_along_axis(chosen, np.argpartition(-closeness, neighbours, axis=1)[:, :neighbours], True, axis=1)
        chosen |= chosen.T
    return np.stack(chosen.nonzero())
