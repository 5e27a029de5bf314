"""The program that turns one tower into an OpenVINO graph. ``Tower.exported`` runs it."""

import ast
import shutil
import sys
from pathlib import Path

import torch
import transformers
from safetensors.numpy import load_file

from scenestore.encoders import towers
from scenestore.encoders.openvino import ov
from scenestore.encoders.quantise import quantise


def export(
    name: str,
    weights: str,
    shape: tuple[int, ...],
    free_axes: tuple[int, ...],
    reads_pixels: bool,
    folder: str,
    ranges: str | None,
) -> None:
    unfinished = Path(folder + ".part")
    shutil.rmtree(unfinished, ignore_errors=True)
    unfinished.mkdir()
    example = torch.ones(shape, dtype=torch.uint8 if reads_pixels else torch.int64)
    free = dict.fromkeys(free_axes, torch.export.Dim.AUTO)
    graph = ov.convert_model(torch.export.export(towers.build(name, weights), (example,), dynamic_shapes=(free,)))
    graph.reshape([-1 if axis in free else size for axis, size in enumerate(shape)])
    if ranges:
        quantise(graph, load_file(ranges))
    ov.save_model(graph, unfinished / "graph.xml", compress_to_fp16=not reads_pixels)
    if (pieces := Path(weights, "tokenizer.model")).exists():
        shutil.copyfile(pieces, unfinished / pieces.name)
    elif not reads_pixels:
        transformers.AutoTokenizer.from_pretrained(weights).backend_tokenizer.save(str(unfinished / "tokenizer.json"))
    shutil.copyfile(Path(weights, "config.json"), unfinished / "config.json")
    unfinished.rename(folder)


if __name__ == "__main__":
    export(*ast.literal_eval(sys.stdin.buffer.read().decode()))
