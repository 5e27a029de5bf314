"""Boxes and names in, scored relations out."""

from collections.abc import Sequence
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from scenestore.errors import InputError, ModelError
from scenestore.reasoning.networks.geometry import near_pairs
from scenestore.reasoning.networks.pyg import Data
from scenestore.reasoning.networks.relations import Embed, RelationNetwork, embed_names, embed_predicates
from scenestore.reasoning.ontology import Ontology
from scenestore.scene import Relation, Scene
from scenestore.vocabulary import DATA, Vocabulary, shipped

# Each object is paired with this many of its nearest, so time and memory grow with the objects, not their square.
NEIGHBOURS = 24

TAIL_SHARE, MAX_TAIL_WEIGHT = 0.02, 10.0

# Labellers write down only some of what is true.
TRUTH_RELATEDNESS, TRUTH_PREDICATE, TRUTH_BIAS = 1.0, 1.0, 0.8

PLAUSIBLE, WORTH_STORING, BEST = 0.02, 0.25, 20
RELATIONS_PER_OBJECT, PREDICATES_PER_PAIR = 3, 3


class _Pairs(NamedTuple):
    """``ends`` [2, E] are places in the scene's objects, and ``vectors`` [E, width] are the network's."""

    ends: Tensor
    vectors: Tensor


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
        words, expected = embed_predicates(self._predicates or ["on"], embed), self._network.settings["text_width"]
        if words.size(1) != expected:
            raise ModelError(
                f"{weights} was trained on label vectors of width {expected}, but the label model gives "
                f"{words.size(1)}. Use the label model it was trained with, or run: scenestore train relations"
            )
        self._holds_keys = self._network.holds.keys(words[: len(self._predicates)])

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
        scores = 1 - (-chances * weights).exp()
        candidates = self._best(scene, pairs.ends, scores, words, 2 * limit, per_pair, floor=0.0)
        return self._select(scene, candidates, drop_entailed=False)[:limit]

    def describe(self, scene: Scene) -> list[Relation]:
        """The relations worth storing, best first, each scored with the chance that it is true of the photo."""
        if not self._predicates or not (pairs := self._read(scene)):
            return []
        relatedness, queries = self._network.holds(pairs.vectors)
        logsigmoid = torch.nn.functional.logsigmoid
        evidence = TRUTH_RELATEDNESS * logsigmoid(relatedness)[:, None]
        scores = (evidence + TRUTH_PREDICATE * (queries @ self._holds_keys) + TRUTH_BIAS).sigmoid()
        limit = max(BEST, RELATIONS_PER_OBJECT * len(scene.objects))
        candidates = self._best(scene, pairs.ends, scores, self._predicates, 2 * limit, PREDICATES_PER_PAIR, PLAUSIBLE)
        kept = self._select(scene, candidates, drop_entailed=True)[:limit]
        return [relation for place, relation in enumerate(kept) if place < BEST or relation.score >= WORTH_STORING]

    def _read(self, scene: Scene) -> _Pairs | None:
        places = [place for place, thing in enumerate(scene.objects) if thing.box]
        if len(places) < 2:
            return None
        boxes = np.array([scene.objects[place].box for place in places], np.float32)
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
        top, places = best.flatten().topk(min(limit, best.numel()))
        subjects, objects = ends[:, places // best.size(1)].tolist()
        found = zip(subjects, chosen.flatten()[places].tolist(), objects, top.tolist(), strict=True)
        return [Relation(s, words[word], o, score) for s, word, o, score in found if score > floor]

    def _select(self, scene: Scene, candidates: list[Relation], drop_entailed: bool) -> list[Relation]:
        if not self._ontology:
            return candidates
        return self._ontology.select([thing.name for thing in scene.objects], candidates, drop_entailed=drop_entailed)
