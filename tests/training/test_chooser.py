import json
import random

import numpy as np
import pytest
import torch
from typer.testing import CliRunner

from scenestore.cli import app
from scenestore.errors import InputError
from scenestore.reasoning.answers.choice_graph import ChoiceGraphs
from scenestore.reasoning.concepts import Concepts
from scenestore.reasoning.networks.chooser import SHIPPED, ChooserNetwork
from scenestore.scene import Scene, SceneObject
from scenestore.settings import Settings
from scenestore.training.chooser.lessons import BLANK, with_captions
from scenestore.training.chooser.questions import Question, read_questions, with_choices
from scenestore.training.chooser.trials import Trial, fit_blends
from scenestore.vocabulary import shipped

ANIMALS = ["cat", "dog", "horse", "zebra"]


def write(path, lines):
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return str(path)


def run(*arguments, **env):
    done = CliRunner().invoke(app, [*map(str, arguments), "--json"], env=env, catch_exceptions=False)
    return json.loads(done.stdout)


def test_a_trained_network_beats_its_blind_self_and_can_be_evaluated(ingested, scene_file, tmp_path):
    shown = {f"photo{number}": ANIMALS[number % 4] for number in range(160)}
    scenes = scene_file(**{image: ([animal, "red ball"], [[0, "near", 1]]) for image, animal in shown.items()})
    asked = {"question": "What animal is this?", "choices": ANIMALS}
    lines = [{**asked, "image": image, "correct_choice": ANIMALS.index(animal)} for image, animal in shown.items()]
    lessons, stored = (
        write(tmp_path / "a.jsonl", lines),
        write(tmp_path / "b.jsonl", [{**asked, "image": "chelsea.png"}]),
    )
    output, home = tmp_path / "own.safetensors", ("--home", ingested.settings.home)
    held = run("train", "chooser", lessons, "--scenes", scenes, "--blend", stored, "-o", output, *home)["questions"]
    assert held["graph"] > 90 > 50 > held["no graph"]
    assert len(ChooserNetwork.load(output).settings["blends"]["graph look pixels"]) == 3
    found = run("evaluate", "chooser", stored, *home, SCENESTORE_CHOOSER=str(output))["questions"]
    assert [found[name] for name in ("questions", "BLIP", "photo vector", "together")] == [1, 100, 100, 100]


def test_a_score_does_not_depend_on_the_other_questions_of_its_batch():
    graphs, network = ChoiceGraphs(Concepts(Settings()), shipped(), lambda _: []), ChooserNetwork.load(SHIPPED)
    things = [SceneObject(name=name, box=None) for name in ANIMALS]
    scenes = [Scene(width=1, height=1, objects=things[:count]) for count in (3, 0, 1)]
    batch = [graphs("What is this?", scene, ANIMALS[: 2 + place]) for place, scene in enumerate(scenes)]
    for graph, together in zip(batch, network(batch), strict=True):
        torch.testing.assert_close(together, network([graph])[0], atol=1e-4, rtol=0)


def test_decoys_are_other_answers_but_no_synonym_of_the_right_one():
    votes = [["sofa", "couch", "couch"], ["sofas"], ["bed"], ["yes"], ["2"], ["two"]]
    questions = [Question(question="What is this?", answers=answers) for answers in votes]
    first, _, _, yes, *_ = with_choices(questions, Concepts(Settings()), random.Random(0))
    assert sorted(first.choices) in (["2", "bed", "couch"], ["bed", "couch", "two"])
    assert (first.choices[first.correct_choice], sorted(yes.choices)) == ("couch", ["no", "yes"])


def test_captions_give_things_attributes_and_places():
    scene = with_captions(BLANK, ["A red bus at the beach."] * 20, shipped(), random.Random(0))
    assert {thing.name: [label.name for label in thing.attributes] for thing in scene.objects}["bus"] == ["red"]
    assert [label.name for label in scene.depicts] == ["beach"]


def test_a_blend_finds_the_odds_of_a_cue():
    cues = {"graph": np.array([1.0, 0.0])}
    trials = [Trial(Question(question="", correct_choice=choice), cues) for choice in [0, 0, 0, 1] * 100]
    assert fit_blends(trials) == {"graph": [pytest.approx(np.log(3), abs=0.02)]}


@pytest.mark.parametrize("line", [[], {"image": "a"}, {"question": "?", "choices": ["a"], "correct_choice": 1}])
def test_a_bad_line_is_named(tmp_path, line):
    write(tmp_path / "bad.jsonl", [{"question": "What?"}, line])
    with pytest.raises(InputError, match=r"bad\.jsonl, line 2"):
        list(read_questions([tmp_path / "bad.jsonl"]))
