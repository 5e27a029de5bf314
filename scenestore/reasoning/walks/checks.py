"""Answers yes or no: whether one thing, any or all have a trait, whether two are alike, and what a photo is about."""

from collections.abc import Iterator
from dataclasses import replace
from math import prod
from statistics import fmean
from typing import NamedTuple

import numpy as np

from scenestore.reasoning.answers.guess import Guess
from scenestore.reasoning.evidence import Claim
from scenestore.reasoning.networks.trails import RELATIONS, TOPIC, step_number
from scenestore.reasoning.walks.routes import Chain, Routes, lineages
from scenestore.reasoning.walks.subjects import Subject, chains, distinct, pair, placed, seen, subjects, together
from scenestore.reasoning.walks.words import Vectors, content, denies, likeness, table
from scenestore.scene import LIKELY
from scenestore.vocabulary import lemmas, stems

# None of these is fitted. Two words are one from this cosine on, and share a theme from the second.
SYNONYMS, THEME = 0.85, 0.65
# How often a trusted fact decides rightly; and its absence, for a kind or a trait that the graph has of other things,
# and for one that it never mentions.
STATED, NO_KIND, NO_TRAIT, UNHEARD_OF = 0.97, 0.9, 0.7, 0.45
# A crowd's fact counts by its weight times this, and so decides only from a weight of about 0.8.
CROWD = 0.65
# What is left at each further fact of a chain, and of a fact that says more than was asked.
FURTHER = 0.97
# The far ends nearest to a topic, whose words are then compared with it.
SHORTLIST = 24
# A step is taken to be asked for from this chance, and those of its group with it: what is used for flying can fly.
ASKED = 0.1
GROUPS = (
    {"USED_FOR", "CAPABLE_OF", "NOT_CAPABLE_OF", "RECEIVES_ACTION", "CAUSES"},
    {"IS_A", "HAS_PROPERTY"},
    {"HAS_A", "MADE_OF"},
)


class Verdict(NamedTuple):
    holds: bool
    chance: float
    claim: Claim


def as_guesses(verdict: Verdict | None, routes: Routes) -> list[Guess]:
    """None for a question with a denial or a choice in it, which a plain yes or no would answer wrongly."""
    if not verdict or denies(routes.asking.words) or not set(table()["twists"]).isdisjoint(routes.asking.words):
        return []
    return [Guess("yes" if verdict.holds else "no", verdict.chance, verdict.claim)]


class Checks:
    def __init__(self, routes: Routes, vectors: Vectors) -> None:
        self._routes, self._vectors = routes, vectors
        self._topic = " ".join(routes.asking.part(TOPIC))
        self._topics = [self._topic, lemmas(self._topic), routes.vocabulary.find(self._topic) or self._topic]

    def one(self) -> Verdict | None:
        found = subjects(self._routes)
        return self._holds(found[0]) if found and self._topic else None

    def some(self) -> Verdict | None:
        return self._settled_by(True)

    def every(self) -> Verdict | None:
        return self._settled_by(False)

    def same(self) -> Verdict | None:
        if not (two := pair(self._routes)):
            return None
        first, second = (one.name for one in two)
        ancestors = self._routes.vocabulary.ancestors
        is_same = first == second or first in ancestors(second) or second in ancestors(first)
        return Verdict(is_same, NO_KIND * prod(one.chance for one in two), together(*(one.claim() for one in two)))

    def kin(self) -> Verdict | None:
        """Whether the class of either is a kind of both."""
        if not (two := pair(self._routes)):
            return None
        kinds = lineages([one.name for one in two], self._routes.facts)
        classes = [next(iter(self._routes.vocabulary.ancestors(one.name)), "") for one in two]
        shared = [name for name in classes if all(name in own for own in kinds.values())]
        claims = (one.claim(kinds[one.name].get([*shared, own][0], ())) for one, own in zip(two, classes, strict=True))
        return Verdict(bool(shared), NO_TRAIT * prod(one.chance for one in two), together(*claims))

    def related(self) -> Verdict | None:
        """Whether a thing in the photo, or a fact of it, has the topic or a word of its theme."""
        if not (self._topic and (shown := seen(self._routes))):
            return None
        found = [
            Verdict(True, chance * subject.chance, subject.claim(chain))
            for subject in shown
            for chance, chain in self._fitting(subject.name, list(chains(self._routes, subject.name)), THEME)
            if chance >= LIKELY
        ]
        unrelated = Verdict(False, NO_TRAIT, Claim(f'no fact links "{self._topic}" with what the photo shows'))
        return max(found, key=lambda one: one.chance, default=unrelated)

    def _settled_by(self, wanted: bool) -> Verdict | None:
        """One thing that has the trait settles "any", and one that lacks it settles "all"."""
        if not (self._topic and (things := distinct(placed(self._routes)))):
            return None
        verdicts = list(map(self._holds, things))
        if settling := [one for one in verdicts if one.holds == wanted]:
            return max(settling, key=lambda one: one.chance)
        claim = together(*(one.claim for one in verdicts))
        if wanted:
            claim = replace(claim, text=f'no fact says "{self._topic}" of {", ".join(one.name for one in things)}')
        return Verdict(not wanted, fmean(one.chance for one in verdicts), claim)

    def _holds(self, subject: Subject) -> Verdict:
        steps = self._routes.asking.steps
        asked = {relation for relation in RELATIONS if steps[step_number(relation, False)] >= ASKED}
        skipped = set(RELATIONS) - asked.union(*(group for group in GROUPS if group & asked))
        ways = [
            way for way in chains(self._routes, subject.name) if not (way[-1].backwards or way[-1].relation in skipped)
        ]
        found = [
            (chance, way) for chance, way in self._fitting(subject.name, ways, SYNONYMS) if self._affirms(subject, way)
        ]
        chance, way = max(found, key=lambda one: one[0], default=(0, ()))
        # A penguin cannot fly, whatever is said of birds; only a nearer trusted fact outweighs a denial.
        for denial in filter(self._denies, ways):
            if chance < LIKELY or len(denial) <= len(way) or any(link.weight < 1 for link in way):
                return Verdict(False, STATED * subject.chance, subject.claim(denial))
        if chance >= LIKELY:
            return Verdict(True, chance * subject.chance, subject.claim(way))
        known = self._routes.facts(self._topics).values()
        told = {link.relation for around in known for link in around.trusted if link.backwards}
        chance, claim = NO_KIND if "IS_A" in told else NO_TRAIT if told else UNHEARD_OF, subject.claim()
        claim = replace(claim, text=f'{claim.text}, and no fact says "{self._topic}" of it')
        return Verdict(False, chance * subject.chance, claim)

    def _affirms(self, subject: Subject, way: Chain) -> bool:
        """Of a name or a kind, the last word counts: a baseball bat is no baseball. But a wild animal is wild."""
        if way and way[-1].relation != "IS_A":
            return not way[-1].denies
        name = way[-1].far if way else subject.name
        last = name.rpartition(" ")[2]
        return (
            name in self._topics
            or stems(self._topic).endswith(stems(last))
            or (bool(way) and last in self._routes.kinds(subject.name))
        )

    def _denies(self, way: Chain) -> bool:
        link = way[-1]
        return (
            link.relation == "NOT_CAPABLE_OF"
            and link.weight == 1
            and f"{stems(self._topic)} ".startswith(f"{stems(link.far)} ")
        )

    def _fitting(self, name: str, ways: list[Chain], least: float) -> Iterator[tuple[float, Chain]]:
        """The ways whose end has each word of the topic, or one of at least that cosine; the name itself is a way."""
        ways, asked = [(), *ways], content(self._topic)
        # The user's own relation may hold the verb: "eats", "grass".
        ends = [
            name,
            *(
                way[-1].far if way[-1].relation in RELATIONS else f"{way[-1].relation} {way[-1].far}"
                for way in ways[1:]
            ),
        ]
        cosines = self._vectors(ends) @ self._vectors([" ".join(asked)])[0] + [end in self._topics for end in ends]
        for place in np.argsort(-cosines, kind="stable")[:SHORTLIST].tolist():
            words, way = content(ends[place]), ways[place]
            fit = 1 if ends[place] in self._topics else float(likeness(asked, words, self._vectors).max(axis=1).min())
            if fit >= least:
                trust = STATED if not way or way[-1].weight == 1 else CROWD * way[-1].weight
                yield fit * trust * FURTHER ** (len(way[1:]) + (len(words) > len(asked))), way
