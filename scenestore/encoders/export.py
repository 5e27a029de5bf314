"""The program that turns one tower into an OpenVINO graph. ``Tower.exported`` runs it."""

import ast
import shutil
import sys
from pathlib import Path

import torch
import transformers
from safetensors.numpy import load_file

from scenestore.encoders.models import Tower
from scenestore.encoders.openvino import ov
from scenestore.encoders.quantise import quantise, shrink_weights


def export(tower: Tower, folder: str, ranges: str | None) -> None:
    unfinished, weights, reads_pixels = Path(folder + ".part"), tower.download(), tower.reads_pixels
    shutil.rmtree(unfinished, ignore_errors=True)
    unfinished.mkdir()
    inputs = [(tower.shape, tower.free_axes), *tower.further_inputs]
    first = torch.ones(tower.shape, dtype=torch.uint8 if reads_pixels else torch.int64)
    examples = (first, *(torch.ones(shape) for shape, _ in tower.further_inputs))
    free_axes = tuple(dict.fromkeys(free, torch.export.Dim.AUTO) for _, free in inputs)
    graph = ov.convert_model(torch.export.export(tower.build(), examples, dynamic_shapes=free_axes))
    shapes = ([-1 if axis in free else size for axis, size in enumerate(shape)] for shape, free in inputs)
    graph.reshape(dict(enumerate(shapes)))
    if ranges:
        quantise(graph, load_file(ranges))
    if tower.byte_weights:
        shrink_weights(graph)
    ov.save_model(graph, unfinished / "graph.xml", compress_to_fp16=not reads_pixels)
    if (pieces := Path(weights, "tokenizer.model")).exists():
        shutil.copyfile(pieces, unfinished / pieces.name)
    elif not reads_pixels:
        transformers.AutoTokenizer.from_pretrained(weights).backend_tokenizer.save(str(unfinished / "tokenizer.json"))
    shutil.copyfile(Path(weights, "config.json"), unfinished / "config.json")
    unfinished.rename(folder)


if __name__ == "__main__":
    fields, *places = ast.literal_eval(sys.stdin.buffer.read().decode())
    export(Tower(**fields), *places)
