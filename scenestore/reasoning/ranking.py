"""Scores every photo for a query: the graph leads where it understood the words, and the vector elsewhere."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scenestore.features import Floats
from scenestore.reasoning.chances import logit, sigmoid
from scenestore.reasoning.evidence import Claim
from scenestore.reasoning.looks import Looks
from scenestore.reasoning.matching import Matcher, Part, is_known
from scenestore.reasoning.query import Query, Wanted, by_boxes, grammar
from scenestore.scene import LIKELY
from scenestore.store.index import Archive

# A description fits a photo at even odds from this cosine up. Each word that the graph cannot check raises that by
# so much of a log odds, since longer texts get higher cosines. docs/search.md says how these were chosen.
FIT, FIT_SHARPNESS = 0.1, 100
UNCHECKED_WORD, MOST_UNCHECKED = 0.6, 10
# When the graph leads, the vector moves a match's log odds by this share of its own, and by no more than the limit.
VECTOR_SHARE, VECTOR_LIMIT = 0.3, 1.5
# When the vector leads, a thing that the graph lacks costs this share of its log chance, down to this chance.
GRAPH_SHARE, LEAST_CHANCE = 0.15, 0.02
# A search of more parts than this is a description: a detected graph seldom has all of them.
MOST_PARTS = 3


class Ranking(NamedTuple):
    scores: Floats
    # The claims behind the photo at a place.
    reasons: Callable[[int], list[Claim]]


def is_strict(thing: Wanted) -> bool:
    """Whether it has a count or a negation, which the vector knows nothing of."""
    return any(one.negated or one.count or one.not_attributes or one.not_names for one in thing.everything())


def _everything(query: Query) -> list[Wanted]:
    return [one for top in query.things for one in top.everything()]


def _has_details(query: Query) -> bool:
    """Things, positions and traits are the graph's alone. It is less sure of attributes, relations and places."""
    positions = by_boxes().keys()
    details = (one.attributes or set(one.predicates) - positions for one in _everything(query) if not one.negated)
    return not any(one.trait for one in query.things) and (bool(query.depicts) or any(details))


def _unchecked(query: Query, matcher: Matcher) -> int:
    """How many of the query's words no detected graph has."""
    things = _everything(query)
    attributes = [word for one in things for word in one.attributes if not is_known(word)]
    unknown = sum((not matcher.is_detected(one)) + (not matcher.linker.is_predicted(one)) for one in things)
    return len(query.rest) + len(attributes) + unknown


def _insists(query: Query) -> bool:
    """Whether a count is meant to the letter: "two dogs on a beach" seldom means that there is no third."""
    return any(re.search(rf"\b{bound}\b", query.text, re.IGNORECASE) for bound in grammar()["insisting"])


def size_of(query: Query) -> int:
    return len(query.depicts) + sum(1 + len(one.attributes) for one in _everything(query))


def graph_leads(query: Query, matcher: Matcher) -> bool:
    if not query.things or query.rest:
        return bool(query.not_depicts) and not (query.rest or query.depicts)
    if not _has_details(query):
        return size_of(query) <= MOST_PARTS or not _unchecked(query, matcher)
    counted = any(one.count for one in _everything(query)) and not _insists(query)
    if _unchecked(query, matcher):
        return False
    # A detected graph misses details, and that is no hindrance to an absence.
    shown = replace(query, things=[thing for thing in query.things if not thing.negated])
    size = size_of(shown) + counted + sum(len(one.links) > 0 for one in _everything(shown)[1:])
    return size <= MOST_PARTS or bool(query.exceptions)


def all_of(parts: Sequence[Part], size: int) -> Ranking:
    chances = np.prod([np.ones(size, np.float32), *(part.chances for part in parts)], axis=0)
    return Ranking(chances, lambda photo: [part.tell(photo) for part in parts])


def by_graph(query: Query, matcher: Matcher, size: int) -> Ranking:
    things = sorted(query.things, key=lambda thing: thing.negated)
    return all_of([*map(matcher.photos, things), *matcher.settings(query)], size)


def by_parts(query: Query, archive: Archive, matcher: Matcher, looks: Looks) -> Ranking:
    seen, size = archive.photos.seen, len(archive.photos.ids)
    # An imported scene is known whole, so its graph decides whatever the parser understood whole.
    is_exact = (~seen | archive.columns.is_given & (not query.depicts)) & bool(query.things or query.depicts)
    verbs = {word for one in _everything(query) for name in one.predicates[:1] for word in name.split()}
    is_exact &= verbs.issuperset(query.rest)
    if not graph_leads(query, matcher):
        described = _described(query, matcher, looks, seen)
        if not is_exact.any():
            return described
        exact = by_graph(query, matcher, size)
        scores = np.where(is_exact, exact.scores, described.scores)
        return Ranking(scores, lambda photo: (exact if is_exact[photo] else described).reasons(photo))

    ranking = by_graph(query, matcher, size)
    is_loose = not query.not_depicts and not any(
        _holds_firm(thing, _insists(query) or not _has_details(query)) for thing in query.things
    )
    if not is_loose or not (_has_details(query) or _unchecked(query, matcher)):
        return ranking
    fit = FIT_SHARPNESS * (looks.of_text(query.text) - FIT)
    nudged = sigmoid(logit(ranking.scores) + VECTOR_LIMIT * np.tanh(VECTOR_SHARE * fit / VECTOR_LIMIT))
    # A photo that fits the words very well needs less from its graph, which misses many a relation.
    outvoted = sigmoid(fit + np.log(ranking.scores.clip(1e-9)))
    is_outvoted = (outvoted > nudged) & ~is_exact

    def reasons(photo: int) -> list[Claim]:
        return [_likeness(fit[photo]), *ranking.reasons(photo)] if is_outvoted[photo] else ranking.reasons(photo)

    return Ranking(np.where(is_exact, ranking.scores, np.maximum(nudged, outvoted)), reasons)


def _likeness(fit: Floats) -> Claim:
    return Claim(f"the photo as a whole fits the words ({sigmoid(fit):.2f})")


def _described(query: Query, matcher: Matcher, looks: Looks, seen: NDArray[np.bool_]) -> Ranking:
    """The vector leads. Negations hold, and so do counts if the text insists."""
    insists = _insists(query)
    hard = [thing for thing in query.things if _holds_firm(thing, insists)]
    held = all_of(
        [matcher.photos(_bare(thing, insists)) for thing in hard] + matcher.settings(replace(query, depicts=[])),
        len(seen),
    )
    named = [one for top in query.things if top not in hard for one in top.everything() if matcher.is_detected(one)]
    parts = [*map(matcher.roughly, named), *map(matcher.depicting, query.depicts)]
    # To the vector, "landscapes without people" is about people.
    is_only_absent = query.rest and query.things and all(thing.negated for thing in query.things)
    fit = FIT_SHARPNESS * (looks.of_text(" ".join(query.rest + query.depicts) if is_only_absent else query.text) - FIT)
    odds = fit - UNCHECKED_WORD * min(_unchecked(query, matcher), MOST_UNCHECKED)
    odds += GRAPH_SHARE * sum(np.log(part.chances.clip(LEAST_CHANCE)) for part in parts)

    def reasons(photo: int) -> list[Claim]:
        whole = [_likeness(fit[photo])] * bool(seen[photo])
        return [*whole, *(part.tell(photo) for part in parts if part.chances[photo] >= LIKELY), *held.reasons(photo)]

    return Ranking(held.scores * sigmoid(odds) * seen, reasons)


def _holds_firm(thing: Wanted, counts: bool) -> bool:
    return any(
        one.negated or one.not_attributes or one.not_names or (one.count and counts) for one in thing.everything()
    )


def _bare(thing: Wanted, counted: bool) -> Wanted:
    """Without the details that a description leaves to the vector."""
    if thing.negated:
        return thing
    links = [_bare(link, counted) for link in thing.links if is_strict(link)]
    return replace(thing, attributes=[], links=links, count=thing.count if counted else None)
