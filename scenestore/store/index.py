"""The search index: a copy of the graph's scenes that follows the change counter, and can be deleted."""

import json
import logging
import os
import threading
from collections.abc import Sequence
from contextlib import suppress
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open
from safetensors.numpy import save_file

from scenestore.cypher import statements
from scenestore.store import reading
from scenestore.store.columns import POINTERS, Columns, Source, Table
from scenestore.store.connection import Graph
from scenestore.store.rows import Row
from scenestore.store.schema import state
from scenestore.store.vectors import Photos, VectorIndex
from scenestore.store.writing import CONTEXT

COLUMNS = statements("columns")
PAGE = 256
# The file is written whole, so that waits until this many photos would otherwise have to be read again.
UNSAVED_PHOTOS = 100
NOTICEABLE_PHOTOS = 5000
# The columns of ``photos`` that hold ids, which are saved as bytes.
_TEXTS = ("id", "clip")

log = logging.getLogger(__name__)


class Archive(NamedTuple):
    """The store at one moment. ``photos`` and ``columns`` list the same photos in the same order."""

    photos: Photos
    columns: Columns
    # The store's count of changes to facts.
    facts: int

    def where(self, kept: NDArray[np.bool_]) -> "Archive":
        return self._replace(photos=self.photos.where(kept), columns=self.columns.take(np.flatnonzero(kept)))

    def only(self, id: str) -> "Archive":
        return self.where(self.columns["photos"]["id"] == id.encode())


class SearchIndex:
    def __init__(self, graph: Graph, folder: Path, models: str) -> None:
        self._graph, self._folder = graph, folder
        self._vectors = VectorIndex(graph, folder, models)
        self._lock = threading.Lock()
        self._begun = self._finished = 0
        self._latest: tuple[Row, Archive] | None = None
        self._unsaved = 0

    def __call__(self) -> Archive:
        arrived = self._begun
        with self._lock:
            # A look that began after this call did serves it too, so during an ingest all who wait share one.
            if self._latest and self._finished > arrived:
                return self._latest[1]
            self._begun += 1
            store = state(self._graph)
            if not self._latest or self._latest[0] != store:
                self._latest = store, self._catch_up(store)
            self._finished = self._begun
            return self._latest[1]

    def of(self, ids: Sequence[str]) -> Archive:
        """Those of a few photos that are stored, straight from the graph: the cost does not grow with the archive."""
        columns = self._read(ids, {})
        photos = self._vectors.of(columns.ids)
        order = np.fromiter(map(columns.ids.index, photos.ids), np.intp)
        return Archive(photos, columns.take(order), state(self._graph)["facts"])

    def _catch_up(self, store: Row) -> Archive:
        path = self._folder / f"{store['uid']}.scenes"
        known: Columns | None
        if self._latest and self._latest[0]["uid"] == store["uid"]:
            after, known = self._latest[0]["changes"], self._latest[1].columns
        else:
            after, known = _load(path, self._vectors.ending)
        # A lower counter means that the graph was put back from a backup.
        if known is None or after > store["changes"]:
            known, changed = self._read([], {}), self._all_ids()
        else:
            changed = self._graph.read(COLUMNS["changed"], after=after, until=store["changes"])[0]["ids"]
        if len(changed) >= NOTICEABLE_PHOTOS:
            log.info(f"Indexing {len(changed):,} scenes for search.")
        words = dict(known.word_places)
        parts = [self._read(changed[start : start + PAGE], words) for start in range(0, len(changed), PAGE)]
        columns = Columns.join([known, *parts]) if parts else known
        # Of two copies of a photo, the later counts.
        places = {id: place for place, id in enumerate(columns.ids)}
        if len(places) != reading.count_scenes(self._graph):
            stored = set(self._all_ids())
            # A forgotten photo leaves the file at once.
            self._unsaved += UNSAVED_PHOTOS * (not stored.issuperset(places))
            places = {id: place for id, place in places.items() if id in stored}
        photos = self._vectors.photos(store, list(places), columns["photos"]["seen"][list(places.values())])
        if photos.ids != columns.ids:
            columns = columns.take(np.fromiter(map(places.__getitem__, photos.ids), np.intp))
        self._unsaved += len(changed)
        if self._unsaved >= UNSAVED_PHOTOS:
            _save(path, columns, store["changes"], self._vectors.ending)
            self._unsaved = 0
        return Archive(photos, columns, store["facts"])

    def _all_ids(self) -> list[str]:
        return [id for ids in reading.all_ids(self._graph) for id in ids]

    def _read(self, ids: Sequence[str], words: dict[str, int]) -> Columns:
        """These scenes, with their words added to ``words``."""
        given = {"ids": ids, "context": CONTEXT, "ending": self._vectors.ending}
        rows: dict[str, list[Row]] = {
            name: self._graph.read(COLUMNS[name], **given)[0]["rows"] if ids else [] for name in POINTERS
        }
        # A scene that is replaced between these reads has loose ends. It is read again with the next change.
        photos = {row["id"]: place for place, row in enumerate(rows["photos"])}
        rows["objects"] = [row for row in rows["objects"] if row["id"] in photos]
        objects = {row["object"]: place for place, row in enumerate(rows["objects"])}
        rows["depictions"] = [row for row in rows["depictions"] if row["id"] in photos]
        rows["attributes"] = [row for row in rows["attributes"] if row["object"] in objects]
        rows["relations"] = [row for row in rows["relations"] if row["subject"] in objects and row["object"] in objects]

        def table(name: str, **columns: tuple[Any, Any]) -> Table:
            kept = rows[name]
            if name != "photos":
                columns["word"] = np.int32, lambda row: words.setdefault(row["word"], len(words))
                columns["score"] = np.float32, lambda row: row["score"]
            return {column: np.fromiter(map(read, kept), kind, len(kept)) for column, (kind, read) in columns.items()}

        photo = np.int32, lambda row: photos[row["id"]]
        target = np.int32, lambda row: objects[row["object"]]
        tables = {
            "photos": table(
                "photos",
                id=("S32", lambda row: row["id"]),
                size=("2f4", _size),
                seen=(bool, lambda row: row["seen"]),
                clip=("S32", lambda row: row["clip"] or ""),
                span=("2f8", lambda row: row["span"] if row["clip"] else (0, 0)),
            ),
            "objects": table("objects", photo=photo, place=("i4", _place), source=("u1", _source), box=("4f4", _box)),
            "attributes": table("attributes", object=target),
            "relations": table(
                "relations",
                subject=(np.int32, lambda row: objects[row["subject"]]),
                object=target,
                is_second=(bool, lambda row: row["is_second"]),
            ),
            "depictions": table("depictions", photo=photo),
        }
        return Columns(list(words), tables)


def _size(row: Row) -> tuple[int, int]:
    return row["width"], row["height"]


def _box(row: Row) -> list[float]:
    return [np.nan] * 4 if row["box"][0] is None else row["box"]


def _place(row: Row) -> int:
    return -1 if row["origin"] == "inferred" else int(row["object"].partition(":")[2])


def _source(row: Row) -> Source:
    return {"seen": Source.SEEN, "inferred": Source.BY_RULE}.get(row["origin"], Source.GIVEN)


def _save(path: Path, columns: Columns, changes: int, model: str) -> None:
    arrays = {f"{name}.{column}": values for name, table in columns.tables.items() for column, values in table.items()}
    arrays |= {f"photos.{column}": columns["photos"][column].view(np.uint8) for column in _TEXTS}
    unfinished = path.with_suffix(f".{os.getpid()}")
    # A full disk costs the next process some time, and this search nothing.
    with suppress(OSError, SafetensorError):
        path.parent.mkdir(parents=True, exist_ok=True)
        save_file(arrays, unfinished, {"words": json.dumps(columns.words), "changes": str(changes), "model": model})
        unfinished.replace(path)
    unfinished.unlink(missing_ok=True)


def _load(path: Path, model: str) -> tuple[int, Columns | None]:
    try:
        with safe_open(path, "numpy") as file:
            if file.metadata()["model"] != model:
                return 0, None
            tables: dict[str, Table] = {name: {} for name in POINTERS}
            for key in file.keys():  # noqa: SIM118
                name, column = key.split(".")
                tables[name][column] = file.get_tensor(key)
            tables["photos"] |= {column: tables["photos"][column].view("S32") for column in _TEXTS}
            return int(file.metadata()["changes"]), Columns(json.loads(file.metadata()["words"]), tables)
    # The file of an earlier release lacks columns.
    except (OSError, SafetensorError, KeyError):
        return 0, None
