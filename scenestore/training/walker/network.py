"""The walker's weights in torch, and the loop that fits each of its parts."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import torch
from torch import nn

from scenestore.reasoning.networks import trails, walker
from scenestore.reasoning.networks.weights import SavedNetwork
from scenestore.training.checkpoints import Checkpoint
from scenestore.training.descent import descend

WIDTH, READER_WIDTH, POLICY_WIDTH, CRITIC_WIDTH = 48, 128, 64, 24
LEARNING_RATE, WEIGHT_DECAY = 4e-3, 0.05
# Without dropout, the question's vector lets the ranker learn its few questions by heart.
DROPOUT = 0.5


class WalkerNetwork(SavedNetwork):
    """Calling it runs the ranker. The other parts are functions of ``weights``, in ``networks.trails``."""

    NAME = walker.NAME

    def __init__(self, small_words: dict[str, list[str]], text_width: int) -> None:
        super().__init__()
        self.settings = {"small_words": small_words, "text_width": text_width}
        shapes = {
            "relation": (len(small_words["frame"]) + text_width, len(walker.RELATIONS)),
            "first": (2 * walker.FEATURES + len(walker.RELATIONS) + 1, WIDTH),
            "second": (WIDTH, WIDTH),
            "own": (WIDTH, WIDTH),
            "rivals": (WIDTH, WIDTH),
            "score": (WIDTH, 1),
            "word": (text_width, READER_WIDTH),
            "phrase": (3 * READER_WIDTH, READER_WIDTH),
            "whole": (3 * READER_WIDTH, READER_WIDTH),
            "context": (READER_WIDTH, READER_WIDTH),
            "role": (READER_WIDTH, len(trails.ROLES)),
            "kind": (READER_WIDTH, len(trails.KINDS)),
            "step": (READER_WIDTH, trails.STEPS),
            "far": (READER_WIDTH, 1),
            "trail": (2 * trails.FEATURES + trails.STEPS, POLICY_WIDTH),
            "choice": (POLICY_WIDTH, POLICY_WIDTH),
            "end": (POLICY_WIDTH, len(trails.ENDS)),
            "verdict": (trails.FEATURES + len(trails.ENDS) + trails.VERDICT_FEATURES, CRITIC_WIDTH),
            "right": (CRITIC_WIDTH, 1),
        }
        for name, (inputs, outputs) in shapes.items():
            self.register_parameter(name, nn.Parameter(torch.randn(inputs, outputs) / inputs**0.5))
            self.register_parameter(f"{name}_bias", nn.Parameter(torch.zeros(outputs)))

    @property
    def weights(self) -> dict[str, nn.Parameter]:
        return dict(self.named_parameters())

    def arrays(self) -> dict[str, Any]:
        return {name: weight.detach().numpy() for name, weight in self.weights.items()}

    def forward(self, features: torch.Tensor, relations: torch.Tensor, question: torch.Tensor) -> torch.Tensor:
        frame, vector = question.tensor_split([-self.settings["text_width"]], -1)
        question = torch.cat([frame, nn.functional.dropout(vector, DROPOUT, self.training)], -1)
        return walker.logits(self.weights, features, relations, question, torch)


class Run:
    """One training of a network, part after part. ``settings`` tell it from another, and hold its seed."""

    def __init__(
        self, network: WalkerNetwork, output: Path, settings: dict[str, Any], report: Callable[[str], None]
    ) -> None:
        self._network, self._output, self._settings = network, output, settings
        self.seed, self.report = settings["seed"], report
        self._checkpoints: list[Checkpoint] = []

    def fit(
        self,
        part: str,
        epochs: int,
        batches: Callable[[], Sequence[torch.Tensor]],
        loss: Callable[[torch.Tensor], torch.Tensor],
        rate: float = LEARNING_RATE,
    ) -> None:
        """Only the weights that ``loss`` depends on change."""
        optimiser = torch.optim.AdamW(self._network.parameters(), rate, weight_decay=WEIGHT_DECAY)
        beside = self._output.with_name(f"{self._output.name}.{part}")
        checkpoint = Checkpoint(beside, self._settings, network=self._network, optimiser=optimiser)
        for epoch in range(checkpoint.resume(self.report), epochs):
            optimiser.param_groups[0]["lr"] = rate * (1 - epoch / epochs)
            torch.manual_seed(self.seed + epoch)
            losses = [descend(optimiser, loss(batch)) for batch in batches()]
            checkpoint.keep(epoch + 1)
            self.report(f"{part}, epoch {epoch + 1} of {epochs}: loss {sum(losses) / len(losses):.3f}")
        self._checkpoints += [checkpoint] if epochs else []

    def finish(self, counts: dict[str, int]) -> None:
        self._network.save(self._output, self._settings | counts)
        for checkpoint in self._checkpoints:
            checkpoint.remove()
