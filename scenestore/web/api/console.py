"""Routes of the Cypher console."""

from typing import Any, Literal

from flask import Response, jsonify
from flask_openapi3 import OpenAPI  # type: ignore[attr-defined]
from pydantic import BaseModel

from scenestore.ingest.exports import to_csv
from scenestore.library import SceneStore
from scenestore.store.console import Table
from scenestore.web.api.exports import download
from scenestore.web.lanes import Lane

# Each can keep a core of the engine busy until its time is up. With two, one slow query holds up no other.
QUERIES_AT_ONCE = 2


class Statement(BaseModel):
    query: str
    parameters: dict[str, Any] | None = None


class Format(BaseModel):
    format: Literal["json", "csv"] = "json"


class Outline(BaseModel):
    nodes: dict[str, list[str]]
    edges: dict[str, dict[str, Any]]
    facts: list[str]
    cookbook: dict[str, str]


def add_routes(app: OpenAPI, store: SceneStore) -> None:
    queries = Lane("console queries", QUERIES_AT_ONCE)

    @app.post("/api/cypher", responses={200: Table})
    def cypher(query: Format, body: Statement) -> Response:
        """Run a read-only query."""
        with queries.turn():
            table = store.console(body.query, body.parameters or {})
        if query.format == "csv":
            return download(to_csv(table.columns, table.rows), "query.csv")
        return jsonify(table.model_dump())

    @app.get("/api/schema", responses={200: Outline})
    def schema() -> dict[str, Any]:
        """The graph's labels and edge types with their properties, its types of facts, and the cookbook."""
        return store.outline()
