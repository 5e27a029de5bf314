"""Who holds which batch of files, and what came of it. The broker only wakes workers: this is the record."""

import uuid
from collections.abc import Iterable
from typing import Any

from scenestore.cypher import statements
from scenestore.store.connection import Graph, Run
from scenestore.store.rows import Row
from scenestore.store.runs import RUNS

BATCHES = statements("batches")
DIED = "the worker died"


class Claim:
    """One delivery of a batch to a worker. Once another has the batch, or its ingest has dropped it, it is void."""

    def __init__(self, graph: Graph, id: str) -> None:
        self._graph, self.keys = graph, {"id": id, "claim": uuid.uuid4().hex}
        # Beats since the work last moved on. As a clock they stand still while the store is down or the machine sleeps.
        self.stalled_beats = 0

    def advance(self, *_: object) -> None:
        self.stalled_beats = 0

    def take(self, worker: str) -> bool:
        return bool(self._write("claim", worker=worker))

    def reach(self, place: int) -> None:
        """Say which file is next, so that a death can be put down to it."""
        self._write("note", values={"place": place})

    def crash(self, death: str) -> None:
        self._write("note", values={"death": death})

    def release(self, unseen: bool) -> None:
        """Give the batch back. ``unseen`` says that some of its files could not be opened."""
        self._write("release", unseen=unseen)

    def finish(self, outcome: str, photos: int) -> None:
        self._write("finish", outcome=outcome, photos=photos)

    def _write(self, name: str, **values: Any) -> list[Row]:
        return self._graph.write(lambda run: run(BATCHES[name], **self.keys, **values))


def read(graph: Graph, ids: Iterable[str]) -> dict[str, Row]:
    return {row["id"]: row for row in graph.read(BATCHES["read"], ids=list(ids))}


def exchange(graph: Graph, run_id: str, old: list[str], new: list[str]) -> None:
    def write(run: Run) -> None:
        run(BATCHES["drop"], ids=old)
        run(BATCHES["create"], ids=new, run=run_id)

    if old or new:
        graph.write(write)


def beat(graph: Graph, name: str, device: str, state: str, refusal: str | None, claims: list[Claim]) -> None:
    """Show that a worker is alive, and still on these batches."""

    def write(run: Run) -> None:
        # Batches before the worker, as in ``finish``, so that the two never wait for each other.
        if claims:
            run(BATCHES["beat"], claims=[claim.keys for claim in claims])
        run(RUNS["save_worker"], name=name, device=device, state=state, refusal=refusal)

    graph.write(write)
    for claim in claims:
        claim.stalled_beats += 1


def abandon(graph: Graph, worker: str) -> None:
    """Whatever a worker holds when it starts, it died over. This spares its ingest the wait for missed beats."""
    graph.write(lambda run: run(BATCHES["abandon"], worker=worker, death=DIED))
