"""The walker's own small words, and the likeness of words to one another."""

from collections.abc import Callable, Iterable, Sequence
from functools import cache
from typing import Any

import numpy as np

from scenestore.features import Floats
from scenestore.reasoning.evidence import Fact
from scenestore.vocabulary import data_table, split_words, stems

Vectors = Callable[[Sequence[str]], Floats]


@cache
def table() -> dict[str, Any]:
    return data_table("walker.words.toml")


@cache
def frame() -> frozenset[str]:
    return frozenset(table()["frame"].split())


def content(text: str) -> list[str]:
    """The words outside the frame, or all of them if that leaves none."""
    words = split_words(text)
    return [word for word in words if word not in frame()] or words or [text]


def denies(words: Iterable[str]) -> bool:
    return any(word in table()["negations"] for word in words)


def everyday(name: str) -> str:
    """A name as an answer gives it. A prefix such as DBpedia's "category:" is no part of it."""
    return table()["everyday"].get(name) or name.rpartition(":")[2].strip() or name


def likeness(asked: Sequence[str], others: Sequence[str], vectors: Vectors) -> Floats:
    """``[asked, others]``: 1 for forms of one word, and else the cosine."""
    same = np.array([stems(word) for word in asked])[:, None] == np.array([stems(word) for word in others])
    return np.where(same, 1, (vectors(asked) @ vectors(others).T).clip(max=0.99))


def said(fact: Fact) -> str:
    relation = table()["says"].get(fact.relation.upper().replace(" ", "_"), fact.relation)
    return f"{fact.subject} {relation} {fact.object}"


def listed(items: Sequence[str]) -> str:
    return " and ".join(filter(None, (", ".join(items[:-1]), *items[-1:])))
