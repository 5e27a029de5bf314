"""Which paths an ingest takes, by patterns as in ``.gitignore``."""

import os
import unicodedata
from collections.abc import Sequence
from pathlib import Path

from pathspec import GitIgnoreSpec

from scenestore.errors import InputError


def as_folder(path: str | Path) -> str:
    """The start of every path under this one."""
    return str(path).removesuffix(os.sep) + os.sep


class Patterns:
    """Paths are whole, and lie at or under ``root``. That of a folder ends in a separator."""

    def __init__(self, root: Path, include: Sequence[str] = (), exclude: Sequence[str] = ()) -> None:
        self._top, self._name = as_folder(root), root.name
        self._include, self._exclude = (_compile(given) if given else None for given in (include, exclude))

    def __bool__(self) -> bool:
        return self._include is not None or self._exclude is not None

    def enters(self, folder: str) -> bool:
        return self._exclude is None or folder == self._top or not self._exclude.match_file(self._relative(folder))

    def takes(self, file: str) -> bool:
        """For a file whose folder is entered."""
        return self.enters(file) and (self._include is None or self._include.match_file(self._relative(file)))

    def reaches(self, folder: str) -> bool:
        """Whether a folder and all those above it are entered."""
        ends = (end for end in range(len(self._top), len(folder)) if folder[end] == os.sep)
        return self._exclude is None or all(self.enters(folder[: end + 1]) for end in ends)

    def _relative(self, path: str) -> str:
        return _fold(path[len(self._top) :] or self._name)


def _compile(patterns: Sequence[str]) -> GitIgnoreSpec:
    # A shell's completion writes ./a for what a .gitignore calls /a.
    lines = [_fold(pattern.removeprefix(".") if pattern.startswith("./") else pattern) for pattern in patterns]
    for given, line in zip(patterns, lines, strict=True):
        try:
            usable = any(pattern.include is not None for pattern in GitIgnoreSpec.from_lines([line]).patterns)
        except ValueError:
            usable = False
        if not usable:
            raise InputError(f"{given!r} is not a pattern. Write it as in a .gitignore, such as '*.png' or 'drafts/'.")
    return GitIgnoreSpec.from_lines(lines)


def _fold(text: str) -> str:
    # macOS stores accents apart from their letters, and the library's wildcards stop at a newline.
    return unicodedata.normalize("NFC", text).lower().replace("\n", " ")
