"""Train the ``refiner`` network to give a pasted thing back the light of the photo round it."""

import hashlib
from collections.abc import Callable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor

from scenestore.reasoning.networks.refiner import Refiner
from scenestore.training.checkpoints import Checkpoint
from scenestore.training.descent import descend
from scenestore.training.refiner.examples import Examples

# Chosen to train in minutes on one core, and not tuned.
EPOCHS, BATCH, WIDTHS = 30, 16, (64, 64, 48, 24, 12)
LEARNING_RATE, WEIGHT_DECAY, WARM_UP = 2e-3, 0.05, 0.05
# Photos are few, so each whole example is also seen in other light, by gains with this spread of their logarithms.
BRIGHTNESS, CAST = 0.15, 0.05
# Collages made of each photo when measuring.
DRAWS = 4


def errors(pictures: Tensor, masks: Tensor, truths: Tensor) -> Tensor:
    """Each picture's mean absolute error within its thing."""
    return (pictures - truths).abs().mean(1).sum((1, 2)) / masks.sum((1, 2, 3))


def train_refiner(examples: Examples, output: Path, epochs: int, seed: int, report: Callable[[str], None]) -> None:
    """Write the trained network to ``output``. A run that was stopped goes on from its last whole epoch."""
    count, data = len(examples.pictures), hashlib.sha256(np.stack(examples.pictures).tobytes()).hexdigest()[:16]
    settings = {"epochs": epochs, "seed": seed, "sources": examples.sources, "photos": count, "data": data}
    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network = Refiner(WIDTHS)
        optimiser = torch.optim.AdamW(network.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
        checkpoint = Checkpoint(output, settings, network=network, optimiser=optimiser)
        for epoch in range(checkpoint.resume(report), epochs):
            torch.manual_seed(seed + epoch)
            chance, losses = np.random.default_rng([seed, epoch]), []
            batches = np.array_split(chance.permutation(count), max(count // BATCH, 1))
            for step, places in enumerate(batches):
                progress = (epoch + step / len(batches)) / epochs
                optimiser.param_groups[0]["lr"] = LEARNING_RATE * min(0.1 + progress / WARM_UP, 1 - progress)
                _, *parts = examples.batch(places.tolist(), chance)
                pictures, masks, truths = (part.flip(3) if step % 2 == epoch % 2 else part for part in parts)
                gains = (
                    BRIGHTNESS * torch.randn(len(places), 1, 1, 1) + CAST * torch.randn(len(places), 3, 1, 1)
                ).exp()
                pictures, truths = (pictures * gains).clamp(max=1), (truths * gains).clamp(max=1)
                losses.append(descend(optimiser, errors(network(pictures, masks), masks, truths).mean()))
            checkpoint.keep(epoch + 1)
            report(f"epoch {epoch + 1} of {epochs}: error {255 * np.mean(losses):.2f} of 255")
    network.save(output, settings)
    checkpoint.remove()


def measure(examples: Examples, network: Refiner) -> dict[str, float]:
    """The mean error within the pasted thing, in levels of 255, by each way to blend."""
    chance, found = np.random.default_rng(0), []
    for place in range(len(examples.pictures)):
        pasted, plain, masks, truths = examples.batch([place] * DRAWS, chance)
        ways = pasted, plain, network(plain, masks).clamp(0, 1)
        found.append([255 * float(errors(pictures, masks, truths).mean()) for pictures in ways])
    unblended, blended, refined = np.array(found).T
    return {
        "photos": len(found),
        "unblended": float(unblended.mean()),
        "plain": float(blended.mean()),
        "refiner": float(refined.mean()),
        "margin": float(1.96 * (refined - blended).std() / np.sqrt(len(found))),
    }
