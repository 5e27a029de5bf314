"""Routes that take photos in, and say how the store is doing."""

import threading
from dataclasses import dataclass, field
from typing import Any

from flask import abort, request
from flask_openapi3 import OpenAPI  # type: ignore[attr-defined]
from pydantic import BaseModel, Field

from scenestore.errors import SceneStoreError
from scenestore.ingest.report import IngestReport
from scenestore.library import SceneStore
from scenestore.paths import to_text
from scenestore.web.api.shapes import file_of


@dataclass
class Activity:
    """What the server is doing beside answering. ``uploaded`` is set for whoever ingests the uploads."""

    ingesting: bool = False
    report: IngestReport | None = None
    error: str | None = None
    uploaded: threading.Event = field(default_factory=threading.Event)


class Progress(BaseModel):
    photos: int
    ingesting: bool
    found: int
    done: int
    failed: int
    uploads: int = Field(description="Those that wait to be ingested.")
    error: str | None


class Ingests(BaseModel):
    runs: list[dict[str, Any]]
    workers: list[dict[str, Any]]


class Upload(BaseModel):
    name: str


class Kept(BaseModel):
    path: str


class Health(BaseModel):
    status: str


def add_routes(app: OpenAPI, store: SceneStore, activity: Activity) -> None:
    app.jinja_env.globals["upload_megabytes"] = store.settings.max_upload_megabytes

    @app.get("/api/activity", responses={200: Progress})
    def progress() -> dict[str, Any]:
        """How far the server's own ingest has come."""
        report = activity.report or IngestReport()
        counts = {"found": report.found, "done": report.done, "failed": len(report.failed)}
        state = {"ingesting": activity.ingesting, "uploads": store.uploads.waiting(), "error": activity.error}
        return {"photos": len(store), **counts, **state}

    @app.get("/api/ingests", responses={200: Ingests})
    def ingests() -> dict[str, Any]:
        """The latest ingests with their failures, and the workers, wherever they run."""
        return store.activity()

    body = {"requestBody": {"required": True, **file_of("application/octet-stream")}}

    @app.put("/api/uploads/<name>", responses={202: Kept}, openapi_extensions=body)
    def upload(path: Upload) -> tuple[dict[str, str], int]:
        """Keep the photo that is the body, and ingest it in the background."""
        # Werkzeug refuses a stream that reaches its limit, though nothing follows.
        request.max_content_length = store.settings.max_upload_megabytes * 10**6 + 1
        kept = store.uploads.add(path.name, request.stream)
        activity.uploaded.set()
        return {"path": to_text(kept)}, 202

    @app.get("/api/health", responses={200: Health})
    def health() -> dict[str, str]:
        """Whether the server reaches its store. It needs no token, and tells nothing else."""
        try:
            len(store)
        except SceneStoreError:
            abort(503, "The store cannot be reached.")
        return {"status": "ok"}
