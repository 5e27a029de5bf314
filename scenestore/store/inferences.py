"""Stores what the rules conclude, drops it, and tells which scenes are behind."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from scenestore.cypher import statements
from scenestore.scene import LIKELY
from scenestore.store.connection import Graph, Run
from scenestore.store.linking import WRITE, Kind, Link, Linker
from scenestore.store.reading import pages
from scenestore.store.rules import Conclusion

ENRICH = statements("enrich")


class Inferences:
    """The inferred edges of some scenes, which have none yet, as they are added in one transaction."""

    def __init__(self, run: Run, images: list[str]) -> None:
        self._link = Linker(run)
        self._stated: dict[str, float] = dict(run(ENRICH["relations"], images=images)[0]["scores"])
        self._scores: dict[str, float] = {}

    def add(self, conclusions: Iterable[Conclusion]) -> dict[str, Conclusion]:
        """Store those that are new, or better than an earlier way to the same edge, and return them by key."""
        tables: dict[tuple[str, Kind, Kind], list[Link]] = defaultdict(list)
        added = {}
        for one in sorted(conclusions, key=lambda one: (-one.score, one.because)):
            if not (key := self._key(one)):
                continue
            known = self._scores.get(key)
            if known is None or (one.score > known and not one.adds_object):
                self._scores[key] = one.score
                start: Kind = "Image" if one.subject == one.image else "Object"
                end: Kind = "Object" if one.between_objects else "Concept"
                tables[_statement(one) if known is None else ENRICH["improve"], start, end].append(
                    (one.subject, one.object, key, one.score, one.rule, one.because, one.relation)
                )
                added[key] = one
        for table, links in tables.items():
            self._link(*table, links)
        return added

    def _key(self, one: Conclusion) -> str | None:
        """None for what the scene says already."""
        if one.adds_object:
            return f"{one.image}:{one.object}"
        if not one.between_objects:
            return f"{one.subject}/{one.relation}{one.object}"
        key = f"{one.subject}/{one.relation}/{one.object.partition(':')[2]}"
        if key not in self._stated:
            return key
        # A faint guess must not hide a sound inference from those who filter on the score.
        return f"{key}/inferred" if self._stated[key] < LIKELY <= one.score else None


def _statement(one: Conclusion) -> str:
    if one.adds_object:
        return WRITE["inferred_objects"]
    return ENRICH["add_relations" if one.between_objects else "add_implications"]


def count_behind(graph: Graph, stamp: str) -> int:
    return graph.read(ENRICH["count_stale"], stamp=stamp)[0]["total"]


def ids_behind(graph: Graph, stamp: str) -> Iterator[list[str]]:
    """The scenes that were enriched under other rules or knowledge."""
    return pages(graph, ENRICH["stale"], stamp=stamp)
