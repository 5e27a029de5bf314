"""Hands an ingest's files to workers in batches, and counts each batch exactly once.

The open batches are held here. So whatever the broker or a worker loses is handed out again, and a batch that was
done twice still has one outcome. Storing a photo twice changes nothing.
"""

import itertools
import logging
import math
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field

from scenestore.errors import StoreError
from scenestore.ingest.broker import CALL, COMMON_QUEUE, SLOTS, STORE_BATCH, Broker, BrokerError, Order, Outcome
from scenestore.ingest.journal import Journal
from scenestore.ingest.machine import unreadable
from scenestore.ingest.opening import Wanted
from scenestore.ingest.report import Failure, IngestReport
from scenestore.ingest.terms import CurrentTerms
from scenestore.paths import to_text
from scenestore.reasoning.language import CurrentLanguage
from scenestore.settings import Settings
from scenestore.store import batches, runs
from scenestore.store.connection import Graph
from scenestore.store.rows import Row

# Batches are sized to take this long: short enough to be redone soon, long enough for commits to cost little.
BATCH_SECONDS = 20
FEWEST_FILES, FIRST_FILES, MOST_FILES = 4, 8, 512
# Open batches for each worker: those in its hands, and as many again in the queue.
WINDOW = 2 * SLOTS
# Deaths over one file, with nothing else in hand, before it is set aside. One or two may be chance.
TRIES = 3
POLL_SECONDS = 0.5
# A batch that no worker has taken is sent again: soon if the queue is empty, and later if it is merely short.
RESEND_SECONDS, OVERDUE_SECONDS = 3, 60
# After this long with no batch in any worker's hands, the user is told why.
QUIET_SECONDS = 5
REMIND_SECONDS = 300

log = logging.getLogger(__name__)


@dataclass
class _Batch:
    files: list[Wanted]
    careful: bool = False
    vouched: bool = False
    id: str = field(default_factory=lambda: uuid.uuid4().hex)
    sent: float = -math.inf
    # The count of its worker's beats, and the ingest's own count when that was first seen.
    pulse: tuple[int, int] = (0, 0)


class Submitter:
    """Takes the place of ``Intake`` in an ingest with a broker."""

    def __init__(
        self,
        broker: Broker,
        journal: Journal,
        graph: Graph,
        settings: Settings,
        progress: Callable[[IngestReport], None],
    ) -> None:
        self._broker, self._journal, self._graph, self._settings = broker, journal, graph, settings
        self._report, self._progress = journal.report, progress
        self._terms = CurrentTerms(settings, CurrentLanguage(settings))
        self._open: dict[str, _Batch] = {}
        self._closed: list[str] = []
        self._deaths = Counter[str]()
        self._said: dict[str, float] = {}
        self._size, self._workers = FIRST_FILES, 1
        self._polled = self._called = -math.inf
        self._busy = time.monotonic()

    def store(self, wanted: Iterable[Wanted]) -> None:
        source = iter(wanted)
        while self._fill(source) or self._open:
            time.sleep(max(self._polled + POLL_SECONDS - time.monotonic(), 0))
            self.tend(self._report)

    def tend(self, _: object) -> None:
        """Look after the open batches. The scan calls this too, since it may pass stored files for a long time."""
        if self._open and time.monotonic() >= self._polled + POLL_SECONDS:
            try:
                self._poll()
            except (StoreError, BrokerError) as error:
                self._say(f"{error} Trying again.")
                self._busy = time.monotonic()
            self._polled = time.monotonic()
        self._progress(self._report)

    def _fill(self, source: Iterator[Wanted]) -> bool:
        """Open batches up to the window, and return whether there may be more files."""
        while len(self._open) < WINDOW * self._workers:
            left = self._report.found - self._report.done - sum(len(one.files) for one in self._open.values())
            # Batches shrink towards the end, so that the workers finish together.
            size = max(min(self._size, left // (SLOTS * self._workers)), FEWEST_FILES)
            if not (files := list(itertools.islice(source, size))):
                return False
            self._add(_Batch(files))
        return True

    def _add(self, batch: _Batch) -> None:
        if batch.files:
            self._open[batch.id] = batch

    def _close(self, batch: _Batch) -> None:
        self._closed.append(self._open.pop(batch.id).id)

    def _poll(self) -> None:
        rows, workers = batches.read(self._graph, self._open), runs.workers(self._graph)
        self._workers = max(sum(worker["state"] in ("idle", "working") for worker in workers), 1)
        for id, row in rows.items():
            self._follow(self._open[id], row)
        batches.exchange(self._graph, self._journal.id, self._closed, [id for id in self._open if id not in rows])
        self._closed = []
        self._send([batch for id, batch in self._open.items() if id not in rows or not rows[id]["worker"]])
        for worker in workers:
            if worker["state"] == "refusing":
                self._say(f"The worker {worker['name']} refuses work: {worker['refusal']}")
        if time.monotonic() > self._busy + QUIET_SECONDS:
            self._explain({worker["state"] for worker in workers})

    def _follow(self, batch: _Batch, row: Row) -> None:
        if row["beats"] != batch.pulse[0]:
            batch.pulse = row["beats"], self._journal.beats
        if row["worker"]:
            self._busy = time.monotonic()
        if row["outcome"]:
            self._count(batch, Outcome.model_validate_json(row["outcome"]))
        elif row["death"] or (row["worker"] and self._journal.beats - batch.pulse[1] > runs.MISSED_BEATS):
            self._redo(batch, row)
        elif row["unseen"] and not row["worker"]:
            self._fail_unreadable(batch)

    def _count(self, batch: _Batch, outcome: Outcome) -> None:
        self._close(batch)
        self._report.added += outcome.added
        self._report.unchanged += outcome.unchanged
        self._report.failed += outcome.failed
        for reason, count in outcome.skipped.items():
            self._report.skip(reason, count)
        if not batch.careful:
            growth = min(BATCH_SECONDS / max(outcome.seconds, 1e-3), 2)
            self._size = min(round(len(batch.files) * growth), MOST_FILES)

    def _redo(self, batch: _Batch, row: Row) -> None:
        self._close(batch)
        log.warning(f"The worker {row['worker']} died or fell silent. Its batch goes out again.")
        if row["place"] is not None:
            path = to_text(batch.files[row["place"]].found.path)
            self._deaths[path] += 1
            if self._deaths[path] == TRIES:
                del batch.files[row["place"]]
                reason = f"set aside after {TRIES} tries: {row['death'] or batches.DIED}"
                self._report.failed.append(Failure(path, reason))
        self._add(_Batch(batch.files, careful=True))

    def _fail_unreadable(self, batch: _Batch) -> None:
        """What a worker cannot open has failed only if it cannot be opened here either."""
        reasons = [(wanted, unreadable(wanted.found.path)) for wanted in batch.files]
        self._close(batch)
        self._report.failed += [Failure(to_text(wanted.found.path), reason) for wanted, reason in reasons if reason]
        self._add(_Batch([wanted for wanted, reason in reasons if not reason], batch.careful, vouched=True))

    def _send(self, waiting: list[_Batch]) -> None:
        if not waiting:
            return
        queued = self._broker.length(self._broker.queue)
        patience = RESEND_SECONDS if not queued else OVERDUE_SECONDS if queued < WINDOW * self._workers else math.inf
        for batch in waiting:
            if time.monotonic() - batch.sent >= patience:
                order = Order(
                    id=batch.id,
                    root=to_text(self._journal.root),
                    files=[wanted.to_json() for wanted in batch.files],
                    careful=batch.careful,
                    vouched=batch.vouched,
                    terms=self._terms()[1],
                    started_ns=self._journal.started_ns,
                    max_megapixels=self._settings.max_megapixels,
                    thorough_video=self._settings.thorough_video,
                )
                self._broker.send(STORE_BATCH, self._broker.queue, order.model_dump())
                batch.sent = time.monotonic()

    def _explain(self, states: set[str]) -> None:
        if "loading" in states:
            self._say("Waiting for a worker that is loading its models.")
            self._busy = time.monotonic()
        elif states.isdisjoint(("working", "refusing")):
            self._say(
                f"No worker is listening for this store at {self._broker.address}. "
                "Waiting: run `scenestore worker` with the same broker, and the same home or SCENESTORE_NEO4J_URI."
            )
            if time.monotonic() > self._called + QUIET_SECONDS and not self._broker.length(COMMON_QUEUE):
                self._broker.send(CALL, COMMON_QUEUE, self._journal.id, expires=OVERDUE_SECONDS)
                self._called = time.monotonic()

    def _say(self, text: str) -> None:
        if time.monotonic() > self._said.get(text, -math.inf) + REMIND_SECONDS:
            self._said[text] = time.monotonic()
            log.warning(text)
