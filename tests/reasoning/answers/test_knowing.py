"""``knowing.jsonl`` has model-written questions that no training sees: sort, question, things, part of the answer."""

import json
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from scenestore.errors import ModelError
from scenestore.library import SceneStore
from scenestore.reasoning.answers.guess import Photo
from scenestore.reasoning.answers.knowing import Knowing
from scenestore.scene import Label, Scene, SceneObject
from scenestore.store.connection import Graph

QUESTIONS = [json.loads(line) for line in Path(__file__).with_name("knowing.jsonl").read_text().splitlines()]
OWN_FACTS = "bicycle,invented in,1817\nbicycle,invented in,Germany\ndog,afraid of,thunder\n"


def photo(*names, depicts=(), relations=()):
    """The first thing fills the photo, and the others stand in a row before it."""
    boxes = [(0, 0, 1, 1), *((place / 5, 0.4, place / 5 + 0.2, 0.7) for place in range(5))]
    objects = [SceneObject(name=name, box=box) for name, box in zip(names, boxes, strict=False)]
    labels = [Label(name=name) for name in depicts]
    return Photo(Scene(id="p", width=4, height=3, objects=objects, depicts=labels, relations=relations))


def knowing_of(store, graph):
    return Knowing(graph, store.settings, lambda: store.language)


@pytest.fixture(scope="module")
def know(no_user_store, tmp_path_factory):
    home = tmp_path_factory.mktemp("knowing")
    (home / "own.csv").write_text(OWN_FACTS)
    with SceneStore(home) as store, Graph(store.settings) as graph:
        store.knowledge.import_file(home / "own.csv")
        yield knowing_of(store, graph)


def test_most_fresh_questions_of_every_sort_are_answered(know):
    right = {}
    for sort, question, things, wanted in QUESTIONS:
        guesses = know(question, photo(*things))
        right.setdefault(sort, []).append(
            wanted in guesses[0].answer if guesses and wanted else not (guesses or wanted)
        )
    assert all(right.pop("visible"))
    assert {sort for sort, own in right.items() if sum(own) < len(own) / 2} == set()
    assert sum(map(sum, right.values())) >= 0.85 * sum(map(len, right.values()))


def test_the_photo_decides_the_answer(know):
    def best(*things):
        return know("Which thing here can cut?", photo(*things))[0]

    assert (best("table", "knife").answer, best("table", "scissors").answer) == ("knife", "scissors")
    assert best("table", "knife").chance > 0.7 and best("pillow", "cloud").chance < 0.3
    assert know("Which thing here can cut?", photo()) == []


def test_a_denial_is_no_answer_to_what_can_be_done(know):
    assert [
        guess for guess in know("Which animal can fly?", photo("dog", "penguin", "rug")) if guess.chance > 0.5
    ] == []
    assert know("Which bird cannot fly?", photo("eagle", "penguin"))[0].answer == "penguin"
    assert [know("Can the bird fly?", photo(bird))[0].answer for bird in ("eagle", "penguin")] == ["yes", "no"]


def test_a_walk_starts_at_a_depicted_place(know):
    best = know("What is this place used for?", photo("bowl", depicts=["kitchen"]))[0]
    assert best.answer in ("cooking", "preparing food", "washing dishes")
    assert [(fact.subject, fact.relation) for fact in best.claim.facts] == [
        ("photo", "depicts"),
        ("kitchen", "used for"),
    ]


def test_a_walk_goes_over_the_scene_edge_that_the_question_names(know):
    for held, use in ((1, "cut"), (2, "rain")):
        seen = photo("man", "scissors", "umbrella", relations=[(0, "holding", held)])
        guesses = know("What is the thing the man is holding used for?", seen)
        assert [found.id for found in guesses[0].claim.objects] == ["p:0", f"p:{held}"]
        assert any(use in guess.answer for guess in guesses)


def test_a_thing_that_is_not_there_or_a_fact_that_is_not_loaded_gives_nothing(know):
    assert know("Can the bird fly?", photo("dog")) == []
    assert know("What is the bicycle used for?", photo("dog")) == []
    assert know("When was this vehicle invented?", photo("bus")) == []


@pytest.mark.parametrize("question", ["", "?!", "`<b>\0", "犬は飛べますか", "which " * 200, "can the " + "x" * 900])
def test_odd_text_gives_no_sure_answer(know, question):
    assert [guess for guess in know(question, photo("dog", "knife")) if guess.chance > 0.6] == []


def test_threads_get_the_answers_that_one_does(know):
    def ask(row):
        return know(row[1], photo(*row[2]))

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(ask, QUESTIONS[::6])) == list(map(ask, QUESTIONS[::6]))


def test_evidence_is_stored_edges_and_follows_the_knowledge_without_offence(store, graph, scene_file, tmp_path):
    store.import_scenes(scene_file(yard=(["eagle", "forklift"], [])))
    know, yard = knowing_of(store, graph), Photo(store.scene("yard"))
    best = know("Which thing here can lay eggs?", yard)[0]
    assert (best.answer, [found.id for found in best.claim.objects]) == ("eagle", [yard.scene.object_id(0)])
    assert best.claim.text == "the photo shows eagle (1.00), and eagle is a kind of bird, and bird can lay eggs"
    edge = "MATCH (a:Concept {id: $id})-[f]->(b) WHERE f.key = $key RETURN b.name AS name"
    for fact in best.claim.facts:
        assert graph.read(edge, id=f"/c/en/{fact.subject}", key=fact.key) == [{"name": fact.object}]

    (tmp_path / "own.csv").write_text("forklift,serviced by,the night shift\nforklift,serviced by,a bastard\n")
    store.knowledge.import_file(tmp_path / "own.csv")
    guesses = know("Who is the forklift serviced by?", yard)
    assert guesses[0].answer == "the night shift" and "bastard" not in repr(guesses)


def test_the_vectors_show_what_the_scene_lacks(ingested):
    seen = ingested.photo("chelsea.png")
    emptied = seen.scene.model_copy(update={"objects": (), "relations": (), "depicts": ()})
    with Graph(ingested.settings) as graph:
        best = knowing_of(ingested, graph)("Which animal here can purr?", Photo(emptied, seen.features))[0]
    assert best.answer == "cat" and "what looks like cat" in best.claim.text


def test_a_file_that_is_no_walker_is_refused(know, tmp_path):
    settings = know._settings.model_copy(update={"walker": tmp_path / "none.safetensors"})
    with pytest.raises(ModelError, match="scenestore train walker"):
        Knowing(know._graph, settings, know._language)("Can the dog swim?", photo("dog"))


@pytest.mark.parametrize(("question", "thing"), [("Which animal can bark?", "cat"), ("Which vehicle can fly?", "bus")])
def test_the_only_candidate_is_no_answer_without_the_fact(know, question, thing):
    assert [guess for guess in know(question, photo(thing, "tree")) if guess.chance > 0.3] == []
