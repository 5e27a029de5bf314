"""Turns a file's rows into edges: checked, filtered, and one for each source."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import lru_cache, partial

from scenestore.errors import InputError
from scenestore.ingest.knowledge.names import items, predicate, relation_type
from scenestore.ingest.knowledge.readers import Row
from scenestore.reasoning.language import Language
from scenestore.store.facts import Edge
from scenestore.store.knowledge import OWN_SOURCES

# An entry of Neo4j's index holds about 8,000 bytes.
LONGEST_ID = 1900
LONGEST_SOURCE = 100
# The local engine keeps files open for each type. A table with its columns in the wrong order has a type a row.
MOST_RELATIONS = 500
# Some files have an address on each row in their column of sources.
MOST_SOURCES = 500
_CACHED = 50_000


@dataclass(frozen=True)
class Options:
    """``sources`` and ``relations`` choose rows, if they are not empty. ``name`` replaces every row's source."""

    name: str | None = None
    sources: tuple[str, ...] = ()
    relations: tuple[str, ...] = ()
    trust: bool = False

    def __post_init__(self) -> None:
        try:
            for relation in self.relations:
                relation_type(relation)
            if self.name is not None:
                source_name(self.name)
        except ValueError as error:
            raise InputError(f"Cannot import: {error}.") from error


def source_name(text: str) -> str:
    name = text.strip()
    if not (0 < len(name) <= LONGEST_SOURCE and name.isprintable()):
        raise ValueError(f"a source is 1 to {LONGEST_SOURCE} printable characters; name another with --as")
    if name.lower() in OWN_SOURCES:
        raise ValueError(f"the source {name} is scenestore's own; name another with --as")
    return name


class EdgeMaker:
    """``source`` is for rows that name none. ``types`` are those that the store has."""

    def __init__(self, options: Options, source: str, types: Iterable[str], language: Language) -> None:
        self._name, self._source, self._types = options.name, source, set(types)
        self._wanted_sources = {name.strip().lower() for name in options.sources}
        self._wanted_relations = set(map(relation_type, options.relations))
        self._met_sources: set[str] = set()
        self._sources = lru_cache(_CACHED)(self._find_sources)
        self._predicate = lru_cache(_CACHED)(partial(predicate, language=language))

    def __call__(self, row: Row) -> list[Edge]:
        """No edges for a row that is filtered out, and ValueError for a bad one."""
        head, head_name, relation, tail, tail_name, labels, sources, sentence = row
        relation = relation_type(relation)
        if self._wanted_relations and relation not in self._wanted_relations:
            return []
        if not (names := self._sources(sources)):
            return []
        if len(head) > LONGEST_ID or len(tail) > LONGEST_ID:
            raise ValueError(f"one of its ends is longer than {LONGEST_ID:,} characters")
        if relation not in self._types:
            if len(self._types) >= MOST_RELATIONS:
                raise ValueError(f"its relation {relation} would pass the limit of {MOST_RELATIONS} kinds in a store")
            self._types.add(relation)
        said = "|".join(items(sentence)) if sentence else None
        edges = []
        for name, is_visual_genome in names:
            predicates = self._predicates(labels) if is_visual_genome and relation == "LOCATED_NEAR" else None
            edges.append(Edge(head, head_name, relation, tail, tail_name, name, said, predicates))
        return edges

    def _find_sources(self, cell: str) -> list[tuple[str, bool]]:
        """The sources to store a row under, and whether each stands for Visual Genome."""
        # The 2020 release has commas between them.
        given = [name.strip() for item in items(cell) for name in item.split(",") if name.strip()] or [self._source]
        found: dict[str, bool] = {}
        for name in given:
            if not self._wanted_sources or name.lower() in self._wanted_sources:
                stored = source_name(self._name or name)
                if stored not in self._met_sources and len(self._met_sources) >= MOST_SOURCES:
                    raise ValueError(f"its source would pass the limit of {MOST_SOURCES} in a file; name one with --as")
                self._met_sources.add(stored)
                found[stored] = found.get(stored) or name == "VG"
        return list(found.items())

    def _predicates(self, labels: str) -> list[str] | None:
        return list(dict.fromkeys(filter(None, map(self._predicate, items(labels))))) or None
