"""Searches whose question is a scene: photos that hold a given graph, and photos like a stored one."""

import math
from collections import Counter
from collections.abc import Iterator

import numpy as np

from scenestore.reasoning.evidence import Claim
from scenestore.reasoning.matching import Matcher
from scenestore.reasoning.query import Query, Wanted
from scenestore.reasoning.ranking import Ranking
from scenestore.scene import LIKELY, Relation, Scene
from scenestore.store.vectors import Photos

# Unrelated photos have a cosine of about the first; from the second up, they mostly show the same kind of scene.
UNRELATED, ALIKE = 0.5, 0.75
# A large scene is compared by its likeliest objects and relations.
MOST_PARTS = 40


def as_query(scene: Scene) -> Query:
    """What a photo must show to hold the scene's graph: a tree for each connected group of objects."""
    left, relations = dict.fromkeys(range(len(scene.objects))), list(scene.relations)

    def grow(place: int, via: Relation | None = None, backwards: bool = False) -> Wanted:
        wanted = _wanted(scene, place, via, backwards)
        if place in left:
            del left[place]
            while relation := next((one for one in relations if place in (one.subject, one.object)), None):
                relations.remove(relation)
                is_object = relation.object == place
                wanted.links.append(grow(relation.subject if is_object else relation.object, relation, is_object))
        return wanted

    subjects = [relation.subject for relation in relations]
    things = [grow(place) for place in (*subjects, *left) if place in left]
    counts = Counter(thing.name for thing in scene.objects)
    things += [Wanted([name], count=(count, math.inf)) for name, count in counts.items() if count > 1]
    return Query("", things, [label.name for label in scene.depicts])


def _wanted(scene: Scene, place: int, via: Relation | None = None, backwards: bool = False) -> Wanted:
    thing = scene.objects[place]
    attributes = [label.name for label in thing.attributes if label.score >= LIKELY]
    return Wanted([thing.name], attributes, predicates=(via.predicate,) if via else (), backwards=backwards)


def _pieces(scene: Scene) -> Iterator[Wanted]:
    names = [thing.name for thing in scene.objects]
    yield from (Wanted([thing.name]) for thing in scene.objects if thing.score >= LIKELY)
    for subject, predicate, target, score, _ in scene.relations:
        if score >= LIKELY:
            yield Wanted([names[subject]], links=[Wanted([names[target]], predicates=(predicate,))])


def by_graph(scene: Scene, matcher: Matcher, size: int) -> Ranking:
    """The share of the scene's things and relations that each photo has too. Rare ones count more."""
    pieces = list({str(piece): piece for piece in _pieces(scene)}.values())[:MOST_PARTS]
    parts = [matcher.photos(piece) for piece in pieces]
    weights = np.array([math.log(1 + size / part.chances.sum()) for part in parts])
    shared = sum((weight * part.chances for weight, part in zip(weights, parts, strict=True)), np.zeros(size))
    return Ranking(
        shared / (weights.sum() or 1),
        lambda photo: [part.tell(photo) for part in parts if part.chances[photo] >= LIKELY],
    )


def by_look(place: int, photos: Photos) -> Ranking:
    cosines = photos.similarities(photos.vectors[photos.rows[place]][None])[:, 0]
    scores = np.interp(cosines, [0, UNRELATED, ALIKE, 1], [0, 0.05, LIKELY, 1])
    return Ranking(scores, lambda photo: [Claim(f"the photo as a whole looks alike (cosine {cosines[photo]:.2f})")])
