"""The parts of a picture that the models are shown, and what is known of each."""

import itertools
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from PIL import Image

from scenestore.boxes import overlaps
from scenestore.features import Features, Floats
from scenestore.scene import LIKELY, Box

# A tile is about this long in decoded pixels, and shares this much of it with its neighbour.
TILE_SIDE = 768
TILE_OVERLAP = 0.2
MOST_TILES_A_SIDE = 3
WHOLE: Box = (0, 0, 1, 1)
# From this overlap up, a region can give a second opinion on a guess.
ON_BOX = 0.5

# The fields of ``Features`` that each detector gives.
GUESSES = ("names", "boxes", "scores", "colours")
REGIONS = ("regions", "region_boxes", "region_colours")


@dataclass(eq=False)
class View:
    """``found`` holds the fields of ``Features`` that are known so far, with boxes in 0..1 of the view."""

    picture: Image.Image
    box: Box = WHOLE
    found: dict[str, Any] = field(default_factory=dict)
    # What another common detector guessed, if the regions were kept for that one.
    earlier_boxes: Floats | None = None

    def lacks(self, name: str) -> bool:
        return name not in self.found and (name != "photo" or self.box == WHOLE)

    def guessed(self, names: list[str], boxes: Floats, scores: Floats, colours: Floats) -> None:
        """Take the common detector's guesses. Earlier regions go if they may lack an opinion on a likely one."""
        self.found.update(zip(GUESSES, (names, boxes, scores, colours), strict=True))
        if self.earlier_boxes is not None:
            covered = overlaps(boxes[scores >= LIKELY], np.vstack([self.earlier_boxes, self.found["region_boxes"]]))
            if not (covered > ON_BOX).any(axis=1).all():
                del self.found["regions"]


def tiles(width: int, height: int) -> list[Box]:
    """The overlapping parts of a picture to look at beside the whole; none if it is small."""

    def spans(length: int) -> list[tuple[float, float]]:
        count = min(max(round(length / max(TILE_SIDE, max(width, height) / MOST_TILES_A_SIDE)), 1), MOST_TILES_A_SIDE)
        size = 1 / (count - (count - 1) * TILE_OVERLAP)
        return [(start, start + size) for start in np.linspace(0, 1 - size, count).tolist()]

    found = [(x[0], y[0], x[1], y[1]) for y, x in itertools.product(spans(height), spans(width))]
    return found if len(found) > 1 else []


def tile_views(picture: Image.Image) -> list[View]:
    def crop(box: Box) -> Image.Image:
        x1, y1, x2, y2 = (round(edge * side) for edge, side in zip(box, picture.size * 2, strict=True))
        return picture.crop((x1, y1, x2, y2))

    return [View(crop(box), box) for box in tiles(*picture.size)]


def joined(views: list[View]) -> Features:
    """The features of a picture, from those of its whole and then its tiles."""

    def placed(view: View, name: str) -> Floats:
        if not name.endswith("boxes"):
            return view.found[name]
        x1, y1, x2, y2 = view.box
        return (view.found[name] * ([x2 - x1, y2 - y1] * 2) + [x1, y1] * 2).clip(0, 1).astype(np.float32)

    arrays = {name: np.concatenate([placed(view, name) for view in views]) for name in (*GUESSES[1:], *REGIONS)}
    return Features(views[0].found["photo"], [name for view in views for name in view.found["names"]], **arrays)
