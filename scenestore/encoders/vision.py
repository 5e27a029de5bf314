"""The three image models, each fed at the size that it works at."""

import json
import math
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
import psutil
from PIL import Image

from scenestore.encoders.models import Tower
from scenestore.encoders.runtime import OpenVinoRunner, TorchRunner, choose_device
from scenestore.features import Floats
from scenestore.settings import Settings

# docs/perception.md says what these sizes cost and gain.
COMMON_PIXELS = 704 * 512
# Columns and rows of the open detector's pieces. All have the same number.
OPEN_GRIDS = [(18, 13), (13, 18)]
PHOTO_SIDE = 224
# The common detector's stride, and the side of a piece. Whole strides keep the shapes, and so cached kernels, few.
STRIDE = 32
WIDEST = 2.5
# Each lane holds its own activations, about 150 MB.
MOST_LANES = 8
GPU_BATCH = 16


class Look(NamedTuple):
    """The models' raw outputs for one picture: see ``towers``."""

    boxes: Floats
    probabilities: Floats
    region_boxes: Floats
    regions: Floats
    photo: Floats


def image_towers(settings: Settings) -> list[Tower]:
    return [
        Tower("CommonDetector", settings.common_detector, (1, 512, 704, 3), (1, 2), reads_pixels=True),
        Tower(
            "OpenDetector", settings.open_detector, (1, math.prod(OPEN_GRIDS[0]), 3 * STRIDE**2 + 2), reads_pixels=True
        ),
        Tower("PhotoEncoder", settings.photo_model, (1, PHOTO_SIDE, PHOTO_SIDE, 3), reads_pixels=True),
    ]


def fit(picture: Image.Image) -> list[np.ndarray]:
    """A picture as each of the three towers takes it."""

    def resized(width: int, height: int) -> np.ndarray:
        return np.asarray(picture.resize((width, height), Image.Resampling.BICUBIC))

    aspect = min(max(picture.width / picture.height, 1 / WIDEST), WIDEST)
    common = resized(*(STRIDE * round(math.sqrt(COMMON_PIXELS * side) / STRIDE) for side in (aspect, 1 / aspect)))
    columns, rows = min(OPEN_GRIDS, key=lambda grid: abs(math.log(aspect * grid[1] / grid[0])))
    pieces = resized(columns * STRIDE, rows * STRIDE).reshape(rows, STRIDE, columns, -1).swapaxes(1, 2)
    places = np.indices((rows, columns), np.uint8)[::-1].reshape(2, -1).T
    return [common, np.hstack([pieces.reshape(len(places), -1), places]), resized(PHOTO_SIDE, PHOTO_SIDE)]


class Vision:
    """Call ``look`` from ``lanes`` threads at once, with up to ``batch_size`` pictures each time."""

    def __init__(self, settings: Settings) -> None:
        towers = image_towers(settings)
        self.device = choose_device(settings.device)
        self._runners: Sequence[OpenVinoRunner | TorchRunner]
        if self.device == "cpu":
            # One photo a core is faster than all cores on one photo.
            self.lanes, self.batch_size = min(psutil.cpu_count(logical=False) or 1, MOST_LANES), 1
            folders = [tower.exported(settings.cache) for tower in towers]
            self._runners = [OpenVinoRunner(folder, self.lanes) for folder in folders]
        else:
            # Apple's GPU takes calls from one thread only.
            self.lanes, self.batch_size = 1 if self.device == "mps" else 4, GPU_BATCH
            self._runners = [TorchRunner(tower, self.device) for tower in towers]
            folders = [Path(towers[0].download())]
        labels = json.loads((folders[0] / "config.json").read_bytes())["id2label"]
        self.classes: list[str] = [labels.get(str(index), "N/A") for index in range(max(map(int, labels)) + 1)]

    def look(self, pictures: Sequence[Image.Image]) -> list[Look]:
        outputs: list[list[Floats]] = [[] for _ in pictures]
        for run, *inputs in zip(self._runners, *map(fit, pictures), strict=True):
            # Only pictures of one shape share a batch: padding would make a scene depend on its neighbours.
            by_shape = defaultdict(list)
            for index, pixels in enumerate(inputs):
                by_shape[pixels.shape].append(index)
            for group in by_shape.values():
                for start in range(0, len(group), self.batch_size):
                    batch = group[start : start + self.batch_size]
                    for index, *parts in zip(batch, *run(np.stack([inputs[i] for i in batch])), strict=True):
                        outputs[index] += parts
        return [Look(*parts) for parts in outputs]
