"""Runs the enrichment rules on a batch of scenes, inside the transaction that writes them.

A rule takes ``$images`` and returns ``subject`` (an object), ``relation``, ``object`` (a concept),
``score`` and ``premises`` (edge keys).
"""

from functools import cache

from scenestore.cypher import FOLDER, statements
from scenestore.store.connection import Run


@cache
def rules() -> dict[str, str]:
    return {path.stem: path.read_text(encoding="utf-8") for path in sorted((FOLDER / "rules").glob("*.cypher"))}


def enrich(run: Run, images: list[str]) -> None:
    derived = [
        {
            "key": f"{row['subject']['id']}/{row['relation']}{row['object']['id']}",
            "subject": row["subject"]["id"],
            "relation": row["relation"],
            "concept": row["object"]["id"],
            "score": row["score"],
            "rule": name,
            "because": row["premises"],
        }
        for name, rule in rules().items()
        for row in run(rule, images=images)
    ]
    # Of several ways to one conclusion, the best comes last and stays.
    best = {row["key"]: row for row in sorted(derived, key=lambda row: (row["score"], row["because"]))}
    run(statements("write_scenes")["object_implications"], rows=list(best.values()))
