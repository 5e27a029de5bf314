"""Fetches the published CSKG into the cache folder, once."""

import gzip
import hashlib
import logging
import zlib
from collections.abc import Callable
from pathlib import Path

import pooch
from filelock import FileLock

from scenestore.errors import InputError
from scenestore.settings import Settings

CHUNK_BYTES = 2**16
HEADER = b"id\tnode1\trelation\tnode2\t"


class _Bar:
    """What pooch expects of a progress bar."""

    def __init__(self, progress: Callable[[int, int], None]) -> None:
        self._progress, self._done, self.total = progress, 0, 0

    def update(self, count: int) -> None:
        self._done += count
        self._progress(min(self._done, self.total or self._done), self.total)

    def reset(self) -> None:
        self._done = 0

    close = reset


def download_cskg(settings: Settings, progress: Callable[[int, int], None]) -> Path:
    """``progress`` is told bytes. Only a whole edge file is kept."""
    url = settings.cskg_url
    path = settings.cache / "knowledge" / hashlib.sha256(url.encode()).hexdigest()[:16] / "cskg.tsv.gz"
    path.parent.mkdir(parents=True, exist_ok=True)
    unfinished = path.with_suffix(".part")
    advice = "Try again, or download it yourself and run: scenestore knowledge import FILE"
    with FileLock(path.with_suffix(".lock")):
        if path.exists():
            return path
        logging.getLogger(__name__).info("Downloading CSKG to %s", path)
        try:
            pooch.HTTPDownloader(progressbar=_Bar(progress), chunk_size=CHUNK_BYTES)(url, unfinished, None)
            _check(unfinished)
            unfinished.replace(path)
        except (EOFError, zlib.error, gzip.BadGzipFile) as error:
            raise InputError(f"What {url} sent is not a whole CSKG file ({error}). {advice}") from error
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot download CSKG from {url} ({error}). {advice}") from error
        finally:
            unfinished.unlink(missing_ok=True)
    return path


def _check(path: Path) -> None:
    """CSKG's makers publish no checksum, but gzip ends with one of its own."""
    with gzip.open(path) as file:
        if file.read(len(HEADER)) != HEADER:
            raise gzip.BadGzipFile("it lacks CSKG's header")
        while file.read(CHUNK_BYTES):
            pass
