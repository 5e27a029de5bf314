"""Weighs the graph's guesses against the pixels' own, with the caption and the knowledge as context."""

import json
import math
from collections import defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np

from scenestore.errors import ModelError
from scenestore.features import Floats
from scenestore.reasoning.answers.guess import Guess
from scenestore.reasoning.answers.names import SAME_HEAD
from scenestore.reasoning.answers.operations import Outcome
from scenestore.reasoning.answers.picking import Picker
from scenestore.reasoning.answers.question import Kind, Question
from scenestore.reasoning.chances import softmax
from scenestore.scene import LIKELY
from scenestore.vocabulary import DATA, lemmas, read_text

SHIPPED = DATA / "judge.json"
# The sorts of question, which differ in how far the graph can be trusted.
SORTS = ("yes or no", "position", "choice", "name", "place", "other")
MEASURES = (
    *(f"graph, {sort}" for sort in SORTS),
    *(f"any answer, {sort}" for sort in SORTS),
    "graph, by doubt",
    "graph, blind",
    "pixels",
    "pixels, closed",
    "in the photo",
    "of the kind asked for",
    "in the question",
    "in the caption",
    "looks like the photo",
    "usual word",
    "vague word",
    "another spelling's pixels",
)
FAINTEST_GUESS, FAINTEST_OPINION = 0.02, 1e-4
USUAL_LOG = 3


class Case(NamedTuple):
    """A question, with what the graph makes of it."""

    question: Question
    outcome: Outcome
    picker: Picker
    # How often the training questions name each thing.
    usual: Mapping[str, int]

    @property
    def is_closed(self) -> bool:
        """Whether the graph's guesses are all the answers that there are."""
        question = self.question
        return (
            len(self.outcome.guesses) > 1
            and (question.is_yes_or_no or question.is_choice)
            and question.chance >= LIKELY
        )

    @property
    def sort(self) -> str:
        question = self.question
        if question.aspect.endswith("position") or {"left", "right", "top", "bottom"} & set(question.values):
            return "position"
        if question.is_yes_or_no or question.is_choice:
            return "yes or no" if question.is_yes_or_no else "choice"
        return question.aspect if question.kind == Kind.QUERY and question.aspect in SORTS else "other"

    def candidates(self, opinions: Sequence[str] = ()) -> list[str]:
        """The graph's answers, and those of the pixels that are other words."""
        own = [guess.answer for guess in self.outcome.guesses]
        if self.is_closed or (own and self.sort == "position"):
            return own
        said = [answer for answer in [*opinions, *own] if answer.strip()]
        if self.sort in ("name", "place"):
            said += [
                max(self.picker.view.names.spellings(one), key=lambda word: self.usual.get(word, 0)) for one in said
            ]
        return list({lemmas(answer): answer for answer in said[::-1]}.values())[::-1]

    def bearing_out(self, answer: str) -> list[Guess]:
        """The graph's guesses that are this answer, or a kind of it: a dining table is a table."""
        names, guesses = self.picker.view.names, self.outcome.guesses
        if self.sort in ("name", "place") and not names.is_vague(answer):
            return [guess for guess in guesses if names.fit(guess.answer, answer).chance >= SAME_HEAD]
        return [guess for guess in guesses if names.word(guess.answer) == names.word(answer)]

    def measures(self, answers: Sequence[str], pixels: Sequence[float] | None = None, caption: str = "") -> Floats:
        """``[answers, len(MEASURES)]``. Without ``pixels``, those that need them are zero."""
        question, view = self.question, self.picker.view
        names, thing = view.names, question.things[0]
        named = {names.word(name) for one in thing.everything() for name in one.names}
        doubt = 1 - question.chance * math.sqrt(self.outcome.premise)
        sorts = np.array([self.sort == sort for sort in SORTS], float)
        rows, pooled = [], defaultdict[str, float](float)
        for answer, opinion in zip(answers, pixels or (), strict=False):
            pooled[names.word(answer)] += opinion
        for answer, opinion in zip(answers, pixels if pixels is not None else [1] * len(answers), strict=True):
            own = sum(guess.chance for guess in self.bearing_out(answer))
            graph = math.log(1 + own / FAINTEST_GUESS) - math.log(1 + LIKELY / FAINTEST_GUESS)
            seen = math.log(FAINTEST_OPINION + opinion)
            is_name, is_open = self.sort in ("name", "place"), not self.is_closed
            shown = (one.score * names.fit(one.name, answer).chance for one in view.scene.objects if is_name)
            if self.sort == "name":
                is_kind = all(names.fit(answer, kind).chance > LIKELY for kind in thing.names)
            else:
                is_kind = answer in self.picker.aspects.get(question.aspect, ())
            context = [
                max(shown, default=0),
                is_open * (is_kind - 1) * bool(thing.names) * (question.kind == Kind.QUERY),
                is_open * (names.word(answer) in named),
                is_open * (f" {lemmas(answer)} " in f" {lemmas(caption)} "),
                view.look(answer) if is_name else 0,
                is_name * (math.log(1 + self.usual.get(lemmas(answer), 0)) - USUAL_LOG),
                is_name * names.is_vague(answer),
                math.log(FAINTEST_OPINION + pooled[names.word(answer)]) - seen if pixels else 0,
            ]
            by_graph = [*graph * sorts, *sorts, graph * doubt, graph * self.outcome.is_blind]
            rows.append([*by_graph, seen, seen * self.is_closed, *context])
        return np.array(rows, np.float32).reshape(-1, len(MEASURES))


def chances(measures: Floats, weights: Floats) -> Floats:
    """Each answer's chance of being right. What is left is the chance that none is."""
    return softmax(np.append(measures @ weights, 0))[:-1]


class Judge:
    """Two linear scores of the measures: ``alone`` before the pixels are asked, and ``together`` after."""

    def __init__(self, path: Path = SHIPPED) -> None:
        try:
            stored = json.loads(read_text(path))
            self.usual: dict[str, int] = stored["usual"]
            self.alone, self.together = (
                np.array([stored[stage][name] for name in MEASURES], np.float32) for stage in ("alone", "together")
            )
        except (ValueError, KeyError, TypeError) as error:
            raise ModelError(f"{path} cannot be read as a judge. Make one with: scenestore train judge") from error
