"""From scores to a page of matches, with near copies folded."""

from collections.abc import Iterator

import numpy as np

from scenestore.reasoning.chances import Places
from scenestore.reasoning.evidence import Claim, Evidence, Match, deciders
from scenestore.reasoning.ranking import Ranking
from scenestore.store import files
from scenestore.store.connection import Graph
from scenestore.store.vectors import Photos

# The cosine from which two photos are one: see docs/search.md for what it keeps apart.
NEAR_COPY = 0.93
# Copies score alike, so they are looked for among this many times the wanted number of results.
FOLD_DEPTH = 4


def best_places(ranking: Ranking, min_score: float, count: int) -> Places:
    places = np.flatnonzero(ranking.scores >= min_score)
    if len(places) > count:
        least = np.partition(ranking.scores[places], -count)[-count]
        places = places[ranking.scores[places] >= least]
    return places[np.argsort(-ranking.scores[places], kind="stable")[:count]]


def matches(
    graph: Graph, photos: Photos, ranking: Ranking, limit: int, min_score: float, fold: bool, offset: int = 0
) -> list[Match]:
    limit += offset
    depth = limit * (FOLD_DEPTH if fold else 1)
    while True:
        places = best_places(ranking, min_score, depth)
        groups = list(_folded(photos, places, limit)) if fold else [[place] for place in places.tolist()]
        if len(groups) == limit or len(places) < depth:
            break
        depth *= FOLD_DEPTH
    groups = groups[offset:]
    paths = files.paths(graph, [photos.ids[place] for group in groups for place in group])
    return [
        _match(id, paths[id], float(ranking.scores[first]), ranking.reasons(first), copies)
        for first, *others in groups
        if (id := photos.ids[first]) in paths
        for copies in [[paths[photos.ids[other]] for other in others if photos.ids[other] in paths]]
    ]


def _folded(photos: Photos, places: Places, limit: int) -> Iterator[list[int]]:
    """Up to ``limit`` groups, each of the best photo that is left and its near copies."""
    is_seen = places < len(photos.rows)
    vectors = np.zeros((len(places), photos.vectors.shape[1]), np.float32)
    vectors[is_seen] = photos.vectors[photos.rows[places[is_seen]]]
    is_left = np.ones(len(places), bool)
    for _ in range(limit):
        if not is_left.any():
            return
        first = int(is_left.argmax())
        is_copy = is_left & (vectors @ vectors[first] >= NEAR_COPY)
        is_copy[first] = True
        is_left &= ~is_copy
        yield places[is_copy].tolist()


def _match(id: str, path: str, score: float, claims: list[Claim], copies: list[str]) -> Match:
    return Match(id=id, path=path, score=score, evidence=Evidence.of(claims), objects=deciders(claims), copies=copies)
