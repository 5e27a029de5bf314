"""An SQLite copy of the photos' dates, positions, folders and own text. It follows the graph, and can be deleted."""

import json
import math
import os
import sqlite3
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any, Literal, NamedTuple, TypeVar

from scenestore.cypher import statements
from scenestore.errors import StoreError
from scenestore.store.connection import Graph
from scenestore.store.reading import count_scenes
from scenestore.store.rows import Row
from scenestore.store.schema import state

T = TypeVar("T")

CATALOGUE = statements("catalogue")
# Raise this when the tables or the spelling of their words change.
VERSION = 1
PHOTOS_A_READ = 1000
# Mapping the file spares each new connection the reading of its pages.
MAPPED_BYTES = 2**30
# Long enough for another process to copy a few million photos.
WAIT_SECONDS = 1800
# A photo's country is worked out once for each cell, of about a kilometre.
CELLS_A_DEGREE = 100
CELLS_A_ROW = 361 * CELLS_A_DEGREE

_TABLES = """
BEGIN IMMEDIATE;
CREATE TABLE IF NOT EXISTS marks (name TEXT PRIMARY KEY, change INTEGER);
CREATE TABLE IF NOT EXISTS photos (
    number INTEGER PRIMARY KEY, id TEXT UNIQUE, taken_at TEXT, x REAL, y REAL, z REAL, cell INTEGER,
    has_place INTEGER, folders TEXT
);
CREATE INDEX IF NOT EXISTS by_height ON photos (z, x, y, id);
CREATE INDEX IF NOT EXISTS by_date ON photos (taken_at, z, id);
CREATE INDEX IF NOT EXISTS by_cell ON photos (cell, id);
CREATE TABLE IF NOT EXISTS cells (cell INTEGER PRIMARY KEY, region TEXT);
CREATE VIRTUAL TABLE IF NOT EXISTS words USING fts5(text, keywords, places, row UNINDEXED, tokenize = 'ascii');
PRAGMA user_version = 1;
COMMIT;
"""


class Terms(NamedTuple):
    """A photo's own text as it is searched: all of its words, and one token for each keyword and part of its place."""

    text: str
    keywords: str
    places: str


def direction(latitude: float, longitude: float) -> tuple[float, float, float]:
    """A point on the unit sphere. The product of two is the cosine of the angle between them."""
    north, east = math.radians(latitude), math.radians(longitude)
    return math.cos(north) * math.cos(east), math.cos(north) * math.sin(east), math.sin(north)


def cell_centre(cell: int) -> tuple[float, float]:
    row, column = divmod(cell, CELLS_A_ROW)
    return (row + 0.5) / CELLS_A_DEGREE - 90, (column + 0.5) / CELLS_A_DEGREE - 180


class Entries:
    """The copy, for one search. It reads nothing until it is asked, and threads may share one."""

    def __init__(self, graph: Graph, folder: Path, terms: Callable[[Row], Terms]) -> None:
        self._graph, self._folder, self._terms = graph, folder, terms
        self._store: Row | None = None

    def ids(self, condition: str, *values: Any) -> frozenset[str]:
        """The photos that meet an SQL condition on the table ``photos``."""
        # One long text crosses into Python several times faster than many rows.
        ((ids,),) = self.rows(f"SELECT group_concat(id, ' ') FROM photos WHERE {condition}", *values)
        return frozenset((ids or "").split())

    def matching(self, words: str, condition: str = "1", among: Sequence[str] | None = None) -> frozenset[str]:
        """The photos whose ``Terms`` match an FTS5 query: any, or those ``among`` a few."""
        if among is None:
            return self.ids(f"number IN (SELECT rowid FROM words WHERE words MATCH ?) AND {condition}", words)
        one_by_one = "EXISTS (SELECT 1 FROM words WHERE words MATCH ? AND rowid = number)"
        listed = "id IN (SELECT value FROM json_each(?))"
        return self.ids(f"{listed} AND {one_by_one} AND {condition}", json.dumps(among), words)

    def own_text(self, id: str) -> Row:
        """The photo's ``caption``, ``keywords`` and ``place``, where it has them."""
        rows = self.rows("SELECT row FROM words WHERE rowid = (SELECT number FROM photos WHERE id = ?)", id)
        return json.loads(rows[0][0]) if rows else {}

    def rows(self, query: str, *values: Any) -> list[Any]:
        return self._with_file(lambda db: self._followed(db).execute(query, values).fetchall())

    def name_cells(self, region: Callable[[float, float], str]) -> None:
        """Give each cell that has photos its region."""

        def name(db: sqlite3.Connection) -> None:
            cells = self._followed(db).execute("SELECT cell FROM cells WHERE region IS NULL").fetchall()
            if named := [(region(*cell_centre(cell)), cell) for (cell,) in cells]:
                with _transaction(db):
                    db.executemany("UPDATE cells SET region = ? WHERE cell = ?", named)

        self._with_file(name)

    def may_have(self, what: Literal["text", "position"]) -> bool:
        """False if no photo has it. That is told without copying the photos, so an archive without pays nothing."""

        def look(db: sqlite3.Connection) -> bool:
            changes, without_until = self._state["changes"], _mark(db, f"no {what}")
            if _mark(db, what) is not None or without_until == changes:
                return without_until != changes
            fresh = without_until is None or without_until > changes
            found = self._graph.read(
                CATALOGUE[f"any_{what}" if fresh else f"new_{what}"], after=without_until, until=changes
            )
            _set_mark(db, what if found else f"no {what}", changes)
            return bool(found)

        return self._with_file(look)

    @property
    def _state(self) -> Row:
        self._store = self._store or state(self._graph)
        return self._store

    def _with_file(self, work: Callable[[sqlite3.Connection], T]) -> T:
        path = self._folder / f"catalogue-{VERSION}-{self._state['uid']}.sqlite"
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            # A connection for each use lets the file be deleted under a running server.
            with closing(sqlite3.connect(path, WAIT_SECONDS, isolation_level=None)) as db:
                db.execute(f"PRAGMA mmap_size = {MAPPED_BYTES}")
                if not db.execute("PRAGMA user_version").fetchone()[0]:
                    db.executescript(_TABLES)
                return work(db)
        except (sqlite3.Error, OSError) as error:
            raise StoreError(f"Cannot use the index {path}: {error}. Delete it, and check the disk's space.") from error

    def _followed(self, db: sqlite3.Connection) -> sqlite3.Connection:
        if _mark(db, "copied") != self._state["changes"]:
            with _transaction(db):
                # Another search may have copied more while this one waited.
                self._store = state(self._graph)
                if (copied := _mark(db, "copied")) != (changes := self._store["changes"]):
                    # A copy that is ahead is of a graph that has since been put back from a backup.
                    self._catch_up(db, copied if copied is not None and copied < changes else None)
                    _set_mark(db, "copied", changes)
        return db

    def _catch_up(self, db: sqlite3.Connection, copied: int | None) -> None:
        until = self._state["changes"]
        self._copy(db, self._read_ids("all" if copied is None else "changed", after=copied, until=until))
        if db.execute("SELECT count(*) FROM photos").fetchone()[0] != count_scenes(self._graph):
            _drop(db, list({id for (id,) in db.execute("SELECT id FROM photos")} - set(self._read_ids("all"))))

    def _read_ids(self, query: str, **parameters: Any) -> list[str]:
        return [row["id"] for row in self._graph.read(CATALOGUE[query], **parameters)]

    def _copy(self, db: sqlite3.Connection, ids: list[str]) -> None:
        _drop(db, ids)
        for start in range(0, len(ids), PHOTOS_A_READ):
            for row in self._graph.read(CATALOGUE["photos"], ids=ids[start : start + PHOTOS_A_READ]):
                point: Sequence[float | None] = (None, None, None)
                cell, latitude, longitude = None, row["latitude"], row["longitude"]
                if latitude is not None and longitude is not None:
                    point = direction(latitude, longitude)
                    cell = int((latitude + 90) * CELLS_A_DEGREE) * CELLS_A_ROW + int((longitude + 180) * CELLS_A_DEGREE)
                    db.execute("INSERT OR IGNORE INTO cells (cell) VALUES (?)", [cell])
                values = (row["id"], row["taken_at"], *point, cell, bool(row["place"]), _folders(row))
                number = db.execute("INSERT INTO photos VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?)", values).lastrowid
                if own := {name: row[name] for name in ("caption", "keywords", "place") if row[name]}:
                    db.execute(
                        "INSERT INTO words (rowid, text, keywords, places, row) VALUES (?, ?, ?, ?, ?)",
                        (number, *self._terms(own), json.dumps(own)),
                    )


def _folders(row: Row) -> str:
    """A line for each copy. A file that is offline counts only if all are, since it may have been moved."""
    copies = [(path, offline) for path, offline in row["files"] if path]
    paths = [path for path, offline in copies if not offline] or [path for path, _ in copies] or [row["path"] or ""]
    return "\n".join(f"/{path}".replace(os.sep, "/").lower().rpartition("/")[0] + "/" for path in paths)


def _drop(db: sqlite3.Connection, ids: list[str]) -> None:
    numbers = "SELECT number FROM photos WHERE id IN (SELECT value FROM json_each(?))"
    for table in ("words", "photos"):
        db.execute(f"DELETE FROM {table} WHERE rowid IN ({numbers})", [json.dumps(ids)])


def _mark(db: sqlite3.Connection, name: str) -> int | None:
    return db.execute("SELECT max(change) FROM marks WHERE name = ?", [name]).fetchone()[0]


def _set_mark(db: sqlite3.Connection, name: str, change: int) -> None:
    db.execute("REPLACE INTO marks VALUES (?, ?)", (name, change))


@contextmanager
def _transaction(db: sqlite3.Connection) -> Iterator[None]:
    db.execute("BEGIN IMMEDIATE")
    with db:
        yield
