"""Follows an inferred edge back through its premises, to what was seen and what is known."""

from pydantic import BaseModel

from scenestore.cypher import statements
from scenestore.errors import NotFoundError
from scenestore.store.connection import Graph
from scenestore.store.facts import with_types
from scenestore.store.rows import Row
from scenestore.store.sources import fact_types

BROWSE = statements("browse")


class Step(BaseModel, frozen=True):
    """An edge, and the edges that it follows from. A fact's ``origin`` is its source, and its score its weight."""

    key: str
    subject: str
    subject_id: str
    relation: str
    object: str
    object_id: str
    score: float
    origin: str
    rule: str | None
    premises: list["Step"]


def chain(graph: Graph, image: str, key: str) -> Step:
    """A premise that is met twice has its own premises only the first time, so a chain is no larger than its scene."""
    edges, types = {row["key"]: row for row in graph.read(BROWSE["scene_edges"], id=image)}, fact_types(graph)
    followed: set[str] = set()

    def find(key: str) -> Row | None:
        if key in edges:
            return edges[key]
        head, relation, *_ = [*key.split(" "), ""]
        query = with_types(BROWSE["fact"], [relation] if relation in types else types)
        return next(iter(graph.read(query, head=head, key=key)), None)

    def step(edge: Row) -> Step:
        because = [] if edge["key"] in followed else edge["because"]
        followed.add(edge["key"])
        return Step(**edge, premises=[step(found) for found in map(find, because) if found])

    if not (edge := find(key)):
        raise NotFoundError(f"The photo has no edge {key}. Its scene may have changed: look at it again.")
    return step(edge)
