"""Fits all that perception ships with: int8 ranges, word vectors, calibrated scores and attributes."""

import hashlib
import json
import random
from collections import Counter
from collections.abc import Callable, Collection, Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
from PIL import Image
from safetensors.numpy import save

from scenestore.encoders.models import RANGES
from scenestore.encoders.openvino import ov
from scenestore.encoders.quantise import measure_ranges
from scenestore.encoders.text import SHIPPED, LabelEncoder, PhotoTextEncoder, RegionTextEncoder, photo_prompt
from scenestore.encoders.vision import fit, image_towers
from scenestore.errors import InputError
from scenestore.features import Features, Floats
from scenestore.ingest.attributes import Describer, attribute_phrases, groups
from scenestore.ingest.compose import PERCEPTION, depiction_prompts
from scenestore.ingest.decode import decode
from scenestore.ingest.lexicon import Lexicon
from scenestore.ingest.naming import Namer
from scenestore.ingest.perceive import DECODED_SIDE, Perceiver
from scenestore.paths import written_whole
from scenestore.reasoning.ends import starter_traits, starter_wordings
from scenestore.reasoning.situations import situation_prompt
from scenestore.scene import Scene
from scenestore.settings import Settings
from scenestore.store.knowledge import starter_facts
from scenestore.training.calibration import Example, fit_attributes, fit_scores
from scenestore.training.lines import read_lines
from scenestore.vocabulary import attribute_spellings, shipped, split_words

RANGE_PHOTOS = 32


def train_perception(
    folder: Path, settings: Settings, exclude_sources: Collection[str], report: Callable[[str], None]
) -> None:
    """Rewrite the package's perception files from a folder of ``photos/`` and scene lines.

    ``boxes.jsonl`` labels every instance of its classes; ``scenes.jsonl`` labels some things of any
    class, with attributes; ``graphs.jsonl.gz`` has no photos and gives counts of words.
    """
    boxes, scenes, graphs = (
        [
            _without_crowds(scene, line)
            for scene, line in read_lines(folder / name)
            if line.get("source") not in exclude_sources
        ]
        for name in ("boxes.jsonl", "scenes.jsonl", "graphs.jsonl.gz")
    )
    if not (boxes and scenes):
        raise InputError(f"{folder} needs scenes in both boxes.jsonl and scenes.jsonl.")
    photos = [folder / "photos" / scene.path for scene in (*boxes, *scenes)]
    if not RANGES.exists():
        report("Measuring activation ranges")
        _write_ranges(random.Random(0).sample(photos, min(RANGE_PHOTOS, len(photos))), settings)
    report(f"Looking at {len(photos):,} photos")
    features = look_at(photos, settings)
    report("Encoding the shipped words")
    write_text_vectors(settings)
    region_text, photo_text = RegionTextEncoder(settings), PhotoTextEncoder(settings)

    report("Fitting scores and attributes")
    examples = [
        Example(scene, seen, index < len(boxes))
        for index, (scene, seen) in enumerate(zip(boxes + scenes, features, strict=True))
    ]
    weights = {
        f"centre.{photo_text.key('')}": np.mean([seen.photo for seen in features], axis=0),
        f"centre.{region_text.key('')}": np.mean([seen.regions[:, :-2].mean(axis=0) for seen in features], axis=0),
    }
    counts, common_classes = _counts(graphs), sorted({thing.name for scene in boxes for thing in scene.objects})
    namer = Namer(Lexicon(shipped(), region_text, photo_text, weights, counts, common_classes), weights)
    weights |= fit_scores(namer, examples, report)
    weights |= fit_attributes(namer, Describer(shipped(), region_text, photo_text, weights, counts), examples, report)
    tables = json.dumps({"counts": counts, "common_classes": common_classes})
    PERCEPTION.write_bytes(
        save({name: np.ascontiguousarray(array) for name, array in weights.items()}, {"tables": tables})
    )


def look_at(photos: Sequence[Path], settings: Settings) -> list[Features]:
    """The photos' features. They are kept in the cache, so a run that was stopped goes on."""
    version = repr([tower.exported(settings.cache).name for tower in image_towers(settings)]) + str(settings.tiles)
    folder = settings.cache / "features"
    folder.mkdir(parents=True, exist_ok=True)
    perceive = Perceiver(settings)

    def features(photo: Path) -> Features:
        kept = folder / hashlib.sha256(version.encode() + photo.read_bytes()).hexdigest()[:32]
        if not kept.exists():
            with written_whole(kept) as unfinished:
                unfinished.write_bytes(perceive([_picture(photo, settings)])[0].to_bytes())
        return Features.from_bytes(kept.read_bytes())

    if missing := next((photo for photo in photos if not photo.is_file()), None):
        raise InputError(f"A scene names the photo {missing}, which does not exist.")
    with ThreadPoolExecutor(perceive.vision.lanes) as lanes:
        found = dict(zip(dict.fromkeys(photos), lanes.map(features, dict.fromkeys(photos)), strict=True))
    return [found[photo] for photo in photos]


def _picture(photo: Path, settings: Settings) -> Image.Image:
    with photo.open("rb") as file:
        return decode(file, longest=DECODED_SIDE, max_megapixels=settings.max_megapixels).pixels


def _without_crowds(scene: Scene, line: dict[str, list[dict[str, object]]]) -> Scene:
    single = tuple(thing for thing, given in zip(scene.objects, line["objects"], strict=True) if not given.get("crowd"))
    return scene.model_copy(update={"objects": single, "relations": ()})


def _write_ranges(photos: Sequence[Path], settings: Settings) -> None:
    pictures = [_picture(photo, settings) for photo in photos]
    ranges: dict[str, Floats] = {}
    for tower, *inputs in zip(image_towers(settings), *map(fit, pictures), strict=True):
        graph = ov.Core().read_model(tower.exported(settings.cache, quantised=False) / "graph.xml")
        ranges |= measure_ranges(graph, (pixels[None] for pixels in inputs))
    RANGES.write_bytes(save(ranges))


def write_text_vectors(settings: Settings) -> None:
    """Rewrite the package's vectors of its words, of the starter graph's situations, and of its concepts."""
    region_text, photo_text, label_text = (
        RegionTextEncoder(settings),
        PhotoTextEncoder(settings),
        LabelEncoder(settings),
    )
    phrases = [*shipped().phrases().values()]
    phrases += [phrase for group in groups() for kind in group.kinds for phrase in attribute_phrases(group, kind)]
    texts = [*map(photo_prompt, phrases), *(prompt for _, prompts in depiction_prompts() for prompt in prompts)]
    pairs = [(fact.head, fact.tail) for fact in starter_facts() if fact.relation == "DISTINCT_FROM"]
    texts += [situation_prompt(name) for pair in pairs for name in pair]
    edges = [*starter_traits(shipped()), *starter_wordings()]
    labels = sorted({text for edge in edges for text in (edge.head, edge.tail, *split_words(edge.tail))})
    vectors = {
        encoder.key(text): vector.astype(np.float16)
        for encoder, own in ((region_text, phrases), (photo_text, texts), (label_text, labels))
        for text, vector in zip(own, encoder(own), strict=True)
    }
    SHIPPED.write_bytes(save(vectors))


def _counts(graphs: Iterable[Scene]) -> dict[str, int]:
    vocabulary, counts = shipped(), Counter[str]()
    for thing in (thing for scene in graphs for thing in scene.objects):
        if name := vocabulary.find(thing.name):
            counts[name] += 1
            values = {attribute_spellings().get(label.name) for label in thing.attributes} - {None}
            counts.update(f"{value} {word}" for value in values for word in (name, *vocabulary.ancestors(name)))
    return dict(sorted(counts.items()))
