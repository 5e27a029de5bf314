"""Lists and removes the sources of facts."""

from collections.abc import Callable, Iterable
from typing import NamedTuple

from scenestore.store.connection import Graph, Run
from scenestore.store.facts import FACTS, typed, write_and_make_way
from scenestore.store.rows import Row
from scenestore.store.schema import STORE

# Deleting is slower than creating, and an ingest waits for the transaction.
EDGES_A_DROP = 5000


class Source(NamedTuple):
    name: str
    facts: int
    relations: list[str]


def sources(graph: Graph) -> list[Source]:
    return [Source(row["name"], row["facts"], sorted(row["relations"])) for row in graph.read(FACTS["sources"])]


def fact_types(graph: Graph) -> list[str]:
    return sorted({name for source in sources(graph) for name in source.relations})


def remove_source(graph: Graph, source: str, progress: Callable[[int], None]) -> set[str]:
    """Drop a source a part at a time, with the concepts that only it referred to. If cut off, the rest stays listed.

    Returns the concepts that have no fact left, but that a scene still refers to.
    """

    def drop(run: Run) -> tuple[int, list[str]] | None:
        run(STORE["lock"])
        run(FACTS["forget_imports"])
        run(STORE["count_fact_change"])
        if (edges := drop_some(run, source)) is None:
            return None
        ends = list({id for edge in edges for id in edge.values()})
        run(FACTS["drop_unused_concepts"], ids=ends)
        return len(edges), [row["id"] for row in run(FACTS["without_facts"], ids=ends)]

    facts, in_scenes = 0, set()
    while dropped := write_and_make_way(graph, drop):
        facts += dropped[0]
        in_scenes.update(dropped[1])
        progress(facts)
    return in_scenes


def drop_some(run: Run, source: str) -> list[Row] | None:
    """Drop some of a source's edges, and return the ``head`` and ``tail`` of each. None when the source is gone."""
    for heads in run(FACTS["some_heads"], source=source):
        edges = run(typed("drop", heads["relations"]), ids=heads["ids"], source=source, limit=EDGES_A_DROP)
        run(FACTS["count_dropped"], source=source, facts=len(edges))
        if len(edges) < EDGES_A_DROP:
            run(FACTS["drop_heads"], handle=heads["handle"])
        return edges
    run(FACTS["drop_source"], source=source)
    return None


def drop_unused_concepts(graph: Graph, ids: Iterable[str]) -> None:
    def drop(run: Run) -> None:
        run(STORE["lock"])
        run(FACTS["drop_unused_concepts"], ids=list(ids))
        # An import may hold the handles of these concepts.
        run(STORE["count_fact_change"])

    graph.write_in_turn(drop)
