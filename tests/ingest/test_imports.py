import json
import shutil

import pytest

from scenestore.errors import InputError, NotFoundError


def test_imported_edges_are_respelled_and_never_pruned(store, scene_file):
    store.import_scenes(scene_file(odd=(["grey Sofas", "gizmo"], [[0, "holds", 1], [1, "frobs", 0], [0, "hold", 1]])))
    scene = store.scene("odd")
    assert [(thing.name, thing.origin) for thing in scene.objects] == [("couch", "imported"), ("gizmo", "imported")]
    assert scene.objects[0].attributes[0].name == "gray"
    assert [relation[:3] for relation in scene.relations] == [(0, "holding", 1), (1, "frobs", 0)]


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
