"""Scenes from the published files of Visual Genome, GQA and COCO, streamed."""

import codecs
import json
import sqlite3
from array import array
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import closing, contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any

import ijson

from scenestore.errors import InputError
from scenestore.scene import Scene
from scenestore.training.lines import opened, read_lines, scene_from_line
from scenestore.vocabulary import plain

Record = dict[str, Any]

_GENOME_PARTS = ("objects.json", "relationships.json", "attributes.json")
# The longest name that a scene takes. A few of Visual Genome's are whole sentences.
_LONGEST_NAME = 200


def read_scenes(path: Path) -> Iterator[Scene]:
    """The scenes of a file of scene lines or of a public data set, whichever its content shows it to be."""
    return _reader(path)(path)


def _reader(path: Path) -> Callable[[Path], Iterator[Scene]]:
    # In a file named as lines, a fault is best described by the reader that counts lines.
    is_named_lines = ".jsonl" in path.name.lower()
    with suppress(InputError) if is_named_lines else nullcontext():
        for prefix, event, _ in _stream(path, ijson.parse):
            if prefix in ("image", "objects"):
                return _lines
            if prefix == "item.image":
                return _listed_lines
            if prefix in ("item.objects", "item.relationships", "item.attributes") and _is_genome(path):
                return _visual_genome
            if prefix == "images.item.file_name":
                return _coco
            if event == "start_map" and prefix.partition(".")[2] == "objects":
                return _gqa
            if (prefix, event) in (("", "end_map"), ("item", "end_map")):
                break
    if is_named_lines:
        return _lines
    raise InputError(
        f"{path} holds no scenes in a known layout. Give scene lines, GQA's *_sceneGraphs.json, COCO's "
        f"instances_*.json, or Visual Genome's scene_graphs.json, {', '.join(_GENOME_PARTS)}."
    )


def _is_genome(path: Path) -> bool:
    return "image" not in next(_stream(path, ijson.items, "item"))


def _lines(path: Path) -> Iterator[Scene]:
    return (scene for scene, _ in read_lines(path))


def _listed_lines(path: Path) -> Iterator[Scene]:
    for number, line in enumerate(_stream(path, ijson.items, "item"), 1):
        with _blame(path, f"entry {number}"):
            scene = scene_from_line(line)
        yield scene


def _gqa(path: Path) -> Iterator[Scene]:
    for image, graph in _stream(path, ijson.kvitems, ""):
        with _blame(path, f"image {image}"):
            size, things = (graph["width"], graph["height"]), graph["objects"]
            objects = {
                key: _object(thing["name"], _corners(thing, size), thing.get("attributes"))
                for key, thing in things.items()
            }
            relations = [
                (key, relation["name"], str(relation["object"]))
                for key, thing in things.items()
                for relation in _as_list(thing.get("relations") or [])
            ]
            depicts = [graph[key] for key in ("location", "weather") if graph.get(key) not in (None, "", "none")]
            scene = _scene(f"{image}.jpg", size, objects, relations, depicts)
        yield scene


def _as_list(relations: list[Record] | Record) -> Iterable[Record]:
    # GQA's files have a list; the example on its site has a dictionary.
    return relations.values() if isinstance(relations, dict) else relations


def _coco(path: Path) -> Iterator[Scene]:
    with _blame(path, "categories"):
        categories = {category["id"]: category["name"] for category in _stream(path, ijson.items, "categories.item")}
    with _blame(path, "images"):
        images = {
            image["id"]: (image["file_name"], image.get("width"), image.get("height"))
            for image in _stream(path, ijson.items, "images.item")
        }
    if not categories:
        raise InputError(f"{path} has no categories. Give COCO's instances_*.json.")
    names, places = list(categories.values()), {key: place for place, key in enumerate(categories)}
    # Annotations come in any order, so all are held: five numbers each, without their outlines.
    rows = {image: array("d") for image in images}
    for number, note in enumerate(_stream(path, ijson.items, "annotations.item"), 1):
        with _blame(path, f"annotation {number}"):
            image, category = note["image_id"], note["category_id"]
        with _blame(path, f"image {image}"):
            if image not in images:
                raise ValueError("it has an annotation but is not among the file's images")
            if category not in places:
                raise ValueError(f"category {category!r} is not among the file's categories")
            if len(note["bbox"]) != 4:
                raise ValueError(f"a bbox is x, y, width, height, but got {note['bbox']}")
            # A crowd is no single thing, and would be counted as one.
            if note.get("iscrowd") not in (1, "1"):
                rows[image].extend([places[category], *map(float, note["bbox"])])
    for image, (name, *size) in images.items():
        with _blame(path, f"image {image}"):
            _check_size(size)
            row = rows.pop(image)
            objects = {
                start: _object(names[int(row[start])], _box(row[start + 1 : start + 5], size))
                for start in range(0, len(row), 5)
            }
            scene = _scene(name, size, objects)
        yield scene


def _visual_genome(path: Path) -> Iterator[Scene]:
    sizes_path = path.with_name("image_data.json")
    if not sizes_path.exists():
        raise InputError(f"{path} has no image sizes. Put Visual Genome's image_data.json beside it.")
    sizes = {}
    for image, record in _by_image(sizes_path):
        with _blame(sizes_path, f"image {image}"):
            sizes[image] = record["width"], record["height"]
    others = [path.with_name(name) for name in _GENOME_PARTS if name != path.name and path.name in _GENOME_PARTS]
    # The parts need not list the same images in the same order, so they are joined in a temporary file.
    with closing(sqlite3.connect("", check_same_thread=False)) as parts:
        parts.execute("CREATE TABLE part (image TEXT, record TEXT)")
        parts.execute("CREATE INDEX by_image ON part (image)")
        for other in filter(Path.exists, others):
            parts.executemany("INSERT INTO part VALUES (?, ?)", ((i, json.dumps(r)) for i, r in _by_image(other)))
        for image, record in _by_image(path):
            with _blame(path, f"image {image}"):
                if image not in sizes:
                    raise ValueError(f"{sizes_path.name} does not list it; use the one from the same release")
                rows = parts.execute("SELECT record FROM part WHERE image = ?", [image])
                scene = _genome_scene(image, sizes[image], [record, *(json.loads(text) for (text,) in rows)])
            yield scene


def _by_image(path: Path) -> Iterator[tuple[str, Record]]:
    for number, record in enumerate(_stream(path, ijson.items, "item"), 1):
        with _blame(path, f"entry {number}"):
            image = _id(record, "image_id")
        yield image, record


def _id(record: Record, key: str = "object_id") -> str:
    # The first release calls every id "id".
    return str(record["id"] if key not in record and "id" in record else record[key])


def _genome_scene(image: str, size: Sequence[int], records: list[Record]) -> Scene:
    listed, described, edges = (
        [item for record in records for item in record.get(key) or ()]
        for key in ("objects", "attributes", "relationships")
    )
    # The data set's own script nests each described object one level down.
    described = [item.get("attribute", item) for item in described]
    mentions = [*listed, *described, *(edge[end] for edge in edges for end in ("subject", "object") if end in edge)]
    merged = {str(old): _id(thing) for thing in mentions for old in thing.get("merged_object_ids") or ()}
    merged |= {_id(thing): _id(thing) for thing in listed}
    objects: dict[str, Record] = {}
    # An object takes its name and box from a mention of itself before one of what was merged into it.
    for thing in sorted(mentions, key=lambda thing: merged.get(_id(thing), _id(thing)) != _id(thing)):
        names = _names(thing["names"] if "names" in thing else [thing["name"]])
        key = merged.get(_id(thing), _id(thing))
        if key not in objects and names:
            objects[key] = _object(names[0], _corners(thing, size))
        if key in objects:
            objects[key]["attributes"] = _names([*objects[key]["attributes"], *_names(thing.get("attributes"))])
    relations = []
    for edge in edges:
        first, second = (_id(edge[end]) if end in edge else str(edge[f"{end}_id"]) for end in ("subject", "object"))
        relations.append((merged.get(first, first), edge["predicate"], merged.get(second, second)))
    return _scene(f"{image}.jpg", size, objects, relations)


def _scene(
    name: str,
    size: Sequence[int],
    objects: dict[Any, Record],
    relations: Iterable[tuple[str, str, str]] = (),
    depicts: Sequence[str] = (),
) -> Scene:
    """Leaves out nameless objects, repeated relations, and relations without a predicate or an end."""
    objects = {key: thing for key, thing in objects.items() if thing["name"]}
    places = {key: place for place, key in enumerate(objects)}
    triples = dict.fromkeys(
        (places[first], predicate, places[second])
        for first, written, second in relations
        if first in places and second in places and (predicate := _name(written))
    )
    labels = [{"name": label} for label in _names(depicts)]
    line = {"image": name, "width": size[0], "height": size[1], "depicts": labels}
    return Scene.from_line({**line, "objects": objects.values(), "relations": triples})


def _object(name: str, box: list[float], attributes: Sequence[str] | None = None) -> Record:
    return {"name": _name(name), "box": box, "attributes": _names(attributes)}


def _name(text: str) -> str:
    if not isinstance(text, str):
        raise TypeError(f"expected a name, but got {text!r}")
    return plain(text.replace("\0", " "))[:_LONGEST_NAME]


def _names(texts: Sequence[str] | None) -> list[str]:
    if isinstance(texts, str):
        raise TypeError(f"expected a list of names, but got {texts!r}")
    return list(dict.fromkeys(filter(None, map(_name, texts or ()))))


def _corners(thing: Record, size: Sequence[int]) -> list[float]:
    return _box([thing[key] for key in "xywh"], size)


def _box(pixels: Sequence[float], size: Sequence[int]) -> list[float]:
    """From x, y, width and height in pixels to corners in 0..1, clipped to the photo."""
    _check_size(size)
    (x, y, width, height), (full_width, full_height) = map(float, pixels), map(float, size)
    (x1, x2), (y1, y2) = sorted((x, x + width)), sorted((y, y + height))
    return [
        min(max(value, 0.0), 1.0) for value in (x1 / full_width, y1 / full_height, x2 / full_width, y2 / full_height)
    ]


def _check_size(size: Sequence[Any]) -> None:
    if not all(side and float(side) > 0 for side in size):
        raise ValueError(f"width and height must be above 0, but got {size[0]} x {size[1]}")


def _stream(path: Path, parser: Callable[..., Iterator[Any]], *prefix: str) -> Iterator[Any]:
    with opened(path) as file:
        if file.read(3) != codecs.BOM_UTF8:
            file.seek(0)
        try:
            yield from parser(file, *prefix, use_float=True, multiple_values=True)
        except (ijson.JSONError, UnicodeDecodeError) as error:
            cause = error.args[0].decode("ascii", "replace") if isinstance(error.args[0], bytes) else str(error)
            raise InputError(
                f"{path} is not whole JSON in UTF-8 ({cause.splitlines()[0].rstrip('.')}). "
                "Unzip it, save it as UTF-8, or download it again."
            ) from error


@contextmanager
def _blame(path: Path, where: str) -> Iterator[None]:
    try:
        yield
    except KeyError as error:
        raise InputError(f"{path}, {where}: the field {error} is missing.") from error
    except (InputError, TypeError, ValueError, AttributeError, OverflowError) as error:
        if str(error).startswith(str(path)):
            raise
        raise InputError(f"{path}, {where}: {error}.") from error
