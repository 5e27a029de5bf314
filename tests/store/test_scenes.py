"""The store's contract, on both engines."""

import threading
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from datetime import datetime

import numpy as np
import pytest

from scenestore.errors import StoreError
from scenestore.features import Features
from scenestore.scene import Label, Relation, Scene, SceneObject
from scenestore.store import files, reading, schema
from scenestore.store.index import SearchIndex
from scenestore.store.writing import Record, Sighting, drop_orphans, write_batch


@pytest.fixture
def graph(graph):
    schema.open_schema(graph)
    return graph


def cook(number=1, names=("person", "knife")):
    objects = [
        SceneObject(name=names[0], box=(0.1, 0.2, 0.5, 0.9), score=0.9, attributes=[Label(name="standing", score=0.7)]),
        *(SceneObject(name=name, box=(0.4, 0.4, 0.4, 0.5), score=0.8) for name in names[1:]),
    ]
    return Scene(
        id=f"{number:032x}",
        width=640,
        height=480,
        taken_at=datetime(2019, 7, 4, 12, 30),
        latitude=-33.5,
        longitude=151.25,
        objects=objects,
        relations=[Relation(0, "holding", 1, 0.6)],
        depicts=[Label(name="kitchen", score=0.75)],
    )


def sighting(vector, models="first"):
    nothing = np.empty((0, 4), np.float32)
    features = Features(np.float32(vector), [], nothing, np.empty(0), nothing, nothing, nothing, nothing)
    return Sighting(features.to_bytes(), models, False, "pixels")


def file(path, scene, found_at=1):
    return files.File(path, "/", path[1:], 10, 1_700_000_000_123_456_789, found_at, scene.id)


def everything(graph):
    nodes = graph.read("MATCH (n) RETURN labels(n) AS labels, properties(n) AS fields")
    edges = graph.read("MATCH ()-[e]->() RETURN type(e) AS type, properties(e) AS fields")
    return sorted(repr([row.get("labels") or row["type"], sorted(row["fields"].items())]) for row in nodes + edges)


def test_a_scene_reads_back_as_it_was_written(graph):
    scene = cook()
    write_batch(graph, [Record(scene)], [file("/a/b.jpg", scene)])
    assert reading.read_scenes(graph, [scene.id, "absent"]) == {scene.id: scene.model_copy(update={"path": "/a/b.jpg"})}


@pytest.mark.parametrize("count", [0, 1, 300])
def test_odd_scenes_and_labels_are_stored_whole(graph, count):
    names = ["and/or", "man's hat", "a`b", "<b>", "}) DETACH DELETE x //", "null", "猫"]
    objects = [SceneObject(name=names[index % 7], box=None if index % 2 else (0, 0, 0, 0)) for index in range(count)]
    scene = Scene(id="a" * 32, width=1, height=1, objects=objects)
    write_batch(graph, [Record(scene)])
    assert reading.read_scenes(graph, [scene.id]) == {scene.id: scene}


def test_writing_a_batch_twice_changes_nothing(graph):
    batch = [Record(cook(number), sighting=sighting([1, 0])) for number in range(3)]
    found = [file(f"/{number}.jpg", record.scene) for number, record in enumerate(batch)]
    assert write_batch(graph, batch, found) == 3
    before = everything(graph)
    assert write_batch(graph, batch, [replace(one, found_at=2) for one in found]) == 0
    assert everything(graph) == before


def test_a_batch_that_fails_leaves_nothing(graph):
    before = everything(graph)
    with pytest.raises(Exception, match="header"):
        write_batch(graph, [Record(cook(1)), Record(cook(2), sighting=Sighting(b"damaged", "first", False, ""))])
    assert everything(graph) == before


def test_four_writers_of_the_same_scenes_in_opposite_orders_give_exact_counts(graph):
    names = ["person", "knife", "dog", "cup"]
    records = [Record(cook(number, names[:: 1 if number % 2 else -1])) for number in range(12)]

    def write(writer):
        return sum(
            write_batch(graph, [record], [file(f"/{record.scene.id}.jpg", record.scene)])
            for record in records[:: 1 if writer % 2 else -1]
        )

    with ThreadPoolExecutor(4) as writers:
        assert sum(writers.map(write, range(4))) == 12
    assert schema.totals(graph) == {
        "photos": 12,
        "files": 12,
        "offline": 0,
        "objects": 48,
        "relations": 12,
        "concepts": 6,
    }


@pytest.mark.parametrize("settings", ["neo4j"], indirect=True)
@pytest.mark.parametrize("facts_change", [False, True])
def test_new_scenes_are_written_beside_other_writers_and_numbered_as_they_commit(graph, facts_change):
    begun, overtaken, facts_met = threading.Event(), threading.Event(), []

    def enrich(run, ids):
        facts_met.append(run(schema.STORE["read"])[0]["facts"])
        begun.set()
        assert overtaken.wait(60)

    write_batch(graph, [Record(cook(1))])
    with ThreadPoolExecutor(1) as thread:
        slow = thread.submit(write_batch, graph, [Record(cook(2))], enrich=enrich)
        assert begun.wait(60)
        write_batch(graph, [Record(cook(3))])
        if facts_change:
            graph.write(lambda run: run(schema.STORE["count_fact_change"]))
        overtaken.set()
        assert slow.result() == 1
    rows = graph.read("MATCH (image:Image) RETURN image.id AS id, image.change AS change ORDER BY change")
    assert [(int(row["id"]), row["change"]) for row in rows] == [(1, 1), (3, 2), (2, 3 + facts_change)]
    assert facts_met == [0, 1][: 1 + facts_change]


def test_a_prediction_never_replaces_an_imported_scene(graph):
    write_batch(graph, [Record(cook(names=("chef", "cleaver")), imported=True)])
    write_batch(graph, [Record(cook(), sighting=sighting([1, 0]))])
    assert [thing.name for thing in reading.read_scenes(graph, [cook().id])[cook().id].objects] == ["chef", "cleaver"]
    assert list(reading.read_sightings(graph, [cook().id])) == [cook().id]


def test_an_edited_file_drops_its_old_scene_unless_a_copy_remains(graph):
    old, new = cook(1), cook(2)
    write_batch(graph, [Record(old, sighting=sighting([1, 0]))], [file("/a.jpg", old), file("/b.jpg", old)])
    write_batch(graph, [Record(new)], [file("/a.jpg", new)])
    drop_orphans(graph)
    assert files.paths(graph, [old.id, new.id]) == {old.id: "/b.jpg", new.id: "/a.jpg"}
    write_batch(graph, [], [file("/b.jpg", new)])
    drop_orphans(graph)
    assert reading.list_ids(graph, 0, 10) == [new.id]
    assert schema.totals(graph)["objects"] == 2
    assert reading.read_sightings(graph, [old.id]) == {}


def test_a_later_format_is_refused(graph):
    graph.write(lambda run: run("MATCH (store:Store) SET store.format = 99"))
    with pytest.raises(StoreError, match="format 99"):
        schema.open_schema(graph)


def cosines(index):
    photos = index().photos
    return dict(zip(photos.ids, photos.similarities(np.float32([[1, 0]]))[:, 0].tolist(), strict=True))


def test_the_vector_index_follows_other_writers_and_survives_damage(graph, tmp_path):
    index = SearchIndex(graph, tmp_path, "first")
    write_batch(graph, [Record(cook(1), sighting=sighting([1, 0]))])
    assert cosines(index) == {cook(1).id: 1}
    write_batch(graph, [Record(cook(number), sighting=sighting([1 / number, 0])) for number in (2, 4)])
    expected = {cook(1).id: 1, cook(2).id: 0.5, cook(4).id: 0.25}
    assert cosines(index) == expected
    del index
    (kept,) = (path for path in tmp_path.iterdir() if not path.suffix)
    kept.write_bytes(kept.read_bytes()[:-5])
    assert cosines(SearchIndex(graph, tmp_path, "first")) == expected
    kept.unlink()
    assert cosines(SearchIndex(graph, tmp_path, "first")) == expected


def test_vectors_of_two_models_of_one_width_never_meet(graph, tmp_path):
    write_batch(graph, [Record(cook(number), sighting=sighting([1, 0])) for number in (1, 2)])
    first = SearchIndex(graph, tmp_path, "first")
    assert cosines(first) == {cook(1).id: 1, cook(2).id: 1}
    write_batch(graph, [Record(cook(2), sighting=sighting([0.5, 0], "second"))])
    assert cosines(SearchIndex(graph, tmp_path, "second")) == {cook(1).id: 0, cook(2).id: 0.5}
    assert cosines(first) == {cook(1).id: 1, cook(2).id: 0}


def test_photo_vectors_outlast_a_change_of_detector(graph, tmp_path):
    seen = {1: "old owl siglip", 2: "new owl siglip", 3: "new owl big-siglip"}
    write_batch(graph, [Record(cook(number), sighting=sighting([1, 0], models)) for number, models in seen.items()])
    assert cosines(SearchIndex(graph, tmp_path, "siglip")) == {cook(1).id: 1, cook(2).id: 1, cook(3).id: 0}


def test_a_forgotten_photo_leaves_the_index_files_and_may_come_back(graph, tmp_path):
    secret = np.float32([0.5, 0.75])
    kept, gone = Record(cook(1), sighting=sighting([1, 0]), imported=True), Record(cook(2), sighting=sighting(secret))

    def on_disk():
        return b"".join(path.read_bytes() for path in tmp_path.iterdir() if path.is_file())

    write_batch(graph, [kept, gone])
    assert len(cosines(SearchIndex(graph, tmp_path, "first"))) == 2 and secret.tobytes() in on_disk()
    drop_orphans(graph)
    assert cosines(SearchIndex(graph, tmp_path, "first")) == {cook(1).id: 1}
    assert secret.tobytes() not in on_disk() and cook(2).id.encode() not in on_disk()
    write_batch(graph, [gone])
    assert cosines(SearchIndex(graph, tmp_path, "first")) == {cook(1).id: 1, cook(2).id: 0.5}
