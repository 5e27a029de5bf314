"""The Cypher that both engines run."""

from functools import cache
from pathlib import Path

FOLDER = Path(__file__).parent


@cache
def statements(name: str) -> tuple[str, ...]:
    """The statements of ``NAME.cypher``. Each ends with a semicolon at the end of a line."""
    text = (FOLDER / f"{name}.cypher").read_text(encoding="utf-8")
    return tuple(filter(None, map(str.strip, text.split(";\n"))))


def statement(name: str) -> str:
    (only,) = statements(name)
    return only
