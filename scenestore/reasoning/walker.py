"""Walks the concept graph for a question that names nothing visible: to things, or to situations."""

import threading
from collections.abc import Sequence
from functools import cached_property, lru_cache
from itertools import islice
from pathlib import Path
from typing import Any

from scenestore.encoders.text import LabelEncoder
from scenestore.features import Floats
from scenestore.reasoning.chances import sigmoid
from scenestore.reasoning.ends import Ends, starter_wordings
from scenestore.reasoning.evidence import Meaning
from scenestore.reasoning.networks.walker import SHIPPED, Question, Wording, load_walker, logits
from scenestore.reasoning.reach import BEAM, WALK, Edge, End, Reach, read_reach
from scenestore.reasoning.situations import Situation
from scenestore.scene import LIKELY
from scenestore.settings import Settings
from scenestore.store.connection import Graph
from scenestore.store.schema import state
from scenestore.vocabulary import Vocabulary, concept_id, lemmas, split_words

# None of these is fitted. A thing below the first chance is left out, and all are unless one reaches the second.
FAINTEST, LEAST_BEST = 0.05, 0.2
# What is left of a fact at each step down to a narrower kind, and of a cause at each step through another.
INHERITED, INDIRECT = 0.99, 0.9
# How much of an imported fact's chance a sure answer from trusted facts takes away, for a word that they describe.
OVERRULED = 0.9
MOST_CAUSE_HOPS = 3
QUESTIONS_KEPT = 256


class Walker:
    """Threads may share one. It follows changes to the store's facts, and loads nothing until it is asked."""

    def __init__(self, graph: Graph, settings: Settings, vocabulary: Vocabulary, network: Path | None = None) -> None:
        self._graph, self._settings, self._vocabulary = graph, settings, vocabulary
        self._file = network or settings.walker or SHIPPED
        self._lock = threading.Lock()
        self._latest: tuple[object, Ends] | None = None
        self._read = lru_cache(QUESTIONS_KEPT)(self._read_question)
        self._caused = lru_cache(QUESTIONS_KEPT)(self._walk_causes)

    def things(self, trait: str, kinds: Sequence[str] = ()) -> dict[str, Meaning]:
        """The words for things that have a trait ("to sit on", "can fly"), best first; if given, of those ``kinds``."""
        if not split_words(trait):
            return {}
        ends = self._traits()
        if not ends.reach.trusted:
            return {}
        reach, chances = ends.reach, self._rank(ends, trait)
        known = max((chances[end] for end in chances if any(edge.weight == 1 for edge in reach.edges[end])), default=0)
        best: dict[str, tuple[float, tuple[Edge, ...]]] = {}
        for end, fit in chances.items():
            for word, chain in reach.paths(end):
                # The root lets a fact that nothing could judge, of weight 0.5, be listed when it fits well.
                trust = chain[-1].weight ** 0.5
                if trust < 1 and word in reach.described:
                    trust *= 1 - OVERRULED * known
                chance = fit * trust * INHERITED ** (len(chain) - 1)
                if chance > best.get(word, (FAINTEST,))[0]:
                    best[word] = chance, chain
        allowed = {word for kind in kinds for word in reach.kinds(kind)} if kinds else set(best)
        allowed -= _unable(reach, chances)
        ranked = sorted(allowed & best.keys(), key=lambda word: (-best[word][0], word))
        if not ranked or best[ranked[0]][0] < LEAST_BEST:
            return {}
        return {word: Meaning(best[word][0], tuple(edge.fact() for edge in best[word][1])) for word in ranked}

    def situations(self, goal: str) -> list[Situation]:
        """What a photo could show that leads to an outcome ("in danger", "needs repair"); none for other words."""
        if not split_words(goal):
            return []
        # A user's own outcomes are found by their spelling, and the starter graph's by meaning too.
        entries = dict.fromkeys(map(concept_id, (goal, lemmas(goal))), 1.0)
        # Only the best wording counts: "safe" is near "unsafe", but nearer to itself.
        for end, chance in islice(self._rank(self._wordings, goal).items(), 1):
            if chance >= LIKELY and self._wording.denies(goal) == self._wording.denies(end.name):
                # The outcome is judged to be meant, so the doubt about its wording costs a photo only a little.
                entries.setdefault(concept_id(end.name), chance**0.25)
        facts = state(self._graph)["facts"]
        rows = self._graph.read(WALK["outcomes"], concepts=list(entries))
        for row in sorted(rows, key=lambda row: -entries[row["asked"]]):
            if found := self._caused(row["id"], row["name"], facts):
                return [one._replace(chance=one.chance * entries[row["asked"]]) for one in found]
        return []

    def _walk_causes(self, id: str, goal: str, _facts: int) -> list[Situation]:
        chains: dict[str, tuple[Edge, ...]] = {id: ()}
        frontier, found = {id: goal}, []
        for hop in range(MOST_CAUSE_HOPS):
            onward = {}
            for row in self._graph.read(WALK["causes"], concepts=list(frontier), reached=list(chains)):
                if row["id"] in chains:
                    continue
                edge = Edge(row["name"], "CAUSES", frontier[row["effect"]], key=row["key"])
                chains[row["id"]] = chain = (edge, *chains[row["effect"]])
                harmless, needed = (
                    sorted({name for relation, name in row["details"] if relation == wanted})
                    for wanted in ("DISTINCT_FROM", "HAS_PREREQUISITE")
                )
                if harmless:
                    facts = tuple(step.fact() for step in chain)
                    found.append(Situation(row["name"], goal, harmless, needed, facts, INDIRECT**hop))
                else:
                    onward[row["id"]] = row["name"]
            # A word such as "knife" is seldom caused by anything, so outcomes go first.
            order = sorted(onward, key=lambda cause: onward[cause] in self._vocabulary.words)
            frontier = {cause: onward[cause] for cause in order[:BEAM]}
        return found

    def _rank(self, ends: Ends, text: str) -> dict[End, float]:
        """The ends that a text may mean, with their chances, best first."""
        question = self._read(text)
        trusted = ends.near(question)
        near = [*trusted, *ends.imported(question)]
        features, relations, asked = ends.describe(question, near)
        scores = logits(self._network[0], features, relations, asked)
        # Imported ends must beat the trusted ones, but take nothing from them.
        scores[: len(trusted)] = logits(self._network[0], features[: len(trusted)], relations[: len(trusted)], asked)
        ranked = sorted(zip(sigmoid(scores).tolist(), near, strict=True), reverse=True)
        return {end: chance for chance, end in ranked if chance > FAINTEST}

    def _read_question(self, text: str) -> Question:
        texts = self._wording.texts(text)
        distinct = list(dict.fromkeys(texts))
        return self._wording.read(text, self._wording.embed.encode(distinct)[[distinct.index(one) for one in texts]])

    def _traits(self) -> Ends:
        with self._lock:
            store = state(self._graph)
            version = store["uid"], store["facts"]
            if not self._latest or self._latest[0] != version:
                reach = read_reach(self._graph, self._vocabulary, store, self._settings.home / "index")
                self._latest = version, Ends(reach, self._wording)
            return self._latest[1]

    @cached_property
    def _network(self) -> tuple[dict[str, Floats], dict[str, Any]]:
        return load_walker(self._file)

    @cached_property
    def _wording(self) -> Wording:
        return Wording(LabelEncoder(self._settings), self._network[1]["small_words"])

    @cached_property
    def _wordings(self) -> Ends:
        return Ends(Reach(starter_wordings(), self._vocabulary), self._wording)


def _unable(reach: Reach, chances: dict[End, float]) -> set[str]:
    """The words that a trusted fact denies the ability asked for: a penguin is a bird, but cannot fly."""
    if next(iter(chances), End("", "")).relation == "NOT_CAPABLE_OF":
        return set()
    denials = [
        End("NOT_CAPABLE_OF", end.name)
        for end, chance in chances.items()
        if end.relation == "CAPABLE_OF" and chance >= LIKELY
    ]
    return {word for end in denials for word, chain in reach.paths(end) if chain[-1].weight == 1}
