"""Opens one file, and finds how much of the work on its photo is already stored."""

import hashlib
from collections.abc import Iterable
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, NamedTuple, Self

from PIL import Image

from scenestore.errors import PhotoError
from scenestore.ingest import xmp
from scenestore.ingest.decode import decode, describe
from scenestore.ingest.perceive import DECODED_SIDE, TILED_SIDE
from scenestore.ingest.report import Failure
from scenestore.ingest.walk import Found
from scenestore.paths import from_text, to_text
from scenestore.scene import Scene
from scenestore.settings import Settings
from scenestore.store import files, reading
from scenestore.store.connection import Graph
from scenestore.store.rows import Row
from scenestore.store.writing import Record, Sighting


class Wanted(NamedTuple):
    """A file to open, with its stored row if only its description is wanted."""

    found: Found
    row: Row | None = None

    def to_json(self) -> dict[str, Any]:
        return {"found": _found_to_json(self.found), "row": self.row}

    @classmethod
    def from_json(cls, values: dict[str, Any]) -> Self:
        return cls(_found_from_json(values["found"]), values["row"])


def _found_to_json(found: Found) -> list[Any]:
    return [to_text(found.path), found.size, found.modified_ns, list(map(_found_to_json, found.sidecars))]


def _found_from_json(values: list[Any]) -> Found:
    path, size, modified_ns, sidecars = values
    return Found(Path(from_text(path)), size, modified_ns, tuple(map(_found_from_json, sidecars)))


@dataclass
class Job:
    """One file on its way. With no scene, it is a copy of a stored photo; with no picture, it needs no inference."""

    file: files.File
    scene: Scene | None = None
    picture: Image.Image | None = None
    pixels: str = ""
    sighting: Sighting | None = None
    # What other models saw in the photo.
    earlier: Sighting | None = None
    record: Record | None = None
    # The file is as it was stored, and was opened only because its description had not been read.
    unchanged: bool = False


def serves(settings: Settings, models: str | None, tiled: bool) -> bool:
    """Whether stored features are as good as those that these settings would make."""
    return models == settings.models and (tiled or not settings.tiles)


class Opener:
    """``root`` is the folder as the store knows it, and ``mount`` the place where this machine reads it."""

    def __init__(self, root: Path, mount: Path, graph: Graph, settings: Settings, started: int) -> None:
        self._root, self._mount, self._graph, self._settings, self._started = root, mount, graph, settings, started

    def _here(self, found: Found) -> Path:
        return self._mount / found.path.relative_to(self._root)

    def __call__(self, wanted: Wanted) -> Job | Failure:
        found, row = wanted
        sidecars = self._sidecars(found)
        said, packets, limit = stamp(sidecars), list(sidecars.values()), self._settings.max_megapixels
        try:
            with self._here(found).open("rb") as opened:
                file = files.from_row(row) if row else files.describe(found.path, self._root, opened, self._started)
                known = None if row else reading.read_sightings(self._graph, [file.image]).get(file.image)
                if row or (known and serves(self._settings, known.models, known.tiled)):
                    description = None
                    # The photo is stored, perhaps under a higher limit than this run's.
                    with suppress(PhotoError):
                        description = describe(opened, max_megapixels=limit, sidecars=packets)
                    file = replace(file, sidecars=said if description else None, description=description)
                    return Job(file, unchanged=bool(row and (not description or row["sidecars"] in (None, said))))
                longest = TILED_SIDE if self._settings.tiles else DECODED_SIDE
                photo = decode(opened, longest=longest, max_megapixels=limit, sidecars=packets)
        except PhotoError as error:
            return Failure(to_text(found.path), str(error))
        except OSError as error:
            return Failure(to_text(found.path), error.strerror or str(error))
        job = Job(replace(file, sidecars=said, description=photo.description), earlier=known)
        # A photo that is looked at again keeps what the sidecar of another copy said.
        job.scene = reading.read_scenes(self._graph, [file.image]).get(file.image) if known else None
        job.scene = job.scene or Scene(id=file.image, width=photo.width, height=photo.height, **dict(photo.description))
        job.pixels = hashlib.sha256(repr(photo.pixels.size).encode() + photo.pixels.tobytes()).hexdigest()[:32]
        twins = reading.sightings_of_pixels(self._graph, job.pixels)
        job.sighting = next((twin for twin in twins if serves(self._settings, twin.models, twin.tiled)), None)
        job.picture = None if job.sighting else photo.pixels
        return job

    def _sidecars(self, photo: Found) -> dict[Found, bytes]:
        """One that cannot be read is left out, and so is tried again by the next run."""
        packets = {}
        for sidecar in photo.sidecars:
            with suppress(OSError), self._here(sidecar).open("rb") as opened:
                packets[sidecar] = opened.read(xmp.MOST_BYTES)
        return packets


def stamp(sidecars: Iterable[Found]) -> str:
    return " ".join(f"{sidecar.size}@{sidecar.modified_ns}" for sidecar in sidecars)
