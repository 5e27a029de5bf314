"""py2neo reads a store with the login that `scenestore connect` prints."""

import json
import signal
import subprocess
import sys
from contextlib import closing, contextmanager
from itertools import takewhile

import py2neo
import pytest

from scenestore.errors import SceneStoreError
from scenestore.py2neo import to_subgraph
from scenestore.scene import Scene

STATED = """
MATCH (:Image)-[:SHOWS*0..1]->(a) WITH a MATCH (a)-[edge]->(b) WHERE edge.origin = 'imported' RETURN a, edge, b
"""


@contextmanager
def login(settings):
    command = [sys.executable, "-m", "scenestore", "connect", "--json", "--home", settings.home]
    with subprocess.Popen(command, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield json.loads("".join(takewhile("}\n".__ne__, process.stdout)) + "}")
            assert process.poll() is None
        finally:
            process.send_signal(signal.SIGINT)
    assert process.returncode == 0


def edges(relationships):
    def node(one):
        return sorted(one.labels), one["id"], one["name"], one["x1"]

    return sorted(
        repr((node(one.start_node), type(one).__name__, one["predicate"], node(one.end_node))) for one in relationships
    )


@pytest.mark.usefixtures("start")
def test_a_subgraph_is_what_py2neo_reads_from_the_store(store, scene_file):
    settings = store.settings
    store.import_scenes(scene_file(ride=(["man", "brown horse", "man"], [[0, "riding", 1], [0, "near", 1]])))
    subgraph = to_subgraph(store.scene("ride"))
    assert (len(subgraph.nodes), len(subgraph.relationships)) == (7, 9)

    def check(graph):
        assert edges(record["edge"] for record in graph.run(STATED)) == edges(subgraph.relationships)

    if settings.neo4j_uri:
        graph = py2neo.Graph(settings.neo4j_uri, auth=("neo4j", settings.neo4j_password.get_secret_value()))
        with closing(graph.service.connector):
            check(graph)
        return
    with login(settings) as given:
        graph = py2neo.Graph(given["uri"], auth=(given["user"], given["password"]), name=given["database"])
        with closing(graph.service.connector):
            check(graph)
            for write in ("MATCH (thing:Object) SET thing.name = 'x'", "MATCH (thing:Object) DETACH DELETE thing"):
                with pytest.raises(py2neo.Neo4jError):
                    graph.run(write).data()
            check(graph)


def test_without_py2neo_the_error_names_the_extra(monkeypatch):
    monkeypatch.setitem(sys.modules, "py2neo", None)
    with pytest.raises(SceneStoreError, match=r"scenestore\[py2neo\]"):
        to_subgraph(Scene(width=1, height=1))
