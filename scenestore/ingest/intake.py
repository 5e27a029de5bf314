"""Files to stored scenes. They are read ahead of the models, and written behind them."""

import itertools
import os
import time
from collections import deque
from collections.abc import Callable, Generator, Iterable, Iterator
from concurrent.futures import Executor, Future
from contextlib import ExitStack, closing
from functools import cached_property
from typing import TYPE_CHECKING

from scenestore.ingest.models import Models
from scenestore.ingest.opening import Job, Opener, Reel, Wanted
from scenestore.ingest.report import Failure, IngestReport, Skip
from scenestore.ingest.streams import ahead, batches, thread_pool
from scenestore.settings import Settings
from scenestore.store.connection import Graph
from scenestore.store.writing import Enrich, Sighting, write_batch

if TYPE_CHECKING:
    from scenestore.ingest.frames import Framer

# Decoding releases the interpreter's lock, and a GPU takes what a dozen cores can decode.
READERS = min(max(os.cpu_count() or 1, 4), 12)
# A batch is written when it has this many photos, or is this old: what a kill can cost.
BATCH_PHOTOS = 32
BATCH_SECONDS = 5
# While the store is busy a batch grows up to this, since the rules' work on common concepts is shared within one.
MOST_PHOTOS = 128


class Intake:
    """Stores the files that it is given, and accounts for each in ``report``. Once ``stopped``, a clip is left."""

    def __init__(
        self,
        opener: Opener,
        graph: Graph,
        settings: Settings,
        models: Models,
        enrich: Enrich,
        report: IngestReport,
        progress: Callable[[IngestReport], None],
        stopped: Callable[[], bool] = lambda: False,
    ) -> None:
        self._open, self._graph, self._settings, self._models = opener, graph, settings, models
        self._enrich, self._report, self._progress, self._stopped = enrich, report, progress, stopped

    def store(self, wanted: Iterable[Wanted]) -> None:
        with ExitStack() as stack:
            opened = ahead(thread_pool(stack, READERS), self._open, wanted, 2 * READERS)
            # A clip in an archive holds a lock that the readers may be waiting for, so it is closed before they are.
            jobs = self._readable(stack.enter_context(closing(self._with_frames(opened))))
            self._write(with_records(jobs, self._settings, self._models, stack), thread_pool(stack, 1))

    @cached_property
    def _framer(self) -> "Framer":
        # Only an ingest that meets a clip pays for loading FFmpeg.
        from scenestore.ingest.frames import Framer

        def stopped() -> bool:
            # Hours of frames that are stored already give no batch, and must not look like a hang.
            self._progress(self._report)
            return self._stopped()

        return Framer(self._open, self._graph, self._settings, stopped)

    def _with_frames(
        self, opened: Iterable[Job | Reel | Failure | Skip]
    ) -> Generator[Job | Failure | Skip, None, None]:
        for one in opened:
            yield from self._framer(one) if isinstance(one, Reel) else [one]

    def _readable(self, results: Iterable[Job | Failure | Skip]) -> Iterator[Job]:
        # The store does not yet know of the photos that are still on their way to it.
        recent: deque[str] = deque(maxlen=32 * BATCH_PHOTOS)
        for result in results:
            if isinstance(result, Failure):
                self._report.failed.append(result)
            elif isinstance(result, Skip):
                self._report.skip(result.reason)
            elif result.file.is_clip:
                yield result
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
        readings = [job.reading for job in batch if job.reading]
        write_batch(self._graph, records, [job.file for job in batch], self._enrich, readings)
        return batch

    def _count(self, batch: list[Job]) -> None:
        whole = [job for job in batch if not job.is_frame and not job.fault]
        unchanged = sum(job.unchanged for job in whole)
        self._report.unchanged += unchanged
        self._report.added += len(whole) - unchanged
        self._report.failed += [Failure(job.file.path, job.fault) for job in batch if job.fault]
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
            for job in batch:
                # Only now is the earlier frame sure to be done.
                if job.scene and job.like and job.like.sighting:
                    (job.record,) = models.compose([(job.scene, job.like.sighting)])
                yield job
