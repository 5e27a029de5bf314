"""The attention block that the graph networks share."""

from typing import NamedTuple

import torch
from torch import Tensor, nn

from scenestore.reasoning.networks.pyg import scatter, softmax


class GraphState(NamedTuple):
    """Vectors of a batch of graphs: ``nodes`` [N, width], ``edges`` [E, width] and ``graphs`` [B, width]."""

    nodes: Tensor
    edges: Tensor
    graphs: Tensor


def perceptron(inputs: int, hidden: int, outputs: int) -> nn.Sequential:
    return nn.Sequential(nn.Linear(inputs, hidden), nn.SiLU(), nn.Linear(hidden, outputs))


class AttentionPool(nn.Module):
    """The mean of each group's vectors, weighted by attention with several heads."""

    def __init__(self, width: int, heads: int) -> None:
        super().__init__()
        self.logits = nn.Linear(width, heads, bias=False)

    def forward(self, vectors: Tensor, group: Tensor, groups: int) -> tuple[Tensor, Tensor]:
        """Pool ``vectors`` [M, width] by ``group`` [M] into [groups, width]; also gives the weights [M, heads]."""
        weights = softmax(self.logits(vectors), group, num_nodes=groups)
        weighted = vectors.unflatten(1, (weights.size(1), -1)) * weights.unsqueeze(2)
        return scatter(weighted.flatten(1), group, dim_size=groups), weights


class AttentionBlock(nn.Module):
    """One round of node, global and edge updates (Battaglia et al. 2018), with attention in place of sums.

    A node attends to its outgoing and its incoming edges apart, and a graph to its nodes. An edge then reads
    both its ends, its graph, and the attention that it won at each end, which tells it about its rivals.
    """

    def __init__(self, width: int, heads: int = 4) -> None:
        super().__init__()
        self.node_norm, self.edge_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.outgoing, self.incoming, self.members = (AttentionPool(width, heads) for _ in range(3))
        self.node_update = perceptron(4 * width, width, width)
        self.graph_update = perceptron(2 * width, width, width)
        # One layer over [edge, source, target, graph], split so that the ends cost a product a node, not an edge.
        self.from_ends = nn.Linear(2 * width, 2 * width, bias=False)
        self.from_edge = nn.Linear(width, width)
        self.from_attention = nn.Linear(2 * heads, width, bias=False)
        self.edge_update = nn.Linear(width, width)

    def forward(self, state: GraphState, edge_index: Tensor, batch: Tensor) -> GraphState:
        """``edge_index`` [2, E] holds sources and targets, and ``batch`` [N] the graph of each node."""
        nodes, edges, graphs = state
        source, target = edge_index
        normed = self.edge_norm(edges)
        sent, sent_weights = self.outgoing(normed, source, len(nodes))
        received, received_weights = self.incoming(normed, target, len(nodes))
        nodes = nodes + self.node_update(torch.cat([self.node_norm(nodes), sent, received, graphs[batch]], dim=1))

        members = self.node_norm(nodes)
        graphs = graphs + self.graph_update(torch.cat([graphs, self.members(members, batch, len(graphs))[0]], dim=1))

        as_source, as_target = self.from_ends(torch.cat([members, graphs[batch]], dim=1)).chunk(2, dim=1)
        hidden = self.from_edge(normed) + self.from_attention(torch.cat([sent_weights, received_weights], dim=1))
        hidden = hidden + as_source.index_select(0, source) + as_target.index_select(0, target)
        return GraphState(nodes, edges + self.edge_update(nn.functional.silu(hidden)), graphs)
