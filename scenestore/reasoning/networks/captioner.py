"""The captioner as it is trained (after Khan; Zhong et al. 2020). ``reasoning/captions`` runs its weights in numpy."""

import torch
from torch import Tensor, nn

from scenestore.reasoning.captions.inputs import (
    EDGE_KINDS,
    END,
    FORMS,
    HEADS,
    MEMBERSHIP,
    MOST_THINGS,
    NEVER,
    NODE_MARKS,
    PART_MARKS,
    SHORTLIST,
    Graphs,
)
from scenestore.reasoning.captions.outline import Voice
from scenestore.reasoning.networks.attention import AttentionBlock, GraphState
from scenestore.reasoning.networks.pyg import scatter
from scenestore.reasoning.networks.weights import SavedNetwork

DROPOUT = 0.25


class GraphReader(nn.Module):
    """A round of the attention block, after which each node also reads what its edges have learnt."""

    def __init__(self, node_inputs: int, edge_inputs: int, graph_inputs: int, width: int) -> None:
        super().__init__()
        self.nodes, self.edges = nn.Linear(node_inputs, width), nn.Linear(edge_inputs, width)
        self.graphs, self.block = nn.Linear(graph_inputs, width), AttentionBlock(width, HEADS)
        self.received = nn.Linear(width, width, bias=False)
        self.node_norm, self.graph_norm = nn.LayerNorm(width), nn.LayerNorm(width)
        self.dropout = nn.Dropout(DROPOUT / 2)

    def forward(self, given: Graphs, fewest: int = 0) -> tuple[Tensor, Tensor, Tensor]:
        """Nodes [B, N, width], which of them are real [B, N], and graphs [B, width]. N is at least ``fewest``."""
        nodes, edges, graphs, ends, batch, places = map(torch.from_numpy, given)
        nodes = self.dropout(self.nodes(nodes))
        graphs = self.graphs(graphs) + scatter(nodes, batch, dim_size=len(graphs), reduce="mean")
        nodes, edges, graphs = self.block(GraphState(nodes, self.edges(edges), graphs), ends, batch)
        nodes = self.node_norm(nodes.index_add(0, ends[0], edges).index_add(0, ends[1], self.received(edges)))
        real = torch.zeros(len(graphs), max(fewest, int(places.max()) + 1), dtype=torch.bool)
        real[batch, places] = True
        padded = nodes.new_zeros(*real.shape, nodes.size(1)).index_put((batch, places), nodes)
        return padded, real, self.graph_norm(graphs)


class Ranker(nn.Module):
    """The chance that a caption is about each subgraph: a softmax over sums of terms for nodes, pairs and size."""

    def __init__(self, inputs: int, width: int) -> None:
        super().__init__()
        self.read = GraphReader(inputs + NODE_MARKS, inputs + 1, 1, width)
        self.hidden = nn.Linear(2 * width, width)
        self.alone, self.pairs = nn.Linear(width, 2), nn.Linear(width, width)
        self.sizes = nn.Linear(width, MOST_THINGS)

    def forward(self, given: Graphs) -> tuple[Tensor, Tensor, Tensor]:
        """Logits that nodes are mentioned [B, N], the best of those nodes [B, SHORTLIST], and logits [B, SUBSETS]."""
        nodes, real, graphs = self.read(given, SHORTLIST)
        nodes = nodes + self.hidden(torch.cat([nodes, graphs[:, None].expand_as(nodes)], dim=2)).relu()
        mentioned, alone = self.alone(nodes).masked_fill(~real[..., None], NEVER).unbind(2)
        best, members = mentioned.topk(SHORTLIST).indices, torch.from_numpy(MEMBERSHIP)
        left, right = self.pairs(nodes.take_along_dim(best[..., None], dim=1)).chunk(2, dim=2)
        pairs = left @ right.mT / left.size(2)
        together = ((members @ pairs) * members).sum(2)
        sizes = self.sizes(graphs)[:, members.sum(1).long() - 1]
        return mentioned, best, alone.gather(1, best) @ members.T + together + sizes


class Decoder(nn.Module):
    """An LSTM that attends to the parts of a subgraph, and at each step says a word or copies a part."""

    def __init__(self, inputs: int, words: int, width: int) -> None:
        super().__init__()
        self.read = GraphReader(inputs + PART_MARKS, EDGE_KINDS, len(Voice), width)
        self.words, self.biases = nn.Embedding(words, width), nn.Parameter(torch.zeros(words))
        self.copies, self.memory = nn.Linear(width, FORMS * width), nn.Linear(width, 2 * width)
        self.topic, self.lstm = nn.Linear(width, width), nn.LSTM(width, width, batch_first=True)
        self.output, self.dropout = nn.Linear(2 * width, width), nn.Dropout(DROPOUT)

    def forward(self, given: Graphs, tokens: Tensor) -> Tensor:
        """Logits [B, T, words + FORMS * N] of each of ``tokens`` [B, T], given those before it."""
        parts, real, graphs = self.read(given)
        words, width = self.words.weight.shape
        copies = self.copies(parts).view(len(parts), -1, width)
        before = nn.functional.pad(tokens[:, :-1], (1, 0), value=END)
        copied = copies.take_along_dim((before - words).clamp(min=0)[..., None], dim=1)
        said = torch.where(before[..., None] < words, self.words(before.clamp(max=words - 1)), copied)
        states = self.lstm(self.dropout(said) + self.topic(graphs)[:, None])[0]
        queries, keys, values = (
            vectors.unflatten(2, (HEADS, -1)).transpose(1, 2) for vectors in (states, *self.memory(parts).chunk(2, 2))
        )
        attention = (queries @ keys.mT).masked_fill(~real[:, None, None], NEVER).softmax(3)
        context = (attention @ values).transpose(1, 2).flatten(2)
        outputs = self.dropout(self.output(torch.cat([states, context], dim=2)) + states) * (2 / width**0.5)
        copy_logits = (outputs @ copies.mT).masked_fill(~real.repeat_interleave(FORMS, dim=1)[:, None], NEVER)
        return torch.cat([nn.functional.linear(outputs, self.words.weight, self.biases), copy_logits], dim=2)


class CaptionerNetwork(SavedNetwork):
    """``words`` are the decoder's. ``common`` has the share of training photos that use each common n-gram."""

    NAME = "captioner"

    def __init__(
        self, inputs: int, words: list[str], common: dict[str, float], width: int = 224, ranker_width: int = 64
    ) -> None:
        super().__init__()
        self.settings = {"inputs": inputs, "words": words, "common": common}
        self.settings |= {"width": width, "ranker_width": ranker_width}
        self.ranker, self.decoder = Ranker(inputs, ranker_width), Decoder(inputs, len(words), width)
