"""Search beside stock embedding search (the transformers text encoder and a numpy scan), on generated scenes.

    python benchmarks/search.py --home STORE --scenes 10000 100000

Use a throwaway store with the knowledge to be measured, such as the one that benchmarks/knowledge.py leaves. Scenes
are added to it up to each size. They are not enriched, since search reads no implications. Every text is asked once.
"""

import argparse
import hashlib
import statistics
import time
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from pathlib import Path

import numpy as np
import torch
import transformers

from scenestore import SceneStore
from scenestore.encoders.text import PhotoTextEncoder, photo_prompt
from scenestore.features import Features
from scenestore.ingest.compose import Calibration
from scenestore.ingest.streams import batches
from scenestore.scene import Label, Relation, Scene, SceneObject
from scenestore.settings import Settings
from scenestore.store.connection import Graph
from scenestore.store.writing import Record, Sighting, write_batch
from scenestore.vocabulary import shipped

PREDICATES = {"on": 30, "has": 20, "wearing": 15, "in": 10, "near": 10, "holding": 6, "behind": 5, "riding": 4}
COLOURS = ["white", "black", "gray", "brown", "red", "green", "blue"]
PERSON_SHARE = 0.2
WARM_UP = ["a zebra beside a misty lake at dawn", "a cow", "something to write with", "signs of a celebration"]
# Each size takes every other text, so that none has been asked before.
TEXTS = {
    "description": [
        "a foggy morning by the harbour",
        "two children laughing in a sunny garden",
        "an old man reading a newspaper outside a cafe",
        "a cluttered desk late at night",
        "a brown dog leaping over a fallen log",
        "fresh vegetables at a busy street market",
        "a woman in a long coat waiting for a delayed train",
        "colourful boats moored in calm water",
        "a snowy village seen from a hill",
        "friends sharing a pizza after work",
    ],
    "structured": [
        "a person riding a horse",
        "a person holding an umbrella",
        "a bench but no people",
        "a table without a chair",
        "exactly three people",
        "at least two cars",
        "a cup to the left of a person",
        "a person to the right of a tree",
        "a person without a helmet",
        "a man not wearing a hat",
        "a red car",
        "a white shirt",
    ],
    "common sense": ["something to sit on", "something that can fly", "something for cutting", "an animal that swims"],
    "danger": ["is anyone in danger?", "who might get hurt?", "could anything catch fire?", "signs of damage"],
    "filtered": ["boats in summer 2019", "dogs before 2015", "a person in July 2021", "a tree since 2020"],
}


def generate(settings: Settings, start: int, stop: int) -> Iterator[Record]:
    """Words come as often as people named them in the training scenes, and a photo's vector fits its first three."""
    phrases, counts = shipped().phrases(), Calibration.load().counts
    names = list(phrases)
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
        ends = {tuple(chance.choice(len(words), 2, replace=False).tolist()) for _ in range(8)}
        relations = [
            Relation(one, str(chance.choice(list(PREDICATES), p=often)), other, 0.8 * scores[one] * scores[other])
            for one, other in ends
        ]
        photo = (
            0.05 * vectors[words[:3]].sum(axis=0) + chance.standard_normal(vectors.shape[1]) / vectors.shape[1] ** 0.5
        )
        features = Features(photo / np.linalg.norm(photo), [], nothing, np.empty(0), nothing, regions, nothing, nothing)
        id = hashlib.sha256(str(number).encode()).hexdigest()[:32]
        taken = datetime(2010, 1, 1) + timedelta(days=int(chance.integers(5000)))
        scene = Scene(
            id=id, path=f"{number}.jpg", width=1600, height=1200, taken_at=taken, objects=objects, relations=relations
        )
        yield Record(scene, sighting=Sighting(features.to_bytes(), settings.models, False, id))


def stock_search(settings: Settings) -> Callable[[str, np.ndarray], np.ndarray]:
    transformers.logging.set_verbosity_error()
    name, revision = settings.photo_model.split("@")
    model = transformers.SiglipTextModel.from_pretrained(name, revision=revision).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, revision=revision)

    @torch.inference_mode()
    def search(text: str, vectors: np.ndarray) -> np.ndarray:
        tokens = tokenizer([text], padding="max_length", max_length=64, return_tensors="pt")
        scores = vectors @ model(tokens["input_ids"]).pooler_output[0].numpy()
        best = np.argpartition(-scores, 50)[:50]
        return best[np.argsort(-scores[best])]

    return search


def milliseconds(work: Callable[..., object], *arguments: object) -> float:
    # Each library's idle threads spin for a moment after its work, and would slow the other.
    time.sleep(0.3)
    start = time.perf_counter()
    work(*arguments)
    return 1000 * (time.perf_counter() - start)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--home", type=Path, required=True)
    parser.add_argument("--scenes", type=int, nargs="+", default=[10_000, 100_000])
    options = parser.parse_args()
    with SceneStore(options.home) as store, Graph(store.settings) as graph:
        print(f"{sum(source.facts for source in store.knowledge.sources()):,} facts, {graph.engine} engine")
        stock = stock_search(store.settings)
        for turn, size in enumerate(options.scenes):
            for records in batches(generate(store.settings, len(store), size), 200):
                write_batch(graph, records)
            print(f"{size:,} scenes; first search: {milliseconds(store.search, 'a goat in 2012'):,.0f} ms")
            vectors = np.random.default_rng(0).standard_normal((size, 768), np.float32)
            for text in WARM_UP:
                store.search(text)
                stock(text, vectors)
            for kind, texts in TEXTS.items():
                times = [
                    (milliseconds(store.search, text), milliseconds(stock, text, vectors))
                    for text in texts[turn % 2 :: 2]
                ]
                ours, theirs = map(statistics.median, zip(*times, strict=True))
                print(
                    f"  {kind:<13} median {ours:4.0f} ms, slowest {max(times)[0]:4.0f} ms; "
                    f"stock {theirs:4.0f} ms; {ours / theirs:.2f} of its time",
                    flush=True,
                )


if __name__ == "__main__":
    main()
