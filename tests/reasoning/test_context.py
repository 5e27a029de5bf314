from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from scenestore.encoders.text import LabelEncoder
from scenestore.errors import ModelError
from scenestore.reasoning.context import Context
from scenestore.scene import Label, Scene, SceneObject
from scenestore.settings import Settings
from scenestore.vocabulary import DATA, Vocabulary, shipped


@pytest.fixture(scope="module")
def embed():
    return LabelEncoder(Settings())


@pytest.fixture(scope="module")
def context(embed):
    return Context(embed, shipped())


def scene(things, *depicts, origin="seen"):
    objects = [SceneObject(name=name, box=None, score=score, origin=origin) for name, score in things.items()]
    return Scene(width=4, height=3, objects=objects, depicts=[Label(name=name, score=0.9) for name in depicts])


def scores(guesses):
    return {guess.name: guess.score for guess in guesses}


BATHROOM = scene({"mirror": 0.7, "sink": 0.9, "towel": 0.6}, "bathroom")
DESK = scene({"monitor": 0.8, "mouse": 0.9, "desk": 0.6}, "office")
SLOPE = scene({"person": 0.99, "skis": 0.9, "snow": 0.8, "goggles": 0.6}, "ski slope", "skiing")
STREET = scene({"motorcycle": 0.99, "person": 0.99, "road": 0.7}, "city street")


def test_a_sink_suggests_a_faucet_and_says_why(context):
    guesses = {guess.name: guess for guess in context(BATHROOM)}
    assert "toilet" in guesses and "keyboard" not in guesses
    assert 1 in guesses["faucet"].objects
    assert "/c/en/faucet PART_OF /c/en/sink starter" in guesses["faucet"].facts
    assert "keyboard" in scores(context(DESK))


def test_a_place_alone_is_a_premise(context):
    guesses = context(scene({}, "kitchen"))
    assert {"oven", "stove", "refrigerator", "cabinet"} & set(scores(guesses))
    assert {(guess.objects, guess.depicts) for guess in guesses} == {((), ("kitchen",))}


@pytest.mark.parametrize("given", [BATHROOM, DESK, SLOPE, STREET, scene(dict.fromkeys(shipped().phrases(), 0.1))])
def test_guesses_are_few_new_ranked_and_explained(context, given):
    guesses, words = context(given), shipped()
    assert 0 < len(guesses) <= 8
    assert [guess.score for guess in guesses] == sorted(scores(guesses).values(), reverse=True)
    for guess in guesses:
        seen = max((thing.score for thing in given.objects if thing.name in words.kinds(guess.name)), default=0)
        assert seen < min(0.5, guess.score) and guess.score <= 1
        assert guess.objects or guess.depicts
        assert not {"person", "clothing", "weapon"} & set(words.ancestors(guess.name))


def test_what_is_likely_under_a_narrower_name_is_not_guessed(context):
    assert "tree" in scores(context(scene({"palm tree": 0.3, "branch": 0.7, "leaf": 0.7})))
    assert "tree" not in scores(context(scene({"palm tree": 0.6, "branch": 0.7, "leaf": 0.7})))


def test_nothing_follows_from_nothing_from_unknown_words_or_from_guesses(context):
    for given in (scene({}), scene({"zzyzx": 1.0}), scene({"sink": 0.0}), scene({"sink": 0.9}, origin="inferred")):
        assert context(given) == []


def test_the_photo_vector_moves_a_guess(context):
    fits = np.random.default_rng(0).normal(size=len(shipped().phrases()))
    toilet, found = list(shipped().phrases()).index("toilet"), []
    for fit in (1, 4):
        fits[toilet] = fit
        found.append(scores(context(BATHROOM, fits))["toilet"])
    assert found[1] > 1.2 * found[0]


def test_a_users_word_suggests_and_is_suggested(embed, tmp_path):
    (tmp_path / "words.txt").write_text("sink: vanity basin\nfixture: bidet\n")
    words = Vocabulary([DATA / "vocabulary.txt", tmp_path / "words.txt"])
    context = Context(embed, words)
    assert {guess.name: guess.objects for guess in context(scene({"vanity basin": 0.9}))}["faucet"] == (0,)
    fits = np.random.default_rng(0).normal(size=len(words.phrases()))
    fits[list(words.phrases()).index("bidet")] = 5
    assert "bidet" in scores(context(scene({"toilet": 0.9, "sink": 0.9, "bidet": 0.25}, "bathroom"), fits))


def test_threads_get_the_same_guesses(context):
    given = [BATHROOM, DESK, SLOPE, STREET] * 5
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(context, given)) == list(map(context, given))


@pytest.mark.parametrize("settings", ["local"], indirect=True)
def test_facts_are_keys_of_stored_edges(context, store, graph):
    keys = {key for given in (BATHROOM, DESK, SLOPE, STREET) for guess in context(given) for key in guess.facts}
    query = "MATCH (:Concept)-[fact]->(:Concept) WHERE fact.key IN $keys RETURN fact.key AS key"
    assert len(keys) > 5
    assert {row["key"] for row in graph.read(query, keys=sorted(keys))} == keys


def test_another_label_model_or_another_networks_file_is_refused(embed):
    with pytest.raises(ModelError, match="another label model"):
        Context(lambda texts: embed(texts)[:, ::-1].copy(), shipped())
    with pytest.raises(ModelError, match="scenestore train context"):
        Context(embed, shipped(), DATA / "relations.safetensors")
