"""From scores to a page of matches, with near copies folded, and each run of frames as one."""

from collections.abc import Container, Iterator, Mapping

import numpy as np

from scenestore.reasoning.chances import Places
from scenestore.reasoning.evidence import Claim, Evidence, Match, Results, deciders
from scenestore.reasoning.moments import Run, runs_by_best, stand_ins
from scenestore.reasoning.ranking import Ranking
from scenestore.store import files
from scenestore.store.connection import Graph
from scenestore.store.index import Archive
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


def listed(
    graph: Graph, archive: Archive, ranking: Ranking, limit: int, min_score: float, fold: bool, offset: int = 0
) -> Results:
    """A page of the matches, with their ``total``."""
    runs = runs_by_best(archive.columns, ranking.scores, min_score)
    if runs:
        ranking = ranking._replace(scores=np.where(stand_ins(archive.columns, runs), ranking.scores, -np.inf))
    results = Results(_matches(graph, archive.photos, ranking, limit, min_score, fold, offset, runs))
    results.total = int((ranking.scores >= min_score).sum())
    return results


def _matches(
    graph: Graph,
    photos: Photos,
    ranking: Ranking,
    limit: int,
    min_score: float,
    fold: bool,
    offset: int,
    runs: Mapping[int, Run],
) -> list[Match]:
    limit += offset
    depth = limit * (FOLD_DEPTH if fold else 1)
    while True:
        places = best_places(ranking, min_score, depth)
        groups = list(_folded(photos, places, limit, runs)) if fold else [[place] for place in places.tolist()]
        if len(groups) == limit or len(places) < depth:
            break
        depth *= FOLD_DEPTH
    groups = groups[offset:]
    paths = files.paths(graph, [photos.ids[place] for group in groups for place in group])
    return [
        _match(id, paths[id], float(ranking.scores[first]), ranking.reasons(first), copies, runs.get(first))
        for first, *others in groups
        if (id := photos.ids[first]) in paths
        for copies in [[paths[photos.ids[other]] for other in others if photos.ids[other] in paths]]
    ]


def _folded(photos: Photos, places: Places, limit: int, frames: Container[int]) -> Iterator[list[int]]:
    """Up to ``limit`` groups, each of the best photo that is left and its near copies."""
    # Two runs of one fixed camera look alike, and are two events all the same.
    is_seen = (places < len(photos.rows)) & np.array([place not in frames for place in places.tolist()], bool)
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


def _match(id: str, path: str, score: float, claims: list[Claim], copies: list[str], run: Run | None) -> Match:
    evidence, objects, moment = Evidence.of(claims), deciders(claims), run.moment if run else None
    return Match(id=id, path=path, score=score, evidence=evidence, objects=objects, copies=copies, moment=moment)
