"""Recall of labelled relations among the K best predicted (Lu et al. 2016; Xu et al. 2017; Tang et al. 2020)."""

from collections import defaultdict
from collections.abc import Container, Iterable
from math import inf
from statistics import fmean
from typing import Literal

from scenestore.reasoning.networks.relations import uninflected
from scenestore.scene import Box, Relation, Scene, SceneObject
from scenestore.vocabulary import Vocabulary, lemmas

Task = Literal["PredCls", "SGCls", "SGDet", "PhrDet"]
Triple = tuple[str, str, str]

CUTOFFS = (20, 50, 100)
SAME_BOX = 0.5


def triple(scene: Scene, relation: Relation) -> Triple:
    """A relation's three words, uninflected."""
    subject, target = scene.objects[relation.subject], scene.objects[relation.object]
    return lemmas(subject.name), uninflected(relation.predicate), lemmas(target.name)


def best_first(relations: Iterable[Relation], graph_constraint: bool) -> list[Relation]:
    """Under the graph constraint, an ordered pair keeps only its best predicate."""
    kept: dict[tuple[int, str, int], Relation] = {}
    for one in sorted(relations, key=lambda relation: -relation.score):
        kept.setdefault((one.subject, "" if graph_constraint else uninflected(one.predicate), one.object), one)
    return list(kept.values())


def iou(one: Box, other: Box) -> float:
    wide, high = (max(0.0, min(one[i + 2], other[i + 2]) - max(one[i], other[i])) for i in (0, 1))
    union = sum((box[2] - box[0]) * (box[3] - box[1]) for box in (one, other)) - wide * high
    return wide * high / union if union else float(one == other)


def _around(one: Box, other: Box) -> Box:
    return min(one[0], other[0]), min(one[1], other[1]), max(one[2], other[2]), max(one[3], other[3])


class Recall:
    """Gathers scenes and gives their figures. Zero-shot relations are those whose triple is not in ``seen``.

    In PredCls and SGCls the predicted scene has the true one's boxes in their order. In SGDet each end must
    overlap its true box by half, and in PhrDet the box around both ends must.
    """

    def __init__(self, task: Task, graph_constraint: bool, seen: Container[Triple], vocabulary: Vocabulary) -> None:
        self._task, self._graph_constraint, self._seen, self._vocabulary = task, graph_constraint, seen, vocabulary
        self._by_scene: list[list[float]] = []
        self._by_predicate: dict[str, list[float]] = defaultdict(list)
        self._unseen: list[float] = []

    def add(self, truth: Scene, predicted: Scene) -> None:
        candidates = defaultdict(list)
        for rank, relation in enumerate(best_first(predicted.relations, self._graph_constraint)[: max(CUTOFFS)], 1):
            candidates[uninflected(relation.predicate)].append((rank, relation))
        ranks = []
        for true in truth.relations:
            words = triple(truth, true)
            found = (rank for rank, ours in candidates[words[1]] if self._matches(predicted, ours, truth, true))
            ranks.append(next(found, inf))
            self._by_predicate[words[1]].append(ranks[-1])
            if words not in self._seen:
                self._unseen.append(ranks[-1])
        if ranks:
            self._by_scene.append(ranks)

    def figures(self) -> dict[str, float | None]:
        """Percentages; None where there is nothing to recall. ``R`` pools all relations, ``photo R`` averages."""
        groups = {
            "R": [[rank for ranks in self._by_scene for rank in ranks]],
            "mR": list(self._by_predicate.values()),
            "zR": [self._unseen],
            "photo R": self._by_scene,
        }
        return {f"{name}@{k}": _mean_recall(group, k) for name, group in groups.items() for k in CUTOFFS}

    def _matches(self, predicted: Scene, ours: Relation, truth: Scene, true: Relation) -> bool:
        if self._task in ("PredCls", "SGCls") and (ours.subject, ours.object) != (true.subject, true.object):
            return False
        subject, target = predicted.objects[ours.subject], predicted.objects[ours.object]
        true_subject, true_target = truth.objects[true.subject], truth.objects[true.object]
        if not (subject.box and target.box and true_subject.box and true_target.box):
            return False
        if self._task == "PhrDet":
            overlap = iou(_around(subject.box, target.box), _around(true_subject.box, true_target.box))
        else:
            overlap = min(iou(subject.box, true_subject.box), iou(target.box, true_target.box))
        return overlap >= SAME_BOX and self._same_name(subject, true_subject) and self._same_name(target, true_target)

    def _same_name(self, ours: SceneObject, true: SceneObject) -> bool:
        """One name may be a kind of the other: "person" finds a man, and "man" a person, but not a woman."""
        one, other = (self._vocabulary.find(thing.name) or lemmas(thing.name) for thing in (ours, true))
        return one == other or one in self._vocabulary.ancestors(other) or other in self._vocabulary.ancestors(one)


def _mean_recall(groups: list[list[float]], k: int) -> float | None:
    recalls = [fmean(rank <= k for rank in ranks) for ranks in groups if ranks]
    return round(100 * fmean(recalls), 1) if recalls else None
