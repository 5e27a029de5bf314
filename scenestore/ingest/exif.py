"""When and where a photo was taken. A value that is missing, damaged or a placeholder is None."""

import re
from contextlib import suppress
from datetime import datetime
from typing import Any

from PIL import Image
from PIL.ExifTags import GPS, IFD, Base

from scenestore.scene import OLDEST_PHOTOGRAPH

_DATE = re.compile(r"\s*(\d{4})[:/-](\d\d)[:/-](\d\d)(?:[ T](\d\d):(\d\d)(?::(\d\d))?)?")


def taken_at(exif: Image.Exif) -> datetime | None:
    """Local time as the camera wrote it. The plain DateTime tag is left out: editors set it when they save."""
    for tag in (Base.DateTimeOriginal, Base.DateTimeDigitized):
        for directory in (IFD.Exif, None):
            parts = _DATE.match(_text(value(exif, directory, tag)))
            if parts and (found := moment(*map(int, parts.groups("0")))):
                return found
    return None


def moment(year: int, month: int, day: int, hour: int, minute: int, second: int) -> datetime | None:
    """None unless a photo could have been taken then."""
    with suppress(ValueError):
        return datetime(year, month, day, hour, minute, second) if year >= OLDEST_PHOTOGRAPH else None
    return None


def place(exif: Image.Exif) -> tuple[float, float] | tuple[None, None]:
    """Latitude and longitude in degrees, north and east being positive."""
    latitude = _degrees(exif, GPS.GPSLatitude, GPS.GPSLatitudeRef, negative="S")
    longitude = _degrees(exif, GPS.GPSLongitude, GPS.GPSLongitudeRef, negative="W")
    return position(latitude, longitude)


def position(latitude: float | None, longitude: float | None) -> tuple[float, float] | tuple[None, None]:
    # A receiver without a fix writes zeros, or 0/0, which is NaN and so in no range.
    if latitude is None or longitude is None or latitude == longitude == 0:
        return None, None
    return (latitude, longitude) if abs(latitude) <= 90 and abs(longitude) <= 180 else (None, None)


def orientation(exif: Image.Exif) -> int:
    """1 to 8, where 1 is upright."""
    turn = value(exif, None, Base.Orientation)
    return int(turn) if turn in range(1, 9) else 1


def _degrees(exif: Image.Exif, tag: int, side_tag: int, negative: str) -> float | None:
    given = value(exif, IFD.GPSInfo, tag)
    try:
        parts = [float(part) for part in (given if isinstance(given, tuple) else (given,))]
    except (TypeError, ValueError, ZeroDivisionError):
        return None
    degrees = sum(part / unit for part, unit in zip(parts, (1, 60, 3600), strict=False))
    return -abs(degrees) if _text(value(exif, IFD.GPSInfo, side_tag)).upper().startswith(negative) else degrees


def value(exif: Image.Exif, directory: int | None, tag: int) -> Any:
    try:
        return (exif if directory is None else exif.get_ifd(directory)).get(tag)
    except Exception:
        # Pillow parses tags when they are asked for, and damaged ones raise errors of many kinds.
        return None


def _text(value: Any) -> str:
    return value.decode("latin-1") if isinstance(value, bytes) else str(value)
