"""What the image models saw in a photo. A scene is composed from this alone, so it is kept beside the scene."""

import json
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np
import safetensors.numpy
from numpy.typing import NDArray

if TYPE_CHECKING:
    from torch import Tensor

Floats = NDArray[np.floating[Any]]
Array = TypeVar("Array", Floats, "Tensor")


@dataclass(frozen=True)
class Features:
    # The whole photo's unit vector.
    photo: Floats
    # The common detector's guesses, one a row; a box that may be either of two things has two rows.
    names: list[str]
    boxes: Floats
    scores: Floats
    colours: Floats
    # The open detector's regions, which have no names yet: see ``towers.OpenDetector``.
    regions: Floats
    region_boxes: Floats
    region_colours: Floats

    def to_bytes(self) -> bytes:
        embeddings = self.regions[:, :-2]
        steps = np.abs(embeddings).max(axis=1, keepdims=True).clip(1e-6) / 127
        tensors = {
            **{name: getattr(self, name).astype(np.float16) for name in _HALF},
            "names": np.frombuffer(json.dumps(self.names).encode(), np.uint8),
            "embeddings": (embeddings / steps).round().astype(np.int8),
            "factors": np.hstack([steps, self.regions[:, -2:]]),
        }
        return safetensors.numpy.save({name: np.ascontiguousarray(array) for name, array in tensors.items()})

    @classmethod
    def from_bytes(cls, data: bytes) -> Self:
        tensors = safetensors.numpy.load(data)
        factors = tensors["factors"]
        return cls(
            **{name: tensors[name].astype(np.float32) for name in _HALF},
            names=json.loads(tensors["names"].tobytes()),
            regions=np.hstack([tensors["embeddings"] * factors[:, :1], factors[:, 1:]]),
        )


def region_logits(regions: Array, words: Array) -> Array:
    """OWL-ViT's logit for each region and word."""
    return (regions[..., :-2] @ words.T + regions[..., -2:-1]) * regions[..., -1:]


_HALF = ("photo", "boxes", "scores", "colours", "region_boxes", "region_colours")
