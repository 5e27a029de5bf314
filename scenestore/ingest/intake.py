"""Files to stored scenes. They are read ahead of the models, and written behind them."""

import itertools
import os
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from contextlib import ExitStack

from scenestore.ingest.models import Models
from scenestore.ingest.opening import Job, Opener, Wanted
from scenestore.ingest.report import Failure, IngestReport
from scenestore.ingest.streams import ahead, batches, thread_pool
from scenestore.settings import Settings
from scenestore.store.connection import Graph
from scenestore.store.writing import Enrich, Sighting, write_batch

# Decoding releases the interpreter's lock, and a GPU takes what a dozen cores can decode.
READERS = min(max(os.cpu_count() or 1, 4), 12)
# A batch is written when it has this many photos, or is this old: what a kill can cost.
BATCH_PHOTOS = 32
BATCH_SECONDS = 5
# While the store is busy a batch grows up to this, since the rules' work on common concepts is shared within one.
MOST_PHOTOS = 128


class Intake:
    """Stores the files that it is given, and accounts for each in ``report``."""

    def __init__(
        self,
        opener: Opener,
        graph: Graph,
        settings: Settings,
        models: Models,
        enrich: Enrich,
        report: IngestReport,
        progress: Callable[[IngestReport], None],
    ) -> None:
        self._open, self._graph, self._settings, self._models = opener, graph, settings, models
        self._enrich, self._report, self._progress = enrich, report, progress

    def store(self, wanted: Iterable[Wanted]) -> None:
        with ExitStack() as stack:
            jobs = self._readable(ahead(thread_pool(stack, READERS), self._open, wanted, 2 * READERS))
            self._write(with_records(jobs, self._settings, self._models, stack), thread_pool(stack, 1))

    def _readable(self, results: Iterable[Job | Failure]) -> Iterator[Job]:
        # The store does not yet know of the photos that are still on their way to it.
        recent: deque[str] = deque(maxlen=32 * BATCH_PHOTOS)
        for result in results:
            if isinstance(result, Failure):
                self._report.failed.append(result)
            elif result.file.image in recent:
                yield Job(result.file, unchanged=result.unchanged)
            else:
                recent.append(result.file.image)
                yield result

    def _write(self, jobs: Iterable[Job], writer: Executor) -> None:
        """One batch is written while the next gathers. They keep their order, since a copy follows its photo."""
        batch: list[Job] = []
        writing: Future[list[Job]] | None = None
        # Tiles make features ten times as large.
        most = BATCH_PHOTOS if self._settings.tiles else MOST_PHOTOS
        due = time.monotonic() + BATCH_SECONDS
        try:
            for job in jobs:
                batch.append(job)
                if writing and (writing.done() or len(batch) >= most):
                    written, writing = writing.result(), None
                    self._count(written)
                if not writing and (len(batch) >= BATCH_PHOTOS or time.monotonic() >= due):
                    writing, batch, due = writer.submit(self._commit, batch), [], time.monotonic() + BATCH_SECONDS
        finally:
            # After Ctrl-C too: these photos are done.
            if writing:
                self._count(writing.result())
            if batch:
                self._count(self._commit(batch))

    def _commit(self, batch: list[Job]) -> list[Job]:
        records = [job.record for job in batch if job.record]
        write_batch(self._graph, records, [job.file for job in batch], self._enrich)
        return batch

    def _count(self, batch: list[Job]) -> None:
        unchanged = sum(job.unchanged for job in batch)
        self._report.unchanged += unchanged
        self._report.added += len(batch) - unchanged
        self._progress(self._report)


def with_records(jobs: Iterator[Job], settings: Settings, models: Models, stack: ExitStack) -> Iterator[Job]:
    """The jobs in their order, with records. The models load only if a photo needs them."""

    def finish(batch: list[Job]) -> list[Job]:
        unseen = {place: job.picture for place, job in enumerate(batch) if job.picture}
        seen = models.perceiver(list(unseen.values()), [batch[place].earlier for place in unseen])
        for job, features in zip(map(batch.__getitem__, unseen), seen, strict=True):
            job.sighting = Sighting(features.to_bytes(), settings.models, settings.tiles, job.pixels)
            job.picture = job.earlier = None
        pairs = {place: (job.scene, job.sighting) for place, job in enumerate(batch) if job.scene and job.sighting}
        for place, record in zip(pairs, models.compose(list(pairs.values())), strict=True):
            batch[place].record = record
        return batch

    for first in jobs:
        if not first.scene:
            yield first
            continue
        vision = models.perceiver.vision
        stack.enter_context(models.single_threaded())
        # A GPU goes on to the next batches while the last are composed.
        threads = vision.lanes * (1 if vision.device == "cpu" else 2)
        groups = batches(itertools.chain([first], jobs), vision.batch_size)
        for batch in ahead(thread_pool(stack, threads), finish, groups, threads + vision.lanes):
            yield from batch
