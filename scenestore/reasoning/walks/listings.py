"""Answers that are read off facts: a thing's class, relatives, ingredients, equipment or origin, and what two share."""

from collections.abc import Iterable, Sequence
from math import prod

from scenestore.reasoning.answers.guess import Guess
from scenestore.reasoning.networks.trails import RELATIONS, TOPIC
from scenestore.reasoning.walks.routes import ROOT, Chain, Routes, lineages
from scenestore.reasoning.walks.subjects import Subject, chains, pair, seen, subjects, together
from scenestore.reasoning.walks.words import Vectors, everyday, listed, table
from scenestore.vocabulary import shipped, stems

MOST_LISTED, MOST_COMPARED = 5, 3
# None of these is fitted: how often a list from trusted facts is right, and one from a crowd's or by likeness.
TRUSTED, LOOSE = 0.88, 0.7
# A crowd's fact is listed from this weight.
SOUND = 0.8
# Of the other things of its class, this many are compared with a thing by their facts.
SIBLINGS = 24


class Listings:
    """A relation of the user's own, such as ``FAMILY`` or ``INVENTED_IN``, comes before whatever is worked out."""

    def __init__(self, routes: Routes, vectors: Vectors) -> None:
        self._routes, self._vectors, self._vocabulary = routes, vectors, routes.vocabulary
        self._topic = routes.asking.part(TOPIC)

    def kind(self) -> list[Guess]:
        for subject in subjects(self._routes)[:1]:
            if own := self._own(subject, self._topic[-1:]):
                return _list(subject, own[:1])
            # The vocabulary's kinds have no ranks, and "mammal" is a loose answer for a genus.
            return _list(subject, self._class(subject), LOOSE if set(self._topic) & set(table()["ranks"]) else 1)
        return []

    def relatives(self) -> list[Guess]:
        """Those of its class that have most of its facts, and the likest names."""
        for subject in subjects(self._routes)[:1]:
            if own := self._own(subject, table()["cues"]["relatives"]):
                return _list(subject, own)
            for way in self._class(subject):
                links = self._routes.facts([way[-1].far])[way[-1].far].trusted
                others = {link.far: link for link in links if link.relation == "IS_A" and link.backwards}
                others.pop(subject.name, None)
                mine, *theirs = self._vectors([subject.name, *others])
                fits = {name: float(vector @ mine) for name, vector in zip(others, theirs, strict=True)}
                near = sorted(others, key=lambda name: -fits[name])[:SIBLINGS]
                # Where it lives and what it is for say little of its kin.
                traits = {trait for trait in self._traits(subject.name) if trait[0] in ("HAS_A", "CAPABLE_OF")}
                near.sort(
                    key=lambda name: -fits[name] / 3 - len(traits & self._traits(name).keys()) / (len(traits) or 1)
                )
                return _list(subject, [(*way, others[name]) for name in near[:MOST_COMPARED]], LOOSE)
        return []

    def ingredients(self) -> list[Guess]:
        found = subjects(self._routes)
        if not found and not set(table()["dishes"]).isdisjoint(self._routes.asking.words):
            found = [one for one in seen(self._routes) if self._is_listed(one.name, "ingredients")]
        found.sort(key=lambda one: not self._is_listed(one.name, "ingredients"))
        for subject in found[:1]:
            ways = list(chains(self._routes, subject.name))
            made = [way for way in ways if way[-1].relation == "MADE_OF" and not way[-1].backwards]
            parts = [
                way for way in ways if (way[-1].relation, way[-1].backwards) in {("HAS_A", False), ("PART_OF", True)}
            ]
            made += [way for way in parts if self._is_listed(way[-1].far, "ingredients")]
            return _list(subject, self._own(subject, table()["cues"]["ingredients"]) or made)
        return []

    def equipment(self) -> list[Guess]:
        """What is used for a sport that the photo depicts, or that a thing in it is used for."""
        for subject in seen(self._routes):
            uses = [
                (link,)
                for link in self._routes.facts([subject.name])[subject.name].trusted
                if link.relation == "USED_FOR" and not link.backwards
            ]
            ways: list[Chain] = [(), *(uses if "sports equipment" in self._routes.kinds(subject.name) else [])]
            for way in ways:
                if sport := self._sport(way[-1].far if way else subject.name):
                    names = [form.format(sport) for form in table()["playing"]]
                    gear = [
                        (*way, link)
                        for around in self._routes.facts(names).values()
                        for link in around.links
                        if link.relation == "USED_FOR" and link.backwards and self._is_listed(link.far, "equipment")
                    ]
                    own = [(*way, *chain) for chain in self._own(Subject(sport), table()["cues"]["equipment"])]
                    if guesses := _list(subject, own or gear):
                        return guesses
        return []

    def when(self) -> list[Guess]:
        return self._origin(is_date=True)

    def where(self) -> list[Guess]:
        return self._origin(is_date=False)

    def common(self) -> list[Guess]:
        """The nearest shared fact of each of a few relations. What all their kind inherit comes last."""
        if not (two := pair(self._routes)):
            return []
        (first, second), forms = (self._traits(one.name) for one in two), table()["shared"]

        def order(trait: tuple[str, str]) -> tuple[int, int, bool]:
            return (
                len(first[trait] + second[trait]),
                list(forms).index(trait[0]),
                trait[1] not in self._vocabulary.words,
            )

        best: dict[str, tuple[str, str]] = {}
        for trait in sorted((trait for trait in first if trait in second and trait[0] in forms), key=order):
            best.setdefault(trait[0], trait)
        if not (told := list(best.values())[:MOST_COMPARED]):
            return []
        claim = together(
            *(one.claim(_joined(own[trait] for trait in told)) for one, own in zip(two, (first, second), strict=True))
        )
        answer = listed([forms[relation].format(far) for relation, far in told])
        return [Guess(answer, TRUSTED * prod(one.chance for one in two), claim)]

    def _origin(self, is_date: bool) -> list[Guess]:
        for subject in subjects(self._routes)[:1]:
            own = self._own(subject, table()["cues"]["origin"])
            return _list(subject, [way for way in own if any(map(str.isdigit, way[-1].far)) == is_date][:1])
        return []

    def _sport(self, name: str) -> str | None:
        """The sport in "tennis match", "playing tennis" or "skiing", unless the question names another."""
        verb, _, game = name.partition(" ")
        events = {everyday(event): event for event in shipped("depictions").words}
        sport = game if f"{verb} {{}}" in table()["playing"] else everyday(name)
        event = events.get(sport, sport)
        if name.endswith("sport") or "sport" not in lineages([event], self._routes.facts)[event]:
            return None
        return sport if not self._topic or stems(sport) in map(stems, self._topic) else None

    def _class(self, subject: Subject) -> list[Chain]:
        """The vocabulary's word goes first: other facts make a dog a carnivore and a pet."""
        kinds = lineages([subject.name], self._routes.facts)[subject.name]
        return [kinds[name] for name in (*self._vocabulary.ancestors(subject.name), *kinds) if kinds.get(name)][:1]

    def _traits(self, name: str) -> dict[tuple[str, str], Chain]:
        found: dict[tuple[str, str], Chain] = {}
        for way in chains(self._routes, name):
            if way[-1].weight == 1 and not way[-1].backwards and way[-1].far != ROOT:
                found.setdefault((way[-1].relation, way[-1].far), way)
        return found

    def _own(self, subject: Subject, cues: Sequence[str]) -> list[Chain]:
        """The facts of relations that have a cue in their name."""
        wanted = set(map(stems, cues))
        ways = (way for way in chains(self._routes, subject.name) if not way[-1].backwards)
        return [
            way for way in ways if way[-1].relation not in RELATIONS and wanted & set(stems(way[-1].relation).split())
        ]

    def _is_listed(self, name: str, what: str) -> bool:
        word = self._vocabulary.find(name) or name
        return not set(table()["lists"][what]).isdisjoint([word, *self._vocabulary.ancestors(word)])


def _joined(ways: Iterable[Chain]) -> Chain:
    return tuple(dict.fromkeys(link for way in ways for link in way))


def _list(subject: Subject, ways: list[Chain], fit: float = 1) -> list[Guess]:
    """A crowd's facts are listed only where there is no trusted one. Nothing weighs those of unusual relations."""
    trusted = [way for way in ways if way[-1].weight == 1]
    ends: dict[str, Chain] = {}
    for way in trusted or [way for way in ways if way[-1].weight >= SOUND or way[-1].relation not in RELATIONS]:
        ends.setdefault(stems(way[-1].far), way)
    if not (kept := list(ends.values())[:MOST_LISTED]):
        return []
    chance = fit * (TRUSTED if trusted else LOOSE) * subject.chance
    return [Guess(listed([everyday(way[-1].far) for way in kept]), chance, subject.claim(_joined(kept)))]
