"""Proposes the facts that the graph lacks about a word."""

from typing import NamedTuple

import numpy as np

from scenestore.errors import InputError
from scenestore.reasoning.concepts import Concepts
from scenestore.reasoning.enrichment import PLAUSIBLE
from scenestore.reasoning.grounding import GROUNDING
from scenestore.store.connection import Graph
from scenestore.store.facts import Batch, Edge, FactWriter
from scenestore.store.knowledge import starter_facts
from scenestore.vocabulary import concept_id, plain, shipped, split_words

SOURCE = "predicted"
LONGEST_WORD = 200
# Every word gets an answer, and most things are part of nothing and cause nothing, so those relations are left out.
RELATIONS = ("IS_A", "USED_FOR", "CAPABLE_OF", "AT_LOCATION", "HAS_PROPERTY")


class Predicted(NamedTuple):
    head: str
    relation: str
    tail: str
    weight: float


def predict(graph: Graph, concepts: Concepts, word: str, limit: int) -> list[Predicted]:
    """Up to ``limit`` plausible new facts of each relation. Their tails are the package's own, well-worded ones."""
    if not split_words(word) or len(word) > LONGEST_WORD:
        raise InputError("Name a thing in a word or a few, such as: spaniel")
    word, facts = plain(word), list(starter_facts())
    stored = graph.read(GROUNDING["facts"], ids=[concept_id(word)], ignored=[])
    kinds, found = [parent for entry in shipped().words.values() for parent in entry.parents], []
    for relation in RELATIONS:
        known = {row["tail"] for row in stored if row["relation"] == relation}
        tails = [fact.tail for fact in facts if fact.relation == relation] + kinds * (relation == "IS_A")
        best = concepts.predict(word, relation, [tail for tail in tails if tail not in known], limit)
        found += [Predicted(word, relation, tail, round(weight, 3)) for tail, weight in best if weight >= PLAUSIBLE]
    return found


def keep(graph: Graph, facts: list[Predicted]) -> None:
    edges = [
        Edge(concept_id(head), head, relation, concept_id(tail), tail, SOURCE) for head, relation, tail, _ in facts
    ]
    weights = np.array([fact.weight for fact in facts], np.float32)
    FactWriter(graph).write(Batch(edges, lambda *_: weights), lambda _: None)
