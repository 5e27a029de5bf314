"""A folder to stored scenes. Files are read ahead of the models, and written behind them."""

import hashlib
import itertools
import os
import threading
import time
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future, ThreadPoolExecutor
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple, TypeVar

from PIL import Image

from scenestore.errors import PhotoError
from scenestore.ingest import xmp
from scenestore.ingest.decode import decode, describe
from scenestore.ingest.models import Models
from scenestore.ingest.perceive import DECODED_SIDE, TILED_SIDE
from scenestore.ingest.walk import Found, Skipped, Unreadable, walk
from scenestore.paths import from_text, to_text
from scenestore.scene import Scene
from scenestore.settings import Settings
from scenestore.store import files, reading
from scenestore.store.connection import Graph
from scenestore.store.rows import Row
from scenestore.store.writing import Enrich, Record, Sighting, drop_orphans, write_batch

T = TypeVar("T")
U = TypeVar("U")

READERS = 4
# Paths that are looked up in the store at once.
LOOKUP = 256
# A batch is written when it has this many photos, or is this old: what a kill can cost.
BATCH_PHOTOS = 32
BATCH_SECONDS = 5


class Failure(NamedTuple):
    path: str
    reason: str


@dataclass
class IngestReport:
    """``found`` photo files are ``added``, ``unchanged`` or ``failed``; all else is ``skipped``."""

    found: int = 0
    added: int = 0
    unchanged: int = 0
    skipped: int = 0
    failed: list[Failure] = field(default_factory=list)
    # Stored files under the folder that this run did not find. They are marked, not deleted.
    offline: int = 0

    @property
    def done(self) -> int:
        return self.added + self.unchanged + len(self.failed)


@dataclass
class _Job:
    """One file on its way. With no scene, it is a copy of a stored photo; with no picture, it needs no inference."""

    file: files.File
    scene: Scene | None = None
    picture: Image.Image | None = None
    pixels: str = ""
    sighting: Sighting | None = None
    record: Record | None = None
    # The file is as it was stored, and was opened only because its description had not been read.
    unchanged: bool = False


class Ingest:
    """One run over one folder."""

    def __init__(
        self,
        root: Path,
        graph: Graph,
        settings: Settings,
        models: Models,
        enrich: Enrich,
        progress: Callable[[IngestReport], None],
    ) -> None:
        self._root, self._graph, self._settings, self._models, self._progress = root, graph, settings, models, progress
        self._report, self._started = IngestReport(), time.time_ns()
        self._enrich, self._finished = enrich, threading.Event()

    def run(self) -> IngestReport:
        items = walk(self._root, self._own_folders())
        with ExitStack() as stack:
            readers = _pool(stack, READERS)
            counting = readers.submit(self._count)
            stack.callback(self._finished.set)
            jobs = self._readable(_ahead(readers, self._read, self._new_files(items), 2 * READERS))
            self._write(self._composed(jobs, stack))
            self._finished.set()
            counting.result()
        self._report.found = self._report.done
        drop_orphans(self._graph)
        self._mark_missing()
        self._progress(self._report)
        return self._report

    def _own_folders(self) -> list[Path]:
        return [self._settings.home, self._settings.cache]

    def _count(self) -> None:
        """A second walk, ahead of the first, gives the total without holding a list of files."""
        for item in walk(self._root, self._own_folders()):
            if self._finished.is_set():
                return
            self._report.found += not isinstance(item, Skipped)

    def _new_files(self, items: Iterable[Found | Skipped | Unreadable]) -> Iterator[tuple[Found, Row | None]]:
        """Each file to open, with its stored row if only its description is wanted."""
        for chunk in batches(items, LOOKUP):
            stored = files.stored_files(self._graph, [to_text(item.path) for item in chunk if isinstance(item, Found)])
            for item in chunk:
                if isinstance(item, Skipped):
                    self._report.skipped += 1
                elif isinstance(item, Unreadable):
                    self._report.failed.append(Failure(to_text(item.path), item.reason))
                elif (
                    (row := stored.get(to_text(item.path)))
                    and (row["size"], row["modified_ns"], row["offline"]) == (item.size, item.modified_ns, False)
                    and self._serves(row["models"], row["tiled"])
                ):
                    if row["sidecars"] == _stamp(item.sidecars):
                        self._report.unchanged += 1
                    else:
                        yield item, row
                else:
                    yield item, None
            self._progress(self._report)

    def _serves(self, models: str | None, tiled: bool) -> bool:
        """Whether stored features are as good as those that this run would make."""
        return models == self._settings.models and (tiled or not self._settings.tiles)

    def _read(self, wanted: tuple[Found, Row | None]) -> _Job | Failure:
        found, row = wanted
        sidecars = _read_sidecars(found)
        stamp, packets, limit = _stamp(sidecars), list(sidecars.values()), self._settings.max_megapixels
        try:
            with found.path.open("rb") as opened:
                file = files.from_row(row) if row else files.describe(found.path, self._root, opened, self._started)
                known = None if row else reading.read_sightings(self._graph, [file.image]).get(file.image)
                if row or (known and self._serves(known.models, known.tiled)):
                    description = None
                    # The photo is stored, perhaps under a higher limit than this run's.
                    with suppress(PhotoError):
                        description = describe(opened, max_megapixels=limit, sidecars=packets)
                    file = replace(file, sidecars=stamp if description else None, description=description)
                    return _Job(file, unchanged=bool(row and (not description or row["sidecars"] in (None, stamp))))
                longest = TILED_SIDE if self._settings.tiles else DECODED_SIDE
                photo = decode(opened, longest=longest, max_megapixels=limit, sidecars=packets)
        except PhotoError as error:
            return Failure(to_text(found.path), str(error))
        except OSError as error:
            return Failure(to_text(found.path), error.strerror or str(error))
        job = _Job(replace(file, sidecars=stamp, description=photo.description))
        # A photo that is looked at again keeps what the sidecar of another copy said.
        job.scene = reading.read_scenes(self._graph, [file.image]).get(file.image) if known else None
        job.scene = job.scene or Scene(id=file.image, width=photo.width, height=photo.height, **dict(photo.description))
        job.pixels = hashlib.sha256(repr(photo.pixels.size).encode() + photo.pixels.tobytes()).hexdigest()[:32]
        twins = reading.sightings_of_pixels(self._graph, job.pixels)
        job.sighting = next((twin for twin in twins if self._serves(twin.models, twin.tiled)), None)
        job.picture = None if job.sighting else photo.pixels
        return job

    def _readable(self, results: Iterable[_Job | Failure]) -> Iterator[_Job]:
        # The store does not yet know of the photos that are still on their way to it.
        recent: deque[str] = deque(maxlen=32 * BATCH_PHOTOS)
        for result in results:
            if isinstance(result, Failure):
                self._report.failed.append(result)
            elif result.file.image in recent:
                yield _Job(result.file, unchanged=result.unchanged)
            else:
                recent.append(result.file.image)
                yield result

    def _composed(self, jobs: Iterator[_Job], stack: ExitStack) -> Iterator[_Job]:
        """The jobs in their order, with records. The models load only if a photo needs them."""
        for first in jobs:
            if not first.scene:
                yield first
                continue
            vision = self._models.perceiver.vision
            stack.enter_context(self._models.single_threaded())
            groups = batches(itertools.chain([first], jobs), vision.batch_size)
            # Enough batches wait their turn to keep the lanes busy during a write.
            for batch in _ahead(_pool(stack, vision.lanes), self._compose, groups, 3 * vision.lanes):
                yield from batch

    def _compose(self, jobs: list[_Job]) -> list[_Job]:
        unseen = [(job, job.picture) for job in jobs if job.picture]
        for (job, _), features in zip(unseen, self._models.perceiver([picture for _, picture in unseen]), strict=True):
            job.sighting = Sighting(features.to_bytes(), self._settings.models, self._settings.tiles, job.pixels)
        for job in jobs:
            job.picture = None
            if job.scene and job.sighting:
                job.record = self._models.composer(job.scene, job.sighting)
        return jobs

    def _write(self, jobs: Iterable[_Job]) -> None:
        batch: list[_Job] = []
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

    def _commit(self, batch: list[_Job]) -> None:
        records = [job.record for job in batch if job.record]
        write_batch(self._graph, records, [job.file for job in batch], self._enrich)
        unchanged = sum(job.unchanged for job in batch)
        self._report.unchanged += unchanged
        self._report.added += len(batch) - unchanged
        self._progress(self._report)

    def _mark_missing(self) -> None:
        folder = to_text(self._root).removesuffix(os.sep) + os.sep
        if files.count_online(self._graph, folder) > self._report.added + self._report.unchanged:
            for page in files.online_paths(self._graph, folder):
                if missing := [path for path in page if not os.path.exists(from_text(path))]:  # noqa: PTH110
                    files.set_offline(self._graph, missing)
        self._report.offline = files.count_offline(self._graph, folder)


def _read_sidecars(photo: Found) -> dict[Found, bytes]:
    """One that cannot be read is left out, and so is tried again by the next run."""
    packets = {}
    for sidecar in photo.sidecars:
        with suppress(OSError), sidecar.path.open("rb") as opened:
            packets[sidecar] = opened.read(xmp.MOST_BYTES)
    return packets


def _stamp(sidecars: Iterable[Found]) -> str:
    return " ".join(f"{sidecar.size}@{sidecar.modified_ns}" for sidecar in sidecars)


def _pool(stack: ExitStack, threads: int) -> Executor:
    pool = ThreadPoolExecutor(threads)
    stack.callback(pool.shutdown, cancel_futures=True)
    return pool


def _ahead(pool: Executor, work: Callable[[T], U], items: Iterable[T], window: int) -> Iterator[U]:
    """``map`` in order, with at most ``window`` items begun and not yet taken."""
    begun: deque[Future[U]] = deque()
    for item in items:
        begun.append(pool.submit(work, item))
        while begun and (len(begun) >= window or begun[0].done()):
            yield begun.popleft().result()
    while begun:
        yield begun.popleft().result()


def batches(items: Iterable[T], size: int) -> Iterator[list[T]]:
    source = iter(items)
    while batch := list(itertools.islice(source, size)):
        yield batch
