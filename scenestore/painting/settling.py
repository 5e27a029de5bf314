"""Moves the network's boxes a little, until the stated relations hold and things stop hiding each other."""

import numpy as np
from numpy.typing import NDArray

from scenestore.boxes import areas, insides
from scenestore.features import Floats
from scenestore.painting.geometry import Demands
from scenestore.reasoning.chances import Places

# Crowded boxes are pushed apart until the second step, and from the first they also shrink. The last steps are for
# the relations alone, which come first where both cannot be had.
SHRINK_FROM, PART_UNTIL, STEPS = 15, 45, 70
SHRINK = 0.97
# A move ends this far inside the allowed range, so that the picture shows the relation.
MARGIN = 0.02
# Things stand side by side more often than one above another, so a move down counts this many moves across.
UPRIGHT = 2.5
SMALLEST_SIDE = 0.01


def settle(
    boxes: Floats, is_free: NDArray[np.bool_], demands: Demands, allowed: Floats, groups: Places, framed: bool
) -> Floats:
    """``allowed`` [N, N] is the share of each box that may lie in each other. ``groups`` [N] numbers those that touch.

    With ``framed``, a box that leaves the picture is pushed back in, and in the last steps cut off.
    """
    boxes = boxes.copy()
    allowed = np.where(is_free[:, None] | is_free, allowed, np.inf)
    np.fill_diagonal(allowed, np.inf)
    for step in range(STEPS):
        is_hidden = (insides(boxes, boxes) > allowed) & (step < PART_UNTIL)
        ones, others = np.nonzero(np.triu(is_hidden | is_hidden.T))
        unmet = ~demands.met(boxes) & (is_free[demands.subjects] | is_free[demands.objects])
        if not (len(ones) or unmet.any()):
            break
        limits = np.minimum(allowed[ones, others], allowed[others, ones])
        wishes = np.vstack([_meeting(boxes, demands)[unmet], _parting(boxes, groups, ones, others, limits)])
        ends = np.concatenate([demands.subjects[unmet], ones]), np.concatenate([demands.objects[unmet], others])
        boxes += np.tile(_moves(wishes, *ends, is_free / areas(boxes)), 2)
        if step >= SHRINK_FROM:
            is_crowded = is_free & np.isin(np.arange(len(boxes)), [ones, others])
            inward = (boxes[:, 2:] - boxes[:, :2]) * (1 - SHRINK) / 2 * is_crowded[:, None]
            boxes += np.hstack([inward, -inward])
        if framed:
            boxes[is_free] = (slid if step < PART_UNTIL else _cut)(boxes[is_free])
    return boxes


def slid(boxes: Floats) -> Floats:
    """Moved into the picture."""
    return _cut(boxes + np.tile((-boxes[:, :2]).clip(0) - (boxes[:, 2:] - 1).clip(0), 2))


def _cut(boxes: Floats) -> Floats:
    """The part within the picture, which is never nothing."""
    corners = boxes[:, :2].clip(0, 1 - SMALLEST_SIDE)
    return np.hstack([corners, boxes[:, 2:].clip(corners + SMALLEST_SIDE, 1)])


def _meeting(boxes: Floats, demands: Demands) -> Floats:
    least, offsets, most = demands.ranges(boxes)
    margins = np.minimum(MARGIN, (most - least) / 4)
    return offsets.clip(least + margins, most - margins) - offsets


def _parting(boxes: Floats, groups: Places, ones: Places, others: Places, allowed: Floats) -> Floats:
    """Along the one axis on which it is the shorter way."""
    centres, sizes = (boxes[:, :2] + boxes[:, 2:]) / 2, boxes[:, 2:] - boxes[:, :2]
    offsets, smaller = centres[ones] - centres[others], np.minimum(sizes[ones], sizes[others])
    # All of a group give way to one side, or a dog would hold its bench back from leaving a bicycle.
    weights = (groups[:, None] == groups) * areas(boxes)
    middles = weights @ centres / weights.sum(axis=1, keepdims=True)
    sides = np.where(
        np.where((groups[ones] == groups[others])[:, None], offsets, middles[ones] - middles[others]) < 0, -1, 1
    )
    ways = ((sizes[ones] + sizes[others]) / 2 - 0.9 * allowed[:, None] * smaller - sides * offsets).clip(0)
    is_across = ways[:, 0] < UPRIGHT * ways[:, 1]
    return ways * sides * np.column_stack([is_across, ~is_across])


def _moves(wishes: Floats, ones: Places, others: Places, lightness: Floats) -> Floats:
    """Each box's mean move, when of each pair the smaller gives way more."""
    shares = (lightness[ones] / (lightness[ones] + lightness[others]))[:, None]
    ends, moves = np.concatenate([ones, others]), np.vstack([wishes * shares, wishes * (shares - 1)])
    sums, counts = np.zeros((2, len(lightness), 2), np.float32)
    np.add.at(sums, ends, moves)
    np.add.at(counts, ends, moves != 0)
    return sums / counts.clip(1)
