"""Finds the things, places and events that a caption names."""

import re
from collections.abc import Sequence
from functools import cache, lru_cache
from typing import Any, NamedTuple

import inflection

from scenestore.vocabulary import Vocabulary, attribute_spellings, data_table, plain, shipped

PERSON = "person"
LONGEST_NAME = 3
CACHED_PHRASES = 100_000

_WORD = re.compile(r"\w+(?:[-']\w+)*|,")


@cache
def caption_words() -> dict[str, Any]:
    return data_table("captions.toml")


def words_of(text: str) -> list[str]:
    return _WORD.findall(plain(text))


@lru_cache(maxsize=CACHED_PHRASES)
def plural(name: str) -> str:
    *first, last = name.split() or [""]
    return " ".join([*first, caption_words()["plurals"].get(last) or inflection.pluralize(last)])


@lru_cache(maxsize=CACHED_PHRASES)
def is_plural(name: str) -> bool:
    return inflection.singularize(name) != name


class Mention(NamedTuple):
    """The words from ``start`` up to ``end`` stand for ``name``."""

    start: int
    end: int
    name: str


class Mentions:
    def __init__(self, vocabulary: Vocabulary) -> None:
        self.vocabulary = vocabulary
        self._name = lru_cache(maxsize=CACHED_PHRASES)(self._find_name)

    def __call__(self, words: Sequence[str]) -> list[Mention]:
        """The longest names, from left to right."""
        found, start = [], 0
        while start < len(words):
            ends = range(min(start + LONGEST_NAME, len(words)), start, -1)
            end, name = next(((end, name) for end in ends if (name := self._name(*words[start:end]))), (start + 1, ""))
            # "An orange cat" names no fruit.
            describes = words[start] in attribute_spellings() and end == start + 1 < len(words)
            if name and not (describes and (self._name(words[end]) or words[end] == "and")):
                found.append(Mention(start, end, name))
            start = end
        return [mention for mention in found if " ".join(words[mention.start : mention.end]) not in _not_things()]

    def covers(self, said: str, name: str) -> bool:
        """Whether a thing of this name may be called ``said``."""
        if said == name or said in self.vocabulary.ancestors(name):
            return True
        return self.is_role(said) and self.is_person(name)

    def akin(self, one: str, other: str) -> bool:
        """Whether both may name the same thing."""
        return self.covers(one, other) or self.covers(other, one)

    def is_person(self, name: str) -> bool:
        return self._is_among(name, [PERSON])

    def is_role(self, name: str) -> bool:
        return self._is_among(name, caption_words()["roles"])

    def is_remarkable(self, name: str) -> bool:
        return not self._is_among(name, caption_words()["unremarkable"])

    def depicted(self, name: str) -> str:
        """What a caption calls a place or an event; empty for one that goes unsaid."""
        called = caption_words()["depictions"].get(name, self.vocabulary.find(name) or name)
        return "" if name in _not_things() else called

    def _is_among(self, name: str, kinds: Sequence[str]) -> bool:
        return any(kind == name or kind in self.vocabulary.ancestors(name) for kind in kinds)

    def _find_name(self, *words: str) -> str:
        said = " ".join(words)
        if "," in words:
            return ""
        if name := caption_words()["spellings"].get(said) or self.vocabulary.find(said):
            return name
        depictions = shipped("depictions")
        if (name := depictions.find(said)) and depictions.words[name].phrase:
            return self.depicted(name)
        return said if said in _not_things() else ""


@cache
def _not_things() -> frozenset[str]:
    return frozenset(caption_words()["not_things"])
