"""Ranks the last steps of paths against a question (after Khan's question-guided walks). It runs on numpy.

A candidate is described by how its words and relation fit the question, never by the words themselves, so concepts
that were unseen in training work. Candidates are scored together, as a deep set (Zaheer et al. 2017): "keeping
cool" is a fair answer to "keeps you warm" only while nothing better is there.
"""

import json
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray
from safetensors import SafetensorError, safe_open

from scenestore.encoders.text import TextEncoder
from scenestore.errors import ModelError
from scenestore.features import Floats
from scenestore.vocabulary import DATA, split_words, stems

SHIPPED = DATA / "walker.safetensors"
NAME = "walker"
# SYNONYM stands for the wordings of outcomes.
RELATIONS = (
    "IS_A", "USED_FOR", "CAPABLE_OF", "NOT_CAPABLE_OF", "HAS_A", "HAS_PROPERTY", "RECEIVES_ACTION", "MADE_OF",
    "AT_LOCATION", "PART_OF", "CAUSES", "SYNONYM",
)  # fmt: skip
FEATURES = 18
SMALL_WORDS = ("frame", "particles", "negations")


class Question(NamedTuple):
    words: list[str]
    # The words that are left without the frame, and a vector for each.
    content: list[str]
    content_vectors: Floats
    vector: Floats
    gist: Floats
    # Which of the frame words it has.
    frame: Floats


class Candidates(NamedTuple):
    """One question's input. Training stacks several along a first axis."""

    features: Floats  # [candidates, FEATURES]
    relations: NDArray[Any]  # [candidates, RELATIONS], one-hot
    question: Floats  # [frame words + width of a vector]


class Wording:
    """Compares questions with concepts. ``small_words`` has the lists ``SMALL_WORDS``, which walker.toml explains."""

    def __init__(self, embed: TextEncoder, small_words: Mapping[str, Sequence[str]]) -> None:
        self.embed, self._frame = embed, dict.fromkeys(small_words["frame"])
        self._particles, self._negations = set(small_words["particles"]), set(small_words["negations"])

    def content(self, text: str) -> list[str]:
        words = split_words(text)
        return [word for word in words if word not in self._frame] or words or [text]

    def denies(self, text: str) -> bool:
        return not self._negations.isdisjoint(split_words(text))

    def texts(self, question: str) -> list[str]:
        """What must be encoded to read a question."""
        content = self.content(question)
        return [" ".join(split_words(question)), " ".join(content), *content]

    def read(self, question: str, vectors: Floats) -> Question:
        """``vectors`` are those of its ``texts``."""
        words = split_words(question)
        frame = np.array([word in words for word in self._frame], np.float32)
        return Question(words, self.content(question), vectors[2:], vectors[0], vectors[1], frame)

    def describe(
        self, question: Question, ends: Sequence[tuple[str, str]], heads: Sequence[Sequence[str]]
    ) -> Candidates:
        """``ends`` are relations with their concepts, and ``heads`` the concepts that each is said of."""
        contents = [self.content(name) for _, name in ends]
        words = list(dict.fromkeys(word for content in contents for word in content))
        asked, column = [stems(word) for word in question.content], {word: at for at, word in enumerate(words)}
        same = np.array(asked)[:, None] == np.array([stems(word) for word in words])
        alike = np.where(same, 1, question.content_vectors @ self.embed(words).T)
        whole = self.embed([name for _, name in ends]) @ np.stack([question.vector, question.gist], axis=1)
        things = list(dict.fromkeys(head for own in heads for head in own))
        thing_fit = dict(zip(things, (self.embed(things) @ question.gist).tolist(), strict=True))
        particles = self._particles.intersection(question.words)
        asks_denial = self.denies(" ".join(question.words))

        rows = []
        for (relation, name), content, own, cosines in zip(ends, contents, heads, whole, strict=True):
            at = [column[word] for word in content]
            pairs, exact = alike[:, at], same[:, at]
            covered, covering = pairs.max(axis=1).tolist(), pairs.max(axis=0).tolist()
            theirs = self._particles.intersection(split_words(name))
            denies = relation == "NOT_CAPABLE_OF" or self.denies(name)
            rows.append([
                *cosines, max((thing_fit[head] for head in own), default=0),
                sum(covered) / len(asked), min(covered), covered[0], covered[-1], exact.sum() / len(asked),
                sum(covering) / len(at), min(covering), covering[0], exact.sum() / len(at),
                1 / len(asked), 1 / len(at), denies != asks_denial,
                bool(particles & theirs), bool(particles - theirs), bool(theirs - particles),
            ])  # fmt: skip
        relations = np.eye(len(RELATIONS), dtype=np.float32)[[RELATIONS.index(relation) for relation, _ in ends]]
        return Candidates(np.array(rows, np.float32), relations, np.concatenate([question.frame, question.vector]))


def logits(weights: Mapping[str, Any], features: Any, relations: Any, question: Any, arrays: ModuleType = np) -> Any:
    """``[..., candidates]``, from the fields of ``Candidates``. Training passes torch as ``arrays``."""

    def layer(name: str, inputs: Any) -> Any:
        return inputs @ weights[name] + weights[f"{name}_bias"]

    def best(values: Any) -> Any:
        return arrays.amax(values, -2)[..., None, :]

    relation_fit = arrays.tanh(relations @ layer("relation", question)[..., None])
    inputs = arrays.concatenate([features, features - best(features), relations, relation_fit], -1)
    alone = layer("second", layer("first", inputs).clip(0)).clip(0)
    together = (layer("own", alone) + layer("rivals", best(alone))).clip(0)
    return layer("score", together)[..., 0]


def load_walker(path: Path) -> tuple[dict[str, Floats], dict[str, Any]]:
    """The weights, and the settings that they were made with."""
    try:
        with safe_open(path, "numpy") as file:
            settings = json.loads((file.metadata() or {})[NAME])["network"]
            return {name: file.get_tensor(name).astype(np.float32) for name in file.keys()}, settings  # noqa: SIM118
    except (OSError, SafetensorError, KeyError, TypeError, ValueError) as error:
        raise ModelError(
            f"{path} cannot be read as a {NAME} network. Make one with: scenestore train {NAME}"
        ) from error
