"""Answers that are read off a thing's facts: its class, relatives, ingredients, equipment, origin, or what two share."""

from collections.abc import Sequence
from math import prod

from scenestore.reasoning.answers.guess import Guess
from scenestore.reasoning.networks.trails import RELATIONS, TOPIC
from scenestore.reasoning.walks.checks import is_kind
from scenestore.reasoning.walks.routes import ROOT, Chain, Routes
from scenestore.reasoning.walks.subjects import Subject, chains, pair, subjects, together
from scenestore.reasoning.walks.words import Vectors, content, listed, table
from scenestore.scene import LIKELY
from scenestore.vocabulary import stems

MOST_LISTED, MOST_SHARED = 5, 3
# None of these is fitted: how often a list from trusted facts is right, and one that needs a crowd's.
TRUSTED, LOOSE = 0.85, 0.6
# A crowd's fact is listed from this weight.
SOUND = 0.8
# Of a thing's siblings, this many are compared with it by their facts.
SIBLINGS = 12


class Listings:
    def __init__(self, routes: Routes, vectors: Vectors) -> None:
        self._routes, self._vectors, self._vocabulary = routes, vectors, routes.vocabulary

    def kind(self) -> list[Guess]:
        """By a relation such as the user's ``FAMILY``, or else the nearest broader kind."""
        for subject in subjects(self._routes)[:1]:
            kinds = [chain for chain in self._onward(subject.name) if is_kind(chain) and chain[-1].far != ROOT]
            # The vocabulary's hierarchy is the one of classes. Other facts make a dog a carnivore and a pet.
            kinds.sort(
                key=lambda chain: (chain[-1].far not in self._vocabulary.ancestors(subject.name)[:1], len(chain))
            )
            if own := self._own(subject.name, self._routes.asking.part(TOPIC)[-1:]):
                return _list(subject, own[:1])
            # The kinds that it has are not told apart by rank, so "mammal" is a poor answer for a genus.
            return _list(
                subject, kinds[:1], 1 if set(self._routes.asking.part(TOPIC)).isdisjoint(table()["ranks"]) else LOOSE
            )
        return []

    def relatives(self) -> list[Guess]:
        for subject in subjects(self._routes)[:1]:
            if own := self._own(subject.name, table()["cues"]["relatives"]):
                return _list(subject, own)
            mine = self._traits(subject.name)
            for up in (chain for chain in self._onward(subject.name) if is_kind(chain)):
                if (parent := up[-1].far) in self._vocabulary.ancestors(subject.name)[:1]:
                    links = self._routes.facts([parent])[parent].trusted
                    others = {
                        link.far: link
                        for link in links
                        if link.relation == "IS_A" and link.backwards and link.far != subject.name
                    }
                    cosines = dict(
                        zip(others, self._vectors([*others, ""]) @ self._vectors([subject.name])[0], strict=False)
                    )
                    near = sorted(others, key=lambda name: -cosines[name])[:SIBLINGS]
                    near.sort(key=lambda name: -cosines[name] - _overlap(mine, self._traits(name)))
                    return _list(subject, [(*up, others[name]) for name in near[:MOST_SHARED]], LOOSE)
        return []

    def ingredients(self) -> list[Guess]:
        found = subjects(self._routes)
        for subject in sorted(found, key=lambda one: not self._is_listed(one.name, "ingredients"))[:1]:
            parts = [
                chain
                for chain in chains(self._routes, subject.name)
                if (step := (chain[-1].relation, chain[-1].backwards)) == ("MADE_OF", False)
                or (step in (("HAS_A", False), ("PART_OF", True)) and self._is_listed(chain[-1].far, "ingredients"))
            ]
            parts.sort(key=lambda chain: chain[-1].relation != "MADE_OF")
            return _list(subject, self._own(subject.name, table()["cues"]["ingredients"]) or parts)
        return []

    def equipment(self) -> list[Guess]:
        """What is used for a sport that the photo depicts, or that a thing in it is used for."""
        named = set(map(stems, self._routes.asking.part(TOPIC)))
        pointings = [one for one in self._routes.pointings() if one.sight.chance >= LIKELY]
        for one in sorted(pointings, key=lambda one: one.sight.found is not None):
            subject, kinds = Subject(one.sight.name, one), self._routes.kinds(one.sight.name)
            ways: list[Chain] = [()] if "sport" in kinds else []
            if "sports equipment" in kinds or named:
                ways += [
                    chain
                    for chain in self._onward(subject.name)
                    if chain[-1].relation == "USED_FOR" and len(chain) == 1
                ]
            if own := self._own(subject.name, table()["cues"]["equipment"]):
                return _list(subject, own)
            lists = [
                self._used_for(way[-1].far if way else subject.name, way)
                for way in ways
                if not named or named & set(stems(way[-1].far if way else subject.name).split())
            ]
            if best := max(lists, key=len, default=[]):
                return _list(subject, best)
        return []

    def when(self) -> list[Guess]:
        return self._origin(is_date=True)

    def where(self) -> list[Guess]:
        return self._origin(is_date=False)

    def common(self) -> list[Guess]:
        if not (two := pair(self._routes)):
            return []
        first, second = (self._traits(one.name) for one in two)
        # What is said of both themselves tells more than what all their kind inherit.
        shared = sorted(
            (trait for trait in first if trait in second and trait[0] in table()["shared"] and trait[1] != ROOT),
            key=lambda trait: (
                len(first[trait]) + len(second[trait]),
                list(table()["shared"]).index(trait[0]),
                trait[1] not in self._vocabulary.words,
            ),
        )
        # The best of each relation.
        told = list({trait[0]: trait for trait in shared[::-1]}.values())
        told = sorted(told, key=shared.index)[:MOST_SHARED]
        if not told:
            return []
        claim = together(
            *(one.claim(own[trait]) for trait in told for one, own in zip(two, (first, second), strict=True))
        )
        answer = listed([table()["shared"][relation].format(far) for relation, far in told])
        return [Guess(answer, TRUSTED * prod(one.chance for one in two) ** 0.5, claim)]

    def _origin(self, is_date: bool) -> list[Guess]:
        for subject in subjects(self._routes)[:1]:
            own = self._own(subject.name, table()["cues"]["origin"])
            return _list(subject, [chain for chain in own if any(map(str.isdigit, chain[-1].far)) == is_date][:1])
        return []

    def _used_for(self, sport: str, way: Chain) -> list[Chain]:
        # A tennis match is played with what is used for "playing tennis".
        names = [sport, *(form.format(content(sport)[0]) for form in table()["playing"])]
        links = [link for around in self._routes.facts(names).values() for link in around.links]
        return [
            (*way, link)
            for link in links
            if link.relation == "USED_FOR"
            and link.backwards
            and link.weight >= SOUND
            and self._is_listed(link.far, "equipment")
        ]

    def _onward(self, name: str) -> list[Chain]:
        return [chain for chain in chains(self._routes, name) if chain[-1].weight == 1 and not chain[-1].backwards]

    def _traits(self, name: str) -> dict[tuple[str, str], Chain]:
        found: dict[tuple[str, str], Chain] = {}
        for chain in self._onward(name):
            found.setdefault((chain[-1].relation, chain[-1].far), chain)
        return found

    def _own(self, name: str, cues: Sequence[str]) -> list[Chain]:
        """The facts of relations that have a cue in their name."""
        wanted = set(map(stems, cues))
        return [
            chain
            for chain in chains(self._routes, name)
            if chain[-1].relation not in RELATIONS and not wanted.isdisjoint(stems(chain[-1].relation).split())
        ]

    def _is_listed(self, name: str, what: str) -> bool:
        word = self._vocabulary.find(name) or name
        return not set(table()["lists"][what]).isdisjoint([word, *self._vocabulary.ancestors(word)])


def _overlap(first: dict[tuple[str, str], Chain], second: dict[tuple[str, str], Chain]) -> float:
    return len(first.keys() & second.keys()) / len(first.keys() | second.keys())


def _list(subject: Subject, found: list[Chain], fit: float = 1) -> list[Guess]:
    """A crowd's facts are listed only where there is no trusted one."""
    trusted = [chain for chain in found if chain[-1].weight == 1]
    distinct: dict[str, Chain] = {}
    for chain in trusted or [
        chain for chain in found if chain[-1].weight >= SOUND or chain[-1].relation not in RELATIONS
    ]:
        distinct.setdefault(stems(chain[-1].far), chain)
    if not (kept := list(distinct.values())[:MOST_LISTED]):
        return []
    claim = subject.claim(tuple(dict.fromkeys(link for chain in kept for link in chain)))
    chance = fit * (TRUSTED if trusted else LOOSE) * subject.chance**0.5
    return [Guess(listed([chain[-1].far for chain in kept]), chance, claim)]
