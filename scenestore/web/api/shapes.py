"""Parameters and answers that several routes share."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, Field

from scenestore.library import MOST_RESULTS
from scenestore.reasoning.evidence import Match
from scenestore.scene import LIKELY

PhotoId = Annotated[str, Field(pattern="^[0-9a-f]+$", max_length=64)]
Offset = Annotated[int, Field(ge=0, lt=2**31)]
Likeness = Literal["look", "graph"]


class Photo(BaseModel):
    id: PhotoId


class Page(BaseModel):
    limit: int = Field(100, ge=1, le=MOST_RESULTS)
    offset: Offset = 0


class Listing(BaseModel):
    limit: int = Field(50, ge=1, le=MOST_RESULTS)
    min_score: float = Field(LIKELY, ge=0, le=1)
    fold: bool = Field(True, description="List near copies as one result.")


class Chip(BaseModel):
    text: str
    without: str = Field(description="The search without this part.")


class Matches(BaseModel):
    reading: str
    chips: list[Chip]
    cypher: str
    total: int = Field(description="The photos that score enough, near copies included, and the runs of frames.")
    results: list[Match]
    cannot_tell: list[Match]


def file_of(*types: str) -> dict[str, Any]:
    """How OpenAPI describes a body that is no JSON."""
    return {"content": {name: {"schema": {"type": "string", "format": "binary"}} for name in types}}
