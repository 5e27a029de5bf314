"""Fill the ``concepts`` network's table of words from the label model."""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import numpy as np
import simplemma
from tokenizers import Tokenizer

from scenestore.encoders.text import TextEncoder
from scenestore.reasoning.networks.relations import Embed
from scenestore.reasoning.word_table import UNKNOWN, WordTable, find_words
from scenestore.vocabulary import Vocabulary

# Together these keep the table, at a byte a number, under 8 MB.
WIDTH, ADDED_WORDS = 160, 18_000


def word_pieces(encoder: TextEncoder) -> Iterator[str]:
    """The pieces of the model's tokeniser that English words are spelt from."""
    pieces = Tokenizer.from_file(str(Path(encoder.tower.download()) / "tokenizer.json")).get_vocab()
    yield from sorted(piece for piece in pieces if piece.isascii() and piece.removeprefix("##").isalnum())


def build_table(counts: Counter[str], pieces: Iterable[str], embed: Embed, vocabulary: Vocabulary) -> WordTable:
    """A spatula is no sum of "spat" and "##ula", nor a hot dog of its words, so such entries are added whole.

    They are the vocabulary's, and the commonest of the words in ``counts``.
    """
    spellings = [find_words(spelling) for word in vocabulary.words.values() for spelling in (word.name, *word.synonyms)]
    entries = dict.fromkeys([*pieces, *map(" ".join, spellings), *(word for words in spellings for word in words)])
    # Misspelt words stay in pieces, which tells the network that they are odd.
    added = [
        word
        for word, _ in counts.most_common()
        if word not in entries and word.isalpha() and simplemma.is_known(word, "en")
    ]
    entries |= dict.fromkeys(added[:ADDED_WORDS])

    vectors = embed([entry.removeprefix("##") for entry in entries]).astype(np.float64)
    vectors -= vectors.mean(0)
    axes = np.linalg.eigh(vectors.T @ vectors).eigenvectors[:, : -WIDTH - 1 : -1]
    # An eigenvector's sign is arbitrary, and equal runs should give equal files.
    rows = vectors @ (axes * np.sign(axes.sum(0)))
    rows = (rows * np.iinfo(np.int8).max / np.abs(rows).max()).round().astype(np.int8)
    return WordTable([UNKNOWN, *entries], np.pad(rows, ((1, 0), (0, 0))))
