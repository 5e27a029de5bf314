"""Boxes and names in, scored relations out."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from scenestore.boxes import insides, overlaps
from scenestore.errors import InputError, ModelError
from scenestore.features import Floats
from scenestore.reasoning.networks.geometry import near_pairs
from scenestore.reasoning.networks.pyg import Data
from scenestore.reasoning.networks.relations import (
    WITNESS,
    Embed,
    RelationNetwork,
    embed_names,
    embed_predicates,
    other_names,
)
from scenestore.reasoning.ontology import Ontology
from scenestore.scene import Relation, Scene
from scenestore.vocabulary import DATA, Vocabulary, shipped

# Each object is paired with this many of its nearest, so time and memory grow with the objects, not their square.
NEIGHBOURS = 24
# Labellers box many things twice. The usual overlap for one box to count as another.
TWIN_OVERLAP = 0.5
# A cosine that one model's vectors keep across runtimes and precisions.
SAME_MODEL = 0.95

# The long tail: a word's chance counts 1 + TAIL_SHARE / its share of all labels, which is the best choice for a
# sum of recall and mean recall. Chosen on held-back scenes; the cap keeps a word that fits nothing from winning.
TAIL_SHARE, MAX_TAIL_WEIGHT = 0.007, 20.0

# Labellers write down only some of what is true, and mostly list things that have a relation. This logistic
# regression turns the network's logits, and the share of the smaller box inside the other, into the chance of
# being true. It was fitted on model-labelled relations of training photos.
TRUTH_RELATEDNESS, TRUTH_PREDICATE, TRUTH_INSIDE, TRUTH_BIAS = 0.46, 0.43, 2.6, -1.5

# A scene keeps its BEST relations if they are PLAUSIBLE, and more only if they are WORTH_STORING.
PLAUSIBLE, WORTH_STORING, BEST = 0.05, 0.4, 20
RELATIONS_PER_OBJECT, PREDICATES_PER_PAIR = 3, 3
# The ontology rejects some candidates, so this many times the wanted number are put to it.
SPARE = 3


class _Pairs(NamedTuple):
    """``ends`` [2, E] are places in the scene's objects, and ``vectors`` [E, width] are the network's."""

    ends: Tensor
    vectors: Tensor


def _boxes(scene: Scene) -> Floats:
    return np.array([thing.box or (0, 0, 0, 0) for thing in scene.objects], np.float32)


class Relater:
    """Predicts relations with the ``relations`` network. Without an ontology, nothing is pruned."""

    def __init__(
        self, embed: Embed, ontology: Ontology | None, weights: Path | None = None, vocabulary: Vocabulary | None = None
    ) -> None:
        weights = weights or DATA / "relations.safetensors"
        self._embed, self._ontology, self._vocabulary = embed, ontology, vocabulary or shipped()
        self._network = RelationNetwork.load(weights)
        self._predicates = (ontology or Ontology.load()).predicates
        self._said_keys = lru_cache(maxsize=8)(self._find_said_keys)
        witness, expected = torch.tensor(embed([WITNESS])[0]).float(), self._network.witness
        if witness.shape != expected.shape or witness @ expected < SAME_MODEL:
            raise ModelError(
                f"{weights} was trained with another label model. "
                "Set SCENESTORE_LABEL_MODEL to that one, or run: scenestore train relations"
            )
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
        chances = (relatedness + logits.logsumexp(1)).sigmoid()[:, None] * logits.softmax(1)
        # Weighted chances may pass 1; this keeps their order within 0..1.
        scores = -(-chances * weights).expm1()
        candidates = self._best(scene, pairs.ends, scores, words, limit, per_pair, floor=0.0)
        first = self._first_twins(scene)
        merged = [one._replace(subject=first[one.subject], object=first[one.object]) for one in candidates]
        kept = set(self._select(scene, merged, drop_entailed=False))
        return [candidate for candidate, fact in zip(candidates, merged, strict=True) if fact in kept][:limit]

    def describe(self, scene: Scene) -> list[Relation]:
        """The relations worth storing, best first, each scored with the chance that it is true of the photo."""
        if not self._predicates or not (pairs := self._read(scene)):
            return []
        relatedness, queries = self._network.holds(pairs.vectors)
        boxes = _boxes(scene)
        inside = torch.from_numpy(insides(boxes, boxes))
        inside = inside.maximum(inside.T)[pairs.ends[0], pairs.ends[1]]
        of_pair = TRUTH_RELATEDNESS * relatedness + TRUTH_INSIDE * inside.sqrt() + TRUTH_BIAS
        scores = (of_pair[:, None] + TRUTH_PREDICATE * queries @ self._holds_keys).sigmoid()
        limit = max(BEST, RELATIONS_PER_OBJECT * len(scene.objects))
        candidates = self._best(scene, pairs.ends, scores, self._predicates, limit, PREDICATES_PER_PAIR, PLAUSIBLE)
        kept = self._select(scene, candidates, drop_entailed=True)[:limit]
        return [relation for place, relation in enumerate(kept) if place < BEST or relation.score >= WORTH_STORING]

    def _read(self, scene: Scene) -> _Pairs | None:
        places = [place for place, thing in enumerate(scene.objects) if thing.box]
        if len(places) < 2:
            return None
        boxes = _boxes(scene)[places]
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

    def _find_said_keys(self, words: tuple[str, ...]) -> tuple[Tensor, Tensor]:
        keys = self._network.said.keys(embed_predicates(words, self._embed))
        shares = (self._network.sample_queries @ keys).softmax(1).mean(0)
        return keys, (1 + TAIL_SHARE / shares).clamp(max=MAX_TAIL_WEIGHT)

    def _best(
        self, scene: Scene, ends: Tensor, scores: Tensor, words: Sequence[str], limit: int, per_pair: int, floor: float
    ) -> list[Relation]:
        """The best of ``scores`` [E, P], times both objects' scores, that are in domain and range."""
        scores = scores * torch.tensor([thing.score for thing in scene.objects])[ends].prod(0)[:, None]
        if self._ontology:
            allowed = self._ontology.allowed([thing.name for thing in scene.objects], words)
            scores = scores * torch.from_numpy(allowed)[ends[0], ends[1]]
        best, chosen = scores.topk(min(per_pair, len(words)), dim=1)
        top, places = best.flatten().topk(min(SPARE * limit, best.numel()))
        subjects, objects = ends[:, places // best.size(1)].tolist()
        found = zip(subjects, chosen.flatten()[places].tolist(), objects, top.tolist(), strict=True)
        return [Relation(s, words[word], o, score) for s, word, o, score in found if score > floor]

    def _first_twins(self, scene: Scene) -> list[int]:
        """For each object, the first one that is the same thing: a man boxed twice is still a shirt's one wearer."""
        boxes = _boxes(scene)
        names = [set(other_names(thing.name, self._vocabulary)) for thing in scene.objects]
        first = list(range(len(names)))
        for later, earlier in np.argwhere(np.tril(overlaps(boxes, boxes) >= TWIN_OVERLAP, -1)).tolist():
            if names[later] & names[earlier]:
                first[later] = min(first[later], first[earlier])
        return first

    def _select(self, scene: Scene, candidates: list[Relation], drop_entailed: bool) -> list[Relation]:
        if not self._ontology:
            return candidates
        return self._ontology.select([thing.name for thing in scene.objects], candidates, drop_entailed=drop_entailed)
