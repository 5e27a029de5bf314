"""Photos that were handed to the store itself. They are kept in its folder, and wait there to be ingested."""

import hashlib
import re
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import IO

from scenestore.errors import InputError, StoreError
from scenestore.ingest.report import IngestReport
from scenestore.ingest.walk import PHOTO_ENDINGS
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
    """``ingest`` stores, in this process, the photos of a folder whose paths fit some patterns."""

    def __init__(self, settings: Settings, ingest: Callable[[Path, Progress, list[str]], IngestReport]) -> None:
        self._settings, self._ingest = settings, ingest
        self.folder = settings.home / "uploads"
        # An empty file for each upload that waits, so that one outlives a restart and a forgotten one stays forgotten.
        self._marks = self.folder / ".waiting"

    def add(self, name: str, content: IO[bytes]) -> Path:
        """Keep a photo, in a folder named for its content: no upload replaces another."""
        name = safe_name(name)
        if Path(name).suffix.lower() not in PHOTO_ENDINGS:
            raise InputError(f"{name} is not a photo, by its ending. Upload JPEG, PNG, HEIC, TIFF or RAW files.")
        try:
            self._marks.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(prefix=".", dir=self.folder) as scratch:
                unfinished = Path(scratch, name)
                path = self.folder / self._copy(content, unfinished) / name
                path.parent.mkdir(exist_ok=True)
                if not path.exists():
                    unfinished.replace(path)
            (self._marks / path.parent.name).touch()
        except OSError as error:
            raise StoreError(f"Cannot keep {name} in {to_text(self.folder)}: {error.strerror}.") from error
        return path

    def waiting(self) -> int:
        return len(list(self._marks.glob("*")))

    def ingest(self, progress: Progress = lambda _: None) -> IngestReport:
        """Store the photos that wait."""
        marks = list(self._marks.glob("*"))
        report = self._ingest(self.folder, progress, [f"{mark.name}/*" for mark in marks]) if marks else IngestReport()
        for mark in marks:
            mark.unlink(missing_ok=True)
        return report

    def _copy(self, content: IO[bytes], target: Path) -> str:
        digest, most = hashlib.sha256(), self._settings.max_upload_megabytes
        with target.open("wb") as file:
            while chunk := content.read(CHUNK):
                if file.tell() + len(chunk) > most * 10**6:
                    raise InputError(f"{target.name} is past the limit of {most} MB. Ingest its folder instead.")
                digest.update(chunk)
                file.write(chunk)
            if not file.tell():
                raise InputError(f"{target.name} is empty. Send the photo's bytes.")
        return digest.hexdigest()[:16]
