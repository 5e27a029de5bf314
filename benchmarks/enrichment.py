"""What enrichment adds to ingest: the same photos with and without the rules and the context network, in turns.

    python benchmarks/enrichment.py FOLDER --home STORE

Use a throwaway store with the knowledge to be measured, such as the one that benchmarks/knowledge.py leaves.
"""

import argparse
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from unittest.mock import patch

from PIL import Image

from scenestore import SceneStore
from scenestore.ingest.compose import Composer
from scenestore.reasoning.enrichment import Enricher


def ingest_seconds(store: SceneStore, photos: list[Path], enriched: bool) -> float:
    with tempfile.TemporaryDirectory() as folder, ExitStack() as patches:
        for photo in photos:
            # A changed pixel makes it a photo that the store has not seen.
            picture = Image.open(photo).convert("RGB")
            picture.putpixel((0, 0), tuple(time.time_ns().to_bytes(8)[-4:-1]))
            picture.save(Path(folder, f"{photo.stem}.png"), compress_level=1)
        if not enriched:
            patches.enter_context(patch.object(Enricher, "__call__", lambda *_: None))
            patches.enter_context(patch.object(Composer, "_missed", lambda *_: []))
        start = time.perf_counter()
        added = store.ingest(folder).added
        assert added == len(photos)
        return time.perf_counter() - start


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--home", type=Path, required=True)
    parser.add_argument("--photos", type=int, default=60, help="in each turn")
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    photos = sorted(options.folder.glob("*.jpg"))
    photos = photos[:: max(len(photos) // (options.photos * (options.rounds + 1)), 1)]
    totals = {True: 0.0, False: 0.0}
    with SceneStore(options.home) as store:
        print(f"{sum(source.facts for source in store.knowledge.sources()):,} facts, {store.status()['engine']} engine")
        ingest_seconds(store, photos[:: options.rounds + 1][:30], enriched=True)
        for number in range(1, options.rounds + 1):
            for enriched in (number % 2 == 0, number % 2 == 1):
                seconds = ingest_seconds(store, photos[number :: options.rounds + 1][: options.photos], enriched)
                totals[enriched] += seconds
                print(f"round {number}, {'with' if enriched else 'without'}: {seconds:.1f} s", flush=True)
    print(f"Enrichment adds {totals[True] / totals[False] - 1:.1%}.")


if __name__ == "__main__":
    main()
