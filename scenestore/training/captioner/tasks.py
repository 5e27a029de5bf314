"""Reads the captioner's training files, and measures it on files of people's captions."""

from collections.abc import Callable, Collection, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from scenestore.errors import InputError
from scenestore.reasoning.captions.mentions import Mentions
from scenestore.reasoning.captions.outline import Outline
from scenestore.reasoning.language import Language
from scenestore.scene import Scene
from scenestore.training.captioner.examples import Captioned, Material, read_caption
from scenestore.training.captioner.figures import Truth, chair, cider, list_of_names, nearest_caption
from scenestore.training.captioner.voices import detail
from scenestore.training.lines import parse_lines, read_lines, read_records

Method = Callable[[Scene], str]


def read_material(
    files: Sequence[Path],
    phrases: Sequence[Path],
    detected: Sequence[Path],
    language: Language,
    excluded: Collection[str] = (),
) -> Material:
    mentions, ontology = Mentions(language.vocabulary), language.ontology
    photos = [
        Captioned(Outline.of(ontology.prepare(scene), mentions), [read_caption(one, mentions, ontology) for one in own])
        for scene, own in _captioned_scenes(files, excluded)
    ]
    if not any(photo.outline.nodes and any(reading.things for reading in photo.readings) for photo in photos):
        raise InputError(f"No caption in {files[0]} names a thing. Give scenes with objects and English captions.")
    records = (record for path in phrases for record in read_records(path) if record.get("source") not in excluded)
    details = [detail(one, ontology) for one in records if one.get("graph") and one.get("split", "train") == "train"]
    outlines = [Outline.of(scene, mentions) for path in detected for scene, _ in read_lines(path)]
    return Material(photos, list(filter(None, details)), [outline for outline in outlines if outline.nodes])


def baselines(training: Sequence[Path], excluded: Collection[str], mentions: Mentions) -> dict[str, Method]:
    methods: dict[str, Method] = {"list of names": lambda scene: list_of_names(scene, mentions)}
    if scenes := _captioned_scenes(training, excluded):
        methods["nearest scene"] = nearest_caption(scenes, mentions)
    return methods


def read_captions(path: Path, excluded: Collection[str] = ()) -> dict[str, list[str]]:
    """The captions of each image, from lines of ``image`` and ``captions``."""

    def captioned(line: dict[str, Any]) -> tuple[str, list[str]] | None:
        return None if line.get("source") in excluded else (str(line["image"]), _captions(line, path))

    lines = parse_lines(path, captioned, "a JSON object with an 'image' and a list of texts as its 'captions'")
    if not (found := dict(filter(None, lines))):
        raise InputError(f"No photo is left in {path}. Give lines whose source is not excluded.")
    return found


def measure(
    said: Mapping[str, Mapping[str, str]], written: Mapping[str, Sequence[str]], boxes: Path | None, mentions: Mentions
) -> dict[str, dict[str, float]]:
    """The figures of each method in ``said``, on the photos of ``written``. CHAIR needs the labels in ``boxes``."""
    labels = {scene.path: {thing.name for thing in scene.objects} for scene, _ in (read_lines(boxes) if boxes else ())}
    truths = [Truth(captions, labels.get(image, ())) for image, captions in written.items()]
    figures = {}
    for method, captions in said.items():
        texts = [captions[image] for image in written]
        scores = np.array(cider(texts, truths))
        figures[method] = {"CIDEr": float(scores.mean()), "error": float(scores.std() / len(scores) ** 0.5)}
        if labels:
            figures[method] |= chair(texts, truths, set[str]().union(*labels.values()), mentions)
    return figures


def _captioned_scenes(files: Sequence[Path], excluded: Collection[str]) -> list[tuple[Scene, list[str]]]:
    lines = ((path, scene, line) for path in files for scene, line in read_lines(path))
    return [(scene, _captions(line, path)) for path, scene, line in lines if line.get("source") not in excluded]


def _captions(line: Mapping[str, Any], path: Path) -> list[str]:
    captions = line.get("captions")
    if not (isinstance(captions, list) and captions and all(isinstance(text, str) for text in captions)):
        raise InputError(f"{path}: {line.get('image')} has no captions. Give each line a list of texts as 'captions'.")
    return captions
