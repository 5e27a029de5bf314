"""The ``scenestore`` command with recorded scenes in place of the models, and with a faster clock.

A photo's width picks its scene, and its first pixel moves the boxes. A few widths bring trouble instead.
"""

import os
import signal
import sys
import threading
import time
from contextlib import nullcontext
from functools import cache
from pathlib import Path
from types import SimpleNamespace

import numpy as np

from scenestore.cli import main, workers
from scenestore.features import Features
from scenestore.ingest import models, submit, tasks
from scenestore.scene import Relation, SceneObject
from scenestore.store import runs
from scenestore.store.writing import Record

RECORDED = [("person", "riding", "horse"), ("person", "holding", "knife"), ("dog", "on", "couch")]
KILLS, CRASHES, HANGS = 13, 14, 15


class Perceiver:
    vision = SimpleNamespace(device="cpu", lanes=1, batch_size=1)

    def __init__(self, models):
        print("Loading recorded models.", file=sys.stderr)
        time.sleep(float(os.environ.get("LOAD_SECONDS", 0)))

    def __call__(self, pictures, earlier=None):
        return [self.look(picture) for picture in pictures]

    def look(self, picture):
        if picture.width == KILLS:
            os.kill(os.getpid(), signal.SIGKILL)
        if picture.width == CRASHES:
            raise ZeroDivisionError("a fault in the models")
        if picture.width == HANGS and not (mark := Path(os.environ["HANGS_ONCE"])).exists():
            mark.touch()
            threading.Event().wait()
        time.sleep(float(os.environ.get("PHOTO_SECONDS", 0)))
        random = np.random.default_rng(picture.getpixel((0, 0)))
        subject, _, target = RECORDED[picture.width % len(RECORDED)]
        boxes = np.sort(random.random((2, 2, 2)), axis=1).reshape(2, 4)
        regions = random.random((2, 514), np.float32)
        return Features(random.random(768), [subject, target], boxes, np.full(2, 0.9), boxes, regions, boxes, boxes)


class Composer:
    def __init__(self, settings, vocabulary, ontology):
        self.recipe = models.recipe(settings, vocabulary)

    def __call__(self, scene, sighting):
        seen = sighting.features
        objects = tuple(
            SceneObject(name=name, box=box) for name, box in zip(seen.names, seen.boxes.tolist(), strict=True)
        )
        relation = Relation(0, RECORDED[scene.width % len(RECORDED)][1], 1)
        return Record(
            scene.model_copy(update={"objects": objects, "relations": (relation,)}), (), self.recipe, sighting
        )


# The process that a worker spawns runs this file too, under another name.
os.environ["SCENESTORE_DEVICE"] = "cpu"
models.Models.perceiver = property(cache(Perceiver))
models.Composer, models.Models.single_threaded = Composer, lambda _: nullcontext()
runs.BEAT_SECONDS, tasks.REFUSAL_SECONDS = 0.3, 1
submit.POLL_SECONDS, submit.RESEND_SECONDS, submit.QUIET_SECONDS, submit.BATCH_SECONDS = 0.1, 0.5, 0.5, 1
workers.LONGEST_PAUSE_SECONDS = workers.FIRST_PAUSE_SECONDS = 0.1

if __name__ == "__main__":
    main()
