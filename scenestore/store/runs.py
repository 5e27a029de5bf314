"""The latest ingests and the workers, kept in the store so that they can be seen from anywhere."""

from collections.abc import Mapping, Sequence
from datetime import UTC, datetime
from typing import Any

from scenestore.cypher import statements
from scenestore.store.connection import Graph, Run
from scenestore.store.rows import Row

RUNS = statements("runs")

# Ingests and workers write this often. One that misses this many beats is taken for dead.
BEAT_SECONDS = 3.0
MISSED_BEATS = 10
KEPT_RUNS = 20
KEPT_FAILURES = 1000
SHOWN_FAILURES = 200
# Long enough to see after a weekend that a worker has died.
KEPT_WORKER_SECONDS = 3 * 24 * 3600


def save_run(graph: Graph, id: str, values: Mapping[str, Any], failed: Sequence[tuple[str, str]], saved: int) -> None:
    """Write a run's values, and its failures after the first ``saved``."""
    rows = [
        {"id": _failure_id(id, place), "run": id, "path": path, "reason": reason}
        for place, (path, reason) in enumerate(failed[saved:KEPT_FAILURES], saved)
    ]

    def save(run: Run) -> None:
        run(RUNS["save_run"], id=id, values={**values, "failed": len(failed)})
        if rows:
            run(RUNS["add_failures"], rows=rows)

    graph.write(save)


def prune(graph: Graph) -> None:
    """Drop the oldest runs, and the batches of those that have ended."""
    ended = [(place, row) for place, row in enumerate(_runs(graph)) if row["state"] != "running"]
    old = [row for place, row in ended if place >= KEPT_RUNS]

    def drop(run: Run) -> None:
        run(RUNS["drop_batches_of"], runs=[row["id"] for _, row in ended])
        if old:
            run(RUNS["drop_failures"], ids=[id for row in old for id in _failure_ids(row, KEPT_FAILURES)])
            run(RUNS["drop_runs"], ids=[row["id"] for row in old])

    graph.write(drop)


def has_run(graph: Graph, id: str) -> bool:
    return any(row["id"] == id for row in _runs(graph))


def prune_workers(graph: Graph) -> None:
    graph.write(lambda run: run(RUNS["drop_workers"], silent=1000 * KEPT_WORKER_SECONDS))


def workers(graph: Graph) -> list[Row]:
    """Each is ``loading``, ``idle``, ``working``, ``refusing``, ``stopped``, or ``lost`` if it fell silent."""
    rows = graph.read(RUNS["workers"])
    for row in rows:
        if _is_silent(row.pop("silent")) and row["state"] != "stopped":
            row["state"] = "lost"
        row["seen"] = _iso(row["seen"])
    return rows


def activity(graph: Graph) -> dict[str, list[Row]]:
    """The ``runs``, latest first, and the ``workers``."""
    runs = _runs(graph)
    ids = [id for row in runs for id in _failure_ids(row, SHOWN_FAILURES)]
    failures = {row.pop("id"): row for row in graph.read(RUNS["failures"], ids=ids)}
    for row in runs:
        row["failures"] = [failures[id] for id in _failure_ids(row, SHOWN_FAILURES) if id in failures]
    return {"runs": runs, "workers": workers(graph)}


def _runs(graph: Graph) -> list[Row]:
    rows = graph.read(RUNS["runs"])
    for row in rows:
        if _is_silent(row.pop("silent")) and row["state"] == "running":
            row["state"] = "stopped"
        row["started"], row["updated"] = _iso(row["started"]), _iso(row["updated"])
    return rows


def _failure_id(run: str, place: int) -> str:
    return f"{run}/{place}"


def _failure_ids(run: Row, most: int) -> list[str]:
    return [_failure_id(run["id"], place) for place in range(min(run["failed"], most))]


def _is_silent(milliseconds: int) -> bool:
    return milliseconds > 1000 * BEAT_SECONDS * MISSED_BEATS


def _iso(milliseconds: int) -> str:
    return datetime.fromtimestamp(milliseconds / 1000, UTC).isoformat(timespec="seconds")
