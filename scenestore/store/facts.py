"""Adds edges between concepts in bulk, each once.

``MERGE`` searches a hub's edges for every row. Here the keys are checked in Python, and the engine only creates.
"""

from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import compress
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from scenestore.cypher import statements
from scenestore.store.connection import Graph, Run
from scenestore.store.schema import STORE

FACTS = statements("facts")
TRUSTED = 1.0
# About 220 bytes each. Past this many they are forgotten, and looked up again as they are met.
MOST_HANDLES = 3_000_000


class Edge(NamedTuple):
    """``head`` and ``tail`` are ids. ``relation`` holds only letters, digits and underscores."""

    head: str
    head_name: str
    relation: str
    tail: str
    tail_name: str
    source: str
    sentence: str | None = None
    predicates: list[str] | None = None


class Batch:
    """Edges to write together, with all that can be worked out before the store is locked."""

    def __init__(self, edges: Sequence[Edge], weights: Sequence[float]) -> None:
        self.edges, self.weights = edges, weights
        self.keys = [f"{edge.head} {edge.relation} {edge.tail} {edge.source}" for edge in edges]
        self.hashes = _hashes(self.keys)
        self.is_first = np.zeros(len(edges), bool)
        self.is_first[np.unique(self.hashes, return_index=True)[1]] = True
        self.names: dict[str, str] = {}
        for edge in edges:
            self.names.setdefault(edge.head, edge.head_name)
            self.names.setdefault(edge.tail, edge.tail_name)


class FactWriter:
    """Remembers what the store holds for as long as nobody else changes its facts."""

    def __init__(self) -> None:
        self._version: int | None = None
        self._forget()

    def _forget(self) -> None:
        self._handles: dict[str, str] = {}
        self._keys = _Hashes()
        # The sources with edges that this writer did not make, and the heads at which it has read those.
        self._earlier: set[str] | None = None
        self._listed = _Hashes()

    def write(self, graph: Graph, batch: Batch, also: Callable[[Run], object]) -> NDArray[np.bool_]:
        """Run ``add`` and ``also`` in a transaction of their own."""

        def work(run: Run) -> tuple[NDArray[np.bool_], int]:
            version = run(STORE["lock"])[0]["facts"]
            if version != self._version:
                self._forget()
            # If this transaction fails, what it taught the writer is false.
            self._version = None
            changed = self.add(run, batch)
            also(run)
            return changed, run(STORE["count_fact_change"])[0]["facts"] if changed.any() else version

        changed, self._version = graph.write_in_turn(work)
        return changed

    def add(self, run: Run, batch: Batch) -> NDArray[np.bool_]:
        """Store a batch under the store's lock. Returns which edges were new, or brought trust or a predicate."""
        self._meet(run, batch)
        new = batch.is_first & ~self._keys.has(batch.hashes)
        self._keys.add(batch.hashes[new])
        self._create(run, batch, np.flatnonzero(new).tolist())
        _record(run, compress(batch.edges, new.tolist()))
        new[self._amend(run, batch, np.flatnonzero(~new).tolist())] = True
        return new

    def _meet(self, run: Run, batch: Batch) -> None:
        """Find or make the batch's concepts, and learn the keys of the edges that start at its heads."""
        if len(self._handles) > MOST_HANDLES:
            self._handles.clear()
        handles = self._handles
        if unmet := [id for id in batch.names if id not in handles]:
            handles.update(run(FACTS["find_concepts"], ids=unmet)[0]["handles"])
        if new := [id for id in unmet if id not in handles]:
            rows = [(id, batch.names[id]) for id in new]
            handles.update(zip(new, run(FACTS["create_concepts"], rows=rows)[0]["handles"], strict=True))
            self._listed.add(_hashes(new))
        if self._earlier is None:
            self._earlier = {source["name"] for source in run(FACTS["sources"])}
        heads = list({edge.head for edge in batch.edges if edge.source in self._earlier})
        if unlisted := list(compress(heads, ~self._listed.has(_hashes(heads)))):
            self._keys.add(_hashes(run(FACTS["keys"], handles=[handles[id] for id in unlisted])[0]["keys"]))
            self._listed.add(_hashes(unlisted))

    def _create(self, run: Run, batch: Batch, places: list[int]) -> None:
        handles, tables = self._handles, defaultdict(list)
        for place in places:
            head, _, relation, tail, _, source, sentence, predicates = batch.edges[place]
            row = handles[head], handles[tail], batch.keys[place], source, batch.weights[place], sentence, predicates
            tables[relation].append(row)
        for relation, rows in tables.items():
            run(typed("create", [relation]), rows=rows)

    def _amend(self, run: Run, batch: Batch, places: list[int]) -> list[int]:
        """Those of the repeated edges that changed the stored one."""
        again: dict[str, dict[str, Any]] = {}
        for place in places:
            edge, trusted = batch.edges[place], batch.weights[place] == TRUSTED
            if trusted or edge.predicates:
                row = again.setdefault(batch.keys[place], {"place": place, "trusted": trusted, "predicates": []})
                row["predicates"] = list(dict.fromkeys([*row["predicates"], *(edge.predicates or ())]))
        heads = list({self._handles[batch.edges[row["place"]].head] for row in again.values()})
        return [again[row["key"]]["place"] for row in run(FACTS["amend"], handles=heads, again=again)] if again else []


def typed(statement: str, relations: Sequence[str]) -> str:
    """One of ``FACTS``, for edges of these types; of any type if there are none."""
    return FACTS[statement].replace(":RELATION", ":`" + "`|`".join(relations) + "`" if relations else "")


def _record(run: Run, edges: Iterable[Edge]) -> None:
    by_source = defaultdict(list)
    for edge in edges:
        by_source[edge.source].append(edge)
    rows = [
        {
            "source": source,
            "facts": len(own),
            "heads": list(dict.fromkeys(edge.head for edge in own)),
            "relations": sorted({edge.relation for edge in own}),
        }
        for source, own in by_source.items()
    ]
    run(FACTS["record"], rows=rows)


def _hashes(texts: Iterable[str]) -> NDArray[np.int64]:
    """Among ten million keys, the chance that any two share a hash is three in a million."""
    return np.fromiter(map(hash, texts), np.int64)


class _Hashes:
    """A set at 8 bytes a member, a tenth of a Python set's cost: sorted runs, merged as they grow."""

    def __init__(self) -> None:
        self._runs: list[NDArray[np.int64]] = []

    def add(self, hashes: NDArray[np.int64]) -> None:
        while self._runs and len(self._runs[-1]) <= 2 * len(hashes):
            hashes = np.concatenate([self._runs.pop(), hashes])
        if len(hashes):
            self._runs.append(np.sort(hashes))

    def has(self, hashes: NDArray[np.int64]) -> NDArray[np.bool_]:
        found = np.zeros(len(hashes), bool)
        for run in self._runs:
            found |= run.take(np.searchsorted(run, hashes), mode="clip") == hashes
        return found
