import json

import pytest

from scenestore.encoders.text import LabelEncoder
from scenestore.errors import InputError
from scenestore.reasoning.ontology import Ontology
from scenestore.reasoning.relate import Relater
from scenestore.settings import Settings
from scenestore.training.relations.figures import evaluate


@pytest.fixture(scope="module")
def relater():
    return Relater(LabelEncoder(Settings()), Ontology.load())


def write(path, *relations):
    boxes = {"man": [0.35, 0.1, 0.6, 0.65], "horse": [0.2, 0.35, 0.85, 0.95], "hat": [0.43, 0.1, 0.53, 0.18]}
    objects = [{"name": name, "box": box} for name, box in boxes.items()]
    line = {"image": "a.jpg", "width": 4, "height": 3, "source": "farm", "objects": objects, "relations": relations}
    path.write_text(json.dumps(line))
    return [path]


@pytest.fixture
def truth(tmp_path):
    return write(tmp_path / "test.jsonl", [0, "riding", 1], [0, "wearing", 2])


def test_every_task_is_measured_beside_the_baseline(relater, truth, tmp_path):
    def hat_is_a_helmet(scene):
        things = (*scene.objects[:2], scene.objects[2].model_copy(update={"name": "helmet"}))
        return scene.model_copy(update={"objects": things, "relations": ()})

    def misses_the_horse(scene):
        return scene.model_copy(update={"objects": scene.objects[::-2], "relations": ()})

    training = write(tmp_path / "train.jsonl", [0, "riding", 1])
    found = evaluate(truth, training, relater, classify=hat_is_a_helmet, detect=misses_the_horse)
    assert json.loads(json.dumps(found)) == found

    def recalls(model):
        return {
            task: [one[model]["constrained"][name] for name in ("R@20", "zR@20")] for task, one in found["farm"].items()
        }

    assert recalls("network") == {"PredCls": [100, 100], "SGCls": [50, 0], "SGDet": [50, 100], "PhrDet": [50, 100]}
    assert recalls("frequency") == {"PredCls": [50, 0], "SGCls": [50, 0], "SGDet": [0, 0], "PhrDet": [0, 0]}


def test_two_labels_on_a_pair_are_found_only_without_the_constraint(relater, tmp_path):
    found = evaluate(write(tmp_path / "test.jsonl", [0, "riding", 1], [0, "on", 1]), [], relater)["farm"]["PredCls"]
    assert [found["network"][key]["R@50"] for key in ("constrained", "unconstrained")] == [50, 100]


def test_what_lacks_training_files_or_photos_is_left_out(relater, truth):
    found = evaluate(truth, [], relater, detect=lambda scene: None)["farm"]
    assert (list(found), list(found["PredCls"])) == (["PredCls"], ["scenes", "relations", "network"])
    assert found["PredCls"]["network"]["constrained"]["zR@50"] is None


def test_a_file_without_relations_is_refused(relater, tmp_path):
    with pytest.raises(InputError, match="No scene has a relation"):
        evaluate(write(tmp_path / "test.jsonl"), [], relater)
