"""Scene lines: one scene a line, as JSON."""

import gzip
import json
import zlib
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path
from typing import Any, TextIO

from scenestore.errors import InputError
from scenestore.scene import Scene

# One pixel of a photo 50 pixels wide: as far as rounding can push a box over the edge.
_ROUNDING = 0.02
# No detector's box in 0..1 overshoots by a whole photo.
_SURELY_PIXELS = 2


def read_lines(path: Path) -> Iterator[tuple[Scene, dict[str, Any]]]:
    """Each scene of a ``.jsonl`` or ``.jsonl.gz`` file, with its line as it was written."""
    with opened(path) as file:
        for number, data in enumerate(file, 1):
            try:
                text = data.decode("utf-8-sig").strip()
                if not text:
                    continue
                line = json.loads(text)
                scene = scene_from_line(line)
            except UnicodeDecodeError as error:
                raise InputError(f"{path}, line {number}: not UTF-8 text. Save the file as UTF-8.") from error
            except json.JSONDecodeError as error:
                raise InputError(
                    f"{path}, line {number}, column {error.colno}: not JSON ({error.msg}). "
                    "Write each scene as one JSON object on one line."
                ) from error
            except (InputError, ValueError, RecursionError) as error:
                raise InputError(f"{path}, line {number}: {error}.") from error
            yield scene, line


def write_lines(scenes: Iterable[Scene], file: TextIO) -> int:
    """Write to an open text file, and return the number of scenes."""
    count = 0
    for scene in scenes:
        file.write(json.dumps(scene.to_line()) + "\n")
        count += 1
    return count


@contextmanager
def opened(path: Path) -> Iterator[BufferedIOBase]:
    """A file's bytes, unpacked if its name ends in ``.gz``. A failure to read them is an ``InputError``."""
    try:
        with gzip.open(path) if path.suffix.lower() == ".gz" else path.open("rb") as file:
            yield file
    except (gzip.BadGzipFile, EOFError, zlib.error) as error:
        raise InputError(f"{path} is cut short or is not a gzip file. Copy or download it again.") from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from error


def scene_from_line(line: Any) -> Scene:
    """``Scene.from_line``, forgiving boxes that rounding pushed over the edge."""
    if not isinstance(line, dict):
        raise InputError(f"expected a JSON object, but got {json.dumps(line)[:40]}")
    if isinstance(line.get("objects"), list):
        line = {**line, "objects": [_inside(thing, index) for index, thing in enumerate(line["objects"])]}
    return Scene.from_line(line)


def _inside(thing: Any, index: int) -> Any:
    try:
        box = thing["box"]
        low, high = min(box), max(box)
        if not (low < 0 or high > 1):
            return thing
    except (KeyError, TypeError, ValueError):
        # No box, or a malformed one, which the scene's own checks describe.
        return thing
    if high > _SURELY_PIXELS:
        raise InputError(f"objects.{index}.box: {box} is in pixels; divide x by the width and y by the height")
    if low < -_ROUNDING or high > 1 + _ROUNDING:
        raise InputError(f"objects.{index}.box: {box} reaches outside the photo; clip it to 0..1")
    return {**thing, "box": [0 if value < 0 else 1 if value > 1 else value for value in box]}
