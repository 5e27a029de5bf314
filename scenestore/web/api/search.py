"""Routes that search and answer."""

from typing import Any

from flask_openapi3 import OpenAPI  # type: ignore[attr-defined]
from pydantic import BaseModel, Field

from scenestore.library import SceneStore
from scenestore.reasoning.answers.answer import Answer
from scenestore.reasoning.examples import Examples
from scenestore.web.api.shapes import Likeness, Listing, Matches, Offset, Photo, PhotoId
from scenestore.web.lanes import ADMITTED, Lane


class Search(Listing):
    q: str
    offset: Offset = 0
    image: str | None = Field(None, description="Score only the photo with this id.")


class Like(Listing):
    by: Likeness = "look"


class Sketch(BaseModel, extra="allow"):
    """A scene line, which needs no image, size or boxes."""

    objects: list[dict[str, Any]]
    relations: list[list[Any]] = []


class Question(BaseModel):
    q: str
    image: PhotoId | None = Field(None, description="Without it, the archive is asked.")
    choice: list[str] = Field([], description="The answers to choose from.")


def add_routes(app: OpenAPI, store: SceneStore) -> None:
    # A question that the graph answers must not wait behind those that wait for the model.
    questions = Lane("questions", ADMITTED)

    @app.get("/api/search", responses={200: Matches})
    def search(query: Search) -> dict[str, Any]:
        """The photos that match, best first, with evidence."""
        return store.search(query.q, **query.model_dump(exclude={"q"})).to_json()

    @app.post("/api/search", responses={200: Matches})
    def search_graph(query: Listing, body: Sketch) -> dict[str, Any]:
        """The photos that hold a scene graph."""
        return store.search_graph(body.model_dump(), **query.model_dump()).to_json()

    @app.get("/api/images/<id>/similar", responses={200: Matches})
    def similar(path: Photo, query: Like) -> dict[str, Any]:
        """Other photos like this one."""
        return store.similar(path.id, **query.model_dump()).to_json()

    @app.get("/api/ask", responses={200: Answer})
    def ask(query: Question) -> dict[str, Any]:
        """Answer a question about a photo, or about the archive."""
        with questions.turn():
            return store.ask(query.q, query.image, query.choice).model_dump(mode="json")

    @app.get("/api/examples", responses={200: Examples})
    def examples() -> dict[str, Any]:
        """Searches that this archive has photos for, and its commonest things."""
        return store.examples().model_dump()
