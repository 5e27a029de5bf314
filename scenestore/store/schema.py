"""The schema, the format version, and the change counter."""

import uuid

from scenestore.cypher import statements
from scenestore.errors import StoreError
from scenestore.store.connection import Graph
from scenestore.store.rows import Row

FORMAT = 1
STORE = statements("store")


def open_schema(graph: Graph) -> None:
    """Make the schema of an empty store, and refuse a store that a later release wrote."""
    if not graph.read(STORE["read"]):
        for definition in statements("schema").values():
            graph.define(definition)
        graph.write(lambda run: run(STORE["create"], format=FORMAT, uid=uuid.uuid4().hex))
    if (found := state(graph)["format"]) != FORMAT:
        raise StoreError(f"This store has format {found}, but this scenestore reads format {FORMAT}. Upgrade it.")


def state(graph: Graph) -> Row:
    """The store's ``format``, ``uid``, count of ``changes`` and ``knowledge`` version."""
    return graph.read(STORE["read"])[0]


def totals(graph: Graph) -> dict[str, int]:
    return graph.read(STORE["totals"])[0]
