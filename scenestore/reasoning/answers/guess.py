"""What the ways of answering take and give."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import NamedTuple

from PIL import Image

from scenestore.features import Features
from scenestore.reasoning.evidence import Claim
from scenestore.scene import Scene


@dataclass(frozen=True)
class Photo:
    """A stored photo, as a question or a caption meets it."""

    scene: Scene
    # None for a scene that no model has looked at.
    features: Features | None = None
    # Reads its pixels. None for a scene that was imported without its photo.
    picture: Callable[[], Image.Image] | None = None


class Guess(NamedTuple):
    """A short answer, the chance that it is right, and what in the graph gives it."""

    answer: str
    chance: float
    claim: Claim
