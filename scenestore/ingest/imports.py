"""Stores scenes that someone else made."""

import hashlib
import re
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from scenestore.errors import InputError
from scenestore.ingest.intake import BATCH_PHOTOS
from scenestore.ingest.streams import batches
from scenestore.ingest.walk import PHOTO_ENDINGS
from scenestore.paths import from_text
from scenestore.reasoning.language import Language
from scenestore.scene import Relation, Scene, SceneObject
from scenestore.store import files
from scenestore.store.connection import Graph
from scenestore.store.writing import Record, write_batch
from scenestore.vocabulary import attribute_spellings, lemmas, plain


def check_size(scene: Scene, max_objects: int) -> None:
    if len(scene.objects) > max_objects:
        raise InputError(
            f"The scene of {scene.path} has {len(scene.objects)} objects, past the limit of {max_objects}. "
            "Raise SCENESTORE_MAX_OBJECTS to take it."
        )


def check_scenes(scenes: Iterable[Scene], max_objects: int) -> int:
    """Count the scenes, and refuse any that could not be stored whole."""
    count = 0
    for count, scene in enumerate(scenes, 1):
        check_size(scene, max_objects)
        labels = [*scene.depicts, *(label for thing in scene.objects for label in thing.attributes)]
        names = [thing.name for thing in scene.objects] + [label.name for label in labels]
        if not all(map(plain, names + [relation.predicate for relation in scene.relations])):
            raise InputError(f"The scene of {scene.path} has a name of underscores alone. Give it a word.")
        if not scene.path.strip():
            raise InputError(f"Scene {count} has an empty 'image'. Give each scene a name.")
    return count


def sketch(line: Mapping[str, Any], language: Language, max_objects: int) -> Scene:
    """A scene line that is a question, and so needs no image, size or boxes."""
    objects = line.get("objects") if isinstance(line, Mapping) else None
    if not objects or not isinstance(objects, list) or not all(isinstance(thing, Mapping) for thing in objects):
        raise InputError('A graph to search for needs objects, such as {"objects": [{"name": "dog"}]}.')
    defaults = {"image": "the search", "width": 1, "height": 1}
    scene = Scene.from_line({**defaults, **line, "objects": [{"box": None, **thing} for thing in objects]})
    check_size(scene, max_objects)
    return _respelled(scene, language)


def import_scenes(graph: Graph, scenes: Iterable[Scene], photos: Path, language: Language) -> Iterator[tuple[int, int]]:
    """Store the scenes, and yield for each batch how many it had and how many of those were new or different.

    A scene whose ``image`` names a file, alone or under ``photos``, becomes that photo's scene.
    A second scene of one image in the same file is kept too, as a scene without a photo.
    """
    started, taken = time.time_ns(), Counter[str]()
    for batch in batches(scenes, BATCH_PHOTOS):
        records = []
        found: list[files.File] = []
        for scene in batch:
            file = _photo_file(scene, photos, started)
            found += filter(None, [file])
            id = file.image if file else scene.id if re.fullmatch("[0-9a-f]{32}", scene.id) else _id_of_name(scene.path)
            taken[id] += 1
            id = id if taken[id] == 1 else _id_of_name(f"{id} {taken[id]}")
            scene = _respelled(scene, language).model_copy(update={"id": id})
            records.append(Record(scene, imported=True))
        yield len(records), write_batch(graph, records, found, language.enricher)


def _photo_file(scene: Scene, photos: Path, started: int) -> files.File | None:
    path = photos / from_text(scene.path)
    try:
        if path.suffix.lower() not in PHOTO_ENDINGS or not path.is_file():
            return None
        with path.open("rb") as opened:
            return files.describe(path, photos if path.is_relative_to(photos) else path, opened, started)
    except OSError:
        return None


def _id_of_name(name: str) -> str:
    return hashlib.sha256(f"imported {name}".encode()).hexdigest()[:32]


def _renamed(thing: SceneObject, name: str) -> SceneObject:
    """A lamb is stored as a sheep and silver as gray, so that searches find them, and the file's own words are kept."""
    given = tuple(label.name for label in thing.attributes)
    spelled = tuple(attribute_spellings().get(plain(word), plain(word)) for word in given)
    labels = (label.model_copy(update={"name": word}) for label, word in zip(thing.attributes, spelled, strict=True))
    return thing.model_copy(
        update={
            "name": name,
            "attributes": tuple(labels),
            "given_name": thing.given_name or (thing.name if thing.name != name else None),
            "given_attributes": thing.given_attributes or (given if given != spelled else ()),
        }
    )


def _respelled(scene: Scene, language: Language) -> Scene:
    """The scene in the store's own spellings. Words that the store does not know are kept."""
    names = {thing.name for thing in scene.objects}
    # A bat in a cave must not become a baseball bat.
    words = {
        name: lemmas(name) if language.senses.other(name, names) else language.vocabulary.find(name) for name in names
    }
    objects = tuple(_renamed(thing, words[thing.name] or plain(thing.name)) for thing in scene.objects)
    relations: dict[tuple[int, str, int], Relation] = {}
    for relation in sorted(scene.relations, key=lambda relation: -relation.score):
        predicate = language.ontology.spelling(relation.predicate) or plain(relation.predicate)
        relations.setdefault((relation.subject, predicate, relation.object), relation._replace(predicate=predicate))
    return scene.model_copy(update={"objects": objects, "relations": tuple(relations.values())})
