"""Puts the web app together: the guards, the pages and the HTTP API."""

from importlib import metadata

from flask import jsonify
from flask_openapi3 import Info, OpenAPI  # type: ignore[attr-defined]

from scenestore.library import SceneStore
from scenestore.web import guards, pages, refusals
from scenestore.web.api import alerts, concepts, console, corrections, drawing, exports, ingest, photos, search
from scenestore.web.api.ingest import Activity

__all__ = ["Activity", "create_app"]

MOST_BODY_BYTES = 1_000_000


def create_app(store: SceneStore, activity: Activity, token: str | None = None, name: str = "localhost") -> OpenAPI:
    """With a ``token``, it answers whoever has that. Without, it answers only to ``name`` and the loopback names."""
    app = OpenAPI(
        __name__,
        info=Info(title="scenestore", version=metadata.version("scenestore")),
        doc_ui=False,
        responses={400: refusals.Refusal, "default": refusals.Refusal},
        security_schemes={"token": {"type": "http", "scheme": "bearer"}},
        openapi_extensions={"security": [{}, {"token": []}]},
        validation_error_status=400,
        validation_error_model=refusals.Refusal,
        validation_error_callback=refusals.refuse_invalid,
    )
    app.config["MAX_CONTENT_LENGTH"] = MOST_BODY_BYTES
    app.json.sort_keys = False  # type: ignore[attr-defined]
    guards.install(app, token, name)
    refusals.install(app)
    pages.add_routes(app)
    for part in (photos, search, drawing, concepts, console, corrections, alerts):
        part.add_routes(app, store)
    exports.add_routes(app, store, is_private=token is None)
    ingest.add_routes(app, store, activity)
    app.add_url_rule("/api/openapi.json", "openapi", lambda: jsonify(app.api_doc))
    return app
