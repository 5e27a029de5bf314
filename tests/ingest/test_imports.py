import json
import shutil

import pytest

from scenestore.errors import InputError, NotFoundError
from scenestore.scene import Scene


def test_imported_edges_are_respelled_and_never_pruned(store, scene_file):
    store.import_scenes(scene_file(odd=(["grey Sofas", "gizmo"], [[0, "holds", 1], [1, "frobs", 0], [0, "hold", 1]])))
    scene = store.scene("odd")
    assert [(thing.name, thing.origin) for thing in scene.objects] == [("couch", "imported"), ("gizmo", "imported")]
    assert scene.objects[0].attributes[0].name == "gray"
    assert [relation[:3] for relation in scene.relations] == [(0, "holding", 1), (1, "frobs", 0)]


def test_the_files_own_labels_are_kept_through_an_export_and_end_with_a_correction(store, scene_file, tmp_path):
    store.import_scenes(scene_file(field=(["silver lamb", "red car"], [])))
    line = store.scene("field").to_line()
    lamb, car = line["objects"]
    assert (lamb["name"], lamb["attributes"]) == ("sheep", ["gray"])
    assert (lamb["given_name"], lamb["given_attributes"]) == ("lamb", ["silver"])
    assert not {"given_name", "given_attributes"} & car.keys()
    (tmp_path / "again.jsonl").write_text(json.dumps(line))
    store.import_scenes(tmp_path / "again.jsonl")
    assert store.scene("field").to_line() == line
    assert list(store.cypher("MATCH (o:Object {given_name: 'lamb'}) RETURN o.name AS name")) == [{"name": "sheep"}]
    store.corrections.rename(line["id"], lamb["id"], "goat")
    assert store.scene("field").objects[0].given_name is None


@pytest.mark.parametrize("taken", [2019, "2019", "20190714", 43660.77])
def test_a_number_is_never_taken_for_a_date(taken):
    line = {"image": "a", "width": 1, "height": 1, "objects": []}
    assert Scene.from_line(line | {"taken_at": "2019-07-14"}).taken_at.year == 2019
    with pytest.raises(InputError, match="is no date"):
        Scene.from_line(line | {"taken_at": taken})


def test_a_fault_late_in_a_file_stores_nothing(store, scene_file):
    path = scene_file(**{f"good {number}": (["dog"], []) for number in range(40)}, bad=(["dog"], [[0, "on", 5]]))
    with pytest.raises(InputError, match="line 41"):
        store.import_scenes(path)
    with pytest.raises(InputError, match="limit of 300"):
        store.import_scenes(scene_file(crowd=([("dog", 0)] * 301, [])))
    assert len(store) == 0


def test_a_scene_joins_its_photo_and_a_second_one_is_kept(store, scene_file, samples, tmp_path):
    path = scene_file(**{"coffee.png": (["cup"], []), "lost.png": (["dog"], [])})
    first = json.loads(path.read_text().splitlines()[0])
    path.write_text(path.read_text() + json.dumps(first | {"objects": []}))
    shutil.copy(samples / "coffee.png", tmp_path)
    assert store.import_scenes(path)["added"] == len(store) == 3
    scene = store.scene(tmp_path / "coffee.png")
    assert scene.objects[0].name == "cup" and store.thumbnail(scene.id).stat().st_size > 1000
    with pytest.raises(NotFoundError):
        store.thumbnail(store.scene("lost.png").id)


def test_scenes_come_out_as_graphs(store, scene_file):
    store.import_scenes(scene_file(ride=(["man", "horse"], [[0, "riding", 1]])))
    (graph,) = store.graphs()
    assert (graph.x.shape, graph.edge_index.tolist(), graph.predicates) == ((2, 384), [[0], [1]], ["riding"])


@pytest.mark.parametrize("settings", ["local"], indirect=True)
def test_a_name_of_underscores_alone_is_refused(store, scene_file):
    for odd in ((["__ dog"], []), (["dog", "cat"], [[0, "_", 1]])):
        with pytest.raises(InputError, match="underscores alone"):
            store.import_scenes(scene_file(odd=odd))
    assert len(store) == 0
