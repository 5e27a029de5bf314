"""What a search returns."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple, Self

from pydantic import BaseModel

from scenestore.scene import Box


class Fact(BaseModel, frozen=True):
    """An edge of the graph."""

    subject: str
    relation: str
    object: str
    # None for a position, which comes from the boxes.
    key: str | None


class Meaning(NamedTuple):
    """The chance that an object of some name is what was asked for, and the chain of facts that says so."""

    chance: float
    facts: tuple[Fact, ...] = ()


class Found(BaseModel, frozen=True):
    """An object that decided a match."""

    id: str
    name: str
    score: float
    box: Box | None


@dataclass(frozen=True, slots=True)
class Claim:
    """Words, with the objects and edges that bear them out."""

    text: str = ""
    objects: tuple[Found, ...] = ()
    facts: tuple[Fact, ...] = ()

    def __and__(self, other: "Claim") -> "Claim":
        return Claim(f"{self.text} {other.text}".strip(), self.objects + other.objects, self.facts + other.facts)

    @staticmethod
    def listing(claims: Sequence["Claim"]) -> "Claim":
        objects, facts = (
            tuple(one for claim in claims for one in getattr(claim, name)) for name in ("objects", "facts")
        )
        return Claim(", ".join(claim.text for claim in claims if claim.text), objects, facts)


class Evidence(BaseModel, frozen=True):
    text: str
    objects: list[str]
    facts: list[Fact]

    def __str__(self) -> str:
        return self.text

    @classmethod
    def of(cls, claims: Sequence[Claim]) -> Self:
        text = "; ".join(dict.fromkeys(claim.text for claim in claims if claim.text)) or "nothing in the graph matches"
        facts = list(dict.fromkeys(fact for claim in claims for fact in claim.facts))
        return cls(text=f"{text[0].upper()}{text[1:]}.", objects=[found.id for found in deciders(claims)], facts=facts)


def deciders(claims: Sequence[Claim]) -> list[Found]:
    """Each object of the claims, once."""
    return list({found.id: found for claim in claims for found in claim.objects}.values())


class Moment(BaseModel, frozen=True):
    """A run of matching frames, in seconds from the start of its clip. ``second`` is that of the best frame."""

    clip: str
    start: float
    end: float
    second: float

    def __str__(self) -> str:
        return f"{clock(self.start)} to {clock(self.end)}"


def clock(seconds: float) -> str:
    """As a player shows it, to a tenth of a second: ``1:07.5``."""
    minutes, tenths = divmod(round(seconds * 10), 600)
    hours, minutes = divmod(minutes, 60)
    return (f"{hours}:{minutes:02}" if hours else str(minutes)) + f":{tenths / 10:04.1f}"


class Match(BaseModel, frozen=True):
    id: str
    path: str
    score: float
    evidence: Evidence
    # The evidence's objects, with their boxes.
    objects: list[Found]
    # The paths of the near copies that were folded into this result.
    copies: list[str] = []
    # Where in its clip a frame's run lies. None for a photo.
    moment: Moment | None = None

    @property
    def name(self) -> str:
        """What commands take for this photo: its path, and for a frame its time too."""
        return f"{self.path}@{self.moment.second:.10g}" if self.moment else self.path


class Chip(NamedTuple):
    """A part of a search's reading, and the search without it."""

    text: str
    without: str


class Results(list[Match]):
    """The matches, best first."""

    # How the search was understood.
    reading = ""
    chips: Sequence[Chip] = ()
    # How many photos match in all, near copies counted apart, and a run of frames as one.
    total = 0
    # A query for the photos whose graph says what was asked, to copy and change. Empty where only vectors decided.
    cypher = ""
    # Photos that would match but for something too small or hidden to judge.
    cannot_tell: Sequence[Match] = ()

    def to_json(self) -> dict[str, Any]:
        lists = {"results": self, "cannot_tell": self.cannot_tell}
        dumped = {name: [match.model_dump(mode="json") for match in matches] for name, matches in lists.items()}
        chips = [chip._asdict() for chip in self.chips]
        return {"reading": self.reading, "chips": chips, "cypher": self.cypher, "total": self.total, **dumped}
