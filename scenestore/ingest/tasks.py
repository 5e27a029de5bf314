"""What a worker does with a message."""

import itertools
import logging
import math
import threading
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from pathlib import Path
from typing import Any

from scenestore.errors import SceneStoreError, StoreError
from scenestore.ingest.archives import Reader
from scenestore.ingest.broker import SLOTS, Order, Outcome
from scenestore.ingest.intake import Intake
from scenestore.ingest.machine import mounted, unreadable
from scenestore.ingest.models import Models
from scenestore.ingest.opening import Opener, Wanted
from scenestore.ingest.report import IngestReport
from scenestore.ingest.terms import CurrentTerms, disagreement
from scenestore.paths import from_text, to_text
from scenestore.reasoning.language import Language
from scenestore.settings import Settings
from scenestore.store import runs
from scenestore.store.batches import Claim
from scenestore.store.connection import Graph

# A worker that refuses stands back for this long, so that the batch goes to another.
REFUSAL_SECONDS = 10

log = logging.getLogger(__name__)


class _UnseenError(SceneStoreError):
    """This machine cannot open a file of the archive."""


class Tasks:
    """Called from ``SLOTS`` threads at once. A batch is stored by the same ``Intake`` as in a local ingest."""

    def __init__(
        self,
        graph: Graph,
        settings: Settings,
        models: Models,
        language: Callable[[], Language],
        mounts: Mapping[Path, Path],
        name: str,
    ) -> None:
        self._graph, self._settings, self._models, self._mounts, self._name = graph, settings, models, mounts, name
        self._terms = CurrentTerms(settings, language)
        self._reader = Reader()
        self._door, self._places = threading.Lock(), threading.Semaphore(SLOTS)
        self._refused = "", -math.inf
        self.claims: list[Claim] = []
        self.one_at_a_time = False
        self.stopping = threading.Event()

    @property
    def refusal(self) -> str | None:
        """Why this worker has lately refused work."""
        reason, when = self._refused
        return reason if time.monotonic() < when + 2 * REFUSAL_SECONDS else None

    def call(self, run: str) -> None:
        """Hear of an ingest that no worker serves."""
        if not runs.has_run(self._graph, run):
            self._refuse(
                "an ingest at this broker fills another store than this worker's. "
                "Give both the same SCENESTORE_NEO4J_URI, or on one machine the same home."
            )

    def store_batch(self, order: Order) -> None:
        """Raises only after a fault that nobody foresaw, when this process can no longer be trusted."""
        with self._turn(order.careful or self.one_at_a_time), self._claim(order) as claim:
            try:
                if not self.stopping.is_set() and claim.take(self._name):
                    self._work(order, claim)
                return
            except SceneStoreError as error:
                unseen = isinstance(error, _UnseenError)
                self._insist(lambda: claim.release(unseen))
                if unseen and not order.vouched:
                    return
                self._refuse(str(error))
            except Exception as error:
                death = f"the worker crashed with {error!r}"
                self._insist(lambda: claim.crash(death))
                raise
        self.stopping.wait(REFUSAL_SECONDS)

    def _work(self, order: Order, claim: Claim) -> None:
        began, report = time.monotonic(), IngestReport()
        language, terms = self._terms()
        if reason := disagreement(terms, order.terms):
            raise SceneStoreError(reason)
        self._models.use(language.vocabulary, language.ontology)
        root, files = from_text(order.root), list(map(Wanted.from_json, order.files))
        mount = mounted(root, self._mounts)
        settings = self._settings.model_copy(update=order.model_dump(include={"max_megapixels", "thorough_video"}))
        opener = Opener(root, mount, self._graph, settings, order.started_ns, self._reader)
        intake = Intake(
            opener, self._graph, settings, self._models, language.enricher, report, claim.advance, self.stopping.is_set
        )
        if order.careful:
            for place, wanted in enumerate(self._until_stopped(files)):
                claim.reach(place)
                intake.store([wanted])
        else:
            intake.store(self._until_stopped(files))
        for failure in report.failed:
            if reason := unreadable(here := mount / from_text(failure.path).relative_to(root)):
                raise _UnseenError(
                    f"it cannot open files in {to_text(here.parent)} ({reason}). "
                    f"Mount the archive, or give --mount {order.root}=FOLDER."
                )
        if report.done < len(files):
            claim.release(unseen=False)
            return
        seconds = time.monotonic() - began
        outcome = Outcome(
            added=report.added,
            unchanged=report.unchanged,
            skipped=report.skipped_reasons,
            failed=report.failed,
            seconds=seconds,
        )
        claim.finish(outcome.model_dump_json(), report.added)
        self._refused = self._refused[0], -math.inf

    def _until_stopped(self, files: list[Wanted]) -> Iterator[Wanted]:
        return itertools.takewhile(lambda _: not self.stopping.is_set(), files)

    @contextmanager
    def _turn(self, alone: bool) -> Iterator[None]:
        places = SLOTS if alone else 1
        with self._door:
            for _ in range(places):
                self._places.acquire()
        try:
            yield
        finally:
            self._places.release(places)

    @contextmanager
    def _claim(self, order: Order) -> Iterator[Claim]:
        self.claims.append(claim := Claim(self._graph, order.id))
        try:
            yield claim
        finally:
            self.claims.remove(claim)

    def _refuse(self, reason: str) -> None:
        if reason != self.refusal:
            log.warning(f"This worker refuses work: {reason}")
        self._refused = reason, time.monotonic()

    def _insist(self, write: Callable[[], Any]) -> None:
        """Without this write the batch would look like a death, and its photos would be blamed for a store's fault."""
        while True:
            try:
                write()
                return
            except StoreError:
                if self.stopping.wait(runs.BEAT_SECONDS):
                    return
