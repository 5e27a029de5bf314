"""What differs from one worker's machine to the next: its name, and where it finds the archive."""

import os
import socket
from collections.abc import Mapping
from pathlib import Path


def default_name() -> str:
    return f"{socket.gethostname()}-{os.getpid()}"


def mounted(path: Path, mounts: Mapping[Path, Path]) -> Path:
    """``path`` on this machine, by the nearest of the ``mounts`` above it."""
    there = next((folder for folder in (path, *path.parents) if folder in mounts), None)
    return path if there is None else mounts[there] / path.relative_to(there)


def unreadable(path: Path) -> str | None:
    """Why this machine cannot open a file, or the zip or tar file that holds it."""
    try:
        os.close(os.open(path, os.O_RDONLY))
    except NotADirectoryError:
        return unreadable(path.parent)
    except OSError as error:
        return error.strerror or str(error)
    return None
