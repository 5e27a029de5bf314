"""Gives each word of a search its part in the query. This runs the ``parser`` network in numpy, without torch."""

import json
from collections.abc import Sequence
from enum import IntEnum
from functools import lru_cache
from pathlib import Path

import numpy as np
from safetensors import SafetensorError, safe_open

from scenestore.errors import ModelError
from scenestore.features import Floats
from scenestore.reasoning.ontology import Ontology
from scenestore.vocabulary import DATA, Vocabulary, attribute_spellings, shipped, split_words, stems

SHIPPED = DATA / "parser.safetensors"
CACHED_PHRASES = 20_000


class Tag(IntEnum):
    SKIP = 0  # "show me a"
    THING = 1  # the first word of a name
    MORE = 2  # its other words
    BEFORE = 3  # an attribute of the thing that follows
    AFTER = 4  # an attribute of an earlier thing
    COUNT = 5
    NOT = 6
    LINK = 7
    PASSIVE = 8  # "ridden by"
    WITH = 9  # also "of" and "'s"
    WITHOUT = 10
    AND = 11
    OR = 12
    TRAIT = 13
    GOAL = 14
    REST = 15


class Mark(IntEnum):
    """What the word lists say of a word. Through these, the network follows a user's own words and predicates."""

    NAME = 0
    LATER_IN_NAME = 1
    GROUP = 2
    PREDICATE = 3
    ATTRIBUTE = 4
    DEPICTION = 5


class Marker:
    def __init__(self, vocabulary: Vocabulary, ontology: Ontology) -> None:
        self._vocabulary, self._ontology = vocabulary, ontology
        self._look_up = lru_cache(maxsize=CACHED_PHRASES)(self._find)
        entries = (*vocabulary.words.values(), *shipped("depictions").words.values())
        # Every spelling of a name, a predicate, an attribute or a depiction.
        self.spellings = [
            *(spelling for word in entries for spelling in (word.name, *word.synonyms)),
            *(spelling for name in ontology.predicates for spelling in ontology.spellings(name)),
            *attribute_spellings(),
        ]
        phrases = [words for words in map(split_words, self.spellings) if len(words) > 1]
        self._openings = {" ".join(map(stems, words[:end])) for words in phrases for end in range(1, len(words))}

    def __call__(self, words: Sequence[str]) -> Floats:
        """Ones and zeros, ``[words, len(Mark)]``."""
        found = np.zeros((len(words), len(Mark)), np.float32)
        for start in range(len(words)):
            for end in range(start + 1, len(words) + 1):
                for mark in self._look_up(" ".join(words[start:end])):
                    found[start + (mark == Mark.LATER_IN_NAME) : start + 1 if mark == Mark.NAME else end, mark] = 1
                if " ".join(map(stems, words[start:end])) not in self._openings or "," in words[end : end + 1]:
                    break
        return found

    def _find(self, said: str) -> list[Mark]:
        name = self._vocabulary.find(said)
        known = {
            Mark.NAME: name,
            Mark.LATER_IN_NAME: name,
            Mark.GROUP: name and not self._vocabulary.words[name].phrase,
            Mark.PREDICATE: self._ontology.spelling(said),
            Mark.ATTRIBUTE: said in attribute_spellings(),
            Mark.DEPICTION: depiction(said),
        }
        return [mark for mark, value in known.items() if value]


def depiction(said: str) -> str | None:
    """The place or event that some words name."""
    depictions = shipped("depictions")
    name = depictions.find(said)
    return name if name and depictions.words[name].phrase else None


class Tagger:
    """``name`` is the one in ``scenestore train NAME``."""

    def __init__(self, path: Path = SHIPPED, name: str = "parser") -> None:
        self._name = name
        try:
            with safe_open(path, "np") as file:
                self.settings = json.loads((file.metadata() or {})[name])["network"]
                self._weights = {key: file.get_tensor(key).astype(np.float32) for key in file.keys()}  # noqa: SIM118
            self._layers: int = self.settings["layers"]
            self._inputs: int = self.settings["inputs"]
            # The words that it was trained on, commonest first.
            self.words: list[str] = self.settings["words"].split()
        except (OSError, SafetensorError, KeyError, ValueError) as error:
            raise ModelError(
                f"{path} cannot be read as a {name} network. Make one with: scenestore train {name}"
            ) from error

    def __call__(self, vectors: Floats, marked: Floats) -> Floats:
        """Each word's logits."""
        if vectors.shape[1] != self._inputs:
            raise ModelError(
                f"The {self._name} was trained on vectors of {self._inputs} numbers, but SCENESTORE_LABEL_MODEL gives "
                f"{vectors.shape[1]}. Unset it, or run: scenestore train {self._name}"
            )
        states = np.maximum(self._linear("words", vectors) + self._linear("marks", marked), 0)
        for layer in range(self._layers):
            both = self._lstm(f"l{layer}", states), self._lstm(f"l{layer}_reverse", states[::-1])[::-1]
            states = np.concatenate(both, axis=1)
        return self._linear("tags", states)

    def _linear(self, name: str, inputs: Floats) -> Floats:
        return inputs @ self._weights[f"{name}.weight"].T + self._weights[f"{name}.bias"]

    def _lstm(self, name: str, inputs: Floats) -> Floats:
        inward, recurrent, bias, other_bias = (
            self._weights[f"lstm.{part}_{name}"] for part in ("weight_ih", "weight_hh", "bias_ih", "bias_hh")
        )
        state = cell = np.zeros(recurrent.shape[1], np.float32)
        states = []
        for given in inputs @ inward.T + bias + other_bias:
            gates = (given + recurrent @ state).reshape(4, -1)
            enter, keep, _, show = 0.5 + 0.5 * np.tanh(gates / 2)
            cell = keep * cell + enter * np.tanh(gates[2])
            states.append(state := show * np.tanh(cell))
        return np.stack(states)
