"""Writes a query as Cypher that a user can copy and change. It takes each score as a plain yes or no."""

import json
import math
from collections.abc import Mapping
from itertools import count, pairwise
from typing import Any

from scenestore.reasoning.matching import Matcher
from scenestore.reasoning.query import AREA, Query, Wanted, by_boxes, options
from scenestore.scene import LIKELY
from scenestore.store.readonly import TOKEN
from scenestore.store.writing import CONTEXT


def literal(value: Any) -> str:
    """JSON's texts, numbers and lists are Cypher's too, so a user's words stay text."""
    return json.dumps(value, ensure_ascii=False)


def with_values(condition: str, parameters: Mapping[str, Any]) -> str:
    for mark, name in reversed(list(pairwise(TOKEN.finditer(condition)))):
        if mark[0] == "$":
            condition = condition[: mark.start()] + literal(parameters[name[0]]) + condition[name.end() :]
    return condition


def to_cypher(query: Query, matcher: Matcher, filters: list[str]) -> str:
    """Empty if the graph has no part in the query."""
    writer = _Writer(matcher)
    conditions = [writer.condition(thing, None, "  ") for thing in query.things]
    conditions += [_labelled("image", "DEPICTS", name) for name in query.depicts]
    conditions += [f"NOT {_labelled('image', 'DEPICTS', name)}" for name in query.not_depicts]
    if not (conditions := conditions + filters):
        return ""
    return (
        "MATCH (image:Image)\nWHERE " + "\n  AND ".join(conditions) + "\n"
        "OPTIONAL MATCH (file:File)-[:COPY_OF]->(image)\n"
        "RETURN image.id AS id, coalesce(min(file.path), min(image.path)) AS path"
    )


def _labelled(subject: str, edge: str, name: str) -> str:
    patterns = [f"({subject})-[label:{edge}]->(:Concept {{name: {literal(option)}}})" for option in options(name)]
    ways = [f"EXISTS {{ MATCH {pattern} WHERE label.score >= {LIKELY} }}" for pattern in patterns]
    return f"({' OR '.join(ways)})" if ways[1:] else ways[0]


def _measure(thing: str, axis: int) -> str:
    if axis == AREA:
        return f"({thing}.x2 - {thing}.x1) * ({thing}.y2 - {thing}.y1)"
    return f"{thing}.{'xy'[axis]}1 + {thing}.{'xy'[axis]}2"


class _Writer:
    def __init__(self, matcher: Matcher) -> None:
        self._matcher, self._numbers = matcher, count(1)

    def condition(self, wanted: Wanted, owner: str | None, indent: str) -> str:
        number = next(self._numbers)
        thing, shows = f"thing{number}", f"shows{number}"
        tests = [f"{thing}.score >= {LIKELY}"]
        if wanted.names or wanted.trait:
            tests.append(f"{thing}.name IN {literal(self._matcher.names(wanted))}")
        if wanted.not_names:
            tests.append(f"NOT {thing}.name IN {literal(self._matcher.names(Wanted(wanted.not_names)))}")
        if any(one.negated or one.count for one in wanted.everything()):
            tests.append(f"{thing}.origin <> 'inferred'")
        else:
            tests.append(f"coalesce({shows}.rule, '') <> '{CONTEXT}'")
        if owner:
            tests.append(self._tie(wanted, *((thing, owner) if wanted.backwards else (owner, thing))))
        tests += [_labelled(thing, "HAS_ATTRIBUTE", name) for name in wanted.attributes]
        tests += [f"NOT {_labelled(thing, 'HAS_ATTRIBUTE', name)}" for name in wanted.not_attributes]
        tests += [
            self.condition(link, thing, f"{indent}  ") for link in wanted.links if not (wanted.trait and link.is_trait)
        ]
        lines = [
            f"MATCH (image)-[{shows}:SHOWS]->({thing}:Object)",
            f"WHERE {tests[0]}",
            *(f"AND {test}" for test in tests[1:]),
        ]
        body = "{" + "".join(f"\n{indent}  {line}" for line in lines) + f"\n{indent}}}"
        if wanted.count:
            fewest, most = wanted.count
            wanted_range = f">= {fewest:.0f}" if math.isinf(most) else f"IN range({fewest:.0f}, {most:.0f})"
            return f"{'NOT ' * wanted.negated}(COUNT {body} {wanted_range})"
        return f"{'NOT ' * wanted.negated}EXISTS {body}"

    def _tie(self, link: Wanted, subject: str, target: str) -> str:
        predicates = literal(self._matcher.linker.predicates(link))
        pattern = f"({subject})-[edge:RELATES]->({target})"
        ways = [f"EXISTS {{ MATCH {pattern} WHERE edge.predicate IN {predicates} AND edge.score >= {LIKELY} }}"]
        for axis, sign in (by_boxes()[name] for name in link.predicates if name in by_boxes()):
            first, second = (_measure(end, axis) for end in (subject, target))
            ways.append(f"{first} {'>' if sign > 0 else '<'} {second}")
        return f"({' OR '.join(ways)})"
