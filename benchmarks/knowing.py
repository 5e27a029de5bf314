"""How long the knowledge takes to answer questions about a store's photos, at first and with their facts in memory.

python benchmarks/knowing.py --home STORE
"""

import argparse
import statistics
import time
from pathlib import Path

from scenestore import SceneStore
from scenestore.reasoning.answers.knowing import Knowing
from scenestore.store.connection import Graph

QUESTIONS = (
    "Which thing here can cut?",
    "What is this place used for?",
    "Is anything here sharp?",
    "Is this photo related to sport?",
    "What colour is the bus?",
)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--home", type=Path, required=True)
    parser.add_argument("--photos", type=int, default=20)
    options = parser.parse_args()
    with SceneStore(options.home) as store, Graph(store.settings) as graph:
        print(f"{sum(source.facts for source in store.knowledge.sources()):,} facts")
        knowing = Knowing(graph, store.settings, lambda: store.language)
        photos = [store.photo(id) for id in store.photos(limit=options.photos)]
        for turn, question in enumerate((QUESTIONS[0], *QUESTIONS)):
            times = []
            for photo in photos:
                start = time.perf_counter()
                knowing(question, photo)
                times.append(1000 * (time.perf_counter() - start))
            state = "warm" if turn else "first"
            print(f"{state:6}{question:34} median {statistics.median(times):6.1f} ms, longest {max(times):6.0f} ms")


if __name__ == "__main__":
    main()
