"""Search beside stock embedding search (the transformers text encoder and a numpy scan), on generated scenes.

    python benchmarks/search.py --home STORE --scenes 10000 100000

Use a throwaway store with the knowledge to be measured, such as the one that benchmarks/knowledge.py leaves. Scenes
are added to it up to each size. They are not enriched, since search reads no implications. Every text is asked once.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
from generated import fill
from stock import stock_search

from scenestore import SceneStore

WARM_UP = ["a zebra beside a misty lake at dawn", "a cow", "something to write with", "signs of a celebration"]
# Each size takes its own share of the texts, so that none has been asked before.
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
    with SceneStore(options.home) as store:
        print(f"{sum(source.facts for source in store.knowledge.sources()):,} facts, {store.status()['engine']} engine")
        stock = stock_search(store.settings.photo_model)
        for turn, size in enumerate(options.scenes):
            fill(store, size)
            print(f"{size:,} scenes; first search: {milliseconds(store.search, 'a goat in 2012'):,.0f} ms")
            vectors = np.random.default_rng(0).standard_normal((size, 768), np.float32)
            for text in WARM_UP:
                store.search(text)
                stock(text, vectors)
            for kind, texts in TEXTS.items():
                times = [
                    (milliseconds(store.search, text), milliseconds(stock, text, vectors))
                    for text in texts[turn :: len(options.scenes)]
                ]
                ours, theirs = map(statistics.median, zip(*times, strict=True))
                print(
                    f"  {kind:<13} median {ours:4.0f} ms, slowest {max(times)[0]:4.0f} ms; "
                    f"stock {theirs:4.0f} ms; {ours / theirs:.2f} of its time",
                    flush=True,
                )


if __name__ == "__main__":
    main()
