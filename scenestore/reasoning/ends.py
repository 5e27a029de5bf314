"""Finds the few ends of paths that a question may mean, for the walker network to rank."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cached_property

import numpy as np

from scenestore.features import Floats
from scenestore.reasoning.networks.walker import RELATIONS, Candidates, Question, Wording
from scenestore.reasoning.reach import BEAM, Edge, End, Reach
from scenestore.store.knowledge import starter_facts
from scenestore.vocabulary import Vocabulary, stems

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

    @cached_property
    def _by_word(self) -> dict[str, list[End]]:
        found = defaultdict(list)
        for end in self.reach.imported:
            for word in set(end.name.split()):
                found[word].append(end)
        return found

    def near(self, question: Question) -> list[End]:
        fit = self._vectors @ (question.vector + question.gist)
        return [self.reach.trusted[place] for place in np.argsort(-fit, kind="stable")[:BEAM]]

    def imported(self, question: Question) -> list[End]:
        """Those that share the most stems with the question, and have the fewest others."""
        asked = {stems(word) for word in question.content}
        hits = Counter[End]()
        for stem in asked:
            start = stem.rstrip(UNSURE_ENDINGS) or stem
            words = [word for word in self._by_word if word.startswith(start) and stems(word) == stem]
            hits.update({end for word in words for end in self._by_word[word]})
        return sorted(hits, key=lambda end: (-hits[end], end.name.count(" "), end))[:MOST_IMPORTED]

    def describe(self, question: Question, ends: list[End]) -> Candidates:
        heads = [[edge.head for edge in self.reach.edges[end] if edge.weight == 1] for end in ends]
        heads = [own or [self.reach.edges[end][0].head] for own, end in zip(heads, ends, strict=True)]
        return self._wording.describe(question, ends, heads)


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
