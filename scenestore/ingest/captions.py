"""What a photo says of itself, in its EXIF, IPTC and XMP and in its sidecars. What is damaged is left out."""

import re
from collections.abc import Iterable, Mapping, Sequence
from contextlib import suppress
from datetime import datetime
from typing import Any

from PIL import Image, IptcImagePlugin
from PIL.ExifTags import Base

from scenestore.ingest import exif, xmp
from scenestore.reasoning.wording import wording
from scenestore.scene import LONGEST_CAPTION, LONGEST_NAME, MOST_KEYWORDS, Description

# Each source's values, under XMP's names.
Fields = Mapping[str, list[str]]

_IPTC = {
    5: "dc:title",
    25: "dc:subject",
    90: "photoshop:City",
    92: "Iptc4xmpCore:Location",
    95: "photoshop:State",
    101: "photoshop:Country",
    105: "photoshop:Headline",
    120: "dc:description",
}
_IPTC_DATE, _IPTC_TIME = 55, 60
_WINDOWS = {Base.XPTitle: "dc:title", Base.XPSubject: "photoshop:Headline", Base.XPComment: "dc:description"}
_CAPTIONS = ("dc:title", "photoshop:Headline", "dc:description")
_PLACES = ("Iptc4xmpCore:Location", "photoshop:City", "photoshop:State", "photoshop:Country")
_DATES = ("exif:DateTimeOriginal", "photoshop:DateCreated", "xmp:CreateDate")
# What parts the levels of each list's keywords, or the keywords that a program has run together.
_KEYWORDS = {
    "dc:subject": "[|;]",
    "lr:hierarchicalSubject": r"\|",
    "digiKam:TagsList": "/",
    "Iptc4xmpExt:PersonInImage": ";",
}
_DATE = re.compile(r"\s*(\d{4})(?:[-:]?(\d\d)(?:[-:]?(\d\d)(?:[ T](\d\d):?(\d\d)(?::?(\d\d))?)?)?)?")
_DEGREES = re.compile(r"(\d{1,3}),(\d\d?(?:\.\d+)?)(?:,(\d\d?(?:\.\d+)?))?([NSEW])")


def embedded(image: Image.Image) -> list[Fields]:
    """The XMP and IPTC of an open picture."""
    iptc: Mapping[tuple[int, int], Any] = {}
    # Pillow raises errors of many kinds on damaged records.
    with suppress(Exception):
        iptc = IptcImagePlugin.getiptcinfo(image) or {}  # type: ignore[arg-type]
    return [_xmp(image.info.get("xmp")), _iptc(iptc)]


def describe(tags: Image.Exif, inside: Sequence[Fields], sidecars: Sequence[bytes]) -> Description:
    """EXIF decides the date and position. A sidecar's caption and place replace the file's own; keywords add up."""
    beside = [xmp.properties(packet) for packet in sidecars]
    # RAW files that are TIFFs keep their XMP in a tag.
    inside = [*inside, _xmp(exif.value(tags, None, Base.XMLPacket)), _exif(tags)]
    everywhere = [*beside, *inside]
    lines = [line for name in _CAPTIONS for line in _typed(beside, name) or _typed(inside, name)]
    keywords = (
        _clean(keyword)[:LONGEST_NAME]
        for name, separator in _KEYWORDS.items()
        for value in _values(everywhere, name)
        for keyword in re.split(separator, value)
    )
    places = (part[:LONGEST_NAME] for name in _PLACES for part in _values(everywhere, name)[:1])
    dates = (_date(value) for name in _DATES for value in _values(everywhere, name))
    latitude, longitude = exif.place(tags)
    if latitude is None:
        latitude, longitude = exif.position(*(_degrees(everywhere, f"exif:GPS{n}") for n in ("Latitude", "Longitude")))
    return Description(
        taken_at=exif.taken_at(tags) or next(filter(None, dates), None),
        latitude=latitude,
        longitude=longitude,
        caption=_caption(lines),
        keywords=_distinct(keywords)[:MOST_KEYWORDS],
        place=", ".join(_distinct(places)),
    )


def _xmp(packet: object) -> Fields:
    packet = packet.encode(errors="replace") if isinstance(packet, str) else packet
    return xmp.properties(packet) if isinstance(packet, bytes) else {}


def _iptc(records: Mapping[tuple[int, int], Any]) -> Fields:
    def texts(number: int) -> list[str]:
        value = records.get((2, number))
        return [_decoded(item) for item in (value if isinstance(value, list) else [value]) if item]

    dates = ["T".join([date, *texts(_IPTC_TIME)]) for date in texts(_IPTC_DATE)[:1]]
    return {"photoshop:DateCreated": dates} | {name: texts(number) for number, name in _IPTC.items()}


def _exif(tags: Image.Exif) -> Fields:
    def windows(tag: int) -> str:
        value = exif.value(tags, None, tag)
        return value.decode("utf-16-le", "ignore") if isinstance(value, bytes) else ""

    fields = {name: [windows(tag)] for tag, name in (_WINDOWS | {Base.XPKeywords: "dc:subject"}).items()}
    description = exif.value(tags, None, Base.ImageDescription)
    # Pillow has read the bytes as Latin-1.
    description = description.encode("latin-1", "replace") if isinstance(description, str) else description
    if isinstance(description, bytes):
        fields["dc:description"].append(_decoded(description.partition(b"\0")[0]))
    return fields


def _decoded(text: bytes) -> str:
    """The Metadata Working Group's rule, since programs write UTF-8 without saying so."""
    try:
        return text.decode()
    except UnicodeDecodeError:
        return text.decode("cp1252", "replace")


def _clean(text: str) -> str:
    return " ".join(re.sub(r"[\x00-\x1f\x7f]", " ", text).split())


def _values(sources: Sequence[Fields], name: str) -> list[str]:
    return [text for source in sources for value in source.get(name, ())[:MOST_KEYWORDS] if (text := _clean(value))]


def _typed(sources: Sequence[Fields], name: str) -> list[str]:
    """Without what cameras fill in, which editors then copy to the other fields."""
    junk = "|".join(wording()["camera_captions"])
    lines = (line[:LONGEST_CAPTION] for line in _values(sources, name))
    return [line for line in lines if not re.fullmatch(junk, line, re.IGNORECASE)]


def _caption(lines: list[str]) -> str:
    """IPTC's lines are often XMP's, cut short."""
    lines = _distinct(lines)
    whole = (line for line in lines if not any(other != line and other.startswith(line) for other in lines))
    return "\n".join(whole)[:LONGEST_CAPTION]


def _distinct(texts: Iterable[str]) -> list[str]:
    first: dict[str, str] = {}
    for text in filter(None, texts):
        first.setdefault(text.casefold(), text)
    return list(first.values())


def _date(text: str) -> datetime | None:
    """A year or a month alone stands for its first day."""
    if not (parts := _DATE.match(text)):
        return None
    year, month, day, *time = map(int, parts.groups("0"))
    return exif.moment(year, month or 1, day or 1, *time)


def _degrees(sources: Sequence[Fields], name: str) -> float | None:
    for parts in filter(None, map(_DEGREES.fullmatch, _values(sources, name))):
        degrees = float(parts[1]) + float(parts[2]) / 60 + float(parts[3] or 0) / 3600
        return -degrees if parts[4] in "SW" else degrees
    return None
