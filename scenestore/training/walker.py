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
from scenestore.reasoning.networks.walker import FEATURES, RELATIONS, Wording, load_walker, logits
from scenestore.reasoning.networks.weights import SavedNetwork
from scenestore.scene import LIKELY
from scenestore.training.checkpoints import Checkpoint, check_run
from scenestore.training.walker_examples import Example, examples, lessons, questions
from scenestore.vocabulary import shipped

EPOCHS, BATCH, WIDTH = 24, 64, 48
LEARNING_RATE, WEIGHT_DECAY = 4e-3, 0.05
# The model-written questions are few, and the only ones that are worded as freely as a user's.
WEIGHTS = {"things": 6.0, "goals": 4.0, "generated": 1.0, "fvqa": 0.5}
# Scales the sum over a question's candidates to about the size of the ranking loss.
CHANCE_SHARE = 0.25
CUT_OFFS = np.arange(0.3, 1, 0.025)


class WalkerNetwork(SavedNetwork):
    NAME = walker.NAME

    def __init__(self, frame: list[str], particles: list[str], text_width: int) -> None:
        super().__init__()
        self.settings = {"frame": frame, "particles": particles, "text_width": text_width}
        shapes = {
            "relation": (len(frame) + text_width, len(RELATIONS)),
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
        return logits(dict(self.named_parameters()), features, relations, question, torch)


def train_walker(
    files: list[Path], output: Path, embed: TextEncoder, epochs: int, seed: int, report: Callable[[str], None]
) -> None:
    """``files`` hold questions with their facts, as FVQA's do. A fifth of all questions are held back."""
    check_run(output, epochs, seed)
    wording = Wording(embed, lessons()["frame"], lessons()["particles"])
    asked = [one for one in questions(files, wording, seed) if not one.held_back]
    report(f"Describing the paths of {len(asked):,} questions")
    found = list(examples(asked, wording))
    inputs = [torch.from_numpy(np.stack(field)) for field in zip(*(one.candidates for one in found), strict=True)]
    targets = torch.from_numpy(np.stack([one.targets for one in found]))
    weights = torch.tensor([WEIGHTS[one.kind] for one in asked])
    # FVQA names one right fact among several, so it teaches the order of paths and not their chances.
    complete = torch.tensor([one.kind != "fvqa" for one in asked])

    torch.manual_seed(seed)
    network = WalkerNetwork(lessons()["frame"], lessons()["particles"], embed([""]).shape[1])
    optimiser = torch.optim.AdamW(network.parameters(), LEARNING_RATE, weight_decay=WEIGHT_DECAY)
    training = {"files": [path.name for path in files], "questions": len(asked), "epochs": epochs, "seed": seed}
    checkpoint = Checkpoint(output, training, network=network, optimiser=optimiser)
    for epoch in range(checkpoint.resume(report), epochs):
        optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - epoch / epochs)
        total = 0.0
        for batch in torch.randperm(len(found), generator=torch.Generator().manual_seed(seed + epoch)).split(BATCH):
            losses = _losses(network(*(field[batch] for field in inputs)), targets[batch], complete[batch])
            loss = (losses * weights[batch]).mean()
            optimiser.zero_grad()
            loss.backward()
            optimiser.step()
            total += loss.item() * len(batch)
        checkpoint.keep(epoch + 1)
        report(f"epoch {epoch + 1} of {epochs}: loss {total / len(found):.3f}")
    network.save(output, training)
    checkpoint.remove()


def _losses(scores: torch.Tensor, targets: torch.Tensor, complete: torch.Tensor) -> torch.Tensor:
    chances = nn.functional.binary_cross_entropy_with_logits(scores, targets, reduction="none").sum(1)
    right = (targets > 0).float()
    order = -((scores.softmax(1) * torch.where(complete[:, None], targets, right)).sum(1) + 1e-6).log()
    return CHANCE_SHARE * chances * complete + order * right.amax(1)


def evaluate_walker(files: list[Path], network: Path, embed: TextEncoder) -> dict[str, dict[str, Any]]:
    """Figures in percent for each kind of held-back question. The baseline gets its best cut-off on those same ones."""
    weights, settings = load_walker(network)
    wording = Wording(embed, settings["frame"], settings["particles"])
    found = list(examples([one for one in questions(files, wording, None) if one.held_back], wording))
    figures = {}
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
    """How often the best path is right, and the F1 of the answers listed, where listing none for none is right."""
    pairs = list(zip(found, scores, strict=True))
    first = [one.targets[own.argmax()] > 0 for one, own in pairs if one.asked.right]
    figures = {"first": np.mean(first)} if first else {}
    if found[0].asked.kind != "fvqa":
        figures["F1"] = max(np.mean([_f1(one, own, cut_off) for one, own in pairs]) for cut_off in cut_offs)
    return {name: round(100 * float(value), 1) for name, value in figures.items()}


def _f1(example: Example, scores: Floats, cut_off: float) -> float:
    reach, right = example.asked.ends.reach, example.asked.right
    if example.asked.kind == "goals":
        # Only the best wording is followed.
        return float(example.targets[scores.argmax()] > 0 if scores.max() >= cut_off else not right)
    ends = [end for end, score in zip(example.near, scores, strict=True) if score >= cut_off]
    listed, right = {word for end in ends for word, _ in reach.paths(end)}, right & shipped().words.keys()
    return 2 * len(listed & right) / (len(listed) + len(right)) if listed or right else 1.0
