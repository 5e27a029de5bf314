"""The ``concepts`` network at work: weights of facts, missing facts, and relations of pairs. It needs no torch."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from scenestore.errors import InputError, ModelError
from scenestore.features import Floats
from scenestore.reasoning.offence import Offence
from scenestore.reasoning.word_table import WordTable
from scenestore.settings import Settings
from scenestore.vocabulary import DATA, shipped

Indices = NDArray[np.intp]

# The types of fact that are judged. The others are about words, not things, or have no labels to calibrate on.
# Each has its offset in the logistic regression below, and says whether its tail is an action.
OFFSETS = {
    "IS_A": -2.05,
    "USED_FOR": -1.53,
    "CAPABLE_OF": -1.06,
    "AT_LOCATION": -1.42,
    "HAS_A": -0.83,
    "PART_OF": -2.00,
    "HAS_PROPERTY": -1.12,
    "MADE_OF": -1.03,
    "CAUSES": -2.04,
    "RECEIVES_ACTION": -1.45,
}
JUDGED = tuple(OFFSETS)
# "Carrying people" says nothing about people.
ACTIONS = ("USED_FOR", "CAPABLE_OF", "RECEIVES_ACTION")
UNJUDGED, ABOUT_PEOPLE = 0.5, 0.3

SLOPES = np.array([0.55, 0.2, 3.28, -3.65], np.float32)
# More association than this comes from rare names that occur together, and is no more often sensible.
MAX_ASSOCIATION = 3.0
# The table's first axes, on which a fact is compared with the trusted ones: all of them gain little for their time.
LIKENESS_WIDTH = 64
SAME = 0.995

# Facts at a time, so that the arrays stay in the processor's cache.
BATCH = 512


class Embedded(NamedTuple):
    """Names as unit ``text`` vectors, as complex ``points``, and their ``popularity`` [N, JUDGED] as tails."""

    text: Floats
    points: NDArray[np.complex64]
    popularity: Floats


def numbered(*columns: Sequence[str]) -> tuple[list[str], list[Indices]]:
    """The distinct names, and each column as places among them."""
    places: dict[str, int] = {}
    indices = [np.array([places.setdefault(name, len(places)) for name in column], np.intp) for column in columns]
    return list(places), indices


class Concepts:
    """Reads the file that ``settings.concepts`` names, or the shipped one. Any name works, seen in training or not."""

    def __init__(self, settings: Settings) -> None:
        path: Path = settings.concepts or DATA / "concepts.safetensors"
        try:
            with safe_open(path, "np") as file:
                arrays = {name: file.get_tensor(name) for name in file.keys()}  # noqa: SIM118
                network = json.loads((file.metadata() or {})["concepts"])["network"]
            self._weights = {name: array.astype(np.float32) for name, array in arrays.items() if name != "table"}
            self._table = WordTable(network["entries"], arrays["table"])
            self._relations = self._weights["relations"].view(np.complex64)
            self._trusted = [self._likeness_axes(*ends) for ends in network["trusted"]]
        except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
            raise ModelError(
                f"{path} cannot be read as a concepts network. Make one with: scenestore train concepts"
            ) from error
        self._offence = Offence(shipped())

    def weigh(self, heads: Sequence[str], relations: Sequence[str], tails: Sequence[str]) -> Floats:
        """The chance that each asserted fact is sensible, and typical of the thing as a photo would show it."""
        if not len(heads) == len(relations) == len(tails):
            raise InputError(
                f"Expected as many heads as relations and tails, but got {len(heads)}, {len(relations)} and {len(tails)}."
            )
        weights = np.full(len(heads), UNJUDGED, np.float32)
        types, (kinds,) = numbered(relations)
        for kind, relation in enumerate(types):
            rows = np.flatnonzero(kinds == kind)
            for start in range(0, len(rows), BATCH):
                batch = rows[start : start + BATCH].tolist()
                names, (head, tail) = numbered([heads[row] for row in batch], [tails[row] for row in batch])
                judged = self._judge(names, head, relation, tail) if relation in OFFSETS else UNJUDGED
                offensive = self._offence.offensive(names)
                weights[batch] = judged * ~(offensive[head] | offensive[tail])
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
        scores = np.zeros(len(tails), np.float32)
        for start in range(0, len(tails), BATCH):
            scores[start : start + BATCH] = self.likelihoods(
                self.embed([head]), relation, self.embed(tails[start : start + BATCH])
            )[0]
        likeliest = [tails[place] for place in np.argsort(-scores, kind="stable")[: 3 * limit]]
        weights = self.weigh([head] * len(likeliest), [relation] * len(likeliest), likeliest).tolist()
        kept = [(tail, weight) for tail, weight in zip(likeliest, weights, strict=True) if weight > 0]
        return sorted(kept, key=lambda pair: -pair[1])[:limit]

    def embed(self, names: Sequence[str]) -> Embedded:
        text = self._table(names)
        points, popularity = np.split(self._perceptron("name", text), [2 * self._relations.shape[1]], axis=1)
        return Embedded(text, points.view(np.complex64), popularity)

    def likelihoods(self, heads: Embedded, relation: str, tails: Embedded) -> Floats:
        """The log of each tail's chance for each head, but for a constant: [heads, tails]."""
        kind = JUDGED.index(relation)
        queries = heads.points * self._relations[kind]
        return queries.view(np.float32) @ tails.points.view(np.float32).T + tails.popularity[:, kind]

    def signs(self, names: Sequence[str], heads: Indices, relation: str, tails: Indices) -> Floats:
        """What speaks for each fact, as the columns that ``SLOPES`` multiplies."""
        kind, (text, points, popularity) = JUDGED.index(relation), self.embed(names)
        association = _dot((points[heads] * self._relations[kind]).view(np.float32), points[tails].view(np.float32))
        association += self._weights["biases"][kind]
        axes, (trusted_heads, trusted_tails) = _unit(text[:, :LIKENESS_WIDTH]), self._trusted[kind]
        likeness = ((axes[heads] @ trusted_heads).clip(min=0) * (axes[tails] @ trusted_tails)).max(1, initial=0)
        circular = _dot(text[heads], text[tails]) > SAME
        return np.stack([association.clip(max=MAX_ASSOCIATION), popularity[tails, kind], likeness, circular], axis=1)

    def _judge(self, names: Sequence[str], heads: Indices, relation: str, tails: Indices) -> Floats:
        signs = self.signs(names, heads, relation, tails)
        chances = 1 / (1 + np.exp(-(signs @ SLOPES + OFFSETS[relation])))
        kinds, anyone = self._offence.people(names)
        about_people = kinds[heads] | anyone[heads] | kinds[tails] | (anyone[tails] & (relation not in ACTIONS))
        trusted = signs[:, 2] > SAME
        return np.where(about_people & ~trusted, chances.clip(max=ABOUT_PEOPLE), chances)

    def _likeness_axes(self, *columns: list[str]) -> list[Floats]:
        return [np.ascontiguousarray(_unit(self._table(names)[:, :LIKENESS_WIDTH]).T) for names in columns]

    def _perceptron(self, part: str, text: Floats) -> Floats:
        def layer(name: str, inputs: Floats) -> Floats:
            return inputs @ self._weights[f"{part}.{name}.weight"].T + self._weights[f"{part}.{name}.bias"]

        text = text * np.float32(text.shape[1] ** 0.5)
        return layer("direct", text) + layer("last", layer("hidden", text).clip(min=0))


def _dot(ones: Floats, others: Floats) -> Floats:
    return np.einsum("nd,nd->n", ones, others)


def _unit(vectors: Floats) -> Floats:
    return vectors / np.sqrt(_dot(vectors, vectors)).clip(min=1e-6)[:, None]
