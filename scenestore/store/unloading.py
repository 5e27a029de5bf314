"""Reads the whole graph as parts, a few at a time."""

from collections.abc import Iterator
from itertools import islice
from typing import Any

from scenestore.store import reading
from scenestore.store.connection import Graph
from scenestore.store.facts import fact_key
from scenestore.store.knowledge import OWN_SOURCES
from scenestore.store.parts import (
    BACKUP,
    NOT_CARRIED,
    SCENE,
    Fact,
    Link,
    Node,
    Part,
    Reference,
    main_label,
    named,
    to_json,
)

NODES_A_PART = 1000
# As many as an import of knowledge gives the local engine at once.
FACTS_A_PART = 5000


class Unloader:
    """Every part but those that have only links can be put back after the parts that came before it."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        # Of the ends of the edges that were read last, by their handles.
        self._references: dict[str, Reference] = {}

    def parts(self) -> Iterator[Part]:
        for nodes in self._shared():
            yield Part(nodes=list(nodes.values()))
        for nodes in self._shared():
            yield from self._edges_of_shared(nodes)
        for ids in reading.all_ids(self._graph):
            yield from self._photos(ids)
        # Those of stored photos came with them. The others wait for a file that may come back.
        for nodes in self._labelled("Correction"):
            yield Part(nodes=list(nodes.values()))

    def _shared(self) -> Iterator[dict[str, Node]]:
        """The nodes that belong to no photo, by their handles."""
        labels = {row["label"] for row in self._graph.read(BACKUP["labels"])}
        for label in sorted(labels - NOT_CARRIED - SCENE - {"File", "Correction"}):
            yield from self._labelled(label)

    def _labelled(self, label: str) -> Iterator[dict[str, Node]]:
        rows = (row for row in self._graph.stream(named("labelled", [label])) if main_label(row[1]) == label)
        while nodes := {handle: _node(*rest) for handle, *rest in islice(rows, NODES_A_PART)}:
            yield nodes

    def _edges_of_shared(self, nodes: dict[str, Node]) -> Iterator[Part]:
        facts, loose = [], []
        for start, type, end, fields in self._edges(nodes):
            ends = nodes[start].reference, self._references[end]
            if fact := _fact(ends[0], type, ends[1], fields):
                facts.append(fact)
            else:
                loose.append((start, type, end, fields))
        yield from (Part(facts=facts[at : at + FACTS_A_PART]) for at in range(0, len(facts), FACTS_A_PART))
        if loose:
            yield self._part({}, loose)

    def _photos(self, ids: list[str]) -> Iterator[Part]:
        nodes = {handle: _node(*rest) for handle, *rest in self._graph.read(BACKUP["of_photos"], ids=ids)[0]["nodes"]}
        own: list[Any] = []
        loose: list[Any] = []
        for edge in self._edges(nodes):
            start, _, end, _ = edge
            is_own = nodes[end].photo == nodes[start].photo if end in nodes else self._references[end][0] == "Concept"
            (own if is_own else loose).append(edge)
        yield self._part(nodes, own)
        if loose:
            yield self._part({}, loose)

    def _edges(self, nodes: dict[str, Node]) -> list[Any]:
        """The edges that start at these nodes and are carried. Afterwards all their ends have references."""
        edges = self._graph.read(BACKUP["edges"], handles=list(nodes), own_sources=OWN_SOURCES)[0]["edges"]
        known = self._references = {end: Reference("Concept", concept) for _, _, end, _, concept in edges if concept}
        known.update((handle, node.reference) for handle, node in nodes.items())
        if unknown := list({edge[2] for edge in edges} - known.keys()):
            for handle, labels, fields in self._graph.read(BACKUP["handled"], handles=unknown)[0]["nodes"]:
                if labels and NOT_CARRIED.isdisjoint(labels):
                    known[handle] = _node(labels, fields).reference
        return [edge[:4] for edge in edges if edge[2] in known]

    def _part(self, nodes: dict[str, Node], edges: list[Any]) -> Part:
        places = {handle: place for place, handle in enumerate(nodes)}
        links = [
            Link(places.setdefault(start, len(places)), type, places.setdefault(end, len(places)), to_json(fields))
            for start, type, end, fields in edges
        ]
        others = [self._references[handle] for handle in islice(places, len(nodes), None)]
        return Part(nodes=list(nodes.values()), others=others, links=links)


def _node(labels: list[str], fields: dict[str, Any], photo: str | None = None) -> Node:
    return Node(tuple(sorted(labels)), to_json(fields), photo)


def _fact(head: Reference, relation: str, tail: Reference, fields: dict[str, Any]) -> Fact | None:
    """The edge as a fact, if an import of knowledge would make exactly this edge of it."""
    fields = to_json(fields)
    key, is_between_concepts = fields.pop("key", None), head.label == tail.label == "Concept"
    if is_between_concepts and {"source", "weight"} <= fields.keys() <= {"source", "weight", "sentence", "predicates"}:
        fact = Fact(head.key, relation, tail.key, **fields)
        return fact if key == fact_key(*fact[:4]) else None
    return None
