"""A file's content as small, upright sRGB pixels, with what the photo says of itself."""

import ctypes
import io
import logging
import threading
import warnings
from collections.abc import Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext, suppress
from dataclasses import dataclass
from datetime import datetime
from functools import cache, lru_cache
from math import ceil
from typing import Any, BinaryIO

import numpy as np
import pillow_heif
import rawpy
from PIL import Image, ImageCms, UnidentifiedImageError
from PIL.ExifTags import Base

from scenestore.errors import PhotoError
from scenestore.ingest import captions, exif
from scenestore.scene import Description

_FORMATS = ("JPEG", "PNG", "AVIF", "HEIF", "WEBP", "TIFF", "GIF", "BMP")
# The RAW formats that are not TIFF: Olympus, Panasonic, Fujifilm, Minolta, Phase One; Canon's CR3 and CRW.
_RAW_STARTS = (b"IIRO", b"IIRS", b"MMOR", b"IIU\0", b"FUJIFILM", b"\0MRM", b"IIII")
_RAW_MARKS = (b"ftypcrx ", b"HEAPCCDR")
_PNG_START = b"\x89PNG\r\n\x1a\n"
_TIFF_STARTS = (b"II*\0", b"MM\0*")
# LibRaw's flip, as an EXIF orientation.
_FLIPS = (1, 2, 4, 3, 5, 8, 6, 7)
_TURNS = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_270,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_90,
}
# Pillow holds 4 bytes a pixel: 100 MB a thread, and room for the common 24-megapixel camera.
_HUGE_PIXELS = 25_000_000
_STRIP_PIXELS = 1_000_000
# libpng's own limit. Pillow adds 8 bytes a row and copies whole rows, so a sliver takes up to thrice the memory.
LONGEST_SIDE = 1_000_000
# Any RAW file's preview is this large.
_STAMP_SIDE = 64
_one_huge_picture = threading.Lock()


@dataclass(frozen=True)
class Photo:
    """``pixels`` are reduced; ``width`` and ``height`` are those of the full upright photo."""

    pixels: Image.Image
    width: int
    height: int
    taken_at: datetime | None = None
    latitude: float | None = None
    longitude: float | None = None
    caption: str = ""
    keywords: tuple[str, ...] = ()
    place: str = ""

    @property
    def description(self) -> Description:
        return Description.model_validate(self, from_attributes=True)


def decode(file: BinaryIO, *, longest: int, max_megapixels: float, sidecars: Sequence[bytes] = ()) -> Photo:
    """Read the first frame of a seekable file, from its start, and leave the file open.

    A large photo is reduced until its longest side is between ``longest`` and twice that. Safe to call from
    several threads, which take turns with huge pictures. The only error is ``PhotoError``.
    """
    with _reading(max_megapixels):
        if raw := _decode_if_raw(file, longest, max_megapixels, sidecars):
            return raw
        try:
            return _decode_plain(file, longest, max_megapixels, sidecars)
        except (ValueError, SyntaxError, UnidentifiedImageError):
            if not (bare := _png_without_text(file)):
                raise
            return _decode_plain(bare, longest, max_megapixels, sidecars)


def describe(file: BinaryIO, *, max_megapixels: float, sidecars: Sequence[bytes] = ()) -> Description:
    """The description that ``decode`` gives, without the cost of the pixels where the format allows."""
    with _reading(max_megapixels):
        file.seek(0)
        # A PNG's metadata may follow its pixels.
        if file.read(len(_PNG_START)) == _PNG_START:
            return decode(file, longest=_STAMP_SIDE, max_megapixels=max_megapixels, sidecars=sidecars).description
        if raw := _decode_if_raw(file, _STAMP_SIDE, max_megapixels, sidecars):
            return raw.description
        with _open(file) as image:
            return captions.describe(_tags(image), captions.embedded(image), sidecars)


@contextmanager
def _reading(max_megapixels: float) -> Iterator[None]:
    _prepare_pillow()
    # Pillow's own limit is lower than the one that is checked here.
    if Image.MAX_IMAGE_PIXELS is not None:
        Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, int(min(max_megapixels * 1e6, 2**62)))
    try:
        yield
    except PhotoError:
        raise
    except Image.DecompressionBombError as error:
        raise _too_large("the picture", max_megapixels) from error
    except (UnidentifiedImageError, rawpy.LibRawFileUnsupportedError) as error:
        raise PhotoError("not a photo in a known format, or its header is damaged") from error
    except MemoryError as error:
        raise PhotoError("not enough memory to read the picture") from error
    except Exception as error:
        # Decoders raise errors of every kind on damaged files. Only the system's have a number.
        if isinstance(error, OSError) and error.errno:
            raise PhotoError(f"cannot read the file: {error.strerror}") from error
        raise PhotoError("the file is cut short or damaged") from error


@cache
def _prepare_pillow() -> None:
    pillow_heif.register_heif_opener()
    # warnings.catch_warnings is not thread-safe, so the filter stays.
    warnings.filterwarnings("ignore", module=r"PIL\.|pillow_heif\.")
    logging.getLogger("PIL").addHandler(logging.NullHandler())
    core: Any = Image.core  # type: ignore[attr-defined]
    # glibc lets each thread keep freed blocks of up to 32 MB, which would add up to a huge picture apiece.
    core.set_block_size(64 * 2**20)
    # libtiff prints each error as well as returning it. Builds that link it statically hide the switch.
    with suppress(OSError, AttributeError):
        ctypes.CDLL(core.__file__).TIFFSetErrorHandler(None)


def _decode_if_raw(file: BinaryIO, longest: int, max_megapixels: float, sidecars: Sequence[bytes]) -> Photo | None:
    file.seek(0)
    start = file.read(16)
    if not start:
        raise PhotoError("the file is empty")
    if start.startswith(_RAW_STARTS) or any(mark in start for mark in _RAW_MARKS):
        return _decode_raw(file, Image.Exif(), longest, max_megapixels, sidecars)
    if start.startswith(_TIFF_STARTS):
        tags = Image.Exif()
        file.seek(0)
        tags.load_from_fp(file)
        # Many RAW files are TIFFs whose first picture is a thumbnail, which Pillow would read without complaint.
        if Base.DNGVersion in tags or start[8:10] == b"CR":
            return _decode_raw(file, tags, longest, max_megapixels, sidecars)
        is_plain = tags.get(Base.PhotometricInterpretation) in range(9) and Base.SubIFDs not in tags
        if Base.Make in tags and not is_plain:
            with suppress(rawpy.LibRawFileUnsupportedError):
                return _decode_raw(file, tags, longest, max_megapixels, sidecars)
    return None


def _decode_plain(file: BinaryIO, longest: int, max_megapixels: float, sidecars: Sequence[bytes]) -> Photo:
    with _open(file) as image:
        size = image.size
        check_size(size, max_megapixels)
        pixels = _reduced(image, longest)
        tags = _tags(image)
        # Pillow turns a TIFF as it loads it.
        orientation = 1 if image.format == "TIFF" else exif.orientation(tags)
        return _upright(pixels, size, orientation, captions.describe(tags, captions.embedded(image), sidecars))


def _open(file: BinaryIO) -> Image.Image:
    image = Image.open(file, formats=_FORMATS)
    # Some programs store a TIFF's XMP as text, on which Pillow fails when it loads the pixels.
    if isinstance(packet := image.info.get("xmp"), str):
        image.info["xmp"] = packet.encode("latin-1", "replace")
    return image


def _png_without_text(file: BinaryIO) -> BinaryIO | None:
    """Pillow refuses a whole PNG for one text chunk that is huge or damaged."""
    file.seek(0)
    if file.read(len(_PNG_START)) != _PNG_START:
        return None
    kept = [_PNG_START]
    while head := file.read(8):
        length = int.from_bytes(head[:4]) + 4
        if head[4:] in (b"tEXt", b"zTXt", b"iTXt"):
            file.seek(length, io.SEEK_CUR)
        else:
            kept += [head, file.read(length)]
    return io.BytesIO(b"".join(kept))


def _decode_raw(
    file: BinaryIO, tags: Image.Exif, longest: int, max_megapixels: float, sidecars: Sequence[bytes]
) -> Photo:
    # LibRaw holds the whole file and the whole sensor in memory.
    with _one_huge_picture, rawpy.RawPy() as raw:
        file.seek(0)
        raw.open_buffer(file)
        size, orientation = (raw.sizes.width, raw.sizes.height), _FLIPS[raw.sizes.flip]
        check_size(size, max_megapixels)
        preview = _preview(raw, size, longest, max_megapixels)
        if preview:
            pixels, preview_tags = preview
            tags = tags or preview_tags
        else:
            half = max(size) >= 2 * longest
            developed = raw.postprocess(half_size=half, use_camera_wb=True, user_flip=0)
            pixels = _reduced(Image.fromarray(developed), longest, nullcontext())
        description, stamp = captions.describe(tags, [], sidecars), raw.other.timestamp
        if not exif.taken_at(tags) and stamp.year > 1970:
            description = description.model_copy(update={"taken_at": stamp})
        return _upright(pixels, size, orientation, description)


def _preview(
    raw: Any, size: tuple[int, int], longest: int, max_megapixels: float
) -> tuple[Image.Image, Image.Exif] | None:
    """The camera's own rendering, if it is whole, large enough, and lies the same way as the sensor."""
    with suppress(rawpy.LibRawError, OSError):
        thumb = raw.extract_thumb()
        is_jpeg = thumb.format == rawpy.ThumbFormat.JPEG
        image = Image.open(io.BytesIO(thumb.data), formats=["JPEG"]) if is_jpeg else Image.fromarray(thumb.data)
        check_size(image.size, max_megapixels)
        if max(image.size) >= min(longest, max(size)) and (image.width > image.height) == (size[0] > size[1]):
            return _reduced(image, longest, nullcontext()), _tags(image)
    return None


def check_size(size: tuple[int, int], max_megapixels: float) -> None:
    if size[0] * size[1] > max_megapixels * 1e6:
        raise _too_large(f"{size[0]:,} x {size[1]:,} pixels", max_megapixels)
    if max(size) > LONGEST_SIDE:
        raise PhotoError(f"{size[0]:,} x {size[1]:,} pixels is over the limit of {LONGEST_SIDE:,} pixels a side")


def _too_large(what: str, max_megapixels: float) -> PhotoError:
    return PhotoError(
        f"{what} is over the limit of {max_megapixels:g} megapixels; raise SCENESTORE_MAX_MEGAPIXELS to read it"
    )


def _tags(image: Image.Image) -> Image.Exif:
    try:
        return image.getexif()
    except Exception:
        # Damaged metadata is no reason to lose the pixels.
        return Image.Exif()


def _upright(pixels: Image.Image, size: tuple[int, int], orientation: int, description: Description) -> Photo:
    pixels = pixels.transpose(_TURNS[orientation]) if orientation in _TURNS else pixels
    # A stale profile or orientation would be applied again by whoever saves or shows these pixels.
    pixels.info = {}
    width, height = size if orientation < 5 else size[::-1]
    return Photo(pixels, width, height, **dict(description))


def _reduced(image: Image.Image, longest: int, turn: AbstractContextManager[Any] = _one_huge_picture) -> Image.Image:
    """Loads ``image``, and releases its pixels. Works in strips, so that no conversion copies the whole picture."""
    full = image.width * image.height
    factor = max(1, max(image.size) // longest)
    image.draft(None, (max(1, image.width // factor), max(1, image.height // factor)))
    # A progressive JPEG keeps every coefficient, however small the draft.
    held = full if image.info.get("progressive") else image.width * image.height
    with turn if held > _HUGE_PIXELS else nullcontext():
        try:
            image.load()
            factor = max(1, max(image.size) // longest)
            white = _white_level(image)
            rows = factor * ceil(_STRIP_PIXELS / (image.width * factor))
            strips = [
                _eight_bit(image.crop((0, top, image.width, min(top + rows, image.height))), white).reduce(factor)
                for top in range(0, image.height, rows)
            ]
        finally:
            image.im = Image.new("1", (1, 1)).im
    small = Image.new(strips[0].mode, (strips[0].width, sum(strip.height for strip in strips)))
    for index, strip in enumerate(strips):
        small.paste(strip, (0, index * rows // factor))
    return _srgb(small, image.info.get("icc_profile"))


def _white_level(image: Image.Image) -> float:
    """The value of white in a deep grey picture, negated if the scale runs from white to black."""
    tags = getattr(image, "tag_v2", {})
    if image.mode.startswith("I;16"):
        level = 2.0 ** tags.get(Base.BitsPerSample, (16,))[0] - 1
    elif image.mode in ("I", "F"):
        # These state no range, so take the usual one that fits; floats may overshoot 1 in highlights.
        peak: Any = image.getextrema()[1]
        level = next((white for white, most in ((1, 2), (255, 255), (65535, 65535)) if not peak > most), peak)
    else:
        return 255
    return -level if tags.get(Base.PhotometricInterpretation) == 0 else level


def _eight_bit(strip: Image.Image, white: float) -> Image.Image:
    """The strip in a mode whose values can be averaged."""
    if strip.mode.startswith(("I", "F")):
        values = np.asarray(strip)
        tones = np.nan_to_num(values.clip(0, abs(white)) / abs(white))
        tones = 1 - tones if white < 0 else tones
        if "transparency" in strip.info:
            tones[values == strip.info["transparency"]] = 1
        return Image.fromarray((tones * 255).round().astype(np.uint8))
    is_grey = strip.mode in ("1", "L", "LA")
    if strip.has_transparency_data:
        mode = "LA" if is_grey else "RGBA"
    else:
        mode = "L" if is_grey else "CMYK" if strip.mode == "CMYK" else "RGB"
    return strip if strip.mode == mode else strip.convert(mode)


def _srgb(image: Image.Image, profile: object) -> Image.Image:
    alpha = image.getchannel("A") if image.mode.endswith("A") else None
    colours = image.convert(image.mode[:-1]) if alpha else image
    transform = _transform(profile, colours.mode) if isinstance(profile, bytes) else None
    colours = transform.apply(colours) if transform else colours.convert("RGB")
    return Image.composite(colours, Image.new("RGB", image.size, "white"), alpha) if alpha else colours


@lru_cache(maxsize=16)
def _transform(profile: bytes, mode: str) -> ImageCms.ImageCmsTransform | None:
    """None for a profile that is damaged or is for other channels: viewers ignore those too."""
    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(profile))
        return ImageCms.buildTransform(
            source, ImageCms.createProfile("sRGB"), mode, "RGB", flags=ImageCms.Flags.NOCACHE
        )
    except (OSError, ImageCms.PyCMSError):
        return None
