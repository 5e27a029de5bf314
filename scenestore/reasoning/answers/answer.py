"""What a question gets."""

from collections.abc import Sequence
from typing import Literal, Self

from pydantic import BaseModel

from scenestore.reasoning.answers.guess import Guess
from scenestore.reasoning.evidence import Evidence, Found, Match, deciders

CANNOT_TELL = "cannot tell"


class Answer(BaseModel, frozen=True):
    # The best guess, even when it is not ``sure``.
    answer: str
    sure: bool
    confidence: float
    # "graph" when the evidence gives the answer.
    method: Literal["graph", "model"]
    evidence: Evidence
    # The evidence's objects, with their boxes.
    objects: list[Found]
    # For a question to the archive, some of the photos that bear it out.
    photos: list[Match] = []

    @classmethod
    def of(cls, guess: Guess, sure: bool, by_graph: bool, photos: Sequence[Match] = ()) -> Self:
        return cls(
            answer=guess.answer,
            sure=sure,
            confidence=round(min(max(guess.chance, 0), 1), 3),
            method="graph" if by_graph else "model",
            evidence=Evidence.of([guess.claim]),
            objects=deciders([guess.claim]),
            photos=list(photos),
        )

    def __str__(self) -> str:
        return self.answer if self.sure or self.answer == CANNOT_TELL else f"{CANNOT_TELL} (perhaps: {self.answer})"
