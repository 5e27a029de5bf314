"""Static int8 quantisation of a torch module, in the form that OpenVINO runs as int8 kernels.

Activation ranges are measured once and shipped, so a scene never depends on which photos came
first. They are keyed by a digest of each layer's weights: a model without ranges stays in float.
"""

import hashlib
from collections.abc import Iterable, Iterator

import torch
from torch import Tensor, nn

# Without VNNI, x86 adds pairs of 8-bit products in 16 bits, which overflows at full weight range.
WEIGHT_LEVELS = 63
# How much of a channel's range moves from activations into weights (SmoothQuant, Xiao et al. 2023).
SMOOTHING = 0.6
# The output heads are narrow, cheap and sensitive, so they stay in float.
HEADS = ("head", "bbox_predictor", "class_labels_classifier", "decoder")

Layer = nn.Linear | nn.Conv2d


def _layers(tower: nn.Module) -> Iterator[tuple[str, str, Layer]]:
    for name, layer in list(tower.named_modules()):
        if isinstance(layer, Layer) and not any(head in name for head in HEADS):
            sample = layer.weight.detach().flatten()[:1024].numpy().tobytes()
            yield name, hashlib.sha256(sample).hexdigest()[:16], layer


def measure_ranges(tower: nn.Module, inputs: Iterable[Tensor]) -> dict[str, Tensor]:
    """Each layer's lowest and highest input a channel, ``[inputs, 2, channels]``."""
    seen: dict[str, list[Tensor]] = {}

    def watch(key: str, layer: Layer) -> torch.utils.hooks.RemovableHandle:
        def record(_: nn.Module, arguments: tuple[Tensor]) -> None:
            rows = arguments[0].movedim(1, -1) if isinstance(layer, nn.Conv2d) else arguments[0]
            seen.setdefault(key, []).append(torch.stack(rows.flatten(0, -2).aminmax(dim=0)))

        return layer.register_forward_pre_hook(record)

    hooks = [watch(key, layer) for _, key, layer in _layers(tower)]
    with torch.inference_mode():
        for pixels in inputs:
            tower(pixels)
    for hook in hooks:
        hook.remove()
    return {key: torch.stack(ranges) for key, ranges in seen.items()}


class Rounding(nn.Module):
    """Rounds activations to 256 levels."""

    def __init__(self, low: float, high: float) -> None:
        super().__init__()
        self.step = (high - min(low, 0)) / 255
        self.zero = round(-min(low, 0) / self.step)

    def forward(self, x: Tensor) -> Tensor:
        return torch.fake_quantize_per_tensor_affine(x, self.step, self.zero, 0, 255)
