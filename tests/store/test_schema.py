"""Opening stores of other formats."""

import base64
import gzip
import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from scenestore.cypher import statements
from scenestore.errors import StoreError
from scenestore.library import SceneStore
from scenestore.scene import Scene
from scenestore.store import reading, schema
from scenestore.store.knowledge import install_knowledge
from scenestore.vocabulary import Vocabulary

# A new format needs its files there: see make.py.
FORMATS = Path(__file__).with_name("formats")
BACKUPS = [f"{format}.scenestore" for format in range(3, schema.FORMAT + 1)]
FORMAT_1 = """
CREATE (:Store {id: 'store', format: 1, uid: 'u', changes: 7, knowledge: 'v'})
CREATE (dog:Concept {id: '/c/en/dog', name: 'dog'})
CREATE (cat:Concept {id: '/c/en/cat', name: 'cat'})
CREATE (pet:Concept {id: '/c/en/pet', name: 'pet'})
CREATE (dog)-[:IS_A {key: 'old 1', source: 'vocabulary', weight: 1.0}]->(pet)
CREATE (cat)-[:IS_A {key: 'old 2', source: 'vocabulary', weight: 1.0}]->(pet)
CREATE (dog)-[:DISTINCT_FROM {key: 'old 3', source: 'starter', weight: 1.0}]->(cat)
"""


def sources(graph):
    rows = graph.read(
        "MATCH (s:Source), (h:Heads) WHERE h.source = s.name RETURN s.name AS s, s.facts AS n, h.ids AS h"
    )
    return sorted((row["s"], row["n"], sorted(row["h"])) for row in rows)


@pytest.fixture
def old(graph):
    graph.write(lambda run: run(FORMAT_1))
    return graph


def test_format_1_is_migrated_once_however_many_open_it(old):
    with ThreadPoolExecutor(3) as pool:
        list(pool.map(schema.open_schema, [old] * 3))
    assert schema.state(old) == {"format": schema.FORMAT, "uid": "u", "changes": 7, "knowledge": "v", "facts": 0}
    assert sources(old) == [("starter", 1, ["/c/en/dog"]), ("vocabulary", 2, ["/c/en/cat", "/c/en/dog"])]


def test_a_migration_that_is_cut_off_is_done_at_the_next_opening(old, monkeypatch):
    with monkeypatch.context() as patch, pytest.raises(StoreError):
        patch.setitem(schema.STORE, "reach_format_2", "no Cypher")
        schema.open_schema(old)
    assert (schema.state(old)["format"], sources(old)) == (1, [])
    schema.open_schema(old)
    assert [source[:2] for source in sources(old)] == [("starter", 1), ("vocabulary", 2)]


def test_the_facts_of_a_migrated_store_can_be_replaced(old):
    schema.open_schema(old)
    install_knowledge(old, Vocabulary([]))
    assert old.read("MATCH ()-[fact]->() WHERE fact.key STARTS WITH 'old' RETURN fact.key AS key") == []
    assert schema.state(old)["facts"] == 1


def test_a_later_format_is_refused_untouched(old, settings):
    def everything():
        nodes = old.read("MATCH (n) OPTIONAL MATCH (n)-[e]->() RETURN properties(n) AS node, properties(e) AS edge")
        return nodes, sorted(row["name"] for row in old.read("SHOW INDEXES")), sorted(settings.home.iterdir())

    old.write(lambda run: run("MATCH (store:Store) SET store.format = 99"))
    before = everything()
    with pytest.MonkeyPatch.context() as patch, pytest.raises(StoreError, match="format 99"):
        # Earlier tests have left every index of this format, so making them again would not show.
        patch.setitem(statements("schema"), "later", "CREATE INDEX later IF NOT EXISTS FOR (n:Concept) ON (n.later)")
        SceneStore(**settings.model_dump())
    assert everything() == before


def load(run, dump):
    """With no code of the package, which must not be able to mend the dump on its way in."""
    handles = {}
    for node in dump["nodes"]:
        create = f"CREATE (n:{node['labels'][0]}) SET n = $fields RETURN elementId(n) AS handle"
        handles[node["id"]] = run(create, fields=node["fields"])[0]["handle"]
    for type in {edge["type"] for edge in dump["edges"]}:
        rows = [[*map(handles.get, edge["ends"]), edge["fields"]] for edge in dump["edges"] if edge["type"] == type]
        ends = "MATCH (a) WHERE elementId(a) = row[0] MATCH (b) WHERE elementId(b) = row[1]"
        run(f"UNWIND $rows AS row {ends} CREATE (a)-[e:{type}]->(b) SET e = row[2]", rows=rows)


@pytest.mark.parametrize("name", [*(f"{format}.json.gz" for format in range(2, schema.FORMAT + 1)), *BACKUPS])
def test_what_each_format_wrote_is_still_read(graph, settings, name):
    format = int(name.partition(".")[0])
    text = gzip.decompress((FORMATS / f"{format}.json.gz").read_bytes())
    dump = json.loads(text, object_hook=lambda one: base64.b64decode(one["bytes"]) if "bytes" in one else one)
    if name not in BACKUPS:
        graph.write(lambda run: load(run, dump))
    with SceneStore(**settings.model_dump()) as store:
        if name in BACKUPS:
            store.restore(FORMATS / name)
        assert schema.state(graph)["format"] == schema.FORMAT
        assert [Scene.from_line(one.to_line()) for one in store.scenes()] == list(map(Scene.from_line, dump["scenes"]))
        coffee, yard = store.scene("coffee.png"), store.scene("yard")
        assert "cup" in reading.read_sightings(graph, [coffee.id])[coffee.id].features.names
        assert [match.id for match in store.search_graph({"objects": [{"name": "cup"}]})] == [coffee.id]
        store.enrich()
        assert "/c/en/whittling_pegs" in [edge["object"] for edge in store.line(yard)["inferred"]]
        assert store.knowledge.remove("shop") == 1
        if format >= 3:
            assert store.corrections.verdicts("a man") == {yard.id: False}
            store.corrections.undo(store.corrections.of(yard.id)[0]["id"])
        assert store.scene("yard").objects[0].name == "man"
        if format >= 4:
            (event,), (match,) = store.alerts.events("a cat"), store.search_graph({"objects": [{"name": "cat"}]})
            assert event.moment == match.moment
            assert (Path(event.path).name, event.moment.start, event.moment.end) == ("cat.mp4", 0, 2)
