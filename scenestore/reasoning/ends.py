"""Finds the few ends of paths that a question may mean, for the walker network to rank."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np

from scenestore.features import Floats
from scenestore.reasoning.networks.walker import RELATIONS, Candidates, Question, Wording
from scenestore.reasoning.reach import BEAM, Edge, End, Reach
from scenestore.store.knowledge import starter_facts
from scenestore.vocabulary import Vocabulary, split_words, stems

# An imported concept costs a text encoding when it is first met.
MOST_IMPORTED = 8
# Snowball turns a last "y" into "i", and drops a last "e".
UNSURE_ENDINGS = "ie"


class Ends:
    """Trusted ends are found by their vectors. Imported ones are too many to encode, and are found by their words."""

    def __init__(self, reach: Reach, wording: Wording) -> None:
        self.reach, self._wording = reach, wording

    @cached_property
    def _vectors(self) -> Floats:
        return self._wording.embed([end.name for end in self.reach.trusted])

    def near(self, question: Question) -> list[End]:
        fit = self._vectors @ (question.vector + question.gist)
        trusted = [self.reach.trusted[place] for place in np.argsort(-fit, kind="stable")[:BEAM]]
        return [*trusted, *self._imported(question)]

    def describe(self, question: Question, ends: list[End]) -> Candidates:
        return self._wording.describe(question, ends, [[edge.head for edge in self.reach.edges[end]] for end in ends])

    def _imported(self, question: Question) -> list[End]:
        asked = {stems(word) for word in question.content}
        hits: dict[End, int] = {}
        for stem in asked:
            start = stem.rstrip(UNSURE_ENDINGS) or stem
            for end in [end for end in self.reach.imported if start in end.name]:
                if any(word.startswith(start) and stems(word) == stem for word in split_words(end.name)):
                    hits[end] = hits.get(end, 0) + 1
        overlap = {
            end: count / (len(asked) + len(self._wording.content(end.name)) - count) for end, count in hits.items()
        }
        return sorted(overlap, key=lambda end: (-overlap[end], end))[:MOST_IMPORTED]


def starter_traits(vocabulary: Vocabulary) -> Iterator[Edge]:
    """What a store that has imported nothing says of the words and of their broader kinds."""
    facts = [fact for fact in starter_facts() if fact.relation in RELATIONS and fact.relation != "SYNONYM"]
    heads = {
        *vocabulary.words,
        *(fact.tail for fact in facts if fact.relation == "IS_A" and fact.head in vocabulary.words),
    }
    yield from (Edge(fact.head, fact.relation, fact.tail) for fact in facts if fact.head in heads)
    yield from (Edge(name, "IS_A", parent) for name, word in vocabulary.words.items() for parent in word.parents)


def starter_wordings() -> Iterator[Edge]:
    """Each outcome of the starter graph as the head, and each way to say it as a tail."""
    pairs = {(fact.tail, fact.head) for fact in starter_facts() if fact.relation == "SYNONYM"}
    pairs |= {(outcome, outcome) for outcome, _ in pairs}
    yield from (Edge(outcome, "SYNONYM", wording) for outcome, wording in sorted(pairs))
