"""One word's vector is kept with a network's weights, to tell its label model from another of the same width."""

from collections.abc import Callable, Sequence
from pathlib import Path

from scenestore.errors import ModelError
from scenestore.features import Floats

WITNESS = "person"
# A cosine that one model's vectors keep across runtimes and precisions.
SAME_MODEL = 0.95


def check_witness(kept: Floats, embed: Callable[[Sequence[str]], Floats], weights: Path, network: str) -> None:
    witness = embed([WITNESS])[0]
    if witness.shape != kept.shape or witness @ kept < SAME_MODEL:
        raise ModelError(
            f"{weights} was trained with another label model. "
            f"Set SCENESTORE_LABEL_MODEL to that one, or run: scenestore train {network}"
        )
