"""Scores candidate answers on a scene graph (Zhang, Chao and Xuan 2019).

The graph is run once for each candidate, with the question and that candidate as its global input. The score reads the
global vector and an attention over the edges, which is the evidence.
"""

from collections.abc import Sequence
from typing import NamedTuple, Protocol

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from scenestore.features import Floats
from scenestore.reasoning.networks.attention import AttentionBlock, AttentionPool, GraphState, perceptron
from scenestore.reasoning.networks.weights import SavedNetwork
from scenestore.vocabulary import DATA

SHIPPED = DATA / "chooser.safetensors"
# Real questions are few, so the network is kept from learning their words by heart.
WORD_DROPOUT = 0.3


class Inputs(Protocol):
    """One question's graph of N nodes and E links, for C choices: see ``answers.choice_graph``."""

    @property
    def node_inputs(self) -> Floats: ...
    @property
    def link_inputs(self) -> Floats: ...
    @property
    def node_fits(self) -> Floats: ...
    @property
    def link_fits(self) -> Floats: ...
    @property
    def ends(self) -> NDArray[np.int64]: ...
    @property
    def asked(self) -> Floats: ...
    @property
    def asked_fits(self) -> Floats: ...


class Scores(NamedTuple):
    """``logits [C]`` and ``attention [C, E]`` of one question."""

    logits: Tensor
    attention: Tensor


class ChooserNetwork(SavedNetwork):
    """``text`` is the width of a label's vector. ``blends`` weigh this network's logits against other cues."""

    NAME = "chooser"

    def __init__(
        self,
        text: int,
        node_marks: int,
        link_marks: int,
        fits: int,
        width: int = 48,
        rounds: int = 2,
        blends: dict[str, list[float]] | None = None,
    ) -> None:
        super().__init__()
        sizes = {"text": text, "node_marks": node_marks, "link_marks": link_marks, "fits": fits}
        self.settings = sizes | {"width": width, "rounds": rounds, "blends": blends or {}}
        self.node, self.link = nn.Linear(text + node_marks, width), nn.Linear(text + link_marks, width)
        self.asked = nn.Linear(4 * text, width)
        self.node_fit, self.link_fit, self.asked_fit = (nn.Linear(fits, width, bias=False) for _ in range(3))
        self.blocks = nn.ModuleList(AttentionBlock(width) for _ in range(rounds))
        self.norm, self.attend = nn.LayerNorm(width), AttentionPool(width, heads=1)
        self.score = perceptron(2 * width, width, 1)

    def forward(self, graphs: Sequence[Inputs]) -> list[Scores]:
        def joined(name: str) -> Tensor:
            parts = [getattr(graph, name) for graph in graphs]
            return torch.from_numpy(np.concatenate([part.reshape(-1, part.shape[-1]) for part in parts])).float()

        def read(layer: nn.Linear, name: str, words: int) -> Tensor:
            inputs = joined(name)
            return layer(
                torch.cat([nn.functional.dropout(inputs[:, :words], WORD_DROPOUT, self.training), inputs[:, words:]], 1)
            )

        choices, nodes, links = torch.tensor(
            [(*graph.node_fits.shape[:2], len(graph.link_inputs)) for graph in graphs]
        ).T
        (node_rows, node_copy), (link_rows, link_copy) = _copies(nodes, choices), _copies(links, choices)
        sizes, text = nodes.repeat_interleave(choices), self.settings["text"]
        ends = torch.from_numpy(np.hstack([graph.ends for graph in graphs]))
        ends = ends[:, link_rows] + (sizes.cumsum(0) - sizes)[link_copy]
        state = GraphState(
            read(self.node, "node_inputs", text).index_select(0, node_rows) + self.node_fit(joined("node_fits")),
            read(self.link, "link_inputs", text).index_select(0, link_rows) + self.link_fit(joined("link_fits")),
            read(self.asked, "asked", 4 * text) + self.asked_fit(joined("asked_fits")),
        )
        for block in self.blocks:
            state = block(state, ends, node_copy)
        attended, attention = self.attend(self.norm(state.edges), link_copy, len(sizes))
        logits = self.score(torch.cat([state.graphs, attended], dim=1))[:, 0]
        parts = zip(logits.split(choices.tolist()), attention.split((choices * links).tolist()), strict=True)
        return [Scores(own, weights.view(len(own), -1)) for own, weights in parts]


def _copies(sizes: Tensor, times: Tensor) -> tuple[Tensor, Tensor]:
    """Groups of rows are each laid out several ``times``: for each new row, its old row and the number of its copy."""
    lengths, starts = sizes.repeat_interleave(times), (sizes.cumsum(0) - sizes).repeat_interleave(times)
    copy = torch.repeat_interleave(lengths)
    return torch.arange(len(copy)) + (starts - lengths.cumsum(0) + lengths)[copy], copy
