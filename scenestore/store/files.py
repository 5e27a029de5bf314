"""Which files hold which photos."""

import hashlib
import os
import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from io import BufferedReader
from pathlib import Path
from typing import BinaryIO, cast

from scenestore.cypher import statements
from scenestore.errors import InputError
from scenestore.paths import to_text
from scenestore.scene import Description
from scenestore.store import clips
from scenestore.store.connection import Graph, Run
from scenestore.store.rows import Row
from scenestore.store.schema import STORE

FILES = statements("files")
# A clip and a time in it, as seconds or as a player shows it: a.mp4@67.5 or a.mp4@1:07.5
_TIMED = re.compile(r"(.+)@((?:\d{1,9}:){0,2}\d{1,9}(?:\.\d+)?)", re.DOTALL)


@dataclass(frozen=True)
class File:
    """A copy of a photo or clip. Paths are as ``to_text`` gives them; ``path`` is ``relative`` under ``root``."""

    path: str
    root: str
    relative: str
    size: int
    modified_ns: int
    # When the run that found the file began, in nanoseconds since 1970.
    found_at: int
    image: str
    # The sizes and times of its sidecars, and what they and the file say. None if those were not read.
    sidecars: str | None = None
    description: Description | None = None
    is_clip: bool = False


def content_id(opened: BinaryIO) -> str:
    return hashlib.file_digest(cast(BufferedReader, opened), "sha256").hexdigest()[:32]


def describe(path: Path, root: Path, opened: BinaryIO, found_at: int, stamp: tuple[int, int] | None = None) -> File:
    """Hash an open file that lies at or under ``root``. ``stamp`` is its size and time, if those are known."""
    root = root.parent if root == path else root
    if not stamp:
        status = os.fstat(opened.fileno())
        stamp = status.st_size, status.st_mtime_ns
    relative = to_text(path.relative_to(root).as_posix())
    return File(to_text(path), to_text(root), relative, *stamp, found_at, content_id(opened))


def from_row(row: Row) -> File:
    """The file that ``stored_files`` gave this row for."""
    return File(*(row[name] for name in ("path", "root", "relative", "size", "modified_ns", "found_at", "image")))


def stored_files(graph: Graph, paths: Sequence[str]) -> dict[str, Row]:
    return {row["path"]: row for row in graph.read(FILES["stored"], paths=list(set(paths)))}


def link(run: Run, files: Sequence[File], change: int) -> bool:
    """Point files at their photos, and give those the files' descriptions. Returns whether anything changed."""
    before = {row["path"]: row for row in run(FILES["stored"], paths=list({file.path for file in files}))}
    changed = {
        file.path: file
        for file in files
        if (row := before.get(file.path)) is None
        or (row["image"], row["size"], row["modified_ns"], row["offline"])
        != (file.image, file.size, file.modified_ns, False)
        or file.sidecars not in (None, row["sidecars"])
    }
    if changed:
        run(FILES["unlink"], paths=[path for path in changed if path in before], change=change)
        if any(path in before and before[path]["image"] != file.image for path, file in changed.items()):
            run(FILES["mark_unlinked"], change=change)
        run(FILES["link"], rows=[vars(file) | {"description": None} for file in changed.values()], change=change)
        _describe(run, list(changed.values()), before)
        frames = clips.frames(run, {file.image for file in changed.values() if file.is_clip})
        clips.link_frames(run, [frame["id"] for frame in frames], change)
    return bool(changed)


def _describe(run: Run, files: list[File], before: dict[str, Row]) -> None:
    """Copies differ only by their sidecars, so one that never had any does not undo what another's say."""
    stored = {row["id"]: row for row in run(FILES["descriptions"], ids=list({file.image for file in files}))}
    latest = {
        file.image: file.description.properties()
        for file in sorted(files, key=lambda file: bool(file.sidecars))
        if file.description
        and file.image in stored
        and (file.sidecars or before.get(file.path, {}).get("sidecars") or not stored[file.image]["with_sidecars"])
    }
    if rows := [{"id": id, **said} for id, said in latest.items() if stored[id] | said != stored[id]]:
        run(FILES["describe"], rows=rows)


def set_offline(graph: Graph, paths: list[str], offline: bool = True) -> None:
    def mark(run: Run) -> None:
        change = run(STORE["lock"])[0]["changes"] + 1
        run(FILES["set_offline"], paths=paths, offline=offline, change=change)
        run(STORE["count_change"], change=change)

    graph.write_in_turn(mark)


@contextmanager
def sweeping(graph: Graph) -> Iterator[bool]:
    """Whether a photo may have lost its last file since this block last ran to its end."""
    marks = graph.read(FILES["sweep_marks"])[0]
    is_needed = marks["unlinked"] != marks["swept"]
    yield is_needed
    if is_needed:
        graph.write_in_turn(lambda run: run(FILES["mark_swept"], unlinked=marks["unlinked"]))


def seen_by(graph: Graph, id: str) -> list[Row]:
    """The ``id``, ``models`` and ``tiled`` of a photo's features if it has any, without their data."""
    return graph.read(FILES["seen_by"], id=id)


def seen_with_pixels(graph: Graph, pixels: str) -> list[Row]:
    """The same for each photo that looks exactly so."""
    return graph.read(FILES["seen_with_pixels"], pixels=pixels)


def copies(graph: Graph, ids: Sequence[str]) -> dict[str, list[Row]]:
    """Each stored photo's files, the likeliest to exist first: not offline, then found last, as after a move."""
    found = defaultdict(list)
    rows = graph.read(FILES["of_images"], ids=list(ids))
    for row in sorted(rows, key=lambda row: (bool(row["offline"]), -(row["found_at"] or 0), row["path"] or "")):
        found[row["id"]].append(row)
    return dict(found)


def paths(graph: Graph, ids: Sequence[str]) -> dict[str, str]:
    """The path to show for each stored photo that has one."""
    return {id: path for id, rows in copies(graph, ids).items() if (path := rows[0]["path"] or rows[0]["imported_as"])}


def find(graph: Graph, name: str, full_path: str) -> Iterator[str]:
    """The id of the photo at ``full_path``, or else of the only one whose path ends in ``name``.

    Of a clip it is the first frame, or with ``@`` and a time after its path the frame that stands for that time.
    """
    yield from (row["image"] for row in stored_files(graph, [full_path]).values())
    found = {row["id"]: row["path"] for row in graph.read(FILES["named"], name=name, ending=os.sep + name)}
    if len(found) > 1:
        raise InputError(f"Several photos are called {name}: {', '.join(found.values())}. Give the whole path.")
    yield from found
    if (timed := _TIMED.fullmatch(name)) and (clip := next(find(graph, timed[1], full_path.rpartition("@")[0]), None)):
        second = sum(float(part) * 60**place for place, part in enumerate(reversed(timed[2].split(":"))))
        yield from (frame["id"] for frame in clips.frames(graph.read, [clip]) if round(second, 3) < frame["until"])
