"""Writes a batch of scenes in one transaction. Writing it again changes nothing."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np

from scenestore.cypher import statements
from scenestore.features import Features
from scenestore.scene import Label, Scene
from scenestore.store import corrections
from scenestore.store.connection import Graph, Run
from scenestore.store.files import FILES, File, link
from scenestore.store.knowledge import ensure_concepts
from scenestore.store.schema import STORE
from scenestore.vocabulary import concept_id

WRITE = statements("write_scenes")
ORPHANS_A_WRITE = 200
# The rule that is named on what the context network adds.
CONTEXT = "context"

# Adds the inferred edges of the scenes with these ids.
Enrich = Callable[[Run, list[str]], None]


@dataclass(frozen=True)
class Sighting:
    """A photo's features as they are stored, with what they depend on."""

    data: bytes
    models: str
    tiled: bool
    # A digest of the decoded picture, which an edit of the file's metadata leaves alone.
    pixels: str

    @property
    def features(self) -> Features:
        return Features.from_bytes(self.data)


class Missed(NamedTuple):
    """A thing that was probably in the photo though it was not seen, and the keys of the edges that speak for it."""

    name: str
    score: float
    because: list[str]


@dataclass(frozen=True)
class Record:
    scene: Scene
    missed: Sequence[Missed] = ()
    # A digest of the vocabulary, ontology and networks behind the scene.
    recipe: str = ""
    sighting: Sighting | None = None
    imported: bool = False
    # A corrected scene keeps the digest of the uncorrected one.
    given_digest: str = ""

    @property
    def digest(self) -> str:
        content = (self.scene.model_dump_json(), list(self.missed), self.recipe, self.imported)
        return self.given_digest or hashlib.sha256(repr(content).encode()).hexdigest()[:32]


def write_batch(
    graph: Graph, records: Sequence[Record], files: Sequence[File] = (), enrich: Enrich | None = None
) -> int:
    """Store scenes, point files at them, and return how many scenes were new or different.

    A predicted scene never replaces an imported one, though its features are stored.
    """
    latest = {record.scene.id: record for record in records}

    def write(run: Run) -> int:
        change = run(STORE["lock"])[0]["changes"] + 1
        stored = {row["id"]: row for row in run(WRITE["stored"], ids=list(latest))}
        changed = [
            record
            for id, record in latest.items()
            if id not in stored
            or (stored[id]["digest"] != record.digest and (record.imported or stored[id]["origin"] != "imported"))
        ]
        drop_scenes(run, [record.scene.id for record in changed if record.scene.id in stored])
        write_scenes(run, corrections.applied(run, changed), change)
        if changed and enrich:
            enrich(run, [record.scene.id for record in changed])
        new_features = _write_features(run, latest, change)
        relinked = link(run, files, change)
        if changed or new_features or relinked:
            run(STORE["count_change"], change=change)
        return len(changed)

    return graph.write_in_turn(write)


def drop_orphans(graph: Graph) -> None:
    """Drop the predicted scenes that no file holds: what edited files used to show.

    Call it when a whole folder is written. Before that, a renamed file may still claim one.
    """

    def drop(run: Run) -> bool:
        change = run(STORE["lock"])[0]["changes"] + 1
        if ids := [row["id"] for row in run(FILES["orphans"], limit=ORPHANS_A_WRITE)]:
            drop_scenes(run, ids)
            run(FILES["drop_images"], ids=ids)
            run(STORE["count_change"], change=change)
        return len(ids) == ORPHANS_A_WRITE

    while graph.write_in_turn(drop):
        pass


def drop_scenes(run: Run, ids: list[str]) -> None:
    if ids:
        run(WRITE["drop_objects"], ids=ids)
        run(WRITE["drop_depictions"], ids=ids)


def write_scenes(run: Run, records: list[Record], change: int) -> None:
    if not records:
        return
    tables: dict[str, dict[str, dict[str, Any]]] = defaultdict(dict)
    for record in records:
        for table, row in _rows(record):
            tables[table].setdefault(row.get("key") or row["id"], row)
    ensure_concepts(run, (row["name"] for rows in tables.values() for row in rows.values() if "concept" in row))
    for table in ("images", "objects", "attributes", "depictions", "relations", "inferred_objects"):
        run(WRITE[table], rows=list(tables[table].values()), change=change)


def _rows(record: Record) -> Iterator[tuple[str, dict[str, Any]]]:
    scene = record.scene

    def labelled(subject: str, label: Label) -> dict[str, Any]:
        concept = concept_id(label.name)
        return {"key": subject + concept, "subject": subject, "concept": concept, **label.model_dump()}

    image = scene.properties() | scene.model_dump(include={"id", "width", "height"})
    image |= {"path": scene.path or None, "origin": "imported" if record.imported else "seen"}
    yield "images", {**image, "digest": record.digest, "recipe": record.recipe, "enriched": None}
    yield from (("depictions", labelled(scene.id, label)) for label in scene.depicts)
    for position, thing in enumerate(scene.objects):
        id = scene.object_id(position)
        box = dict(zip(("x1", "y1", "x2", "y2"), thing.box or [None] * 4, strict=True))
        place = {"id": id, "image": scene.id, "position": position, "concept": concept_id(thing.name)}
        yield "objects", place | box | thing.model_dump(include={"name", "score", "origin"})
        yield from (("attributes", labelled(id, label)) for label in thing.attributes)
    for relation in scene.relations:
        subject, target = scene.object_id(relation.subject), scene.object_id(relation.object)
        key = f"{subject}/{relation.predicate}/{target.partition(':')[2]}"
        yield "relations", relation._asdict() | {"subject": subject, "object": target, "key": key}
    for missed in record.missed:
        concept = concept_id(missed.name)
        ends = {"key": f"{scene.id}:{CONTEXT}{concept}", "subject": scene.id, "object": concept, "concept": concept}
        yield "inferred_objects", ends | missed._asdict() | {"rule": CONTEXT}


def _write_features(run: Run, records: dict[str, Record], change: int) -> bool:
    sightings = {id: record.sighting for id, record in records.items() if record.sighting}
    stored = {row["id"]: (row["models"], row["tiled"]) for row in run(WRITE["stored_features"], ids=list(sightings))}
    rows = [
        {
            "id": id,
            **vars(sighting),
            "photo": sighting.features.photo.astype(np.float16).tobytes(),
        }
        for id, sighting in sightings.items()
        if stored.get(id) != (sighting.models, sighting.tiled)
    ]
    if rows:
        run(WRITE["features"], rows=rows, change=change)
    return bool(rows)
