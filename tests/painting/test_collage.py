"""Pictures from an archive of coloured discs, so that a pixel tells which photo it came from."""

import json

import numpy as np
import pytest
from PIL import Image, ImageDraw

from scenestore import SceneStore
from scenestore.errors import InputError
from scenestore.painting import pasting
from scenestore.scene import Label, Relation, Scene, SceneObject
from scenestore.store import files

MIDDLE, LEFT, TOP = (0.3, 0.3, 0.7, 0.7), (0.05, 0.5, 0.35, 0.8), (0.4, 0.12, 0.6, 0.32)
# Each photo's ground, its things with their colours, and its relations.
PHOTOS = {
    "red": ("gray", [("car", "red", MIDDLE)], []),
    "blue": ("gray", [("car", "blue", MIDDLE)], []),
    "cut": ("gray", [("dog", "yellow", (0, 0.3, 0.4, 0.7))], []),
    "tiny": ("gray", [("dog", "yellow", (0.4, 0.4, 0.45, 0.45))], []),
    "covered": ("gray", [("dog", "yellow", MIDDLE), ("box", "black", (0.4, 0.5, 0.8, 0.9))], []),
    "whole": ("gray", [("dog", "yellow", MIDDLE)], []),
    "rider": ("gray", [("horse", "brown", MIDDLE), ("man", "white", TOP)], [[1, "riding", 0]]),
    "walker": ("gray", [("man", "white", MIDDLE), ("hat", "black", (0.45, 0.28, 0.55, 0.38))], []),
    "bench": ("gray", [("bench", "brown", MIDDLE), ("bird", "white", (0.4, 0.58, 0.6, 0.74))], [[1, "on", 0]]),
    "bird": ("gray", [("bird", "white", MIDDLE)], []),
    "beach": ("tan", [], []),
    "park": ("green", [("grass", "green", (0, 0.4, 1, 1))], []),
    "gone": ("gray", [("kite", "red", MIDDLE)], []),
    "kept": ("gray", [("vase", "red", MIDDLE)], []),
    "offline": ("gray", [("cat", "red", MIDDLE)], []),
    "fileless": ("gray", [("zebra", "red", MIDDLE)], []),
}


@pytest.fixture(scope="module")
def archive(local_store, renew, tmp_path_factory):
    """While it is still empty, it says what to do."""
    folder, lines = tmp_path_factory.mktemp("discs"), []
    for number, (name, (ground, things, relations)) in enumerate(PHOTOS.items()):
        photo = Image.new("RGB", (600 + number, 600), ground)
        for _, colour, box in things:
            ImageDraw.Draw(photo).ellipse([600 * edge for edge in box], colour)
        if name != "fileless":
            photo.save(folder / f"{name}.png")
        objects = [{"name": thing, "box": box, "attributes": [colour]} for thing, colour, box in things]
        depicts = [{"name": name}] if name in ("beach", "park") else []
        size = {"width": photo.width, "height": photo.height}
        lines.append({"image": f"{name}.png", **size, "objects": objects, "relations": relations, "depicts": depicts})
    (folder / "scenes.jsonl").write_text("\n".join(map(json.dumps, lines)))
    renew(*local_store)
    with SceneStore(**local_store[0].model_dump()) as store:
        with pytest.raises(InputError, match="scenestore ingest"):
            store.painter.collage(layout(("car", MIDDLE), place="beach"))
        store.import_scenes(folder / "scenes.jsonl")
        store.thumbnail(store.scene("kept.png").id)
        files.set_offline(local_store[1], [str(folder / "offline.png")])
        for name in ("gone", "kept"):
            (folder / f"{name}.png").unlink()
        yield store


def layout(*things, relations=(), place=None, extra=()):
    objects = [
        SceneObject(
            name=text.split()[-1],
            box=box,
            attributes=[Label(name=word) for word in text.split()[:-1]],
            origin="inferred" if text in extra else "user",
        )
        for text, box in things
    ]
    depicts = [Label(name=place)] if place else []
    return Scene(width=9, height=9, objects=objects, relations=[Relation(*one) for one in relations], depicts=depicts)


def givers(painting):
    found = {place: source.path for source in painting.sources for place in source.objects}
    (found["background"],) = (source.path for source in painting.sources if source.background)
    return {key: path.rpartition("/")[2].removesuffix(".png") for key, path in found.items()}


def colour(painting, x, y):
    return np.array(painting.picture.getpixel((x * painting.picture.width, y * painting.picture.height)))


@pytest.mark.parametrize("refine", [False, True])
def test_things_are_cut_out_and_stand_in_their_boxes_before_the_place(archive, refine):
    painting = archive.painter.collage(layout(("blue car", LEFT), ("red vehicle", TOP), place="beach"), refine=refine)
    assert givers(painting) == {0: "blue", 1: "red", "background": "beach"}
    assert [colour(painting, *at).argmax() for at in [(0.2, 0.65), (0.5, 0.22)]] == [2, 0]
    # The corner of a disc's box is the beach's, and the picture's own corner has the label.
    assert colour(painting, 0.07, 0.52) == pytest.approx((210, 180, 140), abs=3)
    assert colour(painting, 0.999, 0.999).max() < 100


def test_a_whole_large_uncovered_thing_is_preferred_and_none_is_used_twice(archive):
    assert givers(archive.painter.collage(layout(("dog", MIDDLE))))[0] == "whole"
    assert len(set(givers(archive.painter.collage(layout(("car", LEFT), ("car", TOP)))).values())) == 3


def test_a_related_pair_comes_from_one_photo(archive):
    things, collage = [("man", TOP), ("horse", MIDDLE)], archive.painter.collage
    assert givers(collage(layout(*things)))[0] == "walker"
    assert givers(collage(layout(*things, relations=[(0, "rides", 1)])))[0] == "rider"


@pytest.mark.parametrize(("box", "photo"), [((0.4, 0.55, 0.6, 0.72), "bench"), ((0.4, 0.2, 0.6, 0.4), "bird")])
def test_a_pair_comes_from_one_photo_only_if_it_lies_as_the_layout_has_it(archive, box, photo):
    painting = archive.painter.collage(layout(("bird", box), ("bench", MIDDLE), relations=[(0, "on", 1)]))
    assert givers(painting)[0] == photo


def test_what_is_ruled_out_is_not_drawn_on(archive):
    collage = archive.painter.collage
    assert givers(collage(layout(("man", MIDDLE)), without=["headwear"]))[0] == "rider"
    assert givers(collage(layout(("red car", MIDDLE)), exclude=[archive.scene("red.png").id]))[0] == "blue"
    assert givers(collage(layout(("car", MIDDLE), place="park"), without=["grass"]))["background"] != "park"


def test_scenery_comes_from_the_background(archive):
    painting = archive.painter.collage(layout(("grass", (0, 0.5, 1, 1)), ("red car", MIDDLE)))
    assert givers(painting) == {0: "park", 1: "red", "background": "park"}


def test_what_cannot_be_read_is_missing_unless_it_has_a_thumbnail(archive):
    names = ["kite", "vase", "cat", "zebra", "giraffe", "elephant"]
    painting = archive.painter.collage(layout(*((name, MIDDLE) for name in names), extra=["elephant"]))
    assert painting.missing == ("kite", "cat", "zebra", "giraffe")
    assert givers(painting)[1] == "kept"


def test_a_seed_gives_its_own_picture_every_time(archive):
    pictures = [archive.painter.collage(layout(("car", MIDDLE)), seed=seed).picture.tobytes() for seed in (1, 1, 2, 3)]
    assert pictures[0] == pictures[1]
    assert len(set(pictures)) > 1


def test_odd_layouts_are_drawn(archive):
    things = [("car", (1, 1, 1, 1)), ("dog", (0, 0, 1, 0)), ("grass", (0, 0, 0, 0)), ("horse", None)]
    strip = layout(*things, relations=[(0, "on", 0), (1, "on", 3)]).model_copy(update={"width": 30_000, "height": 2})
    assert archive.painter.collage(strip).picture.size == (768, 192)
    assert archive.painter.collage(layout()).missing == ()


def test_a_store_with_nothing_to_draw_on_says_what_to_do(archive):
    with pytest.raises(InputError, match="scenestore ingest"):
        archive.painter.collage(layout(("car", MIDDLE)), exclude=list(archive.photos()))


def test_a_thing_keeps_its_shape_and_stays_visible():
    source, size = np.array([0.2, 0.2, 0.4, 0.8]), (400, 400)
    for target in ([0.1, 0.4, 0.9, 0.6], [0.99, 0.99, 1, 1]):
        left, top, right, bottom = box = pasting.fitted(source, size, np.array(target), size)
        assert (bottom - top) / (right - left) == pytest.approx(3, rel=0.11)
        assert (bottom - top) * (right - left) >= 0.99 * pasting.SMALLEST**2
        assert box == pytest.approx(box.clip(0, 1))


def test_lower_things_are_nearer_but_a_small_one_is_not_hidden():
    def layer(left, top, side):
        return pasting.Layer(np.zeros((side, side, 3)), np.ones((side, side)), (left, top), np.ones(3))

    near, small, far = layer(0, 50, 100), layer(20, 60, 10), layer(90, 0, 60)
    assert [one.corner for one in pasting.far_to_near([small, near, far])] == [far.corner, near.corner, small.corner]
