"""A question about a photo, as the walker's reader understands it."""

from collections.abc import Mapping
from typing import NamedTuple

from scenestore.features import Floats
from scenestore.reasoning.chances import sigmoid, softmax
from scenestore.reasoning.networks.trails import KINDS, read
from scenestore.reasoning.walks.words import content

# Longer than any question that it learned from, and within what the label model reads.
MOST_WORDS = 40


class Asking(NamedTuple):
    words: list[str]
    kinds: dict[str, float]
    steps: Floats
    # The chance that the answer is at the far end of a fact, and not a thing in the photo.
    far: float
    roles: Floats  # [words, ROLES]

    def part(self, role: int) -> list[str]:
        """The words of one role."""
        return [word for word, own in zip(self.words, self.roles.argmax(axis=1), strict=True) if own == role]

    def places(self) -> list[int]:
        """Where its words outside the frame are."""
        kept = set(content(" ".join(self.words)))
        return [place for place, word in enumerate(self.words) if word in kept]


def understand(weights: Mapping[str, Floats], words: list[str], vectors: Floats) -> Asking:
    """``vectors`` are the words' own, in their context."""
    kinds, steps, far, roles = read(weights, vectors)
    chances = dict(zip(KINDS, softmax(kinds).tolist(), strict=True))
    return Asking(words, chances, softmax(steps), float(sigmoid(far)), softmax(roles))
