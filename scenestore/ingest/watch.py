"""Tells when the photos of a folder have changed. It looks for itself, since a network drive sends no events."""

import hashlib
import logging
import time
from collections.abc import Iterator
from pathlib import Path

from scenestore.errors import MissingFolderError
from scenestore.ingest.patterns import Patterns
from scenestore.ingest.scan import Selection
from scenestore.ingest.walk import own_folders, walk
from scenestore.paths import to_text
from scenestore.settings import Settings

# The pause between two looks is this long, or this many times as long as a look, so that a drive is mostly left alone.
PAUSE_SECONDS = 2.0
PAUSE_FACTOR = 5
# A folder that is being filled never settles, and is ingested after this many looks all the same.
MOST_UNSETTLED_LOOKS = 15
# A drive that failed for a moment during an ingest leaves no trace to be seen, so a quiet folder is tried again too.
RETRY_SECONDS = 3600.0

log = logging.getLogger(__name__)


def changes(root: Path, selection: Selection, settings: Settings) -> Iterator[None]:
    """Yields at once, and then whenever files have changed and stayed so for a look. It never ends.

    Each look is compared with the one before the last yield, so what changes meanwhile is not lost.
    """
    patterns = Patterns(root, *selection)

    def look() -> tuple[bytes | None, float]:
        started = time.monotonic()
        return _digest(root, patterns, settings), max(PAUSE_SECONDS, PAUSE_FACTOR * (time.monotonic() - started))

    seen, pause = look()
    while True:
        yield
        taken, unsettled, retry = seen, 0, time.monotonic() + RETRY_SECONDS
        while True:
            time.sleep(pause)
            before, (seen, pause) = seen, look()
            if seen is None:
                if before is not None:
                    log.warning(f"{to_text(root)} cannot be read. If its drive is not mounted, mount it. Waiting.")
                taken = None
            elif seen != taken or time.monotonic() >= retry:
                unsettled += 1
                if seen == before or unsettled >= MOST_UNSETTLED_LOOKS:
                    break


def _digest(root: Path, patterns: Patterns, settings: Settings) -> bytes | None:
    """Of the names, sizes and times of all that an ingest would open. None if the folder is not there."""
    digest = hashlib.sha256()
    try:
        for folder in walk(root, patterns, own_folders(settings)):
            failed = [path for path, refusal in folder.refused if refusal.fails]
            if folder.photos or folder.archives or failed:
                digest.update(ascii((folder.path, folder.photos, folder.archives, folder.sidecars, failed)).encode())
    except MissingFolderError:
        return None
    return digest.digest()
