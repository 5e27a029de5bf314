"""Names to vectors by look-up in a table, which is some hundred times faster than running the label model."""

import re
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scenestore.features import Floats

# The first row, which is zero: what a word that cannot be spelt from the table's pieces becomes.
UNKNOWN = "[UNK]"
# A longer name is a sentence, and a longer word is no English; the start says enough about either.
MAX_WORDS, MAX_WORD_PIECES = 8, 4

_WORD = re.compile(r"[^\W_]+")


def find_words(name: str) -> list[str]:
    """A name's words in lower case. Most names have no punctuation, and those skip the slower pattern."""
    name = name.lower()
    return name.split() if name.replace(" ", "").isalnum() else _WORD.findall(name)


class WordTable:
    """``entries`` are phrases, words and WordPiece's ``##`` endings, each with a row of ``rows``."""

    def __init__(self, entries: Sequence[str], rows: NDArray[np.int8]) -> None:
        self.entries, self.rows = entries, rows
        self._places = {entry: place for place, entry in enumerate(entries)}
        self._spell = lru_cache(maxsize=100_000)(self._find_pieces)

    def __call__(self, names: Sequence[str]) -> Floats:
        return self.pool([find_words(name) for name in names])

    def pool(self, names: Sequence[list[str]]) -> Floats:
        """The unit sum of the rows of each name's words; zero for a name with no known piece."""
        pieces = [self._pieces(words) for words in names]
        counts = np.fromiter(map(len, pieces), np.intp, len(pieces))
        places, starts = np.fromiter(chain.from_iterable(pieces), np.intp), counts.cumsum() - counts
        sums = self.rows[places[starts]].astype(np.int16)
        for position in range(1, counts.max(initial=0)):
            longer = np.flatnonzero(counts > position)
            sums[longer] += self.rows[places[starts[longer] + position]]
        vectors = sums.astype(np.float32)
        vectors /= np.sqrt(np.einsum("nd,nd->n", vectors, vectors)).clip(min=1)[:, None]
        return vectors

    def _pieces(self, words: list[str]) -> Sequence[int]:
        if place := self._places.get(" ".join(words)):
            return (place,)
        return sum(map(self._spell, words[:MAX_WORDS]), ()) or (0,)

    @cached_property
    def _word_piece(self) -> Any:
        from tokenizers.models import WordPiece

        return WordPiece(self._places, unk_token=UNKNOWN)

    def _find_pieces(self, word: str) -> tuple[int, ...]:
        if place := self._places.get(word):
            return (place,)
        return tuple(token.id for token in self._word_piece.tokenize(word)[:MAX_WORD_PIECES])
