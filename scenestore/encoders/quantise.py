"""Turns an OpenVINO graph into int8, from ranges of its activations that were measured once.

The ranges ship with the package, so a scene never depends on which photos came first. They are
keyed by a digest of each layer's weights, so a model that has none stays in float.
"""

import hashlib
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scenestore.encoders.openvino import ops, ov
from scenestore.features import Floats

# Without VNNI, x86 adds pairs of 8-bit products in 16 bits. Tokens fill their range, so their weights get 7 bits;
# what a ReLU gives is mostly small, and does not overflow.
PRODUCT_LEVELS, CONVOLUTION_LEVELS = 63, 127
# The share of a channel's spread that moves from activations into weights (SmoothQuant, Xiao et al. 2023).
SMOOTHING = 0.4
# Linear layers with fewer tokens or outputs than this are heads and decoders: cheap, sensitive, and left in float.
SMALLEST = 128


@dataclass
class _Layer:
    node: Any
    # One row an output channel.
    weights: Floats

    @property
    def is_convolution(self) -> bool:
        return self.weights.ndim == 4

    @property
    def key(self) -> str:
        # Counts of signs are the same whether or not the exporter folded a batch norm into the weights.
        balance = np.abs(np.sign(self.weights).reshape(len(self.weights), -1).sum(axis=1, dtype=np.int32))
        return hashlib.sha256(balance.tobytes()).hexdigest()[:16]


def _layers(graph: Any) -> list[_Layer]:
    found = []
    for node in graph.get_ordered_ops():
        kind = node.get_type_name()
        if kind not in ("Convolution", "MatMul") or node.input_value(1).get_node().get_type_name() != "Constant":
            continue
        weights = node.input_value(1).get_node().data
        if kind == "Convolution":
            # Rounding the filters that read the pixels costs as much accuracy as rounding all the others.
            found += [_Layer(node, weights)] * (weights.shape[1] > 3)
            continue
        shape = list(node.get_output_partial_shape(0))
        # With a varying number of tokens, turning them for the convolution costs more than int8 saves.
        is_large = all(size.is_static and size.get_length() >= SMALLEST for size in shape[1:])
        if len(shape) == 3 and is_large and not node.get_transpose_a():
            found.append(_Layer(node, weights if node.get_transpose_b() else weights.T))
    return found


def measure_ranges(graph: Any, inputs: Iterable[NDArray[np.uint8]]) -> dict[str, Floats]:
    """For each layer, the lowest, highest and mean value of each input channel: ``[3, channels]``."""
    layers, probes = _layers(graph), []
    for layer in layers:
        source, axes = layer.node.input_value(0), [0, 2, 3] if layer.is_convolution else [0, 1]
        probes += [ops.reduce_min(source, axes), ops.reduce_max(source, axes), ops.reduce_mean(source, axes)]
    probe = ov.compile_model(ov.Model(probes, graph.get_parameters()), "CPU", {"INFERENCE_PRECISION_HINT": "f32"})
    seen = [np.stack(values) for values in zip(*(probe([pixels]).to_tuple() for pixels in inputs), strict=True)]
    return {
        layer.key: np.stack([np.quantile(low, 0.1, axis=0), np.quantile(high, 0.9, axis=0), mean.mean(axis=0)]).astype(
            np.float16
        )
        for layer, low, high, mean in zip(layers, seen[::3], seen[1::3], seen[2::3], strict=True)
    }


def quantise(graph: Any, ranges: Mapping[str, Floats]) -> None:
    """Turn each layer that has ranges into int8, in place."""
    by_input: dict[tuple[str, int], list[_Layer]] = {}
    for layer in _layers(graph):
        if layer.key in ranges:
            source = layer.node.input_value(0)
            by_input.setdefault((source.get_node().get_name(), source.get_index()), []).append(layer)
    for layers in by_input.values():
        limits = ranges[layers[0].key].astype(np.float32)
        (_quantise_convolutions if layers[0].is_convolution else _quantise_products)(layers, limits)
    graph.validate_nodes_and_infer_types()


def shrink_weights(graph: Any) -> None:
    """Keep the linear layers' weights in int8, and compute in float.

    For a few tokens the time goes into reading the weights, and this needs no ranges.
    """
    for node in graph.get_ordered_ops():
        if node.get_type_name() == "MatMul" and node.input_value(1).get_node().get_type_name() == "Constant":
            weights = node.input_value(1).get_node().data
            node.input(1).replace_source_output(_in_steps(weights, 127, 1 if node.get_transpose_b() else 0)[0])
    graph.validate_nodes_and_infer_types()


def _in_steps(weights: Floats, levels: int, inputs: int | tuple[int, ...]) -> tuple[Any, Floats]:
    """The weights rounded, with a step for each output: as a node that holds int8, and as an array."""
    steps = np.abs(weights).max(axis=inputs, keepdims=True).clip(1e-8) / levels
    whole = np.ascontiguousarray((weights / steps).round(), dtype=np.int8)
    return ops.multiply(ops.convert(ops.constant(whole), "f32"), ops.constant(steps)).output(0), whole * steps


def _rounded(source: Any, low: float, high: float) -> Any:
    step = (high - min(low, 0)) / 255
    low = round(min(low, 0) / step) * step
    bounds = [ops.constant(np.float32(bound)) for bound in (low, low + 255 * step)]
    return ops.fake_quantize(source, *bounds, *bounds, 256).output(0)


def _whole_weights(weights: Floats, levels: int, mean: Floats) -> tuple[Any, Floats]:
    """The rounded weights, and what rounding takes from each output for the mean input."""
    node, rounded = _in_steps(weights, levels, (1, 2, 3))
    return node, (weights - rounded).sum(axis=(2, 3)) @ mean


def _quantise_convolutions(layers: list[_Layer], limits: Floats) -> None:
    source = layers[0].node.input_value(0)
    # A residual branch reads the rounded tensor too, so that the whole block stays in int8.
    readers = list(source.get_target_inputs())
    rounded = _rounded(source, float(limits.min()), float(limits.max()))
    for reader in readers:
        reader.replace_source_output(rounded)
    for layer in layers:
        weights, lost = _whole_weights(layer.weights, CONVOLUTION_LEVELS, limits[2])
        layer.node.input(1).replace_source_output(weights)
        readers = list(layer.node.output(0).get_target_inputs())
        corrected = ops.add(layer.node, ops.constant(lost.reshape(1, -1, 1, 1)))
        for reader in readers:
            reader.replace_source_output(corrected.output(0))


def _quantise_products(layers: list[_Layer], limits: Floats) -> None:
    """Quantise the linear layers that read one tensor of tokens."""
    heaviest = np.max([np.abs(layer.weights).max(axis=0) for layer in layers], axis=0)
    spread = np.abs(limits[:2]).max(axis=0).clip(1e-3) ** SMOOTHING / heaviest.clip(1e-4) ** (1 - SMOOTHING)
    tokens = ops.multiply(layers[0].node.input_value(0), ops.constant(1 / spread))
    # A few tokens of a vision transformer are far larger than the rest, so each gets a scale of its own.
    sizes = ops.maximum(ops.reduce_max(ops.absolute(tokens), [2], True), np.float32(1e-6))
    tokens = ops.multiply(tokens, ops.divide(np.float32(1), sizes))
    # As 1x1 convolutions: on AVX2, OpenVINO's int8 matrix product is no faster than float, and these are twice as fast.
    rounded = _rounded(ops.transpose(ops.unsqueeze(tokens, 1), [0, 3, 1, 2]), -1, 1)
    for layer in layers:
        weights, lost = _whole_weights((layer.weights * spread)[:, :, None, None], PRODUCT_LEVELS, limits[2] / spread)
        product = ops.convolution(rounded, weights, [1, 1], [0, 0], [0, 0], [1, 1])
        product = ops.multiply(ops.squeeze(ops.transpose(product, [0, 2, 3, 1]), 1), sizes)
        layer.node.output(0).replace(ops.add(product, ops.constant(lost)).output(0))
