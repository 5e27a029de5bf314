"""Times a layout, a picture and a search by layout, in a store that has photos.

    python benchmarks/drawing.py --home STORE

With --no-pictures it also runs on the store that generated.py makes, which has no pixels.
"""

import argparse
import statistics
import time
from collections.abc import Callable
from pathlib import Path

from scenestore import SceneStore

TEXTS = [
    "a dog on a bench next to a bicycle",
    "a person riding a horse",
    "three sheep in a field",
    "a laptop left of a cup",
    "two people next to a car",
]


def report(what: str, call: Callable[[str], object]) -> None:
    seconds = []
    for text in ["a cat on a bed", *TEXTS]:
        start = time.perf_counter()
        call(text)
        seconds.append(time.perf_counter() - start)
    first, *warm = (1000 * one for one in seconds)
    print(f"{what:8} first {first:6.0f} ms, then median {statistics.median(warm):6.0f} ms, most {max(warm):6.0f} ms")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--home", type=Path, required=True)
    parser.add_argument("--no-pictures", action="store_true")
    arguments = parser.parse_args()
    with SceneStore(arguments.home) as store:
        print(f"{len(store):,} scenes")
        report("layout", store.painter.layout)
        report("search", store.painter.search)
        if not arguments.no_pictures:
            report("picture", lambda text: store.painter.draw(text).painting.to_bytes())


if __name__ == "__main__":
    main()
