"""Scenes as columns of numbers, over which a search is a few array operations."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from enum import IntEnum
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from scenestore.vocabulary import concept_id

Table = dict[str, NDArray[Any]]

# The table whose rows each column of numbers points to. Tables come after those that they point to.
POINTERS: dict[str, dict[str, str]] = {
    "photos": {},
    "objects": {"photo": "photos"},
    "attributes": {"object": "objects"},
    "relations": {"subject": "objects", "object": "objects"},
    "depictions": {"photo": "photos"},
}


class Source(IntEnum):
    """How an object came to be in its scene."""

    SEEN = 0
    GIVEN = 1
    BY_RULE = 2


@dataclass(frozen=True)
class Columns:
    """``photos`` has id, size, clip and span, which is a frame's second and until.

    ``objects`` has photo, place, source and box; ``relations`` has is_second.
    All but ``photos`` also have a score and a word, which is a place in ``words``.
    """

    words: list[str]
    tables: dict[str, Table]

    def __getitem__(self, table: str) -> Table:
        return self.tables[table]

    @cached_property
    def ids(self) -> list[str]:
        return self["photos"]["id"].astype(str).tolist()

    @cached_property
    def is_frame(self) -> NDArray[np.bool_]:
        return self["photos"]["clip"] != b""

    @cached_property
    def word_places(self) -> dict[str, int]:
        return {word: place for place, word in enumerate(self.words)}

    @cached_property
    def predicates(self) -> list[str]:
        """The words that relations have."""
        return [word for word, rows in zip(self.words, self._by_word["relations"], strict=False) if len(rows)]

    @cached_property
    def is_given(self) -> NDArray[np.bool_]:
        """For each photo, whether its objects were imported. A few corrections do not make it so."""
        objects = self["objects"]
        given, seen = (
            np.bincount(objects["photo"][objects["source"] == source], minlength=len(self.ids))
            for source in (Source.GIVEN, Source.SEEN)
        )
        return (given > 0) & (seen == 0)

    @cached_property
    def _by_word(self) -> dict[str, list[NDArray[np.intp]]]:
        """For each table, the rows of each word."""
        found = {}
        for name, table in self.tables.items():
            if "word" in table:
                # numpy sorts short integers several times faster.
                order = np.argsort(table["word"].astype(np.min_scalar_type(len(self.words))), kind="stable")
                found[name] = np.split(order, np.cumsum(np.bincount(table["word"], minlength=len(self.words))))
        return found

    def having(self, table: str, words: Iterable[str]) -> NDArray[np.intp]:
        """The rows of a table that have one of these words."""
        places = sorted({self.word_places[word] for word in words if word in self.word_places})
        return np.concatenate([np.empty(0, np.intp), *(self._by_word[table][place] for place in places)])

    def object_id(self, row: int) -> str:
        objects = self["objects"]
        is_inferred = objects["source"][row] == Source.BY_RULE
        name = concept_id(self.words[objects["word"][row]]) if is_inferred else objects["place"][row]
        return f"{self.ids[objects['photo'][row]]}:{name}"

    def relation_key(self, row: int) -> str:
        edges = self["relations"]
        target = self.object_id(edges["object"][row]).partition(":")[2]
        key = f"{self.object_id(edges['subject'][row])}/{self.words[edges['word'][row]]}/{target}"
        return key + "/inferred" * bool(edges["is_second"][row])

    def take(self, photos: NDArray[np.intp]) -> Self:
        """Only these photos, in this order."""
        tables: dict[str, Table] = {}
        moved: Table = {}
        for name, pointers in POINTERS.items():
            table = self[name] | {column: moved[target][self[name][column]] for column, target in pointers.items()}
            rows = np.flatnonzero(table[next(iter(pointers))] >= 0) if pointers else photos
            tables[name] = {column: values[rows] for column, values in table.items()}
            moved[name] = np.full(_length(table), -1, np.int32)
            moved[name][rows] = np.arange(len(rows))
        return type(self)(self.words, tables)

    @classmethod
    def join(cls, parts: Sequence[Self]) -> Self:
        """The last part's words must begin with those of the others."""
        starts = {name: np.cumsum([0, *(_length(part[name]) for part in parts)]).tolist() for name in POINTERS}
        tables = {
            name: {
                column: np.concatenate(
                    [
                        part[name][column] + starts[pointers[column]][place]
                        if column in pointers
                        else part[name][column]
                        for place, part in enumerate(parts)
                    ]
                )
                for column in parts[0][name]
            }
            for name, pointers in POINTERS.items()
        }
        return cls(parts[-1].words, tables)


def _length(table: Table) -> int:
    return len(next(iter(table.values())))
