"""Decides whether a user's Cypher only reads the graph.

The text is screened first, so that both engines refuse the same queries in the same words, even a write that matches
nothing. Behind that, the local engine runs the query as a user who can only read, and Neo4j shows its plan first.
"""

import re
from collections.abc import Iterator, Mapping
from typing import Any

from scenestore.errors import QueryError

TOKEN = re.compile(
    r"""(?P<comment>//[^\r\n]*|/\*.*?\*/)
      | '(?:[^'\\]|\\.)*+' | "(?:[^"\\]|\\.)*+" | `(?:[^`]|``)*+`
      | \d+(?:\.\d*)? | \w+ | \S""",
    re.DOTALL | re.VERBOSE,
)
# Neo4j decodes these before it reads a query, so an escaped quote would end a string where TOKEN does not.
ESCAPED_ASCII = re.compile(r"(?<!\\)(?:\\\\)*+\\u+00[0-7][0-9a-fA-F]")

OPENINGS = ("MATCH", "OPTIONAL", "WITH", "UNWIND", "RETURN", "CALL")
SHOWN = {"INDEX", "INDEXES", "CONSTRAINT", "CONSTRAINTS"}
REFUSED_CLAUSES = {"CREATE", "INSERT", "MERGE", "SET", "REMOVE", "DELETE", "FOREACH", "LOAD", "TERMINATE"}
# After one of these, a keyword is the name of a property, a label, a parameter or a column.
BEFORE_NAMES = {".", ":", "$", "|", "AS"}
# Plugins offer procedures and functions that fetch files and URLs while counting as reads, so only these may run.
CALLABLE = re.compile(
    r"""(date|time|datetime|localtime|localdatetime|duration|point|vector\.similarity)\.\w+
      | db\.(labels|relationshipTypes|propertyKeys|schema\.\w+|index\.(fulltext|vector)\.query\w+)""",
    re.IGNORECASE | re.VERBOSE,
)
# Neo4j counts these steps as reads.
REFUSED_STEPS = {"LoadCSV", "TerminateTransactions", "ShowTransactions", "ShowSettings", "AdministrationCommand"}
NOT_A_READ = "Queries are read-only, and this one does more than read the graph."


def check_text(text: str) -> None:
    if escape := ESCAPED_ASCII.search(text):
        raise QueryError(f"The query has the escape {escape[0]}: write the character itself, or pass a parameter.")
    tokens = [token[0] for token in TOKEN.finditer(text) if not token["comment"]]
    if not tokens:
        raise QueryError("The query is empty: try MATCH (o:Object) RETURN o LIMIT 10.")
    words = [token.upper() for token in tokens]
    for before, word, after in zip(["", *words], words, words[1:], strict=False):
        if word in REFUSED_CLAUSES and before not in BEFORE_NAMES and (after == "(" or _is_name(after)):
            raise QueryError(f"Queries are read-only, so {word} is refused; if it is a name, put it in backticks.")
    if words[0] not in OPENINGS and not (words[0] == "SHOW" and SHOWN.intersection(words[1:2])):
        raise QueryError(
            f"Queries are read-only and cannot start with {' '.join(tokens[:2])}: "
            f"start with {', '.join(OPENINGS)}, SHOW INDEXES or SHOW CONSTRAINTS."
        )
    for name in _calls(tokens):
        if not CALLABLE.fullmatch(name):
            raise QueryError(f"Queries are read-only and cannot call {name}: use Cypher's own functions.")


def check_type(query_type: str | None) -> None:
    """Refuse a query that the engine does not class as a read."""
    if query_type != "r":
        raise QueryError(NOT_A_READ)


def check_plan(plan: Mapping[str, Any] | None) -> None:
    """Refuse what Neo4j's ``EXPLAIN`` shows to be more than a read of the graph."""
    if plan is None or REFUSED_STEPS.intersection(_steps(plan)):
        raise QueryError(NOT_A_READ)


def _is_name(token: str) -> bool:
    return token.startswith("`") or token.isidentifier()


def _calls(tokens: list[str]) -> Iterator[str]:
    """The names of the procedures, and of the functions that have a namespace."""
    padded = ["", "", *tokens, "", ""]
    start = 2
    while start < len(padded):
        end = start + 1
        if _is_name(padded[start]):
            while padded[end] == "." and _is_name(padded[end + 1]):
                end += 2
            name = "".join(padded[start:end]).replace("`", "")
            procedure = padded[start - 1].upper() == "CALL" and padded[start - 2].upper() not in BEFORE_NAMES
            if procedure or ("." in name and padded[end] == "("):
                yield name
        start = end


def _steps(plan: Mapping[str, Any]) -> Iterator[str]:
    yield plan["operatorType"].partition("@")[0]
    for child in plan.get("children", []):
        yield from _steps(child)
