import json

import numpy as np
import pytest

from scenestore.errors import InputError
from scenestore.reasoning.answers.judge import MEASURES, chances
from scenestore.reasoning.answers.question import Kind
from scenestore.reasoning.answers.reader import Reader
from scenestore.reasoning.language import Language
from scenestore.settings import Settings
from scenestore.training import judge
from scenestore.training.reader.programs import Aligner
from scenestore.training.reader.train import train_reader
from scenestore.vocabulary import shipped


def program(*steps):
    return [
        {"operation": name, "argument": argument, "dependencies": [at - 1][: bool(at)]}
        for at, (name, argument) in enumerate(steps)
    ]


HOLDS = program(
    ("select", "boy (3)"), ("filter color", "not(wet)"), ("relate", "toy,holding,o (5)"), ("query", "color")
)


def test_a_program_is_laid_on_its_words():
    labelled = Aligner(shipped(), {"wet"}, [HOLDS])("What color is the toy that the not wet boy holds?", HOLDS)
    assert (labelled.kind, labelled.aspect) == (Kind.QUERY, "color")
    assert [part.name for part in labelled.parts[4:]] == [
        "NAME0",
        "SKIP",
        "SKIP",
        "NOT",
        "ATTRIBUTE1",
        "NAME1",
        "BACK1",
    ]


def test_a_question_with_a_thing_that_its_program_lacks_is_left_out():
    assert Aligner(shipped(), set(), [HOLDS])("What color is the toy the not wet boy holds near a cat?", HOLDS) is None


def test_a_trained_reader_is_used(tmp_path):
    questions, output = tmp_path / "questions.jsonl", tmp_path / "own.safetensors"
    questions.write_text(json.dumps({"question": "What color is the toy the not wet boy holds?", "program": HOLDS}))
    train_reader([questions], output, Settings(), generated=40, epochs=1)
    assert "wet" in Reader(Settings(reader=output), Language(Settings())).aspects["color"]


def test_the_judge_learns_which_measure_is_right_and_how_often():
    first = np.zeros((2, len(MEASURES)))
    first[0, 0] = first[1, 1] = 1
    weights = judge.fit([(first, np.array(right)) for right in [[1, 0]] * 7 + [[0, 1]] + [[0, 0]] * 2])
    np.testing.assert_allclose(chances(first, weights), [0.7, 0.1], atol=0.02)


def test_answers_are_measured_beside_the_pixels_and_train_a_judge(ingested, tmp_path):
    lines = [
        {"image": "chelsea.png", "question": "What animal is this?", "answers": [answer]} for answer in ("Cats", "dog")
    ]
    path = tmp_path / "questions.jsonl"
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    figures = judge.evaluate_answers([path], ingested.answerer, ingested.photo, baseline=True)
    assert figures["all"] == {"questions": 2, "scenestore": 50, "pixels": 50}
    judge.train_judge(
        judge.read_questions([path]), {"cat": 3}, tmp_path / "judge.json", ingested.answerer, ingested.photo
    )
    assert list(json.loads((tmp_path / "judge.json").read_text())["together"]) == list(MEASURES)
    path.write_text('{"question": "What is it?"}\n')
    with pytest.raises(InputError, match="'answers'"):
        judge.read_questions([path])
