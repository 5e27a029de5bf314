"""The three image models, each fed at the size that it works at."""

import json
import math
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path

import loky
import numpy as np
import psutil
import torch
from PIL import Image
from torch import Tensor
from torchvision.transforms.v2.functional import InterpolationMode, resize

from scenestore.encoders.lanes import Lanes
from scenestore.encoders.models import Tower
from scenestore.encoders.runtime import OpenVinoRunner, TorchRunner, choose_device
from scenestore.settings import Settings

# The towers' places in ``image_towers``.
COMMON, OPEN, PHOTO = range(3)
# docs/networks.md says what these sizes cost and gain.
COMMON_PIXELS = 704 * 512
# Columns and rows of the open detector's pieces. All have the same number.
OPEN_GRIDS = [(18, 13), (13, 18)]
PHOTO_SIDE = 224
# The common detector's stride, and the side of a piece. Whole strides keep the shapes, and so cached kernels, few.
STRIDE = 32
WIDEST = 2.5
# Each lane holds its own activations, about 150 MB.
MOST_LANES = 8
# Python's time to start a tower is the same for any batch, and each shape of picture is a batch of its own.
CUDA_BATCH = 64
# One lane uploads and reads back while the other computes.
CUDA_LANES = 2
# Apple's GPU shares the machine's memory, and takes calls from one thread only.
APPLE_BATCH = 16

Size = tuple[int, int]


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
    pixels = torch.from_numpy(np.array(picture))
    return [_laid_out(tower, _resized(pixels, size)[None])[0].numpy() for tower, size in enumerate(_sizes(pixels))]


def _sizes(pixels: Tensor) -> list[Size]:
    aspect = min(max(pixels.size(1) / pixels.size(0), 1 / WIDEST), WIDEST)
    width, height = (STRIDE * round(math.sqrt(COMMON_PIXELS * side) / STRIDE) for side in (aspect, 1 / aspect))
    columns, rows = min(OPEN_GRIDS, key=lambda grid: abs(math.log(aspect * grid[1] / grid[0])))
    return [(width, height), (columns * STRIDE, rows * STRIDE), (PHOTO_SIDE, PHOTO_SIDE)]


def _resized(pixels: Tensor, size: Size) -> Tensor:
    return resize(pixels.permute(2, 0, 1), [size[1], size[0]], InterpolationMode.BICUBIC).permute(1, 2, 0)


def _laid_out(tower: int, pixels: Tensor) -> Tensor:
    if tower != OPEN:
        return pixels
    count, rows, columns = len(pixels), pixels.size(1) // STRIDE, pixels.size(2) // STRIDE
    pieces = pixels.reshape(count, rows, STRIDE, columns, -1).transpose(2, 3).reshape(count, rows * columns, -1)
    cells = torch.arange(rows * columns, device=pixels.device)
    places = torch.stack([cells % columns, cells // columns], dim=1).to(torch.uint8)
    return torch.cat([pieces, places.expand(count, -1, -1)], dim=2)


class Vision(ABC):
    """It works best when ``lanes`` threads at once give ``in_batches`` about ``batch_size`` pictures each."""

    def __init__(self, device: str, lanes: int, batch_size: int, common_folder: Path) -> None:
        self.device, self.lanes, self.batch_size = device, lanes, batch_size
        # Where pixels and outputs are worked on. Apple's GPU has no double precision.
        self.place = "cuda" if device == "cuda" else "cpu"
        self.in_batches = Lanes(self.place, lanes, batch_size)
        labels = json.loads((common_folder / "config.json").read_bytes())["id2label"]
        self.classes: list[str] = [labels.get(str(index), "N/A") for index in range(max(map(int, labels)) + 1)]

    def show(self, picture: Image.Image) -> Tensor:
        """Its pixels ``[height, width, 3]`` on the device."""
        return torch.from_numpy(np.array(picture)).to(self.place)

    def look(self, tower: int, pictures: Sequence[Tensor]) -> list[Tensor]:
        """A tower's outputs, with a row for each picture: see ``towers``."""
        # Only pictures of one shape share a batch: padding would make a scene depend on its neighbours.
        by_size = defaultdict(list)
        for index, pixels in enumerate(pictures):
            by_size[_sizes(pixels)[tower]].append(index)
        outputs = [
            self._run(tower, _laid_out(tower, torch.stack([_resized(pictures[index], size) for index in group])))
            for size, group in by_size.items()
        ]
        order = torch.tensor([index for group in by_size.values() for index in group]).argsort().to(self.place)
        return [torch.cat(parts).to(self.place)[order] for parts in zip(*outputs, strict=True)]

    @abstractmethod
    def _run(self, tower: int, inputs: Tensor) -> Sequence[Tensor]: ...


class OpenVinoVision(Vision):
    def __init__(self, settings: Settings) -> None:
        folders = [tower.exported(settings.cache) for tower in image_towers(settings)]
        # One photo a core is faster than all cores on one photo. loky counts those that this process may use.
        cores = min(psutil.cpu_count(logical=False) or 1, loky.cpu_count())
        super().__init__("cpu", min(cores, MOST_LANES), 1, folders[COMMON])
        self._runners = [OpenVinoRunner(folder, self.lanes) for folder in folders]

    def _run(self, tower: int, inputs: Tensor) -> Sequence[Tensor]:
        return [torch.from_numpy(part) for part in self._runners[tower](inputs.numpy())]


class TorchVision(Vision):
    def __init__(self, settings: Settings, device: str) -> None:
        towers = image_towers(settings)
        lanes, batch_size = (1, APPLE_BATCH) if device == "mps" else (CUDA_LANES, CUDA_BATCH)
        self._runners = [TorchRunner(tower, device) for tower in towers]
        super().__init__(device, lanes, batch_size, Path(towers[COMMON].download()))

    def _run(self, tower: int, inputs: Tensor) -> Sequence[Tensor]:
        return self._runners[tower].on_device(inputs)


def load_vision(settings: Settings) -> Vision:
    device = choose_device(settings.device)
    return OpenVinoVision(settings) if device == "cpu" else TorchVision(settings, device)
