"""Finds the photos under a folder, and accounts for everything else in it."""

import os
import stat
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from scenestore.errors import InputError
from scenestore.paths import to_text

# What a camera writes beside a RAW file.
_DEVELOPED = frozenset({".jpg", ".jpeg", ".jpe", ".heic", ".heif", ".hif"})
_RAW = frozenset(
    {".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".fff", ".iiq", ".kdc", ".mef", ".mos"}
    | {".mrw", ".nef", ".nrw", ".orf", ".pef", ".raf", ".raw", ".rw2", ".rwl", ".sr2", ".srf", ".srw"}
)
PHOTO_ENDINGS = _DEVELOPED | _RAW | {".jfif", ".mpo", ".png", ".avif", ".webp", ".tif", ".tiff", ".gif", ".bmp"}

_SYSTEM_FOLDERS = frozenset(
    {"@eadir", "#recycle", "#snapshot", "@recycle", "@recently-snapshot", "$recycle.bin", "recycler"}
    | {"__macosx", "lost+found", "system volume information"}
)


@dataclass(frozen=True, slots=True)
class Found:
    path: Path
    size: int
    modified_ns: int
    # The XMP files beside it that describe it.
    sidecars: tuple["Found", ...] = ()


@dataclass(frozen=True, slots=True)
class Skipped:
    path: Path
    reason: str


@dataclass(frozen=True, slots=True)
class Unreadable:
    path: Path
    reason: str


Item = Found | Skipped | Unreadable


def walk(root: Path, exclude: Sequence[Path] = ()) -> Iterator[Item]:
    """One item for each file under ``root``, and one for each folder that is not entered.

    A folder's files come first, by name, then its folders. Links come last of all, so that a photo is found
    under its real path if it has one. Paths start with ``root`` as it was given.
    """
    try:
        status = root.stat()
    except OSError as error:
        raise InputError(
            f"Cannot read {to_text(root)}: {error.strerror}. Check the path, and that its drive is mounted."
        ) from error
    if stat.S_ISDIR(status.st_mode):
        return _Walk(root, exclude).items()
    return iter([_refusal(root) or _with_sidecars(_examine(root), _sidecar_names(root))])


class _Walk:
    """Places are told apart by their real paths, because network drives make up inode numbers."""

    def __init__(self, root: Path, exclude: Sequence[Path]) -> None:
        self._root, self._real_root = root, _real(root)
        # A folder that was asked for by name is walked even when it lies inside an excluded one.
        self._excluded = {_real(path) for path in exclude} - set(self._real_root.parents)
        self._entered: set[Path] = set()
        self._folder_links: deque[Path] = deque()
        self._file_links: list[Path] = []

    def items(self) -> Iterator[Item]:
        yield from self._tree(self._root, self._real_root)
        while self._folder_links:
            link = self._folder_links.popleft()
            real = _real(link)
            if real in self._real_root.parents:
                yield Skipped(link, "a link to a folder above the archive")
            elif self._is_excluded(real):
                yield Skipped(link, "an excluded folder")
            else:
                yield from self._tree(link, real)
        linked: set[Path] = set()
        for link in self._file_links:
            real = _real(link)
            item = _with_sidecars(_examine(link), _sidecar_names(link))
            if isinstance(item, Found):
                if real in linked or (real.parent in self._entered and not _refusal(real)):
                    item = Skipped(link, "a link to a photo that is already listed")
                elif self._is_excluded(real):
                    item = Skipped(link, "a link into an excluded folder")
            linked.add(real)
            yield item

    def _is_excluded(self, real: Path) -> bool:
        return any(real.is_relative_to(folder) for folder in self._excluded)

    def _tree(self, top: Path, real_top: Path) -> Iterator[Item]:
        waiting = [(top, real_top)]
        while waiting:
            folder, real = waiting.pop()
            if real in self._excluded:
                yield Skipped(folder, "an excluded folder")
                continue
            if real in self._entered:
                yield Skipped(folder, "a link to a folder that is already listed")
                continue
            try:
                with os.scandir(folder) as listing:
                    entries = sorted(listing, key=lambda entry: entry.name)
            except OSError as error:
                yield Unreadable(folder, f"cannot list the folder: {error.strerror}")
                continue
            self._entered.add(real)
            below: list[str] = []
            yield from self._files(folder, entries, below)
            waiting += [(folder / name, real / name) for name in reversed(below)]

    def _files(self, folder: Path, entries: list[os.DirEntry[str]], below: list[str]) -> Iterator[Item]:
        """The folder's own files. The names of its folders are added to ``below``."""
        paths = [folder / entry.name for entry in entries]
        developed = {path.stem.lower(): path for path in paths if path.suffix.lower() in _DEVELOPED}
        sidecars = defaultdict(list)
        for path in paths:
            if path.suffix.lower() == ".xmp":
                # A RAW file's sidecar serves the pair.
                described = Path(path.stem.lower())
                sidecars[described.stem if described.suffix in _RAW else described.name].append(path)
        for entry, path in zip(entries, paths, strict=True):
            try:
                is_link, is_folder = entry.is_symlink(), entry.is_dir()
            except OSError:
                # A link that loops or leads somewhere forbidden; examining it gives the reason.
                is_link, is_folder = True, False
            if is_folder:
                if entry.name.startswith(".") or entry.name.lower() in _SYSTEM_FOLDERS:
                    yield Skipped(path, "a hidden, system or trash folder")
                elif is_link:
                    self._folder_links.append(path)
                else:
                    below.append(entry.name)
            elif refusal := _refusal(path):
                yield refusal
            elif path.suffix.lower() in _RAW and _has_content(developed.get(path.stem.lower())):
                yield Skipped(path, "the RAW half of a pair")
            elif is_link:
                self._file_links.append(path)
            else:
                names = (path.name.lower(), path.stem.lower())
                yield _with_sidecars(_examine(path), (one for name in names for one in sidecars.get(name, ())))


def _sidecar_names(photo: Path) -> list[Path]:
    """For a photo whose folder has not been listed."""
    return [photo.with_name(name + ending) for name in (photo.name, photo.stem) for ending in (".xmp", ".XMP")]


def _with_sidecars(item: Item, paths: Iterable[Path]) -> Item:
    sidecars = tuple(found for found in map(_examine, paths) if isinstance(found, Found))
    return replace(item, sidecars=sidecars) if sidecars and isinstance(item, Found) else item


def _real(path: Path) -> Path:
    # Path.resolve raises on a link that loops.
    return Path(os.path.realpath(path))


def _refusal(path: Path) -> Skipped | None:
    if path.name.startswith("."):
        return Skipped(path, "a hidden file")
    return None if path.suffix.lower() in PHOTO_ENDINGS else Skipped(path, "not a photo")


def _has_content(path: Path | None) -> bool:
    return path is not None and isinstance(item := _examine(path), Found) and item.size > 0


def _examine(path: Path) -> Item:
    try:
        status = path.stat()
    except OSError as error:
        what = "follow the link" if os.path.islink(path) else "read the file"  # noqa: PTH114 (Path.is_symlink may raise)
        return Unreadable(path, f"cannot {what}: {error.strerror}")
    if not stat.S_ISREG(status.st_mode):
        return Skipped(path, "not a regular file")
    return Found(path, status.st_size, status.st_mtime_ns)
