"""The Cypher that both engines run."""

import re
from functools import cache
from pathlib import Path

FOLDER = Path(__file__).parent


def cookbook() -> dict[str, str]:
    """Example queries by name. Each begins with a comment that says what it asks."""
    return {path.stem: path.read_text(encoding="utf-8") for path in sorted((FOLDER / "cookbook").glob("*.cypher"))}


@cache
def statements(file: str) -> dict[str, str]:
    """The statements of ``FILE.cypher`` by name. Each follows a line ``// name: NAME`` and ends with a semicolon."""
    text = (FOLDER / f"{file}.cypher").read_text(encoding="utf-8")
    return dict(re.findall(r"^// name: (\w+)\n(.*?);$", text, re.MULTILINE | re.DOTALL))
