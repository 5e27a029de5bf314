"""Adds edges between concepts in bulk, each once.

``MERGE`` searches a hub's edges for every row. Here the keys are checked in Python, and the engine only creates.
"""

import time
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from itertools import compress, groupby
from operator import itemgetter
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from scenestore.cypher import statements
from scenestore.store.connection import FIRST_PAUSE_SECONDS, Graph, Run, T
from scenestore.store.schema import STORE

FACTS = statements("facts")
Weigher = Callable[[Sequence[str], Sequence[str], Sequence[str]], NDArray[np.float32]]
TRUSTED = 1.0
HIGHEST_WEIGHED = 0.99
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


def fact_key(head: str, relation: str, tail: str, source: str) -> str:
    """``head`` and ``tail`` are ids."""
    return f"{head} {relation} {tail} {source}"


class Batch:
    """Edges as columns, with all that can be worked out before the store is locked. Unweighed edges are trusted."""

    def __init__(self, edges: Sequence[Edge], weigh: Weigher | None = None) -> None:
        columns = list(zip(*edges, strict=True)) or [()] * len(Edge._fields)
        self.heads, head_names, self.relations, self.tails, tail_names, self.sources, *rest = columns
        self.sentences, self.predicates = rest
        self.weights = [TRUSTED] * len(edges)
        if weigh and edges:
            weights = weigh(head_names, self.relations, tail_names).astype(float)
            self.weights = weights.clip(0, HIGHEST_WEIGHED).round(3).tolist()
        self.keys = list(map(fact_key, self.heads, self.relations, self.tails, self.sources))
        self.hashes = _hashes(self.keys)
        self.is_first = np.zeros(len(edges), bool)
        self.is_first[np.unique(self.hashes, return_index=True)[1]] = True
        self.names: dict[str, str] = {}
        self.heads_by_source: dict[str, set[str]] = defaultdict(set)
        for head, head_name, _, tail, tail_name, source, _, _ in edges:
            self.names.setdefault(head, head_name)
            self.names.setdefault(tail, tail_name)
            self.heads_by_source[source].add(head)
        # An index is quicker to search in its own order.
        self.ids = sorted(self.names)


class FactWriter:
    """Remembers what the store holds for as long as nobody else changes its facts."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self._version: int | None = None
        self._forget()

    def _forget(self) -> None:
        self._handles: dict[str, str] = {}
        self._keys = _Hashes()
        # The sources with edges that this writer did not make, and the heads at which it has read those.
        self._earlier: set[str] | None = None
        self._listed = _Hashes()

    def write(self, batch: Batch, also: Callable[[Run], object]) -> NDArray[np.bool_]:
        """``add``, in a transaction of its own."""

        def work(run: Run) -> tuple[NDArray[np.bool_], int]:
            version = run(STORE["lock"])[0]["facts"]
            if version != self._version:
                self._forget()
            # If this transaction fails, what it taught the writer is false.
            self._version = None
            changed = self.add(run, batch, also)
            return changed, run(STORE["count_fact_change"])[0]["facts"] if changed.any() else version

        changed, self._version = write_and_make_way(self._graph, work)
        return changed

    def add(self, run: Run, batch: Batch, also: Callable[[Run], object] = lambda _: None) -> NDArray[np.bool_]:
        """Store a batch under the store's lock. Returns which edges were new, or brought trust or a predicate.

        ``also`` is called when what remains is mostly the engine's work.
        """
        self._meet(run, batch)
        new = batch.is_first & ~self._keys.has(batch.hashes)
        self._keys.add(batch.hashes[new])
        _record(run, batch, new.tolist())
        rows = self._rows(batch, new.tolist())
        also(run)
        self._create(run, rows)
        new[self._amend(run, batch, np.flatnonzero(~new).tolist())] = True
        return new

    def _meet(self, run: Run, batch: Batch) -> None:
        """Find or make the batch's concepts, and learn the keys of the edges that start at its heads."""
        if len(self._handles) > MOST_HANDLES:
            self._handles.clear()
        handles = self._handles
        if unmet := [id for id in batch.ids if id not in handles]:
            handles.update(run(FACTS["find_concepts"], ids=unmet)[0]["handles"])
        if new := [id for id in unmet if id not in handles]:
            rows = [(id, batch.names[id]) for id in new]
            handles.update(zip(new, run(FACTS["create_concepts"], rows=rows)[0]["handles"], strict=True))
            self._listed.add(_hashes(new))
        if self._earlier is None:
            self._earlier = {source["name"] for source in run(FACTS["sources"])}
        heads = list({id for source in self._earlier for id in batch.heads_by_source.get(source, ())})
        if unlisted := list(compress(heads, ~self._listed.has(_hashes(heads)))):
            self._keys.add(_hashes(run(FACTS["keys"], handles=[handles[id] for id in unlisted])[0]["keys"]))
            self._listed.add(_hashes(unlisted))

    def _rows(self, batch: Batch, new: list[bool]) -> list[tuple[Any, ...]]:
        ends = (map(self._handles.__getitem__, ids) for ids in (batch.heads, batch.tails))
        columns = batch.keys, batch.sources, batch.weights, batch.sentences, batch.predicates, batch.relations
        return list(compress(zip(*ends, *columns, strict=True), new))

    def _create(self, run: Run, rows: list[tuple[Any, ...]]) -> None:
        if self._graph.engine == "neo4j":
            # One statement for all types takes 6 microseconds a row against 15, but the local engine cannot run it.
            run(FACTS["create"].replace(":RELATION", ":$(row[7])"), rows=rows)
        else:
            for relation, table in groupby(sorted(rows, key=itemgetter(7)), itemgetter(7)):
                run(typed("create", [relation]), rows=list(table))

    def _amend(self, run: Run, batch: Batch, places: list[int]) -> list[int]:
        """Those of the repeated edges that changed the stored one."""
        again: dict[str, dict[str, Any]] = {}
        for place in places:
            trusted, predicates = batch.weights[place] == TRUSTED, batch.predicates[place]
            if trusted or predicates:
                row = again.setdefault(batch.keys[place], {"place": place, "trusted": trusted, "predicates": []})
                row["predicates"] = list(dict.fromkeys([*row["predicates"], *(predicates or ())]))
        heads = list({self._handles[batch.heads[row["place"]]] for row in again.values()})
        return [again[row["key"]]["place"] for row in run(FACTS["amend"], handles=heads, again=again)] if again else []


def write_and_make_way(graph: Graph, work: Callable[[Run], T]) -> T:
    """``write_in_turn``, for one of many in a row. The local engine's writers poll, and would miss a shorter gap."""
    result = graph.write_in_turn(work)
    if graph.engine == "local":
        time.sleep(1.5 * FIRST_PAUSE_SECONDS)
    return result


def typed(statement: str, relations: Sequence[str]) -> str:
    """One of ``FACTS``, for edges of these types; of any type if there are none."""
    return with_types(FACTS[statement], relations)


def with_types(query: str, relations: Sequence[str]) -> str:
    return query.replace(":RELATION", ":`" + "`|`".join(relations) + "`" if relations else "")


def _record(run: Run, batch: Batch, new: list[bool]) -> None:
    kinds = sorted(set(compress(zip(batch.sources, batch.relations, strict=True), new)))
    rows = [
        {
            "source": source,
            "facts": count,
            "heads": sorted(batch.heads_by_source[source]),
            "relations": [relation for own, relation in kinds if own == source],
        }
        for source, count in Counter(compress(batch.sources, new)).items()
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
