"""Train the ``painter`` network on scenes with boxes. It needs no photos."""

import hashlib
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor

from scenestore.features import Floats
from scenestore.painting.inputs import GRAPH_FEATURES, NODE_FEATURES, Graphs, Spelling
from scenestore.reasoning.chances import Places, pairs
from scenestore.reasoning.language import Language
from scenestore.reasoning.networks.painter import PainterNetwork
from scenestore.reasoning.networks.relations import Embed
from scenestore.reasoning.networks.witness import WITNESS
from scenestore.training.checkpoints import Checkpoint, check_run
from scenestore.training.descent import descend
from scenestore.training.painter.examples import Examples, lesson

# Chosen to train in five minutes on one core, and not tuned.
EPOCHS, BATCH, WIDTH, ROUNDS = 28, 96, 64, 4
LEARNING_RATE, WEIGHT_DECAY, WARM_UP, DROPOUT = 4e-3, 0.05, 0.03, 0.1
# Overlap alone gives no gradient to a box that misses, so the distance of the corners counts too.
DISTANCE_WEIGHT = 0.3
# What it costs when more than this share of a box lies in another of the same name. It is a little less than a layout
# allows, so that the network spreads equal things itself, as suits their kind.
CROWDED, CROWDING_WEIGHT = 0.6, 0.3


def train_painter(
    files: Sequence[Path],
    output: Path,
    *,
    embed: Embed,
    language: Language,
    excluded: Collection[str] = (),
    epochs: int = EPOCHS,
    seed: int = 0,
    report: Callable[[str], None] = lambda _: None,
) -> None:
    """Write the trained network to ``output``. A run that was stopped goes on from its last whole epoch."""
    check_run(output, epochs, seed)
    examples = Examples(files, excluded, Spelling(language))
    vectors = torch.tensor(embed(list(examples.words))).float()
    report(f"{len(examples.scenes):,} scenes from {', '.join(examples.sources)}")
    data = hashlib.sha256(b"".join(part.tobytes() for part in (*examples.all, vectors.numpy()))).hexdigest()[:16]
    settings = {"epochs": epochs, "seed": seed, "sources": examples.sources, "data": data}

    # Several threads add up the gradients of a gather in no fixed order, and equal runs should give equal files.
    with torch.random.fork_rng(devices=[]), threadpool_limits(1):
        torch.manual_seed(seed)
        usual = examples.usual(language.vocabulary.words)
        network = PainterNetwork(vectors.size(1), (NODE_FEATURES, GRAPH_FEATURES), WIDTH, ROUNDS, usual, DROPOUT)
        network.witness = torch.tensor(embed([WITNESS])[0])
        optimiser = torch.optim.AdamW(network.parameters(), betas=(0.9, 0.98), weight_decay=WEIGHT_DECAY, fused=True)
        checkpoint = Checkpoint(output, settings, network=network, optimiser=optimiser)
        for epoch in range(checkpoint.resume(report), epochs):
            torch.manual_seed(seed + epoch)
            random = np.random.default_rng([seed, epoch])
            losses, batches = [], examples.epoch(BATCH, random)
            for step, scenes in enumerate(batches):
                progress = (epoch + step / len(batches)) / epochs
                optimiser.param_groups[0]["lr"] = LEARNING_RATE * min(0.1 + progress / WARM_UP, 1 - progress)
                graphs, truths = lesson(scenes, random)
                is_asked = torch.tensor(np.isnan(graphs.boxes[:, 0]))
                boxes = predict(network, vectors, graphs, random.random(len(truths)))
                loss = _misses(boxes, torch.tensor(truths))[is_asked].sum()
                loss = (loss + _crowding(boxes[is_asked], graphs.kinds()[is_asked.numpy()])) / len(truths)
                losses.append(descend(optimiser, loss, clip=(network, 1.0)))
            checkpoint.keep(epoch + 1)
            report(f"epoch {epoch + 1} of {epochs}: loss {np.mean(losses):.3f}")
    network.save(output, settings)
    checkpoint.remove()


def predict(network: PainterNetwork, vectors: Tensor, graphs: Graphs, lots: Floats) -> Tensor:
    """Only the words that the batch has go through the network."""
    attributes, edges = graphs.attributes.copy(), graphs.edges.copy()
    words = np.unique(np.concatenate([graphs.names, attributes[:, 1], edges[:, 1]]))
    attributes[:, 1], edges[:, 1] = words.searchsorted(attributes[:, 1]), words.searchsorted(edges[:, 1])
    inputs = words.searchsorted(graphs.names), graphs.batch, attributes, edges, *graphs.features(lots)
    return network(vectors[words], *map(torch.from_numpy, inputs))


def _areas(ours: Tensor, theirs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
    """Of each pair: the first, the second, and what they share."""
    shared = (ours[:, 2:].minimum(theirs[:, 2:]) - ours[:, :2].maximum(theirs[:, :2])).clamp(min=0).prod(1)
    return (ours[:, 2:] - ours[:, :2]).prod(1), (theirs[:, 2:] - theirs[:, :2]).prod(1), shared


def _misses(boxes: Tensor, truths: Tensor) -> Tensor:
    ours, theirs, shared = _areas(boxes, truths)
    return 1 - shared / (ours + theirs - shared + 1e-8) + DISTANCE_WEIGHT * (boxes - truths).abs().mean(1)


def _crowding(boxes: Tensor, kinds: Places) -> Tensor:
    ones, others = pairs(kinds, kinds, kinds.max(initial=0) + 1)
    ours, theirs, shared = _areas(boxes[ones[ones < others]], boxes[others[ones < others]])
    return CROWDING_WEIGHT * (shared / (ours.minimum(theirs) + 1e-8) - CROWDED).relu().sum()
