"""The ``relations`` network: names and boxes in, relatedness and predicates of pairs out."""

from collections.abc import Callable, Sequence
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import simplemma
import snowballstemmer
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from scenestore.reasoning.networks.attention import AttentionBlock, GraphState, perceptron
from scenestore.reasoning.networks.geometry import BOX_FEATURES, PAIR_FEATURES, box_features, pair_features
from scenestore.reasoning.networks.pyg import Data
from scenestore.reasoning.networks.weights import SavedNetwork
from scenestore.vocabulary import Vocabulary, lemmas, plain, split_words

Embed = Callable[[Sequence[str]], NDArray[np.float32]]

KEY_WIDTH = 48
# Labelled pairs kept with the weights, from which to tell how common any word is among any others.
SAMPLE_PAIRS = 2048


def embed_names(names: Sequence[str], embed: Embed, vocabulary: Vocabulary) -> Tensor:
    """Each name's vector beside the mean of its broader words', which is zero for an unknown name: [N, 2 * text]."""
    kinds = [(word, *vocabulary.ancestors(word)[:-1]) if (word := vocabulary.find(name)) else () for name in names]
    texts = list(dict.fromkeys([*map(plain, names), *(word for words in kinds for word in words)]))
    vectors = dict(zip(texts, embed(texts), strict=True))
    own = np.stack([vectors[plain(name)] for name in names])
    broader = np.stack([sum((vectors[word] for word in words), 0 * own[0]) for words in kinds])
    return torch.cat([torch.tensor(own), nn.functional.normalize(torch.tensor(broader))], dim=1).float()


def other_names(name: str, vocabulary: Vocabulary) -> list[str]:
    """What a detector might call the same thing: its word, and the broader ones that are given to boxes."""
    if not (word := vocabulary.find(name)):
        return [plain(name)]
    return [word, *(kind for kind in vocabulary.ancestors(word) if vocabulary.words[kind].phrase)]


@lru_cache(maxsize=10_000)
def uninflected(predicate: str) -> str:
    """The form in which "sit on", "sits on" and "sitting on" are one predicate to the network."""
    # Lemmas leave "sitting" and "hanging" alone, since they are nouns too; stems are not always words.
    stems = [(word, snowballstemmer.stemmer("english").stemWord(word)) for word in split_words(predicate)]
    words = [stem if word.endswith("ing") and simplemma.is_known(stem, "en") else lemmas(word) for word, stem in stems]
    return " ".join(words) or predicate


def embed_predicates(predicates: Sequence[str], embed: Embed) -> Tensor:
    """[P, text]."""
    return torch.tensor(embed([uninflected(predicate) for predicate in predicates])).float()


class Reading(NamedTuple):
    """Logits that a pair is related [E], and its query [E, KEY_WIDTH], whose product with a key scores a word."""

    relatedness: Tensor
    queries: Tensor


class Head(nn.Module):
    """Relatedness and predicate from one edge vector, as in ATR-Net (Gkanatsios et al. 2019)."""

    def __init__(self, text_width: int, width: int) -> None:
        super().__init__()
        self.read = nn.Linear(width, 1 + KEY_WIDTH)
        self.key = perceptron(text_width, width, KEY_WIDTH)

    def forward(self, edges: Tensor) -> Reading:
        read = self.read(edges)
        return Reading(read[:, 0], read[:, 1:])

    def keys(self, words: Tensor) -> Tensor:
        """[P, text] to [KEY_WIDTH, P]."""
        return self.key(words * words.size(1) ** 0.5).T


class RelationNetwork(SavedNetwork):
    """Reads a graph with ``names`` [K, 2 * text], ``name_index`` [N], ``boxes`` [N, 4], ``edge_index`` and ``batch``.

    Of its two heads, ``said`` gives the one word that a labeller would choose from a list, and ``holds`` gives
    every predicate of an ontology that applies, each on its own.
    """

    NAME = "relations"
    sample_queries: Tensor
    witness: Tensor

    def __init__(self, text_width: int, width: int = 96, blocks: int = 2, dropout: float = 0.0) -> None:
        super().__init__()
        self.settings = {"text_width": text_width, "width": width, "blocks": blocks}
        self.dropout = nn.Dropout(dropout)
        self.name = nn.Linear(2 * text_width, width)
        self.box = perceptron(BOX_FEATURES, width, width)
        self.ends = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, 2 * width))
        self.pair = nn.Linear(PAIR_FEATURES + 1, width)
        self.edge = nn.Linear(width, width)
        self.blocks = nn.ModuleList(AttentionBlock(width) for _ in range(blocks))
        self.last = nn.Sequential(nn.LayerNorm(width), nn.Linear(width, width), nn.SiLU())
        self.said, self.holds = Head(text_width, width), Head(text_width, width)
        self.register_buffer("sample_queries", torch.zeros(SAMPLE_PAIRS, KEY_WIDTH))
        self.register_buffer("witness", torch.zeros(text_width))

    def forward(self, graph: Data) -> Tensor:
        """A vector for each edge, for the heads to read: [E, width]."""
        source, target = graph.edge_index
        text_width = self.settings["text_width"]
        names = self.name(self.dropout(graph.names) * text_width**0.5)
        nodes = self.dropout(names[graph.name_index]) + self.box(box_features(graph.boxes))

        # Names of like meaning on like boxes are often one thing labelled twice.
        own = graph.names[:, :text_width]
        likeness = (own @ own.T)[graph.name_index[source], graph.name_index[target]]
        pairs = torch.cat([pair_features(graph.boxes[source], graph.boxes[target]), 3 * likeness[:, None] - 1], dim=1)
        as_subject, as_object = self.ends(nodes).chunk(2, dim=1)
        hidden = self.pair(pairs) + as_subject.index_select(0, source) + as_object.index_select(0, target)

        graphs = nodes.new_zeros(int(graph.batch[-1]) + 1, nodes.size(1))
        state = GraphState(nodes, self.edge(nn.functional.silu(hidden)), graphs)
        for block in self.blocks:
            state = block(state, graph.edge_index, graph.batch)
        return self.last(state.edges)
