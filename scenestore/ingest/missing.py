"""Marks the stored files that a walk did not meet as offline, and says what to do about them."""

import os
import shlex
from collections import Counter
from functools import cache
from pathlib import Path

from scenestore.ingest.archives import archive_of
from scenestore.ingest.folders import Folder
from scenestore.ingest.patterns import Patterns, as_folder
from scenestore.ingest.report import IngestReport
from scenestore.ingest.streams import batches
from scenestore.paths import from_text, to_text
from scenestore.store import files, listings
from scenestore.store.connection import Graph

MOST_FOLDERS_NAMED = 10
PATHS_A_WRITE = 1000


class Missing:
    """Is told what one walk meets. Its paths are the store's text."""

    def __init__(self, root: Path, patterns: Patterns, graph: Graph) -> None:
        self._root, self._patterns, self._graph = root, patterns, graph
        self._top = to_text(as_folder(root))
        self._archives: set[Path] = set()
        # For each folder that was met, the names of its stored files that were not. A folder may come in parts.
        self._unmet: dict[str, list[str]] = {}

    def meet(self, folder: Folder, listing: listings.Listing) -> None:
        path = to_text(folder.path)
        if path.startswith(self._top):
            online = (name for state, stamps in listing.items() if not state.offline for name in stamps)
            unmet = (name for name in self._unmet.get(path, online) if name not in folder.photos)
            self._unmet[path] = [name for name in unmet if str(from_text(name)) not in folder.photos]

    def meet_archive(self, path: Path) -> None:
        """Its members were all met, so any other is gone."""
        self._archives.add(path)

    def mark(self, report: IngestReport) -> None:
        unvisited = [
            row["id"]
            for row in listings.under(self._graph, self._top)
            if row["id"] not in self._unmet and row["files"] > row["offline"] and self._reaches(row["id"])
        ]
        unmet = [folder + name for folder, names in self._unmet.items() for name in names]
        unmet += listings.online_paths(self._graph, unvisited)
        for paths in batches(filter(self._is_gone, unmet), PATHS_A_WRITE):
            files.set_offline(self._graph, paths)
        listings.catch_up(self._graph)
        offline = {row["id"]: row["offline"] for row in listings.under(self._graph, self._top) if row["offline"]}
        report.offline, report.warnings = sum(offline.values()), self._warnings(offline)

    def _reaches(self, folder: str) -> bool:
        return not self._patterns or self._patterns.reaches(as_folder(from_text(folder)))

    def _is_gone(self, text: str) -> bool:
        path = from_text(text)
        if self._patterns and not (self._reaches(listings.split(text)[0]) and self._patterns.takes(str(path))):
            return False
        try:
            # It may have been skipped, or stored by another writer since its folder was read.
            path.stat()
        except OSError:
            archive = archive_of(path)
            return archive is None or archive in self._archives
        return False

    def _warnings(self, offline: dict[str, int]) -> list[str]:
        bare, condition = Counter[Path](), cache(_condition)
        for folder, count in offline.items():
            path = from_text(folder)
            places = (place for place in [*reversed(path.parents), path] if place.is_relative_to(self._root))
            if top := next(filter(condition, places), None):
                bare[top] += count
        named = bare.most_common(MOST_FOLDERS_NAMED)
        warnings = [
            f"{to_text(top)} is {condition(top)}, but {count:,} stored {'photo' if count == 1 else 'photos'} came from "
            "it. If the drive is not mounted, mount it; "
            f"if {'it is' if count == 1 else 'they are'} gone, run: scenestore forget {shlex.quote(to_text(top))}"
            for top, count in named
        ]
        if others := sum(offline.values()) - sum(count for _, count in named):
            warnings.append(
                f"Stored files that are missing from {to_text(self._root)}{' besides' * bool(named)}: {others:,}. "
                "They are marked offline, and their scenes are kept. To remove one, run: scenestore forget PATH"
            )
        return warnings


def _condition(folder: Path) -> str:
    try:
        with os.scandir(folder) as entries:
            # A file manager leaves hidden files in a mount point.
            return "empty" if all(entry.name.startswith(".") for entry in entries) else ""
    except FileNotFoundError:
        return "missing"
    except OSError:
        return ""
