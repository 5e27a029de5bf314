import json

import numpy as np
import pytest
from safetensors import safe_open

from scenestore.encoders.text import LabelEncoder
from scenestore.errors import InputError
from scenestore.reasoning.networks.relations import uninflected
from scenestore.reasoning.ontology import Ontology
from scenestore.reasoning.relate import Relater
from scenestore.scene import Scene
from scenestore.settings import Settings
from scenestore.training.relations.examples import Examples
from scenestore.training.relations.train import train_relations
from scenestore.vocabulary import shipped


@pytest.fixture(scope="module")
def embed():
    return LabelEncoder(Settings())


def line(things, relations, **fields):
    objects = [{"name": name, "box": box} for name, box in things]
    return {"image": "a.jpg", "width": 1, "height": 1, "objects": objects, "relations": relations, **fields}


def yard(x, is_above, **fields):
    """A made-up world in which a crate is "stowed on" a shelf or "stashed under" it."""
    y = 0.3 if is_above else 0.6
    things = [("crate", [x, y, x + 0.1, y + 0.1]), ("shelf", [0.1, 0.4, 0.9, 0.6]), ("lamp", [0.9, 0, 1, 0.1])]
    return line(things, [[0, "stowed on" if is_above else "stashed under", 1]], **fields)


def write(path, lines):
    path.write_text("".join(json.dumps(one) + "\n" for one in lines))
    return path


@pytest.fixture
def yards(tmp_path):
    return write(tmp_path / "yards.jsonl", [yard(x, above) for x in np.linspace(0.1, 0.8, 30) for above in (0, 1)])


def test_inflections_are_one_predicate():
    assert {uninflected(text) for text in ("sit on", "Sits on", "sitting on")} == {"sit on"}
    assert [uninflected(text) for text in ("carrying", "has", "swinging")] == ["carry", "have", "swing"]


def test_it_learns_a_users_own_predicates(embed, yards, tmp_path):
    train_relations([yards], tmp_path / "own", embed=embed, ontology=None, epochs=50)
    relater, words = Relater(embed, None, tmp_path / "own"), ["stowed on", "stashed under"]
    for is_above, word in zip((True, False), words, strict=True):
        assert relater.rank(Scene.from_line(yard(0.33, is_above)), words)[0][:3] == (0, word, 1)


def test_a_stopped_run_goes_on_to_the_same_file(two_threads, embed, yards, tmp_path):
    def stop(message):
        if message.startswith("epoch 2"):
            raise KeyboardInterrupt

    said, settings = [], {"embed": embed, "ontology": None, "epochs": 3}
    train_relations([yards], tmp_path / "whole", **settings)
    with pytest.raises(KeyboardInterrupt):
        train_relations([yards], tmp_path / "resumed", report=stop, **settings)
    train_relations([yards], tmp_path / "resumed", report=said.append, **settings)
    assert [message[:7] for message in said[1:]] == ["going o", "epoch 3"]
    assert (tmp_path / "resumed").read_bytes() == (tmp_path / "whole").read_bytes()
    assert {path.name for path in tmp_path.iterdir()} == {"yards.jsonl", "whole", "resumed"}


def test_an_excluded_source_is_left_out_and_one_scene_is_enough(embed, tmp_path):
    lines = [yard(0.2, True, source="ours"), yard(0.2, False, source="theirs"), line([], [])]
    file, output = write(tmp_path / "few.jsonl", lines), tmp_path / "own"
    train_relations([file], output, embed=embed, ontology=Ontology.load(), exclude_sources=["theirs"], epochs=2)
    with safe_open(output, "pt") as weights:
        settings = json.loads(weights.metadata()["relations"])
    assert (settings["training"]["sources"], settings["network"]["text_width"]) == (["ours"], 384)
    assert Relater(embed, None, output).rank(Scene.from_line(lines[0]))


def test_the_ontology_filters_and_augments(embed):
    things = [("ghost", None), ("man", [0, 0, 0.5, 0.5]), ("bench", [0, 0.3, 1, 1])]
    scene = Scene.from_line(line(things, [[1, "sits on", 2], [2, "eating", 1], [0, "on", 2]]))
    examples = Examples([("a", scene)], embed, Ontology.load(), shipped())
    said = {(s, examples.said_words[word], o) for s, word, o in examples.scenes[0].said.tolist()}
    holds = {(s, examples.holds_words[word], o) for s, word, o in examples.scenes[0].holds.tolist()}
    assert said == {(0, "sit on", 1), (1, "eat", 0)}
    assert holds == {(0, "sit on", 1), (0, "on", 1)}


def test_labels_stay_on_their_pairs_in_varied_batches(embed):
    things = [("lamp", [0.5, 0, 0.6, 0.1])] * 5 + [("cup", [0, 0.5, 0.1, 0.6]), ("jug", [0.6, 0.5, 1, 1])]
    scene = Scene.from_line(line(things, [[5, "to the left of", 6]]))
    examples = Examples([("a", scene)] * 200, embed, None, shipped())
    _, graph = next(examples.epoch(np.random.default_rng(0)))
    subjects, objects = graph.boxes[graph.edge_index[:, graph.said[:, 0]]]
    assert len(subjects) > 10
    assert (subjects[:, 2] < 0.2).all() and (objects[:, 0] > 0.5).all() and (objects[:, 3] > 0.9).all()
    assert graph.edge_index[:, graph.reverse].equal(graph.edge_index.flip(0))


def test_what_cannot_be_trained_is_refused(embed, yards, tmp_path):
    settings = {"embed": embed, "ontology": None}
    with pytest.raises(InputError, match="No scene has a relation"):
        train_relations([yards], tmp_path / "own", exclude_sources=["yards.jsonl"], **settings)
    with pytest.raises(InputError, match="folder that exists"):
        train_relations([yards], tmp_path / "missing" / "own", **settings)
    with pytest.raises(InputError, match="1 epoch or more"):
        train_relations([yards], tmp_path / "own", epochs=0, **settings)
    (tmp_path / "own.checkpoint").write_text("cut short")
    with pytest.raises(InputError, match="Delete it"):
        train_relations([yards], tmp_path / "own", **settings)
