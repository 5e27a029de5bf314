"""The mark on the pictures that scenestore draws, by which they are never taken for photos."""

import io
from collections.abc import Mapping
from pathlib import PurePath
from typing import BinaryIO

from PIL import Image, PngImagePlugin

from scenestore.ingest import xmp
from scenestore.ingest.templates import render

FORMATS = {".png": "PNG", ".jpg": "JPEG", ".jpeg": "JPEG", ".webp": "WEBP"}
QUALITY = 92
# A JPEG's packet holds 64 kB, so the names of the photos share this many characters.
NAME_CHARACTERS = 5000
# The packet is at the start of a PNG or JPEG, and at the end of a WebP.
_REACH = 2**17
_MARK = "{urn:scenestore:1/:Generated"


def marked(picture: Image.Image, format: str, photos: Mapping[str, str]) -> bytes:
    """A picture as a file in one of ``FORMATS``. ``photos`` has the id and path of each photo that it drew on."""
    longest = NAME_CHARACTERS // max(len(photos), 1)
    # A picture gets passed on, and the folders' names are nobody else's business.
    names = {id: PurePath(path).name[-longest:] for id, path in photos.items()}
    packet, chunks, file = render("generated.xmp", photos=names), PngImagePlugin.PngInfo(), io.BytesIO()
    chunks.add_itxt("XML:com.adobe.xmp", packet)
    picture.save(file, format, xmp=packet.encode(), pnginfo=chunks, quality=QUALITY)
    return file.getvalue()


def is_generated(file: BinaryIO) -> bool:
    """Whether a seekable file is a picture that scenestore drew. It decodes nothing, and ends at the file's start."""
    file.seek(0)
    data = file.read(_REACH)
    if data[8:12] == b"WEBP" and len(data) == _REACH:
        file.seek(file.seek(0, io.SEEK_END) - _REACH)
        data = file.read(_REACH)
    file.seek(0)
    start = data.find(b"<x:xmpmeta")
    if start < 0 or b"urn:scenestore:1/" not in data:
        return False
    return xmp.properties(data[start:]).get(_MARK) == ["True"]
