"""Photos a second: scenestore's whole ingest beside the same three models in stock transformers, in one run.

    python benchmarks/ingest.py FOLDER [--photos 200] [--stock-photos 16]

scenestore is timed from files to committed graph, into an empty store. The baselines are timed from files to
model outputs, with OWL-ViT's text side run once beforehand. Loading models is left out on both sides.
With SCENESTORE_NEO4J_URI set, that Neo4j is written to: use a throwaway one.
"""

import argparse
import json
import multiprocessing
import shutil
import sys
import tempfile
import threading
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any

import numpy as np
import psutil
from PIL import Image

from scenestore import SceneStore, Settings
from scenestore.vocabulary import shipped

BATCH = 8
LARGE_PIXELS = 12_000_000
# Landscape, portrait and square: each shape's kernels are compiled before the clock starts.
WARM_SIZES = [(640, 480), (480, 640), (500, 500)]


def stock(
    sets: dict[str, list[Path]], batch: int, bf16: bool, models: dict[str, str] | None = None
) -> dict[str, float]:
    import torch
    import transformers

    from scenestore.encoders.vision import image_towers

    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    folders = [tower.download() for tower in image_towers(Settings(**models or {}))]
    kinds = transformers.DetrForObjectDetection, transformers.OwlViTForObjectDetection, transformers.SiglipVisionModel
    device, dtype = "cuda" if torch.cuda.is_available() else "cpu", torch.bfloat16 if bf16 else torch.float32
    detr, owl, siglip = (
        kind.from_pretrained(folder).to(device, dtype) for kind, folder in zip(kinds, folders, strict=True)
    )
    processors = [transformers.AutoImageProcessor.from_pretrained(folder) for folder in folders]
    # The speed of scoring regions against words does not depend on the words' values.
    words = torch.randn(1, len(shipped().phrases()), owl.config.projection_dim).to(device, dtype)

    @torch.inference_mode()
    def run(paths: list[Path]) -> None:
        pictures = [Image.open(path).convert("RGB") for path in paths]
        inputs = [process(pictures, return_tensors="pt").to(device, dtype) for process in processors]
        detr(**inputs[0]).logits.cpu()
        grid = owl.image_embedder(**inputs[1])[0]
        owl.box_predictor(grid.flatten(1, 2), grid)
        owl.class_predictor(grid.flatten(1, 2), words)[0].cpu()
        siglip(**inputs[2]).pooler_output.cpu()

    run(next(iter(sets.values()))[:1])
    rates = {}
    for name, paths in sets.items():
        started = time.perf_counter()
        for start in range(0, len(paths), batch):
            run(paths[start : start + batch])
        rates[name] = len(paths) / (time.perf_counter() - started)
    return rates


def ours(folders: dict[str, Path], scratch: Path) -> tuple[dict[str, float], dict[str, list[int]]]:
    """Rates, and the peak megabytes so far after each quarter of each folder."""
    rates, memory = {}, {}
    with SceneStore(scratch / "home") as store:
        peak = _watch_memory(str(scratch))
        store.ingest(scratch / "warm")
        for name, folder in folders.items():
            peaks: list[int] = []
            started = time.perf_counter()
            report = store.ingest(folder, lambda _, peaks=peaks: peaks.append(peak()))
            rates[name] = report.added / (time.perf_counter() - started)
            memory[name] = [peaks[(len(peaks) - 1) * quarter // 4] for quarter in (1, 2, 3, 4)]
    return rates, memory


def _watch_memory(mark: str) -> Callable[[], int]:
    """The highest sum of resident memory of this process and of the local engine, whose command names ``mark``."""
    engine = [process for process in psutil.process_iter(["cmdline", "cwd"]) if mark in str(process.info)]
    processes, peak = {psutil.Process(), *engine}, 0

    def watch() -> None:
        nonlocal peak
        while all(process.is_running() for process in processes):
            peak = max(peak, sum(process.memory_info().rss for process in processes) // 10**6)
            time.sleep(0.2)

    threading.Thread(target=watch, daemon=True).start()
    return lambda: peak


def enlarge(source: Path, target: Path) -> None:
    """A 12-megapixel JPEG, with a sensor's noise so that it is as slow to decode as a camera's."""
    picture = Image.open(source).convert("RGB")
    scale = (LARGE_PIXELS / (picture.width * picture.height)) ** 0.5
    pixels = np.asarray(picture.resize((round(picture.width * scale), round(picture.height * scale))))
    noise = np.random.default_rng(0).integers(-7, 8, (*pixels.shape[:2], 1), np.int16)
    Image.fromarray((pixels + noise).clip(0, 255).astype(np.uint8)).save(target, quality=92)


def alone(work: Callable[..., Any], *arguments: Any) -> Any:
    """Run in a fresh process, so that no contender inherits another's threads or memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        result = pool.submit(work, *arguments).result()
    print(work.__name__, result, file=sys.stderr)
    return result


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="JPEG photos")
    parser.add_argument("--photos", type=int, default=200, help="for scenestore; a third as many are enlarged")
    parser.add_argument("--stock-photos", type=int, default=16, help="for the float32 baseline")
    parser.add_argument("--bf16-photos", type=int, default=BATCH, help="for the bf16 baseline; 0 leaves it out")
    given = parser.parse_args()
    found = sorted(given.folder.rglob("*.jpg"))
    chosen = [found[index] for index in np.random.default_rng(0).permutation(len(found))[: given.photos]]

    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        scratch = Path(name)
        folders = {"as given": scratch / "given", "12 megapixels": scratch / "large"}
        for folder in (*folders.values(), scratch / "warm"):
            folder.mkdir()
        for index, path in enumerate(chosen):
            shutil.copyfile(path, scratch / "given" / f"{index:06}.jpg")
            if index < len(chosen) / 3:
                enlarge(path, scratch / "large" / f"{index:06}.jpg")
            if index < 4 * len(WARM_SIZES):
                Image.open(path).resize(WARM_SIZES[index // 4]).save(scratch / "warm" / f"{index}.png")

        def first(count: int) -> dict[str, list[Path]]:
            return {name: sorted(folder.iterdir())[:count] for name, folder in folders.items()}

        baselines = {"stock, one at a time": alone(stock, first(given.stock_photos), 1, False)}
        rates, memory = alone(ours, folders, scratch)
        if given.bf16_photos:
            baselines["stock, batched bf16"] = alone(stock, first(given.bf16_photos), BATCH, True)

    figures = {
        name: {
            "scenestore": round(rate, 3),
            **{label: round(theirs[name], 4) for label, theirs in baselines.items()},
            **{f"times {label}": round(rate / theirs[name], 1) for label, theirs in baselines.items()},
            "peak MB by quarter": memory[name],
        }
        for name, rate in rates.items()
    }
    print(json.dumps(figures, indent=1))


if __name__ == "__main__":
    main()
