"""Answers the questions about a photo that need the knowledge graph."""

import threading
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import NamedTuple

from scenestore.encoders.text import WordEncoder
from scenestore.errors import ModelError
from scenestore.features import Floats
from scenestore.reasoning.answers.guess import Guess, Photo
from scenestore.reasoning.language import Language
from scenestore.reasoning.looks import Texts
from scenestore.reasoning.networks.walker import SHIPPED, load_walker
from scenestore.reasoning.offence import OFFENSIVE
from scenestore.reasoning.walks.asking import MOST_WORDS, Asking, understand
from scenestore.reasoning.walks.checks import Checks, as_guesses
from scenestore.reasoning.walks.listings import Listings
from scenestore.reasoning.walks.neighbours import Neighbours
from scenestore.reasoning.walks.routes import Routes
from scenestore.reasoning.walks.sights import Glimpses, scene_sights
from scenestore.reasoning.walks.trails import Trails
from scenestore.settings import Settings
from scenestore.store.connection import Graph
from scenestore.store.schema import state
from scenestore.vocabulary import split_words

MOST_GUESSES = 5
# A kind of question is tried from this chance. The reader is surer of itself than it should be, so this is low.
TRIED = 0.2


class _Knowledge(NamedTuple):
    version: object
    neighbours: Neighbours
    glimpses: Glimpses


class Knowing:
    """Threads may share one. It follows changes to the store's facts and words, and loads nothing until it is asked."""

    def __init__(self, graph: Graph, settings: Settings, language: Callable[[], Language]) -> None:
        self._graph, self._settings, self._language = graph, settings, language
        self._encode, self._texts = WordEncoder(settings), Texts(settings)
        self._lock = threading.Lock()
        self._latest: _Knowledge | None = None

    def __call__(self, question: str, photo: Photo) -> list[Guess]:
        """The best guesses first. There are none for a question about what is visible."""
        if not (words := split_words(question)[:MOST_WORDS]):
            return []
        ((_, vectors),) = self._encode([words])
        asking = understand(self._weights, words, vectors)
        if not (kinds := [kind for kind, chance in asking.kinds.items() if chance >= TRIED and kind != "visible"]):
            return []
        knowledge, best = self._knowledge(), dict[str, Guess]()
        for guess in sorted(self._guesses(asking, kinds, photo, knowledge), key=lambda guess: -guess.chance):
            # A claim may repeat the question's words, and a scene's labels.
            ends = (end for fact in guess.claim.facts for end in (fact.subject, fact.object))
            if not any(
                mark & OFFENSIVE for mark in knowledge.neighbours.marks([guess.answer, guess.claim.text, *ends])
            ):
                best.setdefault(guess.answer, guess)
        return list(best.values())[:MOST_GUESSES]

    def _guesses(self, asking: Asking, kinds: list[str], photo: Photo, knowledge: _Knowledge) -> Iterator[Guess]:
        language, sights = knowledge.neighbours.language, scene_sights(photo.scene)
        if photo.features:
            sights += knowledge.glimpses(photo.scene, photo.features)
        routes, vectors = Routes(asking, sights, knowledge.neighbours, language.vocabulary), language.concepts.vectors
        checks, listings = Checks(routes, vectors), Listings(routes, vectors)
        verdicts = {
            "is": checks.one, "any": checks.some, "all": checks.every, "related": checks.related, "same": checks.same,
            "kin": checks.kin,
        }  # fmt: skip
        lists = {
            "common": listings.common, "class": listings.kind, "relatives": listings.relatives, "when": listings.when,
            "where": listings.where, "ingredients": listings.ingredients, "equipment": listings.equipment,
        }  # fmt: skip
        for kind in kinds:
            if kind == "walk":
                found = Trails(routes, vectors).guesses(self._weights, MOST_GUESSES)
            else:
                found = as_guesses(verdicts[kind](), routes) if kind in verdicts else lists[kind]()
            # A walk always ends somewhere, where the other kinds seldom find a fact for a question that is misread.
            doubt = 1 if kind == "walk" else 0.5
            yield from (guess._replace(chance=guess.chance * asking.kinds[kind] ** doubt) for guess in found)

    def _knowledge(self) -> _Knowledge:
        language, store = self._language(), state(self._graph)
        version = language, store["uid"], store["facts"]
        with self._lock:
            if not self._latest or self._latest.version != version:
                glimpses = Glimpses(self._texts, language.vocabulary)
                self._latest = _Knowledge(version, Neighbours(self._graph, language), glimpses)
            return self._latest

    @cached_property
    def _weights(self) -> dict[str, Floats]:
        path = self._settings.walker or SHIPPED
        weights, _ = load_walker(path)
        if "trail" not in weights:
            raise ModelError(f"{path} only ranks paths for search. Make a whole one with: scenestore train walker")
        return weights
