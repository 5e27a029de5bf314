"""The HTTP API and the search page."""

import ipaddress
import logging
import threading
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from typing import Any, Literal, NoReturn

import waitress
from flask import Response, abort, jsonify, request, send_file
from flask_openapi3 import Info, OpenAPI  # type: ignore[attr-defined]
from pydantic import BaseModel, Field, ValidationError
from werkzeug.exceptions import HTTPException

from scenestore.errors import InputError, NotFoundError, SceneStoreError
from scenestore.ingest.report import IngestReport
from scenestore.library import MOST_RESULTS, SceneStore
from scenestore.scene import LIKELY

LOOPBACK_NAMES = ["localhost", "127.0.0.1", "[::1]"]
MOST_BODY_BYTES = 1_000_000
THREADS = 8
THUMBNAIL_SECONDS = 86_400


@dataclass
class Activity:
    """What the server is doing beside answering."""

    ingesting: bool = False
    report: IngestReport | None = None
    error: str | None = None


class Page(BaseModel):
    limit: int = Field(100, ge=1, le=MOST_RESULTS)
    offset: int = Field(0, ge=0, lt=2**31)


class Photo(BaseModel):
    id: str = Field(pattern="^[0-9a-f]+$")


class Listing(BaseModel):
    limit: int = Field(50, ge=1, le=MOST_RESULTS)
    min_score: float = Field(LIKELY, ge=0, le=1)
    fold: bool = Field(True, description="List near copies as one result.")


class Search(Listing):
    q: str
    image: str | None = Field(None, description="Score only the photo with this id.")


class Likeness(Listing):
    by: Literal["look", "graph"] = "look"


class Question(BaseModel):
    q: str
    image: str | None = Field(None, pattern="^[0-9a-f]+$")
    choice: list[str] = []


class Style(BaseModel):
    style: Literal["short", "full", "commonsense"] = "short"


class Sketch(BaseModel, extra="allow"):
    """A scene line, which needs no image, size or boxes."""

    objects: list[dict[str, Any]]
    relations: list[list[Any]] = []


def create_app(store: SceneStore, activity: Activity, hosts: list[str] | None = LOOPBACK_NAMES) -> OpenAPI:
    """``hosts`` are the names that the server answers to, so that no other site's page can read it; None is any."""
    app = OpenAPI(
        __name__,
        info=Info(title="scenestore", version=metadata.version("scenestore")),
        doc_ui=False,
        validation_error_status=400,
        validation_error_callback=_refuse,
        static_folder=str(Path(__file__).with_name("static")),
    )
    app.config.update(TRUSTED_HOSTS=hosts, MAX_CONTENT_LENGTH=MOST_BODY_BYTES)
    app.add_url_rule("/", "page", lambda: app.send_static_file("index.html"))
    app.add_url_rule("/api/openapi.json", "openapi", lambda: jsonify(app.api_doc))

    @app.get("/api/images")
    def images(query: Page) -> dict[str, Any]:
        """List the stored photos."""
        page = store.photos(query.offset, query.limit)
        return {"images": [{"id": id, "path": path} for id, path in page.items()], "total": len(store)}

    @app.get("/api/images/<id>")
    def scene(path: Photo) -> dict[str, Any]:
        """A photo's scene line."""
        return store.line(store.scene(path.id))

    @app.get("/api/images/<id>/thumbnail")
    def thumbnail(path: Photo) -> Response:
        """The photo as a small upright JPEG."""
        response = send_file(store.thumbnail(path.id), "image/jpeg")
        response.headers["Cache-Control"] = f"private, max-age={THUMBNAIL_SECONDS}"
        return response

    @app.get("/api/search")
    def search(query: Search) -> dict[str, Any]:
        """The photos that match, best first, with evidence."""
        return store.search(query.q, query.limit, query.min_score, query.image, query.fold).to_json()

    @app.post("/api/search")
    def search_graph(query: Listing, body: Sketch) -> dict[str, Any]:
        """The photos that hold a scene graph."""
        return store.search_graph(body.model_dump(), **query.model_dump()).to_json()

    @app.get("/api/images/<id>/similar")
    def similar(path: Photo, query: Likeness) -> dict[str, Any]:
        """Other photos like this one."""
        return store.similar(path.id, **query.model_dump()).to_json()

    @app.get("/api/ask")
    def ask(query: Question) -> dict[str, Any]:
        """Answer a question about a photo, or without one about the archive."""
        return store.ask(query.q, query.image, query.choice).model_dump(mode="json")

    @app.get("/api/images/<id>/caption")
    def caption(path: Photo, query: Style) -> dict[str, Any]:
        """A photo in words."""
        return store.caption(path.id, query.style).model_dump(mode="json")

    @app.get("/api/activity")
    def progress() -> dict[str, Any]:
        """How far the server's own ingest has come."""
        report = activity.report or IngestReport()
        counts = {"photos": len(store), "found": report.found, "done": report.done, "failed": len(report.failed)}
        return {"ingesting": activity.ingesting, "error": activity.error, **counts}

    @app.errorhandler(SceneStoreError)
    def explain(error: SceneStoreError) -> tuple[dict[str, str], int]:
        return {"error": str(error)}, 404 if isinstance(error, NotFoundError) else 400 if isinstance(
            error, InputError
        ) else 503

    @app.errorhandler(HTTPException)
    def explain_http(error: HTTPException) -> tuple[dict[str, str], int]:
        return {"error": error.description or error.name}, error.code or 500

    @app.after_request
    def confine(response: Response) -> Response:
        response.headers["Content-Security-Policy"] = "default-src 'self'; img-src 'self' data:; frame-ancestors 'none'"
        response.headers["X-Content-Type-Options"] = "nosniff"
        response.headers["Cross-Origin-Resource-Policy"] = "same-origin"
        return response

    return app


def _refuse(error: ValidationError) -> NoReturn:
    problem = error.errors()[0]
    if "id" in problem["loc"]:
        raise NotFoundError(f"The store has no photo at {request.path}.")
    abort(400, f"{problem['loc'][0]}: {problem['msg']}.")


def start_server(store: SceneStore, activity: Activity, host: str, port: int) -> str:
    """Serve from a thread that ends with the process, and return the address."""
    try:
        is_private = host == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        is_private = False
    name = f"[{host}]" if ":" in host else host
    app = create_app(store, activity, [*LOOPBACK_NAMES, name] if is_private else None)
    # A page of thumbnails always queues, which waitress would warn of.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    try:
        server = waitress.create_server(
            app, host="127.0.0.1" if host == "localhost" else host, port=port, threads=THREADS
        )
    except (OSError, ValueError) as error:
        raise InputError(f"Cannot listen on {name}:{port} ({error}). Choose another with --port or --host.") from error
    threading.Thread(target=server.run, daemon=True).start()
    return f"http://{name}:{getattr(server, 'effective_port', port)}/"
