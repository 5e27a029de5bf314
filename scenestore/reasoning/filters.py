"""Conditions on a photo's date, position, folder and own text. Each can select photos, and say itself in Cypher."""

import math
import unicodedata
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scenestore.reasoning.gazetteer import EARTH_KM, Gazetteer, Place
from scenestore.reasoning.wording import phrase, quote
from scenestore.store.catalogue import CELLS_A_DEGREE, CELLS_A_ROW, Entries, direction

# Takes a value, and gives the name of a Cypher parameter that holds it.
Parameter = Callable[[Any], str]

# The photos of which a kind of filter can be told, in SQL and in Cypher.
_KNOWN = {
    "date": ("taken_at IS NOT NULL", "image.taken_at IS NOT NULL"),
    "place": (
        "cell IS NOT NULL OR has_place",
        "(image.latitude + image.longitude IS NOT NULL OR image.place IS NOT NULL)",
    ),
}


@dataclass(frozen=True)
class Filter(ABC):
    entries: Entries
    reading: str

    @property
    def kind(self) -> str:
        return ""

    @property
    def family(self) -> str:
        """No photo is from 2018 and 2019, or in Lisbon and Porto: between two of one family, "and" means either."""
        return ""

    @cached_property
    def ids(self) -> frozenset[str]:
        return self._find()

    @abstractmethod
    def _find(self) -> frozenset[str]: ...

    def cypher(self, parameter: Parameter) -> str:
        """Cypher cannot ignore accents and endings, so filters on text name the photos that they found."""
        return f"image.id IN {parameter(sorted(self.ids))}"

    def evidence(self, id: str) -> str:
        """Why a photo that passes does so."""
        return self.reading

    def _photo(self, id: str, columns: str) -> Any:
        return next(iter(self.entries.rows(f"SELECT {columns} FROM photos WHERE id = ?", id)), None)


@dataclass(frozen=True)
class Taken(Filter):
    """From ``start`` to the day before ``end``, in ``months`` if any are given."""

    start: date
    end: date
    months: tuple[int, ...] = ()
    # The months for a photo that was taken south of the equator.
    southern: tuple[int, ...] = ()
    kind = "date"

    @property
    def family(self) -> str:
        is_open = self.start == date.min or self.end == date.max
        return ("months" if self.months else "") if is_open else "period"

    def _find(self) -> frozenset[str]:
        condition, values = "taken_at >= ? AND taken_at < ?", [self.start.isoformat(), self.end.isoformat()]
        if self.months:
            condition += " AND instr(iif(z < 0, ?, ?), substr(taken_at, 5, 3))"
            values += ["".join(months) for months in self._months()]
        return self.entries.ids(condition, *values)

    def cypher(self, parameter: Parameter) -> str:
        start, end = parameter(self.start.isoformat()), parameter(self.end.isoformat())
        condition = f"image.taken_at >= {start} AND image.taken_at < {end}"
        if self.months:
            south, north = map(parameter, self._months())
            months = f"CASE WHEN image.latitude < 0 THEN {south} ELSE {north} END"
            condition += f" AND substring(image.taken_at, 4, 3) IN ({months})"
        return condition

    def evidence(self, id: str) -> str:
        row = self._photo(id, "substr(taken_at, 1, 10)")
        return f"taken on {row[0]}" if row else self.reading

    def _months(self) -> list[list[str]]:
        return [[f"-{month:02}" for month in months] for months in (self.southern or self.months, self.months)]


@dataclass(frozen=True)
class Around(Filter):
    centre: str
    latitude: float
    longitude: float
    km: float
    kind = "place"

    @property
    def _cosine(self) -> float:
        return math.cos(self.km / EARTH_KM) if self.km < math.pi * EARTH_KM else -2.0

    def _find(self) -> frozenset[str]:
        (x, y, z), reach = direction(self.latitude, self.longitude), self.km / EARTH_KM
        condition = "z BETWEEN ? AND ? AND x * ? + y * ? + z * ? >= ?"
        return self.entries.ids(condition, z - reach, z + reach, x, y, z, self._cosine)

    def cypher(self, parameter: Parameter) -> str:
        north, east = parameter(math.radians(self.latitude)), parameter(math.radians(self.longitude))
        return (
            f"sin(radians(image.latitude)) * sin({north}) + cos(radians(image.latitude)) * cos({north})"
            f" * cos(radians(image.longitude) - {east}) >= {parameter(self._cosine)}"
        )

    def evidence(self, id: str) -> str:
        if not (point := self._photo(id, "x, y, z")) or None in point:
            return self.reading
        cosine = np.clip(np.dot(point, direction(self.latitude, self.longitude)), -1, 1)
        return f"taken {EARTH_KM * math.acos(cosine):,.1f} km from {self.centre}"


@dataclass(frozen=True)
class InArea(Filter):
    """By the town nearest to the photo's position."""

    area: Place
    gazetteer: Gazetteer
    kind = "place"

    def _cells(self) -> tuple[str, str]:
        self.entries.name_cells(self.gazetteer.region)
        region = "region" if "." in self.area.regions else "substr(region, 1, 2)"
        return f"SELECT cell FROM cells WHERE instr(?, ' ' || {region} || ' ')", f" {self.area.regions} "

    def _find(self) -> frozenset[str]:
        cells, regions = self._cells()
        return self.entries.ids(f"cell IN ({cells})", regions)

    def cypher(self, parameter: Parameter) -> str:
        cells = parameter([cell for (cell,) in self.entries.rows(*self._cells())])
        return (
            f"toInteger((image.latitude + 90) * {CELLS_A_DEGREE}) * {CELLS_A_ROW}"
            f" + toInteger((image.longitude + 180) * {CELLS_A_DEGREE}) IN {cells}"
        )

    def evidence(self, id: str) -> str:
        return f"taken in {self.area.name}, by its position"


@dataclass(frozen=True)
class Says(Filter):
    """``words`` is an FTS5 query. ``condition`` is SQL that the photo must meet too."""

    words: str
    condition: str = "1"

    @classmethod
    def exactly(cls, entries: Entries, text: str) -> "Says":
        return cls(entries, f'with "{text}" in its own text', phrase(text))

    def _find(self) -> frozenset[str]:
        return self.entries.matching(self.words, self.condition)

    def evidence(self, id: str) -> str:
        return quote(self.entries.own_text(id), self.words) or self.reading


@dataclass(frozen=True)
class InFolder(Filter):
    """One or more whole names of folders, anywhere in the path."""

    folder: str
    family = "folder"

    @property
    def _spellings(self) -> list[str]:
        name = self.folder.replace("\\", "/").strip("/").lower()
        return sorted({f"/{unicodedata.normalize(form, name)}/" for form in ("NFC", "NFD")})

    def _find(self) -> frozenset[str]:
        return self.entries.ids(" OR ".join("instr(folders, ?)" for _ in self._spellings), *self._spellings)

    def cypher(self, parameter: Parameter) -> str:
        names, files = parameter(self._spellings), "(file:File)-[:COPY_OF]->(image)"
        paths = (
            f"[paths IN [[{files} WHERE NOT file.offline | file.path], [{files} | file.path], [image.path]]"
            " WHERE size(paths) > 0][0]"
        )
        holds = "replace(toLower('/' + path), '\\\\', '/') CONTAINS name"
        return f"any(path IN {paths} WHERE any(name IN {names} WHERE {holds}))"


@dataclass(frozen=True)
class AnyOf(Filter):
    options: tuple[Filter, ...]

    @property
    def kind(self) -> str:
        kinds = {option.kind for option in self.options}
        return kinds.pop() if len(kinds) == 1 else ""

    @property
    def family(self) -> str:
        return self.options[-1].family

    def _find(self) -> frozenset[str]:
        return frozenset().union(*(option.ids for option in self.options))

    def cypher(self, parameter: Parameter) -> str:
        # A list of photos is long, so one that adds none is left out.
        first, *others = self.options
        needed = [first, *(option for option in others if not option.ids <= first.ids)]
        return f"({' OR '.join(f'({option.cypher(parameter)})' for option in needed)})"

    def evidence(self, id: str) -> str:
        return next((option.evidence(id) for option in self.options if id in option.ids), self.reading)


class InPlace(AnyOf):
    """By position or by the photo's own text."""

    kind = family = "place"


@dataclass(frozen=True)
class Not(Filter):
    """A photo with no date is not known to be outside a period, and one with no place likewise."""

    other: Filter

    def _find(self) -> frozenset[str]:
        return self.entries.ids(_KNOWN.get(self.other.kind, ("1",))[0]) - self.other.ids

    def cypher(self, parameter: Parameter) -> str:
        known = _KNOWN.get(self.other.kind, ())[1:]
        return " AND ".join([*known, f"NOT coalesce({self.other.cypher(parameter)}, false)"])


@dataclass(frozen=True)
class Filters:
    """All that a search asks of a photo beside what it shows. It is false when there is nothing."""

    parts: tuple[Filter, ...] = ()
    # Each part's words in the search.
    typed: tuple[str, ...] = ()

    def __bool__(self) -> bool:
        return bool(self.parts)

    @property
    def reading(self) -> str:
        return ", ".join(part.reading for part in self.parts)

    def select(self, ids: Sequence[str]) -> NDArray[np.bool_]:
        """Which of these photos pass."""
        if not self.parts:
            return np.ones(len(ids), bool)
        passing, *others = sorted((part.ids for part in self.parts), key=len)
        passing = passing.intersection(*others) if others else passing
        return np.fromiter(map(passing.__contains__, ids), bool, len(ids))

    def evidence(self, id: str) -> str:
        """Why a photo passes, as a clause: "taken on 2019-07-04, taken 1.2 km from Lisbon"."""
        return ", ".join(dict.fromkeys(part.evidence(id) for part in self.parts))

    def cypher(self) -> tuple[str, dict[str, Any]]:
        """A condition on ``image`` that the same photos meet, and its parameters, whose names start with ``filter``."""
        parameters: dict[str, Any] = {}

        def parameter(value: Any) -> str:
            parameters[name := f"filter{len(parameters) + 1}"] = value
            return f"${name}"

        return "\n  AND ".join(part.cypher(parameter) for part in self.parts) or "true", parameters
