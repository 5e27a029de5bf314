import pytest


@pytest.mark.parametrize("turn", [1, 2])
def test_each_test_gets_an_empty_store_and_reads_what_it_wrote(graph, turn):
    assert graph.read("MATCH (n) RETURN count(n) AS nodes") == [{"nodes": 0}]
    graph.define("CREATE CONSTRAINT probe_id IF NOT EXISTS FOR (n:Probe) REQUIRE n.id IS UNIQUE")
    graph.write(lambda run: run("CREATE (:Probe {id: 'a'})-[:NEXT {turn: $turn}]->(:Probe {id: 'b'})", turn=turn))
    assert graph.read("MATCH (a)-[r:NEXT]->() RETURN a.id AS id, r.turn AS turn") == [{"id": "a", "turn": turn}]
