"""Fills a throwaway store with generated scenes, which are quick to make.

    python benchmarks/generated.py --home STORE --scenes 100000

Each has a file, about 12 objects and 8 relations, and a photo's vector, but no pixels, regions or inferred edges.
"""

import argparse
import hashlib
from collections.abc import Iterator
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np

from scenestore import SceneStore
from scenestore.encoders.text import PhotoTextEncoder, photo_prompt
from scenestore.features import Features
from scenestore.ingest.compose import Calibration
from scenestore.ingest.streams import batches
from scenestore.scene import Label, Relation, Scene, SceneObject
from scenestore.settings import Settings
from scenestore.store.connection import Graph
from scenestore.store.files import File
from scenestore.store.schema import state
from scenestore.store.writing import Record, Sighting, write_batch
from scenestore.vocabulary import shipped

PREDICATES = {"on": 30, "has": 20, "wearing": 15, "in": 10, "near": 10, "holding": 6, "behind": 5, "riding": 4}
COLOURS = ["white", "black", "gray", "brown", "red", "green", "blue"]
PERSON_SHARE = 0.2
ROOT = "/generated"
MARK = "UNWIND $ids AS id MATCH (image:Image {id: id}) SET image.enriched = $stamp"


def generate(settings: Settings, start: int, stop: int) -> Iterator[Record]:
    """Words come as often as people named them in the training scenes, and a photo's vector fits its first three."""
    phrases, counts = shipped().phrases(), Calibration.load().counts
    names, predicates = list(phrases), list(PREDICATES)
    shares = np.array([1 + counts.get(name, 0) for name in names], float)
    shares *= (1 - PERSON_SHARE) / shares.sum()
    shares[names.index("person")] += PERSON_SHARE
    vectors = PhotoTextEncoder(settings)(list(map(photo_prompt, phrases.values())))
    nothing, often = np.empty((0, 4), np.float32), np.array(list(PREDICATES.values())) / 100
    regions = np.empty((0, 514), np.float32)
    for number in range(start, stop):
        chance = np.random.default_rng(number)
        words = chance.choice(len(names), 2 + chance.poisson(10), p=shares)
        corners, scores = chance.random((len(words), 2)) * 0.7, np.sort(chance.uniform(0.1, 1, len(words)))[::-1]
        boxes = np.hstack([corners, corners + 0.3 * chance.random((len(words), 2))]).round(4).tolist()
        objects = [
            SceneObject(
                name=names[word], box=box, score=score, attributes=[Label(name=COLOURS[word % 7])] * (score > 0.6)
            )
            for word, box, score in zip(words, boxes, scores.round(3).tolist(), strict=True)
        ]
        ends = {(one, other) for one, other in chance.integers(len(words), size=(9, 2)).tolist() if one != other}
        relations = [
            Relation(one, predicates[predicate], other, 0.8 * scores[one] * scores[other])
            for (one, other), predicate in zip(ends, chance.choice(len(often), len(ends), p=often), strict=True)
        ]
        photo = (
            0.05 * vectors[words[:3]].sum(axis=0) + chance.standard_normal(vectors.shape[1]) / vectors.shape[1] ** 0.5
        )
        features = Features(photo / np.linalg.norm(photo), [], nothing, np.empty(0), nothing, regions, nothing, nothing)
        id = _id(number)
        taken = datetime(2010, 1, 1) + timedelta(days=int(chance.integers(5000)))
        scene = Scene(id=id, width=1600, height=1200, taken_at=taken, objects=objects, relations=relations)
        # A predicted scene would be composed again from these empty features by the next refresh.
        yield Record(scene, sighting=Sighting(features.to_bytes(), settings.models, False, id), imported=True)


def _id(number: int) -> str:
    return hashlib.sha256(str(number).encode()).hexdigest()[:32]


def _file(scene: Scene) -> File:
    relative = f"{scene.taken_at:%Y/%m}/{scene.id[:12]}.jpg"
    return File(f"{ROOT}/{relative}", ROOT, relative, 1, 1, 1, scene.id)


def fill(store: SceneStore, size: int) -> None:
    """Add scenes until the store has ``size``."""
    with Graph(store.settings) as graph:
        for records in batches(generate(store.settings, len(store), size), 200):
            write_batch(graph, records, [_file(record.scene) for record in records])


def pass_as_enriched(store: SceneStore) -> None:
    """Otherwise the commands that end with a refresh would first enrich every generated scene."""
    enricher = store.language.enricher
    with Graph(store.settings) as graph:
        if enricher.count_behind(graph):
            stamp = enricher._stamp(state(graph)["facts"])
            for ids in batches(map(_id, range(len(store))), 2000):
                graph.write_in_turn(lambda run, ids=ids: run(MARK, ids=ids, stamp=stamp))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--home", type=Path, required=True)
    parser.add_argument("--scenes", type=int, default=100_000)
    given = parser.parse_args()
    with SceneStore(given.home) as opened:
        fill(opened, given.scenes)
        opened.warm_up()
