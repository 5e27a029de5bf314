"""Measures layouts on scenes with true boxes: the stated relations that hold, and the overlap with the truth."""

from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from scenestore.boxes import boxes_of, overlaps
from scenestore.features import Floats
from scenestore.painting.facade import Painter
from scenestore.painting.geometry import table
from scenestore.painting.inputs import Spelling
from scenestore.scene import Scene
from scenestore.training.painter.examples import boxed_scenes

BASELINE, TRUTH = "mean box per label", "true boxes"
# Two things of one name are on one box from this IoU up.
SAME_BOX = 0.5


class MeanBoxes:
    """Each name's mean box, and that of all things for a name that is new."""

    def __init__(self, files: Sequence[Path], excluded: Collection[str], spelling: Spelling) -> None:
        boxes: dict[str, list[Any]] = defaultdict(list)
        for _, scene in boxed_scenes(files, excluded):
            for thing in scene.objects:
                boxes[spelling.name(thing.name)].append(thing.box)
        self._spelling, self._means = spelling, {name: np.mean(own, axis=0) for name, own in boxes.items()}
        self._overall = np.average(list(self._means.values()), axis=0, weights=list(map(len, boxes.values())))

    def __call__(self, scene: Scene) -> Floats:
        return np.array([self._means.get(self._spelling.name(thing.name), self._overall) for thing in scene.objects])


def measure(
    files: Sequence[Path], training: Sequence[Path], excluded: Collection[str], painter: Painter
) -> dict[str, Any]:
    """``training``, less its ``excluded`` sources, gives the baseline. Shares are in percent, over all the files."""
    arranger, random = painter.arranger, np.random.default_rng(0)
    baseline = MeanBoxes(training, excluded, arranger.spelling) if training else None
    cases: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    by_predicate: dict[str, dict[str, list[Any]]] = defaultdict(lambda: defaultdict(list))
    scenes = [_shuffled(scene, random) for _, scene in boxed_scenes(files, ())]
    for scene in scenes:
        truths, demands = boxes_of(scene), arranger.demands(scene)
        names = np.array([arranger.spelling.name(thing.name) for thing in scene.objects])
        spatial = [(at, one[1]) for at, one in enumerate(demands.relations) if one[1] not in table()["touching"]]
        methods = {TRUTH: truths} | ({BASELINE: baseline(scene)} if baseline else {}) | _layouts(scene, painter)
        for method, boxes in methods.items():
            met, own = demands.met(boxes), cases[method]
            own["relations"] += [met[at] for at, _ in spatial]
            own["IoU"] += overlaps(boxes, truths).diagonal().tolist()
            own["twins on one box"] += (overlaps(boxes, boxes) >= SAME_BOX)[
                np.triu(names[:, None] == names, 1)
            ].tolist()
            for at, predicate in spatial:
                by_predicate[predicate][method].append(met[at])

    figures = {method: _percents(own) for method, own in cases.items()}
    for method, own in cases.items() if baseline else ():
        figures[method]["times the baseline"] = round(float(np.mean(own["IoU"]) / np.mean(cases[BASELINE]["IoU"])), 3)
    return {
        "scenes": len(scenes),
        "objects": len(cases[TRUTH]["IoU"]),
        "relations": len(cases[TRUTH]["relations"]),
        "methods": figures,
        "predicates": {name: {"count": len(own[TRUTH]), **_percents(own)} for name, own in by_predicate.items()},
    }


def _layouts(scene: Scene, painter: Painter) -> dict[str, Floats]:
    found, size = {}, len(scene.objects)
    for enrich, suffix in ((False, ""), (True, ", enriched")):
        layout = painter.layout(scene, enrich=enrich, keep_boxes=False).scene
        bare = layout.model_copy(
            update={"objects": [thing.model_copy(update={"box": None}) for thing in layout.objects]}
        )
        found[f"network alone{suffix}"] = painter.arranger.propose(bare, 0)[:size]
        found[f"layout{suffix}"] = boxes_of(layout)[:size]
    return found


def _shuffled(scene: Scene, random: np.random.Generator) -> Scene:
    """Labellers list things in an order that tells where they are. All that they list counts as sure."""
    order = random.permutation(len(scene.objects))
    places = order.argsort().tolist()
    objects = tuple(scene.objects[at].model_copy(update={"score": 1.0}) for at in order)
    relations = tuple(one._replace(subject=places[one.subject], object=places[one.object]) for one in scene.relations)
    return scene.model_copy(update={"objects": objects, "relations": relations})


def _percents(cases: dict[str, list[Any]]) -> dict[str, float | None]:
    return {name: round(100 * float(np.mean(own)), 2) if own else None for name, own in cases.items()}
