"""Fill the ``concepts`` network's table of words from the label model."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping
from itertools import islice
from pathlib import Path

import numpy as np
import simplemma
from numpy.typing import NDArray
from tokenizers import Tokenizer

from scenestore.encoders.text import TextEncoder
from scenestore.reasoning.networks.relations import Embed
from scenestore.reasoning.word_table import UNKNOWN, WordTable, find_words
from scenestore.vocabulary import Vocabulary

# Together these keep the table, at a byte a number, under 8 MB.
WIDTH, ADDED_WORDS = 160, 18_000
# An added word's kin count as much as the word itself.
KIN_PULL = 1.0


def word_pieces(encoder: TextEncoder) -> Iterator[str]:
    """The pieces of the model's tokeniser that English words are spelt from."""
    pieces = Tokenizer.from_file(str(Path(encoder.tower.download()) / "tokenizer.json")).get_vocab()
    yield from sorted(piece for piece in pieces if piece.isascii() and piece.removeprefix("##").isalnum())


def build_table(
    counts: Counter[str], akin: Mapping[str, list[str]], pieces: Iterable[str], embed: Embed, vocabulary: Vocabulary
) -> WordTable:
    """A spatula is no sum of "spat" and "##ula", nor a hot dog of its words, so such entries are added whole.

    They are the vocabulary's, and the commonest of the words in ``counts``. ``akin`` gives names of like meaning.
    """
    spellings = [find_words(spelling) for word in vocabulary.words.values() for spelling in (word.name, *word.synonyms)]
    entries = dict.fromkeys(pieces)
    first_added = len(entries)
    entries |= dict.fromkeys([*map(" ".join, spellings), *(word for words in spellings for word in words)])
    # Misspelt words would fill the table.
    added = [word for word, _ in counts.most_common() if word not in entries and simplemma.is_known(word, "en")]
    entries |= dict.fromkeys(added[:ADDED_WORDS])

    vectors = embed([entry.removeprefix("##") for entry in entries]).astype(np.float64)
    vectors -= vectors.mean(0)
    axes = np.linalg.eigh(vectors.T @ vectors).eigenvectors[:, : -WIDTH - 1 : -1]
    # An eigenvector's sign is arbitrary, and equal runs should give equal files.
    rows = vectors @ (axes * np.sign(axes.sum(0)))

    # The model places a rare word by its spelling, a mallet beside a mallard, so it is moved towards its kin.
    by_spelling = _table(entries, rows)
    for row, entry in islice(zip(rows, entries, strict=True), first_added, None):
        if entry in akin:
            length = np.linalg.norm(row)
            row += KIN_PULL * length * by_spelling(akin[entry]).mean(0)
            row *= length / np.linalg.norm(row)
    return _table(entries, rows)


def _table(entries: Iterable[str], rows: NDArray[np.float64]) -> WordTable:
    small = (rows * np.iinfo(np.int8).max / np.abs(rows).max()).round().astype(np.int8)
    return WordTable([UNKNOWN, *entries], np.pad(small, ((1, 0), (0, 0))))
