"""Files with a JSON object on each line: scene lines, phrases and questions."""

import gzip
import json
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from io import BufferedIOBase
from pathlib import Path
from typing import Any, TextIO, TypeVar

from scenestore.errors import InputError
from scenestore.scene import Scene

T = TypeVar("T")

# One pixel of a photo 50 pixels wide: as far as rounding can push a box over the edge.
_ROUNDING = 0.02
# No detector's box in 0..1 overshoots by a whole photo.
_SURELY_PIXELS = 2


def parse_lines(path: Path, parse: Callable[[Any], T], expected: str = "") -> Iterator[T]:
    """What ``parse`` makes of each line of a ``.jsonl`` or ``.jsonl.gz`` file.

    Where it fails, the error names the line, and gives ``expected`` or else the cause.
    """
    with opened(path) as file:
        for number, data in enumerate(file, 1):
            try:
                if not (text := data.decode("utf-8-sig").strip()):
                    continue
                found = parse(json.loads(text))
            except UnicodeDecodeError as error:
                raise InputError(f"{path}, line {number}: not UTF-8 text. Save the file as UTF-8.") from error
            except json.JSONDecodeError as error:
                raise InputError(
                    f"{path}, line {number}, column {error.colno}: not JSON ({error.msg}). "
                    "Write one whole JSON object on each line."
                ) from error
            except (InputError, ValueError, TypeError, LookupError, AttributeError, RecursionError) as error:
                cause = f"expected {expected}. Mend or remove the line" if expected else error
                raise InputError(f"{path}, line {number}: {cause}.") from error
            yield found


def read_lines(path: Path) -> Iterator[tuple[Scene, dict[str, Any]]]:
    """Each scene of a file, with its line as it was written."""
    return parse_lines(path, lambda line: (scene_from_line(line), line))


def sourced_scenes(files: Iterable[Path]) -> Iterator[tuple[str, Scene]]:
    """Each scene with its line's ``source``, which by default is the name of its file."""
    for file in files:
        for scene, line in read_lines(file):
            yield str(line.get("source") or file.name), scene


def read_records(path: Path) -> Iterator[dict[str, Any]]:
    """The lines of a file of phrases, questions or searches."""
    return parse_lines(path, _record, "a JSON object with a 'text' and its 'graph' or 'reading', or with a 'question'")


def _record(record: dict[str, Any]) -> dict[str, Any]:
    graph = record.get("graph", [])
    texts = [record.get("text", record.get("question")), *(part for triple in graph for part in triple)]
    texts += [step[key] for step in record.get("program", []) for key in ("operation", "argument")]
    if not all(isinstance(text, str) for text in texts) or any(len(triple) not in (1, 3) for triple in graph):
        raise ValueError(record)
    return record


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
