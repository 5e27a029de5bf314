"""Backing a store up and restoring it, from each engine to the other."""

import json
import shutil
import zipfile
from collections import Counter

import numpy as np
import pytest

from scenestore.errors import InputError, StoreError
from scenestore.features import Features
from scenestore.library import SceneStore
from scenestore.scene import Relation, Scene, SceneObject
from scenestore.store import files, reading, schema
from scenestore.store.writing import Missed, Record, Sighting, write_batch

SEEN = "a" * 32
RULE = """
UNWIND $images AS id
MATCH (:Image {id: id})-[shows:SHOWS]->(thing:Object {name: 'knife'})
MATCH (care:Concept {id: '/c/en/danger'})
RETURN thing AS subject, 'calls for' AS relation, care AS object, thing.score AS score, [shows.key] AS premises
"""
# What a later release, or the user's own Cypher, may put into the graph.
UNKNOWN = f"""
MATCH (image:Image {{id: '{SEEN}'}}), (dog:Concept {{id: '/c/en/dog'}}), (cat:Concept {{id: '/c/en/cat'}})
CREATE (alert:Watch {{id: 7, words: ['a', 'b'], on: true}})<-[:`RAISED BY` {{key: 'k'}}]-(note:Note {{text: 'né'}})
CREATE (note)-[:ABOUT]->(image), (image)-[:TAGGED {{at: 1.5}}]->(alert), (dog)-[:CHASES {{mine: true}}]->(cat)
CREATE (:Worker {{id: 'busy'}})
"""
local = pytest.mark.parametrize("settings", ["local"], indirect=True)


def everything(store):
    """The graph and the home's files, without what counts a store's own writes."""

    def text(*names, fields):
        kept = {
            name: value for name, value in fields.items() if value is not None and name not in ("change", "enriched")
        }
        return repr((names, sorted(kept.items()))).replace(str(store.settings.home), "HOME")

    read, home = store._graph.read, store.settings.home
    nodes = read(
        "MATCH (n) WHERE NOT (n:Store OR n:Heads OR n:Worker OR n:Source) RETURN labels(n) AS l, properties(n) AS p"
    )
    edges = read("MATCH (a)-[e]->(b) RETURN collect([a.id, a.path, a.text, type(e), b.id, properties(e)]) AS all")
    own = [home / "words.txt", *home.glob("rules/*"), *home.glob("uploads/**/*")]
    return (
        Counter(text(*row["l"], fields=row["p"]) for row in nodes),
        Counter(text(*names, fields=fields) for *names, fields in edges[0]["all"]),
        {path.name: (path.read_bytes(), path.stat().st_mtime_ns) for path in own if path.is_file()},
        store.knowledge.sources(),
    )


def fill(store, scene_file, samples, tmp_path):
    home = store.settings.home
    (home / "words.txt").write_text("tool: gizmo\n")
    (home / "rules").mkdir()
    (home / "rules" / "care.cypher").write_text(RULE)
    (home / "uploads").mkdir()
    photo = shutil.copy(samples / "coffee.png", home / "uploads" / "caf\udce9.png")
    (tmp_path / "shop.csv").write_text("knife,used for,whittling pegs\n")
    store.knowledge.import_file(tmp_path / "shop.csv")
    store.import_scenes(scene_file(carver=(["person", "red knife", "gizmo"], [[0, "holding", 1]]), empty=([], [])))
    objects = [
        SceneObject(name=name, box=(at / 2, 0, at / 2 + 0.4, 1), score=0.9) for at, name in enumerate(["man", "dog"])
    ]
    scene = Scene(id=SEEN, width=4, height=3, keywords=["x"], objects=objects, relations=[Relation(0, "on", 1, 0.7)])
    nothing = np.empty((0, 4), np.float32)
    features = Features(np.ones(768), [], nothing, np.empty(0), nothing, nothing, nothing, nothing)
    record = Record(
        scene, [Missed("leash", 0.1, [])], "recipe", Sighting(features.to_bytes(), "models", False, "pixels")
    )
    with photo.open("rb") as opened:
        file = files.describe(photo, photo.parent, opened, 5)
    write_batch(store._graph, [record], [files.File(**vars(file) | {"image": SEEN})], store.language.enricher)
    store.corrections.rename(SEEN, f"{SEEN}:1", "horse")
    store.corrections.judge(SEEN, "a dog", right=False)
    store._graph.write(lambda run: run(UNKNOWN))


def found(store):
    graphs = [{"objects": [{"name": name}]} for name in ("gizmo", "person", "horse", "dog")]
    return [[(match.id, match.score, str(match.evidence)) for match in store.search_graph(one)] for one in graphs]


def test_a_store_moves_to_a_local_engine_and_back_whole(store, scene_file, samples, tmp_path):
    fill(store, scene_file, samples, tmp_path)
    before, results = everything(store), found(store)
    assert list(map(len, results)) == [1, 2, 1, 0]
    counts = store.backup(tmp_path / "there.scenestore")
    assert counts | {"bytes": 0} == {"scenes": 3, "facts": 1, "corrections": 2, "files": 3, "bytes": 0}
    with SceneStore(tmp_path / "other") as other:
        steps = []
        counts = other.restore(tmp_path / "there.scenestore", lambda *step: steps.append(step))
        assert counts == {"found": 3, "added": 3, "unchanged": 0, "facts": 1, "corrections": 2, "files": 3}
        assert (everything(other), found(other)) == (before, results)
        assert steps[-1] == (3, 3), "no scene had to be enriched again"
        assert list(other.cypher("MATCH (worker:Worker) RETURN worker")) == []
        other.backup(tmp_path / "back.zip")

    store._graph.write(
        lambda run: run("MATCH (n) WHERE NOT (n:Concept OR n:Store OR n:Source OR n:Heads) DETACH DELETE n")
    )
    store.knowledge.remove("shop")
    assert not any(found(store))
    store.restore(tmp_path / "back.zip")
    assert (everything(store), found(store)) == (before, results)
    state = schema.state(store._graph)
    assert store.restore(tmp_path / "back.zip") == dict.fromkeys(counts, 0) | {"found": 3, "unchanged": 3}
    assert schema.state(store._graph) == state
    store.corrections.undo(store.corrections.of(SEEN)[0]["id"])
    assert store.scene(SEEN).objects[1].name == "dog"


def test_a_restore_that_is_cut_off_is_run_again_and_what_the_store_had_stays(store, scene_file, tmp_path, monkeypatch):
    scenes = {name: (["man", "dog"], []) for name in ("kept", "lost", "lost too")}
    store.import_scenes(scene_file(**scenes))
    ids = {name: store.scene(name).id for name in scenes}
    renamed = store.corrections.rename(ids["kept"], f"{ids['kept']}:1", "fox")
    store.settings.words_file.write_text("gizmo\n")
    monkeypatch.setattr(reading, "PAGE", 1)
    store.backup(backup := tmp_path / "a.scenestore")

    store.corrections.undo(renamed)
    drop = "MATCH (i:Image)-[:SHOWS]->(o) WHERE i.path STARTS WITH 'lost' DETACH DELETE i, o"
    store._graph.write(lambda run: run(drop))
    store.settings.words_file.write_text("doodad\n")
    (tmp_path / "shop.csv").write_text("dog,capable of,herding ducks\n")
    store.knowledge.import_file(tmp_path / "shop.csv")
    store.import_scenes(scene_file(kept=(["woman", "dog"], []), new=(["cat"], [])))

    def interrupt(*_):
        if len(store) == 3:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        store.restore(backup, interrupt)
    assert store.restore(backup)["added"] == 1
    assert {scene.path: [thing.name for thing in scene.objects] for scene in store.scenes()} == {
        "kept": ["woman", "fox"],
        "lost": ["man", "dog"],
        "lost too": ["man", "dog"],
        "new": ["cat"],
    }
    assert len(list(store.cypher("MATCH (o)-[:IMPLIES]->(:Concept {name: 'herding ducks'}) RETURN o"))) == 2
    words = {path.name: path.read_text() for path in store.settings.home.glob("words*")}
    assert words == {"words.txt": "doodad\n", "words.txt.from-backup": "gizmo\n"}


@local
def test_a_backup_is_whole_or_absent_and_overwrites_only_a_backup(store, scene_file, tmp_path):
    scenes, folder = scene_file(yard=(["dog"], [])), tmp_path / "backups"
    folder.mkdir()
    store.backup(backup := folder / "a.zip")
    first = backup.read_bytes()
    with pytest.raises(StoreError, match="changed during the backup"):
        store.backup(backup, lambda *_: len(store) or store.import_scenes(scenes))
    assert [path.read_bytes() for path in folder.iterdir()] == [first]
    assert store.backup(backup)["scenes"] == 1
    with zipfile.ZipFile(folder / "photos.zip", "w") as photos:
        photos.writestr("a.jpg", "precious")
    for path, message in ((folder / "photos.zip", "not overwritten"), (folder / "absent" / "a.zip", "that exists")):
        with pytest.raises(InputError, match=message):
            store.backup(path)


@local
def test_a_damaged_or_later_backup_is_refused_before_anything_is_written(store, scene_file, tmp_path):
    store.import_scenes(scene_file(yard=(["dog"], [])))
    store.settings.words_file.write_text("gizmo\n")
    store.backup(good := tmp_path / "good.scenestore")
    store.settings.words_file.unlink()
    store._graph.write(lambda run: run("MATCH (n) WHERE n:Image OR n:Object DETACH DELETE n"))
    before = schema.state(store._graph)
    with zipfile.ZipFile(good) as archive:
        members = {name: archive.read(name) for name in archive.namelist()}

    def refused(message="damaged", data=None, more=(), **manifest):
        with zipfile.ZipFile(bad := tmp_path / "bad.scenestore", "w") as archive:
            stated = json.dumps(json.loads(members["scenestore.json"]) | manifest)
            for name, content in (members | {"scenestore.json": stated} | dict(more)).items():
                archive.writestr(name, content)
        if data:
            bad.write_bytes(data)
        with pytest.raises(InputError, match=message):
            store.restore(bad)

    whole = good.read_bytes()
    refused(data=whole[:-30])
    refused(data=whole[:5000] + bytes([whole[5000] ^ 1]) + whole[5001:])
    refused(data=whole.replace(b"gizmo", b"gismo"))
    refused(more={"graph.jsonl": members["graph.jsonl"].replace(b'"SHOWS"', b'"SHO`WS"')})
    refused(scenes=2)
    refused("later scenestore", format=schema.FORMAT + 1)
    refused("later scenestore", layout=99, scenes="another thing")
    for name in ("uploads/../../out", "/out", "uploads//out", "engine/address.json", "rules"):
        refused(more={name: "text"}, files=2)
    assert schema.state(store._graph) == before and not store.settings.words_file.exists()
