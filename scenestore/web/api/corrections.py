"""Routes that correct scenes and judge results."""

from typing import Annotated, Any, Literal

from flask_openapi3 import OpenAPI  # type: ignore[attr-defined]
from pydantic import BaseModel, Field, RootModel

from scenestore.library import SceneStore
from scenestore.web.api.shapes import Page, Photo


class Add(BaseModel):
    action: Literal["add"]
    name: str
    box: list[float] = Field(min_length=4, max_length=4, description="x1, y1, x2, y2 in 0..1.")


class Delete(BaseModel):
    action: Literal["delete"]
    object_id: str


class Rename(BaseModel):
    action: Literal["rename"]
    object_id: str
    name: str


class _Relation(BaseModel):
    subject_id: str
    predicate: str
    object_id: str


class Relate(_Relation):
    action: Literal["relate", "unrelate"]


class RenameRelation(_Relation):
    action: Literal["rename_relation"]
    new_predicate: str


class Judge(BaseModel):
    action: Literal["judge"]
    search_text: str
    right: bool


class Change(
    RootModel[Annotated[Add | Delete | Rename | Relate | RenameRelation | Judge, Field(discriminator="action")]]
):
    """``action`` names a method of ``SceneStore.corrections``, and the other fields are its arguments."""


class Made(BaseModel):
    correction: str


class Correction(BaseModel, extra="allow"):
    id: str
    kind: str
    text: str
    made_at: str


class Corrections(BaseModel):
    corrections: list[Correction]


def add_routes(app: OpenAPI, store: SceneStore) -> None:
    @app.get("/api/corrections", responses={200: Corrections})
    def latest(query: Page) -> dict[str, Any]:
        """The store's corrections and verdicts, newest first."""
        return {"corrections": store.corrections.latest(query.offset, query.limit)}

    @app.get("/api/images/<id>/corrections", responses={200: Corrections})
    def corrections(path: Photo) -> dict[str, Any]:
        """A photo's corrections and verdicts, oldest first."""
        return {"corrections": store.corrections.of(path.id)}

    @app.post("/api/images/<id>/corrections", responses={201: Made})
    def correct(path: Photo, body: Change) -> tuple[dict[str, str], int]:
        """Rename, delete or add an object or a relation; or confirm or dismiss the photo as a result."""
        arguments = body.model_dump()
        return {"correction": getattr(store.corrections, arguments.pop("action"))(path.id, **arguments)}, 201

    @app.delete("/api/corrections/<correction>", responses={204: None})
    def undo(path: Made) -> tuple[str, int]:
        """Take back a correction or a verdict."""
        store.corrections.undo(path.correction)
        return "", 204
