"""A memory-mapped copy of the graph's photo vectors. It follows the change counter, and can be deleted."""

import hashlib
import threading
from itertools import compress
from pathlib import Path
from typing import Any, NamedTuple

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
        self._graph, self._folder, self._ending = graph, folder, f" {model}"
        self._lock, self._width = threading.Lock(), 0
        self._latest: tuple[Row, Photos] | None = None

    def photos(self) -> Photos:
        with self._lock:
            store = state(self._graph)
            if not self._latest or self._latest[0] != store:
                self._latest = store, self._read(store["uid"], store["changes"])
            return self._latest[1]

    def of(self, ids: list[str]) -> Photos:
        """These photos, without the file."""
        rows = self._graph.read(READ["vectors_of"], ids=ids, ending=self._ending)
        seen = {row["id"]: np.frombuffer(row["vector"], np.float16) for row in rows}
        vectors = np.array([*seen.values()], np.float32) if seen else np.empty((0, 0), np.float32)
        return Photos([*seen, *(id for id in ids if id not in seen)], np.arange(len(seen)), vectors)

    def _read(self, uid: str, changes: int) -> Photos:
        rows, vectors = {}, np.empty((0, 0), np.float32)
        # Asked only until it is known: the local engine starts a scan of all features for it, which takes much memory.
        for sample in () if self._width else self._graph.read(READ["any_vector"], ending=self._ending):
            self._width = len(np.frombuffer(sample["vector"], np.float16))
        if self._width:
            records = self._catch_up(uid, changes, self._width)
            # A photo that was looked at again has two records, and the later one counts.
            rows, vectors = {id: row for row, id in enumerate(records["id"].astype(str).tolist())}, records["vector"]
        unseen = [row["id"] for row in self._graph.read(READ["without_vector"], ending=self._ending)]
        for id in unseen:
            rows.pop(id, None)
        return Photos([*rows, *unseen], np.fromiter(rows.values(), np.intp), vectors)

    def _catch_up(self, uid: str, changes: int, width: int) -> NDArray[Any]:
        layout = np.dtype([("id", "S32"), ("change", "<i8"), ("vector", "<f4", width)])
        self._folder.mkdir(parents=True, exist_ok=True)
        path = self._folder / hashlib.sha256(f"{uid}{self._ending}".encode()).hexdigest()[:16]
        with FileLock(f"{path}.lock"):
            known = _mapped(path, layout)
            if len(known) and known["change"][-1] > state(self._graph)["changes"]:
                # The graph was put back from a backup.
                path.unlink()
                known = known[:0]
            last = int(known["change"][-1]) if len(known) else 0
            # The last change is fetched again, in case its writer died part of the way through it.
            written = {(id.decode(), last) for id in known["id"][known["change"] == last]}
            path.touch()
            with path.open("r+b") as file:
                file.seek(known.nbytes)
                for start in range(last - 1, changes, CHANGES_A_READ):
                    until = min(start + CHANGES_A_READ, changes)
                    records = [
                        (row["id"], row["change"], np.frombuffer(row["vector"], np.float16))
                        for row in self._graph.read(READ["vectors"], after=start, until=until, ending=self._ending)
                        if (row["id"], row["change"]) not in written
                    ]
                    file.write(np.array(records, layout).tobytes())
            return _mapped(path, layout)


def _mapped(path: Path, layout: np.dtype[Any]) -> NDArray[Any]:
    count = path.stat().st_size // layout.itemsize if path.exists() else 0
    return np.memmap(path, layout, "r", shape=count) if count else np.empty(0, layout)
