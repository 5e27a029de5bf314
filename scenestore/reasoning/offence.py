"""Tells names that are offensive, and names of people, about whom crowds write their worst generalisations."""

import tomllib
from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray

from scenestore.reasoning.word_table import find_words
from scenestore.vocabulary import DATA, Vocabulary, read_text

Flags = NDArray[np.bool_]


class _Phrases:
    """Whole words and phrases, and their plurals."""

    def __init__(self, phrases: Iterable[str]) -> None:
        spelt = [find_words(phrase + ending) for phrase in phrases for ending in ("", "s")]
        self._words = {words[0] for words in spelt if len(words) == 1}
        self._longer = [f" {' '.join(words)} " for words in spelt if len(words) > 1]
        self._last_words = {words[-1] for words in spelt}

    def among(self, words: list[str]) -> bool:
        if self._last_words.isdisjoint(words):
            return False
        text = f" {' '.join(words)} "
        return not self._words.isdisjoint(words) or any(phrase in text for phrase in self._longer)


class Offence:
    """Goes by the words of ``data/offence.toml`` and by the vocabulary's kinds of person."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        lists = {name: text.split() for name, text in tomllib.loads(read_text(DATA / "offence.toml")).items()}
        spellings = {name: {name, *word.synonyms} for name, word in vocabulary.words.items()}
        people = {spelling for name in vocabulary.kinds("person") for spelling in spellings[name]}
        self._things = set().union(*spellings.values()) - people
        self._anyone = _Phrases(spellings["person"])
        self._kinds = _Phrases([*(people - spellings["person"]), *lists["people"]])
        self._offensive, self._groups = _Phrases(lists["offensive"]), _Phrases(lists["groups"])

    def offensive(self, names: Sequence[str]) -> Flags:
        among = self._offensive.among
        return np.array([among(find_words(name.lower())) and name not in self._things for name in names], bool)

    def people(self, names: Sequence[str]) -> tuple[Flags, Flags]:
        """Whether each name holds a kind or group of people, and whether it holds a word for just anyone."""
        spelt = [[] if name in self._things else find_words(name.lower()) for name in names]
        kinds = [self._kinds.among(words) or self._groups.among(words[-1:]) for words in spelt]
        return np.array(kinds, bool), np.array([self._anyone.among(words) for words in spelt], bool)
