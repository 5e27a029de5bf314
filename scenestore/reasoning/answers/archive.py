"""Answers about all the photos at once: how many, what most often, whether any and whether all."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from dataclasses import replace
from functools import reduce
from operator import add

import numpy as np

from scenestore.reasoning.answers.answer import CANNOT_TELL, Answer
from scenestore.reasoning.answers.guess import Guess
from scenestore.reasoning.answers.question import (
    Kind,
    compared,
    counted_photos,
    counted_things,
    of_every_photo,
    terms,
    without,
)
from scenestore.reasoning.answers.reader import Reader, question_words
from scenestore.reasoning.chances import best_of
from scenestore.reasoning.evidence import Claim, Match, Results
from scenestore.reasoning.language import Language
from scenestore.reasoning.matching import Matcher
from scenestore.reasoning.moments import runs_by_best, stand_ins
from scenestore.reasoning.parsing.links import Links
from scenestore.reasoning.parsing.phrases import spell_attributes
from scenestore.reasoning.query import Query, Wanted
from scenestore.reasoning.ranking import Ranking, by_graph
from scenestore.reasoning.results import listed
from scenestore.reasoning.search import Page, Searcher
from scenestore.reasoning.things import UNNAMED, Things
from scenestore.scene import LIKELY
from scenestore.store.connection import Graph
from scenestore.store.index import Archive
from scenestore.vocabulary import lemmas, shipped

SHOWN = Page(limit=12, min_score=LIKELY, fold=True)
# How many of the commonest answers are said, and how many are counted out in the evidence.
SAID, COUNTED = 3, 8
ASKABLE = "the archive can be asked how many, what most or least often, whether any, whether all and which photos"


class ArchiveAnswers:
    def __init__(self, graph: Graph, searcher: Searcher, reader: Reader, language: Language) -> None:
        self._graph, self._searcher, self._read, self._vocabulary = graph, searcher, reader, language.vocabulary
        self._links = Links(language.vocabulary, language.ontology)

    def __call__(self, text: str) -> Answer:
        first, *others = question_words(text) or [""]
        if (condition := counted_photos(text)) is not None:
            return self._count_photos(condition)
        if without("statistics", without("commonest", text)) != without("commonest", text):
            return _cannot_tell()
        if counted := counted_things(text):
            return self._count(counted)
        if sides := compared(text):
            return self._compare(*sides)
        if condition := of_every_photo(text):
            return self._every_photo(condition)
        names_photos = any(lemmas(word) in terms()["photos"] for word in others[:3])
        if first in terms()["auxiliaries"]:
            return (not names_photos and self._all(text)) or self._any(text, is_yes_or_no=True)
        if not names_photos and first not in terms()["finding"] and (answer := self._which(text)):
            return answer
        if first in terms()["asking"] and not names_photos and not self._searcher.score(text).situations:
            return _cannot_tell(self._searcher.search(text, SHOWN, None))
        return self._any(text, is_yes_or_no=False)

    def _count_photos(self, condition: str) -> Answer:
        if not condition:
            columns = self._searcher.index().columns
            count, videos = int((~columns.is_frame).sum()), len(set(columns["photos"]["clip"][columns.is_frame]))
            text = f"the store has {_photos(count)}" + f" and {videos:,} video{'s' * (videos != 1)}" * bool(videos)
            return Answer.of(Guess(str(count), 1, Claim(text)), sure=True, by_graph=True)
        results = self._searcher.search(condition, SHOWN, None)
        chance = float(np.mean([match.score for match in results])) if results else LIKELY
        return _with_photos(Guess(str(results.total), chance, _matched(results)), results)

    def _every_photo(self, condition: str) -> Answer:
        scored = self._searcher.score(condition)
        scores = scored.ranking.scores
        others = listed(self._graph, scored.archive, scored.ranking._replace(scores=1 - scores), *SHOWN)
        claim = Claim(f"“{scored.reading}” matches {int((scores >= LIKELY).sum()):,} of {_photos(len(scores))}")
        least = float(scores.min(initial=1))
        return Answer.of(Guess("no" if others else "yes", max(least, 1 - least), claim), True, True, others)

    def _count(self, text: str) -> Answer:
        """The things that a search for the same words finds, or with "kinds of" their different names."""
        searched = without("kinds", text)
        if not (found := self._found(searched)):
            photos = self._count_photos(searched)
            claim = Claim(f"only photos can be counted for this: {photos.evidence.text[:-1]}")
            return Answer.of(Guess(photos.answer, 0, claim), sure=False, by_graph=False, photos=photos.photos)
        reading, things, archive = found
        if searched != text:
            names = sorted({name for _, name in self._values("name", things, archive)})
            return self._counted(str(len(names)), f"“{reading}” was found as {', '.join(names)}", things, archive)
        times = "once" if len(things) == 1 else f"{len(things):,} times"
        said = f"“{reading}” was found {times}, in {_photos(len(set(things.photos.tolist())))}"
        return self._counted(str(len(things)), said, things, archive)

    def _compare(self, more: str, fewer: str) -> Answer:
        first, second = self._count(more), self._count(fewer)
        said = "yes" if int(first.answer) > int(second.answer) else "no"
        claim = Claim(f"{first.evidence.text[:-1]}; {second.evidence.text[:-1]}")
        guess = Guess(said, min(first.confidence, second.confidence), claim)
        return Answer.of(guess, first.sure and second.sure, by_graph=True, photos=first.photos)

    def _found(self, text: str) -> tuple[str, Things, Archive] | None:
        """How a search is read, and the things that it asks for. None unless the graph can check all of its words."""
        archive, _, query, _, _, (matcher, *_) = self._searcher.score(text)
        wanted = [thing for thing in query.things if not thing.negated]
        if query.rest or query.goal or not wanted:
            return None
        matcher.by_look = True
        things = reduce(add, map(matcher.things, wanted))
        setting = replace(query, things=[thing for thing in query.things if thing.negated])
        fits = by_graph(setting, matcher, len(archive.photos.ids)).scores >= LIKELY
        return query.reading, _likely(things.where(fits[things.photos]), archive), archive

    def _all(self, text: str) -> Answer | None:
        """One photo to the contrary, anywhere, answers "does everyone wear a helmet?" and "are there no dogs?"."""
        _, _, query, _, filters, _ = self._searcher.score(text)
        if not (contrary := _contrary(query)):
            return None
        answers = [self._any(" ".join([search, *filters.typed]), is_yes_or_no=True) for search in contrary]
        worst = max(answers, key=lambda answer: (answer.answer == "yes", not answer.sure))
        if worst.answer == "no" and query.exceptions and not self._searcher.search(text, SHOWN, None):
            worst = worst.model_copy(update={"sure": False})
        return worst.model_copy(update={"answer": "no" if worst.answer == "yes" else "yes"})

    def _any(self, text: str, is_yes_or_no: bool) -> Answer:
        """What is no count and no tally is searched for."""
        results = self._searcher.search(text, SHOWN, None)
        if results:
            said = "yes" if is_yes_or_no else _photos(results.total)
            return _with_photos(Guess(said, results[0].score, _matched(results)), results)
        if results.cannot_tell:
            claim = Claim(
                f"no photo is sure to match “{results.reading}”, "
                f"but in {len(results.cannot_tell)} it is too small or hidden to tell"
            )
            return Answer.of(Guess("no", LIKELY, claim), sure=False, by_graph=True, photos=results.cannot_tell)
        nearest = self._searcher.search(text, Page(1, 0, fold=False), None)
        guess = Guess("no" if is_yes_or_no else "none", 1 - (nearest[0].score if nearest else 0), _matched(results))
        return _with_photos(guess, results)

    def _which(self, text: str) -> Answer | None:
        # A tally gives the commonest first, whether or not that is asked for.
        asked = without("commonest", without("rarest", text))
        order = 1 if without("rarest", text) != text else -1
        archive, matcher, rest = self._searcher.matcher(asked)
        question = self._read(rest)
        if question.chance >= LIKELY and question.kind in (Kind.QUERY, Kind.LIST):
            things = self._picked(self._wanted(question.things[0]), matcher)
            if things and (answer := self._tally(question.aspect, _likely(things, archive), archive, order)):
                return answer
        # The reader knows nothing of traits: "which animals can fly?".
        first, second, *_ = [*question_words(asked), "", ""]
        if (
            first in ("which", "what")
            and self._vocabulary.find(second)
            and (found := self._found(asked.split(None, 1)[-1]))
        ):
            return self._tally("name", found[1], found[2], order)
        return None

    def _picked(self, wanted: Wanted, matcher: Matcher) -> Things | None:
        matcher.by_look = True
        is_within_photo = set(wanted.attributes) & (terms()["extremes"].keys() | terms()["sides"].keys())
        # All but a few things are what people do not ride.
        is_endless = not wanted.names and any(link.negated for link in wanted.links)
        return None if is_within_photo or is_endless else matcher.things(wanted)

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

    def _tally(self, aspect: str, things: Things, archive: Archive, order: int) -> Answer | None:
        groups = defaultdict(list)
        for place, value in self._values(aspect, things, archive):
            groups[value].append(place)
        if not groups:
            return None
        sizes = {value: len(set(things.photos[places].tolist())) for value, places in groups.items()}
        ranked = sorted(sizes, key=lambda value: (order * sizes[value], value))
        text = ", ".join(f"{value} in {_photos(sizes[value])}" for value in ranked[:COUNTED])
        shown = np.isin(np.arange(len(things)), [place for value in ranked[:SAID] for place in groups[value]])
        return self._counted(", ".join(ranked[:SAID]), text, things.where(shown), archive)

    def _values(self, aspect: str, things: Things, archive: Archive) -> Iterable[tuple[int, str]]:
        """Places among the things, each with one of its values."""
        columns = archive.columns
        if aspect == "name":
            words = columns["objects"]["word"]
            return [(at, columns.words[words[row]]) for at, row in enumerate(things.rows.tolist()) if row != UNNAMED]
        known: Sequence[str] = self._read.aspects.get(aspect, ())
        name, owner, owners = "attributes", "object", things.rows
        if aspect in ("place", "room", "activity"):
            known = shipped("depictions").kinds("event" if aspect == "activity" else "place")
            name, owner, owners = "depictions", "photo", things.photos
        table, rows = columns[name], columns.having(name, known)
        rows = rows[table["score"][rows] >= LIKELY]
        places = {key: at for at, key in enumerate(owners.tolist())}
        pairs = zip(table[owner][rows].tolist(), table["word"][rows].tolist(), strict=True)
        return [(places[key], columns.words[word]) for key, word in pairs if key in places]

    def _counted(self, said: str, text: str, things: Things, archive: Archive) -> Answer:
        scores = best_of(things.photos, things.chances, len(archive.photos.ids))
        ranking = Ranking(scores, lambda photo: list(map(things.tell, np.flatnonzero(things.photos == photo).tolist())))
        photos = listed(self._graph, archive, ranking, *SHOWN)
        chance = float(things.chances.mean()) if len(things) else LIKELY
        return _with_photos(Guess(said, chance, Claim(text)), photos)


def _likely(things: Things, archive: Archive) -> Things:
    """Each once, and without what was only inferred."""
    is_there = ~np.isnan(things.boxes[:, 0]) | (things.rows == UNNAMED) | archive.columns.is_given[things.photos]
    things = things.where((things.chances >= LIKELY) & is_there).once()
    # What stays in view is in many frames, so only the fullest of each run counts.
    counts = np.bincount(things.photos, minlength=len(archive.photos.ids)).astype(np.float32)
    return things.where(stand_ins(archive.columns, runs_by_best(archive.columns, counts, 1))[things.photos])


def _contrary(query: Query) -> list[str]:
    """The searches that would disprove a claim about everything, or about nothing."""
    if query.goal_negated:
        return [" ".join([*map(str, query.things[:1]), f"{query.goal}?"])]
    denies = all(thing.negated for thing in query.things) and not (query.goal or query.rest)
    things = [replace(thing, negated=False) for thing in query.things] if denies else query.exceptions
    return [" in a ".join([str(thing), *query.depicts[:1]]) for thing in things]


def _cannot_tell(photos: Sequence[Match] = ()) -> Answer:
    return Answer.of(Guess(CANNOT_TELL, 0, Claim(ASKABLE)), sure=False, by_graph=False, photos=photos)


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
