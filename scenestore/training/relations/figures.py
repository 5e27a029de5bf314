"""Measure the ``relations`` network on labelled scene lines, beside the frequency baseline."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from scenestore.errors import InputError
from scenestore.reasoning.relate import Relater
from scenestore.scene import Scene
from scenestore.training.lines import sourced_scenes
from scenestore.training.relations.frequency import FrequencyBaseline
from scenestore.training.relations.metrics import CUTOFFS, Recall, Task, Triple, triple
from scenestore.vocabulary import Vocabulary, shipped

# From a labelled scene to the objects seen in its photo, or None if it has no photo.
Look = Callable[[Scene], Scene | None]


def evaluate(
    files: Sequence[Path],
    training_files: Sequence[Path],
    relater: Relater,
    *,
    classify: Look | None = None,
    detect: Look | None = None,
    vocabulary: Vocabulary | None = None,
) -> dict[str, Any]:
    """Figures by source, task, model and constraint: ``result["vrd"]["PredCls"]["network"]["constrained"]["R@50"]``.

    ``classify`` names the true boxes and adds SGCls; ``detect`` finds its own and adds SGDet and PhrDet.
    ``training_files`` fit the baseline and say which triples are unseen; without them there is neither.
    """
    vocabulary = vocabulary or shipped()
    tests, training = _by_source(files), _by_source(training_files)
    if not tests:
        raise InputError("No scene has a relation to recall. Evaluate on scene lines with 'relations'.")
    all_training = [scene for scenes in training.values() for scene in scenes]
    known = all_training or [scene for scenes in tests.values() for scene in scenes]
    seen = {triple(scene, relation) for scene in known for relation in scene.relations}
    looks: dict[tuple[Task, ...], Look | None] = {("PredCls",): _given, ("SGCls",): classify}
    looks["SGDet", "PhrDet"] = detect

    result: dict[str, Any] = {}
    for source, scenes in tests.items():
        own_training = training.get(source, [])
        words = sorted({relation.predicate for scene in (*scenes, *own_training) for relation in scene.relations})
        models: dict[str, Relater | FrequencyBaseline] = {"network": relater}
        if all_training:
            models["frequency"] = FrequencyBaseline(own_training or all_training, vocabulary)
        result[source] = {}
        for tasks, look in looks.items():
            if look and (cases := [(truth, found) for truth in scenes if (found := look(truth))]):
                result[source] |= _measure(cases, tasks, models, words, seen, vocabulary)
    return result


def _by_source(files: Sequence[Path]) -> dict[str, list[Scene]]:
    found = defaultdict(list)
    for source, scene in sourced_scenes(files):
        if scene.relations:
            found[source].append(scene)
    return found


def _given(truth: Scene) -> Scene:
    return truth.model_copy(update={"relations": ()})


def _measure(
    cases: list[tuple[Scene, Scene]],
    tasks: tuple[Task, ...],
    models: dict[str, Relater | FrequencyBaseline],
    words: list[str],
    seen: set[Triple],
    vocabulary: Vocabulary,
) -> dict[Task, Any]:
    counts = {"scenes": len(cases), "relations": sum(len(truth.relations) for truth, _ in cases)}
    result: dict[Task, Any] = {task: {**counts, **{name: {} for name in models}} for task in tasks}
    for name, model in models.items():
        for constraint, per_pair in (("constrained", 1), ("unconstrained", len(words))):
            recalls = {task: Recall(task, per_pair == 1, seen, vocabulary) for task in tasks}
            for truth, found in cases:
                relations = tuple(model.rank(found, words, max(CUTOFFS), per_pair))
                for recall in recalls.values():
                    recall.add(truth, found.model_copy(update={"relations": relations}))
            for task, recall in recalls.items():
                result[task][name][constraint] = recall.figures()
    return result
