"""Scores every photo for a query: the graph leads where it understood the words, and the vector elsewhere."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from scenestore.features import Floats
from scenestore.reasoning.chances import logit, sigmoid
from scenestore.reasoning.evidence import Claim
from scenestore.reasoning.looks import Looks
from scenestore.reasoning.matching import Matcher, Part
from scenestore.reasoning.query import Query, Wanted, grammar
from scenestore.store.index import Archive

# A description fits a photo at even odds from this cosine up: a little under SigLIP 2's own 0.15,
# since searches are shorter than its captions.
FIT, FIT_SHARPNESS = 0.11, 100
# When the graph leads, the vector moves a match's log odds by this share of its own, and by no more than the limit.
VECTOR_SHARE, VECTOR_LIMIT = 0.3, 1.5
# When the vector leads, a part that the graph lacks costs this share of its log chance.
GRAPH_SHARE = 0.15
# A search of more parts than this is a description: a detected graph seldom has all of them.
MOST_PARTS = 3


class Ranking(NamedTuple):
    scores: Floats
    # The claims behind the photo at a place.
    reasons: Callable[[int], list[Claim]]


def is_strict(thing: Wanted) -> bool:
    """Whether it has a count or a negation, which the vector knows nothing of."""
    return any(one.negated or one.count or one.not_attributes for one in thing.everything())


def graph_leads(query: Query) -> bool:
    size = len(query.depicts) + sum(1 + len(one.attributes) for top in query.things for one in top.everything())
    return bool(query.things) and not query.rest and (size <= MOST_PARTS or any(map(is_strict, query.things)))


def _needs_vector(query: Query) -> bool:
    """Things, positions and traits are the graph's alone. It is less sure of attributes, relations and places."""
    things = [one for top in query.things for one in top.everything()]
    details = (one.attributes or set(one.predicates) - grammar()["positions"].keys() for one in things)
    return not any(one.trait for one in things) and (bool(query.depicts) or any(details))


def product(parts: Sequence[Part], size: int) -> Floats:
    return np.prod([np.ones(size, np.float32), *(part.chances for part in parts)], axis=0)


def by_parts(query: Query, archive: Archive, matcher: Matcher, looks: Looks) -> Ranking:
    seen, size = archive.photos.seen, len(archive.photos.ids)
    strict = [matcher.photos(thing) for thing in query.things if is_strict(thing)]
    loose = [matcher.photos(thing) for thing in query.things if not is_strict(thing)]
    loose += map(matcher.depicting, query.depicts)
    parts = [*loose, *strict] if any(thing.negated for thing in query.things) else [*strict, *loose]
    by_graph = product(parts, size)
    # An imported scene is known whole, so its graph decides whatever the parser understood whole.
    is_exact = (archive.columns.is_given | ~seen) & (bool(parts) and not query.rest)
    is_exact &= ~seen | (not query.depicts)
    leads = graph_leads(query)
    if leads and (strict or not _needs_vector(query)):
        return Ranking(by_graph, lambda photo: [part.tell(photo) for part in parts])

    fit = FIT_SHARPNESS * (looks.of_text(query.text) - FIT)
    if leads:
        scores = sigmoid(logit(by_graph) + VECTOR_LIMIT * np.tanh(VECTOR_SHARE * fit / VECTOR_LIMIT) * seen)
    else:
        scores = product(strict, size) * sigmoid(fit + GRAPH_SHARE * np.log(product(loose, size).clip(1e-9))) * seen

    def reasons(photo: int) -> list[Claim]:
        claims = [part.tell(photo) for part in parts]
        if leads or is_exact[photo] or not seen[photo]:
            return claims
        return [Claim(f"the photo as a whole fits the words ({sigmoid(fit[photo]):.2f})"), *claims]

    return Ranking(np.where(is_exact, by_graph, scores), reasons)
