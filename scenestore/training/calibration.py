"""Fits the small models that turn the detectors' clues into probabilities, and the attribute weights."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from scenestore.boxes import insides, overlaps
from scenestore.features import Features, Floats, region_logits
from scenestore.ingest.attributes import ORDINARY, Describer, groups
from scenestore.ingest.colours import BINS
from scenestore.ingest.naming import Candidates, Namer
from scenestore.scene import Scene
from scenestore.training.descent import minimise
from scenestore.vocabulary import attribute_spellings, shipped

HIDDEN = 12
MATCH = 0.5
UNKNOWN = -1
# About this share of the true candidates is named in partly labelled scenes, judged by looking at training photos.
LABELLED = 0.6


class Example(NamedTuple):
    truth: Scene
    features: Features
    # Whether every instance of the common classes is labelled, and nothing else.
    complete: bool


def fit_scores(namer: Namer, examples: Sequence[Example], report: Callable[[str], None]) -> dict[str, Floats]:
    rows: dict[str, list[tuple[Floats, np.ndarray, np.ndarray]]] = {"common": [], "open": []}
    for example in examples:
        logits = region_logits(example.features.regions, namer.lexicon.region_vectors)
        for detector, found in zip(rows, namer.candidates(example.features, logits), strict=True):
            if example.complete or detector == "open":
                truths = _labels(namer, found, example, once=detector == "common")
                rows[detector].append((found.clues, truths, np.full(len(truths), example.complete)))
    weights: dict[str, Floats] = {}
    for detector, parts in rows.items():
        clues, labels, complete = (torch.from_numpy(np.concatenate(column)) for column in zip(*parts, strict=True))
        known = labels != UNKNOWN
        layers = _fit_calibrator(clues[known], labels[known].float(), complete[known])
        weights |= {f"{detector}.{index}": layer.numpy() for index, layer in enumerate(layers)}
        report(f"{detector} detector: {int(known.sum()):,} candidates, {int((labels == 1).sum()):,} labelled true")
    return weights


def _labels(namer: Namer, found: Candidates, example: Example, once: bool) -> np.ndarray:
    """1 for a candidate that matches a labelled object, 0 for one that does not, or ``UNKNOWN``."""
    vocabulary, things = shipped(), [thing for thing in example.truth.objects if thing.box]
    names = [vocabulary.find(thing.name) or vocabulary.find(thing.name.split()[-1]) or thing.name for thing in things]
    boxes = np.array([thing.box for thing in things], np.float32).reshape(-1, 4)
    overlap, inside = overlaps(found.boxes, boxes), insides(found.boxes, boxes)
    is_group = np.array([thing.name != name for thing, name in zip(things, names, strict=True)], bool)
    labels, taken = np.zeros(len(found.words), int), np.zeros(len(things), bool)
    for row in np.argsort(-found.clues[:, 0]):
        word = namer.lexicon.names[found.words[row]]
        same = np.array([word == name or word in vocabulary.ancestors(name) for name in names], bool)
        broader = np.array([name in vocabulary.ancestors(word) for name in names], bool)
        match = overlap[row] * (same & ~taken)
        if example.complete != namer.lexicon.is_common[found.words[row]]:
            labels[row] = UNKNOWN
        elif match.max(initial=0) >= MATCH:
            labels[row], taken[match.argmax()] = 1, once
        elif (
            (broader & (overlap[row] >= MATCH)).any()
            # One box for all the "trees" says nothing about a box for one.
            or (same & is_group & (inside[row] > 0.8)).any()
        ):
            labels[row] = UNKNOWN
    return labels


def _fit_calibrator(clues: Tensor, labels: Tensor, complete: Tensor) -> list[Tensor]:
    """A one-layer network for P(true)."""
    torch.manual_seed(0)
    mean, deviation = clues.mean(0), clues.std(0).clamp_min(1e-3)
    first, second = nn.Linear(clues.size(1), HIDDEN), nn.Linear(HIDDEN, 1)
    scaled = (clues - mean) / deviation

    def loss() -> Tensor:
        chances = second(first(scaled).tanh())[:, 0].sigmoid() * torch.where(complete, 1, LABELLED)
        penalty = 5 * first.weight.square().sum() + second.weight.square().sum()
        return (nn.functional.binary_cross_entropy(chances, labels, reduction="sum") + penalty) / len(labels)

    minimise([*first.parameters(), *second.parameters()], loss)
    with torch.no_grad():
        unscaled = first.weight / deviation
        return [unscaled.T, first.bias - unscaled @ mean, second.weight[0].clone(), second.bias.clone()]


def fit_attributes(
    namer: Namer, describer: Describer, examples: Sequence[Example], report: Callable[[str], None]
) -> dict[str, Floats]:
    values = list(dict.fromkeys(value for group in groups() for value in group.values))
    fits, looks, offered, right = attribute_cases(namer, describer, examples, values)
    shared = nn.Parameter(torch.tensor([1.0, 0, 0]))
    own = nn.Parameter(torch.zeros(len(values), BINS + 2))

    def loss() -> Tensor:
        chances = (fits @ shared + looks @ own.T).masked_fill(~offered, -1e4).log_softmax(1)
        return (0.3 * own.square().sum() - (chances * right).sum(1).div(right.sum(1)).sum()) / len(fits)

    minimise([shared, own], loss)
    report(f"attributes: {len(fits):,} labelled cases")
    rows = zip(["fits", *values], [shared.detach(), *own.detach()], strict=True)
    return {f"attributes.{name}": row.numpy() for name, row in rows}


def attribute_cases(
    namer: Namer, describer: Describer, examples: Sequence[Example], values: list[str]
) -> tuple[Tensor, ...]:
    """For each found object and group in which people gave it a value: fits, looks, and masks over ``values``."""
    cases = []
    for truth, features, _ in examples:
        described = [thing for thing in truth.objects if thing.box and thing.attributes]
        if not described or not (things := namer(features)):
            continue
        overlap = overlaps(np.array([thing.box for thing in described]), np.stack([thing.box for thing in things]))
        for labelled, row in zip(described, overlap, strict=True):
            given = {attribute_spellings().get(label.name) for label in labelled.attributes}
            choices = describer.choices(things[row.argmax()], features.photo, truth.width / truth.height)
            for group, fits, looks in choices if row.max() >= MATCH else ():
                if given.intersection(group.values):
                    spread = np.zeros((len(values), 3), np.float32)
                    spread[[values.index(value) for value in group.values]] = fits
                    # Labels never say that a thing is ordinary, so they say nothing against it either.
                    offered = np.isin(values, [value for value in group.values if value != ORDINARY])
                    cases.append((spread, looks, offered, offered & [value in given for value in values]))
    return tuple(torch.from_numpy(np.stack(column)) for column in zip(*cases, strict=True))
