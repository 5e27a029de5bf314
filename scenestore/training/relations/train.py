"""Train the ``relations`` network on scene lines."""

import hashlib
from collections.abc import Callable, Collection, Sequence
from pathlib import Path

import numpy as np
import torch
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

from scenestore.reasoning.networks.pyg import Data
from scenestore.reasoning.networks.relations import (
    SAMPLE_PAIRS,
    Embed,
    Reading,
    RelationNetwork,
    embed_predicates,
)
from scenestore.reasoning.networks.witness import WITNESS
from scenestore.reasoning.ontology import Ontology
from scenestore.training.checkpoints import Checkpoint, check_run
from scenestore.training.descent import descend
from scenestore.training.lines import sourced_scenes
from scenestore.training.relations.examples import Examples
from scenestore.vocabulary import Vocabulary, shipped

# From short runs on held-back scenes, where recall changed little with any of them.
EPOCHS = 40
WIDTH, BLOCKS = 96, 2
LEARNING_RATE, WEIGHT_DECAY, WARM_UP, DROPOUT = 3e-3, 0.3, 0.04, 0.2
HOLDS_WEIGHT = 0.3
HABIT_PENALTY = 1e-3
# A source that never uses a word says little against it; but with no push at all, a word learnt only on people
# would score anything on other pairs.
UNUSED_WORD_WEIGHT = 0.03


class Objective(nn.Module):
    """The loss of both heads. Sources differ in their words and in how much they label, and are allowed to.

    The largest source is the reference level of these offsets, which are dropped after training.
    """

    def __init__(self, network: RelationNetwork, examples: Examples, embed: Embed) -> None:
        super().__init__()
        self.network = network
        self.said_words = embed_predicates(examples.said_words, embed)
        self.holds_words = embed_predicates(examples.holds_words, embed)
        self.said_weights = examples.uses("said", len(self.said_words)).float().clamp(min=UNUSED_WORD_WEIGHT)
        self.holds_weights = examples.uses("holds", len(self.holds_words)).float().clamp(min=UNUSED_WORD_WEIGHT)
        self.thoroughness = nn.Parameter(torch.zeros(len(examples.sources) - 1, 2))
        self.habits = nn.Parameter(torch.zeros(len(examples.sources) - 1, len(self.said_words)))

    def forward(self, graph: Data) -> Tensor:
        edges = self.network(graph)
        offsets = _with_reference(self.thoroughness)[graph.source]
        said = self._said(self.network.said(edges), offsets[:, 0], graph)
        holds = self._holds(self.network.holds(edges), offsets[:, 1], graph)
        return (said + HOLDS_WEIGHT * holds) / max(1, len(graph.said)) + HABIT_PENALTY * self.habits.square().sum()

    def _said(self, reading: Reading, offsets: Tensor, graph: Data) -> Tensor:
        """A softmax over the source's words and "no label", so relatedness depends on which words there are."""
        habits = (_with_reference(self.habits) + self.said_weights.log()).T
        sources = nn.functional.one_hot(graph.source, habits.size(1))
        keys = torch.cat([self.network.said.keys(self.said_words), habits.T])
        logits = torch.cat([reading.queries, sources], dim=1) @ keys
        level = reading.relatedness + offsets
        edge, word = graph.said.T
        chosen = (logits[edge, word] + level[edge]) / torch.bincount(edge)[edge]
        return (nn.functional.softplus(logits.logsumexp(1) + level) * graph.is_own).sum() - chosen.sum()

    def _holds(self, reading: Reading, offsets: Tensor, graph: Data) -> Tensor:
        """Whether a pair is related, either way round; and if it is, which predicates hold."""
        truth = torch.zeros(len(offsets), len(self.holds_words))
        truth[graph.holds[:, 0], graph.holds[:, 1]] = 1
        related = truth.any(1) | truth.any(1)[graph.reverse]
        logits = reading.queries[related] @ self.network.holds.keys(self.holds_words)
        weights = self.holds_weights[graph.source[related]]
        relatedness = binary_cross_entropy_with_logits(reading.relatedness + offsets, related.float(), reduction="sum")
        return relatedness + binary_cross_entropy_with_logits(logits, truth[related], weights, reduction="sum")


def _with_reference(offsets: Tensor) -> Tensor:
    return nn.functional.pad(offsets, (0, 0, 1, 0))


def train_relations(
    files: Sequence[Path],
    output: Path,
    *,
    embed: Embed,
    ontology: Ontology | None,
    exclude_sources: Collection[str] = (),
    epochs: int = EPOCHS,
    seed: int = 0,
    report: Callable[[str], None] = lambda _: None,
    vocabulary: Vocabulary | None = None,
) -> None:
    """Write the trained network to ``output``. A run that was stopped goes on from its last whole epoch."""
    check_run(output, epochs, seed)
    scenes = ((source, scene) for source, scene in sourced_scenes(files) if source not in exclude_sources)
    examples = Examples(scenes, embed, ontology, vocabulary or shipped())
    report(f"{len(examples.scenes):,} scenes with relations, from: {', '.join(examples.sources)}")
    settings = {"epochs": epochs, "seed": seed, "sources": examples.sources, "data": _digest(examples)}

    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network = RelationNetwork(examples.names.size(1) // 2, WIDTH, BLOCKS, DROPOUT)
        objective = Objective(network, examples, embed)
        matrices = [weights for weights in network.parameters() if weights.dim() > 1]
        others = [weights for weights in objective.parameters() if all(weights is not m for m in matrices)]
        groups = [{"params": matrices, "weight_decay": WEIGHT_DECAY}, {"params": others, "weight_decay": 0.0}]
        optimiser = torch.optim.AdamW(groups, betas=(0.9, 0.98), fused=True)

        checkpoint = Checkpoint(output, settings, objective=objective, optimiser=optimiser)
        for epoch in range(checkpoint.resume(report), epochs):
            torch.manual_seed(seed + epoch)
            losses = []
            for share, graph in examples.epoch(np.random.default_rng([seed, epoch])):
                progress = (epoch + share) / epochs
                for group in optimiser.param_groups:
                    group["lr"] = LEARNING_RATE * min(0.1 + progress / WARM_UP, 1 - progress)
                loss = objective(graph)
                losses.append(descend(optimiser, loss, clip=(objective, 1.0)))
            checkpoint.keep(epoch + 1)
            report(f"epoch {epoch + 1} of {epochs}: loss {np.mean(losses):.3f}")

    network.sample_queries = _sample_queries(network.eval(), examples, seed)
    network.witness = torch.tensor(embed([WITNESS])[0])
    network.save(output, settings)
    checkpoint.remove()


def _digest(examples: Examples) -> str:
    digest = hashlib.sha256(repr((examples.said_words, examples.holds_words)).encode())
    digest.update(examples.names.numpy().tobytes())
    for scene in examples.scenes:
        for array in (scene.names, scene.boxes, scene.said, scene.holds):
            digest.update(array.tobytes())
    return digest.hexdigest()[:16]


@torch.no_grad()
def _sample_queries(network: RelationNetwork, examples: Examples, seed: int) -> Tensor:
    found: list[Tensor] = []
    for _, graph in examples.epoch(np.random.default_rng(seed)):
        found.append(network.said(network(graph)[graph.said[:, 0]]).queries)
        if sum(map(len, found)) >= 16 * SAMPLE_PAIRS:
            break
    queries = torch.cat(found)
    return queries[torch.linspace(0, len(queries) - 1, SAMPLE_PAIRS).long()]
