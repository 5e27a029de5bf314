import json

import numpy as np
import pytest
import torch

from scenestore.encoders.text import LabelEncoder
from scenestore.errors import InputError, ModelError
from scenestore.painting.inputs import Graphs, Spelling
from scenestore.painting.network import WEIGHTS, Network
from scenestore.reasoning.language import Language
from scenestore.reasoning.networks.painter import PainterNetwork
from scenestore.settings import Settings
from scenestore.training.lines import read_lines
from scenestore.training.painter.examples import Examples, lesson
from scenestore.training.painter.figures import measure
from scenestore.training.painter.train import predict, train_painter

KITE, MAN = [0.1, 0.1, 0.3, 0.3], [0.5, 0.5, 0.7, 1]
LOTS = np.array([0.2, 0.7])


@pytest.fixture
def scenes(tmp_path):
    things = [{"name": "kite", "box": KITE, "attributes": ["red"]}, {"name": "man", "box": MAN}]
    relations = [[0, "over", 1], [0, "to the left of", 1]]
    line = {"image": "a", "width": 4, "height": 3, "objects": things, "relations": relations, "source": "own"}
    (path := tmp_path / "scenes.jsonl").write_text((json.dumps(line) + "\n") * 8)
    return path


@pytest.fixture(scope="module")
def language():
    return Language(Settings())


def without_boxes(path):
    scene = next(read_lines(path))[0]
    return scene.model_copy(update={"objects": [one.model_copy(update={"box": None}) for one in scene.objects]})


def test_a_trained_file_is_used_by_its_setting_and_equal_runs_give_equal_files(scenes, language, tmp_path):
    embed, outputs = LabelEncoder(Settings()), [tmp_path / name for name in "abc"]
    for output, epochs in zip(outputs, (60, 2, 2), strict=True):
        train_painter([scenes], output, embed=embed, language=language, epochs=epochs)
    boxes = Network(Settings(painter=outputs[0]))(without_boxes(scenes), Spelling(language), LOTS)
    assert boxes[:, 1::2] == pytest.approx(np.array([KITE, MAN])[:, 1::2], abs=0.1)
    assert outputs[1].read_bytes() == outputs[2].read_bytes()
    with pytest.raises(InputError, match="No scene is left"):
        train_painter([scenes], outputs[0], embed=embed, language=language, excluded=["own"])
    with pytest.raises(ModelError, match="scenestore train painter"):
        Network(Settings(painter=scenes))


def test_numpy_gives_the_boxes_that_torch_does(scenes, language):
    scene, spelling, words = without_boxes(scenes), Spelling(language), {}
    graphs = Graphs.of(scene, spelling, words)
    expected = predict(PainterNetwork.load(WEIGHTS), torch.tensor(LabelEncoder(Settings())(list(words))), graphs, LOTS)
    assert Network(Settings())(scene, spelling, LOTS) == pytest.approx(expected.numpy(), abs=1e-4)
    assert WEIGHTS.stat().st_size < 2_000_000


def test_a_mirrored_scene_swaps_left_and_right(scenes, language):
    examples = Examples([scenes], (), Spelling(language))
    graphs, truths = lesson(examples.scenes * 8, np.random.default_rng(0))
    subjects, words, objects = graphs.edges[graphs.edges[:, 1] < 2].T
    assert set(words) == {0, 1}
    assert ((truths[subjects, 0] > truths[objects, 0]) == words).all()
    assert examples.scenes[0].boxes == pytest.approx(np.array([KITE, MAN]))


def test_layouts_are_measured_beside_the_baseline_without_seeing_the_true_boxes(scenes, ingested):
    figures = measure([scenes], [scenes], (), ingested.painter)
    methods = figures["methods"]
    assert (figures["scenes"], figures["objects"], figures["relations"]) == (8, 16, 16)
    assert methods["mean box per label"]["IoU"] == methods["true boxes"]["relations"] == 100
    for name in ("layout", "layout, enriched"):
        assert methods[name]["relations"] == 100 and methods[name]["IoU"] < 70
