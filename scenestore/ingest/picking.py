"""Picks a clip's frames by change and by time, and decodes as few as it can.

Key frames are compared, and what lies between two is decoded only if they differ or its packets' sizes are odd.
"""

import itertools
import math
from collections import deque
from collections.abc import Iterator
from functools import cached_property
from typing import NamedTuple

import av
import numpy as np
from av.video.reformatter import VideoReformatter

from scenestore.features import Floats
from scenestore.ingest.clips import Clip, Shown, Stretch

# These numbers were chosen on clips like those that tests/ingest/video and benchmarks/video.py make.
# Frames are compared as this many cells along their longer side, of at least this many pixels each way.
MOST_CELLS, SMALLEST_CELL = 128, 6
# A change is this many cells that differ by this much, of 255, and by this share of the contrast around them.
FEWEST_CELLS, LEAST_DIFFERENCE, EDGE_SHARE = 4, 14, 0.2
# Flicker and exposure change all cells alike, by up to this much.
MOST_GAIN, MOST_OFFSET = 1.25, 25
LOOK_SECONDS = 0.095
# What is decoded only on the way to an odd packet is looked at this often, until that is this near.
PASSING_SECONDS = 0.5
# A thing that comes into view is picked when the change has stopped growing by this factor a look, or after this long.
GROWTH, GROWING_SECONDS = 1.1, 1.0
# Constant motion gives a frame this often, and a view that was still may give this many at once.
PICK_SECONDS, BURST = 1.0, 3
# A still view is picked this often all the same.
STILL_SECONDS = 30.0
# One of this many views that comes back within this time needs no second look by the models.
VIEWS_KEPT, KNOWN_SECONDS = 8, 60.0
# A packet is odd by this many median deviations, this share of the usual size, and this many bytes.
ODD_DEVIATIONS, ODD_SHARE, ODD_BYTES = 7, 0.03, 60
# A last stretch is still if its packets are at most this much larger than a still one's.
QUIET_SHARE = 0.15
# A pulse repeats after the next key frame to within this share of its height.
PULSE_SHARE = 0.25
# Small frames show little in their sizes, and cost little: up to this many pixels a second, all are decoded.
CHEAP_PIXELS = 30 * 320 * 240


class Pick(NamedTuple):
    second: float
    frame: av.VideoFrame
    # The second of an earlier pick that shows the same.
    like: float | None = None


class _View(NamedTuple):
    second: float
    frame: av.VideoFrame
    cells: "_Cells"


def picks(clip: Clip, thorough: bool = False) -> Iterator[Pick]:
    """In time order. ``thorough`` decodes everything."""
    picker, ahead, quiet, sizes = _Picker(), None, None, None
    for stretch, following in itertools.pairwise(itertools.chain(clip.stretches(), [None])):
        assert stretch
        is_closed = stretch.has_key and not stretch.runs_on and not thorough
        key = ahead or (picker.view(clip.key_frame(stretch)) if is_closed else None)
        ahead = picker.view(clip.key_frame(following)) if following and is_closed else None
        if key:
            yield from picker.see(key)
        sizes, peers, before = _Sizes(stretch), quiet or sizes, picker.latest
        # Where the stretch should end up. The last has no key frame after it, so it must weigh what a still one did.
        goal = (ahead if following else key if sizes.is_like(quiet) else None) if key and is_closed else None
        if key and key.frame.width * key.frame.height * stretch.rate <= CHEAP_PIXELS:
            goal = None
        odd = sizes.odd(peers)
        if odd or not picker.shows(goal):
            for shown in clip.frames(stretch, thinned=True):
                is_settled = picker.shows(goal)
                if is_settled and picker.seen >= max(odd, default=0):
                    break
                is_passing = is_settled and all(abs(shown.second - second) > PASSING_SECONDS for second in odd)
                if picker.is_due(shown.second, PASSING_SECONDS if is_passing else LOOK_SECONDS):
                    yield from picker.see(picker.view(shown))
        if goal and picker.latest is before:
            quiet = sizes
    yield from picker.finish()


class _Sizes:
    """A change is first coded in a frame that reaches further ahead than all before it, unless it is over by then."""

    def __init__(self, stretch: Stretch) -> None:
        self._seconds = np.array(stretch.seconds)
        self._sizes = np.array([packet.size for packet in stretch.packets], float)
        self._is_key = np.array([packet.is_keyframe for packet in stretch.packets])
        self._leads = (self._seconds >= np.maximum.accumulate(self._seconds)) & ~self._is_key
        self.leading = self._sizes[self._leads]
        self.usual = float(np.median(self.leading)) if len(self.leading) else 0.0

    def is_like(self, quiet: "_Sizes | None") -> bool:
        if not quiet or not len(peers := quiet.leading[: len(self.leading)]):
            return False
        return self.usual <= float(np.median(peers)) * (1 + QUIET_SHARE) + ODD_BYTES

    def odd(self, peers: "_Sizes | None") -> list[float]:
        """The seconds of the packets that are unlike both their neighbours and their peers in an earlier stretch.

        Encoders pulse in step with their key frames, and spend less after a change as well as more on it.
        """
        if len(self.leading) < 2:
            return self._seconds[self._leads].tolist()
        off = abs(self.leading - self.usual)
        # One that reaches less far ahead than the others is smaller for that, and so are those that few will build on.
        ahead = np.diff(np.maximum.accumulate(self._seconds), prepend=self._seconds[0])[self._leads]
        is_lesser = ahead < 0.9 * np.median(ahead)
        is_lesser[-2:] = True
        off[is_lesser & (self.leading < self.usual)] = 0
        spread = float(np.median(abs(np.diff(self.leading)))) / math.sqrt(2)
        if peers and (shared := min(len(peers.leading), len(off))):
            apart = abs(self.leading[:shared] - peers.leading[:shared])
            off[:shared] = np.minimum(off[:shared], apart - PULSE_SHARE * abs(peers.leading[:shared] - peers.usual))
            spread = min(spread, float(np.median(apart)))
        is_odd = ~self._leads & ~self._is_key & (self._sizes > 2 * np.quantile(self.leading, 0.75) + ODD_BYTES)
        is_odd[self._leads] = off > max(ODD_DEVIATIONS * spread, ODD_SHARE * self.usual, ODD_BYTES)
        return self._seconds[is_odd].tolist()


class _Picker:
    """Is shown views in time order. ``latest`` is the last that it picked, and ``seen`` is how far it has come."""

    def __init__(self) -> None:
        self._shrinker = VideoReformatter()
        self.latest: _View | None = None
        self._known: deque[tuple[float, _Cells]] = deque(maxlen=VIEWS_KEPT)
        # The best view of a change that is still growing, its changed cells, and when the change began.
        self._growing: tuple[_View, int, float] | None = None
        self.seen = self._free_at = -math.inf
        self._compared: tuple[_View | None, _View | None, bool] = None, None, False

    def view(self, shown: Shown | None) -> _View | None:
        if not shown:
            return None
        size = shown.frame.width, shown.frame.height
        width, height = (math.ceil(side / max(max(size) / MOST_CELLS, SMALLEST_CELL)) for side in size)
        small = self._shrinker.reformat(shown.frame, width, height, "yuv444p", interpolation="AREA", threads=1)
        return _View(*shown, _Cells(small.to_ndarray().astype(np.float32)))

    def is_due(self, second: float, step: float) -> bool:
        return second >= self.seen + step and self._may_pick(second)

    def shows(self, view: _View | None) -> bool:
        """Whether the latest pick stands for this view too."""
        if not view or not self.latest or self._growing:
            return False
        if self._compared[0] is not view or self._compared[1] is not self.latest:
            self._compared = view, self.latest, not self.latest.cells.change(view.cells)
        return self._compared[2]

    def see(self, view: _View | None) -> Iterator[Pick]:
        if not view or view.second <= self.seen:
            return
        self.seen = view.second
        if self.latest and self._growing:
            _, cells, since = self._growing
            if view.second < since + GROWING_SECONDS and (now := self.latest.cells.change(view.cells)) > cells * GROWTH:
                self._growing = view, now, since
                return
            yield from self.finish()
        if not self.latest:
            yield self._pick(view)
        elif not self._may_pick(view.second):
            return
        elif changed := self.latest.cells.change(view.cells):
            self._growing = view, changed, view.second
        elif view.second >= self.latest.second + STILL_SECONDS:
            self._known.clear()
            yield self._pick(view)

    def finish(self) -> Iterator[Pick]:
        if self._growing:
            view, self._growing = self._growing[0], None
            yield self._pick(view)

    def _may_pick(self, second: float) -> bool:
        return second >= self._free_at - (BURST - 1) * PICK_SECONDS

    def _pick(self, view: _View) -> Pick:
        self.latest, self._free_at = view, max(self._free_at, view.second) + PICK_SECONDS
        for second, cells in self._known:
            if view.second < second + KNOWN_SECONDS and not cells.change(view.cells):
                return Pick(view.second, view.frame, second)
        self._known.append((view.second, view.cells))
        return Pick(view.second, view.frame)


class _Cells:
    """A frame as the means of square cells, which have none of the sensor's noise."""

    def __init__(self, planes: Floats) -> None:
        self.planes = planes
        # The quartiles of a sample give the light, whatever a small thing does.
        sample = np.sort(planes[0].ravel()[::7])
        self.low, self.high = float(sample[len(sample) // 4]), float(sample[-1 - len(sample) // 4])

    @cached_property
    def _tolerance(self) -> Floats:
        """Compression and a trembling camera smear edges into the cells beside them."""
        padded = np.pad(self.planes, ((0, 0), (1, 1), (1, 1)), "edge")
        around = padded[:, :-2, 1:-1], padded[:, 2:, 1:-1], padded[:, 1:-1, :-2], padded[:, 1:-1, 2:]
        return LEAST_DIFFERENCE + EDGE_SHARE * np.max([abs(side - self.planes) for side in around], axis=0)

    def change(self, after: "_Cells") -> int:
        """How many cells differ by more than a change of light explains. Zero if they are too few to count."""
        if after.planes.shape != self.planes.shape:
            return self.planes[0].size
        gain = min(max((after.high - after.low + 1) / (self.high - self.low + 1), 1 / MOST_GAIN), MOST_GAIN)
        middle, grey = (self.low + self.high) / 2, self.planes[0]
        lit = (
            gain * (grey - middle) + middle + min(max((after.low + after.high) / 2 - middle, -MOST_OFFSET), MOST_OFFSET)
        )
        differences = abs(after.planes - self.planes)
        # Anything between the two will do, since highlights are clipped and lamps light a view unevenly.
        differences[0] = np.maximum(np.minimum(grey, lit) - after.planes[0], after.planes[0] - np.maximum(grey, lit))
        # Colours grow stronger with the light.
        differences[1:] -= abs(gain - 1) * abs(self.planes[1:] - 128)
        changed = np.count_nonzero((differences > self._tolerance).any(axis=0))
        return int(changed) if changed >= FEWEST_CELLS else 0
