"""Finds the photos and archives under a folder, and accounts for everything else in it."""

import os
import stat
from collections import deque
from collections.abc import Iterator, Sequence
from pathlib import Path

from scenestore.errors import MissingFolderError
from scenestore.ingest.folders import IRREGULAR, JUNK_FOLDER, LEFT_OUT, Entry, Folder, Refusal, is_junk, sort_files
from scenestore.ingest.folders import PHOTO_ENDINGS as PHOTO_ENDINGS
from scenestore.ingest.patterns import Patterns, as_folder
from scenestore.paths import to_text
from scenestore.settings import Settings

_OWN = Refusal("part of the store itself")
_LISTED = Refusal("a link to what is already listed")


def own_folders(settings: Settings) -> list[Path]:
    return [settings.home, settings.cache]


def walk(root: Path, patterns: Patterns, own: Sequence[Path] = ()) -> Iterator[Folder]:
    """The folders at and under ``root``, with each file in one of them. The folders ``own`` are left out.

    A folder comes before those in it, and names are in order. Links come last of all, in folders of their own, so that
    a photo is found under its real path if it has one. Paths start with ``root`` as it was given.
    """
    try:
        status = root.stat()
    except OSError as error:
        raise MissingFolderError(
            f"Cannot read {to_text(root)}: {error.strerror}. Check the path, and that its drive is mounted."
        ) from error
    return _Walk(root, patterns, own).folders() if stat.S_ISDIR(status.st_mode) else iter([_one_file(root, patterns)])


def _one_file(file: Path, patterns: Patterns) -> Folder:
    sidecars = [name + ending for name in (file.name, file.stem) for ending in (".xmp", ".XMP")]
    names = dict.fromkeys([file.name, *sidecars])
    folder = sort_files(as_folder(file.parent), names, lambda name: _examine(file.with_name(name)), patterns)
    folder.refused = [(path, refusal) for path, refusal in folder.refused if path == str(file)]
    return folder


class _Walk:
    """Places are told apart by their real paths, because network drives make up inode numbers."""

    def __init__(self, root: Path, patterns: Patterns, own: Sequence[Path]) -> None:
        self._root, self._real_root, self._patterns = as_folder(root), _real(root), patterns
        # A folder that was asked for by name is walked even when it lies inside one of the store's.
        self._own = tuple(real for real in map(_real, own) if not self._is_above(real))
        # The path by which each real folder was entered.
        self._entered: dict[str, str] = {}
        self._folder_links: deque[str] = deque()
        self._file_links: list[Folder] = []

    def folders(self) -> Iterator[Folder]:
        yield from self._tree(self._root, self._real_root)
        while self._folder_links:
            link = self._folder_links.popleft()
            if self._is_above(real := _real(link)):
                yield _refused(link, Refusal("a link to a folder above the archive"))
            else:
                yield from self._tree(link, real)
        linked: set[str] = set()
        for folder in self._file_links:
            for name in [*folder.photos, *folder.archives]:
                real = os.path.realpath(folder.path + name)
                if real in linked or self._was_listed(real):
                    folder.refuse(name, _LISTED)
                elif real.startswith(self._own):
                    folder.refuse(name, _OWN)
                linked.add(real)
            yield folder

    def _is_above(self, real: str) -> bool:
        return real != self._real_root and self._real_root.startswith(real)

    def _was_listed(self, real_file: str) -> bool:
        place, name = os.path.split(real_file)
        if (path := self._entered.get(as_folder(place))) is None:
            return False
        return not sort_files(path, [name], lambda _: (0, 0, 0), self._patterns).refused

    def _tree(self, top: str, real_top: str) -> Iterator[Folder]:
        waiting = [(top, real_top)]
        while waiting:
            path, real = waiting.pop()
            if real.startswith(self._own) or real in self._entered:
                yield _refused(path, _LISTED if real in self._entered else _OWN)
                continue
            try:
                with os.scandir(path) as listing:
                    entries = {entry.name: entry for entry in listing}
            except OSError as error:
                yield _refused(path, Refusal(f"cannot list the folder: {error.strerror}", fails=True))
                continue
            self._entered[real] = path
            folder, below = self._sort(path, entries)
            yield folder
            waiting += [(path + name + os.sep, real + name + os.sep) for name in reversed(below)]

    def _sort(self, path: str, entries: dict[str, os.DirEntry[str]]) -> tuple[Folder, list[str]]:
        """The folder without its links, and the names of the folders to enter."""
        files: list[str] = []
        folders: list[str] = []
        links = {}
        for name in sorted(entries):
            entry = entries[name]
            try:
                if entry.is_file(follow_symlinks=False):
                    files.append(name)
                    continue
                links[name] = entry.is_symlink()
                (folders if entry.is_dir() else files).append(name)
            except OSError:
                # A link that loops or leads somewhere forbidden; examining it gives the reason.
                files.append(name)
        folder, below = sort_files(path, files, lambda name: _examine(entries[name]), self._patterns), []
        for name in folders:
            if is_junk(name) or not self._patterns.enters(path + name + os.sep):
                folder.refuse(name, JUNK_FOLDER if is_junk(name) else LEFT_OUT)
            elif links[name]:
                self._folder_links.append(path + name + os.sep)
            else:
                below.append(name)
        photos, archives = (
            {name: kind.pop(name) for name in links if name in kind} for kind in (folder.photos, folder.archives)
        )
        if photos or archives:
            self._file_links.append(Folder(path, photos, archives, sidecars=folder.sidecars))
        return folder, below


def _refused(folder: str, refusal: Refusal) -> Folder:
    return Folder(folder, refused=[(folder.removesuffix(os.sep), refusal)])


def _real(folder: str | Path) -> str:
    # Path.resolve raises on a link that loops.
    return as_folder(os.path.realpath(folder))


def _examine(file: os.DirEntry[str] | Path) -> Entry | Refusal:
    try:
        status = file.stat()
    except OSError as error:
        what = "follow the link" if os.path.islink(file) else "read the file"  # noqa: PTH114 (Path.is_symlink may raise)
        return Refusal(f"cannot {what}: {error.strerror}", fails=True)
    return (status.st_size, status.st_mtime_ns, status.st_ctime_ns) if stat.S_ISREG(status.st_mode) else IRREGULAR
