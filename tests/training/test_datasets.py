import gzip
import json
import subprocess
import sys

import pytest

from scenestore.errors import InputError
from scenestore.training.datasets import read_scenes

SIZES = [{"image_id": 8, "width": 10, "height": 10}, {"image_id": 7, "width": 200, "height": 100}]
MAN = {"object_id": 1, "names": ["Man ", "person"], "x": 20, "y": 10, "w": 80, "h": 40, "merged_object_ids": [9]}
HAT = {"object_id": 2, "name": "hat", "x": 150, "y": -3, "w": 90, "h": 53}
MERGED = {"object_id": 9, "name": "guy", "x": 0, "y": 0, "w": 5, "h": 5}
EXPECTED = (
    "7.jpg",
    [("man", (0.1, 0.1, 0.5, 0.5), ["tall"]), ("hat", (0.75, 0, 1, 0.5), [])],
    [(0, "wearing", 1, 1.0, "imported")],
)
LINE = {"objects": [{"name": "dog", "box": [0, 0, 1, 1]}], "image": "a.jpg", "width": 2, "height": 2}


def write(folder, name, content):
    (folder / name).write_text(json.dumps(content), encoding="utf-8-sig")
    return folder / name


def summary(scene):
    assert {thing.origin for thing in scene.objects} <= {"imported"}
    objects = [(thing.name, thing.box, [label.name for label in thing.attributes]) for thing in scene.objects]
    return scene.path, objects, list(scene.relations)


def coco(**note):
    return {
        "annotations": [
            {"image_id": 7, "category_id": 90, "bbox": [20, 10, 80.0, 40], "segmentation": [[1, 2]], "iscrowd": 0},
            {"image_id": 7, "category_id": 1, "bbox": [0, 0, 9, 9], "segmentation": {"counts": [1]}, "iscrowd": 1},
            {"image_id": 7, "category_id": 1, "bbox": [150, 0, 50.5, 0]} | note,
        ],
        "images": [{"id": key, "file_name": f"00{key}.jpg", "width": 200, "height": 100} for key in (8, 7)],
        "categories": [{"id": 1, "name": "person"}, {"id": 90, "name": "toothbrush"}],
    }


def test_genome_scene_graphs(tmp_path):
    write(tmp_path, "image_data.json", SIZES)
    edges = [(1, "WEARING", 2), (9, "wearing", 2), (1, "on", 404), (1, " ", 2), (1, "near", 3)]
    graph = {
        "relationships": [{"subject_id": s, "predicate": p, "object_id": o} for s, p, o in edges],
        "objects": [MAN | {"attributes": ["tall", "Tall ", ""]}, HAT | {"object_id": 3, "names": []}, HAT],
        "image_id": 7,
    }
    path = write(tmp_path, "scene_graphs.json", [graph, {"image_id": 8, "objects": [], "relationships": []}])
    assert list(map(summary, read_scenes(path))) == [EXPECTED, ("8.jpg", [], [])]


@pytest.mark.parametrize("given", ["objects", "relationships", "attributes"])
def test_genome_parts_are_joined_whichever_is_given(tmp_path, given):
    write(tmp_path, "image_data.json", SIZES)
    parts = {
        "objects": [MAN, HAT],
        "relationships": [{"subject": MERGED, "predicate": "wearing", "object": HAT}],
        "attributes": [MERGED | {"attributes": ["tall"]}, HAT],
    }
    for key, items in parts.items():
        records = [{"image_id": 7, key: items}, {"image_id": 8, key: []}]
        write(tmp_path, f"{key}.json", records if key == given else records[::-1])
    assert list(map(summary, read_scenes(tmp_path / f"{given}.json"))) == [EXPECTED, ("8.jpg", [], [])]


def test_genome_relationships_alone(tmp_path):
    write(tmp_path, "image_data.json", [{"id": 7, "width": 200, "height": 100}])
    edges = [{"subject": man, "predicate": "has", "object": HAT | {"w": 0, "h": 0}} for man in (MERGED, MAN)]
    (scene,) = read_scenes(write(tmp_path, "relationships.json", [{"id": 7, "relationships": edges}]))
    assert summary(scene)[1:] == (
        [("hat", (0.75, 0, 0.75, 0), []), ("man", (0.1, 0.1, 0.5, 0.5), [])],
        [(1, "has", 0, 1.0, "imported")],
    )


def test_genome_needs_its_sizes(tmp_path):
    path = write(tmp_path, "objects.json", [{"image_id": 5, "objects": [MAN]}])
    with pytest.raises(InputError, match=r"image_data\.json beside it"):
        list(read_scenes(path))
    write(tmp_path, "image_data.json", SIZES)
    with pytest.raises(InputError, match=r"objects\.json, image 5: image_data\.json does not list it"):
        list(read_scenes(path))


@pytest.mark.parametrize("relations", [[{"name": "wearing", "object": "2"}], {"5": {"name": "wearing", "object": "2"}}])
def test_gqa(tmp_path, relations):
    objects = {"1": MAN | {"name": "man", "attributes": ["tall"], "relations": relations}, "2": HAT}
    graph = {"width": 200, "height": 100, "location": "outdoors", "weather": None, "objects": objects}
    (scene,) = read_scenes(write(tmp_path, "any name", {"7": graph}))
    assert summary(scene) == EXPECTED
    assert [(label.name, label.origin) for label in scene.depicts] == [("outdoors", "imported")]


def test_coco(tmp_path):
    (tmp_path / "a.json.gz").write_bytes(gzip.compress(json.dumps(coco()).encode()))
    assert list(map(summary, read_scenes(tmp_path / "a.json.gz"))) == [
        ("008.jpg", [], []),
        ("007.jpg", [("toothbrush", (0.1, 0.1, 0.5, 0.5), []), ("person", (0.75, 0, 1, 0), [])], []),
    ]


@pytest.mark.parametrize("content", [LINE, [LINE]])
def test_scene_lines_under_any_name(tmp_path, content):
    assert list(map(summary, read_scenes(write(tmp_path, "a.json", content)))) == [
        ("a.jpg", [("dog", (0, 0, 1, 1), [])], [])
    ]


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (coco(category_id=3), "image 7: category 3 is not among"),
        (coco(image_id=3), "image 3: .* not among the file's images"),
        (coco(bbox=[1, 2]), "image 7: a bbox is"),
        (coco() | {"categories": []}, "no categories"),
        ({"7": {"width": 0, "height": 5, "objects": {"2": HAT}}}, "image 7: width and height"),
        ({"7": {"width": 5, "height": 5, "objects": {"2": {"name": "hat"}}}}, "image 7: the field 'x' is missing"),
        (SIZES, "no scenes in a known layout"),
        ({"7": {"question": "what?"}}, "no scenes in a known layout"),
    ],
)
def test_errors_name_file_image_and_cause(tmp_path, content, cause):
    with pytest.raises(InputError, match=rf"a\.json.*{cause}"):
        list(read_scenes(write(tmp_path, "a.json", content)))


def test_scenes_come_before_the_file_is_read_to_its_end(tmp_path):
    graphs = {str(key): {"width": 200, "height": 100, "objects": {"2": HAT}} for key in range(3)}
    (tmp_path / "a.json").write_text(json.dumps(graphs)[:-30])
    scenes = read_scenes(tmp_path / "a.json")
    assert next(scenes).path == "0.jpg"
    with pytest.raises(InputError, match=r"a\.json is not whole JSON"):
        list(scenes)


def test_an_empty_export_has_no_scenes(tmp_path):
    (tmp_path / "a.jsonl").touch()
    assert list(read_scenes(tmp_path / "a.jsonl")) == []


def test_reading_needs_no_torch():
    script = "import sys, scenestore.training.datasets; sys.exit('torch' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
