"""The words that filters are written with, and the spellings under which names and a photo's own text are compared."""

import re
import unicodedata
from functools import cache, lru_cache
from typing import Any

from scenestore.store.catalogue import Terms
from scenestore.store.rows import Row
from scenestore.vocabulary import data_table, stems

LONGEST_QUOTE = 120
# Letters whose marks Unicode does not take apart.
_PLAIN_LETTERS = str.maketrans({"ø": "o", "ł": "l", "đ": "d", "\u0131": "i", "æ": "ae", "œ": "oe"})
_POSSESSIVE = re.compile(r"['\u2019]s\b")
_WORD = re.compile(r"[^\W_]+")


@cache
def wording() -> dict[str, Any]:
    return data_table("filters.toml")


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


def phrase(text: str) -> str:
    """An FTS5 query for these words, in this order."""
    return f'text: "{stemmed(text)}"'


def token(name: str) -> str:
    """A whole name as one FTS5 token. Only ASCII marks part tokens."""
    return key(name).replace(" ", "·")


def terms(own: Row) -> Terms:
    keywords, places = own.get("keywords", ()), own.get("place", "").split(",")
    texts = [*own.get("caption", "").splitlines(), *keywords, *places]
    # The mark keeps a phrase from running from one keyword into the next.
    return Terms(" ¶ ".join(map(stemmed, texts)), " ".join(map(token, keywords)), " ".join(map(token, places)))


def quote(own: Row, words: str) -> str:
    """The parts of a photo's own text that have most of these stems or tokens, as a clause."""
    wanted = set(re.findall(r"[\w·]+", re.sub(r"\w+:|\{.*?\}|\b[A-Z]+\b", "", words)))
    parts = [("caption", line) for line in own.get("caption", "").splitlines()] + [("place", own.get("place", ""))]
    parts += [("keyword", keyword) for keyword in own.get("keywords", ())]
    shared = {part: wanted & {*stemmed(part[1]).split(), *map(token, part[1].split(","))} for part in parts}
    quoted = []
    for name, text in sorted(shared, key=lambda part: -len(shared[part])):
        if shared[name, text] & wanted:
            wanted -= shared[name, text]
            quoted.append(f'{name} "{text[:LONGEST_QUOTE]}{"…" if len(text) > LONGEST_QUOTE else ""}"')
    return f"with the {' and '.join(quoted)}" if quoted else ""
