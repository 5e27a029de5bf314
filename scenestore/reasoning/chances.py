"""Arithmetic on the chances of many things at once, each of which belongs to a group, such as its photo."""

import math

import numpy as np
from numpy.typing import NDArray

from scenestore.features import Floats

Places = NDArray[np.intp]


def sigmoid(logits: Floats) -> Floats:
    return 1 / (1 + np.exp(-logits.clip(-50, 50)))


def logit(chances: Floats) -> Floats:
    chances = chances.clip(1e-9, 1 - 1e-6)
    return np.log(chances / (1 - chances))


def best_of(groups: Places, chances: Floats, size: int) -> Floats:
    """Each group's highest chance; zero for an empty group."""
    best = np.zeros(size, np.float32)
    np.maximum.at(best, groups, chances.astype(np.float32, copy=False))
    return best


def any_of(groups: Places, chances: Floats, size: int) -> Floats:
    """Each group's chance that at least one of its things is there, if they are independent."""
    with np.errstate(divide="ignore"):
        return -np.expm1(np.bincount(groups, np.log1p(-chances.clip(max=1)), size)).astype(np.float32)


def ranks(groups: Places, chances: Floats) -> Places:
    """Each thing's place in its group, where the likeliest is 0."""
    order = np.argsort(groups + (1 - chances.astype(float)) / 2, kind="stable")
    starts = np.flatnonzero(np.diff(groups[order], prepend=-1))
    found = np.empty(len(groups), np.intp)
    found[order] = np.arange(len(groups)) - np.repeat(starts, np.diff(starts, append=len(groups)))
    return found


def how_many(groups: Places, chances: Floats, size: int, fewest: float, most: float) -> Floats:
    """Each group's chance that from ``fewest`` to ``most`` of its things are there, if they are independent."""
    places = ranks(groups, chances)
    turns = int(places.max(initial=-1)) + 1
    # The last row stands for that many or more.
    last = int(min(fewest if math.isinf(most) else most + 1, turns + 1))
    counts = np.zeros((max(last, 1) + 1, size), np.float32)
    counts[0] = 1
    order = np.argsort(places.astype(np.int16), kind="stable")
    for turn in np.split(order, np.cumsum(np.bincount(places))[:-1]):
        before = counts[:, groups[turn]]
        moved = before[:-1] * chances[turn]
        before[:-1] -= moved
        before[1:] += moved
        counts[:, groups[turn]] = before
    return counts[[fewest <= count <= most for count in range(len(counts))]].sum(axis=0).clip(0, 1)


def pairs(first: Places, second: Places, size: int) -> tuple[Places, Places]:
    """Every place in ``first`` with every place in ``second`` that has the same group."""
    order, counts = np.argsort(second, kind="stable"), np.bincount(second, minlength=size)
    each = counts[first]
    ones = np.repeat(np.arange(len(first)), each)
    within = np.arange(len(ones)) - np.repeat(np.cumsum(each) - each, each)
    return ones, order[(np.cumsum(counts) - counts)[first][ones] + within]


def softmax(logits: Floats) -> Floats:
    """Along the last axis."""
    raised = np.exp(logits - logits.max(axis=-1, keepdims=True))
    return raised / raised.sum(axis=-1, keepdims=True)
