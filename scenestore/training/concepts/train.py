"""Train the ``concepts`` network on facts, and on the triples that scenes show."""

import hashlib
import math
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import torch
from torch import Tensor
from torch.nn.functional import cross_entropy, softplus

from scenestore.reasoning.concepts import JUDGED
from scenestore.reasoning.networks.concepts import ConceptNetwork
from scenestore.reasoning.networks.relations import Embed
from scenestore.training.checkpoints import Checkpoint, check_run
from scenestore.training.concepts.examples import GROUP, Batch, ConceptExamples, judged
from scenestore.training.concepts.word_table import build_table
from scenestore.training.descent import descend
from scenestore.training.relations.metrics import Triple
from scenestore.vocabulary import shipped

# From short runs. A larger network would remember the junk among the facts, and weigh too slowly.
EPOCHS = 12
HIDDEN, RANK = 160, 64
LEARNING_RATE, WEIGHT_DECAY, WARM_UP, DROPOUT = 4e-3, 0.05, 0.04, 0.15
POPULARITY_WEIGHT, PREDICATE_WEIGHT = 0.5, 0.5
# All the false facts that stand against a true one count as this many.
NOISE = 8


def _contrast(true: Tensor, noise: Tensor) -> Tensor:
    """Noise-contrastive loss, under which a score becomes the log of how much likelier it is than noise."""
    return softplus(math.log(NOISE) - true).mean() + NOISE * softplus(noise - math.log(NOISE)).mean()


def _loss(network: ConceptNetwork, batch: Batch, names: Tensor, predicates: Tensor) -> Tensor:
    facts, triples, any_names = map(torch.from_numpy, batch)
    kinds = facts[:, 0, 1]
    (heads, _), (tails, popularity) = network(names[facts[..., 0]]), network(names[facts[..., 2]])
    scores = network.associations(heads, kinds, tails)
    others = scores.masked_fill(torch.eye(GROUP, dtype=torch.bool), -math.inf)
    loss = _contrast(scores.diagonal(dim1=1, dim2=2), others)
    if len(groups := torch.nonzero(kinds < len(JUDGED))[:, 0]):
        of_any = network(names[any_names])[1][:, kinds[groups]]
        loss += POPULARITY_WEIGHT * _contrast(popularity[groups, :, kinds[groups]], of_any)
    if len(triples):
        subjects, objects = network(names[triples[:, ::2].T])[0]
        loss += PREDICATE_WEIGHT * cross_entropy(network.predicates(subjects, objects, predicates), triples[:, 1])
    return loss


def train_concepts(
    facts: Iterable[Triple],
    output: Path,
    *,
    trusted: Iterable[Triple],
    seen: Iterable[Triple] = (),
    said: Iterable[Triple] = (),
    embed: Embed,
    pieces: Iterable[str],
    epochs: int = EPOCHS,
    seed: int = 0,
    report: Callable[[str], None] = lambda _: None,
) -> None:
    """Write the trained network to ``output``. A run that was stopped goes on from its last whole epoch.

    ``trusted`` facts are known to be sensible. ``seen`` and ``said`` are the triples of scenes and of phrases.
    ``pieces`` are those of the tokeniser of the model behind ``embed``.
    """
    check_run(output, epochs, seed)
    trusted = judged(trusted)
    examples = ConceptExamples(facts, trusted, seen, said)
    report(f"{len(examples.rows):,} facts and triples about {len(examples.names):,} names")
    table = build_table(examples.words, examples.akin, pieces, embed, shipped())
    names, predicates = (torch.from_numpy(table(texts)) for texts in (examples.names, examples.predicates))
    digest = hashlib.sha256(b"".join(array.tobytes() for array in (examples.rows, names.numpy(), predicates.numpy())))
    settings = {"epochs": epochs, "seed": seed, "data": digest.hexdigest()[:16]}
    ends = [[[fact[end] for fact in trusted if fact[1] == kind] for end in (0, 2)] for kind in JUDGED]

    with torch.random.fork_rng(devices=[]):
        torch.manual_seed(seed)
        network = ConceptNetwork(list(table.entries), ends, examples.unseen, names.size(1), HIDDEN, RANK, DROPOUT)
        network.table = torch.from_numpy(table.rows)
        optimiser = torch.optim.AdamW(network.parameters(), weight_decay=WEIGHT_DECAY, fused=True)
        checkpoint = Checkpoint(output, settings, network=network, optimiser=optimiser)
        for epoch in range(checkpoint.resume(report), epochs):
            torch.manual_seed(seed + epoch)
            losses = []
            for share, batch in examples.epoch(np.random.default_rng([seed, epoch])):
                progress = (epoch + share) / epochs
                optimiser.param_groups[0]["lr"] = LEARNING_RATE * min(0.1 + progress / WARM_UP, 1 - progress)
                loss = _loss(network, batch, names, predicates)
                losses.append(descend(optimiser, loss))
            checkpoint.keep(epoch + 1)
            report(f"epoch {epoch + 1} of {epochs}: loss {np.mean(losses):.3f}")

    network.save(output, settings)
    checkpoint.remove()
