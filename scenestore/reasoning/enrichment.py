"""Runs the rules on a batch of scenes until nothing new follows, inside the transaction that writes them."""

import hashlib
import logging
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from functools import lru_cache, partial

from scenestore.reasoning import grounding
from scenestore.reasoning.ontology import Ontology
from scenestore.reasoning.senses import SENSES, Senses
from scenestore.store import reading
from scenestore.store.connection import Graph, Run
from scenestore.store.facts import write_and_make_way
from scenestore.store.inferences import ENRICH, Inferences, count_behind, ids_behind
from scenestore.store.rules import Conclusion, Rule
from scenestore.store.schema import STORE, state
from scenestore.store.writing import CONTEXT
from scenestore.vocabulary import Vocabulary, concept_id, shipped

# Raise this when the same rules and knowledge give other edges, so that stored scenes are brought up to date.
ENRICHMENT_VERSION = 1
# The weight from which the shipped rules believe a fact.
PLAUSIBLE = 0.7
# How often one rule may run on one scene. A transitive chain through 300 objects takes ten.
MOST_RUNS = 16
PARTS = ("body part", "vehicle part")

log = logging.getLogger(__name__)


class Enricher:
    """Threads may share one."""

    def __init__(self, rules: Sequence[Rule], vocabulary: Vocabulary, ontology: Ontology, senses: Senses) -> None:
        self.rules = rules
        self._parameters = {
            "plausible": PLAUSIBLE,
            "words": list(vocabulary.words),
            "parts": [concept_id(name) for kind in PARTS for name in vocabulary.kinds(kind)],
            "places": [concept_id(name) for name in shipped("depictions").kinds("place")[1:]],
            **ontology.steps(),
        }
        self._reads = {rule.name: rule.reads(self._parameters) for rule in rules}
        given = (ENRICHMENT_VERSION, [(rule.name, rule.text) for rule in rules], self._parameters, vocabulary.words)
        self._digest = hashlib.sha256(repr(given).encode() + SENSES.read_bytes()).hexdigest()[:16]
        self._grounder = lru_cache(maxsize=1)(lambda _stamp: grounding.Grounder(vocabulary, senses))

    def check(self, graph: Graph) -> None:
        """Raise if a rule of the user's is broken."""
        for rule in self.rules:
            if not rule.is_shipped:
                rule.check(graph, reading.list_ids(graph, 0, reading.PAGE), {**self._parameters, "fresh": {}})

    def count_behind(self, graph: Graph) -> int:
        return count_behind(graph, self._stamp(state(graph)["facts"]))

    def catch_up(self, graph: Graph, progress: Callable[[int, int], None]) -> int:
        """Enrich again each scene that other rules or knowledge enriched, and return how many there were."""

        def again(run: Run, images: list[str]) -> None:
            change = run(STORE["lock"])[0]["changes"] + 1
            run(ENRICH["drop_objects"], images=images, keep=CONTEXT)
            run(ENRICH["drop_edges"], images=images)
            self(run, images)
            run(STORE["count_change"], change=change)

        total, done = self.count_behind(graph), 0
        for images in ids_behind(graph, self._stamp(state(graph)["facts"])) if total else ():
            write_and_make_way(graph, partial(again, images=images))
            done += len(images)
            progress(done, total)
        return done

    def __call__(self, run: Run, images: list[str]) -> None:
        """Enrich scenes that have no inferred edges, in a transaction that goes on to count its change."""
        store = run(STORE["read"])[0]
        stamp = self._stamp(store["facts"])
        grounder, inferences, runs = self._grounder(stamp), Inferences(run, images), Counter[tuple[str, str]]()
        foreign: dict[str, set[str]] = defaultdict(set)
        # For each rule, the scenes in which it may have something new to say, and the keys of the edges that are why.
        waiting = {rule.name: set(images) for rule in self.rules}
        fresh: dict[str, dict[str, bool]] = defaultdict(dict)

        def add(conclusions: list[Conclusion]) -> None:
            added = inferences.add(conclusions)
            news: dict[str, dict[str, str]] = defaultdict(dict)
            for key, one in added.items():
                news[one.relation][key] = one.image
            for name, reads in self._reads.items():
                for relation in news if reads is None else news.keys() & reads:
                    waiting[name].update(news[relation].values())
                    fresh[name] |= dict.fromkeys(news[relation], True)
            if grown := {one.image for one in added.values() if one.adds_object}:
                ground(sorted(grown))

        def ground(images: list[str]) -> None:
            conclusions, other_senses = grounder(run, images)
            foreign.update(other_senses)
            add(conclusions)

        ground(images)
        # The earliest rule that is waiting runs next.
        while rule := next((rule for rule in self.rules if waiting[rule.name]), None):
            due, waiting[rule.name] = _within_bound(rule, waiting[rule.name], runs), set()
            found = rule(run, due, {**self._parameters, "fresh": fresh.pop(rule.name, {})}) if due else []
            add(_best([one for one in found if foreign[one.image].isdisjoint(one.because)], rule.keeps))
        run(ENRICH["mark"], images=images, stamp=stamp, change=store["changes"] + 1)

    def _stamp(self, facts: int) -> str:
        return f"{self._digest} {facts}"


def _within_bound(rule: Rule, images: set[str], runs: Counter[tuple[str, str]]) -> list[str]:
    runs.update((rule.name, image) for image in images)
    if any(runs[rule.name, image] == MOST_RUNS + 1 for image in images):
        log.warning(f"The rule {rule.name} had not settled after {MOST_RUNS} runs on a scene, and was stopped there.")
    return sorted(image for image in images if runs[rule.name, image] <= MOST_RUNS)


def _best(conclusions: list[Conclusion], keeps: int | None) -> list[Conclusion]:
    """Each subject's best ``keeps`` conclusions, and any that tie with the last of them."""
    if not keeps:
        return conclusions
    scores: dict[str, dict[tuple[str, str], float]] = defaultdict(dict)
    for one in sorted(conclusions, key=lambda one: one.score):
        scores[one.subject][one.relation, one.object] = one.score
    least = {subject: min(sorted(found.values())[-keeps:]) for subject, found in scores.items()}
    return [one for one in conclusions if one.score >= least[one.subject]]
