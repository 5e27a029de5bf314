"""Trains the parser's tagger on real phrases and generated searches."""

import random
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from itertools import islice
from pathlib import Path

import numpy as np
import torch

from scenestore.encoders.text import WordEncoder
from scenestore.errors import InputError
from scenestore.features import Floats
from scenestore.reasoning.networks.parser import ParserNetwork
from scenestore.reasoning.ontology import Ontology
from scenestore.reasoning.parsing.tagger import Mark, Marker, Tag
from scenestore.training.checkpoints import check_run
from scenestore.training.lines import read_records
from scenestore.training.parser.phrases import tag_record
from scenestore.training.parser.sentences import Tagged, generate
from scenestore.training.tagging import encoded, fit_tagger, known_words
from scenestore.vocabulary import Vocabulary

EPOCHS = 5
SENTENCES = 100_000
# Real phrases are short and much alike, so they get at most this share of the sentences.
REAL_SHARE = 0.2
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

    marker = Marker(vocabulary, ontology)
    groups = encoded(
        encode, [(one.words, _marks(one, marker, chance), np.array(one.tags)[:, None]) for one in examples]
    )
    counts = Counter(word for example in (*real, *examples) for word in example.words if word.isalpha())
    torch.manual_seed(seed)
    network = ParserNetwork(groups[0][0].shape[-1], known_words(counts))
    run = {"real": len(real), "sentences": sentences, "words": counts.total(), "epochs": epochs, "seed": seed}
    fit_tagger(network, groups, [len(Tag)], output, run, report)


def _marks(example: Tagged, marker: Marker, chance: random.Random) -> Floats:
    marked, tags, draw = marker(example.words), np.array(example.tags), chance.random()
    if draw < OWN_WORDS:
        for tag, mark in ((Tag.THING, Mark.NAME), (Tag.MORE, Mark.LATER_IN_NAME), (Tag.LINK, Mark.PREDICATE)):
            marked[tags == tag, mark] = 1
    return marked * (draw < 1 - NO_WORDS)
