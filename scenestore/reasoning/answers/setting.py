"""Answers about the photo as a whole: where it is, what goes on in it, and its weather."""

from collections.abc import Iterator

import numpy as np

from scenestore.boxes import areas
from scenestore.reasoning.answers.guess import Guess
from scenestore.reasoning.answers.picking import Picker
from scenestore.reasoning.answers.question import Kind, Question, terms
from scenestore.reasoning.answers.view import View
from scenestore.reasoning.evidence import Claim, Fact
from scenestore.reasoning.parsing.tagger import depiction
from scenestore.reasoning.query import Wanted
from scenestore.scene import Label
from scenestore.vocabulary import concept_id, shipped

# What a thing stands in or on says more of where it is than the photo's place does, if that thing is a place.
OWN_PLACE, BOXED_PLACE = 1.5, 0.3
# A pose is the dullest thing that someone can be doing, and what the whole photo shows may not be their doing.
POSE, EVENT = 0.6, 0.7


def of_setting(question: Question, pick: Picker) -> list[Guess]:
    """Nothing if the question is about something else."""
    view, thing = pick.view, question.things[0]
    if question.kind == Kind.QUERY and question.aspect in ("place", "room"):
        return _merged([*_places(thing, pick), *_depicted(view, "place", 1)])
    if question.kind == Kind.QUERY and question.aspect in ("activity", "sportActivity"):
        return _merged([*_doings(thing, pick), *_depicted(view, "event", EVENT if thing.names else 1)])
    if question.kind == Kind.QUERY and question.aspect == "weather":
        rows = (row for row in range(len(view.scene.objects)))
        weather = ((row, *one) for row in rows for one in view.values(row, pick.aspects["weather"]).items())
        return _merged(
            [
                Guess(value, score, view.found(row) & Claim("is") & view.described(row, value))
                for row, value, score in weather
            ]
        )
    is_about_photo = thing == Wanted([]) and question.kind in (Kind.VERIFY, Kind.CHOOSE)
    if is_about_photo and any(depiction(value) and not view.names.is_listed(value) for value in question.values):
        return _checked(question, view)
    if is_about_photo and question.kind == Kind.VERIFY and question.values:
        # "Is this a dog?"
        picked = pick(
            Wanted(question.values[:1]) if view.names.is_listed(question.values[0]) else Wanted([], question.values)
        )
        if view.size and (picked.best > 0.5 or view.names.is_listed(question.values[0])):
            claim = (
                picked.tell(int(picked.chances.argmax()))
                if picked.best > 0.5
                else Claim(f"no {question.values[0]} was found")
            )
            return [Guess("yes", picked.best, claim), Guess("no", 1 - picked.best, claim)]
    return []


def _checked(question: Question, view: View) -> list[Guess]:
    stored = {label.name: label for label in view.scene.depicts}
    guesses = []
    for value in question.values:
        boxed, label = view.named(value), stored.get(depiction(value) or value)
        if label and label.score >= boxed.max(initial=0):
            guesses.append(Guess(value, label.score, _shown(view, label)))
        elif boxed.max(initial=0) > 0.5:
            guesses.append(Guess(value, float(boxed.max()), view.found(int(boxed.argmax()), value, float(boxed.max()))))
        else:
            others = Claim.listing([_shown(view, one) for one in stored.values()])
            guesses.append(
                Guess(
                    value,
                    0.05 + 0.1 * float(boxed.max(initial=0)),
                    others if stored else Claim(f"no {value} was found"),
                )
            )
    if question.kind == Kind.VERIFY:
        return [guesses[0]._replace(answer="yes"), Guess("no", 1 - guesses[0].chance, guesses[0].claim)]
    return [guess._replace(chance=guess.chance / sum(one.chance for one in guesses)) for guess in guesses]


def _shown(view: View, label: Label) -> Claim:
    fact = Fact(subject="photo", relation="depicts", object=label.name, key=view.scene.id + concept_id(label.name))
    return Claim(f"the photo depicts {label.name} ({label.score:.2f})", (), (fact,))


def _depicted(view: View, heading: str, weight: float) -> Iterator[Guess]:
    kinds = shipped("depictions").kinds(heading)
    return (
        Guess(label.name, weight * label.score, _shown(view, label))
        for label in view.scene.depicts
        if label.name in kinds
    )


def _places(thing: Wanted, pick: Picker) -> Iterator[Guess]:
    """The objects that are places, by how large they are and whether the thing is in or on them."""
    view = pick.view
    under = (
        [
            pick(
                Wanted(
                    [],
                    links=[
                        Wanted(thing.names, thing.attributes, predicates=(said,), backwards=True, links=thing.links)
                    ],
                )
            )
            for said in ("on", "in")
        ]
        if thing.names
        else []
    )
    sizes, listed = areas(view.boxes) ** 0.25, shipped("depictions").kinds("place") + terms()["places"]
    for row, one in enumerate(view.scene.objects):
        nearness = max(view.names.nearness(one.name, place) for place in listed)
        is_place = nearness**4
        if best := max(under, key=lambda picked: picked.chances[row], default=None):
            yield Guess(one.name, OWN_PLACE * float(best.chances[row]) * max(is_place, 0.2), best.tell(row))
        yield Guess(one.name, BOXED_PLACE * one.score * is_place * float(sizes[row]), view.found(row))


def _doings(thing: Wanted, pick: Picker) -> Iterator[Guess]:
    view, picked = pick.view, pick(thing)
    shares = pick.shares(picked)
    for row in np.flatnonzero(shares[: len(view.scene.objects)] > 0.05).tolist():
        verbs = [
            (label.name, POSE if label.name in pick.aspects["pose"] else 1)
            for label in view.scene.objects[row].attributes
        ]
        for verb, weight in verbs:
            if verb.split()[0].endswith("ing") and (label := view.label(row, verb)):
                yield Guess(
                    verb, weight * shares[row] * label[1], picked.tell(row) & Claim("is") & view.described(row, verb)
                )
        for relation in view.scene.relations:
            verb = relation.predicate.split()[0]
            if relation.subject == row and verb.endswith("ing") and verb != "wearing":
                other = view.found(relation.object)
                tie = view.linked(
                    (row, relation.object), relation.predicate, [view.scene.objects[row].name, other.objects[0].name]
                )
                weight = POSE if verb in pick.aspects["pose"] or verb == "holding" else 1
                yield Guess(verb, 0.9 * weight * shares[row] * relation.score, picked.tell(row) & tie & other)


def _merged(guesses: list[Guess]) -> list[Guess]:
    """Each answer's best guess, with chances that add up to one at most."""
    best = {guess.answer: guess for guess in sorted(guesses, key=lambda guess: guess.chance) if guess.chance > 1e-4}
    total = max(sum(guess.chance for guess in best.values()), 1)
    return [guess._replace(chance=float(guess.chance / total)) for guess in best.values()]
