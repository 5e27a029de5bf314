"""The ``painter`` network: a box for each object of a graph (Johnson et al. 2018, as in Khan's thesis)."""

from collections.abc import Mapping

import torch
from torch import Tensor, nn

from scenestore.reasoning.networks.attention import AttentionBlock, GraphState, perceptron
from scenestore.reasoning.networks.pyg import scatter
from scenestore.reasoning.networks.weights import SavedNetwork


class PainterNetwork(SavedNetwork):
    """``painting/network.py`` runs the same layers in numpy.

    ``features`` are the widths of a node's and a graph's. ``usual`` is no part of the layers: it has, for a subject
    and an object, the commonest predicate between them in the training scenes.
    """

    NAME = "painter"
    witness: Tensor

    def __init__(
        self,
        text_width: int,
        features: tuple[int, int],
        width: int,
        rounds: int,
        usual: Mapping[str, Mapping[str, str]],
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.settings = {"text_width": text_width, "features": features, "width": width, "rounds": rounds}
        self.settings["usual"] = usual
        self.meaning = perceptron(text_width, 2 * width, width)
        self.dropout = nn.Dropout(dropout)
        self.quality = nn.Linear(width, width, bias=False)
        self.node, self.graph = (nn.Linear(count, width) for count in features)
        self.edge = nn.Linear(3 * width, width)
        self.blocks = nn.ModuleList(AttentionBlock(width) for _ in range(rounds))
        self.norm = nn.LayerNorm(width)
        self.box = perceptron(width, 2 * width, 4)
        self.register_buffer("witness", torch.zeros(text_width))

    def forward(
        self, words: Tensor, names: Tensor, batch: Tensor, attributes: Tensor, edges: Tensor, own: Tensor, whole: Tensor
    ) -> Tensor:
        """Boxes [N, 4] within the picture. ``words`` [W, text] are vectors; ``painting.inputs`` gives the others."""
        meanings = self.meaning(self.dropout(words) * words.size(1) ** 0.5)
        qualities = scatter(meanings.index_select(0, attributes[:, 1]), attributes[:, 0], dim_size=len(names))
        nodes = meanings.index_select(0, names) + self.quality(qualities) + self.node(own)
        subjects, predicates, objects = edges.T
        said = [nodes.index_select(0, subjects), meanings.index_select(0, predicates), nodes.index_select(0, objects)]
        state = GraphState(nodes, self.edge(torch.cat(said, dim=1)), self.graph(whole))
        ends = torch.stack([subjects, objects])
        for block in self.blocks:
            state = block(state, ends, batch)
        size, place = self.box(self.norm(state.nodes)).sigmoid().chunk(2, dim=1)
        corner = place * (1 - size)
        return torch.cat([corner, corner + size], dim=1)
