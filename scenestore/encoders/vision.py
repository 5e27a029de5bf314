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

# Each tower's sizes as (height, width), landscape first. docs/perception.md says what they cost and gain.
SIZES = {
    "CommonDetector": [(416, 576), (576, 416), (480, 480)],
    "OpenDetector": [(448, 576), (576, 448), (512, 512)],
    "PhotoEncoder": [(224, 224)],
}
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
    models = (settings.common_detector, settings.open_detector, settings.photo_model)
    return [
        Tower(name, model, (1, *sizes[0], 3), (1, 2) if len(sizes) > 1 else ())
        for (name, sizes), model in zip(SIZES.items(), models, strict=True)
    ]


def fit(picture: Image.Image, tower: Tower) -> np.ndarray:
    """A picture's pixels, stretched to the one of a tower's sizes that is nearest in shape."""
    aspect = picture.width / picture.height
    height, width = min(SIZES[tower.name], key=lambda size: abs(math.log(aspect * size[0] / size[1])))
    return np.asarray(picture.resize((width, height), Image.Resampling.BICUBIC))


class Vision:
    """Call ``look`` from ``lanes`` threads at once, with up to ``batch_size`` pictures each time."""

    def __init__(self, settings: Settings) -> None:
        self._towers = image_towers(settings)
        self.device = choose_device(settings.device)
        self._runners: Sequence[OpenVinoRunner | TorchRunner]
        if self.device == "cpu":
            # One photo a core is faster than all cores on one photo.
            self.lanes, self.batch_size = min(psutil.cpu_count(logical=False) or 1, MOST_LANES), 1
            folders = [tower.exported(settings.cache) for tower in self._towers]
            self._runners = [OpenVinoRunner(folder, self.lanes, per_shape=True) for folder in folders]
        else:
            # Apple's GPU takes calls from one thread only.
            self.lanes, self.batch_size = 1 if self.device == "mps" else 4, GPU_BATCH
            self._runners = [TorchRunner(tower, self.device) for tower in self._towers]
            folders = [Path(self._towers[0].download())]
        labels = json.loads((folders[0] / "config.json").read_bytes())["id2label"]
        self.classes: list[str] = [labels.get(str(index), "N/A") for index in range(max(map(int, labels)) + 1)]

    def look(self, pictures: Sequence[Image.Image]) -> list[Look]:
        outputs: list[list[Floats]] = [[] for _ in pictures]
        for tower, run in zip(self._towers, self._runners, strict=True):
            # Only pictures of one shape share a batch: padding would make a scene depend on its neighbours.
            inputs, by_shape = [fit(picture, tower) for picture in pictures], defaultdict(list)
            for index, pixels in enumerate(inputs):
                by_shape[pixels.shape].append(index)
            for group in by_shape.values():
                for start in range(0, len(group), self.batch_size):
                    batch = group[start : start + self.batch_size]
                    for index, *parts in zip(batch, *run(np.stack([inputs[i] for i in batch])), strict=True):
                        outputs[index] += parts
        return [Look(*parts) for parts in outputs]
