import numpy as np
import pytest

from scenestore.encoders.answering import PixelAnswers
from scenestore.errors import InputError, ModelError
from scenestore.reasoning.answers.choices import MOST_CHOICES, Chooser, blend
from scenestore.reasoning.answers.guess import Photo
from scenestore.scene import Scene
from scenestore.store.connection import Graph


@pytest.fixture
def chooser(store, graph):
    return Chooser(graph, store.settings, lambda: store.language)


def best(guesses):
    return max(guesses, key=lambda guess: guess.chance)


def test_the_graph_decides_and_its_edges_are_the_evidence(store, chooser, scene_file):
    things = ["man", "horse", "bicycle", "red bus", "blue car", "knife"]
    store.import_scenes(scene_file(a=(things, [[0, "riding", 1]]), b=(things, [[0, "riding", 2]])))
    a, b = store.photo("a"), store.photo("b")
    for photo, answer, place in ((a, "Horse", 1), (b, "bicycle", 2)):
        guess = best(chooser.by_graph("What is the man riding?", photo, ["bicycle", "Horse", "elephant"]))
        assert (guess.answer, guess.claim.facts[0].relation) == (answer, "riding")
        assert [found.id for found in guess.claim.objects[:2]] == [photo.scene.object_id(at) for at in (0, place)]
    colours = ["red", "green", "blue"]
    assert best(chooser.by_graph("What colour is the bus?", a, colours)).answer == "red"
    assert best(chooser.by_graph("What colour is the car?", a, colours)).answer == "blue"
    guesses = chooser.by_graph("Which thing here is used for cutting?", a, ["horse", "knife", "car"])
    assert best(guesses).answer == "knife"
    assert (best(guesses).claim.facts[0].subject, best(guesses).claim.facts[0].relation) == ("knife", "used for")
    keys = {fact.key for guess in guesses for fact in guess.claim.facts}
    stored = store.cypher("MATCH ()-[edge]->() WHERE edge.key IN $keys RETURN edge.key AS key", keys=list(keys))
    assert {row["key"] for row in stored} == keys


@pytest.fixture(scope="module")
def on_samples(ingested):
    with Graph(ingested.settings) as graph:
        yield Chooser(graph, ingested.settings, lambda: ingested.language)


def test_the_image_models_join_in_and_order_does_not_matter(ingested, on_samples):
    photo, question, choices = ingested.photo("chelsea.png"), "What animal is this?", ["dog", "cat", "horse"]
    opinion = PixelAnswers(ingested.settings)(photo.scene.id, photo.picture, question)
    forwards, backwards = (on_samples(question, photo, order, opinion) for order in (choices, choices[::-1]))
    assert [guess.answer for guess in forwards] == choices
    assert [guess.chance for guess in forwards] == pytest.approx([guess.chance for guess in backwards[::-1]], abs=1e-3)
    assert forwards[1].chance > max(0.9, on_samples.by_graph(question, photo, choices)[1].chance)
    assert on_samples(question, Photo(Scene(width=1, height=1)), choices, opinion)[1].chance > 0.9


@pytest.mark.parametrize("text", ["", "🐈 <b>", "\ud800", "word " * 200], ids=["empty", "emoji", "odd", "long"])
def test_any_text_and_an_empty_scene_give_chances(ingested, on_samples, text):
    for photo in (ingested.photo("coffee.png"), Photo(Scene(width=1, height=1))):
        guesses = on_samples.by_graph(text, photo, [text, "cup", text])
        assert [guess.answer for guess in guesses] == [text, "cup", text]
        assert sum(guess.chance for guess in guesses) == pytest.approx(1)
    assert not any(guess.claim.text for guess in guesses)


@pytest.mark.parametrize("count", [0, MOST_CHOICES + 1])
def test_too_few_or_many_choices_are_refused(ingested, on_samples, count):
    with pytest.raises(InputError, match=f"1 to {MOST_CHOICES} choices, but got {count}"):
        on_samples.by_graph("What is this?", ingested.photo("coffee.png"), ["cup"] * count)


def test_weights_that_cannot_be_read_are_named(ingested, tmp_path):
    settings = ingested.settings.model_copy(update={"chooser": tmp_path / "none"})
    with Graph(settings) as graph, pytest.raises(ModelError, match="scenestore train chooser"):
        Chooser(graph, settings, lambda: ingested.language).by_graph("What?", ingested.photo("coffee.png"), ["cup"])


def test_a_blend_takes_the_weights_of_the_cues_that_there_are():
    cues = {"graph": np.log([1, 2]), "pixels": np.log([0.3, 0.1])}
    assert blend(cues, {"graph": [9], "graph pixels": [2, 1]}) == pytest.approx([3 / 7, 4 / 7])
    assert blend(cues, {}) == pytest.approx([3 / 5, 2 / 5])
