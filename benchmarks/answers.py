"""Times answers against stock BLIP (transformers, float32, greedy), in turns, on one question each of distinct photos.

    python benchmarks/answers.py FOLDER_OF_PHOTOS QUESTIONS.jsonl --home STORE

The store holds the folder's photos. A line of the file has an "image" and a "question". Both sides start from a file,
and neither's loading is timed. A second question is another one about the photo that the model has just looked at.
"""

import argparse
import json
import random
import statistics
import time
from collections import defaultdict
from collections.abc import Callable
from pathlib import Path
from typing import Any

import transformers
from PIL import Image

from scenestore import SceneStore
from scenestore.encoders.answering import answer_towers

WARM_UP = 4


def stock_model(folder: str) -> Callable[[str, Path], str]:
    processor = transformers.AutoProcessor.from_pretrained(folder)
    model = transformers.BlipForQuestionAnswering.from_pretrained(folder).eval()

    def ask(question: str, photo: Path) -> str:
        inputs = processor(Image.open(photo).convert("RGB"), question, return_tensors="pt")
        return processor.decode(model.generate(**inputs, max_new_tokens=20)[0], skip_special_tokens=True)

    return ask


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("questions", type=Path)
    parser.add_argument("--home", type=Path, required=True)
    parser.add_argument("--photos", type=int, default=40)
    parser.add_argument("--cpu-time", action="store_true", help="this process's CPU time, for a busy machine")
    options = parser.parse_args()
    clock = time.process_time if options.cpu_time else time.perf_counter
    asked = defaultdict(list)
    for line in map(json.loads, options.questions.read_bytes().splitlines()):
        asked[options.folder / line["image"]].append(line["question"])
    chance = random.Random(0)
    photos = chance.sample(sorted(asked), min(len(asked), WARM_UP + options.photos))
    seconds: dict[str, list[float]] = defaultdict(list)

    def timed(ask: Callable[[str, Path], Any], question: str, photo: Path) -> tuple[Any, float]:
        # Neither side pays for the other's threads, which spin a while before they sleep.
        time.sleep(0.2)
        start = clock()
        return ask(question, photo), clock() - start

    with SceneStore(options.home) as store:
        pixels, looked_at = store.answerer.pixels, []
        store.answerer.pixels = lambda key, *rest: looked_at.append(key) or pixels(key, *rest)
        stock = stock_model(answer_towers(store.settings)[0].download())
        for photo in photos[:WARM_UP]:
            stock(asked[photo][0], photo)
            for question in (*asked[photo][:3], "Why was this photo taken?"):
                store.ask(question, photo)
        for photo in photos[WARM_UP:]:
            first, *others = chance.sample(asked[photo], len(asked[photo]))
            seconds["stock BLIP"].append(timed(stock, first, photo)[1])
            looked_at.clear()
            answer, took = timed(store.ask, first, photo)
            if answer.method == "graph":
                seconds["graph, checked by BLIP" if looked_at else "graph alone"].append(took)
            seconds["graph" if answer.method == "graph" else "model, first question"].append(took)
            for question in others[:3] if answer.method == "model" else ():
                answer, took = timed(store.ask, question, photo)
                if answer.method == "model":
                    seconds["model, second question"].append(took)
                    break
    for name, taken in seconds.items():
        cells = (
            f"{middle.__name__} {1000 * middle(taken):5.0f} ms ({middle(taken) / middle(seconds['stock BLIP']):.2f})"
            for middle in (statistics.median, statistics.mean)
        )
        print(f"{name:24}{len(taken):3} answers", *cells, sep="   ")


if __name__ == "__main__":
    main()
