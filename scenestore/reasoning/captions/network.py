"""Runs the ``captioner`` network in numpy: ranks a scene's subgraphs, and words subgraphs by beam search."""

from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from scenestore.errors import ModelError
from scenestore.features import Floats
from scenestore.reasoning.captions.inputs import (
    END,
    FORMS,
    HEADS,
    MEMBERSHIP,
    NEVER,
    SHORTLIST,
    SUBSETS,
    UNKNOWN,
    Embed,
    Graphs,
    copies,
    outline_inputs,
    subgraph_inputs,
)
from scenestore.reasoning.captions.outline import Outline, Role, Subgraph, Voice
from scenestore.reasoning.chances import sigmoid, softmax
from scenestore.reasoning.networks.arrays import Arrays, Places, sum_by
from scenestore.vocabulary import DATA

SHIPPED = DATA / "captioner.safetensors"
LONGEST_SENTENCE = 20
# Logits against ending a detail or a fact, for each part of it that is still unsaid.
UNFINISHED = 8


class Ranking(NamedTuple):
    """``mentioned`` has a logit for each node, and ``logits`` one for each of the ``subsets`` of nodes."""

    mentioned: Floats
    subsets: list[list[int]]
    logits: Floats


class Sentence(NamedTuple):
    """``copied`` gives the part that each word copies, or None. A copy is one word here, however many it has."""

    words: list[str]
    copied: list[int | None]
    log_chance: float


class Network:
    def __init__(self, path: Path, embed: Embed) -> None:
        self._arrays, self._embed = Arrays(path, "captioner"), embed
        self._words: list[str] = self._arrays.settings["words"]
        self.common: dict[str, float] = self._arrays.settings["common"]
        if (given := embed(["person"]).shape[1]) != (trained := self._arrays.settings["inputs"]):
            raise ModelError(
                f"The captioner was trained on vectors of {trained} numbers, but SCENESTORE_LABEL_MODEL gives "
                f"{given}. Unset it, or run: scenestore train captioner"
            )

    def rank(self, outline: Outline) -> Ranking:
        linear = self._arrays.linear
        nodes, graphs = self._read("ranker.read", outline_inputs([outline], self._embed))
        nodes = nodes + linear("ranker.hidden", nodes, graphs.repeat(len(nodes), axis=0)).clip(0)
        mentioned, alone = linear("ranker.alone", nodes).T
        best = np.argsort(-mentioned, kind="stable")[:SHORTLIST]
        possible = np.flatnonzero(~MEMBERSHIP[:, len(best) :].any(axis=1))
        members = MEMBERSHIP[possible, : len(best)]
        left, right = np.hsplit(linear("ranker.pairs", nodes[best]), 2)
        together = (members @ (left @ right.T / left.shape[1]) * members).sum(axis=1)
        sizes = linear("ranker.sizes", graphs)[0, members.sum(axis=1).astype(int) - 1]
        order = best.tolist()
        subsets = [[order[place] for place in SUBSETS[row]] for row in possible]
        return Ranking(mentioned, subsets, members @ alone[best] + together + sizes)

    def word(self, subgraphs: Sequence[Subgraph], beams: int) -> list[list[Sentence]]:
        """Up to ``beams`` sentences for each subgraph, likeliest first."""
        given, size, known = subgraph_inputs(subgraphs, self._embed), len(subgraphs), len(self._words)
        step = _Stepper(self._arrays, given, *self._read("decoder.read", given), beams)
        texts = [[*self._words, *copies(subgraph)] for subgraph in subgraphs]
        barred = np.full((size, 1, known + FORMS * step.parts), NEVER, np.float32)
        owed = np.zeros((size, 1, step.parts), bool)
        for row, subgraph in enumerate(subgraphs):
            barred[row, 0, : len(texts[row])] = [0 if text else NEVER for text in texts[row]]
            must = subgraph.voice != Voice.CAPTION
            owed[row, 0, : len(subgraph.parts)] = [must and part.role != Role.RELATION for part in subgraph.parts]
        barred[:, :, UNKNOWN] = NEVER

        rows, tokens = np.arange(size)[:, None], np.full((size, beams, 1), END)
        scores = np.tile(np.where(np.arange(beams), NEVER, 0).astype(np.float32), (size, 1))
        sources, ended = np.zeros((size, beams), np.int64), np.zeros((size, beams), bool)
        for length in range(LONGEST_SENTENCE):
            logs = step(tokens[:, :, -1], sources) + barred
            used = (((tokens - known) // FORMS)[..., None] == np.arange(step.parts)).any(axis=2)
            logs[:, :, known:] += NEVER * used.repeat(FORMS, axis=2)
            logs[:, :, END] -= UNFINISHED * (owed & ~used).sum(axis=2) if length else -NEVER
            logs[ended] = np.where(np.arange(logs.shape[2]) == END, 0, NEVER)
            totals = (scores[..., None] + logs).reshape(size, -1)
            best = np.argpartition(-totals, beams, axis=1)[:, :beams]
            (sources, latest), scores = np.divmod(best, logs.shape[2]), totals[rows, best]
            tokens, ended = np.dstack([tokens[rows, sources], latest]), latest == END
            if ended.all():
                break
        return [
            [self._sentence(tokens[row, beam].tolist(), texts[row], scores[row, beam]) for beam in np.argsort(-own)]
            for row, own in enumerate(scores)
        ]

    def _sentence(self, tokens: list[int], texts: list[str], score: float) -> Sentence:
        said, known = [token for token in tokens if token != END], len(self._words)
        copied = [(token - known) // FORMS if token >= known else None for token in said]
        return Sentence([texts[token] for token in said], copied, float(score))

    def _read(self, name: str, given: Graphs) -> tuple[Floats, Floats]:
        arrays = self._arrays
        nodes, edges, graphs = (
            arrays.linear(f"{name}.{part}", getattr(given, part)) for part in ("nodes", "edges", "graphs")
        )
        graphs += sum_by(nodes, given.batch, len(graphs)) / np.bincount(given.batch)[:, None]
        nodes, edges, graphs = arrays.block(f"{name}.block", (nodes, edges, graphs), given.ends, given.batch)
        nodes += sum_by(np.vstack([edges, arrays.linear(f"{name}.received", edges)]), given.ends.ravel(), len(nodes))
        return arrays.norm(f"{name}.node_norm", nodes), arrays.norm(f"{name}.graph_norm", graphs)


class _Stepper:
    """The decoder's state for each beam of each subgraph."""

    def __init__(self, arrays: Arrays, given: Graphs, nodes: Floats, graphs: Floats, beams: int) -> None:
        def padded(vectors: Floats) -> Floats:
            table = np.zeros((size, self.parts, vectors.shape[1]), np.float32)
            table[given.batch, given.places] = vectors
            return table

        (size, width), self.parts, self._arrays = graphs.shape, int(given.places.max()) + 1, arrays
        self._absent = NEVER * (1 - padded(np.ones((len(nodes), 1), np.float32))[:, None, :, 0])
        self._copies = padded(arrays.linear("decoder.copies", nodes)).reshape(size, -1, width)
        self._keys, self._values = map(_heads, np.split(padded(arrays.linear("decoder.memory", nodes)), 2, axis=2))
        self._topic = arrays.linear("decoder.topic", graphs)[:, None]
        self._state = self._cell = np.zeros((size, beams, width), np.float32)

    def __call__(self, tokens: Places, sources: Places) -> Floats:
        """Log chances [subgraphs, beams, tokens] of what follows ``tokens``, which extend the beams ``sources``."""
        weights, rows, shape = self._arrays.weights, np.arange(len(tokens))[:, None], self._state.shape
        words, width = weights["decoder.words.weight"], shape[2]
        copied = self._copies[rows, (tokens - len(words)).clip(0)]
        said = np.where(tokens[..., None] < len(words), words[tokens.clip(max=len(words) - 1)], copied)
        gates = sum(
            inputs.reshape(-1, width) @ weights[f"decoder.lstm.weight_{name}"].T + weights[f"decoder.lstm.bias_{name}"]
            for name, inputs in (("ih_l0", said + self._topic), ("hh_l0", self._state[rows, sources]))
        )
        enter, keep, new, show = np.split(np.reshape(gates, (*tokens.shape, -1)), 4, axis=2)
        self._cell = sigmoid(keep) * self._cell[rows, sources] + sigmoid(enter) * np.tanh(new)
        self._state = sigmoid(show) * np.tanh(self._cell)

        attention = softmax(_heads(self._state) @ self._keys.mT + self._absent[:, None])
        states, context = self._state.reshape(-1, width), (attention @ self._values).swapaxes(1, 2).reshape(-1, width)
        outputs = (self._arrays.linear("decoder.output", states, context) + states) * (2 / width**0.5)
        word_logits = (outputs @ words.T + weights["decoder.biases"]).reshape(*tokens.shape, -1)
        copy_logits = outputs.reshape(shape) @ self._copies.mT + self._absent.repeat(FORMS, axis=2)
        return _log_softmax(np.dstack([word_logits, copy_logits]))


def _heads(vectors: Floats) -> Floats:
    return vectors.reshape(*vectors.shape[:2], HEADS, -1).swapaxes(1, 2)


def _log_softmax(logits: Floats) -> Floats:
    shifted = logits - logits.max(axis=-1, keepdims=True)
    return shifted - np.log(np.exp(shifted).sum(axis=-1, keepdims=True))
