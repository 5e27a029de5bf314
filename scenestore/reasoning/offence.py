"""Tells offensive and coarse names, and names of people, about whom crowds write their worst generalisations."""

from collections import defaultdict
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from scenestore.reasoning.word_table import find_words
from scenestore.vocabulary import Vocabulary, data_table

# What a name may hold, as bits: an offensive word; a coarse one or a group of people; a word for just anyone.
OFFENSIVE, DELICATE, ANYONE = 1, 2, 4
# Stands after a name's last word.
_END = "."


class Offence:
    """Goes by whole words: those of ``data/offence.toml``, the vocabulary's kinds of person, and their plurals."""

    def __init__(self, vocabulary: Vocabulary) -> None:
        lists = {name: text.split() for name, text in data_table("offence.toml").items()}
        spellings = {name: {name, *word.synonyms} for name, word in vocabulary.words.items()}
        people = {spelling for name in vocabulary.kinds("person") for spelling in spellings[name]}
        self._things = set().union(*spellings.values()) - people
        by_last_word = defaultdict(list)
        for mark, phrases, follows in (
            (OFFENSIVE, lists["offensive"], ""),
            (DELICATE, [*(people - spellings["person"]), *lists["people"], *lists["coarse"]], ""),
            (DELICATE, lists["groups"], _END),
            (ANYONE, spellings["person"], ""),
        ):
            for words in (find_words(phrase + ending) for phrase in phrases for ending in ("", "s")):
                by_last_word[words[-1]].append((f" {' '.join(words)} {follows}", mark))
        self._phrases, self._last_words = dict(by_last_word), frozenset(by_last_word)

    def marks(self, names: Sequence[list[str]]) -> NDArray[np.uint8]:
        """The bits of each name, which is given as its words."""
        is_clean = self._last_words.isdisjoint
        return np.array([0 if is_clean(words) else self._mark(words) for words in names], np.uint8)

    def _mark(self, words: list[str]) -> int:
        if " ".join(words) in self._things:
            return 0
        text = f" {' '.join(words)} {_END}"
        return sum({mark for word in words for phrase, mark in self._phrases.get(word, ()) if phrase in text})
