"""What a search returns."""

from typing import Any

from pydantic import BaseModel

from scenestore.scene import Box


class Fact(BaseModel, frozen=True):
    """An edge of the graph."""

    subject: str
    relation: str
    object: str
    # None for a position, which comes from the boxes.
    key: str | None


class Found(BaseModel, frozen=True):
    """An object that decided a match."""

    id: str
    name: str
    score: float
    box: Box | None


class Evidence(BaseModel, frozen=True):
    text: str
    objects: list[str]
    facts: list[Fact]

    def __str__(self) -> str:
        return self.text


class Match(BaseModel, frozen=True):
    id: str
    path: str
    score: float
    evidence: Evidence
    # The evidence's objects, with their boxes.
    objects: list[Found]


class Results(list[Match]):
    """The matches, best first, and ``reading``: how the search was understood."""

    reading = ""

    def to_json(self) -> dict[str, Any]:
        return {"reading": self.reading, "results": [match.model_dump(mode="json") for match in self]}
