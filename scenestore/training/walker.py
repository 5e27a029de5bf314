"""Trains the walker network, and measures it beside plain text similarity."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import numpy as np
import torch
from torch import nn

from scenestore.encoders.text import TextEncoder
from scenestore.features import Floats
from scenestore.reasoning.chances import sigmoid
from scenestore.reasoning.networks import walker
from scenestore.reasoning.networks.walker import FEATURES, RELATIONS, SMALL_WORDS, Wording, load_walker, logits
from scenestore.reasoning.networks.weights import SavedNetwork
from scenestore.scene import LIKELY
from scenestore.training.checkpoints import Checkpoint, check_run
from scenestore.training.descent import descend
from scenestore.training.walker_examples import Example, examples, lessons, questions

EPOCHS, BATCH, WIDTH = 16, 64, 48
LEARNING_RATE, WEIGHT_DECAY = 4e-3, 0.05
# The model-written questions are few, and the only ones that are worded as freely as a user's.
WEIGHTS = {"things": 8.0, "goals": 4.0, "generated": 1.0, "fvqa": 0.5}
# Without dropout, the question's vector lets the network learn its few questions by heart.
DROPOUT = 0.5
NEVER = -1e4
CUT_OFFS = np.arange(0.3, 1, 0.025)


class WalkerNetwork(SavedNetwork):
    NAME = walker.NAME

    def __init__(self, small_words: dict[str, list[str]], text_width: int) -> None:
        super().__init__()
        self.settings = {"small_words": small_words, "text_width": text_width}
        shapes = {
            "relation": (len(small_words["frame"]) + text_width, len(RELATIONS)),
            "first": (2 * FEATURES + len(RELATIONS) + 1, WIDTH),
            "second": (WIDTH, WIDTH),
            "own": (WIDTH, WIDTH),
            "rivals": (WIDTH, WIDTH),
            "score": (WIDTH, 1),
        }
        for name, (inputs, outputs) in shapes.items():
            self.register_parameter(name, nn.Parameter(torch.randn(inputs, outputs) / inputs**0.5))
            self.register_parameter(f"{name}_bias", nn.Parameter(torch.zeros(outputs)))

    def forward(self, features: torch.Tensor, relations: torch.Tensor, question: torch.Tensor) -> torch.Tensor:
        frame, vector = question.tensor_split([-self.settings["text_width"]], -1)
        question = torch.cat([frame, nn.functional.dropout(vector, DROPOUT, self.training)], -1)
        return logits(dict(self.named_parameters()), features, relations, question, torch)


def train_walker(
    files: list[Path], output: Path, embed: TextEncoder, epochs: int, seed: int, report: Callable[[str], None]
) -> None:
    """``files`` hold questions with their facts, as FVQA's do. A fifth of all questions are held back."""
    check_run(output, epochs, seed)
    small_words = {name: lessons()[name] for name in SMALL_WORDS}
    wording = Wording(embed, small_words)
    asked = [one for one in questions(files, wording, seed) if not one.held_back]
    report(f"Describing the paths of {len(asked):,} questions")
    found = list(examples(asked, wording))
    inputs = [torch.from_numpy(np.stack(field)) for field in zip(*(one.candidates for one in found), strict=True)]

    torch.manual_seed(seed)
    network = WalkerNetwork(small_words, embed([""]).shape[1])
    optimiser = torch.optim.AdamW(network.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY)
    training = {"files": [path.name for path in files], "questions": len(asked), "epochs": epochs, "seed": seed}
    checkpoint = Checkpoint(output, training, network=network, optimiser=optimiser)
    for epoch in range(checkpoint.resume(report), epochs):
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - epoch / epochs)
        torch.manual_seed(seed + epoch)
        total = 0.0
        for batch in torch.randperm(len(found)).split(BATCH):
            loss = _losses(network(*(field[batch] for field in inputs)), [found[place] for place in batch]).mean()
            total += descend(optimiser, loss) * len(batch)
        checkpoint.keep(epoch + 1)
        report(f"epoch {epoch + 1} of {epochs}: loss {total / len(found):.3f}")
    network.save(output, training)
    checkpoint.remove()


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


def evaluate_walker(files: list[Path], network: Path, embed: TextEncoder) -> dict[str, dict[str, Any]]:
    """Figures in percent for each kind of held-back question. The baseline gets its best cut-off on those same ones."""
    weights, settings = load_walker(network)
    wording = Wording(embed, settings["small_words"])
    found = list(examples([one for one in questions(files, wording, None) if one.held_back], wording))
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
