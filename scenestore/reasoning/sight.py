"""What boxes alone say about wearing: who may have a thing on, and whether its place on them can be seen."""

import numpy as np
from numpy.typing import NDArray

from scenestore.features import Floats
from scenestore.reasoning.things import Things
from scenestore.store.columns import Source

# A head, hand or foot is about this share of a person's longer side.
PART_OF_PERSON = 0.2
# What is worn there is found half of the time at this share of the photo's longer side, which is about 14 pixels of
# the open detector's picture. Labellers see more, so an imported scene has a much lower limit.
SMALLEST_SEEN, SMALLEST_GIVEN = 0.025, 0.005
FEWEST_PIXELS = 8
# A box this near the photo's edge goes on beyond it, and shows that end with this chance unless the part was found.
EDGE, CUT_OFF = 0.005, 0.25


def is_large(people: Things, sizes: Floats) -> Floats:
    """The chance that each is large enough to show what they wear. ``sizes`` are their photos' widths and heights."""
    boxes, side = people.boxes, np.maximum(*sizes.T)
    pixels = PART_OF_PERSON * np.maximum(*((boxes[:, 2:] - boxes[:, :2]) * sizes).T)
    ratios = np.square(np.square(pixels / np.maximum(SMALLEST_SEEN * side, FEWEST_PIXELS)))
    return np.where(people.sources == Source.SEEN, ratios / (1 + ratios), ~(pixels < SMALLEST_GIVEN * side))


def is_cut(people: Things, site: str) -> NDArray[np.bool_]:
    """Whether each detected person goes on beyond the photo's edge at that end."""
    at_edge = people.boxes[:, 1] < EDGE if site == "top" else people.boxes[:, 3] > 1 - EDGE
    return at_edge & (people.sources == Source.SEEN)


def sits_on(wearers: Floats, things: Floats, site: str | None) -> Floats:
    """For pairs of boxes, how much of the second lies where the first would wear it, from 0 to 1."""
    width, height = (wearers[:, 2:] - wearers[:, :2]).T
    zone = wearers + np.stack([-0.1 * width, -0.15 * height, 0.1 * width, 0.05 * height], axis=1)
    # Whoever lies or bends has their head at any end.
    upright = height > width
    if site == "top":
        zone[:, 3] = np.where(upright, wearers[:, 1] + np.maximum(0.3 * height, 0.7 * width), zone[:, 3])
    elif site == "bottom":
        zone[:, 1] = np.where(upright, wearers[:, 3] - 0.4 * height, zone[:, 1])
    shared = (np.minimum(zone[:, 2:], things[:, 2:]) - np.maximum(zone[:, :2], things[:, :2])).clip(0).prod(axis=1)
    return np.nan_to_num(shared / (things[:, 2:] - things[:, :2]).prod(axis=1).clip(1e-9))


def nearness(wearers: Floats, things: Floats, site: str | None) -> Floats:
    """For pairs of boxes, how near the second is to where the first would wear it. Only ratios of these count."""
    edges = {"top": [0, 1, 2, 1], "bottom": [0, 3, 2, 3]}.get(site or "", [0, 1, 2, 3])
    offsets = wearers[:, edges] - things[:, edges]
    distances = np.abs(offsets[:, :2] + offsets[:, 2:]) / 2 / (things[:, 2:] - things[:, :2]).clip(1e-3)
    return np.nan_to_num(np.exp(-distances.sum(axis=1)))
