"""The first steps of a walk: from the photo to a sight that the question may mean, and on to its concepts."""

from collections.abc import Callable, Iterable, Sequence
from typing import NamedTuple

from scenestore.reasoning.evidence import Claim, Fact
from scenestore.reasoning.networks.trails import OTHER, SUBJECT
from scenestore.reasoning.walks.asking import Asking
from scenestore.reasoning.walks.neighbours import Around, Link
from scenestore.reasoning.walks.sights import Sight, Tie
from scenestore.reasoning.walks.words import content, said, table
from scenestore.scene import LIKELY
from scenestore.vocabulary import Vocabulary, shipped, stems

Facts = Callable[[Iterable[str]], dict[str, Around]]
Chain = tuple[Link, ...]

MOST_KIND_HOPS = 4
# The vocabulary's root, of which crowds say everything.
ROOT = "thing"
# Whatever is in the photo is "in this room", whether or not the scene has one.
ROOM = "room"
# The share of a tie that is left when the question names its start, but not its predicate.
OTHER_PREDICATE = 0.4


def lineages(names: Iterable[str], facts: Facts) -> dict[str, dict[str, Chain]]:
    """For each name, itself and its broader kinds, nearest first, each with the trusted facts that lead up to it."""
    found: dict[str, dict[str, Chain]] = {name: {name: ()} for name in names}
    for hop in range(MOST_KIND_HOPS):
        last = [(own, kind) for own in found.values() for kind, chain in own.items() if len(chain) == hop]
        around = facts(kind for _, kind in last)
        for own, kind in last:
            for link in around[kind].trusted:
                if link.relation == "IS_A" and not link.backwards and link.far != ROOT:
                    own.setdefault(link.far, (*own[kind], link))
    return found


class Pointing(NamedTuple):
    """How far a question's words point to a sight, in each way from 0 to 1."""

    sight: Sight
    by_name: float
    by_kind: float
    by_attribute: float
    by_side: float
    by_tie: float
    tie: Tie | None

    @property
    def by_noun(self) -> float:
        return max(self.by_name, self.by_kind)

    @property
    def strength(self) -> float:
        """Orders sights: what is described comes first, and then what is surest and largest."""
        described = self.by_noun + self.by_attribute + self.by_side + self.by_tie
        return (2 * described + 0.5 + self.sight.size) * self.sight.chance

    def claim(self, facts: Sequence[Fact] = ()) -> Claim:
        """The way from the photo, over the sight, and along ``facts``."""
        sight, tie = self.sight, self.tie
        name = f"{'what looks like ' * sight.is_glimpse}{sight.name} ({sight.chance:.2f})"
        start = f"the photo shows {name}" + (f", with {said(tie.fact)}" if tie else "")
        objects = (*([tie.start] if tie else []), *([sight.found] if sight.found else []))
        text = f"{start}, and {', and '.join(map(said, facts))}" if facts else start
        return Claim(text, objects, (*sight.facts, *([tie.fact] if tie else []), *facts))


class Routes:
    """What one question says of one photo's sights."""

    def __init__(self, asking: Asking, sights: Sequence[Sight], facts: Facts, vocabulary: Vocabulary) -> None:
        self.asking, self.sights, self.facts, self.vocabulary = asking, sights, facts, vocabulary
        self.lineages = lineages((sight.name for sight in sights), facts)
        self._stems = [stems(word) for word in asking.words]

    def named(self, name: str, role: int | None = None) -> float:
        """Whether the question has a name or a synonym of it; given a role, the chance that it has it in that one."""
        best = 0.0
        for spelling in (name, *self.vocabulary.synonyms(name)):
            words = stems(spelling).split()
            if words and words[-1] in self._stems:
                for end in range(len(words), len(self._stems) + 1):
                    if self._stems[end - len(words) : end] == words:
                        best = max(best, 1 if role is None else float(self.asking.roles[end - 1, role]))
        return best

    def kinds(self, name: str) -> list[str]:
        """Whatever else a thing may be called: its broader kinds, and the last word of its name."""
        broader = [
            *self.lineages.get(name, ()),
            *self.vocabulary.ancestors(name),
            *shipped("depictions").ancestors(name),
        ]
        return [kind for kind in dict.fromkeys([*broader, name.rpartition(" ")[2]]) if kind not in (name, ROOT)]

    def pointings(self, role: int = SUBJECT) -> list[Pointing]:
        """One for each sight, the likeliest to be meant first."""
        nouns = {
            name: (self.named(name, role), max((self.named(kind, role) for kind in self.kinds(name)), default=0))
            for name in self.lineages
        }
        starts = {name: max(self.named(kind, OTHER) for kind in [name, *self.kinds(name)]) for name in self.lineages}
        # The girl of a question may be a person or a woman to the detector.
        people = (self.vocabulary.find(word) or "" for word in self.asking.part(OTHER))
        if any("person" in self.vocabulary.ancestors(word) for word in people):
            starts |= {name: max(starts[name], LIKELY) for name in starts if "person" in self.lineages[name]}
        sides = [table()["sides"][word] for word in self.asking.words if word in table()["sides"]]
        found = []
        for sight in self.sights:
            attribute = max((self.named(fact.object, role) for fact in sight.attributes), default=0)
            ties = [(starts.get(tie.start.name, 0) * self._tied(tie), tie) for tie in sight.ties if role == SUBJECT]
            by_tie, tie = max(ties, key=lambda pair: pair[0], default=(0, None))
            side = max((_lies(sight, *side) for side in sides if sight.found), default=0)
            found.append(Pointing(sight, *nouns[sight.name], attribute, side, by_tie, tie if by_tie > 0.1 else None))
        return sorted(found, key=lambda one: -one.strength)

    def _tied(self, tie: Tie) -> float:
        is_said = stems(content(tie.fact.relation)[0]) in self._stems
        return tie.chance**0.5 * (1 if is_said else OTHER_PREDICATE)


def _lies(sight: Sight, rightwards: float, downwards: float) -> float:
    """How far a box lies to a side, or for no side how near it is to the middle."""
    left, top, right, bottom = sight.box
    x, y = left + right - 1, top + bottom - 1
    return (1 + x * rightwards + y * downwards) / 2 if rightwards or downwards else 1 - max(abs(x), abs(y))
