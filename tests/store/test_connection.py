import datetime
import itertools
import json
import logging
import socket
import traceback
from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest

from scenestore.errors import QueryError, StoreError
from scenestore.settings import Settings
from scenestore.store import readonly
from scenestore.store.connection import Graph
from scenestore.store.engines import check_version

UNIQUE_ID = "CREATE CONSTRAINT probe_id IF NOT EXISTS FOR (n:Probe) REQUIRE n.id IS UNIQUE"
UNIQUE_KEY = "CREATE CONSTRAINT next_key IF NOT EXISTS FOR ()-[r:NEXT]-() REQUIRE r.key IS UNIQUE"
ENDLESS = "UNWIND range(1, 100000) AS a UNWIND range(1, 100000) AS b RETURN "
WRITERS = 4

NOT_READS = [
    "CREATE (:Probe {id: 'c'})",
    "MATCH (n:Probe) SET n.x = 1 RETURN n.x",
    "MATCH (n:Probe) SET n:Other",
    "MATCH (n:Probe) REMOVE n.id",
    "MATCH (n:Probe) DETACH DELETE n",
    "MERGE (:Probe {id: 'c'})",
    "MATCH (n:Probe) FOREACH (i IN [1] | SET n.x = i)",
    "CALL { CREATE (:Probe {id: 'c'}) }",
    "UNWIND [1] AS i CALL { CREATE (:Probe {id: 'c'}) } IN TRANSACTIONS",
    "CREATE INDEX probe_x FOR (n:Probe) ON (n.x)",
    "DROP CONSTRAINT probe_id",
    "CALL db.createLabel('Other')",
    "CALL merge.node(['Probe'], {id: 'c'}, {})",
    "CALL dbms.listConfig()",
    "CALL db.clearQueryCaches",
    "USE system SHOW USERS",
    "SHOW USERS",
    "SHOW SETTINGS",
    "CREATE USER guest SET PASSWORD 'a long password'",
    "LOAD CSV FROM 'FILE' AS row RETURN row",
    "RETURN COUNT { LOAD CSV FROM 'FILE' AS row RETURN row }",
    "RETURN 1; CREATE (:Probe {id: 'c'})",
]


@pytest.fixture
def pair(graph):
    graph.define(UNIQUE_ID)
    graph.write(lambda run: run("CREATE (:Probe {id: 'a'})-[:NEXT {key: 'ab'}]->(:Probe {id: 'b'})"))
    return graph


@pytest.fixture
def not_reads(tmp_path):
    table = tmp_path / "table.csv"
    table.write_text("a,b\n")
    return [text.replace("FILE", table.as_uri()) for text in NOT_READS]


def everything(graph):
    questions = [
        "MATCH (n) RETURN labels(n), properties(n) ORDER BY n.id",
        "MATCH ()-[r]->() RETURN type(r), properties(r)",
        "SHOW INDEXES YIELD name RETURN name",
    ]
    return [graph.read(question) for question in questions]


def at_once(job):
    with ThreadPoolExecutor(WRITERS) as pool:
        return list(pool.map(job, range(WRITERS)))


def test_values_come_back_as_they_were_written(graph):
    values = {"vector": b"\0\xff", "at": datetime.datetime(2020, 1, 2, 3, 4, 5, 678901), "box": [0.1], "query": "é'`"}
    graph.write(lambda run: run("CREATE (:Probe {vector: $vector, at: $at, box: $box, query: $query})", **values))
    assert graph.read("MATCH (n) WHERE n.query = $query RETURN properties(n) AS n", query="é'`") == [{"n": values}]


def test_a_write_returns_its_result_or_leaves_nothing(graph):
    def fail(run):
        run("CREATE (:Probe {id: 'lost'})")
        raise KeyError("halfway")

    with pytest.raises(KeyError):
        graph.write(fail)
    assert graph.write(lambda run: run("CREATE (n:Probe {id: 'kept'}) RETURN n.id AS id")) == [{"id": "kept"}]
    assert graph.read("MATCH (n) RETURN n.id AS id") == [{"id": "kept"}]


def test_a_statement_may_carry_more_than_16_megabytes(graph):
    assert graph.write(lambda run: run("RETURN size($parts) AS parts", parts=[bytes(10**6)] * 17)) == [{"parts": 17}]


def test_a_true_duplicate_is_refused(pair):
    with pytest.raises(StoreError, match="refused a statement"):
        pair.write(lambda run: run("CREATE (:Probe {id: 'a'})"))


def test_writers_on_the_same_nodes_in_opposite_order_lose_nothing(graph):
    graph.define(UNIQUE_ID)
    graph.define(UNIQUE_KEY)
    link = """
        UNWIND $ids AS id
        MERGE (n:Probe {id: id}) SET n.count = coalesce(n.count, 0) + 1
        MERGE (n)-[:NEXT {key: id}]->(n)"""

    def write(writer):
        for batch in range(10):
            ids = sorted((f"{batch}{letter}" for letter in "abc"), reverse=writer % 2)
            graph.write(lambda run, ids=ids: run(link, ids=ids))

    at_once(write)
    assert graph.read("MATCH (n) RETURN n.count AS count, count(*) AS nodes") == [{"count": WRITERS, "nodes": 30}]
    assert graph.read("MATCH ()-[r]->() RETURN count(r) AS edges") == [{"edges": 30}]


def test_clients_may_define_the_same_schema_at_once(settings, graph):
    name = f"probe_{uuid4().hex}"

    def define(_):
        with Graph(settings) as own:
            own.define(f"CREATE CONSTRAINT {name}_id IF NOT EXISTS FOR (n:{name}) REQUIRE n.id IS UNIQUE")
            own.define(f"CREATE INDEX {name}_x IF NOT EXISTS FOR ()-[r:{name}_edge]-() ON (r.x)")

    at_once(define)
    assert sum(name in index["name"] for index in graph.query("SHOW INDEXES", {})) == 2
    graph.define(f"DROP CONSTRAINT {name}_id")
    graph.define(f"DROP INDEX {name}_x")


def test_a_closed_graph_says_so(graph):
    graph.close()
    with pytest.raises(StoreError, match="closed"):
        graph.read("RETURN 1")


def test_the_driver_logs_no_warnings(graph, caplog):
    with caplog.at_level(logging.WARNING):
        assert graph.read("MATCH (a:Unheard), (b:Of) RETURN id(a), b.nothing") == []
    assert caplog.records == []


def test_a_users_query_gives_plain_values(pair):
    text = """
        MATCH path = (a)-[r]->()
        RETURN a, r, path, {all: [a]} AS nested, $data AS data, [0.0 / 0.0, 1.0 / 0.0, 0.5] AS numbers,
               date('2020-01-02') AS day, localdatetime('2020-01-02T03:04:05') AS at, duration('P1DT2H') AS span,
               point({x: 1, y: 2}) AS point;"""
    assert json.loads(json.dumps(list(pair.query(text, {"data": b"\0\xff"})))) == [
        {
            "a": {"id": "a"},
            "r": {"key": "ab"},
            "path": [{"id": "a"}, {"key": "ab"}, {"id": "b"}],
            "nested": {"all": [{"id": "a"}]},
            "data": "AP8=",
            "numbers": [None, None, 0.5],
            "day": "2020-01-02",
            "at": "2020-01-02T03:04:05",
            "span": "P1DT2H",
            "point": [1, 2],
        }
    ]


def test_an_answer_names_its_columns_in_order(pair):
    rows = pair.query("MATCH (n:Probe {id: 'a'}) RETURN n.x, n.id AS id", {})
    assert (rows.columns, list(rows)) == (["n.x", "id"], [{"n.x": None, "id": "a"}])


def test_rows_are_streamed_without_limit_and_may_be_abandoned(graph):
    with graph.query(ENDLESS + "b", {}) as rows:
        assert next(itertools.islice(rows, 24_999, None)) == {"b": 25_000}
    assert not any("100000" in running["currentQuery"] for running in graph.read("SHOW TRANSACTIONS"))


@pytest.mark.parametrize("returned", ["sum(a * b)", "b"])
def test_a_query_past_its_time_is_stopped(graph, returned):
    with pytest.raises(QueryError, match=r"limit of 0\.2 s"):
        list(graph.query(ENDLESS + returned, {}, seconds=0.2))
    assert list(graph.query("RETURN 1 AS one", {}, seconds=60)) == [{"one": 1}]


def test_a_users_query_can_only_read(pair, not_reads):
    before = everything(pair)
    harmless_but_refused = [
        "MATCH (n:Unheard) DELETE n",
        "MATCH (n) /* ' */ set/**/n.x = 1 // '",
        "RETURN `apoc` . cypher.runFirstColumnSingle ('RETURN 1', {})",
        r"RETURN '\u0027 AS a // '",
        "SHOW INDEXES YIELD name TERMINATE TRANSACTIONS name",
        "SESSION SET $x = 1",
        "START TRANSACTION",
    ]
    for text in not_reads + harmless_but_refused:
        with pytest.raises(QueryError, match=r"read-only|escape"):
            pair.query(text, {})
    assert everything(pair) == before


def test_the_engine_stays_unchanged_even_if_the_text_is_not_screened(pair, not_reads, monkeypatch):
    monkeypatch.setattr(readonly, "check_text", lambda text: None)
    before = everything(pair)
    for text in not_reads:
        with pytest.raises(QueryError):
            list(pair.query(text, {}))
    assert everything(pair) == before


def test_keywords_in_names_and_text_are_not_writes(pair):
    text = """
        // CREATE (n)
        MATCH (use:Probe {id: $set}) WHERE use.delete IS NULL AND NOT use:Load AND use.call IS NULL
        CALL { WITH use RETURN 'SET n.x = 1' AS `merge (it)` }
        RETURN {create: `merge (it)`} AS map, duration.between(date('2020-01-01'), date('2020-01-03')).days AS days"""
    assert list(pair.query(text, {"set": "a"})) == [{"map": {"create": "SET n.x = 1"}, "days": 2}]
    assert {"label": "Probe"} in pair.query("CALL db.labels()", {})


def test_a_bad_query_gets_the_engines_message(graph):
    for text, parameters, message in [
        ("MATCH (n)\nRETURN n n", {}, r"line 2, column"),
        ("RETURN $missing", {}, "Expected parameter.*missing"),
        ("RETURN unheard(1)", {}, "Unknown function 'unheard'"),
        ("UNWIND range(2000, 0, -1) AS i RETURN 1 / i", {}, "by zero"),
        ("RETURN $large", {"large": 2**70}, "too large"),
        (" // nothing", {}, "empty"),
    ]:
        with pytest.raises(QueryError, match=message):
            list(graph.query(text, parameters))


def refusal(uri):
    password = uuid4().hex
    with pytest.raises(StoreError) as refused:
        Graph(Settings(neo4j_uri=uri.replace("PASSWORD", password), neo4j_password=password))
    assert password not in "".join(traceback.format_exception(refused.value))
    return str(refused.value)


def test_a_wrong_password_is_named_but_not_shown(neo4j_store):
    assert "refused the login of neo4j: check SCENESTORE_NEO4J_USER" in refusal(neo4j_store[0].neo4j_uri)


@pytest.mark.parametrize("scheme", ["bolt", "neo4j"])
def test_an_unreachable_server_is_named(scheme):
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        uri = f"{scheme}://127.0.0.1:{deaf.getsockname()[1]}"
        assert f"cannot be used at {uri}" in refusal(uri)


@pytest.mark.parametrize(
    "uri", ["http://127.0.0.1:x", "127.0.0.1:x", "bolt://127.0.0.1:x", "bolt://me:PASSWORD@[::1]:x"]
)
def test_a_bad_address_gets_an_example(uri):
    assert "must look like bolt://host:7687" in refusal(uri)


def test_only_old_servers_are_refused():
    for agent in ["Neo4j/5.26.0", "Neo4j/5.27-aura", "Neo4j/2025.01.0"]:
        check_version(agent)
    for agent in ["Neo4j/4.4.40", "Neo4j/5.9.0"]:
        with pytest.raises(StoreError, match=f"{agent}, which is too old"):
            check_version(agent)
