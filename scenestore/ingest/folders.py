"""Sorts the files of one folder, on a disk or in an archive, into photos and all else."""

import os
from collections import defaultdict
from collections.abc import Callable, Iterable
from contextlib import suppress
from dataclasses import dataclass, field
from pathlib import Path

from scenestore.errors import InputError
from scenestore.ingest.patterns import Patterns
from scenestore.paths import to_text

# What a camera writes beside a RAW file.
_DEVELOPED = frozenset({".jpg", ".jpeg", ".jpe", ".heic", ".heif", ".hif"})
RAW_ENDINGS = frozenset(
    {".3fr", ".arw", ".cr2", ".cr3", ".crw", ".dcr", ".dng", ".erf", ".fff", ".iiq", ".kdc", ".mef", ".mos"}
    | {".mrw", ".nef", ".nrw", ".orf", ".pef", ".raf", ".raw", ".rw2", ".rwl", ".sr2", ".srf", ".srw"}
)
PHOTO_ENDINGS = _DEVELOPED | RAW_ENDINGS | {".jfif", ".mpo", ".png", ".avif", ".webp", ".tif", ".tiff", ".gif", ".bmp"}
# TypeScript has these too.
SHARED_ENDINGS = frozenset({".ts", ".mts"})
CLIP_ENDINGS = SHARED_ENDINGS | frozenset(
    {".mp4", ".m4v", ".mov", ".3gp", ".3g2", ".mkv", ".webm", ".avi", ".m2ts", ".mpg", ".mpeg", ".wmv", ".flv", ".ogv"}
)
PICTURE_ENDINGS = PHOTO_ENDINGS | CLIP_ENDINGS
# Files that may be the lesser half of a pair.
HALF_ENDINGS = RAW_ENDINGS | {".mov"}
# Three seconds of a phone's video, with room to spare. A larger one beside a photo is a clip with its poster.
LIVE_PHOTO_BYTES = 10_000_000
ARCHIVE_ENDINGS = (".zip", ".tar", ".tar.gz", ".tgz", ".tar.bz2", ".tbz2", ".tbz", ".tar.xz", ".txz")
_OTHER_ARCHIVES = (".7z", ".rar", ".tar.zst", ".tzst")
_SYSTEM_FOLDERS = frozenset(
    {"@eadir", "#recycle", "#snapshot", "@recycle", "@recently-snapshot", "$recycle.bin", "recycler"}
    | {"__macosx", "lost+found", "system volume information"}
)

# A file's size, its modification time, and its status-change time or else its place in its archive.
# Plain tuples and text, since a rescan makes one for every file.
Entry = tuple[int, int, int]


@dataclass(frozen=True, slots=True)
class Refusal:
    """Why a file is not opened. It counts as skipped unless it ``fails``."""

    reason: str
    fails: bool = False


LEFT_OUT = Refusal("left out by a pattern")
JUNK_FOLDER = Refusal("a hidden, system or trash folder")
IRREGULAR = Refusal("not a regular file")
SIDECAR = Refusal("a sidecar")
_HIDDEN = Refusal("a hidden file")
NO_PHOTO = Refusal("not a photo")


@dataclass(slots=True)
class Folder:
    """``path`` ends in a separator. Each file is in one of ``photos``, with the clips, ``archives`` and ``refused``."""

    path: str
    photos: dict[str, Entry] = field(default_factory=dict)
    archives: dict[str, Entry] = field(default_factory=dict)
    # By whole path, since a folder that is not entered is among them.
    refused: list[tuple[str, Refusal]] = field(default_factory=list)
    # The XMP files that describe a photo, by the photo's name.
    sidecars: dict[str, dict[str, Entry]] = field(default_factory=dict)

    def __len__(self) -> int:
        return len(self.photos) + len(self.archives) + len(self.refused)

    def refuse(self, name: str, refusal: Refusal) -> None:
        self.photos.pop(name, None)
        self.archives.pop(name, None)
        self.refused.append((self.path + name, refusal))


def is_junk(folder_name: str) -> bool:
    return folder_name.startswith(".") or folder_name.lower() in _SYSTEM_FOLDERS


def ending(name: str) -> str:
    return name[name.rfind(".") :].lower()


def check_not_original(output: Path) -> None:
    """Refuse to write over a file of a kind that ingest reads, unless it is a picture that scenestore drew."""
    from scenestore.ingest.generated import is_generated

    with suppress(OSError):
        if output.is_file():
            with output.open("rb") as file:
                if is_generated(file):
                    return
    name = os.path.realpath(output).lower()
    if name.endswith((*PICTURE_ENDINGS, *ARCHIVE_ENDINGS, ".xmp")) and output.exists():
        raise InputError(f"{to_text(output)} may be an original, and those are never overwritten. Name a new file.")


def _stem(name: str) -> str:
    return name[: name.rfind(".")].lower()


def sort_files(
    path: str, names: Iterable[str], examine: Callable[[str], Entry | Refusal], patterns: Patterns
) -> Folder:
    """Only photos, archives and the photos' sidecars are examined."""
    folder, halves, sidecars, has_patterns = Folder(path), [], [], bool(patterns)
    for name in names:
        kind = ending(name)
        if name.startswith("."):
            folder.refuse(name, _HIDDEN)
        elif kind in PICTURE_ENDINGS:
            entry = LEFT_OUT if has_patterns and not patterns.takes(path + name) else examine(name)
            if isinstance(entry, Refusal):
                folder.refuse(name, entry)
                continue
            folder.photos[name] = entry
            if kind in HALF_ENDINGS:
                halves.append(name)
        elif kind == ".xmp":
            sidecars.append(name)
            folder.refuse(name, SIDECAR)
        elif name.lower().endswith(ARCHIVE_ENDINGS):
            entry = examine(name) if patterns.enters(path + name) else LEFT_OUT
            if isinstance(entry, Refusal):
                folder.refuse(name, entry)
            else:
                folder.archives[name] = entry
        elif name.lower().endswith(_OTHER_ARCHIVES):
            folder.refuse(name, Refusal("an archive that is neither zip nor tar with gzip, bzip2 or xz"))
        else:
            folder.refuse(name, NO_PHOTO)
    if halves:
        _pair(folder, halves)
    if sidecars:
        _attach(folder, sidecars, examine)
    return folder


def _pair(folder: Folder, halves: list[str]) -> None:
    developed = {_stem(name) for name, (size, _, _) in folder.photos.items() if size and ending(name) in _DEVELOPED}
    for name in (name for name in halves if _stem(name) in developed):
        if ending(name) in RAW_ENDINGS:
            folder.refuse(name, Refusal("the RAW half of a pair"))
        elif folder.photos[name][0] <= LIVE_PHOTO_BYTES:
            folder.refuse(name, Refusal("the moving half of a Live Photo"))


def _attach(folder: Folder, sidecars: list[str], examine: Callable[[str], Entry | Refusal]) -> None:
    about: dict[str, dict[str, Entry]] = defaultdict(dict)
    for name in sidecars:
        if not isinstance(entry := examine(name), Refusal):
            # A RAW file's sidecar serves the pair.
            described = _stem(name)
            about[_stem(described) if ending(described) in RAW_ENDINGS else described][name] = entry
    for name in folder.photos:
        if (own := about.get(name.lower(), {}) | about.get(_stem(name), {})) and ending(name) not in CLIP_ENDINGS:
            folder.sidecars[name] = own
