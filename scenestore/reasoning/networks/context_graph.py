"""The graph that the ``context`` network searches: words and depictions, joined by facts, counts and likeness."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from scenestore.reasoning.networks.relations import Embed
from scenestore.scene import Scene
from scenestore.store.knowledge import hierarchy_facts, starter_facts
from scenestore.vocabulary import Vocabulary, plain, shipped

RELATIONS = ("AT_LOCATION", "HAS_A", "PART_OF", "IS_A", "USED_FOR", "MADE_OF")
# An edge's features: each relation walked forwards and backwards, likeness, and the two strengths of a count.
LIKENESS, STRENGTHS = 2 * len(RELATIONS), 2 * len(RELATIONS) + 1
EDGE_FEATURES = STRENGTHS + 2
# Each word is joined to this many of like meaning, so that one with no facts and no counts can be reached.
ALIKE = 2
# Bounds the time that a word with thousands of kinds costs.
MOST_NEIGHBOURS = 64
# The share of photos taken to show a word that training never met: about the median of those that it did.
UNCOUNTED_RATE = 0.002


class Counted(NamedTuple):
    """What was counted on the training scenes.

    ``rates`` [W] is the share of photos with each of ``words``, and ``complete`` [W] marks the words of which every
    instance was labelled. For each of ``pairs`` [P, 2], ``strengths`` [P, 2] holds the chance of the second word
    given the first, and the log of its ratio to the usual chance.
    """

    words: Sequence[str]
    rates: Tensor
    complete: Tensor
    pairs: Tensor
    strengths: Tensor


class Clues(NamedTuple):
    """The best score of each word [B, V]: among objects of that name, those and narrower ones, and depictions."""

    named: Tensor
    seen: Tensor
    depicted: Tensor


class Words:
    """The graph's nodes: a vocabulary's words, then the places and events that are not among them."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self.names = list(dict.fromkeys([*vocabulary.words, *shipped("depictions").phrases()]))
        self.index = {name: row for row, name in enumerate(self.names)}
        self.lineages = [[self.index[one] for one in (name, *vocabulary.ancestors(name))] for name in self.names]
        self._narrow, self._broad = torch.tensor([(line[0], broad) for line in self.lineages for broad in line]).T
        # The words that a box can be given, in the order of ``Vocabulary.phrases``.
        self.nameable = torch.tensor([self.index[name] for name in vocabulary.phrases()])

    def find(self, name: str) -> int | None:
        return self.index.get(name if name in self.vocabulary.words else self.vocabulary.find(name) or "")

    def broadened(self, scores: Tensor) -> Tensor:
        """[B, V] with each word given the best of its own score and its narrower words'."""
        return scores.scatter_reduce(1, self._broad.expand(len(scores), -1), scores[:, self._narrow], "amax")

    def clues(self, scenes: Sequence[Scene]) -> Clues:
        named, depicted = torch.zeros(2, len(scenes), len(self.names))
        for row, scene in enumerate(scenes):
            _fill(named[row].numpy(), ((self.find(thing.name), thing.score) for thing in scene.objects))
            _fill(depicted[row].numpy(), ((self.index.get(label.name), label.score) for label in scene.depicts))
        return Clues(named, self.broadened(named), depicted)


def _fill(best: np.ndarray, scores: Iterable[tuple[int | None, float]]) -> None:
    for word, score in scores:
        if word is not None:
            best[word] = max(best[word], score)


class WordGraph:
    """Word ``v`` has the edges from ``offsets[v]`` to ``offsets[v + 1]``, each with a target, features and facts."""

    def __init__(self, words: Words, embed: Embed, counted: Counted) -> None:
        self.words = words
        self.vectors = torch.tensor(embed(words.names)).float()
        rows = [words.index.get(name) for name in counted.words]
        known = [place for place, row in enumerate(rows) if row is not None]
        self.rates = torch.full([len(words.names)], UNCOUNTED_RATE)
        self.complete = torch.zeros(len(words.names), dtype=torch.bool)
        self.rates[[rows[place] for place in known]] = counted.rates[known]
        self.complete[[rows[place] for place in known]] = counted.complete[known]

        edges: dict[int, dict[int, list[float]]] = defaultdict(lambda: defaultdict(lambda: [0.0] * EDGE_FEATURES))
        for (first, second), strengths in zip(counted.pairs.tolist(), counted.strengths.tolist(), strict=True):
            if (source := rows[first]) is not None and (target := rows[second]) is not None:
                edges[source][target][STRENGTHS:] = strengths
        # The keys of the stored facts that join two words.
        self.facts: dict[tuple[int, int], list[str]] = defaultdict(list)
        for fact in (*starter_facts(), *hierarchy_facts(words.vocabulary)):
            head, tail = words.index.get(plain(fact.head)), words.index.get(plain(fact.tail))
            if fact.relation in RELATIONS and head is not None and tail is not None and head != tail:
                for backwards, (source, target) in enumerate([(head, tail), (tail, head)]):
                    edges[source][target][2 * RELATIONS.index(fact.relation) + backwards] = 1
                    self.facts[source, target].append(fact.key)
        nearest = (self.vectors @ self.vectors.T).fill_diagonal_(-1).topk(ALIKE)
        for word, (others, cosines) in enumerate(zip(nearest.indices.tolist(), nearest.values.tolist(), strict=True)):
            for other, cosine in zip(others, cosines, strict=True):
                edges[word][other][LIKENESS] = edges[other][word][LIKENESS] = cosine

        kept = [list(edges[word].items())[:MOST_NEIGHBOURS] for word in range(len(words.names))]
        self.offsets = torch.tensor([0, *map(len, kept)]).cumsum(0)
        self.targets = torch.tensor([target for own in kept for target, _ in own])
        self.features = torch.tensor([features for own in kept for _, features in own])

    def edges_of(self, words: Tensor) -> tuple[Tensor, Tensor]:
        """All the edges that leave ``words``: each one's place in ``words``, and its number in the graph."""
        degrees = self.offsets[words + 1] - self.offsets[words]
        owners = torch.repeat_interleave(degrees)
        return owners, torch.arange(len(owners)) + (self.offsets[words + 1] - degrees.cumsum(0))[owners]
