"""Writes a batch of scenes in one transaction. Writing it again changes nothing."""

import hashlib
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any, NamedTuple

import numpy as np

from scenestore.features import Features
from scenestore.scene import FRAME_FIELDS, Label, Scene
from scenestore.store import clips, corrections
from scenestore.store.connection import Graph, Run
from scenestore.store.files import FILES, File, link
from scenestore.store.knowledge import ensure_concepts
from scenestore.store.linking import WRITE, Kind, Link, Linker
from scenestore.store.schema import STORE
from scenestore.vocabulary import concept_id

ORPHANS_A_WRITE = 200
# The rule that is named on what the context network adds.
CONTEXT = "context"
# The statements that write a scene's parts, in their order, with the two ends of the edges that each makes.
PARTS: dict[str, tuple[Kind, Kind]] = {
    "objects": ("Image", "Concept"),
    "attributes": ("Object", "Concept"),
    "depictions": ("Image", "Concept"),
    "relations": ("Object", "Object"),
    "inferred_objects": ("Image", "Concept"),
}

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

    def is_by(self, model: str) -> bool:
        """Whether this is one of the three image models behind the features."""
        return f" {model} " in f" {self.models} "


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

    @cached_property
    def digest(self) -> str:
        # A photo keeps the digest that it had before there were frames.
        scene = self.scene.model_dump_json(exclude=None if self.scene.clip else FRAME_FIELDS)
        content = (scene, list(self.missed), self.recipe, self.imported)
        return self.given_digest or hashlib.sha256(repr(content).encode()).hexdigest()[:32]


class _OvertakenError(Exception):
    """The store changed under a writer that did not hold its lock."""


def write_batch(
    graph: Graph,
    records: Sequence[Record],
    files: Sequence[File] = (),
    enrich: Enrich | None = None,
    readings: Sequence[clips.Reading] = (),
) -> int:
    """Store scenes, point files at them, and return how many scenes were new or different.

    A predicted scene never replaces an imported one, though its features are stored.
    """
    latest = {record.scene.id: record for record in records}
    # What needs no store is worked out before other writers are kept waiting.
    digests = {id: record.digest for id, record in latest.items()}
    features = [_features_row(id, record.sighting) for id, record in latest.items() if record.sighting]

    def add(run: Run, written: list[Record], change: int) -> None:
        write_scenes(run, written, change)
        if written and enrich:
            enrich(run, [record.scene.id for record in written])

    def finish(run: Run, scenes: int, new: list[str], change: int) -> int:
        if new:
            run(WRITE["arrive"], rows=[_arrival_row(latest[id]) for id in new], change=change)
        new_features = _write_features(run, features, change)
        relinked = link(run, files, change)
        relinked |= clips.link_frames(run, [id for id, record in latest.items() if record.scene.clip], change)
        if readings:
            clips.finish(run, readings, change)
            drop_scenes(run, stale := [id for one in readings for id in one.stale])
            run(FILES["drop_images"], ids=stale)
        if scenes or new_features or relinked or readings:
            run(STORE["count_change"], change=change)
        return scenes

    def beside_others(run: Run) -> int:
        """Nobody else can see new scenes, so only numbering and committing them needs the lock."""
        ids, facts = sorted(latest), run(STORE["read"])[0]["facts"]
        if run(WRITE["stored"], ids=ids):
            raise _OvertakenError
        written = corrections.applied(run, list(latest.values()))
        run(WRITE["claim"], ids=ids)
        add(run, written, 0)
        store = run(STORE["lock"])[0]
        if store["facts"] != facts:
            raise _OvertakenError
        run(WRITE["number"], ids=ids, change=store["changes"] + 1)
        return finish(run, len(ids), ids, store["changes"] + 1)

    def in_turn(run: Run) -> int:
        change = run(STORE["lock"])[0]["changes"] + 1
        stored = {row["id"]: row for row in run(WRITE["stored"], ids=list(latest))}
        changed = [
            record
            for id, record in latest.items()
            if id not in stored
            or (stored[id]["digest"] != digests[id] and (record.imported or stored[id]["origin"] != "imported"))
        ]
        drop_scenes(run, [record.scene.id for record in changed if record.scene.id in stored])
        add(run, corrections.applied(run, changed), change)
        return finish(run, len(changed), [id for id in latest if id not in stored], change)

    # On the local engine, transactions that touch one page conflict, and all scenes touch the common concepts.
    if latest and graph.engine == "neo4j":
        with suppress(_OvertakenError):
            return graph.write(beside_others)
    return graph.write_in_turn(in_turn)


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
    ensure_concepts(run, {name for record in records for name in _names(record)})
    run(WRITE["images"], rows=list(map(_image_row, records)), change=change)
    tables: dict[str, dict[str, Link]] = defaultdict(dict)
    for record in records:
        for part, one in _links(record):
            tables[part].setdefault(one[2], one)
    linker = Linker(run)
    for part, ends in PARTS.items():
        linker(WRITE[part], *ends, list(tables[part].values()))
    given = [
        (record.scene.object_id(place), thing.given_name, [*thing.given_attributes] or None)
        for record in records
        for place, thing in enumerate(record.scene.objects)
        if thing.given_name or thing.given_attributes
    ]
    if given:
        run(WRITE["given"], rows=given)


def _names(record: Record) -> list[str]:
    scene = record.scene
    attributes = [label for thing in scene.objects for label in thing.attributes]
    return [part.name for parts in (scene.objects, attributes, scene.depicts, record.missed) for part in parts]


def _image_row(record: Record) -> dict[str, Any]:
    scene = record.scene
    image = scene.properties() | scene.model_dump(
        include={"id", "width", "height", *(FRAME_FIELDS if scene.clip else ())}
    )
    image |= {"path": scene.path or None, "origin": "imported" if record.imported else "seen"}
    return image | {"digest": record.digest, "recipe": record.recipe, "enriched": None}


def _links(record: Record) -> Iterator[tuple[str, Link]]:
    """Each part of a scene as the row that its statement takes. The third item tells a row from all others."""
    scene = record.scene
    ids = list(map(scene.object_id, range(len(scene.objects))))

    def labelled(subject: str, label: Label) -> Link:
        concept = concept_id(label.name)
        return subject, concept, subject + concept, label.score, label.origin

    yield from (("depictions", labelled(scene.id, label)) for label in scene.depicts)
    for position, (id, thing) in enumerate(zip(ids, scene.objects, strict=True)):
        box = thing.box or (None,) * 4
        yield "objects", (scene.id, concept_id(thing.name), id, thing.name, thing.score, thing.origin, position, *box)
        yield from (("attributes", labelled(id, label)) for label in thing.attributes)
    for relation in scene.relations:
        ends = ids[relation.subject], ids[relation.object]
        yield "relations", (*ends, scene.relation_key(relation), relation.score, relation.origin, relation.predicate)
    for name, score, because in record.missed:
        concept = concept_id(name)
        yield "inferred_objects", (scene.id, concept, f"{scene.id}:{CONTEXT}{concept}", score, CONTEXT, because)


def _arrival_row(record: Record) -> dict[str, str]:
    """The frames of a still scene have the same pixels, and are new all the same."""
    pixels = record.sighting.pixels if record.sighting and not record.scene.clip else "none"
    return {"id": record.scene.id, "pixels": pixels}


def _features_row(id: str, sighting: Sighting) -> dict[str, Any]:
    return {"id": id, **vars(sighting), "photo": sighting.features.photo.astype(np.float16).tobytes()}


def _write_features(run: Run, rows: list[dict[str, Any]], change: int) -> bool:
    found = run(WRITE["stored_features"], ids=[row["id"] for row in rows])
    stored = {row["id"]: (row["models"], row["tiled"]) for row in found}
    if new := [row for row in rows if stored.get(row["id"]) != (row["models"], row["tiled"])]:
        run(WRITE["features"], rows=new, change=change)
    return bool(new)
