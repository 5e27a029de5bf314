"""What boxes alone say about wearing: who may have a thing on, and whether its place on them can be seen."""

import numpy as np

from scenestore.features import Floats
from scenestore.reasoning.things import Things
from scenestore.store.columns import Source

# A head, hand or foot is about this share of a person's longer side.
PART_OF_PERSON = 0.2
# What is worn there is found half of the time at this share of the photo's longer side, which is about 14 pixels of
# the open detector's picture. Labellers see more, so an imported scene has a much lower limit.
SMALLEST_SEEN, SMALLEST_GIVEN = 0.025, 0.005
FEWEST_PIXELS = 8
# A box this near the photo's edge goes on beyond it.
EDGE = 0.005
CUT_OFF = 0.25


def in_view(people: Things, sizes: Floats, site: str | None, has_site: Floats) -> Floats:
    """The chance that each person's ``site`` (top, bottom, or anywhere) is large enough and in the photo.

    ``sizes`` are their photos' widths and heights, and ``has_site`` is the chance that that part itself was found.
    """
    is_seen = people.sources == Source.SEEN
    pixels = PART_OF_PERSON * ((people.boxes[:, 2:] - people.boxes[:, :2]) * sizes).max(axis=1, initial=0)
    least = np.where(is_seen, np.maximum(SMALLEST_SEEN * sizes.max(axis=1, initial=0), FEWEST_PIXELS), 0)
    large = np.where(
        is_seen, pixels**4 / (pixels**4 + least**4 + 1e-9), ~(pixels < SMALLEST_GIVEN * sizes.max(axis=1, initial=0))
    )
    cut = {"top": people.boxes[:, 1] < EDGE, "bottom": people.boxes[:, 3] > 1 - EDGE}.get(site or "", False)
    return large * np.where(is_seen & cut, np.maximum(has_site, CUT_OFF), 1)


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
