"""Photos a second from JPEG to ``Scene`` on a GPU, beside the stock loop, and whether the CPU gives the same scenes.

    python benchmarks/gpu.py [FOLDER] [--photos 4096] [--random-weights]

Without FOLDER, JPEGs are generated. No store is written, and loading the models is left out on both sides. The stock
loop is that of benchmarks/ingest.py, which stops at the models' outputs.

--random-weights downloads nothing. Its scenes are nonsense, so they are not compared with the CPU's, and are cut to
the usual number of objects.
--device cpu runs the GPU's code on the CPU, to check this script.
"""

import argparse
import hashlib
import itertools
import json
import os
import tempfile
import time
from contextlib import ExitStack
from pathlib import Path
from typing import Any
from unittest.mock import patch

import numpy as np
from ingest import BATCH, alone, stock
from PIL import Image

from scenestore import Settings
from scenestore.boxes import boxes_of, overlaps
from scenestore.encoders.text import LabelEncoder
from scenestore.ingest.compose import Calibration
from scenestore.ingest.decode import decode
from scenestore.ingest.intake import READERS, with_records
from scenestore.ingest.models import Models
from scenestore.ingest.opening import Job
from scenestore.ingest.perceive import DECODED_SIDE, Perceiver
from scenestore.ingest.streams import ahead, thread_pool
from scenestore.reasoning.language import Language
from scenestore.scene import LIKELY, Scene
from scenestore.store.files import File
from scenestore.vocabulary import DATA

SIZES = [(640, 480), (640, 427), (480, 640), (640, 480)]
# An object this sure on one device should be likely on the other, on the same box.
SURE, SAME_BOX = 0.7, 0.7
LEAST_AGREEMENT = 0.9
# The mean of 1,241 real photos; random weights give four times as many.
USUAL_OBJECTS = 29


def generate(folder: Path, count: int) -> list[Path]:
    """Smooth shapes under a sensor's noise, which are as slow to decode as photos."""
    for number, size in zip(range(count), itertools.cycle(SIZES)):
        chance = np.random.default_rng(number)
        shapes = Image.fromarray(chance.integers(0, 256, (9, 12, 3), np.uint8)).resize(size)
        pixels = np.asarray(shapes) + chance.integers(-12, 13, (size[1], size[0], 1))
        Image.fromarray(pixels.clip(0, 255).astype(np.uint8)).save(folder / f"{number}.jpg", quality=90)
    return sorted(folder.glob("*.jpg"))


def random_models(folder: Path) -> dict[str, str]:
    """Settings for the three architectures with random weights. The labels' vectors are made up in a cache."""
    import transformers as tf

    from scenestore.reasoning.networks.relations import WITNESS, RelationNetwork

    tf.logging.disable_progress_bar()
    classes = dict(enumerate(Calibration.load().common_classes))
    made = {
        "common_detector": (tf.DetrForObjectDetection(tf.DetrConfig(id2label=classes)), tf.DetrImageProcessor()),
        "open_detector": (tf.OwlViTForObjectDetection(tf.OwlViTConfig()), tf.OwlViTImageProcessor()),
        "photo_model": (tf.SiglipVisionModel(tf.SiglipVisionConfig()), tf.SiglipImageProcessor()),
    }
    for name, parts in made.items():
        for part in parts:
            part.save_pretrained(folder / name)
    witness = RelationNetwork.load(DATA / "relations.safetensors").witness.numpy()

    def made_up(_: LabelEncoder, texts: list[str]) -> np.ndarray:
        vectors = np.random.default_rng(0).standard_normal((len(texts), len(witness)), np.float32) / len(witness) ** 0.5
        return np.where(np.array(texts)[:, None] == WITNESS, witness, vectors)

    os.environ.update(SCENESTORE_CACHE=str(folder / "cache"), SCENESTORE_MAX_OBJECTS=str(USUAL_OBJECTS))
    with patch.object(LabelEncoder, "encode", made_up):
        _ = _models(Settings()).composer
    return {name: str(folder / name) for name in made}


def _models(settings: Settings) -> Models:
    models, language = Models(settings), Language(settings)
    models.use(language.vocabulary, language.ontology)
    return models


def _open(path: Path) -> Job:
    """What ``Opener`` does, without asking a store."""
    with path.open("rb") as file:
        id = hashlib.file_digest(file, "sha256").hexdigest()[:32]
        photo = decode(file, longest=DECODED_SIDE, max_megapixels=300)
    scene, pixels = Scene(id=id, width=photo.width, height=photo.height), photo.pixels
    return Job(File(str(path), "", "", 0, 0, 0, id), scene, pixels, hashlib.sha256(pixels.tobytes()).hexdigest())


def scenes_of(paths: list[Path], settings: Settings, models: Models) -> list[Scene]:
    with ExitStack() as stack:
        jobs = ahead(thread_pool(stack, READERS), _open, paths, 2 * READERS)
        return [job.record.scene for job in with_records(jobs, settings, models, stack)]


def ours(paths: list[Path], device: str, weights: dict[str, str], compared: int) -> dict[str, Any]:
    from scenestore.encoders.vision import TorchVision

    settings = Settings(device="cpu")
    models = _models(settings)
    models._perceiver = Perceiver(settings, TorchVision(Settings(**weights), device))
    # This finds each shape's kernels, and starts the processes that compose.
    scenes_of(paths[: len(paths) // 4], settings, models)
    started, spent = time.perf_counter(), time.process_time()
    scenes = scenes_of(paths, settings, models)
    figures: dict[str, Any] = {
        "photos a second": round(len(paths) / (time.perf_counter() - started), 2),
        "CPU ms a photo in the main process": round(1000 * (time.process_time() - spent) / len(paths), 1),
        "objects a scene": round(sum(len(scene.objects) for scene in scenes) / len(scenes), 1),
    }
    if compared:
        figures["against the CPU"] = agreement(scenes, scenes_of(paths[:compared], settings, _models(settings)))
    return figures


def agreement(ours: list[Scene], theirs: list[Scene]) -> dict[str, Any]:
    """Of the objects that either side is sure of, how many the other has, and how far their scores are apart."""
    sure, gaps = 0, []
    for pair in zip(ours, theirs, strict=False):
        for one, other in (pair, pair[::-1]):
            for thing, shared in zip(one.objects, overlaps(boxes_of(one), boxes_of(other)), strict=True):
                if thing.score >= SURE:
                    twins = itertools.compress(other.objects, shared >= SAME_BOX)
                    score = max((twin.score for twin in twins if twin.name == thing.name), default=0)
                    sure += 1
                    gaps += [abs(score - thing.score)] * (score >= LIKELY)
    share = len(gaps) / max(sure, 1)
    figures = {"sure objects": sure, "share on both": round(share, 3), "within tolerance": share >= LEAST_AGREEMENT}
    return figures | {"mean gap in score": round(sum(gaps) / max(len(gaps), 1), 3)}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, nargs="?", help="JPEG photos, which are repeated if they are too few")
    parser.add_argument("--photos", type=int, default=4096)
    parser.add_argument("--stock-photos", type=int, default=256)
    parser.add_argument("--compared", type=int, default=100, help="photos that the CPU looks at too")
    parser.add_argument("--device", default="cuda", choices=["cuda", "mps", "cpu"])
    parser.add_argument("--random-weights", action="store_true")
    given = parser.parse_args()
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name:
        os.environ["SCENESTORE_HOME"] = name
        found = sorted(given.folder.rglob("*.jpg")) if given.folder else generate(Path(name), min(given.photos, 256))
        if not found:
            parser.error(f"{given.folder} has no .jpg file")
        paths = list(itertools.islice(itertools.cycle(found), given.photos))
        weights = random_models(Path(name)) if given.random_weights else {}
        figures = alone(ours, paths, given.device, weights, 0 if weights else given.compared)
        loops = {"stock, one at a time": (1, False)}
        if given.device == "cuda":
            loops["stock, batched bf16"] = BATCH, True
        for label, loop in loops.items() if given.stock_photos else ():
            rate = alone(stock, {"": paths[: given.stock_photos]}, *loop, weights)[""]
            figures |= {label: round(rate, 2), f"times {label}": round(figures["photos a second"] / rate, 1)}
    print(json.dumps({"device": given.device, "random weights": given.random_weights, **figures}, indent=1))


if __name__ == "__main__":
    main()
