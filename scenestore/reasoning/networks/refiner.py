"""A cascaded refinement network (Chen and Koltun 2017), as Khan's thesis uses one to turn a layout into a picture.

Here the layout is already filled with pixels, so the network gives only their light: a gain and an offset a pixel.
"""

from collections.abc import Sequence
from typing import Self

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import adaptive_avg_pool2d, interpolate

from scenestore.features import Floats
from scenestore.reasoning.networks.weights import SavedNetwork
from scenestore.settings import Settings
from scenestore.vocabulary import DATA

COARSEST = 4
# The thing's colours, those of the rest, and the thing's mask.
LAYOUT_CHANNELS = 7


class Refiner(SavedNetwork):
    """Each module doubles the resolution, and sees the layout at its own beside the last module's features."""

    NAME = "refiner"

    def __init__(self, widths: Sequence[int]) -> None:
        super().__init__()
        self.settings, self.side = {"widths": list(widths)}, COARSEST * 2 ** (len(widths) - 1)
        self.cascade = nn.ModuleList(
            nn.Sequential(*_convolution(LAYOUT_CHANNELS + before, width), *_convolution(width, width))
            for before, width in zip([0, *widths], widths, strict=False)
        )
        self.light = nn.Conv2d(widths[-1], 6, 1)
        # Untrained, it changes nothing.
        for weights in self.light.parameters():
            nn.init.zeros_(weights)

    @classmethod
    def chosen(cls, settings: Settings) -> Self:
        """The user's own network, or else the package's."""
        return cls.load(settings.refiner or DATA / "refiner.safetensors")

    def forward(self, pictures: Tensor, masks: Tensor) -> Tensor:
        """``[B, 3, H, W]`` in 0..1 and one thing's ``[B, 1, H, W]`` to the pictures with that thing relit."""
        small, shape = (adaptive_avg_pool2d(part, self.side) for part in (pictures, masks))
        parts, features = torch.cat([(small - 0.5) * shape, (small - 0.5) * (1 - shape), shape], 1), None
        for level, module in enumerate(self.cascade):
            layout = adaptive_avg_pool2d(parts, COARSEST * 2**level)
            # A small thing's colours would fade with its share of a coarse cell.
            layout = 4 * torch.cat([layout[:, :3] / (layout[:, 6:] + 0.02), layout[:, 3:6], layout[:, 6:] / 4], 1)
            if features is not None:
                layout = torch.cat([layout, interpolate(features, scale_factor=2, mode="bilinear")], 1)
            features = module(layout)
        gains, offsets = interpolate(self.light(features).float(), pictures.shape[2:], mode="bilinear").chunk(2, 1)
        return pictures + masks * (gains * (pictures - 0.5) + offsets)

    def blend(self, picture: Floats, masks: Sequence[Floats]) -> Floats:
        """A plainly blended picture ``[H, W, 3]``, with the thing in each mask ``[H, W]`` relit."""
        with torch.inference_mode():
            pixels = torch.from_numpy(picture).permute(2, 0, 1)[None]
            for mask in masks:
                pixels = self(pixels, torch.from_numpy(mask)[None, None]).clamp(0, 1)
            return np.ascontiguousarray(pixels[0].permute(1, 2, 0).numpy())


def _convolution(inputs: int, outputs: int) -> list[nn.Module]:
    return [nn.Conv2d(inputs, outputs, 3, padding=1, bias=False), nn.BatchNorm2d(outputs), nn.LeakyReLU(0.2)]
