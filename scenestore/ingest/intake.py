"""Files to stored scenes. They are read ahead of the models, and written behind them."""

import itertools
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack

from scenestore.ingest.models import Models
from scenestore.ingest.opening import Job, Opener, Wanted
from scenestore.ingest.report import Failure, IngestReport
from scenestore.ingest.streams import ahead, batches, thread_pool
from scenestore.settings import Settings
from scenestore.store.connection import Graph
from scenestore.store.writing import Enrich, Sighting, write_batch

READERS = 4
# A batch is written when it has this many photos, or is this old: what a kill can cost.
BATCH_PHOTOS = 32
BATCH_SECONDS = 5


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
            self._write(self._composed(jobs, stack))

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

    def _composed(self, jobs: Iterator[Job], stack: ExitStack) -> Iterator[Job]:
        """The jobs in their order, with records. The models load only if a photo needs them."""
        for first in jobs:
            if not first.scene:
                yield first
                continue
            vision = self._models.perceiver.vision
            stack.enter_context(self._models.single_threaded())
            groups = batches(itertools.chain([first], jobs), vision.batch_size)
            # Enough batches wait their turn to keep the lanes busy during a write.
            for batch in ahead(thread_pool(stack, vision.lanes), self._compose, groups, 3 * vision.lanes):
                yield from batch

    def _compose(self, jobs: list[Job]) -> list[Job]:
        unseen = [(job, job.picture) for job in jobs if job.picture]
        for (job, _), features in zip(unseen, self._models.perceiver([picture for _, picture in unseen]), strict=True):
            job.sighting = Sighting(features.to_bytes(), self._settings.models, self._settings.tiles, job.pixels)
        for job in jobs:
            job.picture = None
            if job.scene and job.sighting:
                job.record = self._models.composer(job.scene, job.sighting)
        return jobs

    def _write(self, jobs: Iterable[Job]) -> None:
        batch: list[Job] = []
        due = 0.0
        try:
            for job in jobs:
                batch.append(job)
                if len(batch) >= BATCH_PHOTOS or time.monotonic() >= due:
                    full, batch, due = batch, [], time.monotonic() + BATCH_SECONDS
                    self._commit(full)
        finally:
            # After Ctrl-C too: these photos are done.
            if batch:
                self._commit(batch)

    def _commit(self, batch: list[Job]) -> None:
        records = [job.record for job in batch if job.record]
        write_batch(self._graph, records, [job.file for job in batch], self._enrich)
        unchanged = sum(job.unchanged for job in batch)
        self._report.unchanged += unchanged
        self._report.added += len(batch) - unchanged
        self._progress(self._report)
