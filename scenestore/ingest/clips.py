"""A video file as stretches of packets, of which only the wanted ones are decoded."""

import logging
import math
import re
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from datetime import datetime
from functools import cache
from typing import Any, BinaryIO, NamedTuple

import av
import numpy as np
from av.stream import Disposition
from PIL import Image

from scenestore.errors import PhotoError
from scenestore.ingest import exif
from scenestore.ingest.decode import check_size
from scenestore.reasoning.evidence import clock
from scenestore.scene import Description
from scenestore.store.clips import LONGEST_SECONDS

# FFmpeg chooses a format by the content. None of these opens another file or an address, as playlists do.
_CONFINED = {"format_whitelist": "mov,matroska,avi,mpegts,mpeg,asf,flv,ogg", "protocol_whitelist": "none"}
# These check the lengths inside a packet, and so find damage in what is never decoded.
_CHECKS = {"h264": "h264_mp4toannexb", "hevc": "hevc_mp4toannexb"}
# A key frame costs about 0.1 ms a kilobyte to decode, so this many bytes a second cost 0.6 s a minute.
KEY_BYTES_A_SECOND = 100_000
SHORTEST_STRETCH, LONGEST_UNSEEN = 0.2, 2.0
# The key frames of a still, noisy view differ in size by less.
SAME_KEY_SIZE = 0.02
# Two stretches are in memory at once.
MOST_BYTES, MOST_PACKETS = 2**26, 2000
# From this many frames a second up, those that no other depends on can be left out.
DENSE_RATE = 20
# A clip that ends this much earlier than its header says was cut short.
CUT_SECONDS = 1.0
# Cameras with no clock write the start of 1904 or 1970.
_EARLIEST_YEAR = 1971
_POSITION = re.compile(r"([+-]\d+(?:\.\d*)?)([+-]\d+(?:\.\d*)?)")


class NoPicturesError(PhotoError):
    """A file of sound alone."""


class Shown(NamedTuple):
    second: float
    frame: av.VideoFrame


@dataclass
class Stretch:
    """The packets from one key frame to a later one, in the order of decoding, and when each is shown."""

    packets: list[Any] = field(default_factory=list)
    seconds: list[float] = field(default_factory=list)
    size: int = 0
    # No key frame came in time, so the next stretch needs all of this one decoded.
    runs_on: bool = False

    @property
    def has_key(self) -> bool:
        return self.packets[0].is_keyframe

    @property
    def rate(self) -> float:
        """Frames a second."""
        return (len(self.packets) - 1) / max(max(self.seconds) - self.seconds[0] + 0.001, 0.001)


@contextmanager
def open_clip(file: BinaryIO, max_megapixels: float) -> Iterator["Clip"]:
    """Raises ``PhotoError``, or ``OSError`` for a fault of the drive."""
    _hear_errors()
    file.seek(0)
    if not file.read(1):
        raise PhotoError("the file is empty")
    file.seek(0)
    try:
        container = av.open(file, "r", container_options=_CONFINED, metadata_errors="replace")
    except av.FFmpegError as error:
        raise PhotoError("not a video in a known format, or its header is missing or damaged") from error
    try:
        with container:
            yield Clip(container, max_megapixels)
    # A damaged header can hold any number, and a frame any format.
    except (av.FFmpegError, ValueError, TypeError, ArithmeticError) as error:
        raise PhotoError("the video is damaged, or its frames are of a kind that cannot be read") from error


@cache
def _hear_errors() -> None:
    """Matroska's reader goes on past damage, and tells of it only in the log."""
    log = logging.getLogger("libav")
    log.addHandler(logging.NullHandler())
    log.propagate = False
    av.logging.set_level(av.logging.ERROR)
    av.logging.set_skip_repeated(False)


class Clip:
    """Seconds count from the start of the file. ``end`` and ``fault`` are final once all stretches were read."""

    def __init__(self, container: Any, max_megapixels: float) -> None:
        moving = [one for one in container.streams.video if not one.disposition & Disposition.attached_pic]
        if not moving:
            raise NoPicturesError("sound alone") if container.streams.audio else PhotoError("it holds no video")
        self._container, self._stream = container, moving[0]
        self._decoder = self._stream.codec_context
        if not self._decoder:
            raise PhotoError("its video codec is not known")
        check_size((self._decoder.width, self._decoder.height), max_megapixels)
        self._decoder.options["max_pixels"] = str(int(min(max_megapixels * 1e6, 2**31 - 1)))
        # With more threads, errors come late or never, and which frames are good is no longer certain.
        self._decoder.thread_count = 1
        self._tick, self._start = float(self._stream.time_base), (container.start_time or 0) / av.time_base
        self._is_spoiled, self._damaged_at = False, math.inf
        self.end, self._cut = 0.0, ""

    @property
    def fault(self) -> str:
        # A cut damages the last packet too.
        if self._damaged_at < (self.end - CUT_SECONDS if self._cut else math.inf):
            return f"the video is damaged at {clock(self._damaged_at)}"
        return self._cut

    @property
    def description(self) -> Description:
        """Apple's own date is the camera's clock, as a photo's is. The common one is in UTC."""
        said = {name.lower(): value for name, value in (self._stream.metadata | self._container.metadata).items()}
        taken_at = None
        for name in ("creation_time", "com.apple.quicktime.creationdate"):
            with suppress(KeyError, ValueError):
                if _EARLIEST_YEAR <= (date := datetime.fromisoformat(said[name])).year < datetime.max.year:
                    taken_at = date.replace(tzinfo=None)
        found = _POSITION.match(said.get("com.apple.quicktime.location.iso6709") or said.get("location", ""))
        latitude, longitude = exif.position(float(found[1]), float(found[2])) if found else (None, None)
        return Description(taken_at=taken_at, latitude=latitude, longitude=longitude)

    def seek(self, second: float) -> None:
        """To a key frame near that time, as well as the format allows."""
        with suppress(av.FFmpegError):
            self._container.seek(int((second + self._start) / self._tick), stream=self._stream)

    def stretches(self) -> Iterator[Stretch]:
        """A new one begins at each key frame, but for large ones that come soon, on time and at the same size."""
        stretch, last_key, spacing = Stretch(), -1.0, 0.0
        for packet in self._packets():
            second = self._second(packet.pts)
            if packet.is_keyframe:
                is_on_time = abs(second - last_key - spacing) < SHORTEST_STRETCH / 10
                last_key, spacing = second, second - last_key
                if stretch.packets and _is_worth_a_look(packet, second, is_on_time, stretch):
                    yield stretch
                    stretch = Stretch()
            # What is shown before its key frame depends on what came before that.
            elif last_key < 0 or second < last_key:
                continue
            if stretch.size > MOST_BYTES or len(stretch.packets) > MOST_PACKETS:
                stretch.runs_on = not packet.is_keyframe
                yield stretch
                stretch = Stretch()
            stretch.packets.append(packet)
            stretch.seconds.append(second)
            stretch.size += packet.size
        if stretch.packets:
            yield stretch

    def key_frame(self, stretch: Stretch) -> Shown | None:
        return next(self.frames(Stretch(stretch.packets[:1], stretch.seconds[:1])), None)

    def frames(self, stretch: Stretch, thinned: bool = False) -> Iterator[Shown]:
        """The undamaged ones, in time order. ``thinned`` leaves out about half of those of a dense stretch."""
        if stretch.has_key:
            self._decoder.flush_buffers()
        self._decoder.skip_frame = "NONREF" if thinned and stretch.rate > DENSE_RATE else "DEFAULT"
        for packet in stretch.packets + [None] * (not stretch.runs_on):
            try:
                frames = self._decoder.decode(packet)
            except av.FFmpegError:
                self._spoil(self._second(packet.pts) if packet else stretch.seconds[-1])
                continue
            for frame in (frame for frame in frames if frame.pts is not None):
                self._is_spoiled &= not frame.key_frame
                if frame.is_corrupt:
                    self._spoil(self._second(frame.pts))
                if not self._is_spoiled:
                    yield Shown(self._second(frame.pts), frame)

    def upright(self, frame: av.VideoFrame, longest: int) -> tuple[Image.Image, tuple[int, int]]:
        """The frame as a player shows it, reduced as ``decode`` reduces a photo, and its full size."""
        shape = float(self._stream.sample_aspect_ratio or 1)
        size = max(round(frame.width * (shape if 0.1 < shape < 10 else 1)), 1), frame.height
        width, height = (max(side // max(max(size) // longest, 1), 1) for side in size)
        picture = frame.to_image(width=width, height=height, interpolation="AREA", threads=1)
        if matrix := frame.side_data.get("DISPLAYMATRIX"):
            a, b, _, c, d, *_ = np.frombuffer(bytes(matrix), np.int32).tolist()
            # The point (x, y) is shown at (ax + cy, bx + dy).
            if abs(b) > abs(a):
                picture, size, a, d = picture.transpose(Image.Transpose.TRANSPOSE), size[::-1], c, b
            for sign, flip in ((a, Image.Transpose.FLIP_LEFT_RIGHT), (d, Image.Transpose.FLIP_TOP_BOTTOM)):
                picture = picture.transpose(flip) if sign < 0 else picture
        return picture, size

    def _second(self, ticks: int) -> float:
        return max(round(ticks * self._tick - self._start, 3), 0.0)

    def _spoil(self, second: float) -> None:
        """Every frame up to the next key frame builds on the damage."""
        self._is_spoiled, self._damaged_at = True, min(self._damaged_at, second)

    def _packets(self) -> Iterator[Any]:
        """Each with a ``pts``. After a damaged one, the next is a key frame."""
        name = _CHECKS.get(self._decoder.name)
        check, is_broken, shift, last = None, False, 0, None
        with suppress(av.FFmpegError):
            check = av.BitStreamFilterContext(name, self._stream) if name else None
        for packet in self._demuxed():
            if (ticks := packet.pts if packet.dts is None else packet.dts) is None:
                ticks = (self._stream.start_time or 0) if last is None else last - shift
            # Recordings that were joined end to end each bring their own clock.
            if last is not None and (last - ticks - shift) * self._tick > CUT_SECONDS and packet.is_keyframe:
                shift = round((self.end + self._start) / self._tick) - (ticks if packet.pts is None else packet.pts)
            packet.pts, last = (ticks if packet.pts is None else packet.pts) + shift, ticks + shift
            until = self._second(packet.pts + (packet.duration or 0))
            if packet.is_corrupt or until > LONGEST_SECONDS or not _passes(check, packet):
                is_broken, self._damaged_at = True, min(self._damaged_at, self.end)
            elif packet.is_keyframe or not is_broken:
                is_broken, self.end = False, self.end if packet.is_discard else max(self.end, until)
                yield packet
        if self._container.format.name.startswith(("mov", "avi")) and self._stream.duration:
            promised = self._second((self._stream.start_time or 0) + self._stream.duration)
            if self.end < promised - CUT_SECONDS:
                self._cut = f"the video is cut short at {clock(self.end)} of {clock(promised)}"

    def _demuxed(self) -> Iterator[Any]:
        packets, name = self._container.demux(self._stream), self._container.format.name
        while True:
            try:
                with av.logging.Capture() as complaints:
                    packet = next(packets, None)
            # PyAV raises the second for a stream that the header did not list.
            except (av.FFmpegError, IndexError):
                packet, complaints = None, [(av.logging.ERROR, name, "")]
            if any(source == name for _, source, _ in complaints):
                self._damaged_at = min(self._damaged_at, self.end)
            if packet is None:
                return
            if packet.size:
                yield packet


def _is_worth_a_look(key: Any, second: float, is_on_time: bool, stretch: Stretch) -> bool:
    waited = second - stretch.seconds[0] + 0.001
    if not stretch.has_key or waited >= min(max(key.size / KEY_BYTES_A_SECOND, SHORTEST_STRETCH), LONGEST_UNSEEN):
        return True
    is_alike = is_on_time and abs(key.size / stretch.packets[0].size - 1) < SAME_KEY_SIZE
    return waited >= SHORTEST_STRETCH and not is_alike


def _passes(check: Any, packet: Any) -> bool:
    try:
        if check:
            # A filter takes the packet that it is given.
            check.filter(av.Packet(bytes(packet)))
    except av.FFmpegError:
        return False
    return True


def frame_at(file: BinaryIO, second: float, longest: int, max_megapixels: float) -> Image.Image:
    """The upright frame that ingest picked at this second."""
    # Some formats have no index, and their seeks may land too late.
    for seeks in (True, False):
        with open_clip(file, max_megapixels) as clip:
            if seeks:
                clip.seek(second)
            for stretch in clip.stretches():
                if stretch.has_key and stretch.seconds[0] > second:
                    break
                for shown in clip.frames(stretch) if stretch.runs_on or max(stretch.seconds) >= second else ():
                    if shown.second == second:
                        return clip.upright(shown.frame, longest)[0]
    raise PhotoError("the clip does not have the frame")
