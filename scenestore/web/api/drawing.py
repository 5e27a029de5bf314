"""Routes that draw, and that search by layout."""

from base64 import b64encode
from typing import TYPE_CHECKING, Any

from flask import Response
from flask_openapi3 import OpenAPI  # type: ignore[attr-defined]
from pydantic import BaseModel, Field

from scenestore.errors import InputError
from scenestore.library import SceneStore
from scenestore.scores import ARRANGED_ALIKE
from scenestore.web.api.search import Sketch
from scenestore.web.api.shapes import Listing, Matches, PhotoId, file_of
from scenestore.web.lanes import Lane

if TYPE_CHECKING:
    from scenestore.painting.facade import Drawing, Request


class Subject(BaseModel):
    q: str | None = Field(None, description="A text. Give this or image.")
    image: PhotoId | None = Field(None, description="The id of a stored photo.")


class Manner(BaseModel):
    enrich: bool = Field(True, description="Add a place, and what such a scene usually has.")
    seed: int = Field(0, ge=0, lt=2**31, description="Another seed gives another picture.")
    keep_boxes: bool = Field(True, description="Keep the boxes of a photo or a scene line.")
    refine: bool | None = Field(None, description="Blend by the refiner network, or plainly.")


class Order(Subject, Manner):
    pass


class Alike(Listing):
    min_score: float = Field(ARRANGED_ALIKE, ge=0, le=1)


class AlikeSubject(Subject, Alike):
    pass


class Drawn(BaseModel):
    picture: str = Field(description="A JPEG that is marked as generated, as a data URL.")
    reading: str
    layout: dict[str, Any] = Field(description="A scene line. Added objects have the origin inferred.")
    added: list[dict[str, Any]]
    without: list[str] = Field(description="What the text rules out.")
    unused: list[str] = Field(description="Words that no thing or place stands for.")
    sources: list[dict[str, Any]] = Field(description="The photos that it drew on.")
    missing: list[str] = Field(description="Asked-for things that the archive lacks.")


def add_routes(app: OpenAPI, store: SceneStore) -> None:
    drawings = Lane("drawings", 1)

    def request(subject: Subject) -> "Request":
        if (subject.q is None) == (subject.image is None):
            raise InputError("Give either q, a text, or image, the id of a photo.")
        return store.scene(subject.image) if subject.image else subject.q or ""

    def drawn(what: "Request", manner: Manner) -> "Drawing":
        with drawings.turn():
            return store.painter.draw(what, **manner.model_dump(include=set(Manner.model_fields)))

    @app.get("/api/draw", responses={200: Drawn})
    def draw(query: Order) -> dict[str, Any]:
        """Compose a picture of a text or a stored scene from the archive's photos."""
        return _with_picture(drawn(request(query), query))

    @app.post("/api/draw", responses={200: Drawn})
    def draw_graph(query: Manner, body: Sketch) -> dict[str, Any]:
        """Compose a picture of a scene line."""
        return _with_picture(drawn(body.model_dump(), query))

    @app.get("/api/draw/picture", responses={200: file_of("image/png")})
    def draw_picture(query: Order) -> Response:
        """The picture alone, marked as generated."""
        return Response(drawn(request(query), query).painting.to_bytes("PNG"), mimetype="image/png")

    @app.get("/api/arranged", responses={200: Matches})
    def arranged(query: AlikeSubject) -> dict[str, Any]:
        """The photos that are arranged like the layout of a text, or like a stored photo."""
        return store.painter.search(request(query), query.limit, query.min_score, query.fold).to_json()

    @app.post("/api/arranged", responses={200: Matches})
    def arranged_graph(query: Alike, body: Sketch) -> dict[str, Any]:
        """The photos that are arranged like a scene line."""
        return store.painter.search(body.model_dump(), **query.model_dump()).to_json()


def _with_picture(drawing: "Drawing") -> dict[str, Any]:
    picture = b64encode(drawing.painting.to_bytes("JPEG")).decode()
    return drawing.to_json() | {"picture": f"data:image/jpeg;base64,{picture}"}
