"""File names as text that a graph and JSON can hold, and back without loss; and files that are written whole.

A name is bytes, and need not be UTF-8. Each stray byte stands in the text as one private-use character.
"""

import os
import re
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from scenestore.errors import InputError

# The last plane's private-use area, far from the part that macOS and icon fonts have taken.
_BYTE_ZERO = 0x10FE00
_STAND_IN = "\U0010fe80-\U0010feff"
# A name that really holds a stand-in has that character's own bytes escaped, so no two names share a text.
_NEEDS_ESCAPE = re.compile(f"[\udc80-\udcff{_STAND_IN}]")
_TO_SURROGATE = {_BYTE_ZERO + byte: 0xDC00 + byte for byte in range(0x80, 0x100)}


def to_text(path: str | os.PathLike[str]) -> str:
    """Valid Unicode for any name. An ordinary name is its own text, in whatever normal form it has."""
    return _NEEDS_ESCAPE.sub(_escape, os.fsencode(path).decode("utf-8", "surrogateescape"))


def from_text(text: str) -> Path:
    """The path that ``to_text`` made this text from."""
    return Path(os.fsdecode(text.translate(_TO_SURROGATE).encode("utf-8", "surrogateescape")))


def check_output(path: Path) -> None:
    """Refuse, before any work is done, a name that no file can be written to."""
    if path.is_dir() or not path.parent.is_dir():
        raise InputError(f"Cannot write {to_text(path)}. Name a file in a folder that exists.")


@contextmanager
def written_whole(path: Path) -> Iterator[Path]:
    """A place to write, with the same ending, which takes the place of ``path`` only if the block succeeds."""
    unfinished = path.with_name(f".{os.urandom(4).hex()}.{path.name}")
    try:
        yield unfinished
        unfinished.replace(path)
    finally:
        unfinished.unlink(missing_ok=True)


def _escape(match: re.Match[str]) -> str:
    return "".join(chr(_BYTE_ZERO + byte) for byte in match[0].encode("utf-8", "surrogateescape"))
