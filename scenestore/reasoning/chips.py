"""The parts of a search's reading, each with the search that is left when it is taken away."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from scenestore.reasoning.evidence import Chip
from scenestore.reasoning.filters import Filters
from scenestore.reasoning.query import Query, Wanted


def chips(query: Query, filters: Filters) -> list[Chip]:
    found = [Chip(text, _joined([left, *filters.typed])) for text, left in _of_words(query)]
    for at, part in enumerate(filters.parts):
        found.append(Chip(part.reading, _joined([query.text, *filters.typed[:at], *filters.typed[at + 1 :]])))
    return found


def _of_words(query: Query) -> Iterator[tuple[str, str]]:
    """A description or a goal is one part, since its words mean something only together."""
    if query.rest or query.goal or query.not_depicts or query.exceptions or not (query.things or query.depicts):
        yield from [(query.text, "")] * bool(query.text.strip())
        return
    said = [*map(str, query.things), *query.depicts]
    for at, whole in enumerate(said):
        parts = _of_thing(query.things[at]) if at < len(query.things) else [(whole, "")]
        for text, left in parts:
            yield text, _joined([*said[:at], left, *said[at + 1 :]], " and ")


def _of_thing(thing: Wanted) -> Iterator[tuple[str, str]]:
    if thing.trait:
        yield str(thing), ""
        return
    yield str(replace(thing, attributes=[], not_attributes=[], links=[])), ""
    for word in thing.attributes:
        yield word, str(replace(thing, attributes=[other for other in thing.attributes if other != word]))
    for word in thing.not_attributes:
        yield f"not {word}", str(replace(thing, not_attributes=[one for one in thing.not_attributes if one != word]))
    for link in thing.links:
        left = replace(thing, links=[other for other in thing.links if other is not link])
        yield str(link).removeprefix("is "), str(left)


def _joined(parts: Sequence[str], joint: str = " ") -> str:
    return joint.join(filter(None, parts))
