"""Opens one file, and finds how much of the work on its photo is already stored."""

import hashlib
from collections.abc import Iterable
from contextlib import AbstractContextManager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, BinaryIO, NamedTuple, Self

from PIL import Image

from scenestore.errors import PhotoError
from scenestore.ingest import pictures, xmp
from scenestore.ingest.archives import Reader
from scenestore.ingest.decode import decode, describe
from scenestore.ingest.folders import CLIP_ENDINGS, NO_PHOTO, SHARED_ENDINGS, Entry, Folder, ending
from scenestore.ingest.generated import is_generated
from scenestore.ingest.perceive import DECODED_SIDE, TILED_SIDE
from scenestore.ingest.report import Failure, Skip
from scenestore.ingest.tapes import Archive
from scenestore.paths import from_text, to_text
from scenestore.scene import Scene
from scenestore.settings import Settings
from scenestore.store import clips, files, reading
from scenestore.store.connection import Graph
from scenestore.store.rows import Row
from scenestore.store.writing import Record, Sighting

# Any video has a zero among this many first bytes, and no text has.
_SNIFFED_BYTES = 1024


class Inside(NamedTuple):
    """Where a member lies. ``reader`` is that of the walk, in the process that walks: it has just passed the member."""

    archive: Archive
    offset: int
    reader: Reader | None = None


class Found(NamedTuple):
    path: Path
    size: int
    modified_ns: int
    # The XMP files beside it that describe it.
    sidecars: tuple["Found", ...] = ()
    inside: Inside | None = None

    @classmethod
    def among(cls, folder: Folder, name: str, archive: Archive | None, reader: Reader) -> "Found":
        def one(name: str, entry: Entry, sidecars: tuple[Found, ...] = ()) -> Found:
            size, modified_ns, offset = entry
            inside = Inside(archive, offset, reader) if archive else None
            return cls(Path(folder.path + name), size, modified_ns, sidecars, inside)

        return one(name, folder.photos[name], tuple(one(*item) for item in folder.sidecars.get(name, {}).items()))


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
    values = [to_text(found.path), found.size, found.modified_ns, list(map(_found_to_json, found.sidecars))]
    if found.inside:
        (path, size, modified_ns), offset, _ = found.inside
        values += [to_text(path), size, modified_ns, offset]
    return values


def _found_from_json(values: list[Any]) -> Found:
    path, size, modified_ns, sidecars, *place = values
    inside = Inside(Archive(from_text(place[0]), place[1], place[2]), place[3]) if place else None
    return Found(from_text(path), size, modified_ns, tuple(map(_found_from_json, sidecars)), inside)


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
    # The file is as it was stored, and was opened only for its description, or because its archive has changed.
    unchanged: bool = False
    # A frame does not count in the report: its clip's last job does, which has the reading if that is new.
    is_frame: bool = False
    reading: clips.Reading | None = None
    fault: str = ""
    # An earlier frame that shows the same, whose features this one shares.
    like: "Job | None" = None


class Reel(NamedTuple):
    """A clip that was hashed. Its frames are decoded only as fast as the models take them."""

    found: Found
    file: files.File
    unchanged: bool


def failure(found: Found, error: PhotoError | OSError) -> Failure:
    return Failure(to_text(found.path), (isinstance(error, OSError) and error.strerror) or str(error))


def serves(settings: Settings, models: str | None, tiled: bool) -> bool:
    """Whether stored features are as good as those that these settings would make."""
    return models == settings.models and (tiled or not settings.tiles)


class Opener:
    """``root`` is the folder as the store knows it, and ``mount`` the place where this machine reads it.

    ``reader`` keeps its place in a compressed tar, so openers that follow one another should share one.
    """

    def __init__(
        self, root: Path, mount: Path, graph: Graph, settings: Settings, started: int, reader: Reader | None = None
    ) -> None:
        self._root, self._mount, self._graph, self._settings, self._started = root, mount, graph, settings, started
        self._reader = reader or Reader()
        self.longest = TILED_SIDE if settings.tiles else DECODED_SIDE

    def __call__(self, wanted: Wanted) -> Job | Reel | Failure | Skip:
        try:
            return self._reel(wanted.found) if ending(wanted.found.path.name) in CLIP_ENDINGS else self._job(*wanted)
        except (PhotoError, OSError) as error:
            return failure(wanted.found, error)

    def _reel(self, found: Found) -> Reel | Skip:
        with self.open(found) as opened:
            if ending(found.path.name) in SHARED_ENDINGS and b"\0" not in opened.read(_SNIFFED_BYTES):
                return Skip(NO_PHOTO.reason)
            opened.seek(0)
            file = self._hash(found, opened)
        file = replace(file, image=clips.frame_id(file.image), sidecars="", is_clip=True)
        row = self._from_an_earlier_run(file.path) if found.inside else None
        return Reel(found, file, unchanged=bool(row and row["image"] == file.image))

    def _job(self, found: Found, row: Row | None) -> Job | Skip:
        sidecars = self._sidecars(found)
        said, packets, limit = stamp(sidecars), list(sidecars.values()), self._settings.max_megapixels
        with self.open(found) as opened:
            if is_generated(opened):
                return Skip("a picture that scenestore drew")
            file = files.from_row(row) if row else self._hash(found, opened)
            seen = [] if row else files.seen_by(self._graph, file.image)
            if row or self._serving(seen):
                description = None
                # The photo is stored, perhaps under a higher limit than this run's.
                with suppress(PhotoError):
                    description = describe(opened, max_megapixels=limit, sidecars=packets)
                file = replace(file, sidecars=said if description else None, description=description)
                row = row or (self._from_an_earlier_run(file.path) if found.inside else None)
                is_same = row and row["image"] == file.image and (not description or row["sidecars"] in (None, said))
                return Job(file, unchanged=bool(is_same))
            photo = decode(opened, longest=self.longest, max_megapixels=limit, sidecars=packets)
        job = Job(replace(file, sidecars=said, description=photo.description))
        if seen:
            job.earlier = self.sighting(file.image)
            # A photo that is looked at again keeps what the sidecar of another copy said.
            job.scene = reading.read_scenes(self._graph, [file.image]).get(file.image)
        job.scene = job.scene or Scene(id=file.image, width=photo.width, height=photo.height, **dict(photo.description))
        self.give_picture(job, photo.pixels)
        if found.inside and self._reader.is_on_tape(self._archive(found.inside)):
            # To come back for it would take unpacking all that lies before it.
            with suppress(OSError):
                pictures.keep_thumbnail(self._settings, file.image, photo.pixels.copy())
        return job

    def give_picture(self, job: Job, picture: Image.Image) -> None:
        """Or, if the store has a photo that looks exactly so, its features."""
        job.pixels = hashlib.sha256(repr(picture.size).encode() + picture.tobytes()).hexdigest()[:32]
        twin = self._serving(files.seen_with_pixels(self._graph, job.pixels))
        job.sighting = self.sighting(twin) if twin else None
        job.picture = None if job.sighting else picture

    def _from_an_earlier_run(self, path: str) -> Row | None:
        # A worker that died may have stored it in this one.
        row = files.stored_files(self._graph, [path]).get(path)
        return row if row and row["found_at"] != self._started else None

    def _serving(self, seen: list[Row]) -> str | None:
        return next((row["id"] for row in seen if serves(self._settings, row["models"], row["tiled"])), None)

    def sighting(self, id: str) -> Sighting | None:
        return reading.read_sightings(self._graph, [id]).get(id)

    def _hash(self, found: Found, opened: BinaryIO) -> files.File:
        # The size and time are the walk's, which the next walk compares: another mount may round times differently.
        return files.describe(found.path, self._root, opened, self._started, (found.size, found.modified_ns))

    def _here(self, path: Path) -> Path:
        return self._mount / path.relative_to(self._root)

    def _archive(self, inside: Inside) -> Archive:
        return inside.archive._replace(path=self._here(inside.archive.path))

    def open(self, found: Found) -> AbstractContextManager[BinaryIO]:
        if not found.inside:
            # The sidecar of a photo that is itself the root lies beside it.
            is_beside = not found.path.is_relative_to(self._root)
            return (self._mount.with_name(found.path.name) if is_beside else self._here(found.path)).open("rb")
        reader = found.inside.reader or self._reader
        return reader.open(self._archive(found.inside), found.inside.offset, found.size)

    def _sidecars(self, photo: Found) -> dict[Found, bytes]:
        """One that cannot be read is left out, and so is tried again by the next run."""
        packets = {}
        for sidecar in photo.sidecars:
            with suppress(OSError, PhotoError), self.open(sidecar) as opened:
                packets[sidecar] = opened.read(xmp.MOST_BYTES)
        return packets


def stamp(sidecars: Iterable[Found]) -> str:
    return stamp_of((sidecar.size, sidecar.modified_ns, 0) for sidecar in sidecars)


def stamp_of(sidecars: Iterable[Entry]) -> str:
    return " ".join(f"{size}@{modified_ns}" for size, modified_ns, _ in sidecars)
