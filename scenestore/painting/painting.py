"""A drawn picture, with the photos that it drew on."""

import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from PIL import Image

from scenestore.errors import InputError
from scenestore.ingest.folders import check_not_original
from scenestore.ingest.generated import FORMATS, marked
from scenestore.paths import check_output, written_whole
from scenestore.scene import Scene


class Source(NamedTuple):
    """A photo that gave the layout's ``objects``, which are places in its list, or gave the background."""

    id: str
    path: str
    objects: tuple[int, ...]
    background: bool


def format_of(path: Path) -> str:
    """The format that a file's name asks for."""
    if path.suffix.lower() not in FORMATS:
        raise InputError(f"Cannot tell a picture's format from {path.name}. End the name in {', '.join(FORMATS)}.")
    return FORMATS[path.suffix.lower()]


@dataclass(frozen=True)
class Painting:
    """``picture`` bears the visible label. Only ``save`` and ``to_bytes`` add the mark that programs read."""

    picture: Image.Image
    layout: Scene
    sources: tuple[Source, ...]
    # The names of the asked-for things that the archive lacks.
    missing: tuple[str, ...]

    def to_bytes(self, format: str = "PNG") -> bytes:
        """A marked PNG, JPEG or WEBP file."""
        return marked(self.picture, format, {source.id: source.path for source in self.sources})

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write a marked file, in the format that its name ends in."""
        file = Path(path).expanduser()
        data = self.to_bytes(format_of(file))
        check_not_original(file)
        check_output(file)
        try:
            with written_whole(file) as unfinished:
                unfinished.write_bytes(data)
        except OSError as error:
            raise InputError(f"Cannot write {file}: {error.strerror}. Choose another place.") from error

    def to_json(self) -> dict[str, Any]:
        return {"sources": [source._asdict() for source in self.sources], "missing": list(self.missing)}

    def _repr_png_(self) -> bytes:
        return self.to_bytes()
