"""Routes that read one photo, or list them. A photo is only ever named by its id."""

from typing import Any, Literal

from flask import Response, send_file
from flask_openapi3 import OpenAPI  # type: ignore[attr-defined]
from pydantic import BaseModel, Field

from scenestore.ingest.folders import ending
from scenestore.library import SceneStore
from scenestore.reasoning.captions.captioner import Caption
from scenestore.store.premises import Step
from scenestore.web.api.shapes import Page, Photo, PhotoId, file_of
from scenestore.web.lanes import Lane

THUMBNAIL_SECONDS = 86_400
MOST_CAPTIONS = 100
# Browsers tell a video's format by its content. The type must only never be one that they would run.
VIDEO_TYPES = {".webm": "video/webm", ".mkv": "video/x-matroska", ".ogv": "video/ogg", ".mp4": "video/mp4"}


class Listed(BaseModel):
    id: str
    path: str


class Photos(BaseModel):
    images: list[Listed]
    total: int


class SceneLine(Listed, extra="allow"):
    """A scene line: see docs/scene-files.md."""

    width: int
    height: int
    objects: list[dict[str, Any]]
    relations: list[tuple[int, str, int, float]]
    inferred: list[dict[str, Any]]


class Copy(BaseModel):
    path: str
    size: int
    offline: bool


class Whereabouts(BaseModel):
    files: list[Copy]
    town: str | None


class Style(BaseModel):
    style: Literal["short", "full", "commonsense"] = "short"


class Several(BaseModel):
    image: list[PhotoId] = Field(max_length=MOST_CAPTIONS)


class Captions(BaseModel):
    captions: dict[str, str]


class Edge(BaseModel):
    key: str


def add_routes(app: OpenAPI, store: SceneStore) -> None:
    # Nobody waits for these, so they take no more than one thread's share from the searches.
    alt_texts = Lane("lists of captions", 1)

    @app.get("/api/images", responses={200: Photos})
    def images(query: Page) -> dict[str, Any]:
        """List the stored photos."""
        page = store.photos(query.offset, query.limit)
        return {"images": [{"id": id, "path": path} for id, path in page.items()], "total": len(store)}

    @app.get("/api/images/<id>", responses={200: SceneLine})
    def scene(path: Photo) -> dict[str, Any]:
        """A photo's scene line."""
        return store.line(store.scene(path.id))

    @app.get("/api/images/<id>/thumbnail", responses={200: file_of("image/jpeg")})
    def thumbnail(path: Photo) -> Response:
        """The photo as a small upright JPEG."""
        response = send_file(store.thumbnail(path.id), "image/jpeg")
        response.headers["Cache-Control"] = f"private, max-age={THUMBNAIL_SECONDS}"
        return response

    @app.get("/api/images/<id>/video", responses=dict.fromkeys((200, 206), file_of(*VIDEO_TYPES.values())))
    def video(path: Photo) -> Response:
        """The file of a frame's video, as it is. It takes the header Range."""
        file = store.clip_file(path.id)
        # The defaults would put the file's name, which may not be text, into headers.
        kind = VIDEO_TYPES.get(ending(file.name), "video/mp4")
        response = send_file(file, kind, download_name=path.id + ending(file.name), etag=path.id)
        response.headers["Cache-Control"] = "private, no-cache"
        return response

    @app.get("/api/images/<id>/whereabouts", responses={200: Whereabouts})
    def whereabouts(path: Photo) -> dict[str, Any]:
        """A photo's files, and the town nearest to where it was taken."""
        return store.whereabouts(path.id)

    @app.get("/api/images/<id>/why", responses={200: Step})
    def why(path: Photo, query: Edge) -> dict[str, Any]:
        """An edge of a photo's scene, with the chain of its premises."""
        return store.why(path.id, query.key).model_dump(mode="json")

    @app.get("/api/images/<id>/caption", responses={200: Caption})
    def caption(path: Photo, query: Style) -> dict[str, Any]:
        """A photo in words."""
        return store.caption(path.id, query.style).model_dump(mode="json")

    @app.get("/api/captions", responses={200: Captions})
    def captions(query: Several) -> dict[str, Any]:
        """Short captions by id, as alt text."""
        with alt_texts.turn():
            return {"captions": store.alt_texts(query.image)}
