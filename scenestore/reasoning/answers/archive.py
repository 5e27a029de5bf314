"""Answers about all the photos at once: how many, what most often, and whether any."""

import re
from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np

from scenestore.reasoning.answers.answer import CANNOT_TELL, Answer
from scenestore.reasoning.answers.guess import Guess
from scenestore.reasoning.answers.question import Kind, Question, counted_photos, terms
from scenestore.reasoning.answers.reader import Reader, question_words
from scenestore.reasoning.chances import best_of
from scenestore.reasoning.evidence import Claim, Results
from scenestore.reasoning.language import Language
from scenestore.reasoning.matching import Matcher
from scenestore.reasoning.parsing.links import Links
from scenestore.reasoning.parsing.phrases import spell_attributes
from scenestore.reasoning.query import Wanted
from scenestore.reasoning.ranking import Ranking
from scenestore.reasoning.results import matches
from scenestore.reasoning.search import Page, Searcher
from scenestore.reasoning.things import UNNAMED, Things
from scenestore.scene import LIKELY
from scenestore.store.connection import Graph
from scenestore.store.index import Archive
from scenestore.vocabulary import lemmas, shipped

SHOWN = Page(limit=12, min_score=LIKELY, fold=True)
# How many of the commonest answers are said, and how many are counted out in the evidence.
SAID, COUNTED = 3, 8


class ArchiveAnswers:
    def __init__(self, graph: Graph, searcher: Searcher, reader: Reader, language: Language) -> None:
        self._graph, self._searcher, self._read, self._vocabulary = graph, searcher, reader, language.vocabulary
        self._links = Links(language.vocabulary, language.ontology)

    def __call__(self, text: str) -> Answer:
        if (condition := counted_photos(text)) is not None:
            return self._count_photos(condition)
        # A tally gives the commonest first, whether or not that is asked for.
        archive, matcher, rest = self._searcher.matcher(
            re.sub(rf"(?i)\b({'|'.join(terms()['commonest'])})\b", "", text)
        )
        question = self._read(rest)
        if question.chance >= LIKELY and question.kind in (Kind.COUNT, Kind.QUERY, Kind.LIST):
            wanted = self._wanted(question.things[0])
            matcher.by_look = True
            if answer := self._tally(question, wanted, matcher, archive):
                return answer
        return self._any(text)

    def _count_photos(self, condition: str) -> Answer:
        if not condition:
            count = len(self._searcher.index().photos.ids)
            return Answer.of(Guess(str(count), 1, Claim(f"the store has {_photos(count)}")), sure=True, by_graph=True)
        results = self._searcher.search(condition, SHOWN, None)
        chance = float(np.mean([match.score for match in results])) if results else LIKELY
        return _with_photos(Guess(str(results.total), chance, _matched(results)), results)

    def _any(self, text: str) -> Answer:
        """What is no count and no tally is searched for."""
        results = self._searcher.search(text, SHOWN, None)
        first, second, *_ = [*question_words(text), "", ""]
        is_yes_or_no = first in terms()["auxiliaries"]
        if first in terms()["asking"] and lemmas(second) not in terms()["photos"]:
            claim = Claim("the archive can be asked how many, what most often, whether any and which photos")
            return Answer.of(Guess(CANNOT_TELL, 0, claim), sure=False, by_graph=False, photos=results)
        if results:
            said = "yes" if is_yes_or_no else _photos(results.total)
            return _with_photos(Guess(said, results[0].score, _matched(results)), results)
        if results.cannot_tell:
            claim = Claim(
                f"no photo is sure to match, but in {len(results.cannot_tell)} it is too small or hidden to tell"
            )
            return Answer.of(Guess("no", LIKELY, claim), sure=False, by_graph=True, photos=results.cannot_tell)
        nearest = self._searcher.search(text, Page(1, 0, fold=False), None)
        guess = Guess("no" if is_yes_or_no else "none", 1 - (nearest[0].score if nearest else 0), _matched(results))
        return _with_photos(guess, results)

    def _wanted(self, thing: Wanted) -> Wanted:
        """The thing in the graph's own spellings."""
        names = [self._vocabulary.find(name) or lemmas(name) for name in thing.names]
        links = []
        for link in thing.links:
            other, words = self._wanted(link), link.predicates[0].split()
            if words[0] in terms()["having"]:
                ends = (Wanted(names), other)[:: -1 if link.backwards != (words[0] in ("'s", "of")) else 1]
                other.predicates = self._links.possessing(ends[0], ends[1], held_too=True) or ("has", "with")
                other.backwards = ends[0] is other
            else:
                other.predicates = self._links.predicates(words, passive=False)[0]
            links.append(other)
        spelled = [list(spell_attributes(words)) for words in (thing.attributes, thing.not_attributes)]
        return replace(thing, names=names, attributes=spelled[0], not_attributes=spelled[1], links=links)

    def _tally(self, question: Question, wanted: Wanted, matcher: Matcher, archive: Archive) -> Answer | None:
        if set(wanted.attributes) & (terms()["extremes"].keys() | terms()["sides"].keys()):
            return None
        things = matcher.things(wanted)
        things = things.where(
            (things.chances >= LIKELY)
            & (~np.isnan(things.boxes[:, 0]) | (things.rows == UNNAMED) | archive.columns.is_given[things.photos])
        )
        if question.kind == Kind.COUNT:
            text = f"“{wanted}” was found {len(things):,} times, in {_photos(len(set(things.photos.tolist())))}"
            return self._counted(str(len(things)), text, things, archive)
        groups = defaultdict(list)
        for place, value in self._values(question.aspect, things, archive):
            groups[value].append(place)
        if not groups:
            return None
        sizes = {value: len(set(things.photos[places].tolist())) for value, places in groups.items()}
        ranked = sorted(sizes, key=lambda value: (-sizes[value], value))
        text = ", ".join(f"{value} in {_photos(sizes[value])}" for value in ranked[:COUNTED])
        shown = np.isin(np.arange(len(things)), [place for value in ranked[:SAID] for place in groups[value]])
        return self._counted(", ".join(ranked[:SAID]), text, things.where(shown), archive)

    def _values(self, aspect: str, things: Things, archive: Archive) -> Iterable[tuple[int, str]]:
        """Places among the things, each with one of its values."""
        columns = archive.columns
        if aspect == "name":
            words = columns["objects"]["word"]
            return [(at, columns.words[words[row]]) for at, row in enumerate(things.rows.tolist()) if row != UNNAMED]
        listed: Sequence[str] = self._read.aspects.get(aspect, ())
        name, owner, owners = "attributes", "object", things.rows
        if aspect in ("place", "room", "activity"):
            listed = shipped("depictions").kinds("event" if aspect == "activity" else "place")
            name, owner, owners = "depictions", "photo", things.photos
        table, rows = columns[name], columns.having(name, listed)
        rows = rows[table["score"][rows] >= LIKELY]
        places = {key: at for at, key in enumerate(owners.tolist())}
        pairs = zip(table[owner][rows].tolist(), table["word"][rows].tolist(), strict=True)
        return [(places[key], columns.words[word]) for key, word in pairs if key in places]

    def _counted(self, said: str, text: str, things: Things, archive: Archive) -> Answer:
        scores = best_of(things.photos, things.chances, len(archive.photos.ids))
        ranking = Ranking(scores, lambda photo: list(map(things.tell, np.flatnonzero(things.photos == photo).tolist())))
        photos = Results(matches(self._graph, archive.photos, ranking, *SHOWN))
        chance = float(things.chances.mean()) if len(things) else LIKELY
        return _with_photos(Guess(said, chance, Claim(text)), photos)


def _photos(count: int) -> str:
    return f"{count:,} photo{'s' * (count != 1)}"


def _matched(results: Results) -> Claim:
    if not results:
        return Claim(f"no photo matches “{results.reading}”")
    return Claim(f"“{results.reading}” matches {_photos(results.total)}; in the best: {results[0].evidence.text[:-1]}")


def _with_photos(guess: Guess, photos: Results) -> Answer:
    """The objects and facts of the best photo stand for all."""
    best = Claim("", tuple(photos[0].objects), tuple(photos[0].evidence.facts)) if photos else Claim()
    return Answer.of(guess._replace(claim=guess.claim & best), sure=True, by_graph=True, photos=photos)
