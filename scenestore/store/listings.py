"""What the store knows of each folder's files, in one node a folder, so that a rescan need not ask for each path.

Listings follow the change counter as the search index does, and can be deleted. They are kept in the graph, so one
client's serve every other.
"""

import json
import logging
import os
import zlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from functools import partial
from typing import NamedTuple

from scenestore.cypher import statements
from scenestore.store.connection import Graph, Run
from scenestore.store.rows import Row
from scenestore.store.schema import STORE

LISTINGS = statements("listings")
# Other writers wait for this many.
PATHS_A_WRITE = 4000
FOLDERS_A_READ = 256
NOTICEABLE_FILES = 20_000

log = logging.getLogger(__name__)


class State(NamedTuple):
    """What many files of a folder have in common."""

    models: str | None
    tiled: bool
    offline: bool


# The stamp of each file, by its name.
Listing = dict[State, dict[str, str]]


def stamp(size: int, modified_ns: int, sidecars: str | None) -> str:
    return f"{size} {modified_ns} {sidecars}"


def split(path: str) -> tuple[str, str]:
    """The folder, which ends in a separator, and the name."""
    folder, separator, name = path.rpartition(os.sep)
    return folder + separator, name


def read(run: Run, folders: Sequence[str]) -> dict[str, Listing]:
    return {
        row["id"]: {State(*state): stamps for state, stamps in json.loads(zlib.decompress(row["data"]))}
        for row in run(LISTINGS["read"], ids=list(folders))
    }


def under(graph: Graph, folder: str) -> list[Row]:
    """The ``id`` of each listed folder at or under this one, and its counts of ``files`` and ``offline`` ones."""
    return graph.read(LISTINGS["under"], folder=folder)


def online_paths(graph: Graph, folders: Sequence[str]) -> list[str]:
    return _listed_paths(graph, folders, offline_too=False)


def catch_up(graph: Graph) -> None:
    """Bring the listings up to date with every write so far."""
    store = graph.read(LISTINGS["state"])[0]
    if store["listed"] is None:
        _relist_everything(graph)
    elif store["listed"] != store["changes"]:
        _relist_in_turns(graph, _changed_paths(graph.read, store["listed"], store["changes"]))
    elif _counts_agree(graph.read):
        return

    def finish(run: Run) -> bool:
        relist(run, _changed_paths(run, store["changes"], run(STORE["lock"])[0]["changes"]))
        run(LISTINGS["mark"])
        return _counts_agree(run)

    # Files or listings that someone deleted by hand leave no other trace.
    if not graph.write_in_turn(finish):
        _relist_everything(graph)


def relist(run: Run, paths: Sequence[str]) -> None:
    """Make the listings say of these paths what the graph does. The store must be locked."""
    if not paths:
        return
    rows = {row["path"]: row for row in run(LISTINGS["rows"], paths=list(paths))}
    names = defaultdict(list)
    for folder, name in map(split, paths):
        names[folder].append(name)
    stored, changed = read(run, list(names)), {}
    for folder, own in names.items():
        before = stored.get(folder, {})
        listing = {state: dict(stamps) for state, stamps in before.items()}
        for name in own:
            for stamps in listing.values():
                stamps.pop(name, None)
            if row := rows.get(folder + name):
                state = State(row["models"], bool(row["tiled"]), bool(row["offline"]))
                listing.setdefault(state, {})[name] = stamp(row["size"], row["modified_ns"], row["sidecars"])
        listing = {state: stamps for state, stamps in listing.items() if stamps}
        if listing != before:
            changed[folder] = listing
    if changed:
        run(LISTINGS["drop"], ids=[folder for folder, listing in changed.items() if not listing])
        run(LISTINGS["write"], rows=[_row(folder, listing) for folder, listing in changed.items() if listing])


def _row(folder: str, listing: Listing) -> Row:
    return {
        "id": folder,
        "files": sum(map(len, listing.values())),
        "offline": sum(len(stamps) for state, stamps in listing.items() if state.offline),
        "data": zlib.compress(json.dumps(list(listing.items())).encode(), level=1),
    }


def _changed_paths(run: Run, after: int, until: int) -> list[str]:
    asked = ("changed_paths", "looked_at_paths") if until > after else ()
    return [row["path"] for name in asked for row in run(LISTINGS[name], after=after, until=until)]


def _listed_paths(graph: Graph, folders: Sequence[str], offline_too: bool) -> list[str]:
    return [
        folder + name
        for start in range(0, len(folders), FOLDERS_A_READ)
        for folder, listing in read(graph.read, folders[start : start + FOLDERS_A_READ]).items()
        for state, stamps in listing.items()
        if offline_too or not state.offline
        for name in stamps
    ]


def _counts_agree(run: Run) -> bool:
    return run(LISTINGS["count_files"])[0]["files"] == run(LISTINGS["count_listed"])[0]["files"]


def _relist_everything(graph: Graph) -> None:
    listed = _listed_paths(graph, [row["id"] for row in under(graph, "")], offline_too=True)
    _relist_in_turns(graph, {*listed, *(row["path"] for row in graph.read(LISTINGS["all_paths"]))})


def _relist_in_turns(graph: Graph, paths: Iterable[str]) -> None:
    def write(page: list[str], run: Run) -> None:
        run(STORE["lock"])
        relist(run, page)

    # In order, so that a folder's listing is written once.
    ordered = sorted(paths)
    if len(ordered) >= NOTICEABLE_FILES:
        log.info(f"Listing {len(ordered):,} stored files, for quick rescans.")
    for start in range(0, len(ordered), PATHS_A_WRITE):
        graph.write_in_turn(partial(write, ordered[start : start + PATHS_A_WRITE]))


def read_contents(graph: Graph, archive: str, stamp: str) -> bytes | None:
    """What ``write_contents`` was given for this archive with this stamp."""
    rows = graph.read(LISTINGS["read_contents"], id=archive, stamp=stamp)
    return bytes(rows[0]["data"]) if rows else None


def write_contents(graph: Graph, archive: str, stamp: str, data: bytes) -> None:
    graph.write(lambda run: run(LISTINGS["write_contents"], id=archive, stamp=stamp, data=data))
