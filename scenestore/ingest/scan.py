"""Compares a folder with the store: which files must be opened, and which are gone."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import NamedTuple

from scenestore.ingest.opening import Wanted, serves, stamp
from scenestore.ingest.report import Failure, IngestReport
from scenestore.ingest.streams import batches, thread_pool
from scenestore.ingest.walk import Found, Skipped, Unreadable, walk
from scenestore.paths import from_text, to_text
from scenestore.settings import Settings
from scenestore.store import files
from scenestore.store.connection import Graph
from scenestore.store.writing import drop_orphans

# Paths that are looked up in the store at once.
LOOKUP = 256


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
        self._root, self._selection, self._graph, self._settings = root, selection, graph, settings
        self._report, self._progress, self._finished = report, progress, threading.Event()

    @contextmanager
    def wanted(self) -> Iterator[Iterator[Wanted]]:
        """The files to open. The caller accounts for each in the report before it leaves the block."""
        items = walk(self._root, self._own_folders())
        with ExitStack() as stack:
            counting = thread_pool(stack, 1).submit(self._count)
            stack.callback(self._finished.set)
            yield self._new_files(items)
        counting.result()
        self._report.found = self._report.done
        drop_orphans(self._graph)
        self._mark_missing()
        self._progress(self._report)

    def _own_folders(self) -> list[Path]:
        return [self._settings.home, self._settings.cache]

    def _count(self) -> None:
        """A second walk, ahead of the first, gives the total without holding a list of files."""
        for item in walk(self._root, self._own_folders()):
            if self._finished.is_set():
                return
            self._report.found += not isinstance(item, Skipped)

    def _new_files(self, items: Iterable[Found | Skipped | Unreadable]) -> Iterator[Wanted]:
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
                    and serves(self._settings, row["models"], row["tiled"])
                ):
                    if row["sidecars"] == stamp(item.sidecars):
                        self._report.unchanged += 1
                    else:
                        yield Wanted(item, row)
                else:
                    yield Wanted(item)
            self._progress(self._report)

    def _mark_missing(self) -> None:
        folder = to_text(self._root).removesuffix(os.sep) + os.sep
        if files.count_online(self._graph, folder) > self._report.added + self._report.unchanged:
            for page in files.online_paths(self._graph, folder):
                if missing := [path for path in page if not os.path.exists(from_text(path))]:  # noqa: PTH110
                    files.set_offline(self._graph, missing)
        self._report.offline = files.count_offline(self._graph, folder)
