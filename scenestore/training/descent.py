"""The step of gradient descent that every network's training takes."""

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
