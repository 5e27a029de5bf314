import json

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from scenestore.cli import app
from scenestore.encoders.text import LabelEncoder
from scenestore.errors import InputError
from scenestore.reasoning.context import Context
from scenestore.reasoning.networks.context_graph import Words
from scenestore.scene import Scene, SceneObject
from scenestore.settings import Settings
from scenestore.training.context.examples import Labels, Photo
from scenestore.training.context.figures import mean_average_precision, measure
from scenestore.training.context.train import train_context
from scenestore.vocabulary import shipped

# A made-up world, in which each of these is only ever found with its partner.
PAIRS = [("piano", "banana"), ("zebra", "kettle"), ("boat", "clock")]


@pytest.fixture(scope="module")
def embed():
    return LabelEncoder(Settings())


def scene(*names):
    return Scene(width=1, height=1, objects=[SceneObject(name=name, box=None, score=0.9) for name in names])


SCENES = [("made up", scene(*pair)) for pair in PAIRS * 20]
# The detectors miss the second of a pair every other time.
PHOTOS = [
    Photo("made up", scene(*pair), scene(*pair[:seen]), np.zeros(len(shipped().phrases())))
    for pair in PAIRS * 10
    for seen in (1, 2)
]


def train(output, embed, **settings):
    train_context(SCENES, PHOTOS, PHOTOS, output, embed=embed, vocabulary=shipped(), **settings)


def test_it_learns_what_goes_together_and_is_measured(embed, tmp_path):
    train(tmp_path / "own", embed, epochs=25)
    context = Context(embed, shipped(), tmp_path / "own")
    for seen, missed in PAIRS:
        assert [guess.name for guess in context(scene(seen)) if guess.score >= 0.5] == [missed]

    figures = measure(PHOTOS, context, Labels(SCENES, context.words))
    # Three labels are perfect. For the others, half the photos come first and half tie with all 60.
    assert figures["seen alone"] == pytest.approx(100 * (1 + (1 + 20 / 60) / 2) / 2, abs=0.01)
    for own in figures["methods"].values():
        assert (own["mAP"], own["likely"], own["likely and labelled"]) == (100, 30, 30)
        assert 0 < own["interval"][0] < own["lift"] < own["interval"][1]


def test_a_stopped_run_goes_on_to_the_same_file(two_threads, embed, tmp_path):
    def stop(message):
        if message.startswith("epoch 1"):
            raise KeyboardInterrupt

    said = []
    train(tmp_path / "whole", embed, epochs=2)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "resumed", embed, epochs=2, report=stop)
    train(tmp_path / "resumed", embed, epochs=2, report=said.append)
    assert [message[:7] for message in said[1:]] == ["going o", "epoch 2"]
    assert (tmp_path / "resumed").read_bytes() == (tmp_path / "whole").read_bytes()
    assert {path.name for path in tmp_path.iterdir()} == {"whole", "resumed"}


def test_a_source_says_nothing_of_words_that_it_never_uses():
    words = Words(shipped())
    labels = Labels([("a", scene("dog", "leash")), ("a", scene("dog")), *[("b", scene("dog"))] * 8], words)
    dog, leash = words.index["dog"], words.index["leash"]
    assert labels.rates()[leash] == 0.5
    assert [counts[dog, leash] for counts in labels.meetings()] == [1, 2]
    assert not len(labels.counted(torch.zeros(len(words.names), dtype=torch.bool)).pairs)


def test_scenes_without_a_known_word_are_refused():
    with pytest.raises(InputError, match="names a word of the vocabulary"):
        Labels([("a", scene("zzyzx"))], Words(shipped()))


def test_average_precision_takes_ties_together_and_weighs_photos():
    scores, truths = np.array([[0.9], [0.5], [0], [0]]), np.array([[True], [False], [True], [False]])
    found = mean_average_precision(scores, truths, np.array([[1, 1, 1, 1], [2, 0, 1, 1]]))
    assert found == pytest.approx([100 * (1 + 2 / 4) / 2, 100 * (2 + 3 / 4) / 3])


def test_the_commands_train_and_measure_on_real_photos(samples, tmp_path, monkeypatch):
    def run(*arguments):
        done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
        assert done.exit_code == 0, done.stderr
        return done.stdout

    monkeypatch.chdir(tmp_path)
    (tmp_path / "photos").symlink_to(samples)
    for file, photos in (
        ("boxes", {"chelsea": ["cat"]}),
        ("scenes", {"coffee": ["cup", "saucer"], "chelsea": ["cat"]}),
    ):
        lines = [scene(*names).to_line() | {"image": f"{photo}.png"} for photo, names in photos.items()]
        (tmp_path / f"{file}.jsonl").write_text("\n".join(map(json.dumps, lines)))
    run("train", "context", "scenes.jsonl", "--folder", ".", "--epochs", 1)
    monkeypatch.setenv("SCENESTORE_CONTEXT", "context.safetensors")
    found = json.loads(run("evaluate", "context", "scenes.jsonl", "--photos", "photos", "--json"))["scenes.jsonl"]
    assert (found["photos"], found["labels"], found["methods"]["context"]["mAP"]) == (2, 3, 100)
