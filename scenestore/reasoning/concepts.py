"""The ``concepts`` network at work: weights of facts, missing facts, and relations of pairs. It needs no torch."""

import json
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from scenestore.errors import InputError, ModelError
from scenestore.features import Floats
from scenestore.reasoning.chances import sigmoid
from scenestore.reasoning.offence import ANYONE, DELICATE, OFFENSIVE, Offence
from scenestore.reasoning.word_table import WordTable, find_words
from scenestore.settings import Settings
from scenestore.vocabulary import DATA, lemmas, shipped

Indices = NDArray[np.intp]

# The types of fact that are judged. The others are about words, not things, or have no labels to calibrate on.
# Each has its offset in the logistic regression below.
OFFSETS = {
    "IS_A": -1.42,
    "USED_FOR": -0.80,
    "CAPABLE_OF": -0.97,
    "AT_LOCATION": -0.84,
    "HAS_A": -0.64,
    "PART_OF": -1.49,
    "HAS_PROPERTY": -0.74,
    "MADE_OF": -0.80,
    "CAUSES": -1.01,
    "RECEIVES_ACTION": -0.44,
}
JUDGED = tuple(OFFSETS)
_KINDS = {relation: kind for kind, relation in enumerate(JUDGED)}
# "Carrying people" says nothing about people.
ACTIONS = ("USED_FOR", "CAPABLE_OF", "RECEIVES_ACTION")
# The weight of the other types, and the most that a fact about people or with a coarse word gets.
UNJUDGED, CAPPED = 0.5, 0.3

# A logistic regression on the columns of ``Concepts.signs``, fitted on 3,000 model-labelled ConceptNet facts.
SLOPES = np.array([3.68, -0.74, 0.66, -0.29, 0.2, -3.72], np.float32)
# More association than this comes from rare names that occur together, and is no more often sensible.
MAX_ASSOCIATION = 3.0
# The table's first axes, on which a fact is compared with the trusted ones: all of them gain little for their time.
LIKENESS_WIDTH = 64
# A cosine that only vectors of the same words reach.
SAME = 0.995

# The guards drop some predictions and the weights reorder the rest, so this many times the wanted number are weighed.
SPARE = 3

# Facts at a time, which bounds the memory; and as many as keep their products in the processor's cache.
BATCH, CACHED_ROWS = 2048, 128


class Embedded(NamedTuple):
    """Names as unit ``text`` vectors, as complex ``points``, and their ``popularity`` [N, JUDGED] as tails."""

    text: Floats
    points: NDArray[np.complex64]
    popularity: Floats


class Proposals(NamedTuple):
    """[pairs, predicates]: ``logits`` among the predicates; and those that knowledge states but no training scene."""

    logits: Floats
    unseen: NDArray[np.bool_]


def numbered(*columns: Sequence[str]) -> tuple[list[str], list[Indices]]:
    """The distinct names, and each column as places among them."""
    places: dict[str, int] = {}
    indices = [np.array([places.setdefault(name, len(places)) for name in column], np.intp) for column in columns]
    return list(places), indices


def pair_key(subject: str, target: str) -> str:
    return f"{lemmas(subject)}|{lemmas(target)}"


class Concepts:
    """Reads the file that ``settings.concepts`` names, or the shipped one. Any name works, seen in training or not."""

    def __init__(self, settings: Settings) -> None:
        path = settings.concepts or DATA / "concepts.safetensors"
        try:
            with safe_open(path, "np") as file:
                arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
                network = json.loads((file.metadata() or {})["concepts"])["network"]
            self._weights = {name: array.astype(np.float32) for name, array in arrays.items() if name != "table"}
            self._table = WordTable(network["entries"], arrays["table"])
            self._relations = self._weights["relations"].view(np.complex64)
            self._trusted = [self._likeness_axes(*ends) for ends in network["trusted"]]
            self._unseen = network["unseen"]
        except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
            raise ModelError(
                f"{path} cannot be read as a concepts network. Make one with: scenestore train concepts"
            ) from error
        self._offence = Offence(shipped())

    def weigh(self, heads: Sequence[str], relations: Sequence[str], tails: Sequence[str]) -> Floats:
        """The chance that each asserted fact is sensible, and typical of the thing as a photo would show it."""
        if len({len(heads), len(relations), len(tails)}) > 1:
            counts = f"{len(heads)}, {len(relations)} and {len(tails)}"
            raise InputError(f"Expected as many heads as relations and tails, but got {counts}.")
        weights = np.empty(len(heads), np.float32)
        kinds = np.array([_KINDS.get(relation, -1) for relation in relations], np.int8)
        for kind in np.unique(kinds).tolist():
            rows = np.flatnonzero(kinds == kind)
            for start in range(0, len(rows), BATCH):
                batch = rows[start : start + BATCH].tolist()
                names, (head, tail) = numbered([heads[row] for row in batch], [tails[row] for row in batch])
                words = [find_words(name) for name in names]
                marks = self._offence.marks(words)
                chances = UNJUDGED if kind < 0 else self._judge(words, marks, head, JUDGED[kind], tail)
                weights[batch] = np.where((marks[head] | marks[tail]) & OFFENSIVE, 0, chances)
        return weights

    def vectors(self, names: Sequence[str]) -> Floats:
        """Unit vectors that are near for names of one topic. A name with no Latin letter or digit gets zeros."""
        return self._table(names)

    def predict(self, head: str, relation: str, candidates: Sequence[str], limit: int) -> list[tuple[str, float]]:
        """The likeliest tails among ``candidates``, each with the weight that it would get, best first."""
        if relation not in OFFSETS:
            raise InputError(f"Cannot predict {relation}. Choose one of: {', '.join(JUDGED)}.")
        if limit < 1:
            raise InputError(f"The limit must be 1 or more, but got {limit}.")
        tails = [name for name in dict.fromkeys(candidates) if name != head]
        heads, scores = self.embed([head]), np.zeros(len(tails), np.float32)
        for start in range(0, len(tails), BATCH):
            scores[start : start + BATCH] = self.likelihoods(heads, relation, self.embed(tails[start : start + BATCH]))[
                0
            ]
        likeliest = [tails[place] for place in np.argsort(-scores, kind="stable")[: SPARE * limit]]
        weights = self.weigh([head] * len(likeliest), [relation] * len(likeliest), likeliest).tolist()
        kept = [(tail, weight) for tail, weight in zip(likeliest, weights, strict=True) if weight > np.float32(CAPPED)]
        return sorted(kept, key=lambda pair: -pair[1])[:limit]

    def relate(self, subjects: Sequence[str], objects: Sequence[str], predicates: Sequence[str]) -> Proposals:
        """What knowledge says of each pair of names, for any uninflected predicates."""
        names, (ones, others) = numbered(subjects, objects)
        points, keys = self.embed(names).points, self._perceptron("predicate", self._table(predicates))
        logits = (points[ones].conj() * points[others]).view(np.float32) @ keys[:, :-1].T / keys.shape[1] ** 0.5
        unseen = np.zeros(logits.shape, bool)
        for row, pair in enumerate(map(pair_key, subjects, objects)):
            if known := self._unseen.get(pair):
                unseen[row] = [word in known for word in predicates]
        return Proposals(logits + keys[:, -1], unseen)

    def embed(self, names: Sequence[str]) -> Embedded:
        return self._project(self._table(names))

    def likelihoods(self, heads: Embedded, relation: str, tails: Embedded) -> Floats:
        """The log of each tail's chance for each head, but for a constant: [heads, tails]."""
        kind = JUDGED.index(relation)
        queries = heads.points * self._relations[kind]
        return queries.view(np.float32) @ tails.points.view(np.float32).T + tails.popularity[:, kind]

    def signs(self, names: Embedded, heads: Indices, relation: str, tails: Indices) -> Floats:
        """What speaks for each fact, as the columns that ``SLOPES`` multiplies."""
        kind, (text, points, popularity) = JUDGED.index(relation), names
        association = _dot((points[heads] * self._relations[kind]).view(np.float32), points[tails].view(np.float32))
        association = (association + self._weights["biases"][kind]).clip(max=MAX_ASSOCIATION)
        axes = _unit(text[:, :LIKENESS_WIDTH])
        # That no trusted fact is like this one says less if none is about such a head.
        likeness, familiarity = _nearest(axes[heads], axes[tails], *self._trusted[kind])
        # A cherry is part of a cherry.
        circular = _dot(text[heads], text[tails]) > SAME
        columns = [likeness, familiarity, association, association * likeness, popularity[tails, kind], circular]
        return np.stack(columns, axis=1)

    def _judge(
        self, words: list[list[str]], marks: NDArray[np.uint8], heads: Indices, relation: str, tails: Indices
    ) -> Floats:
        signs = self.signs(self._project(self._table.pool(words)), heads, relation, tails)
        chances = sigmoid(signs @ SLOPES + OFFSETS[relation])
        delicate = marks[heads] | (marks[tails] & (DELICATE if relation in ACTIONS else DELICATE | ANYONE))
        is_trusted = signs[:, 0] > SAME
        return np.where((delicate == 0) | is_trusted, chances, chances.clip(max=CAPPED))

    def _project(self, text: Floats) -> Embedded:
        points, popularity = np.split(self._perceptron("name", text), [2 * self._relations.shape[1]], axis=1)
        return Embedded(text, points.view(np.complex64), popularity)

    def _likeness_axes(self, *columns: list[str]) -> list[Floats]:
        return [np.ascontiguousarray(_unit(self._table(names)[:, :LIKENESS_WIDTH]).T) for names in columns]

    def _perceptron(self, part: str, text: Floats) -> Floats:
        def layer(name: str, inputs: Floats) -> Floats:
            outputs = inputs @ self._weights[f"{part}.{name}.weight"].T
            outputs += self._weights[f"{part}.{name}.bias"]
            return outputs

        text = text * np.float32(text.shape[1] ** 0.5)
        hidden = layer("hidden", text)
        return layer("direct", text) + layer("last", np.maximum(hidden, 0, out=hidden))


def _nearest(heads: Floats, tails: Floats, trusted_heads: Floats, trusted_tails: Floats) -> Floats:
    """Among the trusted facts, the greatest product of both ends' cosines, and the head's greatest cosine: [2, N]."""
    nearest = np.empty((2, len(heads)), np.float32)
    for start in range(0, len(heads), CACHED_ROWS):
        rows = slice(start, start + CACHED_ROWS)
        products = heads[rows] @ trusted_heads
        nearest[1, rows] = products.max(1, initial=0)
        products *= tails[rows] @ trusted_tails
        nearest[0, rows] = products.max(1, initial=0)
    return nearest


def _dot(ones: Floats, others: Floats) -> Floats:
    return np.einsum("nd,nd->n", ones, others)


def _unit(vectors: Floats) -> Floats:
    return vectors / np.sqrt(_dot(vectors, vectors)).clip(min=1e-6)[:, None]
