"""Scores photos by how well their things stand where a layout has them."""

import numpy as np

from scenestore.features import Floats
from scenestore.reasoning.chances import Places, best_of
from scenestore.reasoning.evidence import Claim
from scenestore.reasoning.matching import Matcher
from scenestore.reasoning.query import Wanted
from scenestore.reasoning.ranking import Ranking
from scenestore.reasoning.things import Things
from scenestore.scene import Box, Scene, SceneObject

# A large layout is compared by its largest things.
MOST_THINGS = 12
# A thing fits by half when its centre is this share of the picture away, or its area this many times off.
HALF_DISTANCE, HALF_RATIO = 0.25, 6.0
# Fainter objects could add next to nothing, and are most of the index.
FAINTEST = 0.1
ROWS, COLUMNS = ("top", "", "bottom"), ("left", "", "right")


def by_layout(layout: Scene, matcher: Matcher, size: int) -> Ranking:
    """The mean fit of the asked-for things, of which larger ones count more. An object stands for one of them."""
    asked = [(thing, thing.box) for thing in layout.objects if thing.box and thing.origin != "inferred"]
    asked = sorted(asked, key=lambda one: -_area(one[1]))[:MOST_THINGS]
    pools = {name: _candidates(name, matcher) for name in {thing.name for thing, _ in asked}}
    is_taken = np.zeros(max((int(pool.rows.max(initial=0)) for pool in pools.values()), default=0) + 1, bool)
    parts: list[tuple[SceneObject, Box, Floats, Places]] = []
    for thing, box in asked:
        pool = pools[thing.name]
        fits = (pool.chances * _fits(pool.boxes, box) * ~is_taken[pool.rows]).astype(np.float32)
        best, chosen = best_of(pool.photos, fits, size), np.full(size, -1)
        winners = np.flatnonzero((fits == best[pool.photos]) & (fits >= FAINTEST))
        chosen[pool.photos[winners]] = winners
        is_taken[pool.rows[chosen[chosen >= 0]]] = True
        parts.append((thing, box, best * (chosen >= 0), chosen))

    def reasons(photo: int) -> list[Claim]:
        return [
            pools[thing.name].tell(chosen[photo]) & Claim(f"{_whereabouts(box)}, a fit of {best[photo]:.2f}")
            if chosen[photo] >= 0
            else Claim(f"no {thing.name} {_whereabouts(box)}")
            for thing, box, best, chosen in parts
        ]

    weights = np.array([_area(box) ** 0.25 for _, box in asked], np.float32)
    scores = weights @ np.array([part[2] for part in parts]).reshape(len(parts), size) / (weights.sum() or 1)
    return Ranking(scores, reasons)


def _candidates(name: str, matcher: Matcher) -> Things:
    things = matcher.things(Wanted([name]))
    return things.where((things.chances >= FAINTEST) & ~np.isnan(things.boxes[:, 0]))


def _area(box: Box) -> float:
    return max((box[2] - box[0]) * (box[3] - box[1]), 1e-6)


def _fits(boxes: Floats, box: Box) -> Floats:
    left, top, right, bottom = boxes.T
    distances = ((left + right - box[0] - box[2]) ** 2 + (top + bottom - box[1] - box[3]) ** 2) / 4
    ratios = np.log(((right - left) * (bottom - top)).clip(1e-6) / _area(box))
    return np.exp2(-distances / HALF_DISTANCE**2 - (ratios / np.log(HALF_RATIO)) ** 2)


def _whereabouts(box: Box) -> str:
    column, row = (int(np.digitize((box[axis] + box[axis + 2]) / 2, (0.4, 0.6))) for axis in (0, 1))
    return f"at the {f'{ROWS[row]} {COLUMNS[column]}'.strip() or 'centre'}"
