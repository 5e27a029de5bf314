"""Trains and measures the ``context`` network on files, with the models and words that the settings name."""

from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

from scenestore.encoders.text import LabelEncoder
from scenestore.errors import InputError
from scenestore.ingest.compose import Composer
from scenestore.reasoning.context import Context
from scenestore.reasoning.language import Language
from scenestore.scene import Scene
from scenestore.settings import Settings
from scenestore.store.writing import Sighting
from scenestore.training.checkpoints import check_run
from scenestore.training.context.examples import Labels, Photo
from scenestore.training.context.figures import measure
from scenestore.training.context.train import train_context
from scenestore.training.lines import sourced_scenes
from scenestore.training.perception import look_at


def train(
    files: Sequence[Path],
    folder: Path,
    output: Path,
    settings: Settings,
    excluded: Collection[str],
    epochs: int,
    seed: int,
    report: Callable[[str], None],
) -> None:
    """``folder`` holds ``photos/``, fully labelled ``boxes.jsonl`` and partly labelled ``scenes.jsonl``."""
    check_run(output, epochs, seed)
    language, scenes = Language(settings), _scenes(files, excluded)
    labelled = [_scenes([folder / name], excluded) for name in ("boxes.jsonl", "scenes.jsonl")]
    report(f"Looking at {sum(map(len, labelled)):,} photos")
    complete, partial = _seen(labelled, folder / "photos", settings, language)
    train_context(
        scenes,
        complete,
        partial,
        output,
        embed=LabelEncoder(settings),
        vocabulary=language.vocabulary,
        epochs=epochs,
        seed=seed,
        report=report,
    )


def evaluate(
    files: Sequence[Path], photos: Path, training: Sequence[Path], settings: Settings, excluded: Collection[str]
) -> dict[str, Any]:
    """The figures of each file. ``excluded`` sources are left out of ``training``, which gives the baseline."""
    language, labelled = Language(settings), [_scenes([file], ()) for file in files]
    context = Context(LabelEncoder(settings), language.vocabulary, settings.context)
    counts = Labels(_scenes(training, excluded), context.words) if training else None
    seen = _seen(labelled, photos, settings, language)
    return {str(file): measure(own, context, counts) for file, own in zip(files, seen, strict=True)}


def _scenes(files: Sequence[Path], excluded: Collection[str]) -> list[tuple[str, Scene]]:
    scenes = [(source, scene) for source, scene in sourced_scenes(files) if source not in excluded]
    if not scenes:
        raise InputError(f"No scene is left in {', '.join(map(str, files))}. Give scenes whose source is not excluded.")
    return scenes


def _seen(
    groups: Sequence[Sequence[tuple[str, Scene]]], folder: Path, settings: Settings, language: Language
) -> Iterator[list[Photo]]:
    """Each group's photos, with the scenes that ingest would make of them."""
    compose = Composer(settings, language.vocabulary, language.ontology)
    looks = iter(look_at([folder / truth.path for group in groups for _, truth in group], settings))
    for group in groups:
        photos = []
        for source, truth in group:
            features = next(looks)
            scene = compose(truth, Sighting(features.to_bytes(), settings.models, settings.tiles, "")).scene
            objects = tuple(thing for thing in scene.objects if thing.origin == "seen")
            seen = scene.model_copy(update={"objects": objects, "relations": ()})
            photos.append(Photo(source, truth, seen, compose.name.lexicon.photo_fits(features.photo)))
        yield photos
