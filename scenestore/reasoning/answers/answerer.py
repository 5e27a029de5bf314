"""Answers a question: from the graph and the knowledge where they are sure, and else with the pixels too."""

from collections.abc import Callable, Sequence
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

from scenestore.encoders.answering import Opinion, PixelAnswers
from scenestore.errors import NotFoundError
from scenestore.reasoning.answers.answer import CANNOT_TELL, Answer
from scenestore.reasoning.answers.archive import ArchiveAnswers
from scenestore.reasoning.answers.guess import Guess, Photo
from scenestore.reasoning.answers.judge import SHIPPED, Case, Judge, chances
from scenestore.reasoning.answers.knowing import Knowing
from scenestore.reasoning.answers.names import Names
from scenestore.reasoning.answers.operations import Operations
from scenestore.reasoning.answers.picking import Picker
from scenestore.reasoning.answers.question import Kind
from scenestore.reasoning.answers.reader import Reader
from scenestore.reasoning.answers.view import View
from scenestore.reasoning.evidence import Claim
from scenestore.reasoning.language import Language
from scenestore.reasoning.search import Searcher
from scenestore.scene import LIKELY, Scene
from scenestore.settings import Settings
from scenestore.store import schema
from scenestore.store.connection import Graph

if TYPE_CHECKING:
    from scenestore.reasoning.answers.choices import Chooser

# From these chances up the graph answers without the pixels: of an open question, and of one with two answers.
ENOUGH, ENOUGH_OF_TWO = 0.45, 0.72
# Under these it is "cannot tell". An open answer is often right in other words than those that it was measured by.
SURE, SURE_OF_TWO = 0.35, 0.6
# The graph's evidence gives an answer that it has at least this chance for.
BORNE_OUT, BORNE_OUT_OF_TWO = 0.1, 0.6
# "What is on the table?" also leads the walker to facts about tables, and those are seldom the answer.
PLAINLY_VISIBLE, FOUND, ASTRAY = 0.8, 0.25, 0.3
OPINIONS = 5
FROM_PIXELS = "the graph cannot tell, so an image model answered from the pixels"


class Answerer:
    """Threads may share one. ``caption`` words a scene quickly."""

    def __init__(
        self,
        graph: Graph,
        settings: Settings,
        language: Callable[[], Language],
        searcher: Searcher,
        caption: Callable[[Scene], str],
    ) -> None:
        self._graph, self._settings, self._language, self._searcher = graph, settings, language, searcher
        self.caption, self.pixels = caption, PixelAnswers(settings)
        self._know = Knowing(graph, settings, language)
        self._reader = lru_cache(maxsize=1)(lambda words: Reader(settings, words))
        self._names = lru_cache(maxsize=1)(
            lambda words, facts: Names(words, lambda word: searcher.kinds.of(word, facts))
        )

    def __call__(self, text: str, photo: Photo | None, choices: Sequence[str] = ()) -> Answer:
        if photo is None:
            return ArchiveAnswers(self._graph, self._searcher, self._reader(self._language()), self._language())(text)
        case = self.case(text, photo)
        if choices:
            return self._choose(case, photo, choices)
        own = self._by_graph(case)
        known = self._by_knowledge(case, photo, own)
        if known and known.chance >= max(ENOUGH, own.chance if own and not case.outcome.is_blind else 0):
            return Answer.of(known, sure=True, by_graph=True)
        doubted = case.outcome.is_blind or case.outcome.missing
        is_enough = own and own.chance >= (ENOUGH_OF_TWO if case.is_closed else ENOUGH) and not doubted
        opinion = None if is_enough else self.opinion(text, photo)
        best = self._with_pixels(case, opinion) if opinion else own
        if known:
            agreed = 1 - (1 - known.chance) * (1 - (float(opinion.chances([known.answer])[0]) if opinion else 0))
            if not best or agreed >= best.chance:
                return Answer.of(known._replace(chance=agreed), sure=agreed >= SURE, by_graph=True)
        if self._is_missing(case, photo):
            doubt = Claim(f"the question assumes {case.outcome.missing}, but none was found in the photo")
            return Answer.of(Guess(best.answer if best else CANNOT_TELL, 0, doubt), sure=False, by_graph=False)
        return self._answer(case, best, asked_pixels=bool(opinion))

    def case(self, text: str, photo: Photo) -> Case:
        """What the photo's graph makes of a question."""
        language = self._language()
        reader, names = self._reader(language), self._names(language, schema.state(self._graph)["facts"])
        question, picker = reader(text), Picker(View(photo, language, names, self._searcher.texts), reader.aspects)
        return Case(question, Operations(picker)(question), picker, self._judge.usual)

    def opinion(self, text: str, photo: Photo) -> Opinion | None:
        """What the pixels say, if any file of the photo can be read."""
        try:
            return self.pixels(photo.scene.id, photo.picture, text) if photo.picture else None
        except NotFoundError:
            return None

    @cached_property
    def _judge(self) -> Judge:
        return Judge(self._settings.judge or SHIPPED)

    @cached_property
    def _chooser(self) -> "Chooser":
        from scenestore.reasoning.answers.choices import Chooser

        return Chooser(self._graph, self._settings, self._language)

    def _by_graph(self, case: Case) -> Guess | None:
        """An imported graph is taken at its word. A detected one is as good as it was measured to be."""
        if not (guesses := case.outcome.guesses):
            return None
        if not case.picker.view.is_detected:
            return guesses[0]._replace(chance=guesses[0].chance * case.question.chance)
        found = chances(case.measures(answers := case.candidates()), self._judge.alone)
        best = answers[int(found.argmax())]
        return Guess(best, float(found.max()), (case.bearing_out(best) or guesses)[0].claim)

    def _by_knowledge(self, case: Case, photo: Photo, own: Guess | None) -> Guess | None:
        known, question = next(iter(self._know(case.question.text, photo)), None), case.question
        if known and own and question.kind == Kind.QUERY and question.chance >= PLAINLY_VISIBLE and own.chance >= FOUND:
            return known._replace(chance=known.chance * ASTRAY)
        return known

    def _with_pixels(self, case: Case, opinion: Opinion) -> Guess | None:
        if not (answers := case.candidates([] if case.is_closed else [answer for answer, _ in opinion.best(OPINIONS)])):
            return None
        measures = case.measures(answers, opinion.chances(answers).tolist(), self.caption(case.picker.view.scene))
        found = chances(measures, self._judge.together)
        return Guess(answers[int(found.argmax())], float(found.max()), Claim(FROM_PIXELS))

    def _is_missing(self, case: Case, photo: Photo) -> bool:
        """Detectors overlook small things, so the pixels must agree."""
        if not case.outcome.missing or case.question.chance < LIKELY:
            return False
        opinion = self.opinion(f"is there {case.outcome.missing}?", photo)
        return not opinion or bool(opinion.chances(["yes", "no"]).argmax())

    def _answer(self, case: Case, best: Guess | None, asked_pixels: bool) -> Answer:
        outcome = case.outcome
        best = best or Guess(CANNOT_TELL, 0, Claim("the graph cannot tell, and no file of the photo can be read"))
        least = BORNE_OUT_OF_TWO if case.is_closed else BORNE_OUT
        same = (guess for guess in case.bearing_out(best.answer) if guess.chance >= least)
        # An imported graph's silence is a "no", unless the pixels had a say.
        is_doubted = asked_pixels or (outcome.is_blind and case.picker.view.is_detected)
        support = None if is_doubted and (outcome.is_blind or case.question.chance < LIKELY) else next(same, None)
        claim = support.claim if support else best.claim
        sure = best.chance >= (SURE_OF_TWO if case.is_closed else SURE)
        return Answer.of(best._replace(claim=claim), sure, by_graph=bool(support))

    def _choose(self, case: Case, photo: Photo, choices: Sequence[str]) -> Answer:
        text, word = case.question.text, case.picker.view.names.word
        offered, seen = {word(choice): choice for choice in choices}, self._by_graph(case)
        for guess in filter(None, [seen, self._by_knowledge(case, photo, seen)]):
            if guess.chance >= ENOUGH_OF_TWO and word(guess.answer) in offered and not case.outcome.missing:
                return Answer.of(guess._replace(answer=offered[word(guess.answer)]), sure=True, by_graph=True)
        opinion = self.opinion(text, photo)
        best = max(self._chooser(text, photo, choices, opinion), key=lambda guess: guess.chance)
        own = max(self._chooser.by_graph(text, photo, choices), key=lambda guess: guess.chance) if opinion else best
        by_graph = own.answer == best.answer and bool(own.claim.objects)
        claim = best.claim if by_graph or not opinion else Claim(f"{FROM_PIXELS};") & best.claim
        return Answer.of(
            best._replace(claim=claim), best.chance >= max(LIKELY, SURE_OF_TWO * (len(choices) == 2)), by_graph
        )
