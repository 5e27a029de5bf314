import json

import numpy as np
import pytest
import torch

from scenestore.encoders.text import LabelEncoder
from scenestore.errors import InputError
from scenestore.reasoning.ends import starter_traits
from scenestore.reasoning.networks.walker import FEATURES, RELATIONS, SHIPPED, load_walker, logits
from scenestore.settings import Settings
from scenestore.training import walker_examples
from scenestore.training.walker import WalkerNetwork, evaluate_walker, train_walker
from scenestore.vocabulary import shipped

USES = {"kettle": "boil water", "pen": "write letter", "broom": "sweep floor", "oven": "bake bread", "saw": "cut wood"}


@pytest.fixture(scope="module")
def embed():
    return LabelEncoder(Settings())


@pytest.fixture
def questions(tmp_path):
    lines = [
        {"question": f"Which object in this image can {use}?", "answers": [thing], "fact": [thing, "UsedFor", use]}
        for thing, use in USES.items()
    ]
    path = tmp_path / "questions.jsonl"
    path.write_text("".join(json.dumps(line) + "\n" for line in [*lines, {"question": "Has this one no fact?"}]))
    return path


def test_a_short_run_learns_to_rank_held_back_questions(questions, embed, tmp_path, monkeypatch):
    for count in ("GENERATED_TRAITS", "GENERATED_GOALS", "GENERATED_DESCRIPTIONS"):
        monkeypatch.setattr(walker_examples, count, 40)
    output = tmp_path / "walker.safetensors"
    train_walker([questions], output, embed, epochs=5, seed=0, report=lambda _: None)
    figures = evaluate_walker([questions], output, embed)
    # Few of a question's 50 candidates are right, so this is far above a guess.
    assert figures["things"]["network"]["first"] > 35 and figures["goals"]["network"]["first"] > 80
    assert sorted(path.name for path in tmp_path.iterdir()) == ["questions.jsonl", "walker.safetensors"]


def test_search_computes_what_training_did():
    weights, _ = load_walker(SHIPPED)
    random = np.random.default_rng(0)
    shapes = [(7, FEATURES), (7, len(RELATIONS)), (len(weights["relation"]),)]
    inputs = [random.random(shape, np.float32) for shape in shapes]
    trained = WalkerNetwork.load(SHIPPED)(*map(torch.from_numpy, inputs))
    assert logits(weights, *inputs) == pytest.approx(trained.numpy(), abs=1e-3)


def test_a_bad_question_is_refused_by_its_line(questions, embed):
    questions.write_text('\n{"question": "What barks?", "fact": ["dog"]}\n')
    with pytest.raises(InputError, match=r"questions\.jsonl, line 2: not a question"):
        evaluate_walker([questions], SHIPPED, embed)


def test_the_lessons_answers_are_in_the_starter_graph():
    known = {*shipped().words, *(f"@{edge.tail}" for edge in starter_traits(shipped()))}
    assert {answer for answers in walker_examples.lessons()["things"].values() for answer in answers} - known == set()
