"""Moves the network's boxes a little, until the stated relations hold and things stop hiding each other."""

import numpy as np
from numpy.typing import NDArray

from scenestore.boxes import areas, insides
from scenestore.features import Floats
from scenestore.painting.geometry import Demands

# Crowded boxes are pushed apart until the second step, and from the first they also shrink. The last steps are for
# the relations alone, which come first where both cannot be had.
SHRINK_FROM, PART_UNTIL, STEPS = 15, 45, 70
SHRINK = 0.97
# A move ends this far inside the allowed range, so that the picture shows the relation.
MARGIN = 0.02
# Things stand side by side more often than one above another, so a move down counts this many moves across.
UPRIGHT = 2.5
SMALLEST_SIDE = 0.01


def settle(boxes: Floats, is_free: NDArray[np.bool_], demands: Demands, allowed: Floats, framed: bool = True) -> Floats:
    """``allowed`` [N, N] is the share of the smaller of two boxes that may lie in the other.

    With ``framed``, what leaves the picture is cut off.
    """
    boxes = boxes.copy()
    allowed = np.where(is_free[:, None] | is_free, allowed, np.inf)
    np.fill_diagonal(allowed, np.inf)
    for step in range(STEPS):
        shares = insides(boxes, boxes)
        ones, others = np.nonzero(np.triu(np.maximum(shares, shares.T) > allowed) & (step < PART_UNTIL))
        unmet = ~demands.met(boxes) & (is_free[demands.subjects] | is_free[demands.objects])
        if not (len(ones) or unmet.any()):
            break
        wishes = np.vstack([_meeting(boxes, demands)[unmet], _parting(boxes, ones, others, allowed[ones, others])])
        ends = np.concatenate([demands.subjects[unmet], ones]), np.concatenate([demands.objects[unmet], others])
        boxes += np.tile(_moves(wishes, *ends, is_free / areas(boxes)), 2)
        if step >= SHRINK_FROM:
            is_crowded = is_free & np.isin(np.arange(len(boxes)), [ones, others])
            inward = (boxes[:, 2:] - boxes[:, :2]) * (1 - SHRINK) / 2 * is_crowded[:, None]
            boxes += np.hstack([inward, -inward])
        if framed:
            boxes[is_free] = cut(boxes[is_free])
    return boxes


def cut(boxes: Floats) -> Floats:
    """The part within the picture, which is never nothing."""
    corners = boxes[:, :2].clip(0, 1 - SMALLEST_SIDE)
    return np.hstack([corners, boxes[:, 2:].clip(corners + SMALLEST_SIDE, 1)])


def _meeting(boxes: Floats, demands: Demands) -> Floats:
    least, offsets, most = demands.ranges(boxes)
    margins = np.minimum(MARGIN, (most - least) / 4)
    return offsets.clip(least + margins, most - margins) - offsets


def _parting(boxes: Floats, ones: np.ndarray, others: np.ndarray, allowed: Floats) -> Floats:
    """Along the one axis on which it is the shorter way."""
    centres, sizes = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
    offsets, smaller = centres[ones] - centres[others], np.minimum(sizes[ones], sizes[others])
    ways = ((sizes[ones] + sizes[others]) / 2 - 0.9 * allowed[:, None] * smaller - abs(offsets)).clip(0)
    is_across = ways[:, 0] < UPRIGHT * ways[:, 1]
    return ways * np.where(offsets < 0, -1, 1) * np.column_stack([is_across, ~is_across])


def _moves(wishes: Floats, ones: np.ndarray, others: np.ndarray, lightness: Floats) -> Floats:
    """Each box's mean move, when of each pair the smaller gives way more."""
    shares = (lightness[ones] / (lightness[ones] + lightness[others]))[:, None]
    ends, moves = np.concatenate([ones, others]), np.vstack([wishes * shares, wishes * (shares - 1)])
    sums, counts = np.zeros((2, len(lightness), 2), np.float32)
    np.add.at(sums, ends, moves)
    np.add.at(counts, ends, moves != 0)
    return sums / counts.clip(1)
