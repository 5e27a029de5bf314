"""A user's query within the console's limits, answered as a table, a graph and photos; and the graph's outline."""

import json
import re
from collections.abc import Iterator, Mapping
from typing import Any

from neo4j.graph import Node, Path, Relationship
from pydantic import BaseModel

from scenestore.cypher import cookbook, statements
from scenestore.errors import QueryError
from scenestore.settings import Settings
from scenestore.store import files
from scenestore.store.connection import Graph
from scenestore.store.rows import Row, plain
from scenestore.store.sources import fact_types
from scenestore.vocabulary import data_table

BROWSE = statements("browse")
# Few rows can be large: a photo's features are 45 kB.
MOST_MEGABYTES = 25
# More than a person can take in, in a drawing or on one page.
MOST_NODES, MOST_PHOTOS = 60, 200
# A photo's id, which also begins the ids of its objects and the keys of its edges.
PHOTO_ID = re.compile(r"[0-9a-f]{32}(?=$|[:/])")
# That, or what may be a file's path.
PHOTO = re.compile(PHOTO_ID.pattern + r"|.{1,4096}\.\w{2,5}\Z", re.DOTALL)


class Drawing(BaseModel):
    """The first nodes of an answer, and its edges between them. Their ids mean nothing outside it."""

    nodes: list[dict[str, str]] = []
    edges: list[dict[str, str]] = []
    is_whole: bool = True


class Table(BaseModel):
    """``photos`` are the first of those whose ids or paths the rows hold."""

    columns: list[str]
    rows: list[list[Any]]
    graph: Drawing
    photos: list[dict[str, str]]


def answer(graph: Graph, settings: Settings, text: str, parameters: Mapping[str, Any]) -> Table:
    if len(text) > (most := settings.max_query_characters):
        raise QueryError(f"The query has {len(text):,} characters, past the limit of {most:,}. Use parameters.")
    rows: list[list[Any]] = []
    size, gathered = 0, _Gathered()
    with graph.query(text, parameters, seconds=settings.max_query_seconds) as found:
        for record in found.records():
            rows.append(plain(record))
            size += len(json.dumps(rows[-1]))
            if len(rows) > settings.max_query_rows or size > MOST_MEGABYTES * 10**6:
                limit = (
                    f"{settings.max_query_rows:,} rows" if size <= MOST_MEGABYTES * 10**6 else f"{MOST_MEGABYTES} MB"
                )
                raise QueryError(f"The answer is past the limit of {limit}: add LIMIT, or run it by: scenestore cypher")
            gathered.take(record)
    return Table(columns=found.columns, rows=rows, graph=gathered.drawing(), photos=gathered.photos(graph))


def outline(graph: Graph) -> Row:
    """The labels and edge types with their properties, this store's types of facts, and the cookbook."""
    return {**data_table("outline.toml"), "facts": fact_types(graph), "cookbook": cookbook()}


class _Gathered:
    def __init__(self) -> None:
        self._nodes: dict[str, Node] = {}
        self._edges: dict[str, Relationship] = {}
        self._names: dict[str, None] = {}
        self._is_whole = True

    def take(self, record: list[Any]) -> None:
        for value in parts(record):
            if isinstance(value, Node):
                if len(self._nodes) < MOST_NODES or value.element_id in self._nodes:
                    self._nodes[value.element_id] = value
                else:
                    self._is_whole = False
            elif isinstance(value, Relationship):
                if len(self._edges) < 2 * MOST_NODES or value.element_id in self._edges:
                    self._edges[value.element_id] = value
                else:
                    self._is_whole = False
            elif isinstance(value, str) and len(self._names) < MOST_PHOTOS and (found := PHOTO.match(value)):
                self._names[found[0]] = None

    def drawing(self) -> Drawing:
        nodes = [
            {"id": id, "label": min(node.labels, default=""), "name": _name(node)} for id, node in self._nodes.items()
        ]
        edges = [
            {"start": ends[0], "end": ends[1], "name": _name(edge), "origin": str(edge.get("origin", ""))}
            for edge in self._edges.values()
            for ends in [[node.element_id for node in edge.nodes if node is not None]]
            if self._nodes.keys() >= set(ends)
        ]
        return Drawing(nodes=nodes, edges=edges, is_whole=self._is_whole)

    def photos(self, graph: Graph) -> list[dict[str, str]]:
        paths = [name for name in self._names if not PHOTO_ID.fullmatch(name)]
        ids = {path: row["image"] for path, row in files.stored_files(graph, paths).items()} if paths else {}
        if others := [path for path in paths if path not in ids]:
            ids |= {row["path"]: row["id"] for row in graph.read(BROWSE["imported_as"], paths=others)}
        wanted = list(dict.fromkeys(ids.get(name, name) for name in self._names))
        shown = files.paths(graph, wanted) if wanted else {}
        return [{"id": id, "path": shown[id]} for id in wanted if id in shown]


def parts(value: Any) -> Iterator[Any]:
    """A value of an answer, and all that it holds. Of a node, that is its id and its path."""
    yield value
    match value:
        case Path():
            yield from parts([*value.nodes, *value.relationships])
        case Node():
            yield from (value.get("id"), value.get("path"))
        case list() | dict():
            for item in value.values() if isinstance(value, dict) else value:
                yield from parts(item)


def _name(entity: Node | Relationship) -> str:
    if isinstance(entity, Relationship):
        return str(entity.get("predicate") or entity.get("relation") or entity.type)
    return str(entity.get("name") or entity.get("relative") or entity.get("path") or str(entity.get("id", ""))[:8])
