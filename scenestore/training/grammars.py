"""Draws sentences with labelled words from a grammar file; ``data/sentences.toml`` describes the form."""

import random
import re
import tomllib
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path

from scenestore.vocabulary import read_text

_RULE, _CHOICE, _WEIGHT = re.compile(r"<(\w+)>"), re.compile(r"\{([^{}]*)\}"), re.compile(r"(?:(\d+)\*)?(.*)", re.S)


def sentences(path: Path, lists: Mapping[str, Sequence[str]], chance: random.Random) -> Iterator[str]:
    """Expansions of the rule ``sentence``, without end. ``lists`` are further rules."""
    rules = dict(lists)
    for name, choices in tomllib.loads(read_text(path)).items():
        weighted = (_WEIGHT.findall(choice.strip())[0] for choice in choices.split("|"))
        rules[name] = [choice for weight, choice in weighted for _ in range(int(weight or 1))]

    def expand(text: str) -> str:
        while "{" in text:
            text = _CHOICE.sub(lambda found: chance.choice(found[1].split("/")), text)
        return _RULE.sub(lambda found: expand(chance.choice(rules[found[1]])), text)

    while True:
        yield re.sub(r"\ba(?=\s+(\[\w+ +)?[aeiou])", "an", expand("<sentence>"))


def labelled(text: str) -> Iterator[tuple[str, str, bool]]:
    """Each word, its outermost label or SKIP, and whether a bracket opens with it."""
    opened: list[str] = []
    starts = False
    for token in re.findall(r"\[\w+|\]|[^\s\[\]]+", text):
        if token.startswith("["):
            opened.append(token[1:])
            starts = True
        elif token == "]":
            opened.pop()
        else:
            yield token, opened[0] if opened else "SKIP", starts
            starts = False
