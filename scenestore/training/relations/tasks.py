"""Runs the relations network on files of scenes, with the models and words that the settings name."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from scenestore.boxes import boxes_of
from scenestore.encoders.text import LabelEncoder
from scenestore.errors import InputError
from scenestore.ingest.compose import Composer
from scenestore.ingest.imports import check_size
from scenestore.reasoning.language import Language
from scenestore.reasoning.relate import Relater
from scenestore.scene import Scene
from scenestore.settings import Settings
from scenestore.training.datasets import read_scenes
from scenestore.training.perception import look_at
from scenestore.training.relations.figures import evaluate
from scenestore.vocabulary import read_text


def _relater(settings: Settings, language: Language, prune: bool, knowledge: bool) -> Relater:
    ontology, concepts = language.ontology if prune else None, language.concepts if knowledge else None
    return Relater(LabelEncoder(settings), ontology, settings.relations, language.vocabulary, concepts)


def relate(
    file: Path, settings: Settings, predicates: Path | None, limit: int, prune: bool, knowledge: bool
) -> Iterator[Scene]:
    """The file's scenes, with ranked relations in place of their own."""
    words = [line.strip() for line in read_text(predicates).splitlines() if line.strip()] if predicates else None
    relater = _relater(settings, Language(settings), prune, knowledge)
    for scene in read_scenes(file):
        check_size(scene, settings.max_objects)
        ranked = relater.rank(scene.model_copy(update={"relations": ()}), words, limit)
        yield scene.model_copy(update={"relations": tuple(ranked)})


def evaluate_relations(
    files: Sequence[Path],
    training: Sequence[Path],
    photos: Path | None,
    settings: Settings,
    prune: bool,
    knowledge: bool,
) -> dict[str, Any]:
    language = Language(settings)
    relater = _relater(settings, language, prune, knowledge)
    if photos is None:
        return evaluate(files, training, relater, vocabulary=language.vocabulary)

    names = sorted({scene.path for file in files for scene in read_scenes(file) if (photos / scene.path).is_file()})
    if not names:
        raise InputError(f"None of the scenes' photos is in {photos}. Name the folder that holds them.")
    features = dict(zip(names, look_at([photos / name for name in names], settings), strict=True))
    composer = Composer(settings, language.vocabulary, language.ontology)

    def detect(truth: Scene) -> Scene | None:
        if truth.path not in features:
            return None
        return truth.model_copy(update={"objects": composer.objects(truth, features[truth.path]), "relations": ()})

    def classify(truth: Scene) -> Scene | None:
        if truth.path not in features:
            return None
        named = zip(truth.objects, composer.name.at(boxes_of(truth), features[truth.path]), strict=True)
        objects = tuple(thing.model_copy(update={"name": name, "score": score}) for thing, (name, score) in named)
        return truth.model_copy(update={"objects": objects, "relations": ()})

    return evaluate(files, training, relater, classify=classify, detect=detect, vocabulary=language.vocabulary)
