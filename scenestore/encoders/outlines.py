"""The outline of the thing in a box of a photo."""

import threading
from functools import cached_property
from typing import NamedTuple

import numpy as np
from PIL import Image
from scipy import ndimage

from scenestore.encoders.models import Tower
from scenestore.encoders.runtime import OpenVinoRunner, TorchRunner, choose_device
from scenestore.features import Floats
from scenestore.settings import Settings

# A whole number of the model's attention windows. At half of this, outlines were visibly ragged.
SIDE = 448
# The share of a box's size that the model sees round it, and that the thing may reach beyond it.
CONTEXT, OVERHANG = 0.2, 0.04
# Islands and holes smaller than this share of the thing are noise.
SPECK = 0.04


class Outline(NamedTuple):
    """``logits`` cover ``window``, a box in 0..1 of the photo. ``merit``, in 0..1, is how clean the outline is."""

    window: Floats
    logits: Floats
    merit: float

    def mask(self, window: Floats, size: tuple[int, int]) -> Floats:
        """Each pixel's share of the thing, in a picture of this size that shows this part of the photo."""
        corners = (window.reshape(2, 2) - self.window[:2]) / (self.window[2:] - self.window[:2])
        extent = (corners * self.logits.shape[::-1]).ravel().tolist()
        logits = Image.fromarray(self.logits).transform(
            size, Image.Transform.EXTENT, extent, Image.Resampling.BICUBIC, fillcolor=-1
        )
        return (np.asarray(logits) > 0).astype(np.float32)


def grown(box: Floats, share: float) -> Floats:
    """A box with a share of its size added on each side, as far as the photo goes."""
    margin = share * (box[2:] - box[:2])
    return np.concatenate([box[:2] - margin, box[2:] + margin]).clip(0, 1)


class Outliner:
    """Threads may share one. The model loads on first need."""

    def __init__(self, settings: Settings) -> None:
        self._settings, self._lock = settings, threading.Lock()

    def __call__(self, photo: Image.Image, box: Floats) -> Outline:
        window = grown(box, CONTEXT)
        pixels = photo.resize((SIDE, SIDE), Image.Resampling.BICUBIC, tuple(window * (photo.size * 2)))
        inner = ((box.reshape(2, 2) - window[:2]) / (window[2:] - window[:2])).ravel().astype(np.float32)
        with self._lock:
            logits, merit = self._run(np.array(pixels)[None], inner[None])
        return _tidy(window, inner, logits, merit.item())

    @cached_property
    def _run(self) -> OpenVinoRunner | TorchRunner:
        settings, shape = self._settings, (1, SIDE, SIDE, 3)
        tower = Tower(
            "Outlining", settings.outline_model, shape, reads_pixels=True, module="sam", further_inputs=(((1, 4), ()),)
        )
        if (device := choose_device(settings.device)) == "cpu":
            return OpenVinoRunner(tower.exported(settings.cache, quantised=False))
        return TorchRunner(tower, device)


def _tidy(window: Floats, box: Floats, logits: Floats, merit: float) -> Outline:
    """Without specks. A mask that spans only part of its box is a part of the thing, and loses merit."""
    logits, side = ndimage.gaussian_filter(logits.astype(np.float32).clip(-4, 4), 0.8), len(logits)
    left, top, right, bottom = (grown(box, OVERHANG) * side).round().astype(int)
    logits[:top], logits[bottom:], logits[:, :left], logits[:, right:] = -4, -4, -4, -4
    least = SPECK * (logits > 0).sum()
    for sign in (1, -1):
        parts = ndimage.label(sign * logits > 0)[0]
        logits[(parts > 0) & (np.bincount(parts.ravel())[parts] < least)] = -sign
    span = (logits > 0).any(0).sum() * (logits > 0).any(1).sum() / max(np.prod(box[2:] - box[:2]) * side**2, 1)
    return Outline(window, logits, merit * min(float(span) / 0.85, 1))
