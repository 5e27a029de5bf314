"""Adds parts of a graph to a store. What the store has already stays as it is, so adding one again changes nothing."""

from collections import Counter, defaultdict
from collections.abc import Iterable
from functools import partial
from typing import Any

from scenestore.errors import StoreError
from scenestore.store import clips
from scenestore.store.connection import Graph, Run
from scenestore.store.correcting import Desk
from scenestore.store.facts import Batch, Edge, FactWriter, write_and_make_way
from scenestore.store.files import FILES
from scenestore.store.parts import BACKUP, KEYS, SCENE, Fact, Link, Node, Part, Reference, from_json, named, to_json
from scenestore.store.schema import STORE
from scenestore.store.writing import Enrich

Handles = dict[Reference, str]


class Loader:
    """``added`` counts the new nodes by their labels, and the new ``facts``."""

    def __init__(self, graph: Graph, enrich: Enrich) -> None:
        self._graph, self._enrich, self._facts = graph, enrich, FactWriter(graph)
        self.added = Counter[str]()

    def add(self, part: Part) -> None:
        if part.facts:
            self._add_facts(part.facts)
        if part.nodes or part.links:
            self.added.update(write_and_make_way(self._graph, partial(self._write, part)))

    def _add_facts(self, facts: list[Fact]) -> None:
        # The concepts came first, with their names.
        batch = Batch(
            [Edge(one.head, one.head, one.relation, one.tail, one.tail, one.source, *one[5:]) for one in facts]
        )
        batch.weights = [one.weight for one in facts]
        self.added["facts"] += int(self._facts.write(batch, lambda _: None).sum())

    def _write(self, part: Part, run: Run) -> list[str]:
        change = run(STORE["lock"])[0]["changes"] + 1
        ends = [*(node.reference for node in part.nodes), *part.others]
        nodes = dict(zip(ends, part.nodes, strict=False))
        handles = _find(run, ends)
        stored = {id for id in part.photos() if Reference("Image", id) in handles}
        new = {
            end: node
            for end, node in nodes.items()
            if end not in handles and not (node.photo in stored and end.label in SCENE)
        }
        handles |= _create_nodes(run, new, change)
        if part.nodes:
            links = [link for link in part.links if ends[link.start] in new]
            if any(ends[link.end] not in handles for link in links):
                raise StoreError("Concepts were removed from the store during the import. Run it again.")
        else:
            links = _missing(run, part.links, [handles.get(end) for end in ends])
        _create_edges(run, links, [handles.get(end) for end in ends])
        frames = [end.key for end, node in new.items() if end.label == "Image" and "clip" in node.fields]
        newly_held = stored.intersection(node.photo for end, node in new.items() if end.label == "File")
        clips.link_frames(run, frames + [frame["id"] for frame in clips.frames(run, newly_held)], change)
        if touched := sorted(stored.intersection(node.photo for node in new.values())):
            run(BACKUP["touch"], ids=touched, change=change)
        if any(end.label == "File" and end not in new and node.photo not in stored for end, node in nodes.items()):
            # The file has come to hold another photo, so the next ingest must look for orphans.
            run(FILES["mark_unlinked"], change=change)
        for id in stored.intersection(node.photo for end, node in new.items() if end.label == "Correction"):
            Desk(self._graph, run, id).rewrite(self._enrich, change)
        if new or links:
            run(STORE["count_change"], change=change)
        return [end.label for end in new]


def _find(run: Run, references: Iterable[Reference]) -> Handles:
    keys = defaultdict(list)
    found: Handles = {}
    for label, key in references:
        keys[label].append(key)
    for label, some in keys.items():
        if label in KEYS:
            rows = run(named("find", [label]), keys=some)[0]["handles"]
            found |= {Reference(label, key): handle for key, handle in rows}
        else:
            # With no index, one pass over the label is quicker than one for each key.
            rows = run(named("labelled", [label]))
            found |= {Node((label,), to_json(row["fields"])).reference: row["handle"] for row in rows}
    return found


def _create_nodes(run: Run, nodes: dict[Reference, Node], change: int) -> Handles:
    tables: dict[tuple[tuple[str, ...], tuple[str, ...]], dict[Reference, list[Any]]] = defaultdict(dict)
    for reference, (labels, fields, _) in nodes.items():
        # The indexes and alerts follow this store's counter, not that of the store which the part came from.
        fields = fields | {"change": change} if reference.label in ("Image", "Features", "Alert") else fields
        tables[labels, tuple(fields)][reference] = from_json(fields.values())
    handles: Handles = {}
    for shape, rows in tables.items():
        made = run(named("create_nodes", *shape), rows=list(rows.values()))[0]["handles"]
        handles.update(zip(rows, made, strict=True))
    return handles


def _missing(run: Run, links: list[Link], handles: list[str | None]) -> list[Link]:
    """Those of the links whose ends the store has, and which it has not."""
    links = [link for link in links if handles[link.start] and handles[link.end]]
    starts = list({handles[link.start] for link in links})
    edges = run(BACKUP["edges"], handles=starts, own_sources=[])[0]["edges"]
    stored = {(start, type, end, fields.get("key")) for start, type, end, fields, _ in edges}
    return [
        one for one in links if (handles[one.start], one.type, handles[one.end], one.fields.get("key")) not in stored
    ]


def _create_edges(run: Run, links: list[Link], handles: list[str | None]) -> None:
    tables = defaultdict(list)
    for start, type, end, fields in links:
        tables[type, tuple(fields)].append([*from_json(fields.values()), handles[start], handles[end]])
    for (type, names), rows in tables.items():
        run(named("create_edges", [type], names), rows=rows)
