"""Small pictures of stored photos, and scenes drawn on them."""

import colorsys
import tempfile
import zlib
from contextlib import AbstractContextManager, suppress
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO

from PIL import Image, ImageDraw, ImageFont

from scenestore.errors import NotFoundError, PhotoError
from scenestore.ingest.archives import Reader, archive_of
from scenestore.ingest.decode import decode
from scenestore.ingest.members import Contents
from scenestore.ingest.tapes import Archive, Tapes
from scenestore.paths import from_text
from scenestore.scene import Scene
from scenestore.settings import Settings
from scenestore.store import clips, files
from scenestore.store.connection import Graph
from scenestore.store.rows import Row

THUMBNAIL_SIDE = 800
DRAWING_SIDE = 1000


def thumbnail(graph: Graph, settings: Settings, id: str) -> Path:
    """The upright photo as a small JPEG, made on first use from any of its files that is still as it was stored."""
    kept = thumbnail_path(settings, id)
    if files.copies(graph, [id]) and kept.exists():
        return kept
    return keep_thumbnail(settings, id, original(graph, settings, id, THUMBNAIL_SIDE))


def original(graph: Graph, settings: Settings, id: str, longest: int) -> Image.Image:
    """The upright photo from any of its files that is still as it was stored, reduced as ``decode`` does."""
    for copy in (copy for copy in files.copies(graph, [id]).get(id, []) if copy["path"]):
        try:
            path = from_text(copy["path"])
            with _open(graph, settings, path) as opened:
                if copy["clip"]:
                    from scenestore.ingest.clips import frame_at

                    if _holds_clip(path, copy) if path.is_file() else _clip_id(opened) == copy["clip"]:
                        return frame_at(opened, copy["second"], longest, settings.max_megapixels)
                elif files.content_id(opened) == id:
                    return decode(opened, longest=longest, max_megapixels=settings.max_megapixels).pixels
        except (OSError, PhotoError):
            continue
    raise NotFoundError(f"No file of the photo {id} can be read. If its drive is not mounted, mount it.")


def clip_file(graph: Graph, id: str) -> Path:
    """A file that holds the clip of this frame, and is still as it was stored."""
    copies = [copy for copy in files.copies(graph, [id]).get(id, []) if copy["clip"]]
    if not copies:
        raise NotFoundError(f"The store has no frame of a video with the id {id}.")
    paths = {from_text(copy["path"]): copy for copy in copies if copy["path"]}
    for path, copy in paths.items():
        with suppress(OSError):
            if _holds_clip(path, copy):
                return path
    if any(map(archive_of, paths)):
        raise NotFoundError("This video lies inside an archive. To play it, unpack that and ingest the folder.")
    raise NotFoundError("This video's file is missing or has changed. Mount its drive, or ingest its folder again.")


def _holds_clip(path: Path, copy: Row) -> bool:
    """A clip may have gigabytes, so its size and time vouch for it, as they do in a rescan."""
    status = path.stat()
    return status.st_size == copy["size"] and (
        status.st_mtime_ns == copy["modified_ns"] or _clip_id_at(path, status.st_mtime_ns) == copy["clip"]
    )


@lru_cache(maxsize=256)
def _clip_id_at(path: Path, modified_ns: int) -> str:
    with path.open("rb") as opened:
        return _clip_id(opened)


def _clip_id(opened: BinaryIO) -> str:
    return clips.frame_id(files.content_id(opened))


def thumbnail_path(settings: Settings, id: str) -> Path:
    return settings.home / "thumbnails" / id[:2] / f"{id}.jpg"


def keep_thumbnail(settings: Settings, id: str, picture: Image.Image) -> Path:
    """Shrinks ``picture`` in place."""
    kept = thumbnail_path(settings, id)
    picture.thumbnail((THUMBNAIL_SIDE, THUMBNAIL_SIDE))
    kept.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.NamedTemporaryFile(dir=kept.parent, delete=False) as unfinished:
        picture.save(unfinished, "JPEG", quality=85)
    return Path(unfinished.name).replace(kept)


def _open(graph: Graph, settings: Settings, path: Path) -> AbstractContextManager[BinaryIO]:
    if not (holder := archive_of(path)):
        return path.open("rb")
    status = holder.stat()
    archive = Archive(holder, status.st_size, status.st_mtime_ns)
    member = Contents(graph, archive).find(path)
    if not member or member.refusal or member.size > settings.max_member_megabytes * 10**6:
        raise PhotoError("the archive does not have the photo")
    return Reader(Tapes(keep=False)).open(archive, member.offset, member.size)


def draw(scene: Scene, picture: Image.Image | None, min_score: float) -> Image.Image:
    """The scene's boxes and names on its picture, or on grey if it has none."""
    scale = DRAWING_SIDE / max(scene.width, scene.height)
    size = max(round(scene.width * scale), 1), max(round(scene.height * scale), 1)
    canvas = picture.resize(size, Image.Resampling.BICUBIC) if picture else Image.new("RGB", size, "#444")
    pen, font = ImageDraw.Draw(canvas), ImageFont.load_default(17)
    shown = [
        (
            f"{thing.name} {thing.score:.2f}",
            [edge * side for edge, side in zip(thing.box, size * 2, strict=True)],
            _colour(thing.name),
        )
        for thing in reversed(scene.objects)
        if thing.box and thing.score >= min_score
    ]
    for _, box, colour in shown:
        pen.rectangle(box, outline=colour, width=3)
    for label, box, colour in shown:
        corner = max(min(box[0], size[0] - pen.textlength(label, font)), 0), box[1]
        pen.rectangle(pen.textbbox(corner, label, font), fill=colour)
        pen.text(corner, label, fill="black", font=font)
    return canvas


def _colour(name: str) -> tuple[int, ...]:
    return tuple(round(255 * part) for part in colorsys.hsv_to_rgb(zlib.crc32(name.encode()) % 360 / 360, 0.6, 1))
