"""Layouts by the shipped network, and the search by layout."""

import json
import subprocess
import sys

import numpy as np
import pytest

from scenestore.boxes import boxes_of, overlaps
from scenestore.errors import InputError
from scenestore.painting.geometry import Demands

on_one_engine = pytest.mark.parametrize("settings", ["local"], indirect=True)


@pytest.fixture
def painter(ingested):
    return ingested.painter


def names(layout):
    return [thing.name for thing in layout.scene.objects]


def centres(layout):
    return {thing.name: np.add(thing.box[:2], thing.box[2:]) / 2 for thing in layout.scene.objects}


@pytest.mark.parametrize(
    ("predicate", "holds", "fails"),
    [
        ("left of", (0.1, 0.4, 0.5, 0.6), (0.3, 0.4, 0.7, 0.6)),
        ("above", (0.8, 0, 0.9, 0.1), (0.4, 0.5, 0.6, 0.6)),
        ("on", (0.4, 0.2, 0.5, 0.4), (0.4, 0.1, 0.5, 0.3)),
        ("in", (0.4, 0.45, 0.5, 0.55), (0.65, 0.45, 0.8, 0.55)),
        ("under", (0.4, 0.6, 0.5, 0.9), (0.8, 0.6, 0.9, 0.9)),
        ("near", (0.75, 0.4, 0.9, 0.6), (0.85, 0.4, 0.9, 0.6)),
        ("behind", (0.4, 0.2, 0.5, 0.5), (0.4, 0.2, 0.5, 0.7)),
        ("in front of", (0.4, 0.2, 0.5, 0.7), (0.4, 0.2, 0.5, 0.5)),
    ],
)
def test_a_relation_is_defined_by_the_boxes(predicate, holds, fails):
    boxes = np.array([holds, fails, (0.3, 0.4, 0.7, 0.6)], np.float32)
    assert Demands([(0, predicate, 2), (1, predicate, 2)]).met(boxes).tolist() == [True, False]


@pytest.mark.parametrize("enrich", [False, True])
@pytest.mark.parametrize(
    "text",
    [
        "a dog on a bench next to a bicycle",
        "a cat to the right of a laptop",
        "a car above a kite",
        "two men riding horses",
        "a cat under a table",
        "a dog behind a car",
    ],
)
def test_stated_relations_hold_whatever_the_seed(painter, text, enrich):
    for seed in range(4):
        scene = painter.layout(text, enrich=enrich, seed=seed).scene
        stated = scene.model_copy(update={"relations": [one for one in scene.relations if one.origin == "user"]})
        met = painter.arranger.demands(stated).met(boxes_of(scene))
        assert len(met) == len(stated.relations) > 0 and met.all()
        type(scene).model_validate(scene.model_dump())


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("three sheep", ["sheep"] * 3),
        ("two dogs on a bench", ["dog", "dog", "bench"]),
        ("two men wearing a hat", ["man", "man", "hat", "hat"]),
        ("boats", ["boat", "boat"]),
        ("twelve apples", ["apple"] * 12),
    ],
)
def test_counts_give_several_things_that_stand_apart(painter, text, expected):
    layout = painter.layout(text, enrich=False)
    boxes, same = boxes_of(layout.scene), np.array(expected)[:, None] == expected
    assert names(layout) == expected
    assert overlaps(boxes, boxes)[np.triu(same, 1)].max() < 0.5


def test_attributes_and_sides_are_kept(painter):
    layout = painter.layout("a red car on the left", enrich=False)
    assert [label.name for label in layout.scene.objects[0].attributes] == ["red"]
    assert layout.scene.objects[0].box[2] <= 0.5 and not layout.unused
    both = centres(painter.layout("a dog on the right and a cat on the left"))
    assert both["cat"][0] < both["dog"][0]


def test_enrichment_adds_what_is_usual_with_reasons_and_never_what_is_ruled_out(painter):
    layout = painter.layout("a boat")
    added = {one.name: one for one in layout.added}
    assert "water" in added and "boat" in added["water"].reason
    assert [thing.origin for thing in layout.scene.objects[1:]] == ["inferred"] * (len(names(layout)) - 1)
    assert any(one.origin == "inferred" and one.subject == 0 for one in layout.scene.relations)
    [place] = layout.scene.depicts
    assert place.origin == "inferred" and "AT_LOCATION" in added[place.name].facts[0]

    for seed in range(4):
        dry = painter.layout("a boat and no water", seed=seed)
        assert dry.without == ("water",)
        assert {"water", "sea", "lake", "river"}.isdisjoint(one.name for one in dry.added)
    assert painter.layout("a bench not in a park").without == ("park",)
    assert "park" not in [one.name for one in painter.layout("a dog on a bench, not in a park").added]
    bare = painter.layout("a boat", enrich=False)
    assert (names(bare), bare.added, bare.scene.depicts) == (["boat"], (), ())
    assert "sink" in names(painter.layout("a kitchen"))


def test_a_close_up_shows_plainly_what_is_on_or_under_furniture(painter):
    for seed in range(4):
        boxes = boxes_of(painter.layout("a dog on a bench next to a bicycle", seed=seed).scene)
        dog, bench = boxes[:2]
        assert overlaps(boxes, boxes)[2, :2].max() < 0.1
        assert 0.2 < (dog[3] - bench[1]) / (bench[3] - bench[1]) < 0.6
        assert bench[0] < (dog[0] + dog[2]) / 2 < bench[2]
    cat, table = boxes_of(painter.layout("a cat under a table", enrich=False).scene)
    assert cat[1] > table[1] + (table[3] - table[1]) / 4


def test_a_seed_repeats_and_another_varies(painter):
    first, again, other = (painter.layout("a dog next to a cat", seed=seed).scene for seed in (0, 0, 1))
    assert first == again != other


def test_given_boxes_are_kept_and_the_others_are_found(painter):
    things = [{"name": "Tables", "box": [0.5, 0.6, 1, 1]}, {"name": "cup"}, {"name": "cat", "score": 0.1}]
    line = {"objects": things, "relations": [[1, "on top of", 0], [2, "under", 0]]}
    layout = painter.layout(line, enrich=False)
    assert names(layout) == ["table", "cup"] and layout.scene.objects[0].box == (0.5, 0.6, 1, 1)
    assert centres(layout)["cup"][0] > 0.5
    assert painter.layout(line, keep_boxes=False).scene.objects[0].box != (0.5, 0.6, 1, 1)


def test_contradictions_and_crowds_still_give_valid_boxes(painter):
    relations = [[0, "left of", 1], [1, "left of", 0], [0, "on", 0], [2, "<b>", 1]]
    for count in (3, 300):
        boxes = boxes_of(painter.layout({"objects": [{"name": "dog"}] * count, "relations": relations}).scene)
        assert (
            count <= len(boxes) <= 300 and ((boxes >= 0) & (boxes <= 1)).all() and (boxes[:, 2:] > boxes[:, :2]).all()
        )


@pytest.mark.parametrize(
    ("request_", "says"),
    [
        ("?!", "no words"),
        ("qzxv wkpj", "nothing to draw"),
        ("no dogs", "nothing to draw"),
        ("5000 dogs", "limit of 300"),
        ("dog " * 300, "limit of 1,000"),
        ([], "needs objects"),
        ({"objects": [{"name": "dog"}] * 301}, "limit of 300"),
        ({"objects": [{"name": "_"}]}, "underscores"),
        ({"objects": [{"name": "dog"}], "relations": [[0, "on", 1]]}, "points past"),
    ],
)
def test_what_cannot_be_drawn_is_refused(painter, request_, says):
    with pytest.raises(InputError, match=says):
        painter.layout(request_)


def test_a_layout_needs_no_torch(ingested):
    ingested.painter.layout("a dog on a bench")
    code = "import sys, scenestore; scenestore.SceneStore(sys.argv[1]).painter.layout('a dog on a bench')"
    subprocess.run(
        [sys.executable, "-c", f"{code}; assert 'torch' not in sys.modules", ingested.settings.home], check=True
    )


@on_one_engine
def test_photos_rank_by_how_their_things_are_arranged(store, scene_file):
    store.import_scenes(
        scene_file(
            same=([("dog", 0.1), ("car", 0.6)], []),
            shifted=([("dog", 0.2), ("taxi", 0.5)], []),
            mirrored=([("dog", 0.6), ("car", 0.1)], []),
            alone=([("dog", 0.1)], []),
            pair=([("dog", 0.1), ("dog", 0.15)], []),
        )
    )
    line = store.scene("same").to_line() | {"id": ""}
    found = store.painter.search(line)
    assert [match.path for match in found][:2] == ["same", "shifted"] and found[0].score == pytest.approx(1)
    assert "mirrored" not in [match.path for match in found]
    assert [thing.name for thing in found[1].objects] == ["dog", "taxi"]
    assert "no car at the right" in found[2].evidence.text.lower()
    assert store.painter.search(store.scene("same"))[0].path == "shifted"
    assert {match.path for match in store.painter.search("a dog left of a car")[:2]} == {"same", "shifted"}

    # One dog does not stand for two.
    scores = {match.path: match.score for match in store.painter.search(store.scene("pair"))}
    assert scores["alone"] <= 0.5
    # A drawn layout can be given back, and what was added to it does not count.
    drawn = store.painter.layout(line)
    assert store.painter.search(json.loads(json.dumps(drawn.to_json()))["layout"])[0].score == pytest.approx(1)
