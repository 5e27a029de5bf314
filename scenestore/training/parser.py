"""Trains the parser's tagger on real phrases and generated searches."""

import random
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import simplemma
import torch
from torch.nn.functional import cross_entropy

from scenestore.encoders.text import WordEncoder
from scenestore.errors import InputError
from scenestore.features import Floats
from scenestore.reasoning.networks.parser import ParserNetwork
from scenestore.reasoning.ontology import Ontology
from scenestore.reasoning.parsing.tagger import Mark, Marker, Tag
from scenestore.training.checkpoints import Checkpoint, check_run
from scenestore.training.descent import descend
from scenestore.training.parser_phrases import read_records, tag_record
from scenestore.training.parser_sentences import Tagged, generate
from scenestore.vocabulary import Vocabulary

EPOCHS = 5
SENTENCES = 100_000
# Real phrases are short and much alike, so they get at most this share of the sentences.
REAL_SHARE = 0.2
BATCH = 64
LEARNING_RATE = 4e-3
# How often a sentence is marked as if all its names and predicates were the user's own, or as if none were known.
OWN_WORDS, NO_WORDS = 0.15, 0.1


def train_parser(
    files: Sequence[Path],
    output: Path,
    *,
    encode: WordEncoder,
    vocabulary: Vocabulary,
    ontology: Ontology,
    exclude_sources: Collection[str] = (),
    sentences: int = SENTENCES,
    epochs: int = EPOCHS,
    seed: int = 0,
    report: Callable[[str], None] = print,
) -> None:
    check_run(output, epochs, seed)
    chance = random.Random(seed)
    records = [
        record
        for path in files
        for record in read_records(path)
        if record.get("source") not in exclude_sources and record.get("split", "train") == "train"
    ]
    real = list(dict.fromkeys(filter(None, (tag_record(record, vocabulary) for record in records))))
    if files and not real:
        raise InputError(f"No line of {files[0]} can be tagged. Give phrases with a 'text' and its 'graph'.")
    examples = chance.sample(real, min(len(real), int(sentences * REAL_SHARE)))
    report(f"{len(real):,} real sentences can be tagged; {len(examples):,} are used, of {sentences:,} in all")
    examples += islice(generate(vocabulary, ontology, real, seed), sentences - len(examples))

    by_length, marker = defaultdict(list), Marker(vocabulary, ontology)
    for index, vectors in encode([example.words for example in examples]):
        marked = _marks(examples[index], marker, chance)
        by_length[len(vectors)].append((vectors.astype(np.float16), marked, np.array(examples[index].tags)))
    groups = [[torch.from_numpy(np.stack(part)) for part in zip(*rows, strict=True)] for rows in by_length.values()]

    counts = Counter(word for example in (*real, *examples) for word in example.words if word.isalpha())
    words = [word for word, count in counts.most_common() if count > 2 and simplemma.is_known(word, lang="en")]
    torch.manual_seed(seed)
    network = ParserNetwork(groups[0][0].shape[-1], " ".join(words))
    optimiser = torch.optim.AdamW(network.parameters(), LEARNING_RATE, fused=True)
    run = {"real": len(real), "sentences": sentences, "words": counts.total(), "epochs": epochs, "seed": seed}
    checkpoint = Checkpoint(output, run, network=network, optimiser=optimiser)
    for epoch in range(checkpoint.resume(report), epochs):
        torch.manual_seed(seed + epoch)
        batches = [(group, rows) for group in groups for rows in torch.randperm(len(group[0])).split(BATCH)]
        right = 0
        for step, place in enumerate(torch.randperm(len(batches)).tolist()):
            group, rows = batches[place]
            inputs, known, tags = (part[rows] for part in group)
            optimiser.param_groups[0]["lr"] = LEARNING_RATE * (1 - (epoch + step / len(batches)) / epochs)
            logits = network(inputs.float(), known)
            descend(optimiser, cross_entropy(logits.transpose(1, 2), tags, reduction="sum") / BATCH, clip=(network, 1))
            right += int((logits.argmax(-1) == tags).all(-1).sum())
        checkpoint.keep(epoch + 1)
        report(f"epoch {epoch + 1} of {epochs}: {right / sentences:.1%} of the sentences tagged right")
    network.save(output, run)
    checkpoint.remove()


def _marks(example: Tagged, marker: Marker, chance: random.Random) -> Floats:
    marked, tags, draw = marker(example.words), np.array(example.tags), chance.random()
    if draw < OWN_WORDS:
        for tag, mark in ((Tag.THING, Mark.NAME), (Tag.MORE, Mark.LATER_IN_NAME), (Tag.LINK, Mark.PREDICATE)):
            marked[tags == tag, mark] = 1
    return marked * (draw < 1 - NO_WORDS)
