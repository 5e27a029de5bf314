"""What users are told of alerts and their events."""

import json
from collections.abc import Sequence
from datetime import UTC, datetime
from typing import Literal

from pydantic import BaseModel, Field

from scenestore.cypher import statements
from scenestore.reasoning.evidence import Evidence, Found, Moment
from scenestore.store import files
from scenestore.store.connection import Graph, Run
from scenestore.store.rows import Row

ALERTS = statements("alerts")


class Alert(BaseModel, frozen=True):
    id: str
    name: str
    query: str
    cypher: bool
    reading: str = Field(description="How the query was understood when it was added.")
    min_score: float
    lasting: float
    made_at: str
    events: int = 0
    undelivered: int = Field(0, description="The events that the webhook has yet to take.")
    change: int = Field(description="The store's change counter at the last batch that it has checked.")
    checking_old: bool = Field(description="Whether it is still going through the old photos.")
    error: str | None = Field(None, description="Why it has stopped. It goes on from there when that is mended.")


class Event(BaseModel, frozen=True):
    id: str = Field(description="The same for the same alert and photo or run, however often it is checked.")
    alert: str = Field(description="The alert's name, which is its query unless it was given one.")
    alert_id: str
    image: str = Field(description="The id of the photo, or of the run's best frame.")
    path: str
    score: float
    evidence: Evidence
    objects: list[Found]
    moment: Moment | None
    made_at: str
    delivery: Literal["waiting", "delivered", "unsent"]


def timestamp() -> str:
    """Now, as text that sorts by time."""
    return datetime.now(UTC).isoformat(timespec="milliseconds")


def stored_alerts(run: Run) -> list[Row]:
    """The alerts' properties, oldest first. ``backlog`` is None unless old photos are left to check."""
    return [{"backlog": None, "error": None} | row["fields"] for row in run(ALERTS["alerts"])]


def read_events(graph: Graph, rows: Sequence[Row]) -> list[Event]:
    """Events from their properties. A photo that has moved gives its new path, and one that is gone its last."""
    if not rows:
        return []
    names = {alert["id"]: alert["name"] for alert in stored_alerts(graph.read)}
    paths = files.paths(graph, list({row["image"] for row in rows}))
    return [
        Event(
            **{name: row[name] for name in ("id", "image", "score", "made_at")},
            **json.loads(row["found"]),
            alert=names[row["alert"]],
            alert_id=row["alert"],
            path=paths.get(row["image"], row["path"]),
            moment=Moment(**{name: row[name] for name in Moment.model_fields}) if row.get("clip") else None,
            delivery=row["delivery"],
        )
        for row in rows
        if row["alert"] in names
    ]
