"""Photo-level label mAP of what is stored: the seen objects alone, and with each method's guesses."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from torch import Tensor

from scenestore.reasoning.context import Chooser, Context
from scenestore.scene import LIKELY
from scenestore.training.context.examples import FEWEST_MEETINGS, Labels, Photo

RESAMPLES = 1000


def mean_average_precision(scores: np.ndarray, truths: np.ndarray, weights: np.ndarray) -> np.ndarray:
    """In percent, over the labels of [photo, label] that have a photo, for each row of ``weights`` [R, photo].

    Photos of equal score are taken together, so their order gives nothing away.
    """
    precisions, labels = np.zeros((2, len(weights)))
    for score, truth in zip(scores.T, truths.T, strict=True):
        at_least = score[:, None] >= score[truth]
        own = weights[:, truth]
        precision = own @ at_least[truth] / (weights @ at_least).clip(min=1)
        precisions += (own * precision).sum(axis=1) / own.sum(axis=1).clip(min=1)
        labels += own.any(axis=1)
    return 100 * precisions / labels.clip(min=1)


def cooccurrence(training: Labels, named: Tensor, seen: Tensor, choose: Chooser) -> Tensor:
    """The baseline's guesses [B, V]: the best of a seen word's score times the share of its scenes with the word."""
    both, first = training.meetings()
    given = both / (first + FEWEST_MEETINGS)
    guessed = torch.zeros_like(named)
    for row, scores in enumerate(named):
        for word, chance in choose((scores[:, None] * given).amax(0), seen[row]).items():
            guessed[row, word] = chance
    return guessed


def measure(photos: Sequence[Photo], context: Context, training: Labels | None) -> dict[str, Any]:
    """Each method's mAP, its lift with a 95% interval over photos, and how its likely guesses fare."""
    words = context.words
    labels = Labels((("", photo.truth) for photo in photos), words)
    clues, used = words.clues([photo.seen for photo in photos]), labels.used[0]
    methods = {"co-occurrence": cooccurrence(training, clues.named, clues.seen, context.choose)} if training else {}
    for name, sees in (("graph alone", False), ("context", True)):
        methods[name] = torch.zeros_like(clues.seen)
        for row, photo in enumerate(photos):
            for guess in context(photo.seen, photo.fits if sees else None):
                methods[name][row, words.index[guess.name]] = guess.score

    # The first row takes each photo once, and the others are the bootstrap's.
    drawn = np.random.default_rng(0).multinomial(len(photos), np.full(len(photos), 1 / len(photos)), RESAMPLES)
    weights = np.vstack([np.ones(len(photos)), drawn])

    def figure(guessed: Tensor) -> np.ndarray:
        scores = torch.maximum(clues.seen, words.broadened(guessed))
        return mean_average_precision(scores[:, used].numpy(), labels.shown[:, used].numpy(), weights)

    alone = figure(clues.seen)
    figures: dict[str, Any] = {}
    for name, guessed in methods.items():
        lifts, likely = figure(guessed) - alone, (guessed >= LIKELY) & used
        figures[name] = {
            "mAP": round(float(alone[0] + lifts[0]), 2),
            "lift": round(float(lifts[0]), 2),
            "interval": np.percentile(lifts[1:], [2.5, 97.5]).round(2).tolist(),
            "guesses": int(guessed.count_nonzero()),
            "likely": int(likely.sum()),
            "likely and labelled": int((likely & labels.shown).sum()),
        }
    return {
        "photos": len(photos),
        "labels": int(used.sum()),
        "seen alone": round(float(alone[0]), 2),
        "methods": figures,
    }
