"""Routes of alerts and their events. The webhook is a setting, and no route shows or changes it."""

from typing import Any

from flask_openapi3 import OpenAPI  # type: ignore[attr-defined]
from pydantic import BaseModel, Field

from scenestore.alerts.facade import LONGEST_LASTING_SECONDS
from scenestore.alerts.shapes import Alert, Event
from scenestore.library import SceneStore
from scenestore.scene import LIKELY
from scenestore.web.api.shapes import Page
from scenestore.web.lanes import Lane


class NewAlert(BaseModel, extra="forbid"):
    query: str = Field(description="A search text, or read-only Cypher that gets the new photos' ids in $images.")
    name: str | None = None
    cypher: bool = False
    min_score: float = Field(LIKELY, ge=0, le=1)
    lasting: float = Field(0, ge=0, le=LONGEST_LASTING_SECONDS, description="Fire only on so many seconds of video.")
    old: bool = Field(False, description="Also check the stored photos, in the background.")


class Named(BaseModel):
    alert: str = Field(description="Its id or its name.")


class Webhook(BaseModel):
    is_set: bool
    failure: str | None


class Alerts(BaseModel):
    alerts: list[Alert]
    webhook: Webhook


class Chosen(Page):
    alert: str | None = Field(None, description="The id or name of one alert.")


class Events(BaseModel):
    events: list[Event]


def add_routes(app: OpenAPI, store: SceneStore) -> None:
    # Adding one tries its query.
    additions = Lane("new alerts", 1)

    @app.get("/api/alerts", responses={200: Alerts})
    def alerts() -> dict[str, Any]:
        """The alerts, oldest first, and how the webhook is doing."""
        webhook = {"is_set": bool(store.settings.webhook), "failure": store.alerts.webhook_failure()}
        return {"alerts": [alert.model_dump() for alert in store.alerts.all()], "webhook": webhook}

    @app.post("/api/alerts", responses={201: Alert})
    def add_alert(body: NewAlert) -> tuple[dict[str, Any], int]:
        """Check a query against each photo that is stored from now on."""
        with additions.turn():
            return store.alerts.add(**body.model_dump()).model_dump(), 201

    @app.delete("/api/alerts/<alert>", responses={204: None})
    def remove_alert(path: Named) -> tuple[str, int]:
        """Remove an alert and its events."""
        store.alerts.remove(path.alert)
        return "", 204

    @app.get("/api/events", responses={200: Events})
    def events(query: Chosen) -> dict[str, Any]:
        """What the alerts have found, newest first."""
        return {"events": [event.model_dump(mode="json") for event in store.alerts.events(**query.model_dump())]}
