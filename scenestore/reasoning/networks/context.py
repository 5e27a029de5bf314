"""The ``context`` network: a Graph Search Neural Network (Marino et al. 2017) over the text vectors of words."""

from collections.abc import Sequence
from typing import NamedTuple

import torch
from torch import Tensor, nn

from scenestore.reasoning.networks.attention import AttentionBlock, GraphState, perceptron
from scenestore.reasoning.networks.context_graph import EDGE_FEATURES, Clues, Counted, WordGraph
from scenestore.reasoning.networks.pyg import scatter
from scenestore.reasoning.networks.weights import SavedNetwork
from scenestore.scene import LIKELY

# The words that each step expands.
EXPANSIONS = (8, 4, 3)
# The weight of the votes of a word that was not seen, or only faintly.
HEARSAY = 0.15
EVIDENCE = 5


class Search(NamedTuple):
    """What the searches of a batch of photos reached. Nodes and edges are in the order in which they were added.

    ``photos``, ``words`` and ``lifts`` [N] say whose each node is, which word, and how far the photo raises the log
    odds of that word above the usual. ``edge_index`` [2, E] and ``votes`` [E] say how much of that came along
    each edge. ``importances`` has, for each step, the logits of the nodes that it could choose from.
    """

    photos: Tensor
    words: Tensor
    lifts: Tensor
    edge_index: Tensor
    votes: Tensor
    importances: list[Tensor]


class ContextNetwork(SavedNetwork):
    """Searches the graph, and then judges each reached word, with or without its match with the photo's vector."""

    NAME = "context"
    rates: Tensor
    complete: Tensor
    pairs: Tensor
    strengths: Tensor
    witness: Tensor

    def __init__(self, text_width: int, width: int, words: Sequence[str], pairs: int, dropout: float = 0.0) -> None:
        super().__init__()
        self.settings = {"text_width": text_width, "width": width, "words": list(words), "pairs": pairs}
        self.meaning = nn.Sequential(nn.Dropout(dropout), perceptron(text_width, 2 * width, width))
        self.clue = nn.Linear(6, width)
        self.link = nn.Linear(EDGE_FEATURES, width)
        self.norm = nn.LayerNorm(width)
        self.message = nn.Linear(width, width)
        self.blocks = nn.ModuleList(AttentionBlock(width) for _ in EXPANSIONS)
        self.importance = perceptron(width, width // 2, 1)
        self.lift = perceptron(width, width, 1)
        self.vote = nn.Linear(width, 1)
        nn.init.constant_(self.vote.bias, -1)
        # Linear, because real photos give only some dozens of fully labelled things that were missed.
        self.judges = nn.ModuleList(nn.Linear(EVIDENCE + fits, 2) for fits in (0, 1))
        self.register_buffer("rates", torch.zeros(len(words)))
        self.register_buffer("complete", torch.zeros(len(words), dtype=torch.bool))
        self.register_buffer("pairs", torch.zeros(pairs, 2, dtype=torch.int32))
        self.register_buffer("strengths", torch.zeros(pairs, 2))
        self.register_buffer("witness", torch.zeros(text_width))

    @property
    def counted(self) -> Counted:
        return Counted(self.settings["words"], self.rates, self.complete, self.pairs, self.strengths)

    def meanings(self, graph: WordGraph) -> Tensor:
        """[V, width]; the same for every photo."""
        return self.meaning(graph.vectors * graph.vectors.size(1) ** 0.5)

    def forward(self, graph: WordGraph, meanings: Tensor, clues: Clues) -> Search:
        count, size = clues.seen.shape

        def started(cells: Tensor) -> Tensor:
            seen, depicted, word = clues.seen.flatten()[cells], clues.depicted.flatten()[cells], cells % size
            given = [seen, seen.sqrt(), seen.sign(), depicted, depicted.sign(), graph.rates[word].log() / 4 + 1]
            return meanings.index_select(0, word) + self.clue(2 * torch.stack(given, dim=1))

        # A cell is one word of one photo. ``places`` has the node of each cell that has been reached.
        cells = (clues.named + clues.depicted).flatten().nonzero()[:, 0]
        places = torch.full([count * size], -1).index_put_((cells,), torch.arange(len(cells)))
        state = GraphState(started(cells), meanings[:0], meanings.new_zeros(count, meanings.size(1)))
        edge_index, expanded, importances = cells.new_zeros(2, 0), cells[:0], []
        for block, most in zip(self.blocks, EXPANSIONS, strict=True):
            normed = self.norm(state.nodes)
            importances.append(self.importance(normed)[:, 0])
            ranks = torch.full([count * size], -torch.inf).index_put_((cells,), importances[-1].detach())
            best = ranks.index_fill_(0, expanded, -torch.inf).view(count, size).topk(most)
            chosen = (best.indices + size * torch.arange(count)[:, None])[best.values.isfinite()]

            owners, links = graph.edges_of(chosen % size)
            ends = (chosen - chosen % size)[owners] + graph.targets[links]
            new = ends[places[ends] < 0].unique()
            places[new] = len(cells) + torch.arange(len(new))
            cells, expanded = torch.cat([cells, new]), torch.cat([expanded, chosen])
            edge_index = torch.cat([edge_index, torch.stack([places[chosen][owners], places[ends]])], dim=1)
            edges = self.link(2 * graph.features[links]) + self.message(normed[places[chosen]]).index_select(0, owners)
            state = GraphState(torch.cat([state.nodes, started(new)]), torch.cat([state.edges, edges]), state.graphs)
            state = block(state, edge_index, cells // size)

        trust = torch.maximum(clues.seen, clues.depicted).flatten()[cells].clamp(min=HEARSAY)
        votes = nn.functional.softplus(self.vote(state.edges)[:, 0]) * trust[edge_index[0]]
        lifts = self.lift(self.norm(state.nodes))[:, 0] + scatter(votes, edge_index[1], dim_size=len(cells))
        return Search(cells // size, cells % size, lifts, edge_index, votes, importances)

    def judge(self, evidence: Tensor, complete: Tensor) -> Tensor:
        """The chance that each reached word is in its photo. Fully labelled words have weights of their own."""
        logits = self.judges[evidence.size(1) - EVIDENCE](evidence)
        return torch.where(complete, logits[:, 1], logits[:, 0]).sigmoid()


def evidence(graph: WordGraph, clues: Clues, search: Search, fits: Tensor | None) -> Tensor:
    """What a judge reads of each node: [N, EVIDENCE], and one more column if there are ``fits`` [B, nameable]."""
    cell = search.photos, search.words
    seen, usual = clues.seen[cell], graph.rates[search.words].logit(1e-4)
    columns = [search.lifts, usual + 4, seen.sqrt(), seen.sign(), clues.depicted[cell]]
    if fits is not None:
        standard = nn.functional.layer_norm(fits, fits.shape[1:])
        columns.append(torch.zeros_like(clues.seen).index_copy_(1, graph.words.nameable, standard)[cell])
    return torch.stack(columns, dim=1)


def is_open(seen: Tensor, complete: Tensor) -> Tensor:
    """Whether a word with this score is left to the judges.

    A fully labelled word that was seen, however faintly, is not: the common detector was trained on the photos
    that label it, so they cannot teach when to overrule it.
    """
    return torch.where(complete, seen == 0, seen < LIKELY)
