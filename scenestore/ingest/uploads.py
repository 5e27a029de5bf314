"""Photos that were handed to the store itself. They are kept in its folder, and wait there to be ingested."""

import re
import secrets
import tempfile
import threading
from collections.abc import Callable
from datetime import date
from itertools import count
from pathlib import Path
from typing import IO

from scenestore.errors import InputError, StoreError
from scenestore.ingest.folders import PICTURE_ENDINGS
from scenestore.ingest.report import IngestReport
from scenestore.paths import to_text
from scenestore.settings import Settings

CHUNK = 2**20
# File systems allow 255 bytes a name.
LONGEST_NAME_BYTES = 200
_UNSAFE = re.compile(r'[\x00-\x1f\x7f<>:"|?*\ud800-\udfff]')

Progress = Callable[[IngestReport], None]


def safe_name(name: str) -> str:
    """The last part of a path, as a name that any file system takes and that hides no file."""
    last = _UNSAFE.sub("_", re.split(r"[\\/]", name)[-1]).strip(". ")
    return last.encode()[-LONGEST_NAME_BYTES:].decode(errors="ignore").lstrip(".") or "_"


class Uploads:
    """``ingest`` stores a folder's photos in this process. Those that arrive between two ingests share a folder."""

    def __init__(self, settings: Settings, ingest: Callable[[Path, Progress], IngestReport]) -> None:
        self._settings, self._ingest = settings, ingest
        self.folder = settings.home / "uploads"
        # An empty file for each folder that waits, so that it outlives a restart and no other is ingested again.
        self._marks = settings.home / "uploads-waiting"
        self._lock = threading.Lock()
        self._batch: str | None = None

    def add(self, name: str, content: IO[bytes]) -> Path:
        """Keep a photo. No upload replaces another."""
        name = safe_name(name)
        if Path(name).suffix.lower() not in PICTURE_ENDINGS:
            raise InputError(
                f"{name} is not a photo or video, by its ending. Upload JPEG, PNG, HEIC, RAW or MP4 files."
            )
        try:
            self._marks.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=".upload", dir=self._settings.home) as scratch:
                self._copy(content, Path(scratch, name))
                return self._keep(Path(scratch, name))
        except OSError as error:
            raise StoreError(f"Cannot keep {name} in {to_text(self.folder)}: {error.strerror}.") from error

    def waiting(self) -> int:
        return sum(path.is_file() for mark in self._marks.glob("*") for path in (self.folder / mark.name).rglob("*"))

    def ingest(self, progress: Progress = lambda _: None) -> list[IngestReport]:
        """Store the photos that wait, and return a report for each of their folders."""
        with self._lock:
            self._batch, marks, reports = None, sorted(self._marks.glob("*")), []
        for mark in marks:
            if (self.folder / mark.name).is_dir():
                reports.append(self._ingest(self.folder / mark.name, progress))
            mark.unlink(missing_ok=True)
        return reports

    def _keep(self, file: Path) -> Path:
        with self._lock:
            self._batch = self._batch or f"{date.today()}-{secrets.token_hex(3)}"
            batch = self.folder / self._batch
            places = (batch / file.name if turn == 1 else batch / str(turn) / file.name for turn in count(1))
            path = next(path for path in places if not path.exists())
            path.parent.mkdir(parents=True, exist_ok=True)
            (self._marks / self._batch).touch()
            return file.replace(path)

    def _copy(self, content: IO[bytes], target: Path) -> None:
        most = self._settings.max_upload_megabytes
        with target.open("wb") as file:
            while chunk := content.read(CHUNK):
                if file.tell() + len(chunk) > most * 10**6:
                    raise InputError(f"{target.name} is past the limit of {most} MB. Ingest its folder instead.")
                file.write(chunk)
            if not file.tell():
                raise InputError(f"{target.name} is empty. Send the photo's bytes.")
