"""Matching frames that follow one another in a clip are one run: one search result, and one event."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scenestore.features import Floats
from scenestore.reasoning.chances import Places
from scenestore.reasoning.evidence import Moment
from scenestore.scene import LIKELY
from scenestore.store.columns import Columns


class Frame(NamedTuple):
    """A frame that matches. ``clip``, ``second`` and ``until`` are those of its ``Image``."""

    id: str
    clip: str
    second: float
    until: float
    score: float = 1.0


class Run(NamedTuple):
    """``frames`` are in time order."""

    frames: list[Frame]

    @property
    def best(self) -> Frame:
        """Of equals, the earliest."""
        return max(self.frames, key=lambda frame: frame.score)

    @property
    def moment(self) -> Moment:
        first, last = self.frames[0], self.frames[-1]
        return Moment(clip=first.clip, start=first.second, end=last.until, second=self.best.second)


def runs(matching: Iterable[Frame]) -> list[Run]:
    """By clip and time. A frame that is not among those given ends a run."""
    found: list[Run] = []
    last = None
    for frame in sorted(matching, key=lambda frame: (frame.clip, frame.second)):
        if last and last.clip == frame.clip and frame.second <= last.until:
            found[-1].frames.append(frame)
        else:
            found.append(Run([frame]))
        last = frame
    return found


def frames_at(columns: Columns, places: Places, scores: Iterable[float]) -> Iterator[Frame]:
    """The frames at these places of the index, with a score for each. See ``Columns.is_frame``."""
    clips, spans = columns["photos"]["clip"][places].astype(str).tolist(), columns["photos"]["span"][places].tolist()
    for place, clip, (second, until), score in zip(places.tolist(), clips, spans, scores, strict=True):
        yield Frame(columns.ids[place], clip, second, until, float(score))


def runs_by_best(columns: Columns, scores: Floats, least: float) -> dict[int, Run]:
    """The runs of the frames that score enough, each by the place of its best frame.

    Unlikely frames make runs of their own, so that asking for weaker matches too leaves the likely ones as they are.
    """
    places = np.flatnonzero(columns.is_frame & (scores >= least))
    place_of = {columns.ids[place]: place for place in places.tolist()}
    kinds = places[scores[places] >= LIKELY], places[scores[places] < LIKELY]
    return {place_of[run.best.id]: run for own in kinds for run in runs(frames_at(columns, own, scores[own].tolist()))}


def stand_ins(columns: Columns, best: Iterable[int]) -> NDArray[np.bool_]:
    """For each place of the index, whether it is a photo or among the ``best`` frames."""
    stands = ~columns.is_frame
    stands[list(best)] = True
    return stands
