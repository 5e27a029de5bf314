"""A saved network's layers in numpy, so that using it needs no torch. ``block`` is ``attention.AttentionBlock``."""

import json
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from scenestore.errors import ModelError
from scenestore.features import Floats
from scenestore.reasoning.chances import sigmoid

Places = NDArray[np.int64]
State = tuple[Floats, Floats, Floats]


def sum_by(vectors: Floats, group: Places, groups: int) -> Floats:
    return (np.arange(groups)[:, None] == group).astype(np.float32) @ vectors


class Arrays:
    """The file that ``SavedNetwork.save`` wrote for the network ``name``. Layers go by their names in torch."""

    def __init__(self, path: Path, name: str) -> None:
        try:
            with safe_open(path, "np") as file:
                self.settings: dict[str, Any] = json.loads((file.metadata() or {})[name])["network"]
                self.weights = {key: file.get_tensor(key).astype(np.float32) for key in file.keys()}  # noqa: SIM118
        except (OSError, SafetensorError, KeyError, ValueError) as error:
            raise ModelError(
                f"{path} cannot be read as a {name} network. Make one with: scenestore train {name}"
            ) from error

    def linear(self, name: str, *inputs: Floats) -> Floats:
        """Several inputs are joined."""
        return np.hstack(inputs) @ self.weights[f"{name}.weight"].T + self.weights.get(f"{name}.bias", 0)

    def norm(self, name: str, inputs: Floats) -> Floats:
        scaled = (inputs - inputs.mean(1, keepdims=True)) / np.sqrt(inputs.var(1, keepdims=True) + 1e-5)
        return scaled * self.weights[f"{name}.weight"] + self.weights[f"{name}.bias"]

    def perceptron(self, name: str, *inputs: Floats) -> Floats:
        return self.linear(f"{name}.2", _silu(self.linear(f"{name}.0", *inputs)))

    def pool(self, name: str, vectors: Floats, group: Places, groups: int) -> tuple[Floats, Floats]:
        logits = self.linear(f"{name}.logits", vectors)
        highest = np.full((groups, logits.shape[1]), -np.inf, np.float32)
        np.maximum.at(highest, group, logits)
        weights = np.exp(logits - highest[group])
        weights /= sum_by(weights, group, groups)[group]
        return sum_by(vectors * weights.repeat(vectors.shape[1] // weights.shape[1], axis=1), group, groups), weights

    def block(self, name: str, state: State, ends: Places, batch: Places) -> State:
        """The nodes, edges and graphs after one round."""
        (nodes, edges, graphs), (source, target) = state, ends
        normed = self.norm(f"{name}.edge_norm", edges)
        sent, sent_weights = self.pool(f"{name}.outgoing", normed, source, len(nodes))
        received, received_weights = self.pool(f"{name}.incoming", normed, target, len(nodes))
        own = self.norm(f"{name}.node_norm", nodes)
        nodes = nodes + self.perceptron(f"{name}.node_update", own, sent, received, graphs[batch])

        members = self.norm(f"{name}.node_norm", nodes)
        pooled = self.pool(f"{name}.members", members, batch, len(graphs))[0]
        graphs = graphs + self.perceptron(f"{name}.graph_update", graphs, pooled)

        as_source, as_target = np.hsplit(self.linear(f"{name}.from_ends", members, graphs[batch]), 2)
        hidden = self.linear(f"{name}.from_edge", normed) + as_source[source] + as_target[target]
        hidden += self.linear(f"{name}.from_attention", sent_weights, received_weights)
        return nodes, edges + self.linear(f"{name}.edge_update", _silu(hidden)), graphs


def _silu(values: Floats) -> Floats:
    return values * sigmoid(values)
