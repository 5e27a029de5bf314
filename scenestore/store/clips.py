"""Which frames a clip has, and whether all of them are stored."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from scenestore.cypher import statements
from scenestore.store.connection import Run
from scenestore.store.rows import Row

CLIPS = statements("clips")
# A frame's id is this much of its file's hash and then its milliseconds, so a clip's ids sort by time.
_HASH_DIGITS = 24
LONGEST_SECONDS = 16 ** (32 - _HASH_DIGITS) // 1000


class Reading(NamedTuple):
    """Written with a clip's last frame. Until then a rescan takes it up again. A ``fault`` is told at each."""

    clip: str
    models: str
    tiled: bool
    thorough: bool
    frames: int
    fault: str = ""
    # Frames that a reading with other settings picked, and this one did not.
    stale: tuple[str, ...] = ()


def frame_id(hash: str, second: float = 0) -> str:
    """From the hash of a file, or the id of any of its frames. With no ``second`` it is the clip's own id."""
    return f"{hash[:_HASH_DIGITS]}{round(1000 * second):0{32 - _HASH_DIGITS}x}"


def frames(run: Run, clips: Iterable[str]) -> list[Row]:
    """The ``clip``, ``id``, ``second``, ``until``, ``models`` and ``tiled`` of each frame, in time order."""
    clips = list(clips)
    return sorted(run(CLIPS["frames"], clips=clips), key=lambda row: row["id"]) if clips else []


def reading(run: Run, clip: str) -> Reading | None:
    return next((Reading(clip, **row) for row in run(CLIPS["reading"], clip=clip)), None)


def finish(run: Run, readings: Sequence[Reading], change: int) -> None:
    run(CLIPS["finish"], rows=[one._asdict() for one in readings], change=change)


def link_frames(run: Run, ids: Iterable[str], change: int) -> bool:
    """Make the files of these frames' clips hold them too. Returns whether any did not."""
    clips, holders = {id: frame_id(id) for id in ids}, defaultdict(set)
    for row in run(CLIPS["holders"], ids=list({*clips, *clips.values()})) if clips else ():
        holders[row["id"]].add(row["path"])
    if rows := [{"id": id, "path": path} for id, clip in clips.items() for path in holders[clip] - holders[id]]:
        run(CLIPS["link"], rows=rows, change=change)
    return bool(rows)
