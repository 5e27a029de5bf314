"""One search box: joins what the graph holds, what the knowledge says and how well each photo's vector fits."""

from collections.abc import Callable
from copy import copy
from functools import cache, lru_cache
from typing import NamedTuple

import numpy as np

from scenestore.errors import InputError
from scenestore.reasoning import likeness
from scenestore.reasoning.answers.question import counted_photos
from scenestore.reasoning.arrangement import by_layout
from scenestore.reasoning.catalogue import Catalogue
from scenestore.reasoning.chips import chips
from scenestore.reasoning.evidence import Claim, Match, Meaning, Results
from scenestore.reasoning.filters import Filters
from scenestore.reasoning.goals import by_situations, or_by_things
from scenestore.reasoning.intent import settle
from scenestore.reasoning.language import Language
from scenestore.reasoning.looks import Looks, Texts
from scenestore.reasoning.matching import Matcher, Traits
from scenestore.reasoning.notes import Notes
from scenestore.reasoning.parser import Parser
from scenestore.reasoning.query import Query
from scenestore.reasoning.ranking import Ranking, all_of, by_graph, by_parts, graph_leads, is_strict
from scenestore.reasoning.results import listed
from scenestore.reasoning.situations import Situation
from scenestore.reasoning.things import Finder, Kinds
from scenestore.reasoning.to_cypher import to_cypher, with_values
from scenestore.reasoning.walker import Walker
from scenestore.scene import LIKELY, Scene
from scenestore.settings import Settings
from scenestore.store.connection import Graph
from scenestore.store.corrections import verdicts
from scenestore.store.index import Archive, SearchIndex
from scenestore.store.schema import state
from scenestore.vocabulary import split_words

# The chance that a photo matches when its own caption or keywords have all of the words. With some, it is not listed.
SAYS_ALL, SAYS_SOME = 0.9, 0.4
# Below any score that can be asked for.
UNLISTED = -1
# Up to this many photos, such as an alert's batch, their own words are looked up one by one.
FEW_PHOTOS = 128


class Page(NamedTuple):
    """Which of the scored photos to list."""

    limit: int
    min_score: float
    fold: bool
    offset: int = 0


class _Tools(NamedTuple):
    matcher: Matcher
    finder: Finder
    looks: Looks


class _Memory(NamedTuple):
    """What scoring works out without the photos. A search has its own, and standing searches share one."""

    texts: Texts
    traits: Traits
    settle: Callable[[str, Matcher], tuple[Query, list[Situation]]]


class Scored(NamedTuple):
    """A text's score for each photo of ``archive``, which has those that its filters leave."""

    archive: Archive
    ranking: Ranking
    query: Query
    situations: list[Situation]
    filters: Filters
    tools: _Tools

    @property
    def reading(self) -> str:
        reading = self.query.reading
        if self.situations:
            reading += f": any of {len(self.situations)} situations that can mean {self.situations[0].goal}"
        return "; ".join(filter(None, [reading, self.filters.reading]))


class Searcher:
    """Threads may share one."""

    def __init__(self, graph: Graph, settings: Settings, language: Callable[[], Language]) -> None:
        self._graph, self._language = graph, language
        self.index = SearchIndex(graph, settings.home / "index", settings.photo_model)
        self._catalogue, self.kinds = Catalogue(graph, settings), Kinds(graph)
        self.texts = Texts(settings)
        self._parser = lru_cache(maxsize=1)(lambda words: Parser(settings, words.vocabulary, words.ontology))
        self._walker = lru_cache(maxsize=1)(lambda words: Walker(graph, settings, words.vocabulary))
        self._standing = lru_cache(maxsize=1)(lambda words, _facts: self._noted(words, Notes(settings, state(graph))))

    def prepare(self) -> None:
        """Bring the indexes up to date, so that the next search does not wait for that."""
        self.index()
        self._catalogue.prepare()

    def warm_up(self) -> None:
        """Load the models and read the knowledge, which the first searches would otherwise wait for."""
        for text in ("a misty morning", "something to sit on"):
            self.search(text, Page(1, LIKELY, fold=False), None)

    def search(self, text: str, page: Page, image: str | None) -> Results:
        archive = self.index().only(image) if image else self.index()
        scored = self._score(text, archive, self._memory(self._language()))
        archive, ranking, query, situations, filters, tools = scored
        conditions = [with_values(*filters.cypher())] if filters else []
        cypher = "" if situations else to_cypher(query, tools.matcher, conditions)
        results = self._results(archive, ranking, page, scored.reading, cypher)
        results.chips = chips(query, filters)
        if not situations and any(link.negated for thing in query.things for link in [*thing.everything()][1:]):
            results.cannot_tell = self._undecided(query, ranking, archive, tools, page)
        return results

    def score(self, text: str) -> Scored:
        return self._score(text, self.index(), self._memory(self._language()))

    def standing(self, text: str, archive: Archive) -> Scored:
        """Score a text that is asked of batch after batch. It is read again only when the words or the facts change."""
        return self._score(text, archive, self._standing(self._language(), archive.facts))

    def _score(self, text: str, archive: Archive, memory: _Memory) -> Scored:
        judged = verdicts(self._graph, text)
        filters, text = self._catalogue.split(counted_photos(text) or text)
        archive = _passing(archive, filters)
        tools = self._tools(archive, memory)
        query, situations = memory.settle(text, tools.matcher)
        tools.matcher.by_look = graph_leads(query, tools.matcher)
        ranking = self._rank(query, situations, archive, tools)
        if _is_bag_of_words(query, tools.matcher):
            ranking = self._with_own_words(ranking, text, archive)
        ranking = _with_verdicts(_with_evidence(ranking, filters, archive.photos.ids), judged, archive.photos.ids)
        return Scored(archive, ranking, query, situations, filters, tools)

    def _rank(self, query: Query, situations: list[Situation], archive: Archive, tools: _Tools) -> Ranking:
        if not split_words(query.text):
            return all_of([], len(archive.photos.ids))
        if not situations:
            return by_parts(query, archive, tools.matcher, tools.looks)
        ranking = by_situations(query, situations, archive, tools.matcher, tools.finder, self.texts.photo)
        return ranking if query.things or query.depicts else or_by_things(ranking, query.goal, tools.matcher)

    def _undecided(self, query: Query, ranking: Ranking, archive: Archive, tools: _Tools, page: Page) -> list[Match]:
        """The photos that would be listed if nothing in them were too small or cut off."""
        matcher = copy(tools.matcher)
        matcher.all_in_view = True
        supposed = by_parts(query, archive, matcher, tools.looks).scores
        scores = np.where((supposed >= LIKELY) & (ranking.scores < LIKELY), ranking.scores, UNLISTED)
        return list(listed(self._graph, archive, ranking._replace(scores=scores), page.limit, 0, page.fold))

    def _with_own_words(self, ranking: Ranking, text: str, archive: Archive) -> Ranking:
        ids = archive.photos.ids
        if not (said := self._catalogue.own_words(text, ids if len(ids) <= FEW_PHOTOS else None)):
            return ranking
        shares = np.fromiter((said[id][0] if id in said else 0 for id in ids), np.float32, len(ids))
        chances = np.where(shares == 1, SAYS_ALL, SAYS_SOME * shares**2 * (ranking.scores < LIKELY))

        def reasons(photo: int) -> list[Claim]:
            own = [Claim(self._catalogue.quote(ids[photo], text))] if shares[photo] else []
            return own if shares[photo] == 1 and ranking.scores[photo] < LIKELY else ranking.reasons(photo) + own

        return Ranking(np.maximum(ranking.scores, chances), reasons)

    def holding(self, scene: Scene, page: Page) -> Results:
        """The photos that hold a scene's graph."""
        archive, query = self.index(), likeness.as_query(scene)
        matcher = self._tools(archive).matcher
        ranking = by_graph(query, matcher, len(archive.photos.ids))
        return self._results(archive, ranking, page, query.reading, to_cypher(query, matcher, []))

    def arranged(self, layout: Scene, page: Page, reading: str, other_than: str | None) -> Results:
        """The photos whose things stand where the layout has them."""
        archive = self.index()
        ranking = by_layout(layout, self._tools(archive).matcher, len(archive.photos.ids))
        if other_than is not None and other_than in archive.photos.ids:
            ranking.scores[archive.photos.ids.index(other_than)] = UNLISTED
        return self._results(archive, ranking, page, reading)

    def parse(self, text: str) -> Query:
        return self._parser(self._language())(text)

    def like(self, scene: Scene, by: str, page: Page) -> Results:
        """Other photos like a stored one."""
        archive = self.index()
        place = archive.photos.ids.index(scene.id)
        if by == "graph":
            ranking = likeness.by_graph(scene, self._tools(archive).matcher, len(archive.photos.ids))
        elif archive.photos.seen[place]:
            ranking = likeness.by_look(place, archive.photos)
        else:
            raise InputError(f"No model has looked at {scene.path}. Ingest its photo, or compare by graph.")
        ranking.scores[place] = UNLISTED
        return self._results(archive, ranking, page, f"photos like {scene.path}, by {by}")

    def matcher(self, text: str) -> tuple[Archive, Matcher, str]:
        """The photos that a text's filters leave, what finds things in them, and the text without its filters."""
        filters, text = self._catalogue.split(text)
        archive = _passing(self.index(), filters)
        return archive, self._tools(archive).matcher, text

    def _memory(self, language: Language) -> _Memory:
        walker = self._walker(language)
        return _Memory(
            self.texts,
            cache(walker.things),
            lambda text, matcher: settle(self._parser(language)(text), walker, matcher),
        )

    def _noted(self, language: Language, notes: Notes) -> _Memory:
        fresh = self._memory(language)
        return _Memory(
            self.texts.keeping(),
            lambda *asked: notes(asked, dict[str, Meaning], lambda: dict(fresh.traits(*asked))),
            lambda text, matcher: notes(text, tuple[Query, list[Situation]], lambda: fresh.settle(text, matcher)),
        )

    def _tools(self, archive: Archive, memory: _Memory | None = None) -> _Tools:
        language = self._language()
        memory = memory or self._memory(language)
        looks = Looks(self._graph, archive.photos, language.vocabulary, memory.texts)
        finder = Finder(archive, language.vocabulary, self.kinds, looks)
        return _Tools(Matcher(archive, language, finder, memory.traits), finder, looks)

    def _results(self, archive: Archive, ranking: Ranking, page: Page, reading: str, cypher: str = "") -> Results:
        results = listed(self._graph, archive, ranking, *page)
        results.reading, results.cypher = reading, cypher
        return results


def _passing(archive: Archive, filters: Filters) -> Archive:
    return archive.where(filters.select(archive.photos.ids)) if filters else archive


def _is_bag_of_words(query: Query, matcher: Matcher) -> bool:
    """Whether a caption with the same words must mean the same. "A cat chasing a dog" and "no dogs" need not."""
    has_roles = any(thing.links for thing in query.things) and graph_leads(query, matcher)
    return not has_roles and not any(map(is_strict, query.things))


def _with_evidence(ranking: Ranking, filters: Filters, ids: list[str]) -> Ranking:
    return ranking._replace(reasons=lambda photo: [*ranking.reasons(photo), Claim(filters.evidence(ids[photo]))])


def _with_verdicts(ranking: Ranking, judged: dict[str, bool], ids: list[str]) -> Ranking:
    """What the user confirmed for this search comes first, and what they dismissed is left out."""
    if not judged:
        return ranking
    scores = ranking.scores.copy()
    for place, id in enumerate(ids):
        if id in judged:
            scores[place] = 1 if judged[id] else UNLISTED
    return Ranking(scores, lambda photo: [Claim("confirmed by you" * (ids[photo] in judged)), *ranking.reasons(photo)])
