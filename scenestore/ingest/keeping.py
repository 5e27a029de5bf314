"""Runs the image models that a batch of views still needs, and keeps what may be a thing. It works on their device."""

import math
from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor
from torchvision.ops import batched_nms

from scenestore.encoders.vision import COMMON, OPEN, PHOTO, Vision
from scenestore.features import Floats, region_logits
from scenestore.ingest.colours import colour_shares
from scenestore.ingest.views import ON_BOX, WHOLE, View

FAINTEST_GUESS = 0.03
REGIONS_A_VIEW = 40
SAME_REGION = 0.7


class Keeper:
    """Regions are kept by how much they look like any of ``words``."""

    def __init__(self, vision: Vision, words: Floats) -> None:
        self._vision, self._words = vision, torch.tensor(words, device=vision.place)

    def __call__(self, views: Sequence[View]) -> None:
        shown = {view: self._vision.show(view.picture) for view in views}
        for lacking, keep in (("photo", self._photos), ("boxes", self._guesses), ("regions", self._regions)):
            if wanting := [view for view in views if view.lacks(lacking)]:
                keep(wanting, [shown[view] for view in wanting])

    def _photos(self, views: list[View], shown: list[Tensor]) -> None:
        for view, vector in zip(views, self._vision.look(PHOTO, shown)[0].cpu().numpy(), strict=True):
            view.found["photo"] = vector

    def _guesses(self, views: list[View], shown: list[Tensor]) -> None:
        boxes, probabilities = self._vision.look(COMMON, shown)
        probabilities = probabilities[..., :-1] * _is_whole(boxes, views)[..., None]
        owners, slots, classes = (probabilities >= FAINTEST_GUESS).nonzero().T
        boxes, scores = boxes[owners, slots], probabilities[owners, slots, classes]
        colours = colour_shares(shown, owners, boxes)
        for view, (kinds, *found) in zip(
            views, _split(len(views), owners, classes, boxes, scores, colours), strict=True
        ):
            view.guessed([self._vision.classes[kind] for kind in kinds.tolist()], *found)

    def _regions(self, views: list[View], shown: list[Tensor]) -> None:
        boxes, regions = self._vision.look(OPEN, shown)
        likeness = region_logits(regions, self._words).amax(dim=2).masked_fill(~_is_whole(boxes, views), -math.inf)
        is_kept = _likeliest(boxes, likeness) | _opinions(boxes, likeness, [view.found["boxes"] for view in views])
        owners, places = (is_kept & likeness.isfinite()).nonzero().T
        boxes, regions = boxes[owners, places], regions[owners, places]
        colours = colour_shares(shown, owners, boxes)
        for view, found in zip(views, _split(len(views), owners, regions, boxes, colours), strict=True):
            view.found.update(zip(("regions", "region_boxes", "region_colours"), found, strict=True))


def _likeliest(boxes: Tensor, likeness: Tensor) -> Tensor:
    """Whether each region is among its view's best that have no better one on them: ``[B, N]``."""
    scores, places = likeness.topk(4 * REGIONS_A_VIEW)
    owners = torch.arange(len(boxes), device=boxes.device)[:, None].expand_as(places)
    survives = torch.zeros_like(places, dtype=torch.bool)
    survives.view(-1)[
        batched_nms(boxes[owners, places].flatten(0, 1), scores.flatten(), owners.flatten(), SAME_REGION)
    ] = 1
    return torch.zeros_like(likeness, dtype=torch.bool).scatter_(
        1, places, survives & (survives.cumsum(1) <= REGIONS_A_VIEW)
    )


def _opinions(boxes: Tensor, likeness: Tensor, guesses: list[Floats]) -> Tensor:
    """Whether each region is the one that gives a second opinion on a guess of the common detector: ``[B, N]``."""
    owners = torch.tensor(np.repeat(np.arange(len(guesses)), list(map(len, guesses))), device=boxes.device)
    guessed, regions = boxes.new_tensor(np.concatenate(guesses))[:, None], boxes[owners]
    shared = _areas(
        torch.maximum(guessed[..., :2], regions[..., :2]), torch.minimum(guessed[..., 2:], regions[..., 2:])
    )
    on_box = shared / (_areas(*guessed.chunk(2, dim=2)) + _areas(*regions.chunk(2, dim=2)) - shared).clamp(min=1e-8)
    fits, best = (likeness[owners] + 4 * on_box).masked_fill(on_box <= ON_BOX, -math.inf).max(dim=1)
    chosen = torch.zeros_like(likeness, dtype=torch.bool)
    chosen[owners[fits.isfinite()], best[fits.isfinite()]] = True
    return chosen


def _areas(starts: Tensor, ends: Tensor) -> Tensor:
    width, height = (ends - starts).clamp(min=0).unbind(-1)
    return width * height


def _is_whole(boxes: Tensor, views: list[View]) -> Tensor:
    """False for a box that an inner edge of its tile cuts: a neighbour, or the whole photo, sees that thing whole."""
    whole = boxes.new_tensor(WHOLE)
    inner = (boxes.new_tensor([view.box for view in views]) - whole).abs() > 1e-6
    return ~(((boxes - whole).abs() < 0.015) & inner[:, None]).any(dim=2)


def _split(count: int, owners: Tensor, *columns: Tensor) -> list[tuple[Floats, ...]]:
    """Each view's own rows, as arrays. ``owners`` is in order."""
    ends = np.searchsorted(owners.cpu().numpy(), np.arange(1, count))
    return list(zip(*(np.split(column.cpu().numpy(), ends) for column in columns), strict=True))
