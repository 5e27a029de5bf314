"""The training loop of the networks that label the words of a sentence."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path

import numpy as np
import simplemma
import torch
from numpy.typing import NDArray
from torch import Tensor
from torch.nn.functional import cross_entropy

from scenestore.encoders.text import WordEncoder
from scenestore.features import Floats
from scenestore.reasoning.networks.parser import ParserNetwork
from scenestore.training.checkpoints import Checkpoint
from scenestore.training.descent import descend

BATCH = 64
LEARNING_RATE = 4e-3
# A label that is not known, and so not learned from.
UNLABELLED = -100


def encoded(
    encode: WordEncoder, examples: Sequence[tuple[Sequence[str], Floats, NDArray[np.int_]]]
) -> list[list[Tensor]]:
    """From words, marks and labels ``[words, heads]`` to vectors, marks and labels, stacked by length."""
    by_length = defaultdict(list)
    for index, vectors in encode([words for words, *_ in examples]):
        by_length[len(vectors)].append((vectors.astype(np.float16), *examples[index][1:]))
    return [[torch.from_numpy(np.stack(part)) for part in zip(*rows, strict=True)] for rows in by_length.values()]


def known_words(counts: Counter[str]) -> str:
    """The words that typos are mended to."""
    return " ".join(word for word, count in counts.most_common() if count > 2 and simplemma.is_known(word, lang="en"))


def fit_tagger(
    network: ParserNetwork,
    groups: list[list[Tensor]],
    heads: list[int],
    output: Path,
    run: dict[str, int],
    report: Callable[[str], None],
) -> None:
    """``heads`` are the numbers of labels that the network's outputs are split into."""
    optimiser = torch.optim.AdamW(network.parameters(), LEARNING_RATE, fused=True)
    checkpoint, epochs = Checkpoint(output, run, network=network, optimiser=optimiser), run["epochs"]
    for epoch in range(checkpoint.resume(report), epochs):
        torch.manual_seed(run["seed"] + epoch)
        batches = [(group, rows) for group in groups for rows in torch.randperm(len(group[0])).split(BATCH)]
        right = 0
        for step, place in enumerate(torch.randperm(len(batches)).tolist()):
            group, rows = batches[place]
            inputs, known, labels = (part[rows] for part in group)
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - (epoch + step / len(batches)) / epochs)
            pairs = list(zip(network(inputs.float(), known).split(heads, -1), labels.unbind(-1), strict=True))
            losses = [cross_entropy(logits.transpose(1, 2), wanted, reduction="sum") for logits, wanted in pairs]
            descend(optimiser, torch.stack(losses).sum() / BATCH, clip=(network, 1))
            logits, wanted = pairs[0]
            right += int(((logits.argmax(-1) == wanted) | (wanted == UNLABELLED)).all(-1).sum())
        checkpoint.keep(epoch + 1)
        report(f"epoch {epoch + 1} of {epochs}: {right / run['sentences']:.1%} of the sentences tagged right")
    network.save(output, run)
    checkpoint.remove()
