"""Compares a folder with the store: which files must be opened, and which are gone."""

import threading
import time
from collections.abc import Callable, Container, Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import NamedTuple

from scenestore.errors import MissingFolderError
from scenestore.ingest.archives import Reader
from scenestore.ingest.folders import CLIP_ENDINGS, Folder, ending
from scenestore.ingest.members import Contents, Sorter
from scenestore.ingest.missing import Missing
from scenestore.ingest.opening import Found, Wanted, serves, stamp, stamp_of
from scenestore.ingest.patterns import Patterns
from scenestore.ingest.report import Failure, IngestReport
from scenestore.ingest.streams import batches, thread_pool
from scenestore.ingest.tapes import Archive
from scenestore.ingest.walk import own_folders, walk
from scenestore.paths import to_text
from scenestore.settings import Settings
from scenestore.store import files, listings
from scenestore.store.connection import Graph
from scenestore.store.rows import Row
from scenestore.store.writing import drop_orphans

# Paths that are looked up in the store at once.
LOOKUP = 256
# Folders are compared in groups of this many files, or as many as a slow drive lists in this time.
GROUP_FILES = 4096
GROUP_SECONDS = 0.5
# A run that opens fewer files than this is over before a count of the rest would be of use.
COUNT_AFTER = 32


class Selection(NamedTuple):
    """Patterns of the paths to take and to leave out."""

    include: tuple[str, ...] = ()
    exclude: tuple[str, ...] = ()


class Scan:
    """One pass over one folder. It counts in ``report`` the files that it does not hand on."""

    def __init__(
        self,
        root: Path,
        selection: Selection,
        graph: Graph,
        settings: Settings,
        report: IngestReport,
        progress: Callable[[IngestReport], None],
    ) -> None:
        self._root, self._patterns, self._graph, self._settings = root, Patterns(root, *selection), graph, settings
        self._report, self._progress, self._finished = report, progress, threading.Event()
        self._missing, self._reader = Missing(root, self._patterns, graph), Reader()
        # Files on the disk that the walk has met and that the count has met, and members of archives.
        self._met = self._counted = self._members = 0
        self._told = 0.0

    @contextmanager
    def wanted(self) -> Iterator[Iterator[Wanted]]:
        """The files to open. The caller accounts for each in the report before it leaves the block."""
        listings.catch_up(self._graph)
        try:
            folders = self._walk()
        except MissingFolderError as error:
            if isinstance(error.__cause__, FileNotFoundError):
                self._missing.mark(self._report)
            raise MissingFolderError(next(iter(self._report.warnings), str(error))) from error
        with ExitStack() as stack:
            pool = thread_pool(stack, 1)
            stack.callback(self._finished.set)
            yield self._counting(self._new_files(folders), lambda: pool.submit(self._count))
        self._report.found = self._report.done
        with files.sweeping(self._graph) as is_needed:
            if is_needed:
                drop_orphans(self._graph)
        self._missing.mark(self._report)
        self._progress(self._report)

    def _walk(self) -> Iterator[Folder]:
        return walk(self._root, self._patterns, own_folders(self._settings))

    def _counting(self, wanted: Iterable[Wanted], start: Callable[[], object]) -> Iterator[Wanted]:
        for count, one in enumerate(wanted, 1):
            if count == COUNT_AFTER:
                start()
            yield one

    def _count(self) -> None:
        """A second walk, ahead of the first, gives the total without holding a list of files."""
        with suppress(MissingFolderError):
            for folder in self._walk():
                if self._finished.is_set():
                    return
                self._counted += len(folder)
                self._total()

    def _total(self) -> None:
        self._report.found = max(self._met, self._counted) + self._members

    def _tell(self) -> None:
        self._total()
        self._told = time.monotonic()
        self._progress(self._report)

    def _new_files(self, folders: Iterable[Folder]) -> Iterator[Wanted]:
        for group in _groups(folders):
            self._met += sum(map(len, group))
            yield from self._compare(group)
            for folder in group:
                for name, (size, modified_ns, _) in folder.archives.items():
                    yield from self._new_members(Archive(Path(folder.path + name), size, modified_ns))

    def _new_members(self, archive: Archive) -> Iterator[Wanted]:
        self._missing.meet_archive(archive.path)
        contents = Contents(self._graph, archive)
        sorter = Sorter(contents, self._patterns, self._settings)
        for member in contents.read(self._reader.tapes):
            # Its photos are opened as they pass, so that it is unpacked once.
            if contents.is_compressed_tar and (folder := sorter.passing(member)):
                self._members += 1
                yield from self._look_up(Found.among(folder, name, archive, self._reader) for name in folder.photos)
            elif time.monotonic() > self._told + GROUP_SECONDS:
                self._tell()
        folders = sorter.folders()
        self._members += sum(map(len, folders)) - len(sorter.taken) - 1
        yield from self._compare(folders, archive, sorter.taken)

    def _compare(
        self, folders: list[Folder], archive: Archive | None = None, taken: Container[int] = ()
    ) -> Iterator[Wanted]:
        doubtful: list[tuple[Folder, str]] = []
        for group in batches(folders, listings.FOLDERS_A_READ):
            stored = listings.read(self._graph.read, [to_text(folder.path) for folder in group])
            for folder in group:
                listing = stored.get(to_text(folder.path), {})
                self._missing.meet(folder, listing)
                self._count_refused(folder)
                doubtful += [(folder, name) for name in self._doubtful(folder, listing, taken)]
        if archive:
            doubtful.sort(key=lambda photo: photo[0].photos[photo[1]][2])
        self._tell()
        yield from self._look_up(Found.among(folder, name, archive, self._reader) for folder, name in doubtful)

    def _count_refused(self, folder: Folder) -> None:
        for path, refusal in folder.refused:
            if refusal.fails:
                self._report.failed.append(Failure(to_text(path), refusal.reason))
            else:
                self._report.skip(refusal.reason)

    def _doubtful(self, folder: Folder, listing: listings.Listing, taken: Container[int]) -> list[str]:
        """The photos that the listing does not show to be unchanged. The others are counted."""
        stamps: dict[str, str] = {}
        for state, named in listing.items():
            if not state.offline and serves(self._settings, state.models, state.tiled):
                stamps |= named
        if self._settings.thorough_video:
            # A listing does not say how a clip was read.
            stamps = {name: one for name, one in stamps.items() if ending(name) not in CLIP_ENDINGS}
        names, unchanged = [], 0
        for name, (size, modified_ns, offset) in folder.photos.items():
            if offset in taken:
                continue
            sidecars = stamp_of(folder.sidecars[name].values()) if name in folder.sidecars else ""
            if stamps.get(name if name.isascii() else to_text(name)) == listings.stamp(size, modified_ns, sidecars):
                unchanged += 1
            else:
                names.append(name)
        self._report.unchanged += unchanged
        return names

    def _look_up(self, photos: Iterable[Found]) -> Iterator[Wanted]:
        for chunk in batches(photos, LOOKUP):
            paths = [to_text(found.path) for found in chunk]
            stored = files.stored_files(self._graph, paths)
            same = {
                path: row
                for path, found in zip(paths, chunk, strict=True)
                if (row := stored.get(path)) and (row["size"], row["modified_ns"]) == (found.size, found.modified_ns)
            }
            if back := [path for path, row in same.items() if row["offline"]]:
                files.set_offline(self._graph, back, offline=False)
            self._total()
            for path, found in zip(paths, chunk, strict=True):
                if not (row := same.get(path)) or not self._serves(row):
                    yield Wanted(found)
                elif row["sidecars"] != stamp(found.sidecars):
                    yield Wanted(found, row)
                else:
                    self._report.unchanged += 1
            self._tell()

    def _serves(self, row: Row) -> bool:
        settings = self._settings
        return serves(settings, row["models"], row["tiled"]) and (row["thorough"] or not settings.thorough_video)


def _groups(folders: Iterable[Folder]) -> Iterator[list[Folder]]:
    group: list[Folder] = []
    count, due = 0, time.monotonic() + GROUP_SECONDS
    for folder in folders:
        group.append(folder)
        count += len(folder)
        if count >= GROUP_FILES or time.monotonic() >= due:
            yield group
            group, count, due = [], 0, time.monotonic() + GROUP_SECONDS
    if group:
        yield group
