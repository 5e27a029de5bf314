"""What an alert's query finds in a batch of photos: a search text as search would, or Cypher."""

import re
from collections import defaultdict
from collections.abc import Container, Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np
from neo4j.graph import Node, Relationship

from scenestore.alerts.shapes import ALERTS
from scenestore.encoders.text import photo_prompt
from scenestore.errors import QueryError
from scenestore.reasoning.evidence import Claim, Fact, Found
from scenestore.reasoning.results import best_places
from scenestore.reasoning.search import Searcher
from scenestore.store import files
from scenestore.store.connection import Graph
from scenestore.store.console import PHOTO, PHOTO_ID, parts
from scenestore.store.index import Archive
from scenestore.store.rows import Row
from scenestore.store.vectors import Photos

# No search reads like this. Writes are told too, so that they are refused rather than searched for.
CYPHER = re.compile(r"\$images\b|\b(?i:match|create|merge)\s*(\w+\s*=\s*)?\(\s*\w*\s*([:{]|\)\s*(<?-|,|[A-Z]{3}))")
IMAGES = re.compile(r"\$images\b")
LONGEST_EVIDENCE = 300
MOST_ROWS_TOLD = 20


class Hit(NamedTuple):
    score: float
    claims: list[Claim]


class Batch:
    """A few photos. Each thing about them is read once, when the first alert needs it."""

    def __init__(self, graph: Graph, searcher: Searcher, ids: Sequence[str]) -> None:
        self._graph, self._searcher, self.ids = graph, searcher, list(ids)

    def only(self, id: str) -> "Batch":
        return Batch(self._graph, self._searcher, [id])

    @cached_property
    def archive(self) -> Archive:
        return self._searcher.index.of(self.ids)

    @cached_property
    def paths(self) -> dict[str, str]:
        return files.paths(self._graph, self.ids)

    @cached_property
    def copies(self) -> dict[str, list[Row]]:
        return files.copies(self._graph, self.ids)

    @cached_property
    def spans(self) -> dict[str, Row]:
        """Each one's ``clip``, ``second`` and ``until``, which a still photo lacks."""
        return {row["id"]: row for row in self._graph.read(ALERTS["photos"], ids=self.ids)}


def try_text(searcher: Searcher, text: str) -> str:
    """How a text is read. Scoring a blank photo encodes all that it needs, so an ingest loads no image model's text."""
    nothing = searcher.index.of([])
    table = {name: np.zeros((1, *values.shape[1:]), values.dtype) for name, values in nothing.columns["photos"].items()}
    vectors = np.zeros_like(searcher.texts.photo([photo_prompt("person")]))
    blank = nothing._replace(
        photos=Photos([""], np.arange(1), vectors),
        columns=replace(nothing.columns, tables=nothing.columns.tables | {"photos": table}),
    )
    return searcher.standing(text, blank).reading


def by_text(searcher: Searcher, text: str, min_score: float, batch: Batch) -> dict[str, Hit]:
    scored = searcher.standing(text, batch.archive)
    ranking, ids = scored.ranking, scored.archive.photos.ids
    places = best_places(ranking, min_score, len(ids)).tolist()
    return {ids[place]: Hit(float(ranking.scores[place]), ranking.reasons(place)) for place in places}


def by_cypher(graph: Graph, text: str, min_score: float, batch: Batch, seconds: float) -> dict[str, Hit]:
    """A row is about the first of the batch's photos that it names. Rows about other photos are passed over."""
    named = defaultdict(list, {id: [id] for id in batch.ids})
    for id, copies in batch.copies.items():
        for path in {copy["path"] or copy["imported_as"] for copy in copies}:
            named[path].append(id)
    hits: dict[str, Hit] = {}
    unsure: set[str] = set()
    with graph.query(text, {"images": batch.ids}, seconds=seconds) as rows:
        for record in rows.records():
            names = [_photo_name(value) for value in parts(record) if isinstance(value, str)]
            ids = min((named[name] for name in names if name in named), key=len, default=[])
            if not ids and record.count(None) < len(record) and not any(map(PHOTO.match, names)):
                raise QueryError("A row of the query names no photo: return the Image, its id or one of its objects.")
            row = dict(zip(rows.columns, record, strict=True))
            if len(ids) > 1:
                unsure.update(ids)
            elif ids and (score := _score(row)) >= min_score:
                best, claims = hits.get(ids[0], Hit(0, []))
                hits[ids[0]] = Hit(max(best, score), [*claims, _claim(ids[0], row, named)][:MOST_ROWS_TOLD])
    # All frames of a clip share its path, so they are asked about one by one.
    if unsure and not IMAGES.search(text):
        raise QueryError("A row of the query names a clip but no frame: return the Image, or start from $images.")
    for id in unsure:
        hits |= by_cypher(graph, text, min_score, batch.only(id), seconds)
    return hits


def _photo_name(text: str) -> str:
    return found[0] if (found := PHOTO_ID.match(text)) else text


def _score(row: Row) -> float:
    score = row.get("score", 1)
    if score is not None and not (isinstance(score, int | float) and 0 <= score <= 1):
        raise QueryError(f"The query's column score must be 0 to 1, but got {str(score)[:20]}. Scale it or rename it.")
    return float(score or 0)


def _claim(id: str, row: Row, named: Container[str]) -> Claim:
    """The column ``evidence`` is the sentence. Without it, the row's objects and plain values speak."""
    things = tuple(_objects(id, row))
    values = [
        f"{column} {value:.3g}" if isinstance(value, float) else f"{column} {value}"
        for column, value in row.items()
        if isinstance(value, str | int | float) and column != "score" and _photo_name(str(value)) not in named
    ]
    told = ", ".join([*(f"{thing.name} ({thing.score:.2f})" for thing in things), *values])
    text = str(row.get("evidence") or told or "the query returned this photo").removesuffix(".")
    return Claim(text[:LONGEST_EVIDENCE], things, tuple(_facts(row)))


def _objects(id: str, row: Row) -> Iterator[Found]:
    for node in parts(row):
        if isinstance(node, Node) and "Object" in node.labels and node["id"].startswith(id):
            box: Any = None if node["x1"] is None else [node[edge] for edge in ("x1", "y1", "x2", "y2")]
            yield Found(id=node["id"], name=node["name"], score=node["score"], box=box)


def _facts(row: Row) -> Iterator[Fact]:
    """The edges whose two ends the row has too."""
    names = {node.element_id: node["name"] for node in parts(row) if isinstance(node, Node)}
    for edge in parts(row):
        if isinstance(edge, Relationship):
            start, end = (names.get(node.element_id) if node is not None else None for node in edge.nodes)
            if start and end:
                relation = edge["predicate"] or edge["relation"] or edge.type.lower().replace("_", " ")
                yield Fact(subject=start, relation=relation, object=end, key=edge["key"])
