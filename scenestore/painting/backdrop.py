"""Which part of which photo lies behind the things of a layout. Merits are on the scale of ``pieces``."""

from collections.abc import Collection
from itertools import product
from typing import NamedTuple

import numpy as np

from scenestore.boxes import areas, boxes_of, insides, overlaps
from scenestore.features import Floats
from scenestore.painting.pieces import BLUR, EXTRA, FREE_ZOOM, UNWANTED, VARIETY
from scenestore.painting.stock import Stock, kinds_table
from scenestore.reasoning.chances import best_of
from scenestore.scene import Scene

# For each deviation that a photo looks like the place, and for its cosine with the photos that the things come from.
PLACE, SURROUNDINGS = 1.2, 20.0
# For asked-for scenery that it shows, and for that lying as the layout has it.
SCENERY, ARRANGED = 9.0, 3.0
# Against the square root of the share that other things take; more for striking ones.
CLUTTER, STRIKING = 6.0, 5.0
# For each deviation that it looks empty, and for ground under the things' feet, which are this high.
EMPTY, FOOTING, FOOT = 0.4, 3.0, 0.05
# A thing that ends above this height is not on the ground.
HORIZON = 0.6
# Against a photo that a thing comes from, where it would be seen twice.
OWN_PHOTO = 30.0
# The sizes of the windows that are tried, beside the largest of the picture's shape.
ZOOMS = (1.0, 0.8, 0.62)
SHORTLIST = 48
# A window shows scenery if it holds this share of it, or is filled by it to this share.
IN_VIEW = 0.6
# With a lower chance of being in the background, scenery is pasted in.
SHOWN = 0.4


class Backdrop(NamedTuple):
    """``window`` is a box of the photo, and ``shows`` has the places of the layout's scenery that lies in it."""

    photo: int
    window: Floats
    shows: list[int]
    merit: float


def backdrops(
    stock: Stock,
    layout: Scene,
    scenery: list[int],
    sources: Collection[int],
    drawn: Floats,
    chance: np.random.Generator | None,
) -> list[Backdrop]:
    """The best first. ``sources`` are the photos that the things were cut from, and ``drawn`` their boxes."""
    objects, count = stock.objects, len(stock.usable)
    # A photo is likelier to fit if it has the asked-for place, or without one if it is like the things' own photos.
    fits = _surroundings(stock, sources) * (0.5 if layout.depicts else 1)
    for label in layout.depicts:
        table, rows = stock.columns["depictions"], stock.columns.having("depictions", [label.name])
        depicted = best_of(table["photo"][rows], table["score"][rows], count)
        fits += label.score * PLACE * (stock.look(label.name).clip(max=4) + 3 * depicted)
    fits += EMPTY * np.max([stock.look(name) for name in kinds_table()["empty"]], axis=0).clip(max=3)
    fits[list(sources)] -= OWN_PHOTO
    fits -= UNWANTED * best_of(objects["photo"], objects["score"] * stock.unwanted[objects["word"]], count)

    weights = np.where(stock.words_of(*kinds_table()["striking"]), STRIKING, 1) * ~stock.words_of(
        *kinds_table()["scenery"]
    )
    loudness = (weights[objects["word"]] * objects["score"] ** 2).astype(np.float32)
    clutter = np.bincount(objects["photo"], loudness * np.nan_to_num(areas(objects["box"])), count)
    hopes = fits - CLUTTER * np.sqrt(clutter)
    for place in scenery:
        things = stock.things(layout.objects[place].name)
        hopes += SCENERY * _weight(layout, place) * best_of(things.photos, things.chances**2, count)
    feet = drawn[drawn[:, 3] > HORIZON]
    feet[:, 1] = feet[:, 3] - FOOT
    is_ground = stock.words_of(*kinds_table()["ground"])[objects["word"]] & (len(feet) > 0)
    hopes += FOOTING / 2 * best_of(objects["photo"][is_ground], objects["score"][is_ground], count)
    shortlist = stock.best(np.arange(count), hopes, SHORTLIST)

    nearby, found = stock.shown_in(shortlist), []
    for photo in shortlist.tolist():
        rows = nearby[objects["photo"][nearby] == photo]
        windows, merits = _windows(stock.columns["photos"]["size"][photo], np.array([layout.width, layout.height]))
        merits -= CLUTTER * np.sqrt(insides(windows, objects["box"][rows]) @ loudness[rows])
        if len(ground := rows[is_ground[rows]]):
            held = insides(feet, _framed(objects["box"][ground], windows)).reshape(len(feet), len(windows), -1)
            merits += FOOTING * (held * np.sqrt(objects["score"][ground])).max(axis=2).mean(axis=0)
        shown, gains = _scenery(stock, layout, scenery, photo, windows)
        best = (merits := merits + gains + fits[photo] + (chance.gumbel(0, VARIETY) if chance else 0)).argmax()
        found.append(Backdrop(photo, windows[best], np.flatnonzero(shown[best] >= SHOWN).tolist(), merits[best]))
    return sorted(found, key=lambda one: -one.merit)


def _weight(layout: Scene, place: int) -> float:
    return EXTRA if layout.objects[place].origin == "inferred" else 1


def _surroundings(stock: Stock, sources: Collection[int]) -> Floats:
    photos = stock.photos
    if not (seen := [photo for photo in sources if photo < len(photos.rows)]):
        return np.zeros(len(photos.ids), np.float32)
    return SURROUNDINGS * photos.similarities(photos.vectors[photos.rows[seen]].mean(axis=0, keepdims=True))[:, 0]


def _windows(size: Floats, wanted: Floats) -> tuple[Floats, Floats]:
    """Boxes of a photo in the picture's shape, and their merits, which fall as they are enlarged."""
    largest = wanted * (size / wanted).min() / size
    corners = [(zoom * largest, np.array(at)) for zoom in ZOOMS for at in product((0.5, 0, 1), repeat=2)]
    windows = np.array([[*(at * (1 - sides)), *(at * (1 - sides) + sides)] for sides, at in corners]).clip(0, 1)
    widths = windows[:, 2] - windows[:, 0]
    return windows, widths / largest[0] - BLUR * np.log(wanted[0] / (widths * size[0]) / FREE_ZOOM).clip(0)


def _framed(boxes: Floats, windows: Floats) -> Floats:
    """The boxes as the first window shows them, then as the second does, and so on."""
    corners = (boxes.reshape(1, -1, 2) - windows[:, None, :2]) / (windows[:, None, 2:] - windows[:, None, :2])
    return corners.clip(0, 1).reshape(-1, 4)


def _scenery(stock: Stock, layout: Scene, scenery: list[int], photo: int, windows: Floats) -> tuple[Floats, Floats]:
    """The chance that each window shows each of the layout's things, and the merit that it has of that."""
    shown, merits, targets = np.zeros((len(windows), len(layout.objects))), np.zeros(len(windows)), boxes_of(layout)
    spent = np.zeros((len(windows), 0), np.intp)
    for place in scenery:
        things = stock.things(layout.objects[place].name)
        if len(near := np.flatnonzero(things.photos == photo)):
            boxes, rows = things.boxes[near], things.rows[near]
            arranged = overlaps(_framed(boxes, windows), targets[[place]]).reshape(len(windows), -1)
            in_view = np.maximum(insides(boxes, windows).T, insides(windows, boxes)) > IN_VIEW
            # One tree does not stand for two.
            chances = things.chances[near] * in_view * (spent[:, :, None] != rows).all(axis=1)
            gains = chances**2 * (SCENERY * np.sqrt(insides(boxes, windows).T) + ARRANGED * arranged)
            shown[:, place] = chances[np.arange(len(windows)), gains.argmax(axis=1)]
            spent = np.column_stack([spent, rows[gains.argmax(axis=1)]])
            merits += _weight(layout, place) * gains.max(axis=1)
    return shown, merits
