"""Trains all parts of the walker into one file, and measures them on the questions that training holds back."""

from collections import defaultdict
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import replace
from math import inf
from pathlib import Path
from statistics import fmean
from typing import Any, NamedTuple

import numpy as np
import torch

from scenestore.encoders.text import LabelEncoder, WordEncoder
from scenestore.features import Floats
from scenestore.reasoning.chances import sigmoid
from scenestore.reasoning.language import Language
from scenestore.reasoning.networks.trails import FAR, SIGHT, critic, policy
from scenestore.reasoning.networks.walker import SMALL_WORDS, load_walker
from scenestore.reasoning.walks.asking import understand
from scenestore.reasoning.walks.neighbours import Neighbours
from scenestore.scene import Scene
from scenestore.settings import Settings
from scenestore.store.connection import Graph
from scenestore.training.checkpoints import check_run
from scenestore.training.datasets import read_scenes
from scenestore.training.walker.examples import Line, lessons, read_questions
from scenestore.training.walker.generated import Generator
from scenestore.training.walker.lessons import Lesson, Teacher
from scenestore.training.walker.network import Run, WalkerNetwork
from scenestore.training.walker.policy import Walked, train_critic, train_policy, train_reader, walk, word_vectors
from scenestore.training.walker.ranker import evaluate_ranker, train_ranker
from scenestore.training.walker.scenes import Stage, starter_scenes

EPOCHS = 16
# The reader has five times the lessons of the other parts, and needs this share of their epochs.
READER_SHARE = 0.5
# Text similarity prefers a sure sight by this many cosines.
SURENESS = 0.3


class Sources(NamedTuple):
    """Files of questions and of scenes, the sources of questions to leave out, and the store whose facts are walked."""

    questions: Sequence[Path]
    scenes: Sequence[Path]
    excluded: Collection[str]
    graph: Graph
    settings: Settings
    language: Language

    def lines(self) -> list[Line]:
        return [line for line in read_questions(list(self.questions)) if line.source not in self.excluded]

    def teacher(self, seed: int) -> Teacher:
        scenes: list[Scene] = [*(scene for path in self.scenes for scene in read_scenes(path)), *starter_scenes()]
        return Teacher(Neighbours(self.graph, self.language, inf), Stage(scenes, self.language), seed)


def _lessons(teacher: Teacher, lines: list[Line]) -> list[Lesson]:
    return [*teacher.lessons(lines), *Generator(teacher)()]


def train_walker(
    sources: Sources, output: Path, epochs: int, reward_epochs: int, seed: int, report: Callable[[str], None]
) -> None:
    """A fifth of all questions are held back."""
    check_run(output, epochs, seed)
    lines, teacher, embed = sources.lines(), sources.teacher(seed), LabelEncoder(sources.settings)
    torch.manual_seed(seed)
    network = WalkerNetwork({name: lessons()[name] for name in SMALL_WORDS}, embed([""]).shape[1])
    files = [path.name for path in (*sources.questions, *sources.scenes)]
    settings = {"files": files, "lines": len(lines), "epochs": epochs, "reward_epochs": reward_epochs, "seed": seed}
    run = Run(network, output, settings, report)
    searches = train_ranker(network, lines, embed, run, epochs)

    taught = [lesson for lesson in _lessons(teacher, lines) if not lesson.held_back]
    report(f"Reading {len(taught):,} questions")
    vectors = word_vectors(taught, WordEncoder(sources.settings))
    train_reader(network, taught, vectors, run, round(READER_SHARE * epochs) or 1)
    report("Walking from their scenes")
    weights = network.arrays()
    walks = (walk(weights, *pair, teacher, sources.language) for pair in zip(taught, vectors, strict=True))
    walked = list(filter(None, walks))
    train_policy(network, walked, run, epochs, reward_epochs)
    train_critic(network, walked, run, epochs)
    run.finish({"searches": searches, "questions": len(taught), "walks": len(walked)})


def evaluate_walker(sources: Sources, network: Path) -> dict[str, dict[str, Any]]:
    """Figures in percent for each sort of held-back question."""
    lines, teacher, (weights, _) = sources.lines(), sources.teacher(0), load_walker(network)
    figures = evaluate_ranker(lines, network, LabelEncoder(sources.settings))
    held = [lesson for lesson in _lessons(teacher, lines) if lesson.held_back]
    scenes = [lesson.scene for lesson in held if lesson.scene]
    found: dict[str, list[dict[str, dict[str, float]]]] = defaultdict(list)
    for place, (lesson, vectors) in enumerate(
        zip(held, word_vectors(held, WordEncoder(sources.settings)), strict=True)
    ):
        kinds = understand(weights, lesson.words, vectors.astype(np.float32)).kinds
        row = {"network": {"kind": float(max(kinds, key=kinds.__getitem__) == lesson.kind)}}
        if lesson.scene:
            elsewhere = replace(lesson, scene=scenes[place * 7 % len(scenes)])
            own, other = (walk(weights, one, vectors, teacher, sources.language) for one in (lesson, elsewhere))
            row["network"] |= _walk_figures(weights, own)
            row |= {
                "text similarity": {"first": _by_similarity(own)},
                "on another scene": _walk_figures(weights, other),
            }
        found[_sort(lesson)].append(row)
    for sort, rows in found.items():
        figures[sort] = {"questions": len(rows)} | {
            method: {name: round(100 * fmean(row[method][name] for row in rows), 1) for name in names}
            for method, names in rows[0].items()
        }
    return figures


def _sort(lesson: Lesson) -> str:
    if lesson.sort == "file":
        return "photo questions of the file"
    if lesson.scene:
        return "generated photo questions"
    return "about what is visible" if lesson.kind == "visible" else "checks and lists"


def _walk_figures(weights: Mapping[str, Floats], one: Walked | None) -> dict[str, float]:
    if not one:
        return dict.fromkeys(("first", "fact", "chance"), 0)
    (place,), verdicts = one.trails.verdicts(policy(weights, one.trails.features), 1)
    chance = sigmoid(critic(weights, verdicts))[0]
    return {"first": float(one.rewards[place] == 1), "fact": float(one.gold[place[0]].any()), "chance": float(chance)}


def _by_similarity(one: Walked | None) -> float:
    """The walk whose far end is nearest to the question. It is told which end answers."""
    if not one:
        return 0
    best = np.argmax([trail.cosine + SURENESS * trail.pointing.sight.chance for trail in one.trails.trails])
    return float(one.rewards[best, FAR if one.lesson.is_far else SIGHT] == 1)
