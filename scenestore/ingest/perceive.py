"""Pixels to features: runs the image models, over tiles too if asked, and keeps what may be a thing."""

import itertools
import math
from collections.abc import Sequence

import numpy as np
from PIL import Image

from scenestore.boxes import overlaps, survivors
from scenestore.encoders.text import RegionTextEncoder
from scenestore.encoders.vision import Look, Vision
from scenestore.features import Features, Floats, region_logits
from scenestore.ingest.colours import colour_shares
from scenestore.scene import Box
from scenestore.settings import Settings
from scenestore.vocabulary import shipped

# A photo is decoded to at least this many pixels along its longer side.
DECODED_SIDE = 640
TILED_SIDE = 1600
# A tile is about this long in decoded pixels, and shares this much of it with its neighbour.
TILE_SIDE = 768
TILE_OVERLAP = 0.2
MOST_TILES_A_SIDE = 3

FAINTEST_GUESS = 0.03
REGIONS_A_VIEW = 40
SAME_REGION = 0.7
WHOLE: Box = (0, 0, 1, 1)


def tiles(width: int, height: int) -> list[Box]:
    """The overlapping parts of a picture to look at beside the whole; none if it is small."""

    def spans(length: int) -> list[tuple[float, float]]:
        count = min(max(round(length / max(TILE_SIDE, max(width, height) / MOST_TILES_A_SIDE)), 1), MOST_TILES_A_SIDE)
        size = 1 / (count - (count - 1) * TILE_OVERLAP)
        return [(start, start + size) for start in np.linspace(0, 1 - size, count).tolist()]

    found = [(x[0], y[0], x[1], y[1]) for y, x in itertools.product(spans(height), spans(width))]
    return found if len(found) > 1 else []


class Perceiver:
    def __init__(self, settings: Settings) -> None:
        self.vision = Vision(settings)
        # Regions are kept by how much they look like any shipped word, so features do not depend on a user's words.
        self._words = RegionTextEncoder(settings)(list(shipped().phrases().values()))
        self._tiled = settings.tiles

    def __call__(self, pictures: Sequence[Image.Image]) -> list[Features]:
        views = [[WHOLE, *(tiles(*picture.size) if self._tiled else ())] for picture in pictures]
        crops = [_crop(picture, view) for picture, own in zip(pictures, views, strict=True) for view in own]
        seen = zip(crops, self.vision.look(crops), strict=True)
        return [_joined([self._keep(*next(seen), view) for view in own]) for own in views]

    def _keep(self, picture: Image.Image, look: Look, view: Box) -> Features:
        probabilities = look.probabilities[:, :-1] * _is_whole(look.boxes, view)[:, None]
        slots, classes = np.nonzero(probabilities >= FAINTEST_GUESS)
        boxes = look.boxes[slots]

        likeness = region_logits(look.regions, self._words).max(axis=1)
        likeness[~_is_whole(look.region_boxes, view)] = -math.inf
        likely = np.argsort(-likeness)[: 4 * REGIONS_A_VIEW]
        rivals = overlaps(look.region_boxes[likely], look.region_boxes[likely]) > SAME_REGION
        kept = likely[survivors(likeness[likely], rivals)[:REGIONS_A_VIEW]]
        # Each guess of the common detector also keeps the region that gives a second opinion on it.
        on_box = overlaps(boxes, look.region_boxes)
        opinions = np.where(on_box > 0.5, likeness + 4 * on_box, -math.inf).argmax(axis=1)[on_box.max(axis=1) > 0.5]
        kept = np.union1d(kept, opinions)
        kept = kept[np.isfinite(likeness[kept])]

        colours = colour_shares(picture, np.vstack([boxes, look.region_boxes[kept]]))
        return Features(
            photo=look.photo,
            names=[self.vision.classes[index] for index in classes],
            boxes=_placed(boxes, view),
            scores=probabilities[slots, classes],
            colours=colours[: len(boxes)],
            regions=look.regions[kept],
            region_boxes=_placed(look.region_boxes[kept], view),
            region_colours=colours[len(boxes) :],
        )


def _crop(picture: Image.Image, view: Box) -> Image.Image:
    x1, y1, x2, y2 = (round(edge * side) for edge, side in zip(view, picture.size * 2, strict=True))
    return picture if view == WHOLE else picture.crop((x1, y1, x2, y2))


def _is_whole(boxes: Floats, view: Box) -> np.ndarray:
    """False for a box that an inner edge of its tile cuts: a neighbour, or the whole photo, sees that thing whole."""
    inner = np.abs(np.subtract(view, WHOLE)) > 1e-6
    return ~((np.abs(boxes - WHOLE) < 0.015) & inner).any(axis=1)


def _placed(boxes: Floats, view: Box) -> Floats:
    x1, y1, x2, y2 = view
    return (boxes * ([x2 - x1, y2 - y1] * 2) + [x1, y1] * 2).clip(0, 1).astype(np.float32)


def _joined(parts: list[Features]) -> Features:
    arrays = {
        name: np.concatenate([getattr(part, name) for part in parts])
        for name in vars(parts[0])
        if name not in ("photo", "names")
    }
    return Features(photo=parts[0].photo, names=[name for part in parts for name in part.names], **arrays)
