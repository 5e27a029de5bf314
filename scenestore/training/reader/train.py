"""Trains the reader on questions with programs, on generated ones, and on those that it should leave alone."""

import random
from collections import Counter
from collections.abc import Callable, Iterator, Mapping, Sequence
from itertools import islice
from pathlib import Path
from typing import Any

import numpy as np
import torch
from inflection import pluralize

from scenestore.encoders.text import WordEncoder
from scenestore.reasoning.answers.question import Kind, Part, terms
from scenestore.reasoning.answers.reader import MOST_WORDS, question_words
from scenestore.reasoning.language import Language
from scenestore.reasoning.networks.parser import ReaderNetwork
from scenestore.reasoning.parsing.tagger import Marker
from scenestore.settings import Settings
from scenestore.training.checkpoints import check_run
from scenestore.training.grammars import labelled, sentences
from scenestore.training.lines import read_records
from scenestore.training.parser.sentences import listed_words
from scenestore.training.reader.programs import Aligner, Labelled, aspect_values
from scenestore.training.tagging import UNLABELLED, encoded, fit_tagger, known_words
from scenestore.vocabulary import DATA, attribute_table

EPOCHS = 9
GENERATED = 11_000
# Of each of the two sorts that it should leave alone: those with a fact, and those that start as ``beyond`` lists.
LEFT_ALONE = 1_200
# A word is a filler once it has been passed over this often, and mostly is.
FILLER_TIMES, FILLER_SHARE = 3, 0.3


def examples_of(
    records: Sequence[Mapping[str, Any]], language: Language, generated: int, chance: random.Random
) -> tuple[list[Labelled], dict[str, list[str]]]:
    """The labelled questions, and each aspect's values."""
    programs = [record for record in records if "program" in record]
    aspects = aspect_values([record["program"] for record in programs])
    for group in attribute_table()["group"]:
        name = group["name"].replace("colour", "color")
        aspects[name] = sorted({*aspects.get(name, ()), *group["values"]})
    values = sorted({value for listed in aspects.values() for value in listed})
    align = Aligner(language.vocabulary, set(values), [record["program"] for record in programs])
    real = list(dict.fromkeys(filter(None, (align(record["question"], record["program"]) for record in programs))))

    beyond = tuple(f"{start} " for start in terms()["beyond"])
    others = []
    for is_beyond in (lambda record: "fact" in record, lambda record: record["question"].lower().startswith(beyond)):
        texts = sorted({record["question"] for record in records if "program" not in record and is_beyond(record)})
        others += chance.sample(texts, min(len(texts), LEFT_ALONE))
    examples = [*real, *islice(_generate(language, real, values, chance), generated)]
    examples += [Labelled(tuple(question_words(text)), None, Kind.OTHER) for text in others]
    examples = [example for example in examples if 0 < len(example.words) <= MOST_WORDS]
    asked = sorted({example.aspect for example in examples} | aspects.keys())
    return examples, {aspect: aspects.get(aspect, []) for aspect in asked}


def _generate(language: Language, real: list[Labelled], values: list[str], chance: random.Random) -> Iterator[Labelled]:
    nouns = sorted({"thing"} | {word for one in real for word, part in _pairs(one) if part == Part.NAME1})
    lists = {"any_value": values, "any_noun": nouns, "any_nouns": [pluralize(noun) for noun in nouns]}
    for text in sentences(
        DATA / "questions.toml", listed_words(language.vocabulary, language.ontology) | lists, chance
    ):
        (kind, aspect, *words), (_, _, *parts), _ = zip(*labelled(text), strict=True)
        yield Labelled(tuple(words), tuple(Part[part] for part in parts), Kind[kind], aspect)


def _pairs(example: Labelled) -> Iterator[tuple[str, Part]]:
    return zip(example.words, example.parts or (), strict=False)


def train_reader(
    files: Sequence[Path],
    output: Path,
    settings: Settings,
    generated: int = GENERATED,
    epochs: int = EPOCHS,
    seed: int = 0,
    report: Callable[[str], None] = print,
) -> None:
    check_run(output, epochs, seed)
    language, encode = Language(settings), WordEncoder(settings)
    records = [record for path in files for record in read_records(path) if "question" in record]
    examples, aspects = examples_of(records, language, generated, random.Random(seed))
    report(f"{len(examples):,} questions, of which {generated:,} are generated")

    def labels(example: Labelled) -> Any:
        whole = (example.kind, list(aspects).index(example.aspect))
        return np.array([(part, *whole) for part in example.parts or [UNLABELLED] * len(example.words)])

    mark = Marker(language.vocabulary, language.ontology)
    groups = encoded(encode, [(example.words, mark(example.words), labels(example)) for example in examples])
    counts = Counter(word for example in examples for word, _ in _pairs(example))
    passed = Counter(word for example in examples for word, part in _pairs(example) if part == Part.SKIP)
    fillers = [word for word, times in passed.items() if times >= max(FILLER_TIMES, FILLER_SHARE * counts[word])]
    # Small words that are mostly links are passed over too.
    fillers += [word for word, times in passed.items() if times >= 10 * FILLER_TIMES and len(word) <= len("with")]
    torch.manual_seed(seed)
    network = ReaderNetwork(groups[0][0].shape[-1], known_words(counts), aspects, " ".join(sorted(set(fillers))))
    run = {"sentences": len(examples), "generated": generated, "epochs": epochs, "seed": seed}
    fit_tagger(network, groups, [len(Part), len(Kind), len(aspects)], output, run, report)
