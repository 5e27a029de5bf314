"""The saved ``painter`` network in numpy, so that a layout needs no torch."""

from collections.abc import Mapping

import numpy as np

from scenestore.encoders.text import LabelEncoder
from scenestore.features import Floats
from scenestore.painting.inputs import Graphs, Spelling
from scenestore.reasoning.chances import sigmoid
from scenestore.reasoning.networks.arrays import Arrays, State, sum_by
from scenestore.reasoning.networks.witness import check_witness
from scenestore.scene import Scene
from scenestore.settings import Settings
from scenestore.vocabulary import DATA

WEIGHTS = DATA / "painter.safetensors"


class Network:
    def __init__(self, settings: Settings) -> None:
        self._arrays, self._embed = Arrays(settings.painter or WEIGHTS, "painter"), LabelEncoder(settings)
        check_witness(self._arrays.weights["witness"], self._embed, settings.painter or WEIGHTS, "painter")
        # For a subject and an object, their commonest predicate.
        self.usual: Mapping[str, Mapping[str, str]] = self._arrays.settings["usual"]

    def __call__(self, scene: Scene, spelling: Spelling, lots: Floats) -> Floats:
        """A box for each object. Those that it has are kept. ``lots`` tell equal things apart."""
        layers, words = self._arrays, dict[str, int]()
        graphs = Graphs.of(scene, spelling, words)
        vectors, (own, whole) = self._embed(list(words)), graphs.features(lots)
        meanings = layers.perceptron("meaning", vectors * vectors.shape[1] ** 0.5)
        qualities = sum_by(meanings[graphs.attributes[:, 1]], graphs.attributes[:, 0], len(own))
        nodes = meanings[graphs.names] + layers.linear("quality", qualities) + layers.linear("node", own)
        subjects, predicates, objects = graphs.edges.T
        edges = layers.linear("edge", nodes[subjects], meanings[predicates], nodes[objects])
        state: State = nodes, edges, layers.linear("graph", whole)
        for turn in range(layers.settings["rounds"]):
            state = layers.block(f"blocks.{turn}", state, np.stack([subjects, objects]), graphs.batch)
        size, place = np.hsplit(sigmoid(layers.perceptron("box", layers.norm("norm", state[0]))), 2)
        corner = place * (1 - size)
        return np.where(np.isnan(graphs.boxes), np.hstack([corner, corner + size]), graphs.boxes)
