"""Trains the part of the walker that ranks paths for search, and measures it beside plain text similarity."""

from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from scenestore.encoders.text import TextEncoder
from scenestore.features import Floats
from scenestore.reasoning.chances import sigmoid
from scenestore.reasoning.networks.walker import Wording, load_walker, logits
from scenestore.scene import LIKELY
from scenestore.training.walker.examples import Example, Line, examples, questions
from scenestore.training.walker.network import Run, WalkerNetwork

BATCH = 64
# The model-written questions are few, and the only ones that are worded as freely as a user's.
WEIGHTS = {"things": 8.0, "goals": 4.0, "generated": 1.0, "fvqa": 0.5}
NEVER = -1e4
CUT_OFFS = np.arange(0.3, 1, 0.025)


def train_ranker(network: WalkerNetwork, lines: list[Line], embed: TextEncoder, run: Run, epochs: int) -> int:
    """Returns how many questions it learned from."""
    wording = Wording(embed, network.settings["small_words"])
    asked = [one for one in questions(lines, wording, run.seed) if not one.held_back]
    run.report(f"Describing the paths of {len(asked):,} searches")
    found = list(examples(asked, wording))
    inputs = [torch.from_numpy(np.stack(field)) for field in zip(*(one.candidates for one in found), strict=True)]

    def loss(batch: torch.Tensor) -> torch.Tensor:
        return _losses(network(*(field[batch] for field in inputs)), [found[place] for place in batch]).mean()

    run.fit("ranker", epochs, lambda: torch.randperm(len(found)).split(BATCH), loss)
    return len(asked)


def _padded(found: list[Example], field: str) -> torch.Tensor:
    return nn.utils.rnn.pad_sequence([torch.from_numpy(getattr(one, field)) for one in found], batch_first=True)


def _losses(scores: torch.Tensor, found: list[Example]) -> torch.Tensor:
    """An answer scores as its best path does, so a loose path gets no credit for what a close one finds."""
    reached, right, sizes = (_padded(found, field) for field in ("reached", "right", "sizes"))
    best = scores[:, None].masked_fill(~reached, NEVER).amax(2)
    # FVQA names one right answer among several, so its other answers are only ranked lower, and not called wrong.
    complete = torch.tensor([one.asked.kind != "fvqa" for one in found])
    counts = sizes.sqrt() * (right | complete[:, None])
    chances = nn.functional.binary_cross_entropy_with_logits(best, right.float(), counts, reduction="none").sum(1)
    order = best.logsumexp(1) - best.masked_fill(~right, NEVER).logsumexp(1)
    losses = chances / (1 + (counts * right).sum(1)).sqrt() + right.any(1) * order
    return losses * torch.tensor([WEIGHTS[one.asked.kind] for one in found])


def evaluate_ranker(lines: list[Line], network: Path, embed: TextEncoder) -> dict[str, dict[str, Any]]:
    """Figures in percent for each kind of held-back question. The baseline gets its best cut-off on those same ones."""
    weights, settings = load_walker(network)
    wording = Wording(embed, settings["small_words"])
    found = list(examples([one for one in questions(lines, wording, None) if one.held_back], wording))
    figures: dict[str, dict[str, Any]] = {}
    for kind in dict.fromkeys(one.asked.kind for one in found):
        own = [one for one in found if one.asked.kind == kind]
        learned = [sigmoid(logits(weights, *one.candidates)) for one in own]
        # The first feature is the cosine of the question and the concept.
        cosines = [one.candidates.features[:, 0] for one in own]
        figures[kind] = {
            "questions": len(own),
            "network": _figures(own, learned, [LIKELY]),
            "text similarity": _figures(own, cosines, CUT_OFFS.tolist()),
        }
    return figures


def _figures(found: list[Example], scores: list[Floats], cut_offs: Sequence[float]) -> dict[str, float]:
    """How often the best answer is right, and the F1 of the answers listed, where listing none for none is right."""
    pairs = [(one, np.where(one.reached, own, -1).max(axis=1)) for one, own in zip(found, scores, strict=True)]
    tops = [(one, best == best.max()) for one, best in pairs if one.asked.right]
    first = [np.average(one.right[top], weights=one.sizes[top]) for one, top in tops]
    figures = {"first": np.mean(first)} if first else {}
    if found[0].asked.kind != "fvqa":
        figures["F1"] = max(np.mean([_f1(one, best, cut_off) for one, best in pairs]) for cut_off in cut_offs)
    return {name: round(100 * float(value), 1) for name, value in figures.items()}


def _f1(example: Example, best: Floats, cut_off: float) -> float:
    listed, wanted = best >= cut_off, len(example.asked.right)
    if not wanted:
        return float(not listed.any())
    if example.asked.kind == "goals":
        # Only the best outcome is followed.
        return float((listed & example.right)[best.argmax()])
    return 2 * example.sizes[listed & example.right].sum() / (example.sizes[listed].sum() + wanted)
