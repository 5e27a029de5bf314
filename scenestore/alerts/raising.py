"""Turns what an alert found in a batch into events: one for each photo, and one for each run of frames."""

import json
import time
from collections.abc import Iterator, Mapping

from scenestore.alerts.queries import Batch, Hit
from scenestore.alerts.shapes import ALERTS, timestamp
from scenestore.reasoning.evidence import Evidence, deciders
from scenestore.reasoning.moments import Frame, runs
from scenestore.store.connection import Run
from scenestore.store.corrections import new_id
from scenestore.store.rows import Row

# Frames' times are whole milliseconds, whose differences are not exact as floats.
TIME_ERROR = 0.0005


def sightings(hits: Mapping[str, Hit], batch: Batch) -> list[Row]:
    """What an event keeps of each hit, with the times of those that are frames."""
    rows = []
    for id, (score, claims) in hits.items():
        if id in batch.paths and id in batch.spans:
            objects = [thing.model_dump() for thing in deciders(claims)]
            found = json.dumps({"evidence": Evidence.of(claims).model_dump(), "objects": objects})
            kept = {"image": id, "path": batch.paths[id], "score": score, "found": found}
            rows.append({"kept": kept, **batch.spans[id]})
    return rows


def raise_events(run: Run, seen: list[tuple[Row, list[Row]]], is_owed: bool) -> int:
    """Store each alert's sightings, and count the new events. Storing them again changes nothing.

    A run that has not yet lasted long enough is stored without ``made_at``, and is no event until it has.
    """
    everything = [row for _, rows in seen for row in rows]
    if not everything:
        return 0
    # A photo may have been forgotten since it was scored.
    stored = {row["id"] for row in run(ALERTS["photos"], ids=list({row["id"] for row in everything}))}
    clips = list({row["clip"] for row in everything if row["clip"]})
    earlier = [row["fields"] for row in run(ALERTS["runs"], clips=clips)] if clips else []
    photos: dict[str, Row] = {}
    moments: list[tuple[Row, bool]] = []
    for alert, rows in seen:
        rows = [row for row in rows if row["id"] in stored]
        for row in rows:
            if not row["clip"] and not alert["lasting"]:
                id = _event_id(alert, row["id"])
                photos[id] = {"id": id, "alert": alert["id"], **row["kept"]}
        own = [event for event in earlier if event["alert"] == alert["id"]]
        moments += _moments(alert, [row for row in rows if row["clip"]], own)
    for row in run(ALERTS["known"], ids=list(photos)):
        del photos[row["id"]]
    new = [*photos.values(), *(row for row, is_new in moments if is_new)]
    raised = {"made_at": timestamp(), "delivery": "waiting", "due": time.time(), "tries": 0, "owed": is_owed}
    run(ALERTS["save"], rows=[row | raised for row in new] + [row for row, is_new in moments if not is_new])
    return len(new)


def _moments(alert: Row, frames: list[Row], earlier: list[Row]) -> Iterator[tuple[Row, bool]]:
    """The runs that these frames begin or lengthen, and whether each becomes an event now."""
    begun = {event["id"]: event for event in earlier}
    fresh = {
        row["id"]: row
        for row in frames
        if not any(one["clip"] == row["clip"] and one["start"] <= row["second"] < one["end"] for one in earlier)
    }
    # A stored run stands in for all its frames.
    pieces = [Frame(id, one["clip"], one["start"], one["end"], one["score"]) for id, one in begun.items()]
    pieces += [Frame(id, row["clip"], row["second"], row["until"], row["kept"]["score"]) for id, row in fresh.items()]
    for joined in runs(pieces):
        before, moment = [begun[piece.id] for piece in joined.frames if piece.id in begun], joined.moment
        if len(before) == len(joined.frames):
            continue
        told = next((event for event in before if event.get("made_at")), None)
        first = told or next(iter(before), {"id": _event_id(alert, joined.frames[0].id)})
        if best := begun.get(joined.best.id):
            kept = {name: best[name] for name in ("image", "path", "score", "found", "second")}
        else:
            kept = fresh[joined.best.id]["kept"]
        is_new = not told and moment.end - moment.start >= alert["lasting"] - TIME_ERROR
        yield {"id": first["id"], "alert": alert["id"], **moment.model_dump(), **kept}, is_new


def _event_id(alert: Row, image: str) -> str:
    return alert["id"] + new_id(image)
