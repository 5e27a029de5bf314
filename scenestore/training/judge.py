"""Fits the judge on questions about stored photos, and measures answers beside the image model alone."""

import json
import re
from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import Any

import numpy as np

from scenestore.errors import InputError
from scenestore.features import Floats
from scenestore.reasoning.answers.answerer import OPINIONS, Answerer
from scenestore.reasoning.answers.guess import Photo
from scenestore.reasoning.answers.judge import MEASURES
from scenestore.reasoning.chances import softmax
from scenestore.reasoning.query import grammar
from scenestore.training.lines import read_records
from scenestore.training.reader.programs import argument
from scenestore.vocabulary import lemmas, stems

Record = Mapping[str, Any]
# The candidates' measures, and how right each is.
Example = tuple[Floats, Floats]
PENALTY, STEPS, STEP = 0.002, 1500, 0.03
# Of ten raw votes, three make an answer right (Goyal et al. 2017).
VOTERS, VOTES = 10, 3


def read_questions(files: Sequence[Path], exclude_sources: Collection[str] = ()) -> list[Record]:
    """Those of one photo come together, so that it is encoded once."""
    records = [record for path in files for record in read_records(path) if record.get("source") not in exclude_sources]
    if not records or not all({"image", "question", "answers"} <= record.keys() for record in records):
        raise InputError(f"Each line of {files[0]} needs an 'image', a 'question' and its 'answers'.")
    return sorted(records, key=lambda record: record["image"])


def _form(answer: str) -> str:
    numbers = grammar()["numbers"]
    words = re.sub(r"\b(a|an|the)\b", "", answer.lower()).split()
    return stems(" ".join(str(numbers.index(word)) if word in numbers else word for word in words))


def rightness(record: Record, answer: str) -> float:
    if "answer_scores" in record:
        return max((score for one, score in record["answer_scores"].items() if _form(one) == _form(answer)), default=0)
    same = sum(_form(one) == _form(answer) for one in record["answers"])
    return min(1, same / (VOTES if len(record["answers"]) == VOTERS else 1))


def examples(
    records: Sequence[Record], usual: Mapping[str, int], answerer: Answerer, photo_of: Callable[[str], Photo]
) -> Iterator[tuple[str, Example]]:
    for record in records:
        photo = photo_of(record["image"])
        case, opinion = answerer.case(record["question"], photo), answerer.opinion(record["question"], photo)
        case = case._replace(usual=usual)
        if own := case.candidates():
            yield "alone", (case.measures(own), np.array([rightness(record, answer) for answer in own]))
        if opinion and (answers := case.candidates([answer for answer, _ in opinion.best(OPINIONS)])):
            measures = case.measures(answers, opinion.chances(answers).tolist(), answerer.caption(photo.scene))
            yield "together", (measures, np.array([rightness(record, answer) for answer in answers]))


def fit(examples: Sequence[Example]) -> Floats:
    """The weights under which the right answers, or none, are likeliest. The loss is convex, and this is Adam."""
    weights, mean, square = np.zeros((3, len(MEASURES)))
    widest = max(len(right) for _, right in examples)
    measures, wanted, logits = (
        np.zeros((len(examples), widest + 1, len(MEASURES))),
        *np.zeros((2, len(examples), widest + 1)),
    )
    for at, (rows, right) in enumerate(examples):
        measures[at, : len(right)], logits[at, len(right) : -1] = rows, -np.inf
        wanted[at, : len(right)] = right / max(right.sum(), 1)
        wanted[at, -1] = 1 - wanted[at].sum()
    for _ in range(STEPS):
        slope = (
            np.einsum("qa,qam->m", softmax(measures @ weights + logits) - wanted, measures) / len(examples)
            + PENALTY * weights
        )
        mean, square = 0.9 * mean + 0.1 * slope, 0.99 * square + 0.01 * slope**2
        weights = weights - STEP * mean / (np.sqrt(square) + 1e-4)
    return weights


def usual_names(files: Sequence[Path]) -> dict[str, int]:
    """How often the programs of some questions name each thing."""
    steps = (step for path in files for record in read_records(path) for step in record.get("program", ()))
    names = Counter(
        lemmas(name)
        for step in steps
        if step["operation"] in ("select", "relate", "verify rel", "choose name")
        for name in argument(step).partition(",")[0].split("|")
    )
    return {name: count for name, count in sorted(names.items()) if name and count > 1}


def train_judge(
    records: Sequence[Record],
    usual: Mapping[str, int],
    output: Path,
    answerer: Answerer,
    photo_of: Callable[[str], Photo],
) -> None:
    stages = defaultdict(list)
    for stage, example in examples(records, usual, answerer, photo_of):
        stages[stage].append(example)
    if len(stages) < 2:
        raise InputError("The judge needs questions that both the graph and the pixels answer. Ingest their photos.")
    weights = {stage: dict(zip(MEASURES, fit(found).round(3).tolist(), strict=True)) for stage, found in stages.items()}
    output.write_text(json.dumps({**weights, "usual": usual}) + "\n")


def evaluate_answers(
    files: Sequence[Path], answerer: Answerer, photo_of: Callable[[str], Photo], baseline: bool
) -> dict[str, dict[str, float]]:
    """For each source and for some groups of answers: their number, and the percent right of ours and the pixels'."""
    groups: dict[str, dict[str, list[float]]] = defaultdict(lambda: defaultdict(list))
    for record in read_questions(files):
        photo, text = photo_of(record["image"]), record["question"]
        answer, opinion = answerer(text, photo), answerer.opinion(text, photo) if baseline else None
        for name in (record.get("source", "all"), f"by {answer.method}", "sure" if answer.sure else "cannot tell"):
            groups[name]["scenestore"].append(rightness(record, answer.answer))
            if opinion:
                groups[name]["pixels"].append(rightness(record, opinion.best(1)[0][0]))
        if choices := record.get("choices"):
            right = choices[record["correct_choice"]]
            groups["multiple choice"]["scenestore"].append(answerer(text, photo, choices).answer == right)
            if opinion:
                groups["multiple choice"]["pixels"].append(choices[opinion.chances(choices).argmax()] == right)
    return {
        name: {
            "questions": len(group["scenestore"]),
            **{by: round(100 * fmean(found), 1) for by, found in group.items()},
        }
        for name, group in sorted(groups.items())
    }
