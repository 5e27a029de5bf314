"""Keeps an ingest's report in the store as it grows."""

import time
import uuid
from contextlib import suppress
from pathlib import Path
from typing import Self

from scenestore.errors import StoreError
from scenestore.ingest.heartbeat import Heartbeat
from scenestore.ingest.report import IngestReport
from scenestore.paths import to_text
from scenestore.store import runs
from scenestore.store.connection import Graph


class Journal:
    """Nothing is written before ``begin``, so a mistyped folder leaves no run behind."""

    def __init__(self, graph: Graph, root: Path, report: IngestReport) -> None:
        self.id, self.root, self.report, self.started_ns = uuid.uuid4().hex, root, report, time.time_ns()
        self._graph, self._state, self._saved_failures = graph, "running", 0
        self._heartbeat: Heartbeat | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, error: type[BaseException] | None, *_: object) -> None:
        self._state = "stopped" if error else "done"
        if self._heartbeat:
            self._heartbeat.stop()

    def begin(self) -> None:
        self._heartbeat = Heartbeat(self._save)

    @property
    def beats(self) -> int:
        """A clock that stands still while the store takes no writes, or this machine sleeps."""
        return self._heartbeat.beats if self._heartbeat else 0

    def _save(self) -> None:
        state, failed = self._state, self.report.failed[:]
        counts = {name: getattr(self.report, name) for name in ("found", "added", "unchanged", "skipped")}
        values = {"root": to_text(self.root), "state": state, **counts}
        runs.save_run(self._graph, self.id, values, failed, self._saved_failures)
        self._saved_failures = len(failed)
        if state != "running" or not self.beats:
            # Another ingest may be dropping the same runs, and the next one will try again.
            with suppress(StoreError):
                runs.prune(self._graph)
