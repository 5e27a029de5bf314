"""Boxes and names in, scored relations out."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from scenestore.boxes import boxes_of, insides, overlaps
from scenestore.errors import InputError
from scenestore.reasoning.concepts import Concepts
from scenestore.reasoning.networks.geometry import near_pairs
from scenestore.reasoning.networks.pyg import Data
from scenestore.reasoning.networks.relations import (
    Embed,
    RelationNetwork,
    embed_names,
    embed_predicates,
    other_names,
    uninflected,
)
from scenestore.reasoning.networks.witness import check_witness
from scenestore.reasoning.ontology import Ontology
from scenestore.scene import LIKELY, Relation, Scene
from scenestore.vocabulary import DATA, Vocabulary, shipped

# Each object is paired with this many of its nearest, so time and memory grow with the objects, not their square.
NEIGHBOURS = 24
# Labellers box many things twice. The usual overlap for one box to count as another.
TWIN_OVERLAP = 0.5

# The long tail: a word's chance counts 1 + TAIL_SHARE / its share of all labels, which is the best choice for a
# sum of recall and mean recall. The cap keeps a word that fits nothing from winning.
TAIL_SHARE, MAX_TAIL_WEIGHT = 0.015, 20.0

# The concepts network's share of a word's logit; and the weight of a triple that knowledge states, which the
# relations network underrates because no scene showed it. Both were chosen on training scenes held back from both.
KNOWLEDGE_SHARE, UNSEEN_WEIGHT = 0.2, 2.0

# Labellers write down only some of what is true, and mostly list things that have a relation. This logistic
# regression turns the network's logits, and the root of the share of the smaller box inside the other, into the
# chance of being true. It was fitted on 279 model-labelled relations in training photos.
TRUTH_RELATEDNESS, TRUTH_PREDICATE, TRUTH_INSIDE, TRUTH_BIAS = 0.46, 0.43, 2.6, -1.5

# A scene keeps every relation that is LIKELY. If those are fewer than BEST, it is filled up with the
# PLAUSIBLE ones that a labeller would most likely mention, which on training photos recalls more than the likeliest.
PLAUSIBLE, BEST = 0.01, 20
RELATIONS_PER_OBJECT, PREDICATES_PER_PAIR = 3, 3
# The ontology rejects some candidates, so this many times the wanted number are put to it.
SPARE = 3


class _Pairs(NamedTuple):
    """``ends`` [2, E] are places in the scene's objects, and ``vectors`` [E, width] are the network's."""

    ends: Tensor
    vectors: Tensor


def _best(
    ends: Tensor, words: Sequence[str], scores: Tensor, priorities: Tensor, limit: int, per_pair: int
) -> list[Relation]:
    """Relations with their ``scores`` [E, P], in the order of their ``priorities``; none whose priority is zero."""
    best, chosen = priorities.topk(min(per_pair, len(words)), dim=1)
    places = best.flatten().topk(min(limit, int((best > 0).sum()))).indices
    pairs, chosen = places // best.size(1), chosen.flatten()[places]
    found = zip(ends[:, pairs].T.tolist(), chosen.tolist(), scores[pairs, chosen].tolist(), strict=True)
    return [Relation(subject, words[word], target, score) for (subject, target), word, score in found]


class Relater:
    """Predicts relations with the ``relations`` network. Without an ontology, nothing is pruned.

    ``knowledge`` has a say in ``rank``. The scores of ``describe`` are calibrated on the network alone.
    """

    def __init__(
        self,
        embed: Embed,
        ontology: Ontology | None,
        weights: Path | None = None,
        vocabulary: Vocabulary | None = None,
        knowledge: Concepts | None = None,
    ) -> None:
        weights = weights or DATA / "relations.safetensors"
        self._embed, self._ontology, self._vocabulary = embed, ontology, vocabulary or shipped()
        self._knowledge = knowledge
        self._network = RelationNetwork.load(weights)
        self._predicates = (ontology or Ontology.load()).predicates
        self._said_keys = lru_cache(maxsize=8)(self._find_said_keys)
        check_witness(self._network.witness.numpy(), embed, weights, "relations")
        self._holds_keys = self._network.holds.keys(embed_predicates(self._predicates, embed))

    def rank(
        self, scene: Scene, predicates: Sequence[str] | None = None, limit: int = 100, per_pair: int = 1
    ) -> list[Relation]:
        """The relations that a labeller with these words would most likely write, best first."""
        if limit < 1 or per_pair < 1:
            raise InputError(f"The limits on relations must be 1 or more, but got {limit} and {per_pair} a pair.")
        words = self._predicates if predicates is None else tuple(dict.fromkeys(predicates))
        if not words or not all(word.strip() for word in words):
            raise InputError("The list of predicates is empty or has an empty one. Give one predicate a line.")
        if not (pairs := self._read(scene)):
            return []
        keys, weights = self._said_keys(words)
        relatedness, queries = self._network.said(pairs.vectors)
        logits = queries @ keys
        chances = (relatedness + logits.logsumexp(1)).sigmoid()[:, None] * self._choose(scene, pairs, words, logits)
        # Weighted chances may pass 1; this keeps their order within 0..1.
        scores = -(-chances * weights).expm1() * self._of_objects(scene, pairs.ends, words)
        candidates = _best(pairs.ends, words, scores, scores, SPARE * limit, per_pair)
        return self._select(scene, candidates, self._first_twins(scene), drop_entailed=False)[:limit]

    def describe(self, scene: Scene) -> list[Relation]:
        """The relations worth storing, best first, each scored with the chance that it is true of the photo."""
        if not self._predicates or not (pairs := self._read(scene)):
            return []
        relatedness, queries = self._network.holds(pairs.vectors)
        logits, boxes = queries @ self._holds_keys, boxes_of(scene)
        inside = torch.from_numpy(insides(boxes, boxes))
        inside = inside.maximum(inside.T)[pairs.ends[0], pairs.ends[1]]
        of_pair = TRUTH_RELATEDNESS * relatedness + TRUTH_INSIDE * inside.sqrt() + TRUTH_BIAS
        of_objects = self._of_objects(scene, pairs.ends, self._predicates)
        scores = (of_pair[:, None] + TRUTH_PREDICATE * logits).sigmoid() * of_objects
        mentioned = relatedness.sigmoid().sqrt()[:, None] * logits.sigmoid() * of_objects
        priorities = torch.where(scores >= LIKELY, 1 + scores, mentioned * (scores >= PLAUSIBLE))

        limit = max(BEST, RELATIONS_PER_OBJECT * len(boxes))
        candidates = _best(pairs.ends, self._predicates, scores, priorities, SPARE * limit, PREDICATES_PER_PAIR)
        chosen = self._select(scene, candidates, range(len(boxes)), drop_entailed=True)[:limit]
        kept = [relation for place, relation in enumerate(chosen) if place < BEST or relation.score >= LIKELY]
        return sorted(kept, key=lambda relation: -relation.score)

    def _read(self, scene: Scene) -> _Pairs | None:
        places = [place for place, thing in enumerate(scene.objects) if thing.box]
        if len(places) < 2:
            return None
        boxes = boxes_of(scene)[places]
        names, name_index = np.unique([scene.objects[place].name for place in places], return_inverse=True)
        edges = torch.from_numpy(near_pairs(boxes, NEIGHBOURS))
        graph = Data(
            names=embed_names(names.tolist(), self._embed, self._vocabulary),
            name_index=torch.from_numpy(name_index),
            boxes=torch.from_numpy(boxes),
            edge_index=edges,
            batch=torch.zeros(len(places), dtype=torch.long),
        )
        return _Pairs(torch.tensor(places)[edges], self._network(graph))

    def _choose(self, scene: Scene, pairs: _Pairs, words: Sequence[str], logits: Tensor) -> Tensor:
        """How each pair's chance is shared among the words: [E, P]."""
        if not self._knowledge:
            return logits.softmax(1)
        subjects, objects = ([scene.objects[place].name for place in end] for end in pairs.ends.tolist())
        known, unseen = map(torch.from_numpy, self._knowledge.relate(subjects, objects, list(map(uninflected, words))))
        return logits.lerp(known, KNOWLEDGE_SHARE).softmax(1) * torch.where(unseen, UNSEEN_WEIGHT, 1.0)

    def _find_said_keys(self, words: tuple[str, ...]) -> tuple[Tensor, Tensor]:
        keys = self._network.said.keys(embed_predicates(words, self._embed))
        shares = (self._network.sample_queries @ keys).softmax(1).mean(0)
        return keys, (1 + TAIL_SHARE / shares).clamp(max=MAX_TAIL_WEIGHT)

    def _of_objects(self, scene: Scene, ends: Tensor, words: Sequence[str]) -> Tensor:
        """The product of both objects' scores, and zero outside a word's domain or range: [E, P] or [E, 1]."""
        both = torch.tensor([thing.score for thing in scene.objects])[ends].prod(0)[:, None]
        if not self._ontology:
            return both
        allowed = self._ontology.allowed([thing.name for thing in scene.objects], words)
        return both * torch.from_numpy(allowed)[ends[0], ends[1]]

    def _first_twins(self, scene: Scene) -> list[int]:
        """For each object, the first one that is the same thing: a man boxed twice is still a shirt's one wearer."""
        boxes = boxes_of(scene)
        names = [set(other_names(thing.name, self._vocabulary)) for thing in scene.objects]
        first = list(range(len(names)))
        for later, earlier in np.argwhere(np.tril(overlaps(boxes, boxes) >= TWIN_OVERLAP, -1)).tolist():
            if names[later] & names[earlier]:
                first[later] = min(first[later], first[earlier])
        return first

    def _select(
        self, scene: Scene, candidates: list[Relation], things: Sequence[int], drop_entailed: bool
    ) -> list[Relation]:
        """The candidates that break no axiom beside earlier ones, where object ``i`` stands for ``things[i]``."""
        if not self._ontology:
            return candidates
        # The ontology goes by score, so equal scores keep this order.
        facts = [Relation(things[one.subject], one.predicate, things[one.object]) for one in candidates]
        names = [thing.name for thing in scene.objects]
        kept = set(self._ontology.select(names, facts, drop_entailed=drop_entailed))
        return [candidate for candidate, fact in zip(candidates, facts, strict=True) if fact in kept]
