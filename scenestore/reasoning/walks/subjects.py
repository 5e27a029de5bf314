"""Finds the things in a photo that a check or a list is about, and the facts that hold of them."""

from collections.abc import Iterator
from typing import NamedTuple

from scenestore.reasoning.evidence import Claim, Fact, deciders
from scenestore.reasoning.networks.trails import OTHER, SUBJECT
from scenestore.reasoning.walks.neighbours import Link
from scenestore.reasoning.walks.routes import ROOM, Chain, Pointing, Routes, lineages
from scenestore.reasoning.walks.words import said, table
from scenestore.scene import LIKELY
from scenestore.vocabulary import lemmas, shipped

# A thing that the question names is taken from this chance, since asking about it speaks for it.
NAMED = 0.2
# This share of a box must lie in another's for it to be "on the table" with no scene edge.
INSIDE = 0.7


class Subject(NamedTuple):
    name: str
    # None for a thing that is only named, such as the zebra that a photo's horse is compared with.
    pointing: Pointing | None = None

    @property
    def chance(self) -> float:
        """That it is there. A question speaks for what it asks about, and more so by naming it."""
        return self.pointing.sight.chance ** (0.5 - 0.4 * self.pointing.by_name) if self.pointing else 1

    def claim(self, chain: Chain = ()) -> Claim:
        facts: list[Fact] = [link.fact() for link in chain]
        return self.pointing.claim(facts) if self.pointing else Claim(", and ".join(map(said, facts)), (), tuple(facts))


def together(*claims: Claim) -> Claim:
    text = "; ".join(dict.fromkeys(claim.text for claim in claims if claim.text))
    return Claim(text, tuple(deciders(claims)), tuple(dict.fromkeys(fact for claim in claims for fact in claim.facts)))


def subjects(routes: Routes, role: int = SUBJECT) -> list[Subject]:
    """What the words of a role may mean, best first. None if they name what the photo does not show."""
    pointings = routes.pointings(role)
    described = {fact.object for sight in routes.sights for fact in sight.attributes}
    noun = next(reversed([word for word in routes.asking.part(role) if word not in described]), "thing")
    if lemmas(noun) in table()["anything"]:
        others = set(table()["no_things"])
        found = [one for one in pointings if one.sight.found and others.isdisjoint(routes.kinds(one.sight.name))]
    else:
        found = [one for one in pointings if one.by_noun >= LIKELY]
        # A "man" is what the detector called a person.
        broader = routes.vocabulary.ancestors(routes.vocabulary.find(noun) or noun)
        found = found or [one for one in pointings if one.sight.name == "person" and "person" in broader]
    if any(one.by_attribute >= LIKELY for one in found):
        found = [one for one in found if one.by_attribute >= LIKELY]
    likely = [one for one in found if one.sight.chance >= LIKELY]
    faint = [one for one in found if one.sight.chance >= NAMED and one.by_noun >= LIKELY]
    return [Subject(one.sight.name, one) for one in likely or faint[:1]]


def distinct(found: list[Subject]) -> list[Subject]:
    """The first of each name."""
    firsts: dict[str, Subject] = {}
    for one in found:
        firsts.setdefault(one.name, one)
    return list(firsts.values())


def seen(routes: Routes) -> list[Subject]:
    """All that the photo likely shows."""
    return distinct([Subject(one.sight.name, one) for one in routes.pointings() if one.sight.chance >= LIKELY])


def placed(routes: Routes) -> list[Subject]:
    """The subjects, and of "the things on the table" only those that are there."""
    found = subjects(routes)
    if set(routes.asking.part(OTHER)) <= {ROOM, *shipped("depictions").words}:
        return found
    places = [one.pointing.sight for one in subjects(routes, OTHER) if one.pointing]
    return [
        one
        for one in found
        if one.pointing and one.name not in {place.name for place in places}
        and (one.pointing.by_tie >= LIKELY or any(_inside(one.pointing.sight.box, at.box) >= INSIDE for at in places))
    ]  # fmt: skip


def pair(routes: Routes) -> list[Subject]:
    """The two things that are compared, or none. One of them may be only named."""
    firsts = subjects(routes)
    if not (words := routes.asking.part(OTHER)):
        unlike = [one for one in firsts if one.name != firsts[0].name]
        return [firsts[0], (unlike or firsts[1:])[0]] if len(firsts) > 1 else []
    seconds = subjects(routes, OTHER)
    for first in firsts:
        for second in seconds:
            if first.pointing and second.pointing and first.pointing.sight is not second.pointing.sight:
                return [first, second]
    shown, words = (firsts, words) if firsts else (seconds, routes.asking.part(SUBJECT))
    name = routes.vocabulary.find(" ".join(words)) or lemmas(" ".join(words))
    if not shown or not name or not routes.facts([name])[name].links:
        return []
    return [next((one for one in shown if one.name != name), shown[0]), Subject(name)]


def chains(routes: Routes, name: str) -> Iterator[Chain]:
    """Each way from a thing to a fact, nearest first. Only trusted facts are inherited, and only onward ones."""
    lineage = lineages([name], routes.facts)[name]
    for kind, around in routes.facts(lineage).items():
        links: list[Link] = around.links if kind == name else [link for link in around.trusted if not link.backwards]
        # Under "bat", a baseball bat has the facts of another thing.
        yield from ((*lineage[kind], link) for link in links if link.weight == 1 or link.near == kind)


def _inside(box: tuple[float, ...], other: tuple[float, ...]) -> float:
    width, height = (max(0, min(box[axis + 2], other[axis + 2]) - max(box[axis], other[axis])) for axis in (0, 1))
    return width * height / ((box[2] - box[0]) * (box[3] - box[1]) or 1)
