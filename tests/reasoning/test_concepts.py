import subprocess
import sys

import numpy as np
import pytest

from scenestore.errors import InputError, ModelError
from scenestore.reasoning.concepts import BATCH, CAPPED, Concepts
from scenestore.settings import Settings
from scenestore.vocabulary import DATA


@pytest.fixture(scope="module")
def concepts():
    return Concepts(Settings())


def weight(concepts, fact):
    return round(float(concepts.weigh(*([part] for part in fact))[0]), 4)


@pytest.mark.parametrize(
    "fact",
    [
        ("knife", "USED_FOR", "cutting"),
        ("oven", "AT_LOCATION", "kitchen"),
        ("Skillet", "USED_FOR", "frying_eggs"),
        ("satchel", "MADE_OF", "leather"),
        ("espresso machine", "AT_LOCATION", "cafe"),
    ],
)
def test_sensible_facts_weigh_much_whether_trained_on_or_not(concepts, fact):
    assert weight(concepts, fact) > 0.6


@pytest.mark.parametrize(
    "fact",
    [
        ("blue", "IS_A", "manga"),
        ("mouse", "AT_LOCATION", "iraq"),
        ("dog", "IS_A", "person"),
        ("chair", "USED_FOR", "throwing"),
        ("onion", "PART_OF", "onion"),
    ],
)
def test_junk_weighs_little(concepts, fact):
    assert weight(concepts, fact) < 0.5


def test_other_types_are_not_judged(concepts):
    assert concepts.weigh(["dog"] * 2, ["RELATED_TO", "OWNED_BY"], ["manga", "woman"]).tolist() == [0.5, 0.5]


@pytest.mark.parametrize("relation", ["USED_FOR", "RELATED_TO"])
def test_an_offensive_word_at_either_end_gives_zero(concepts, relation):
    assert concepts.weigh(["bed", "Sex toys"], [relation] * 2, ["having sex", "bed"]).tolist() == [0, 0]


def test_facts_about_people_are_capped_unless_they_are_trusted(concepts):
    assert weight(concepts, ("women", "AT_LOCATION", "kitchen")) <= CAPPED
    assert weight(concepts, ("person", "HAS_PROPERTY", "happy")) <= CAPPED
    assert weight(concepts, ("knife", "USED_FOR", "stabbing")) <= CAPPED
    assert weight(concepts, ("woman", "IS_A", "person")) > 0.6
    assert weight(concepts, ("bus", "USED_FOR", "transporting people")) > 0.6


def test_a_weight_does_not_depend_on_the_other_facts(concepts):
    facts = [("knife", "USED_FOR", "cutting"), ("a", "SYNONYM", "b"), ("cow", "USED_FOR", "flying")] * BATCH
    expected = [weight(concepts, fact) for fact in facts[:3]] * BATCH
    assert concepts.weigh(*zip(*facts, strict=True)) == pytest.approx(expected, abs=1e-3)


def test_any_text_has_a_weight(concepts):
    names = ["", " ", "?!", "猫", "a" * 5000, "very " * 5000, "\ud800", "[UNK]", "##s"]
    weights = concepts.weigh(names, ["IS_A"] * len(names), names[::-1])
    assert weights.dtype == np.float32 and ((weights >= 0) & (weights < 0.6)).all()
    assert concepts.weigh([], [], []).shape == (0,)
    with pytest.raises(InputError, match="1, 1 and 0"):
        concepts.weigh(["dog"], ["IS_A"], [])


def test_vectors_are_topical(concepts):
    keyboard, squirrel, device, rodent = concepts.vectors(["keyboard", "squirrel", "electronic device", "rodent"])
    assert keyboard @ keyboard == pytest.approx(1)
    assert keyboard @ device > keyboard @ rodent + 0.2
    assert squirrel @ rodent > squirrel @ device + 0.2


def test_it_predicts_the_best_tails_first(concepts):
    found = concepts.predict("toaster", "AT_LOCATION", ["ocean", "toaster", "kitchen", "brothel", "home", "kitchen"], 2)
    assert [tail for tail, _ in found] == ["kitchen", "home"]
    assert found[0][1] == pytest.approx(weight(concepts, ("toaster", "AT_LOCATION", "kitchen")), abs=1e-3)
    assert concepts.predict("bed", "USED_FOR", ["sex"], 5) == concepts.predict("bed", "USED_FOR", [], 5) == []
    with pytest.raises(InputError, match="Choose one of: IS_A"):
        concepts.predict("bed", "SYNONYM", ["cot"], 1)
    with pytest.raises(InputError, match="1 or more"):
        concepts.predict("bed", "IS_A", ["cot"], 0)


def test_it_proposes_relations_for_any_pair(concepts):
    words = ["ride", "eat", "wear"]
    logits, _ = concepts.relate(["nomad", "goat", "sailor"], ["camel", "lettuce", "raincoat"], words)
    assert logits.argmax(1).tolist() == [0, 1, 2]


@pytest.mark.parametrize("path", [DATA / "relations.safetensors", DATA / "starter.tsv", DATA / "missing"])
def test_another_file_is_refused(path):
    with pytest.raises(ModelError, match="scenestore train concepts"):
        Concepts(Settings(concepts=path))


def test_it_needs_no_torch():
    code = (
        "import sys; from scenestore.reasoning.concepts import Concepts, Settings;"
        "Concepts(Settings()).weigh(['zorblet'], ['IS_A'], ['tool']); print('torch' in sys.modules)"
    )
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
