"""Puts questions to the chooser and the image models: to measure them, and to weigh them against each other."""

from collections import defaultdict
from collections.abc import Iterable, Mapping, Sequence
from functools import cache
from statistics import fmean
from typing import NamedTuple

import numpy as np
import torch

from scenestore.encoders.answering import PixelAnswers
from scenestore.encoders.text import PhotoTextEncoder
from scenestore.features import Floats
from scenestore.reasoning.answers.choice_graph import ChoiceGraph, ChoiceGraphs, read_facts
from scenestore.reasoning.answers.choices import UNFITTED, blend, image_cues, shipped_concepts
from scenestore.reasoning.answers.guess import Photo
from scenestore.reasoning.chances import softmax
from scenestore.reasoning.networks.chooser import ChooserNetwork
from scenestore.reasoning.reach import Edge
from scenestore.scene import Scene
from scenestore.settings import Settings
from scenestore.store.connection import Graph
from scenestore.training.chooser.lessons import BLANK
from scenestore.training.chooser.questions import Question
from scenestore.vocabulary import Vocabulary

# Pulls each weight of a blend towards zero, which keeps it finite where a few photos are all answered rightly.
PULL = 0.5
BLENDS = ("graph", "graph look", "graph pixels", "graph look pixels")
METHODS = {"no graph": "blind", "graph": "graph", "photo vector": "look", "BLIP": "pixels"}

Figures = dict[str, dict[str, float]]


class Example(NamedTuple):
    graph: ChoiceGraph
    right: int
    # The links that give the answer.
    support: list[int]


class Trial(NamedTuple):
    """A question, and each cue's score of each choice."""

    asked: Question
    cues: dict[str, Floats]


class Examiner:
    """Puts questions to a network and to the image models, with a store's facts."""

    def __init__(self, graph: Graph, settings: Settings, vocabulary: Vocabulary) -> None:
        self.concepts, self.vocabulary = shipped_concepts(settings), vocabulary
        self.pixels, self._photo_text = PixelAnswers(settings), PhotoTextEncoder(settings)
        self._about = cache(lambda name: read_facts(graph, [name]))
        self._graphs = ChoiceGraphs(self.concepts, vocabulary, self.facts)

    def facts(self, names: Sequence[str]) -> list[Edge]:
        return [fact for name in sorted(set(names)) for fact in self._about(name)]

    def example(self, asked: Question, scene: Scene, support: tuple[str, str] | None = None) -> Example:
        graph = self._graphs(asked.question, scene, asked.choices)
        ends = ((graph.nodes[link.source].name, graph.nodes[link.target].name) for link in graph.links)
        return Example(graph, asked.correct_choice, [row for row, names in enumerate(ends) if names == support])

    def trial(self, network: ChooserNetwork, asked: Question, photo: Photo) -> Trial:
        with torch.no_grad():
            blind, seeing = network([self.example(asked, scene).graph for scene in (BLANK, photo.scene)])
        opinion = self.pixels(photo.scene.id, photo.picture, asked.question) if photo.picture else None
        cues = {"blind": blind.logits.numpy(), "graph": seeing.logits.numpy()}
        return Trial(asked, cues | image_cues(photo, asked.choices, opinion, self._photo_text))

    def trials(
        self, network: ChooserNetwork, questions: Iterable[Question], photos: Mapping[str, Photo]
    ) -> list[Trial]:
        """Questions about one photo go together, so that BLIP looks at it once."""
        ordered = sorted(questions, key=lambda asked: asked.image)
        return [self.trial(network, asked, photos[asked.image]) for asked in ordered]


def fit_blends(trials: Sequence[Trial]) -> dict[str, list[float]]:
    """For each set of cues, the weights that make the right choices likeliest."""
    blends = {}
    for name in BLENDS:
        if usable := [trial for trial in trials if trial.cues.keys() >= set(name.split())]:
            blends[name] = _fit_blend(usable, name.split())
    return blends


def _fit_blend(trials: Sequence[Trial], names: list[str]) -> list[float]:
    """Newton's method, in units of each cue's unfitted weight."""
    units, weights = np.array([UNFITTED[name] for name in names]), np.zeros(len(names))
    tables = [np.column_stack([trial.cues[name] for name in names]) * units for trial in trials]
    for _ in range(20):
        slope, curve = -PULL * weights, PULL * np.eye(len(names))
        for trial, table in zip(trials, tables, strict=True):
            chances = softmax(table @ weights)
            centred = table - chances @ table
            slope, curve = slope + centred[trial.asked.correct_choice], curve + centred.T * chances @ centred
        weights = weights + np.linalg.solve(curve, slope)
    return (weights * units).round(3).tolist()


def figures(trials: Sequence[Trial], blends: dict[str, list[float]]) -> Figures:
    """For each source, the number of questions and the percentage that each method gets right."""
    found: dict[str, dict[str, list[bool]]] = defaultdict(lambda: defaultdict(list))
    for asked, cues in trials:
        scores = {method: cues[cue] for method, cue in METHODS.items() if cue in cues}
        if len(seeing := {cue: cues[cue] for cue in UNFITTED if cue in cues}) > 1:
            scores["together"] = blend(seeing, blends)
        for method, own in scores.items():
            found[asked.source][method].append(own.argmax() == asked.correct_choice)
    return {
        source: {"questions": len(own["graph"])} | {method: round(100 * fmean(hits), 1) for method, hits in own.items()}
        for source, own in sorted(found.items())
    }
