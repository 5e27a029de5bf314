"""Splits a search into words, and mends small typos."""

import re
from collections import defaultdict
from collections.abc import Iterable
from functools import cache

import simplemma
from rapidfuzz import process
from rapidfuzz.distance import OSA
from spellchecker import SpellChecker

from scenestore.reasoning.query import grammar
from scenestore.vocabulary import plain

_WORD = re.compile(r"w/o?(?!\w)|and/or|\d+(?:\.\d+)?(?=-\d)|\w+(?:[-']\w+)*|[<>]=?(?= ?\d)|[,;.?!&+/]")
# Shorter words are one letter away from too many others.
SHORTEST_MENDED, SHORTEST_WITH_WRONG_LETTER, SHORTEST_WITH_TWO_SLIPS = 3, 5, 8


def split(text: str) -> list[str]:
    """Words and the marks between clauses, with short forms written out."""
    short_forms = grammar()["short_forms"]
    words: list[str] = []
    text = re.sub(r"\bno one\b", "nobody", plain(text).replace("\N{RIGHT SINGLE QUOTATION MARK}", "'"))
    # The comma of "1,000" parts no clauses, and the minus of "dogs -cats" is a word.
    text = re.sub(r"(?<!\S)-(?=[^\W\d])", " and no ", re.sub(r"(?<=\d),(?=\d{3}\b)", "", text)).removeprefix(" and ")
    for word in _WORD.findall(text):
        words += (short_forms.get(word) or re.sub(r"'s$", " 's", re.sub(r"n't$", " not", word))).split()
    while words[-1:] == [","]:
        words.pop()
    return words


class Speller:
    def __init__(self, known: Iterable[str]) -> None:
        """Of two ``known`` words that are equally near, the earlier is chosen."""
        self._known = dict.fromkeys(known)
        # People seldom get the first letter wrong, and "ipad" is no "pad".
        self._by_initial = defaultdict(list)
        for word in self._known:
            self._by_initial[word[0]].append(word)

    def __call__(self, word: str) -> str:
        """The known word that a non-word was meant to be; any other word as it is."""
        if len(word) < SHORTEST_MENDED or word in self._known or not (word.isascii() and word.isalpha()):
            return word
        if simplemma.is_known(word, lang="en"):
            return word
        slips = 1 + (len(word) >= SHORTEST_WITH_TWO_SLIPS)
        choices = self._by_initial.get(word[0], [])
        near = process.extract(word, choices, scorer=OSA.distance, score_cutoff=slips, limit=None)
        ranked = [
            # Letters are swapped, doubled or left out more often than they are replaced.
            (distance, not likely, place, choice)
            for choice, distance, place in near
            if (likely := set(word) <= set(choice) and (len(choice) >= len(word) or set(word) == set(choice)))
            or len(word) >= SHORTEST_WITH_WRONG_LETTER
        ]
        return min(ranked)[-1] if ranked and word not in _dictionary() else word


@cache
def _dictionary() -> SpellChecker:
    """A second opinion, loaded at the first typo: the lemmatiser lacks "her", "ramen" and many names."""
    return SpellChecker(distance=1)
