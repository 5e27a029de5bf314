"""The numbered lines of a file that may be huge, gzipped, damaged, or no text at all."""

import gzip
import io
import re
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from scenestore.errors import InputError
from scenestore.paths import to_text

_NO_TEXT = re.compile("[\0\ud800-\udfff]")


class Failure(NamedTuple):
    """A row that cannot be stored."""

    line: int
    reason: str


Line = tuple[int, str]


class Lines:
    """Iterating reads the file from its start. ``share`` is how much of it has been read."""

    def __init__(self, path: Path, limit: int) -> None:
        self.path, self.name, self.limit = path, to_text(path), limit
        self._file: io.BufferedReader | None = None
        self.characters = 0
        if not path.is_file():
            problem = "is not a file" if path.exists() else "does not exist"
            raise InputError(f"{self.name} {problem}. Name a file of facts.")
        self._size = path.stat().st_size

    @property
    def share(self) -> float:
        return self._file.tell() / self._size if self._file and not self._file.closed and self._size else 1

    def __iter__(self) -> Iterator[Line | Failure]:
        number, limit = 0, self.limit
        try:
            with self.path.open("rb") as self._file:
                unpacked = gzip.GzipFile(fileobj=self._file) if self.path.suffix.lower() == ".gz" else self._file
                text = io.TextIOWrapper(unpacked, encoding="utf-8-sig", errors="surrogateescape")
                while line := text.readline(limit + 1):
                    number += 1
                    self.characters += len(line)
                    if len(line) > limit and not line.endswith("\n"):
                        reason = f"it is longer than the limit of {limit:,} characters (SCENESTORE_MAX_LINE_CHARACTERS)"
                        yield Failure(number, reason)
                        while line and not line.endswith("\n"):
                            line = text.readline(limit)
                    elif ("\0" in line or not line.isascii()) and _NO_TEXT.search(line):
                        yield Failure(number, "it is not UTF-8 text; save the file as CSV or TSV in UTF-8")
                    elif not line.isspace():
                        yield number, line.removesuffix("\n")
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise InputError(
                f"{self.name} is cut short or damaged after line {number:,} ({error}). Get a whole copy, and import it."
            ) from error
        except OSError as error:
            raise InputError(f"Cannot read {self.name}: {error.strerror}.") from error
