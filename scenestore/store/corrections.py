"""Keeps corrections and verdicts in the graph, and applies the corrections to every scene that is written."""

import hashlib
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from typing import TYPE_CHECKING

from scenestore.cypher import statements
from scenestore.store.connection import Graph, Run
from scenestore.store.corrected import Corrected, Edit, Uncorrected
from scenestore.store.rows import Row
from scenestore.vocabulary import plain

if TYPE_CHECKING:
    from scenestore.store.writing import Record

CORRECTIONS = statements("corrections")


def verdicts(graph: Graph, text: str) -> dict[str, bool]:
    """For each photo that the user judged as a result of this search, whether it was right."""
    return {row["image"]: row["verdict"] for row in graph.read(CORRECTIONS["verdicts"], search=plain(text))}


def new_id(*parts: str) -> str:
    return hashlib.sha256(repr(parts).encode()).hexdigest()[:16]


def stored(run: Run, ids: Sequence[str]) -> dict[str, list[Row]]:
    """The properties of each photo's corrections and verdicts, oldest first."""
    found = defaultdict(list)
    rows = (row["fields"] for row in run(CORRECTIONS["of_images"], ids=list(ids)))
    for row in sorted(rows, key=lambda row: (row["made_at"], row["id"])):
        found[row["image"]].append(row)
    return found


def edits(rows: Iterable[Row]) -> list[Edit]:
    """What those of a photo's corrections do that change its scene."""
    return [Edit.model_validate_json(row["edit"]) for row in rows if "edit" in row]


def applied(run: Run, records: list["Record"]) -> list["Record"]:
    """The records as they are to be written. Of each corrected scene the uncorrected one is kept, for undoing."""
    if not records:
        return records
    _inherit(run, records)
    corrections, written, kept = stored(run, [record.scene.id for record in records]), [], []
    for record in records:
        scene = record.scene
        if own := edits(corrections[scene.id]):
            given = Uncorrected(objects=scene.objects, relations=scene.relations, missed=record.missed)
            kept.append({"id": scene.id, "scene": given.model_dump_json()})
            corrected = Corrected(given, own)
            missed = [guess for guess in record.missed if corrected.still_holds(guess, scene.id)]
            scene = scene.model_copy(update=corrected.parts())
            record = replace(record, scene=scene, missed=missed, given_digest=record.digest)
        written.append(record)
    if kept:
        run(CORRECTIONS["keep_uncorrected"], rows=kept)
    return written


def _inherit(run: Run, records: list["Record"]) -> None:
    """A file whose metadata was edited has another id and the same pixels."""
    seen = [{"id": record.scene.id, "pixels": record.sighting.pixels} for record in records if record.sighting]
    # Several twins may hold copies of one correction, which share their time.
    copies = {
        (row["image"], row["fields"]["made_at"]): row["fields"]
        for row in (run(CORRECTIONS["of_same_pixels"], rows=seen) if seen else ())
    }
    if copies:
        # An edit that is taken back meets the corrections that it left behind, which the twin's have superseded.
        left = stored(run, list({image for image, _ in copies}))
        run(CORRECTIONS["drop"], ids=[row["id"] for rows in left.values() for row in rows])
        rows = [fields | {"id": new_id(*key), "image": key[0]} for key, fields in copies.items()]
        run(CORRECTIONS["save"], rows=rows)
