"""Creates edges by the element ids of their ends, which both engines follow several times faster than an index."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import Any, Literal

from scenestore.cypher import statements
from scenestore.store.connection import Run

WRITE = statements("write_scenes")

Kind = Literal["Image", "Object", "Concept"]
# The ids of an edge's two ends, then the values that its statement stores.
Link = tuple[Any, ...]


class Linker:
    """It serves one transaction, in which it looks each node up once."""

    def __init__(self, run: Run) -> None:
        self._run = run
        self._handles: dict[Kind, dict[str, str]] = defaultdict(dict)

    def __call__(self, statement: str, start: Kind, end: Kind, links: Sequence[Link]) -> None:
        """Run a statement on ``$rows``: the links, with handles for ends. It may return those of new objects."""
        starts, ends = self._find(start, (link[0] for link in links)), self._find(end, (link[1] for link in links))
        if rows := [[starts[one], ends[other], *rest] for one, other, *rest in links if other in ends]:
            for made in self._run(statement, rows=rows):
                self._handles["Object"].update(made["objects"])

    def _find(self, kind: Kind, ids: Iterable[str]) -> dict[str, str]:
        handles = self._handles[kind]
        if unmet := set(ids) - handles.keys():
            handles.update(self._run(WRITE["handles"].replace(":KIND", f":{kind}"), ids=sorted(unmet))[0]["handles"])
        return handles
