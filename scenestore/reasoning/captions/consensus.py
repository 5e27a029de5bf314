"""How alike captions are, by CIDEr-D (Vedantam et al. 2015)."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence

import numpy as np

from scenestore.features import Floats
from scenestore.vocabulary import split_words

LONGEST_GRAM = 4
LENGTH_SIGMA = 6


def grams(text: str) -> Counter[str]:
    words = split_words(text)
    sizes = range(1, LONGEST_GRAM + 1)
    return Counter(" ".join(words[at : at + size]) for size in sizes for at in range(len(words) - size + 1))


def shares(photos: Sequence[Iterable[str]]) -> dict[str, float]:
    """For each n-gram, the share of the photos that have it in a caption."""
    counts = Counter(gram for captions in photos for gram in {gram for text in captions for gram in grams(text)})
    return {gram: count / len(photos) for gram, count in counts.items()}


def agreement(texts: Sequence[str], references: Sequence[str], common: Mapping[str, float], rare: float) -> Floats:
    """CIDEr-D, from 0 to 10: [texts, references]. An n-gram that ``common`` lacks has the share ``rare``."""
    counted = [grams(text) for text in (*texts, *references)]
    total = np.zeros((len(texts), len(references)), np.float32)
    for spaces in range(LONGEST_GRAM):
        columns: dict[str, int] = {}
        cells = [
            (row, columns.setdefault(gram, len(columns)), -count * math.log(common.get(gram, rare)))
            for row, own in enumerate(counted)
            for gram, count in own.items()
            if gram.count(" ") == spaces
        ]
        weights = np.zeros((len(counted), len(columns)), np.float32)
        for row, column, weight in cells:
            weights[row, column] = weight
        norms, theirs = np.linalg.norm(weights, axis=1).clip(1e-9), weights[len(texts) :]
        for row, ours in enumerate(weights[: len(texts)]):
            shared = theirs[:, ours > 0]
            total[row] += (np.minimum(ours[ours > 0], shared) * shared).sum(axis=1) / norms[row] / norms[len(texts) :]
    lengths = np.array([len(split_words(text)) for text in (*texts, *references)])
    gaps = lengths[: len(texts), None] - lengths[len(texts) :]
    return 10 / LONGEST_GRAM * total * np.exp(-(gaps**2) / (2 * LENGTH_SIGMA**2))
