"""Runs a question on one photo's graph."""

import math
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from scenestore.features import Floats
from scenestore.reasoning.answers.guess import Guess
from scenestore.reasoning.answers.picking import Picked, Picker
from scenestore.reasoning.answers.question import Kind, Question, terms
from scenestore.reasoning.answers.setting import of_setting
from scenestore.reasoning.answers.view import UNSAID
from scenestore.reasoning.chances import how_many
from scenestore.reasoning.evidence import Claim
from scenestore.reasoning.query import Wanted, grammar
from scenestore.scene import LIKELY

MOST_GUESSES = 5
# The weight of an answer that the graph does not have, beside those that it has: detected, and imported.
MISSED, UNLABELLED = 0.2, 0.05
# A thing that a question takes for granted is said to be missing under this chance: detected, and imported.
ABSENT, NOT_GIVEN = 0.02, 0.1
# Detected scores are this much too low for the question of whether there is any such thing.
EXISTENCE_POWER = 0.5


class Outcome(NamedTuple):
    # Best first.
    guesses: list[Guess]
    # The chance that the things which the question takes for granted are there, and the name of one that is not.
    premise: float = 1
    missing: str = ""
    # Whether it asks for an attribute that the graph knows nothing of, so that the guesses are no more than a prior.
    is_blind: bool = False


class Operations:
    def __init__(self, picker: Picker) -> None:
        self._pick, self._view = picker, picker.view

    def __call__(self, question: Question) -> Outcome:
        if question.kind == Kind.OTHER:
            return Outcome([])
        operation = getattr(self, f"_{question.kind.name.lower()}")
        guesses = of_setting(question, self._pick) or (
            operation(question) if self._view.size else _of_nothing(question)
        )
        guesses = sorted(guesses, key=lambda guess: -guess.chance)[:MOST_GUESSES]
        chances = {name: float(self._view.named(name).max(initial=0)) for name in _taken_for_granted(question)}
        faintest = min(chances, key=chances.__getitem__, default="")
        floor = ABSENT if self._view.is_detected else NOT_GIVEN
        is_missing = faintest and chances[faintest] < floor
        checked = question.values if question.kind in (Kind.VERIFY, Kind.ALL, Kind.CHOOSE) else []
        if question.kind in (Kind.EXISTS, Kind.BOTH, Kind.COUNT, Kind.LIST):
            checked = [value for thing in question.things for value in (*thing.attributes, *thing.not_attributes)]
        missing = str(Wanted([self._view.names.word(faintest)])) if is_missing else ""
        return Outcome(guesses, chances.get(faintest, 1), missing, not all(map(self._view.knows, checked)))

    def _exists(self, question: Question) -> list[Guess]:
        each = [(thing, self._pick(thing)) for thing in question.things]
        chances = [picked.best ** (EXISTENCE_POWER if self._view.is_detected else 1) for _, picked in each]
        claims = [_found(thing, picked, chance) for (thing, picked), chance in zip(each, chances, strict=True)]
        return _yes_or_no((min if question.kind == Kind.BOTH else max)(chances), _listed(claims))

    _both = _exists

    def _verify(self, question: Question) -> list[Guess]:
        chance, claims = 1.0, []
        for thing in question.things:
            picked, fits = self._pick(thing), self._fits(question)
            shares = self._pick.shares(picked)
            # Of two things that fit the words equally, the one of which it is true is meant.
            equal = picked.chances >= picked.best * 0.99
            row = int(np.where(equal, fits, -1).argmax())
            chance *= float(shares @ fits) if self._view.is_detected else float(fits[row])
            claims.append(
                picked.tell(row) & Claim("is") & _listed(self._view.described(row, one) for one in question.values)
            )
        return _yes_or_no(chance, _listed(claims))

    def _fits(self, question: Question) -> Floats:
        fits = np.prod([self._view.has(value) for value in question.values or ["thing"]], axis=0)
        return 1 - fits if question.negated else fits

    def _relate(self, question: Question) -> list[Guess]:
        first, link = question.things[0], question.things[-1]
        if not link.predicates:
            return self._exists(question)
        picked, linked = self._pick(first), self._pick.linked(link, "".join(first.names))
        both = picked.chances / max(picked.best, 1e-9) * linked.chances
        row = int(both.argmax())
        return _yes_or_no(float(both[row]), picked.tell(row) & linked.tell(row))

    def _all(self, question: Question) -> list[Guess]:
        picked, link = self._pick(question.things[0]), question.things[-1]
        linked = self._pick.linked(link) if link.predicates else None
        fits, rows = linked.chances if linked else self._fits(question), self._likely(picked)
        whys = [
            linked.tell(row) if linked else _listed(self._view.described(row, one) for one in question.values)
            for row in rows
        ]
        claim = _listed(picked.tell(row) & why for row, why in zip(rows, whys, strict=True))
        return _yes_or_no(float(fits[rows].min()), claim) if rows else []

    def _likely(self, picked: Picked) -> list[int]:
        """The objects, not the regions, that are more likely than not, likeliest first."""
        chances = picked.chances[: len(self._view.scene.objects)]
        return [row for row in np.argsort(-chances, kind="stable").tolist() if chances[row] >= LIKELY]

    def _count(self, question: Question) -> list[Guess]:
        thing = question.things[0]
        picked = self._pick(thing)
        chances = picked.chances[: len(self._view.scene.objects)] * (
            1 if thing.names else self._pick.foreground()[: len(self._view.scene.objects)] == 1
        )
        chances = np.where(chances < 0.1, 0, chances) if self._view.is_detected else (chances >= LIKELY).astype(float)
        order, likely, guesses = np.argsort(-chances, kind="stable").tolist(), int((chances >= LIKELY).sum()), []
        for count in range(max(likely - 1, 0), min(likely + 1, int(np.count_nonzero(chances))) + 1):
            chance = float(how_many(np.zeros(len(chances), np.intp), chances, 1, count, count)[0])
            claim = _listed(map(picked.tell, order[:count]))
            guesses.append(Guess(str(count), chance, Claim(f"{count} found:") & claim if count else _none(thing)))
        return guesses

    def _list(self, question: Question) -> list[Guess]:
        thing = question.things[0]
        picked, whole = self._pick(thing), self._pick.foreground() == 1
        rows = [row for row in self._likely(picked) if thing.names or thing.links or whole[row]]
        if not rows:
            return [Guess("none", 1 - picked.best, _none(thing))]
        names = Counter(self._view.scene.objects[row].name for row in rows)
        return [Guess(", ".join(names), float(picked.chances[rows].mean()), _listed(map(picked.tell, rows)))]

    def _query(self, question: Question) -> list[Guess]:
        thing = question.things[0]
        picked, (values, table) = self._pick(thing), self._pick.table(question.aspect)
        shares = self._pick.shares(picked)
        if question.aspect == "name":
            # What the question names is no answer to it.
            named = {self._view.names.word(name) for one in thing.everything() for name in one.names}
            table = table * [UNSAID if self._view.names.word(value) in named else 1 for value in values]
            shares = self._pick.shares(
                picked._replace(chances=picked.chances * (table.max(axis=1, initial=0) ** 0.5) * self._fitting(thing))
            )
            spare = MISSED if self._view.is_detected else UNLABELLED
            anchors = math.prod(self._pick(link).best for link in thing.links if not link.negated)
            best = float(picked.chances[shares.argmax()]) / max(anchors, 1e-9)
            shares *= best / (best + spare)
        elif not self._view.is_detected:
            shares = self._pick.shares(picked._replace(chances=picked.chances * table.max(axis=1, initial=0).clip(0.3)))
        guesses = []
        for value, weights in zip(values, (shares[:, None] * table).T, strict=True):
            claim = picked.tell(row := int(weights.argmax())) if weights.sum() > 1e-6 else Claim()
            if claim.text:
                why = Claim() if question.aspect == "name" else Claim("is") & self._view.described(row, value)
                guesses.append(Guess(terms()["said"].get(value, value), float(weights.sum()), claim & why))
        return guesses

    def _fitting(self, thing: Wanted) -> Floats:
        """With nothing but a bare "what" to go by, whole things come first."""
        return np.ones(self._view.size) if thing.names or thing.links else self._pick.foreground()

    def _choose(self, question: Question) -> list[Guess]:
        thing = question.things[0]
        picked, guesses = self._pick(thing), []
        is_names = all(value not in self._values and value not in terms()["sides"] for value in question.values)
        if is_names and any(map(self._view.names.is_listed, question.values)):
            for value in question.values:
                option = self._pick(replace(thing, names=[value]))
                guesses.append(Guess(value, option.best, option.tell(int(option.chances.argmax()))))
            return _normalised(guesses)
        for value in question.values:
            row = int((weights := self._pick.shares(picked) * self._view.has(value)).argmax())
            guesses.append(
                Guess(value, float(weights.sum()), picked.tell(row) & Claim("is") & self._view.described(row, value))
            )
        return _normalised(guesses)

    @property
    def _values(self) -> set[str]:
        return {value for aspect, values in self._pick.aspects.items() if aspect != "place" for value in values}

    def _choose_link(self, question: Question) -> list[Guess]:
        picked, guesses = self._pick(question.things[0]), []
        for value in question.values:
            said = grammar()["position_words"].get(value, value)
            linked = self._pick.linked(replace(question.things[-1], predicates=(said,)))
            row = int((weights := self._pick.shares(picked) * linked.chances.astype(float) ** 2).argmax())
            guesses.append(Guess(value.removesuffix(" of"), float(weights.sum()), picked.tell(row) & linked.tell(row)))
        return _normalised(guesses)

    def _pair(self, question: Question) -> tuple[list[int], list[Claim]]:
        """The two things that are compared; or with one topic, all that fit it."""
        picks = [self._pick(thing) for thing in question.things]
        if len(picks) == 1:
            return (rows := self._likely(picks[0])), list(map(picks[0].tell, rows))
        first = int(picks[0].chances.argmax())
        rows = [first, int(np.where(np.arange(self._view.size) == first, -1, picks[1].chances).argmax())]
        return rows, [picked.tell(row) for picked, row in zip(picks, rows, strict=True)]

    def _same(self, question: Question) -> list[Guess]:
        (rows, claims), (values, table) = self._pair(question), self._pick.table(question.aspect)
        if len(rows) < 2 or not table[rows].any(axis=1).all():
            return []
        chance = min(float(np.minimum.reduce(table[rows]).sum() / table[rows].sum(axis=1).min()), 1)
        if question.aspect != "name":
            whys = (self._view.described(row, values[table[row].argmax()]) for row in rows)
            claims = [claim & Claim("is") & why for claim, why in zip(claims, whys, strict=True)]
        return _yes_or_no(chance if question.kind == Kind.SAME else 1 - chance, _listed(claims))

    _different = _same

    def _common(self, question: Question) -> list[Guess]:
        (rows, claims), guesses = self._pair(question), []
        for aspect in ("color", "material", "shape") if len(rows) > 1 else ():
            values, table = self._pick.table(aspect)
            if (shared := table[rows].prod(axis=0)).any():
                whys = (self._view.described(row, values[shared.argmax()]) for row in rows)
                claim = _listed(claim & Claim("is") & why for claim, why in zip(claims, whys, strict=True))
                guesses.append(Guess(aspect, float(shared.max()), claim))
        return guesses

    def _compare(self, question: Question) -> list[Guess]:
        word = "".join(question.values[:1])
        if len(question.things) < 2 or word not in terms()["extremes"]:
            return []
        rows, claims = self._pair(question)
        winner = int(self._view.measure(word)[rows].argmax())
        claim = claims[winner] & Claim(f"is {word} in the photo than") & claims[1 - winner]
        return [Guess("".join(question.things[winner].names) or claims[winner].objects[0].name, 1, claim)]


def _taken_for_granted(question: Question) -> list[str]:
    """ "What is the dog lying on?" takes a dog for granted, and "is there a dog?" nothing."""
    first = question.things[0]
    if question.kind in (Kind.EXISTS, Kind.BOTH, Kind.COUNT, Kind.LIST):
        return []
    if question.kind == Kind.RELATE:
        things = [*first.everything()]
    else:
        things = [one for thing in question.things for one in thing.everything()]
    return [name for thing in things if not thing.negated for name in thing.names]


def _of_nothing(question: Question) -> list[Guess]:
    answers: Mapping[Kind, str] = {Kind.EXISTS: "no", Kind.BOTH: "no", Kind.COUNT: "0", Kind.LIST: "none"}
    return [Guess(answers[question.kind], 1, _none(question.things[0]))] if question.kind in answers else []


def _none(thing: Wanted) -> Claim:
    return Claim(f"{replace(thing, negated=True, predicates=())} was found")


def _found(thing: Wanted, picked: Picked, chance: float) -> Claim:
    return picked.tell(int(picked.chances.argmax())) if chance >= LIKELY else _none(thing)


def _yes_or_no(chance: float, claim: Claim) -> list[Guess]:
    return [Guess("yes", chance, claim), Guess("no", 1 - chance, claim)]


def _normalised(guesses: Sequence[Guess]) -> list[Guess]:
    total = sum(guess.chance + 1e-12 for guess in guesses)
    return [guess._replace(chance=(guess.chance + 1e-12) / total) for guess in guesses]


def _listed(claims: Iterable[Claim]) -> Claim:
    return Claim.listing(list(claims))
