"""Answers yes or no: whether a thing, any or all have a trait, whether two are alike, and what a photo is related to."""

from math import prod
from typing import NamedTuple

import numpy as np

from scenestore.features import Floats
from scenestore.reasoning.answers.guess import Guess
from scenestore.reasoning.evidence import Claim
from scenestore.reasoning.networks.trails import RELATIONS, TOPIC, step_number
from scenestore.reasoning.walks.routes import Chain, Routes
from scenestore.reasoning.walks.subjects import Subject, chains, pair, placed, subjects, together
from scenestore.reasoning.walks.words import Vectors, content, likeness
from scenestore.scene import LIKELY
from scenestore.vocabulary import lemmas, stems

# None of these is fitted. Two words are one from this cosine on, and share a theme from the second.
SYNONYMS, THEME = 0.8, 0.6
# How often a trusted fact decides rightly; and its absence, for a kind or trait that the graph has of other things,
# and for one that it never mentions.
STATED, NO_KIND, NO_TRAIT, UNHEARD_OF = 0.97, 0.9, 0.75, 0.5
# A crowd's fact counts by its weight times this, and so decides only from a weight of about 0.8.
CROWD = 0.65
# The far ends nearest to a topic, whose words are then compared with it.
SHORTLIST = 24
# Relations that answer one another's questions: what is used for flying can fly, and a wild animal is wild.
ALIKE = (
    {"USED_FOR", "CAPABLE_OF", "NOT_CAPABLE_OF", "RECEIVES_ACTION", "CAUSES"},
    {"IS_A", "HAS_PROPERTY"},
    {"HAS_A", "MADE_OF"},
)
# A step is taken to be asked for from this chance.
ASKED = 0.1


class Verdict(NamedTuple):
    holds: bool
    chance: float
    claim: Claim

    def guess(self) -> list[Guess]:
        return [Guess("yes" if self.holds else "no", self.chance, self.claim)]


class Checks:
    def __init__(self, routes: Routes, vectors: Vectors) -> None:
        self._routes, self._vectors = routes, vectors
        self._topic = " ".join(routes.asking.part(TOPIC))

    def one(self) -> list[Guess]:
        found = subjects(self._routes)
        return self._holds(found[0]).guess() if found and self._topic else []

    def some(self) -> list[Guess]:
        return self._decided_by(True)

    def every(self) -> list[Guess]:
        return self._decided_by(False)

    def same(self) -> list[Guess]:
        if not (two := pair(self._routes)):
            return []
        first, second = (one.name for one in two)
        ancestors = self._routes.vocabulary.ancestors
        is_same = first == second or first in ancestors(second) or second in ancestors(first)
        return Verdict(
            is_same, NO_KIND * prod(one.chance for one in two), together(*(one.claim() for one in two))
        ).guess()

    def kin(self) -> list[Guess]:
        """Whether the nearest broader kind of one is a kind of the other."""
        if not (two := pair(self._routes)):
            return []
        first, second = (
            {chain[-1].far: chain for chain in reversed(list(chains(self._routes, one.name))) if is_kind(chain)}
            for one in two
        )
        parents = [far for one in two for far in self._routes.vocabulary.ancestors(one.name)[:1]]
        shared = next((far for far in parents if far in first and far in second), None)
        ways = [own.get(shared or far, ()) for own, far in zip((first, second), (parents * 2 + ["", ""]), strict=False)]
        claim = together(*(one.claim(way) for one, way in zip(two, ways, strict=True)))
        return Verdict(bool(shared), NO_TRAIT * prod(one.chance for one in two), claim).guess()

    def related(self) -> list[Guess]:
        """Whether a thing in the photo, or a fact of it, has the topic or is one fact away from it."""
        if not self._topic:
            return []
        topic = lemmas(" ".join(content(self._topic)))
        beside = {
            link.far: link for around in self._routes.facts([self._topic, topic]).values() for link in around.trusted
        }
        seen = {
            one.sight.name: Subject(one.sight.name, one)
            for one in self._routes.pointings()[::-1]
            if one.sight.chance >= LIKELY
        }
        found = []
        for name, subject in seen.items():
            ways = [chain for chain in chains(self._routes, name) if not chain[-1].backwards or chain[-1].weight < 1]
            fits = self._fits([name, *(chain[-1].far for chain in ways)]).tolist()
            for chain, fit in zip([(), *ways], fits, strict=True):
                trust = _trust(chain) * 0.95 ** len(chain) * subject.chance**0.5
                if fit >= THEME:
                    found.append((trust * fit**0.5, subject, chain))
                elif is_kind(chain) and chain[-1].far in beside and not beside[chain[-1].far].relation == "IS_A":
                    found.append((trust * NO_TRAIT, subject, (*chain, beside[chain[-1].far])))
        if found and (best := max(found, key=lambda one: one[0]))[0] >= LIKELY:
            return Verdict(True, best[0], best[1].claim(best[2])).guess()
        claim = Claim(f"no fact links {self._topic} with what the photo shows")
        return Verdict(False, NO_TRAIT, claim).guess() if seen else []

    def _decided_by(self, wanted: bool) -> list[Guess]:
        """One thing that has the trait settles "any", and one that lacks it settles "all"."""
        if not self._topic:
            return []
        distinct = {one.name: one for one in placed(self._routes)[::-1]}
        verdicts = [self._holds(one) for one in reversed(distinct.values())]
        if deciding := [one for one in verdicts if one.holds == wanted]:
            return max(deciding, key=lambda one: one.chance).guess()
        if not verdicts:
            return []
        claim = together(*(one.claim for one in verdicts))
        if wanted:
            claim = Claim(
                f'no fact says "{self._topic}" of {", ".join(reversed(distinct))}', claim.objects, claim.facts
            )
        return Verdict(not wanted, float(np.mean([one.chance for one in verdicts])), claim).guess()

    def _holds(self, subject: Subject) -> Verdict:
        steps, name = self._routes.asking.steps, subject.name
        ways = [chain for chain in chains(self._routes, name) if not chain[-1].backwards]
        asked = {
            relation
            for relation in {chain[-1].relation for chain in ways}.union(*ALIKE)
            if steps[step_number(relation, False)] >= ASKED
        }
        asked = asked.union(*(group for group in ALIKE if group & asked))
        ways = [chain for chain in ways if chain[-1].relation in asked or _names_own(chain, self._topic)]
        names = [name, *(_told(chain) for chain in ways)]
        word = self._routes.vocabulary.find(self._topic)
        fits = [
            1 if far == word else fit * (0.9 + 0.1 * (len(content(far)) == len(content(self._topic))))
            for far, fit in zip(names, self._fits(names).tolist(), strict=True)
        ]
        # The nearest of equal facts decides: a penguin cannot fly, though a bird can.
        found = [
            (_trust(chain) * fit, chain)
            for chain, fit in zip([(), *ways], fits, strict=True)
            if fit >= 0.9 * SYNONYMS and (chain or fit == 1)
        ]
        chance, chain = max(found, key=lambda one: one[0], default=(0, ()))
        if chance >= LIKELY:
            is_denied = bool(chain) and chain[-1].relation == "NOT_CAPABLE_OF"
            return Verdict(not is_denied, chance * subject.chance**0.5, subject.claim(chain))
        known = self._routes.facts([self._topic, lemmas(self._topic), word or self._topic]).values()
        told = {link.relation for around in known for link in around.trusted if link.backwards}
        chance = NO_KIND if "IS_A" in told else NO_TRAIT if told else UNHEARD_OF
        claim = subject.claim()
        return Verdict(
            False,
            chance * subject.chance**0.5,
            Claim(f'{claim.text}, and no fact says "{self._topic}" of it', claim.objects, claim.facts),
        )

    def _fits(self, names: list[str]) -> Floats:
        """How well each name has the topic's words."""
        asked, fits = content(self._topic), np.zeros(len(names))
        cosines = self._vectors(names) @ self._vectors([" ".join(asked)])[0]
        for place in np.argsort(-cosines, kind="stable")[:SHORTLIST].tolist():
            fits[place] = likeness(asked, content(names[place]), self._vectors).max(axis=1).min()
        return fits


def is_kind(chain: Chain) -> bool:
    return bool(chain) and chain[-1].relation == "IS_A" and chain[-1].weight == 1 and not chain[-1].backwards


def _trust(chain: Chain) -> float:
    return STATED if not chain or chain[-1].weight == 1 else CROWD * chain[-1].weight


def _names_own(chain: Chain, topic: str) -> bool:
    """Whether the topic has the verb of a fact's relation, as "eat grass" has that of ``EATS``."""
    return stems(content(chain[-1].relation)[0]) == stems(content(topic)[0]) and chain[-1].relation not in RELATIONS


def _told(chain: Chain) -> str:
    link = chain[-1]
    return link.far if link.relation in RELATIONS else f"{content(link.relation)[0]} {link.far}"
