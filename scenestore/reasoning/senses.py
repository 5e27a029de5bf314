"""Tells which sense of a word a scene means, and which sense a fact is about."""

import tomllib
from collections.abc import Callable, Collection, Sequence
from functools import cache, lru_cache

import numpy as np

from scenestore.features import Floats
from scenestore.vocabulary import DATA, Vocabulary, lemmas, read_text

SENSES = DATA / "senses.toml"
# Two words under this cosine say nothing of each other; a cue itself counts the remaining half.
RELATED = 0.5
# How far a later sense must lead the first: most of one cue.
LEAD = 0.3


@cache
def homonyms() -> dict[str, dict[str, list[str]]]:
    """For each word, the cues of each sense, by what that sense is a kind of."""
    return {
        word: {kind: [kind, *cues.split(", ")] for kind, cues in senses.items()}
        for word, senses in tomllib.loads(read_text(SENSES)).items()
    }


class Senses:
    def __init__(self, vocabulary: Vocabulary, vectors: Callable[[Sequence[str]], Floats]) -> None:
        self._vocabulary, self.vectors = vocabulary, vectors
        self._cues = lru_cache(maxsize=None)(lambda word: [vectors(cues) for cues in homonyms()[word].values()])

    def usual(self, word: str) -> str | None:
        """The kind of a homonym's first sense; None for any other word."""
        return next(iter(homonyms().get(lemmas(word), ())), None)

    def other(self, word: str, beside: Collection[str]) -> str | None:
        """The kind of thing that a word means beside these labels, if that is not its usual sense."""
        if (word := lemmas(word)) not in homonyms():
            return None
        others = {self._vocabulary.find(label) or label for label in beside if lemmas(label) != word}
        if not others:
            return None
        # A man speaks for the cue "person".
        others |= {kind for label in others for kind in self._vocabulary.ancestors(label)[:1]}
        support = (self.likeness(word, sorted(others)) - RELATED).clip(0).sum(axis=0)
        kinds = list(homonyms()[word])
        best = int(
            np.argmax(support * [place == 0 or kind in self._vocabulary.words for place, kind in enumerate(kinds)])
        )
        return kinds[best] if support[best] >= support[0] + LEAD else None

    def likeness(self, word: str, texts: Sequence[str]) -> Floats:
        """Each text's cosine with the nearest cue of each sense of a homonym: [texts, senses]."""
        vectors = self.vectors(texts)
        return np.stack([(vectors @ cues.T).max(axis=1) for cues in self._cues(word)], axis=1)
