"""The schema, the format version, and the change counters."""

import uuid

from scenestore.cypher import statements
from scenestore.errors import StoreError
from scenestore.store.connection import Graph, Run
from scenestore.store.rows import Row

FORMAT = 4
STORE = statements("store")


def open_schema(graph: Graph) -> None:
    """Make the schema of an empty store, migrate an earlier one, and refuse one that a later release wrote."""
    stored = graph.read(STORE["read"])
    if not stored or stored[0]["format"] < FORMAT:
        for definition in statements("schema").values():
            graph.define(definition)
        graph.write(lambda run: run(STORE["create"], format=FORMAT, uid=uuid.uuid4().hex))
        graph.write_in_turn(_migrate)
    if (found := state(graph)["format"]) != FORMAT:
        raise StoreError(f"This store has format {found}, but this scenestore reads format {FORMAT}. Upgrade it.")


def _migrate(run: Run) -> None:
    found = run(STORE["lock"])[0]["format"]
    if found < 2:
        run(STORE["record_own_sources"])
        run(STORE["reach_format_2"])
    if found < FORMAT:
        run(STORE["reach_format"], format=FORMAT)


def state(graph: Graph) -> Row:
    """The store's ``format``, ``uid``, ``knowledge`` version, and two counters.

    Every write raises ``changes``. One that adds or removes concept edges raises ``facts`` too.
    """
    return graph.read(STORE["read"])[0]


def totals(graph: Graph) -> dict[str, int]:
    return graph.read(STORE["totals"])[0]
