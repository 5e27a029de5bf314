"""A memory-mapped copy of the graph's photo vectors. It follows the change counter, and can be deleted."""

import hashlib
from collections.abc import Iterator
from contextlib import suppress
from itertools import compress
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
from filelock import FileLock
from numpy.typing import NDArray

from scenestore.features import Floats
from scenestore.store.connection import Graph
from scenestore.store.reading import READ
from scenestore.store.rows import Row
from scenestore.store.schema import state

# How many changes, each a batch of photos at most, are fetched at once.
CHANGES_A_READ = 64
PHOTOS_A_READ = 1000


class Photos(NamedTuple):
    """The store's photos at one moment. The first ``len(rows)`` have vectors, in those rows of ``vectors``."""

    ids: list[str]
    rows: NDArray[np.intp]
    vectors: Floats

    @property
    def seen(self) -> NDArray[np.bool_]:
        return np.arange(len(self.ids)) < len(self.rows)

    def where(self, kept: NDArray[np.bool_]) -> "Photos":
        ids, rows = list(compress(self.ids, kept)), self.rows[kept[: len(self.rows)]]
        # Copying a few vectors is quicker than scanning all.
        if len(rows) < len(self.vectors) // 10:
            return Photos(ids, np.arange(len(rows)), self.vectors[rows])
        return Photos(ids, rows, self.vectors)

    def similarities(self, texts: Floats) -> Floats:
        """Cosines, ``[photos, texts]``; zero for a photo with no vector."""
        return np.pad((self.vectors @ texts.T)[self.rows], ((0, len(self.ids) - len(self.rows)), (0, 0)))


class VectorIndex:
    """One file of fixed-size records for each store and photo model, so vectors of two models never meet."""

    def __init__(self, graph: Graph, folder: Path, model: str) -> None:
        # The photo model is the last of the models that features name.
        self._graph, self._folder, self.ending = graph, folder, f" {model}"

    def photos(self, store: Row, ids: list[str], seen: NDArray[np.bool_]) -> Photos:
        """All of the store's photos at the ``state`` given as ``store``. Those that are ``seen`` have a vector."""
        wanted = list(compress(ids, seen))
        path = self._folder / hashlib.sha256(f"{store['uid']}{self.ending}".encode()).hexdigest()[:16]
        self._folder.mkdir(parents=True, exist_ok=True)
        with FileLock(f"{path}.lock"):
            samples = (self.of([id]).vectors for id in wanted)
            if not (width := next((sample.shape[1] for sample in samples if len(sample)), 0)):
                # Windows refuses while the file is mapped.
                with suppress(OSError):
                    path.unlink()
                return Photos(sorted(ids), np.empty(0, np.intp), np.empty((0, 0), np.float32))
            layout = np.dtype([("id", "S32"), ("change", "<i8"), ("vector", "<f4", width)])
            self._catch_up(path, layout, store["changes"])
            rows = self._match(path, layout, set(wanted))
            vectors = _mapped(path, layout)["vector"]
        unseen = sorted(id for id in ids if id not in rows) if len(rows) < len(ids) else []
        return Photos([*rows, *unseen], np.fromiter(rows.values(), np.intp), vectors)

    def of(self, ids: list[str]) -> Photos:
        """These photos, without the file."""
        rows = self._graph.read(READ["vectors_of"], ids=ids, ending=self.ending)
        seen = {row["id"]: np.frombuffer(row["vector"], np.float16) for row in rows}
        vectors = np.array([*seen.values()], np.float32) if seen else np.empty((0, 0), np.float32)
        return Photos([*seen, *(id for id in ids if id not in seen)], np.arange(len(seen)), vectors)

    def _catch_up(self, path: Path, layout: np.dtype[Any], changes: int) -> None:
        known = _mapped(path, layout)
        if len(known) and known["change"][-1] > state(self._graph)["changes"]:
            # The graph was put back from a backup.
            path.unlink()
            known = known[:0]
        last = int(known["change"][-1]) if len(known) else 0
        path.touch()
        # What a writer that died left out of its last change is added by ``_match``.
        for start in range(last, changes, CHANGES_A_READ):
            until = min(start + CHANGES_A_READ, changes)
            rows = self._graph.read(READ["vectors"], after=start, until=until, ending=self.ending)
            _append(
                path, layout, [(row["id"], row["change"], np.frombuffer(row["vector"], np.float16)) for row in rows]
            )

    def _match(self, path: Path, layout: np.dtype[Any], wanted: set[str]) -> dict[str, int]:
        """The row of each wanted photo. Those that the file lacks are added, and forgotten ones are wiped."""
        records = _mapped(path, layout, "r+")
        listed = records["id"].astype(str).tolist()
        # A photo that was looked at again has two records, and the later one counts.
        rows = {id: row for row, id in enumerate(listed)}
        others, missing = rows.keys() - wanted, sorted(wanted - rows.keys())
        # The others may be newer than the caller's list, so the graph decides.
        if gone := others - {"", *(id for some in self._some(sorted(others - {""})) for id, _ in some)}:
            places = [row for row, id in enumerate(listed) if id in gone]
            records["id"][places], records["vector"][places] = b"", 0
        for id in others:
            del rows[id]
        last, size = int(records["change"][-1]) if listed else 0, len(listed)
        for some in self._some(missing):
            _append(path, layout, [(id, last, vector) for id, vector in some])
            rows |= {id: row for row, (id, _) in enumerate(some, size)}
            size += len(some)
        return rows

    def _some(self, ids: list[str]) -> Iterator[list[tuple[str, Floats]]]:
        """Those of these photos that have a vector in the graph, a page at a time."""
        for start in range(0, len(ids), PHOTOS_A_READ):
            found = self.of(ids[start : start + PHOTOS_A_READ])
            yield list(zip(found.ids, found.vectors, strict=False))


def _append(path: Path, layout: np.dtype[Any], records: list[tuple[str, int, Any]]) -> None:
    """After the last whole record."""
    with path.open("r+b") as file:
        file.seek(path.stat().st_size // layout.itemsize * layout.itemsize)
        file.write(np.array(records, layout).tobytes())


def _mapped(path: Path, layout: np.dtype[Any], mode: Literal["r", "r+"] = "r") -> NDArray[Any]:
    count = path.stat().st_size // layout.itemsize if path.exists() else 0
    return np.memmap(path, layout, mode, shape=count) if count else np.empty(0, layout)
