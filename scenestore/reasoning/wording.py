"""The words that filters are written with, and the spellings under which names and a photo's own text are compared."""

import re
import tomllib
import unicodedata
from functools import cache, lru_cache
from typing import Any

from scenestore.vocabulary import DATA, read_text, stems

# Letters whose marks Unicode does not take apart.
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "æ": "ae", "œ": "oe"})
_POSSESSIVE = re.compile(r"['\u2019]s\b")
_WORD = re.compile(r"[^\W_]+")


@cache
def wording() -> dict[str, Any]:
    return tomllib.loads(read_text(DATA / "filters.toml"))


@cache
def listed(name: str) -> frozenset[str]:
    return frozenset(wording()[name].split())


def folded(text: str) -> list[str]:
    """The words, without case, accents or a possessive ending."""
    if not text.isascii():
        letters = unicodedata.normalize("NFKD", text)
        text = "".join(letter for letter in letters if not unicodedata.combining(letter))
        text = text.casefold().translate(_PLAIN_LETTERS)
    return _WORD.findall(_POSSESSIVE.sub("", text.lower()))


def key(name: str) -> str:
    """One spelling for "St. John's" and "saint john"."""
    return " ".join("saint" if word == "st" else word for word in folded(name))


@lru_cache(maxsize=100_000)
def stem(word: str) -> str:
    return "".join(folded(stems(word))) or word


def stemmed(text: str) -> str:
    return " ".join(map(stem, folded(text)))
