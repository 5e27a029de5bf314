"""Importing and removing facts, on both engines."""

import json
import os
import signal
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from scenestore.errors import InputError
from scenestore.ingest.knowledge import edges, job
from scenestore.ingest.knowledge.facade import Knowledge
from scenestore.reasoning.concepts import Concepts
from scenestore.reasoning.language import CurrentLanguage
from scenestore.store import facts as writing
from scenestore.store import sources
from scenestore.store.knowledge import ensure_concepts, install_knowledge
from scenestore.store.schema import state
from scenestore.vocabulary import Vocabulary

# Unsorted, with a hub, self-loops, and every row twice.
MANY = [f"n{number % 7} {('IsA', 'HasA')[number % 2]} n{number % 45} CN" for number in range(90)] * 2


@pytest.fixture
def small_batches(monkeypatch):
    monkeypatch.setattr(job, "ROWS_A_BATCH", {"neo4j": 20, "local": 20})
    monkeypatch.setattr(sources, "EDGES_A_DROP", 15)


def facts(graph):
    """Each edge's other properties, by its key, which must agree with its ends and be unique."""
    found = graph.read(
        "MATCH (h:Concept)-[e]->(t:Concept) RETURN h.id + ' ' + type(e) + ' ' + t.id AS ends, properties(e) AS fields"
    )
    by_key = {row["fields"].pop("key"): row["fields"] for row in found}
    assert list(by_key) == [f"{row['ends']} {row['fields']['source']}" for row in found]
    return by_key


def concepts(graph):
    return {row["id"]: row["name"] for row in graph.read("MATCH (c:Concept) RETURN c.id AS id, c.name AS name")}


def counts(report):
    assert report.found == report.added + report.unchanged + report.filtered + report.failed
    return report.added, report.unchanged, report.filtered, report.failed


def many_keys():
    types = {"IsA": "IS_A", "HasA": "HAS_A"}
    return {f"/c/en/{head} {types[type]} /c/en/{tail} CN" for head, type, tail, _ in map(str.split, MANY)}


def test_an_edge_file_gives_a_weighed_edge_for_each_source(knowledge, graph, settings, write):
    header = "node1\trelation\tnode2\tnode1;label\tnode2;label\tsource\tsentence\n"
    rows = (
        '/c/en/saw/n\t/r/IsA\tQ7\tblade\tTool|utensil\tCN|WN\t[["saw"]] is a [[tool]]\nQ7\tat:xNeed\tat:oil\t\t\t\t\n'
    )
    assert counts(knowledge.import_file(write("mine.tsv.gz", header + rows))) == (2, 0, 0, 0)
    weights = Concepts(settings).weigh(["saw", "tool"], ["IS_A", "X_NEED"], ["tool", "oil"]).tolist()
    first = {"weight": pytest.approx(min(weights[0], 0.99), abs=6e-4), "sentence": '[["saw"]] is a [[tool]]'}
    assert facts(graph) == {
        "/c/en/saw/n IS_A Q7 CN": first | {"source": "CN"},
        "/c/en/saw/n IS_A Q7 WN": first | {"source": "WN"},
        "Q7 X_NEED at:oil mine": {"source": "mine", "weight": pytest.approx(weights[1], abs=6e-4)},
    }
    assert concepts(graph) == {"/c/en/saw/n": "saw", "Q7": "tool", "at:oil": "oil"}
    assert knowledge.sources() == [("CN", 1, ["IS_A"]), ("WN", 1, ["IS_A"]), ("mine", 1, ["X_NEED"])]


def test_a_table_is_trusted_and_its_relations_cannot_reach_the_scenes(knowledge, graph, write):
    relations = {"shows": "CONCEPT_SHOWS", "x`]->() DELETE y //": "X_DELETE_Y", "用于": "用于", "concept": "CONCEPT"}
    path = write("Our signs.csv", "".join(f"Stop sign,{text},man's <b>\n" for text in relations) + "a,?,b\n")
    report = knowledge.import_file(path)
    assert (counts(report), report.failures) == ((4, 0, 0, 1), [(5, "the relation '?' has no letter")])
    assert facts(graph) == {
        f"/c/en/stop_sign {type} /c/en/man's_<b> Our signs": {"source": "Our signs", "weight": 1.0}
        for type in relations.values()
    }
    assert counts(knowledge.import_file(path)) == (0, 4, 0, 1)
    assert (knowledge.remove("Our signs"), facts(graph)) == (4, {})


def test_conceptnets_english_assertions_are_stored_once_beside_cskgs(knowledge, graph, write, edge_file):
    rows = [
        ("/c/en/saw", "/c/en/tool", json.dumps({"surfaceText": "[[A saw]] is a [[tool]]", "weight": 2})),
        ("/c/fr/scie", "/c/en/tool", "{}"),
        ("/c/en/saw", "http://example.org/saw", "{}"),
        ("/c/en/axe", "/c/en/tool", "{cut"),
    ]
    text = "".join(f"/a/[/r/IsA/,{head}/,{tail}/]\t/r/IsA\t{head}\t{tail}\t{rest}\n" for head, tail, rest in rows)
    assert counts(knowledge.import_file(write("assertions.csv.gz", text))) == (1, 0, 2, 1)
    assert counts(knowledge.import_file(edge_file("saw IsA tool CN"))) == (0, 1, 0, 0)
    assert [fact["sentence"] for fact in facts(graph).values()] == ["[[A saw]] is a [[tool]]"]


def test_visual_genomes_predicates_are_gathered_from_all_of_a_pairs_rows(knowledge, graph, edge_file):
    pair = "boy LocatedNear ball"
    path = edge_file((f"{pair} CN|VG", "holds|located near|yellow"), (f"{pair} VG", "holding|to be hit by"))
    assert [counts(knowledge.import_file(path)) for _ in range(2)] == [(2, 0, 0, 0), (0, 2, 0, 0)]
    assert {fact["source"]: fact.get("predicates") for fact in facts(graph).values()} == {
        "CN": None,
        "VG": ["holding", "to be hit by"],
    }


def test_rows_are_chosen_by_source_and_relation_and_can_be_trusted_later(knowledge, graph, edge_file):
    path = edge_file("saw IsA tool CN|WN", "saw HasA blade WN", "saw UsedFor cutting WN", "axe IsA tool RG")
    options = {"sources": ["wn"], "relations": ["is a", "/r/HasA"], "name": "picked"}
    assert counts(knowledge.import_file(path, **options)) == (2, 0, 2, 0)
    assert all(fact["weight"] <= 0.99 for fact in facts(graph).values())
    assert counts(knowledge.import_file(path, trust=True, **options)) == (2, 0, 2, 0)
    assert counts(knowledge.import_file(path, **options)) == (0, 2, 2, 0)
    trusted = {"source": "picked", "weight": 1.0}
    assert facts(graph) == {"/c/en/saw IS_A /c/en/tool picked": trusted, "/c/en/saw HAS_A /c/en/blade picked": trusted}


def test_scenestores_own_sources_are_closed(knowledge, graph, write, edge_file):
    table = write("starter.csv", "saw,is a,tool\n")
    for attempt in (
        lambda: knowledge.import_file(table),
        lambda: knowledge.import_file(table, name="vocabulary"),
        lambda: knowledge.remove("starter"),
    ):
        with pytest.raises(InputError, match="scenestore's own"):
            attempt()
    assert counts(knowledge.import_file(edge_file("saw IsA tool starter"))) == (0, 0, 0, 1)
    assert facts(graph) == {}


def test_limits_fail_rows_and_every_failure_is_told(knowledge, write, monkeypatch):
    monkeypatch.setattr(edges, "MOST_RELATIONS", 2)
    longest = "\U0001f600" * (edges.LONGEST_ID - len("/c/en/"))
    path = write("t.csv", f"a,one,{longest}\na,two,b\na,three,b\na,one,{longest}x\n" + "a,,b\n" * 1500)
    told = []
    report = knowledge.import_file(path, on_failure=lambda _, failure: told.append(failure.line))
    assert (counts(report), told, len(report.failures)) == ((2, 0, 0, 1502), list(range(3, 1505)), 1000)
    assert "limit of 2" in report.failures[0].reason and "longer than" in report.failures[1].reason


def test_a_file_with_a_source_on_each_row_needs_one_name(knowledge, edge_file, monkeypatch):
    monkeypatch.setattr(edges, "MOST_SOURCES", 2)
    path = edge_file("saw IsA tool a", "axe IsA tool b", "awl IsA tool c", "adze IsA tool a")
    assert [failure.line for failure in knowledge.import_file(path).failures] == [4]
    assert counts(knowledge.import_file(path, name="all")) == (4, 0, 0, 0)


@pytest.mark.parametrize("most_handles", [0, 1000])
def test_repeats_are_stored_once_and_a_second_run_changes_nothing(
    knowledge, graph, edge_file, small_batches, monkeypatch, most_handles
):
    monkeypatch.setattr(writing, "MOST_HANDLES", most_handles)
    assert counts(knowledge.import_file(edge_file(*MANY))) == (90, 90, 0, 0)
    before = facts(graph), state(graph)
    assert before[0].keys() == many_keys()
    assert counts(knowledge.import_file(edge_file(*reversed(MANY)))) == (0, 180, 0, 0)
    assert (facts(graph), state(graph)) == before


def test_imports_side_by_side_store_each_fact_once(knowledge, graph, edge_file, small_batches):
    files = [edge_file(*MANY), edge_file(*reversed(MANY), name="other.tsv")] * 2
    with ThreadPoolExecutor(4) as pool:
        assert sum(report.added for report in pool.map(knowledge.import_file, files)) == 90
    assert facts(graph).keys() == many_keys()
    assert knowledge.sources() == [("CN", 90, ["HAS_A", "IS_A"])]


def test_a_concept_that_an_ingest_makes_meanwhile_is_shared(knowledge, graph, edge_file, small_batches):
    def ingest(*_):
        graph.write_in_turn(lambda run: ensure_concepts(run, ["n44"]))

    knowledge.import_file(edge_file(*MANY), progress=ingest)
    assert (facts(graph).keys(), len(concepts(graph))) == (many_keys(), 45)


KILLED = """
import os, sys
from scenestore.ingest.knowledge import facade, job
from scenestore.reasoning.language import CurrentLanguage
from scenestore.settings import Settings
from scenestore.store import connection, facts

job.ROWS_A_BATCH = {"neo4j": 20, "local": 20}
batches, record = iter([True, True]), facts._record
facts._record = lambda *given: record(*given) if next(batches, False) else os.kill(os.getpid(), 9)
facade.Knowledge(connection.Graph(Settings()), Settings(), CurrentLanguage(Settings())).import_file(sys.argv[1])
"""


def test_an_import_that_is_killed_in_a_transaction_goes_on_where_it_was(knowledge, graph, settings, edge_file):
    path = edge_file(*MANY[:90])
    store = {"HOME": settings.home, "NEO4J_URI": settings.neo4j_uri or "", "NEO4J_PASSWORD": "scenestore-test"}
    environment = os.environ | {f"SCENESTORE_{name}": str(value) for name, value in store.items()}
    assert subprocess.run([sys.executable, "-c", KILLED, path], env=environment).returncode == -signal.SIGKILL
    assert (len(facts(graph)), graph.read("MATCH (i:Import) RETURN i.line AS line")) == (40, [{"line": 41}])
    assert counts(knowledge.import_file(path)) == (50, 40, 0, 0)
    assert (facts(graph).keys(), graph.read("MATCH (i:Import) RETURN i")) == (many_keys(), [])


def test_a_removal_sets_an_unfinished_import_back(knowledge, graph, edge_file, small_batches):
    def interfere(_, done, total):
        if done == 20:
            knowledge.remove("CN")
        elif done == 60:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        knowledge.import_file(edge_file(*MANY[:90]), progress=interfere)
    assert counts(knowledge.import_file(edge_file(*MANY[:90]))) == (50, 40, 0, 0)
    assert facts(graph).keys() == many_keys()


def test_a_file_that_is_cut_short_keeps_its_first_facts_and_the_next_file_goes_on(knowledge, graph, write):
    cut = write("cut.csv.gz", "".join(f"n{number},is a,thing\n" for number in range(5000)))
    cut.write_bytes(cut.read_bytes()[:5000])
    first, second = knowledge.import_files([cut, write("whole.csv", "saw,is a,tool")])
    assert f"cut short or damaged after line {first.added:,}" in first.error
    assert (first.added > 0, second.error, len(facts(graph))) == (True, None, first.added + 1)


def test_removing_a_source_leaves_the_others_and_the_concepts_in_use(
    knowledge, graph, settings, edge_file, small_batches
):
    knowledge.import_file(edge_file(*MANY, "n1 IsA n2 WN"))
    scene = "MATCH (c:Concept {id: '/c/en/n3'}) MATCH (d:Concept {id: '/c/en/n4'}) "
    graph.write(lambda run: run(scene + "CREATE (o:Object {id: 'o'})-[:INSTANCE_OF]->(c) CREATE (o)-[:IMPLIES]->(d)"))

    def enrich(_):
        graph.write(lambda run: run("MATCH ()-[e:IMPLIES]->() DELETE e"))

    before = state(graph)["facts"]
    assert Knowledge(graph, settings, CurrentLanguage(settings), enrich).remove("CN") == 90
    assert (list(facts(graph)), sorted(concepts(graph).values())) == (["/c/en/n1 IS_A /c/en/n2 WN"], ["n1", "n2", "n3"])
    assert knowledge.sources() == [("WN", 1, ["IS_A"])] and state(graph)["facts"] > before
    with pytest.raises(InputError, match=r"no source CN\. Its sources are: WN"):
        knowledge.remove("CN")


def test_a_change_of_words_replaces_their_hierarchy_alone(knowledge, graph, write, edge_file):
    install_knowledge(graph, Vocabulary([write("words.txt", "gadget: zither, gizmo")]))
    knowledge.import_file(edge_file("zither IsA gadget CN"))
    others = {key for key in facts(graph) if not key.endswith("vocabulary")}
    install_knowledge(graph, Vocabulary([write("words.txt", "gadget: widget")]))
    assert facts(graph).keys() == others | {"/c/en/widget IS_A /c/en/gadget vocabulary"}
    assert {"zither", "gizmo"} & set(concepts(graph).values()) == {"zither"}
    assert [source[:2] for source in knowledge.sources()] == [
        ("CN", 1),
        ("starter", len(others) - 1),
        ("vocabulary", 1),
    ]
