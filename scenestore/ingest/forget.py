"""Takes files and photos out of the store. No original is touched."""

import os
from collections import Counter
from collections.abc import Set
from functools import partial
from pathlib import Path

from scenestore.cypher import statements
from scenestore.errors import InputError, NotFoundError
from scenestore.ingest.patterns import as_folder
from scenestore.ingest.pictures import thumbnail_path
from scenestore.ingest.streams import batches
from scenestore.paths import to_text
from scenestore.settings import Settings
from scenestore.store import clips, files, listings
from scenestore.store.connection import Graph, Run
from scenestore.store.files import FILES
from scenestore.store.schema import STORE
from scenestore.store.writing import ORPHANS_A_WRITE, drop_scenes

FORGET = statements("forget")
PATHS_A_READ = 1000


def forget(graph: Graph, settings: Settings, place: str | os.PathLike[str], dry_run: bool = False) -> dict[str, int]:
    """Count the ``files``, ``photos``, ``corrections`` and ``failures`` that go. With ``dry_run``, they stay.

    ``place`` is a path, or else a photo's id or an imported scene's name.
    """
    if not (name := to_text(place)).strip():
        raise InputError("Name the file, folder or photo to forget.")
    whole = os.path.abspath(os.path.expanduser(place))  # noqa: PTH100, PTH111 (as ingest does, links are kept)
    under = {"path": to_text(whole), "folder": to_text(as_folder(Path(whole)))}
    paths = {row["path"] for row in graph.read(FORGET["files"], **under)}
    failures = graph.read(FORGET["count_failures"], **under)[0]["failures"]
    stored = (files.stored_files(graph, page) for page in batches(sorted(paths), PATHS_A_READ))
    ids = list(dict.fromkeys(row["image"] for rows in stored for row in rows.values()))
    if not (ids := ids or [row["id"] for row in graph.read(FORGET["named"], name=name)]) and not failures:
        raise NotFoundError(
            f"The store has nothing at or under {under['path']}, and no photo with that id or name. "
            "Give the path as a search shows it."
        )
    # A clip's files go with its first frame, so that goes last.
    later = [frame["id"] for page in batches(ids, PATHS_A_READ) for frame in clips.frames(graph.read, page)]
    ids = list(dict.fromkeys([*reversed(later), *ids]))
    counts = Counter(files=0, photos=0, corrections=0, failures=failures)
    for page in batches(ids, ORPHANS_A_WRITE):
        if dry_run:
            going, photos, corrections = _going(page, paths, graph.read)
        else:
            going, photos, corrections = graph.write_in_turn(partial(_remove, page, paths))
            for id in photos:
                thumbnail_path(settings, id).unlink(missing_ok=True)
        counts.update(files=len(going), photos=len(photos), corrections=corrections)
    if not dry_run:
        notes = ("drop_failures", "drop_contents", "drop_events_of_gone_photos")
        graph.write(lambda run: [run(FORGET[name], **under) for name in notes])
    return dict(counts)


def _going(ids: list[str], paths: Set[str], run: Run) -> tuple[list[str], list[str], int]:
    """The files that go, the photos left with none, and their corrections. With no ``paths``, every file goes."""
    rows = run(FORGET["holders"], ids=ids)
    held = [path for row in rows if row["clip"] in (None, row["id"]) for path in row["paths"]]
    going = [path for path in held if not paths or path in paths]
    photos = [row["id"] for row in rows if not paths or set(row["paths"]) <= paths]
    return going, photos, run(FORGET["count_corrections"], ids=photos)[0]["corrections"]


def _remove(ids: list[str], paths: Set[str], run: Run) -> tuple[list[str], list[str], int]:
    """A photo goes in one transaction with its files, so a run that is stopped can be run again."""
    change = run(STORE["lock"])[0]["changes"] + 1
    going, photos, corrections = _going(ids, paths, run)
    run(FILES["unlink"], paths=going, change=change)
    listings.relist(run, going)
    run(clips.CLIPS["reopen"], clips=list(set(map(clips.frame_id, photos))), change=change)
    drop_scenes(run, photos)
    for statement in (
        FILES["drop_images"],
        FORGET["drop_corrections"],
        FORGET["drop_uncorrected"],
        FORGET["drop_events"],
    ):
        run(statement, ids=photos)
    run(STORE["count_change"], change=change)
    return going, photos, corrections
