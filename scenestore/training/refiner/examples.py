"""Collages whose right answer is known: a real photo, with one thing given the colours that it has in another.

This is how iHarmony4 (Cong et al. 2020) makes its examples.
"""

from collections import defaultdict
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

import numpy as np
import torch
from PIL import Image
from torch import Tensor

from scenestore.boxes import areas, boxes_of
from scenestore.encoders.outlines import Outliner
from scenestore.errors import InputError, PhotoError
from scenestore.features import Floats
from scenestore.ingest.decode import decode
from scenestore.painting.pasting import light_of, matched
from scenestore.settings import Settings
from scenestore.training.lines import sourced_scenes

SIDE = 64
# The shares of its photo that a thing may take: about those of the things that are pasted.
SMALLEST, LARGEST = 0.03, 0.6
# The least and the most of the other thing's mean and spread that are taken over. Part of those is its own paint.
TRANSFER = 0.3, 0.8


class Examples:
    """The largest thing of each photo, outlined."""

    def __init__(
        self,
        files: Sequence[Path],
        folder: Path,
        settings: Settings,
        excluded: Collection[str],
        report: Callable[[str], None],
    ) -> None:
        scenes = [(source, scene) for source, scene in sourced_scenes(files) if source not in excluded]
        self.sources, outline = sorted({source for source, _ in scenes}), Outliner(settings)
        self.pictures: list[Floats] = []
        self.masks: list[Floats] = []
        self._lights: list[Floats] = []
        self._names: list[str] = []
        self._named: dict[str, list[int]] = defaultdict(list)
        report(f"Outlining things in {len(scenes):,} photos")
        for _, scene in scenes:
            sizes = areas(boxes := boxes_of(scene))
            if not (sizes := sizes * (sizes >= SMALLEST) * (sizes <= LARGEST)).any():
                continue
            photo = _read(folder / scene.path, settings)
            mask = outline(photo, boxes[sizes.argmax()]).mask(np.array([0, 0, 1, 1]), (4 * SIDE, 4 * SIDE))
            if mask.any():
                self._add(scene.objects[sizes.argmax()].name, photo, mask.reshape(SIDE, 4, SIDE, 4).mean(axis=(1, 3)))
        if len(self.pictures) < 2:
            raise InputError(f"Fewer than two photos in {', '.join(map(str, files))} have a large thing. Give more.")

    def _add(self, name: str, photo: Image.Image, mask: Floats) -> None:
        self._named[name].append(len(self.pictures))
        self._names.append(name)
        self.pictures.append(np.asarray(photo.resize((SIDE, SIDE), Image.Resampling.BOX), np.float32) / 255)
        self.masks.append(mask)
        self._lights.append(light_of(photo))

    def batch(self, places: Sequence[int], chance: np.random.Generator) -> tuple[Tensor, Tensor, Tensor, Tensor]:
        """``[B, C, SIDE, SIDE]`` each: the pictures as pasted, as plainly blended, their masks, and the truth."""
        parts = zip(*(self._collage(place, chance) for place in places), strict=True)
        pasted, blended, masks, truths = (torch.tensor(np.stack(part)).float().permute(0, 3, 1, 2) for part in parts)
        return pasted, blended, masks, truths

    def _collage(self, place: int, chance: np.random.Generator) -> list[Floats]:
        others = [other for other in self._named[self._names[place]] if other != place]
        other = int(chance.choice(others) if others else chance.integers(len(self.pictures)))
        (mean, spread), (other_mean, other_spread) = self._colours(place), self._colours(other)
        truth, mask, share = self.pictures[place], self.masks[place][..., None], chance.uniform(*TRANSFER)
        thing = ((truth - mean) * (other_spread / spread) ** share + mean + share * (other_mean - mean)).clip(0, 1)
        light = self._lights[place] + share * (self._lights[other] - self._lights[place])
        plain = matched(thing, light, self._lights[place])
        return [truth + mask * (thing - truth), truth + mask * (plain - truth), mask, truth]

    def _colours(self, place: int) -> tuple[Floats, Floats]:
        pixels, weights = self.pictures[place].reshape(-1, 3), self.masks[place].ravel() / self.masks[place].sum()
        mean = weights @ pixels
        return mean, np.sqrt(weights @ (pixels - mean) ** 2) + 0.02


def _read(path: Path, settings: Settings) -> Image.Image:
    try:
        with path.open("rb") as file:
            return decode(file, longest=640, max_megapixels=settings.max_megapixels).pixels
    except (OSError, PhotoError) as error:
        raise InputError(f"Cannot read the photo {path}. Check the folder of the photos.") from error
