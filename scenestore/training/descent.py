"""Gradient descent: the step that every network's training takes, and the whole fit of a small model."""

from collections.abc import Callable

import torch
from torch import Tensor, nn


def descend(optimiser: torch.optim.Optimizer, loss: Tensor, clip: tuple[nn.Module, float] | None = None) -> float:
    """Take one step, and return the loss. ``clip`` is a module and the longest that its gradient may be."""
    optimiser.zero_grad()
    loss.backward()
    if clip:
        nn.utils.clip_grad_norm_(clip[0].parameters(), clip[1], foreach=True)
    optimiser.step()
    return loss.item()


def minimise(parameters: list[nn.Parameter], loss: Callable[[], Tensor]) -> None:
    optimiser = torch.optim.LBFGS(parameters, max_iter=400, line_search_fn="strong_wolfe")

    def step() -> Tensor:
        optimiser.zero_grad()
        (value := loss()).backward()
        return value

    optimiser.step(step)
