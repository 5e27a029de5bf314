"""A clip as jobs: one for each picked frame that is not stored yet, and a last that accounts for the file."""

from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import suppress
from datetime import timedelta

from scenestore.errors import PhotoError
from scenestore.ingest import pictures
from scenestore.ingest.clips import Clip, NoPicturesError, open_clip
from scenestore.ingest.opening import Job, Opener, Reel, failure, serves
from scenestore.ingest.picking import VIEWS_KEPT, Pick, picks
from scenestore.ingest.report import Failure, Skip
from scenestore.scene import Scene
from scenestore.settings import Settings
from scenestore.store import clips
from scenestore.store.connection import Graph

# More than can be on their way to the store.
RECENT_CLIPS = 1024


class Framer:
    """Serves one stream of jobs, which are written in their order. Once ``stopped``, it leaves its clip unfinished."""

    def __init__(self, opener: Opener, graph: Graph, settings: Settings, stopped: Callable[[], bool]) -> None:
        self._opener, self._graph, self._settings, self._stopped = opener, graph, settings, stopped
        self._recent: deque[clips.Reading] = deque(maxlen=RECENT_CLIPS)

    def __call__(self, reel: Reel) -> Iterator[Job | Failure | Skip]:
        if known := self._known(reel.file.image):
            yield Job(reel.file, unchanged=reel.unchanged, fault=known.fault)
            return
        try:
            with self._opener.open(reel.found) as opened, open_clip(opened, self._settings.max_megapixels) as clip:
                reading = yield from self._frames(reel, clip)
        except NoPicturesError as error:
            yield Skip(str(error))
        except (PhotoError, OSError) as error:
            yield failure(reel.found, error)
        else:
            if reading:
                self._recent.append(reading)
                yield Job(reel.file, reading=reading, fault=reading.fault)

    def _known(self, id: str) -> clips.Reading | None:
        if recent := next((reading for reading in self._recent if reading.clip == id), None):
            return recent
        reading = clips.reading(self._graph.read, id)
        if not reading or not serves(self._settings, reading.models, reading.tiled):
            return None
        is_whole = reading.frames == len(clips.frames(self._graph.read, [id]))
        return reading if is_whole and (reading.thorough or not self._settings.thorough_video) else None

    def _frames(self, reel: Reel, clip: Clip) -> Generator[Job, None, clips.Reading | None]:
        settings, id, said = self._settings, reel.file.image, clip.description
        stored = {row["id"]: row for row in clips.frames(self._graph.read, [id])}
        # The frames whose features a later one may share: each as its job, or its id if it is stored.
        looked_at: deque[tuple[float, Job | str]] = deque(maxlen=VIEWS_KEPT)
        count = 0
        for count, (pick, until) in enumerate(_with_ends(clip, settings.thorough_video), 1):
            if self._stopped():
                return None
            frame = clips.frame_id(id, pick.second if count > 1 else 0)
            row = stored.pop(frame, None)
            if row and row["until"] == until and serves(settings, row["models"], row["tiled"]):
                looked_at.extend([(pick.second, frame)] * (pick.like is None))
                continue
            picture, (width, height) = clip.upright(pick.frame, self._opener.longest)
            taken_at = said.taken_at and said.taken_at + timedelta(seconds=pick.second)
            timed = {"taken_at": taken_at, "clip": id, "second": pick.second, "until": until}
            job = Job(reel.file, Scene(id=frame, width=width, height=height, **dict(said) | timed), is_frame=True)
            if isinstance(like := dict(looked_at).get(-1 if pick.like is None else pick.like), Job):
                job.like = like
            elif like:
                job.sighting = self._opener.sighting(like)
            if not (job.like or job.sighting):
                job.earlier = self._opener.sighting(frame) if row else None
                self._opener.give_picture(job, picture)
                looked_at.append((pick.second, job))
            # To come back for it would take decoding all since the last key frame.
            with suppress(OSError):
                pictures.keep_thumbnail(settings, frame, picture.copy())
            yield job
        if not count:
            raise PhotoError(clip.fault or "no frame of the video can be read")
        fault = clip.fault and f"{clip.fault}; its good frames are stored"
        return clips.Reading(id, settings.models, settings.tiles, settings.thorough_video, count, fault, tuple(stored))


def _with_ends(clip: Clip, thorough: bool) -> Iterator[tuple[Pick, float]]:
    """Each pick with the second at which the next takes over."""
    last = None
    for pick in picks(clip, thorough):
        if last:
            yield last, pick.second
        last = pick
    if last:
        yield last, max(clip.end, round(last.second + 0.001, 3))
