"""Opening stores of other formats."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from scenestore.errors import StoreError
from scenestore.store import schema
from scenestore.store.knowledge import install_knowledge
from scenestore.vocabulary import Vocabulary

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
    assert schema.state(old) == {"format": 3, "uid": "u", "changes": 7, "knowledge": "v", "facts": 0}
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


def test_a_later_format_is_left_untouched(old):
    old.write(lambda run: run("MATCH (store:Store) SET store.format = 99"))
    before = schema.state(old)
    with pytest.raises(StoreError, match="format 99"):
        schema.open_schema(old)
    assert (schema.state(old), sources(old)) == (before, [])
