"""Reads scenes and their features back from the graph."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from scenestore.cypher import statements
from scenestore.scene import Scene
from scenestore.store import files
from scenestore.store.connection import Graph
from scenestore.store.rows import Row
from scenestore.store.writing import Sighting

READ = statements("read_scenes")
PAGE = 32


def count_scenes(graph: Graph) -> int:
    return graph.read(READ["count"])[0]["total"]


def list_ids(graph: Graph, offset: int, limit: int) -> list[str]:
    return [row["id"] for row in graph.read(READ["page"], offset=offset, limit=limit)]


def all_ids(graph: Graph) -> Iterator[list[str]]:
    ids = sorted(graph.read(READ["all"])[0]["ids"])
    return (ids[start : start + PAGE] for start in range(0, len(ids), PAGE))


def count_stale(graph: Graph, recipe: str, models: str) -> int:
    return graph.read(READ["count_stale"], recipe=recipe, models=models)[0]["total"]


def stale_ids(graph: Graph, recipe: str, models: str) -> Iterator[list[str]]:
    """The predicted scenes that have features of these models, and were made by another recipe."""
    return pages(graph, READ["stale"], recipe=recipe, models=models)


def pages(graph: Graph, query: str, **parameters: Any) -> Iterator[list[str]]:
    after = ""
    while rows := graph.read(query, after=after, limit=32 * PAGE, **parameters):
        yield from ([row["id"] for row in rows[start : start + PAGE]] for start in range(0, len(rows), PAGE))
        after = rows[-1]["id"]


def read_scenes(graph: Graph, ids: Sequence[str]) -> dict[str, Scene]:
    """The stored scenes among ``ids``, without what was inferred. Relations come best first."""
    ids = list(ids)
    objects, relations = defaultdict(list), defaultdict[str, list[tuple[Any, ...]]](list)
    images, paths = graph.read(READ["images"], ids=ids), files.paths(graph, ids)
    # The driver reads one list many times faster than as many records.
    listed = ((found["id"], row) for found in graph.read(READ["objects"], ids=ids) for row in found["objects"])
    for id, row in sorted(listed, key=lambda pair: pair[1]["position"]):
        box = None if row["box"][0] is None else row["box"]
        described = {name: row[name] for name in ("name", "score", "origin")}
        described |= {"given_name": row["given"][0], "given_attributes": row["given"][1] or ()}
        number = int(row["object"].partition(":")[2])
        described["number"] = None if number == row["position"] else number
        objects[id].append({**described, "box": box, "attributes": _labels(row.pop("labels"))})
    for row in graph.read(READ["relations"], ids=ids):
        relations[row["id"]] += map(tuple, row["relations"])
    scenes = {}
    for image in images:
        id = image["id"]
        image["depicts"] = _labels(image.pop("labels"))
        # A scene that is replaced between these reads may have fewer objects than its new relations need.
        whole = [relation for relation in relations[id] if max(relation[0], relation[2]) < len(objects[id])]
        ranked = sorted(whole, key=lambda relation: (-relation[3], relation))
        scenes[id] = Scene(**image, path=paths.get(id, ""), objects=objects[id], relations=ranked)
    return {id: scenes[id] for id in ids if id in scenes}


def _labels(rows: list[list[Any]]) -> list[dict[str, Any]]:
    labels = [{"name": name, "score": score, "origin": origin} for name, score, origin in rows if name is not None]
    return sorted(labels, key=lambda label: (-label["score"], label["name"]))


def read_inferred(graph: Graph, id: str) -> list[Row]:
    """A scene's inferred edges, each with its rule and the keys of its premises."""
    return graph.read(READ["inferred"], id=id)


def read_inferred_objects(graph: Graph, id: str) -> list[Row]:
    return graph.read(READ["inferred_objects"], id=id)


def read_sightings(graph: Graph, ids: Sequence[str]) -> dict[str, Sighting]:
    rows = graph.read(READ["features"], ids=list(ids))
    return {row["id"]: Sighting(bytes(row["data"]), row["models"], row["tiled"], row["pixels"]) for row in rows}
