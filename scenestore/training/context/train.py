"""Train the ``context`` network: its search on scenes without photos, and then its judges on real photos."""

import hashlib
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor
from torch.nn.functional import binary_cross_entropy, binary_cross_entropy_with_logits

from scenestore.reasoning.networks.context import EVIDENCE, ContextNetwork, Search, evidence, is_open
from scenestore.reasoning.networks.context_graph import Clues, WordGraph, Words
from scenestore.reasoning.networks.pyg import scatter
from scenestore.reasoning.networks.relations import Embed
from scenestore.reasoning.networks.witness import WITNESS
from scenestore.scene import Scene
from scenestore.training.checkpoints import Checkpoint, check_run
from scenestore.training.context.examples import Labels, Photo, Simulator
from scenestore.training.descent import descend, minimise
from scenestore.vocabulary import Vocabulary

# Chosen to train in minutes on one core, and not tuned.
EPOCHS, BATCH, WIDTH = 6, 32, 48
LEARNING_RATE, WEIGHT_DECAY, WARM_UP, DROPOUT = 5e-3, 0.05, 0.03, 0.1
# Expanding a word that is not in the photo is worth this share of expanding one that is: the paper's discount.
DISCOUNT = 0.3
IMPORTANCE_WEIGHT = 0.1
JUDGE_PENALTY = 0.5
# The share of true things taken to be named in partly labelled photos. It is nearer 0.6, but with that figure a sixth
# of the likely guesses on 48 training photos were judged wrong by looking, and the lower scores most often.
LABELLED = 0.8


def train_context(
    scenes: Sequence[tuple[str, Scene]],
    complete: Sequence[Photo],
    partial: Sequence[Photo],
    output: Path,
    *,
    embed: Embed,
    vocabulary: Vocabulary,
    epochs: int = EPOCHS,
    seed: int = 0,
    report: Callable[[str], None] = lambda _: None,
) -> None:
    """Write the trained network to ``output``. A run that was stopped goes on from its last whole epoch.

    ``scenes`` come with their sources and need no photos. ``complete`` photos have every instance of their words
    labelled, and ``partial`` ones some things of any word.
    """
    check_run(output, epochs, seed)
    words, photos = Words(vocabulary), [*complete, *partial]
    labels, truths = Labels(scenes, words), Labels(((photo.source, photo.truth) for photo in photos), words)
    is_complete = truths.used[truths.sources[: len(complete)].unique()].any(0)
    real, counted = words.clues([photo.seen for photo in photos]), labels.counted(is_complete)
    graph, simulate = WordGraph(words, embed, counted), Simulator(real, truths, is_complete)
    report(f"{len(scenes):,} scenes from {', '.join(labels.source_names)}; {len(photos):,} photos")
    data = _digest(labels.shown, labels.sources, truths.shown, *real, graph.vectors, graph.features)
    settings = {"epochs": epochs, "seed": seed, "sources": labels.source_names, "data": data}

    # Several threads add up the gradients of a gather in no fixed order, and equal runs should give equal files.
    with torch.random.fork_rng(devices=[]), threadpool_limits(1):
        torch.manual_seed(seed)
        network = ContextNetwork(graph.vectors.size(1), WIDTH, counted.words, len(counted.pairs), DROPOUT)
        _, network.rates, network.complete, network.pairs, network.strengths = counted
        network.witness = torch.tensor(embed([WITNESS])[0])
        optimiser = torch.optim.AdamW(network.parameters(), betas=(0.9, 0.98), weight_decay=WEIGHT_DECAY, fused=True)
        checkpoint = Checkpoint(output, settings, network=network, optimiser=optimiser)
        usual = labels.source_rates().logit()
        for epoch in range(checkpoint.resume(report), epochs):
            torch.manual_seed(seed + epoch)
            losses, batches = [], torch.randperm(len(scenes)).split(BATCH)
            for step, rows in enumerate(batches):
                progress = (epoch + step / len(batches)) / epochs
                optimiser.param_groups[0]["lr"] = LEARNING_RATE * min(0.1 + progress / WARM_UP, 1 - progress)
                shown, used = labels.shown[rows], labels.used[labels.sources[rows]]
                clues = simulate(shown, used)
                search = network(graph, network.meanings(graph), clues)
                loss = _word_loss(search, shown, used, usual[labels.sources[rows]])
                loss = (loss + IMPORTANCE_WEIGHT * _importance_loss(search, graph, clues, shown & used)) / len(rows)
                losses.append(descend(optimiser, loss, clip=(network, 5.0)))
            checkpoint.keep(epoch + 1)
            report(f"epoch {epoch + 1} of {epochs}: loss {np.mean(losses):.3f}")

    fits = torch.tensor(np.stack([photo.fits for photo in photos])).float()
    _fit_judges(network.eval(), graph, real, fits, truths.shown, torch.arange(len(photos)) < len(complete))
    network.save(output, settings)
    checkpoint.remove()


def _word_loss(search: Search, shown: Tensor, used: Tensor, usual: Tensor) -> Tensor:
    """Sources differ in how often they name a word, so the network learns only the lift over their own odds."""
    cell = search.photos, search.words
    logits = usual[cell] + search.lifts
    return binary_cross_entropy_with_logits(logits, shown[cell].float(), used[cell].float(), reduction="sum")


def _importance_loss(search: Search, graph: WordGraph, clues: Clues, shown: Tensor) -> Tensor:
    """A word is worth expanding if it is in the photo and its neighbours were missed, the rare ones above all."""
    missed = shown * (1 - clues.seen) * -graph.rates.log()
    is_there = shown | (clues.depicted > 0)
    photos, words = (column[: len(search.importances[-1])] for column in (search.photos, search.words))
    owners, links = graph.edges_of(words)
    gains = scatter(missed[photos[owners], graph.targets[links]], owners, dim_size=len(words))
    worth = (gains + 1) / (gains + 5) * torch.where(is_there[photos, words], 1, DISCOUNT)
    losses = [binary_cross_entropy_with_logits(one, worth[: len(one)], reduction="sum") for one in search.importances]
    return torch.stack(losses).sum()


def _fit_judges(
    network: ContextNetwork, graph: WordGraph, real: Clues, fits: Tensor, shown: Tensor, is_complete: Tensor
) -> None:
    """Make chances of the search's lifts, on the words that the detectors were not sure of in real photos."""
    parts = []
    with torch.no_grad():
        meanings = network.meanings(graph)
        for rows in torch.arange(len(shown)).split(BATCH):
            clues = Clues(*(scores[rows] for scores in real))
            search = network(graph, meanings, clues)
            photos, words = rows[search.photos], search.words
            complete = graph.complete[words]
            is_case = is_open(real.seen[photos, words], complete) & (complete | ~is_complete[photos])
            is_case &= torch.isin(words, graph.words.nameable)
            columns = evidence(graph, clues, search, fits[rows]), complete, shown[photos, words], is_complete[photos]
            parts.append([column[is_case] for column in columns])
    cases, complete, truths, is_sure = map(torch.cat, zip(*parts, strict=True))
    labelled = torch.where(is_sure, 1, LABELLED)

    def loss() -> Tensor:
        chances = torch.stack([network.judge(given, complete) for given in (cases[:, :EVIDENCE], cases)])
        misfit = binary_cross_entropy(chances * labelled, truths.float().expand_as(chances), reduction="sum")
        return misfit + JUDGE_PENALTY * sum(weights.square().sum() for weights in network.judges.parameters())

    minimise(list(network.judges.parameters()), loss)


def _digest(*tensors: Tensor) -> str:
    digest = hashlib.sha256()
    for tensor in tensors:
        digest.update(tensor.numpy().tobytes())
    return digest.hexdigest()[:16]
