import json

import numpy as np
import pytest
import torch

from scenestore.encoders.text import WordEncoder
from scenestore.errors import InputError, ModelError
from scenestore.reasoning.networks.parser import ParserNetwork
from scenestore.reasoning.ontology import Ontology
from scenestore.reasoning.parsing.tagger import Mark, Tagger
from scenestore.settings import Settings
from scenestore.training.lines import read_records
from scenestore.training.parser.figures import evaluate_parser
from scenestore.training.parser.phrases import tag_record
from scenestore.training.parser.train import train_parser
from scenestore.vocabulary import shipped

PHRASE = {
    "text": "two red cups on top of a table",
    "graph": [["cups", "is", "2"], ["cups", "is", "red"], ["cups", "on top of", "table"]],
}
PROGRAM = [{"operation": "select", "argument": "bed (8)"}, {"operation": "relate", "argument": "cat,under,s (-)"}]


def write(path, *records):
    path.write_text("".join(json.dumps(record) + "\n" for record in records))
    return path


@pytest.mark.parametrize(
    ("record", "tags"),
    [
        (PHRASE, "COUNT BEFORE THING LINK LINK LINK SKIP THING"),
        ({"text": "a kite flown by a boy", "graph": [["boy", "fly", "kite"]]}, "SKIP THING PASSIVE PASSIVE SKIP THING"),
        ({"question": "Is there a cat under the bed?", "program": PROGRAM}, "SKIP SKIP SKIP THING LINK SKIP THING"),
        ({"question": "What in this image can fly?", "fact": []}, "THING SKIP SKIP SKIP TRAIT TRAIT"),
    ],
)
def test_real_text_is_tagged_from_its_labels(record, tags):
    assert [tag.name for tag in tag_record(record, shipped()).tags] == tags.split()


def test_a_phrase_with_an_unexplained_word_is_left_out():
    assert tag_record({"text": "a dog barks loudly", "graph": [["dog"]]}, shipped()) is None


def test_a_bad_line_is_named(tmp_path):
    with pytest.raises(InputError, match="line 2"):
        list(read_records(write(tmp_path / "phrases.jsonl", PHRASE, {"text": "a dog", "graph": [["dog", "is"]]})))


def test_numpy_runs_a_trained_network_as_torch_does(tmp_path):
    files, output = [write(tmp_path / "phrases.jsonl", PHRASE)], tmp_path / "own.safetensors"
    encode = WordEncoder(Settings())
    train_parser(files, output, encode=encode, vocabulary=shipped(), ontology=Ontology.load(), sentences=40, epochs=1)
    [(_, vectors)] = encode([["a", "dog", "on", "a", "skateboard"]])
    marks = np.eye(5, len(Mark), dtype=np.float32)
    expected = ParserNetwork.load(output)(torch.from_numpy(vectors)[None], torch.from_numpy(marks)[None])[0]
    np.testing.assert_allclose(Tagger(output)(vectors, marks), expected, atol=1e-4)
    with pytest.raises(ModelError, match="SCENESTORE_LABEL_MODEL"):
        Tagger(output)(vectors[:, :100], marks)
    with pytest.raises(ModelError, match="train parser"):
        Tagger(files[0])


def test_figures_count_exact_graphs_and_readings(tmp_path):
    path = write(
        tmp_path / "texts.jsonl",
        PHRASE,
        {"text": "a dog behind a cat", "graph": [["cat", "behind", "dog"]]},
        {"text": "at least two dogs", "reading": "at least 2 dogs"},
        {"text": "dogs", "reading": "a dog"},
    )
    assert evaluate_parser([path], Settings()) == {str(path): {"texts": 4, "network": 75, "word_lists": 25}}
    with pytest.raises(InputError, match="split 'test'"):
        evaluate_parser([path], Settings(), split="test")
