"""Questions about scenes built by hand, and about a store of them."""

import json

import pytest

from scenestore.errors import InputError, NotFoundError
from scenestore.library import SceneStore


def thing(words, *box):
    *attributes, name = words.split()
    return {"name": name.replace("_", " "), "box": box, "attributes": attributes}


def scene(name, objects, relations=(), **more):
    return {"image": name, "width": 40, "height": 30, "objects": objects, "relations": relations, **more}


YARD = [
    thing("sitting man", 0.1, 0.1, 0.3, 0.6),
    thing("large brown horse", 0.05, 0.3, 0.45, 0.95),
    thing("red helmet", 0.15, 0.1, 0.22, 0.17),
    thing("standing woman", 0.6, 0.3, 0.7, 0.9),
    thing("small brown dog", 0.8, 0.75, 0.95, 0.9),
    thing("wooden bench", 0.72, 0.7, 1.0, 0.95),
    thing("red umbrella", 0.55, 0.15, 0.75, 0.35),
]
SCENES = [
    scene(
        "yard",
        YARD,
        [[0, "rides", 1], [0, "wears", 2], [3, "holds", 6], [4, "lying on", 5]],
        depicts=[{"name": "farm"}],
    ),
    scene("road", [thing("woman", 0, 0, 0.5, 0.8), thing("blue bicycle", 0, 0.4, 0.6, 1)], [[0, "riding", 1]]),
    scene(
        "trek",
        [thing("girl", 0, 0, 0.5, 0.8), thing("horse", 0, 0.4, 0.6, 1)],
        [[0, "riding", 1]],
        taken_at="2019-05-01T10:00:00",
    ),
    scene("fog", []),
]
ABOUT_YARD = {
    "Is there a dog?": "yes",
    "is there a cat in the picture": "no",
    "Are there any cats or dogs?": "yes",
    "Do you see both a horse and a cat?": "no",
    "Is there a dog on the bench?": "yes",
    "Is there a black dog?": "no",
    "How many people are there?": "2",
    "How many animals are brown?": "2",
    "how many people are not wearing a helmet?": "1",
    "How many cats are there?": "0",
    "What is the man riding?": "horse",
    "Who is holding the umbrella?": "woman",
    "What animal is on the bench?": "dog",
    "What colour is the helmet?": "red",
    "What color is the animal that the man is riding?": "brown",
    "What is the bench made of?": "wood",
    "Is the dog small and brown?": "yes",
    "Is the horse white?": "no",
    "Is the woman wearing a helmet?": "no",
    "Is the dog black or brown?": "brown",
    "Is the dog to the left or to the right of the horse?": "right",
    "On which side of the photo is the man?": "left",
    "Do the helmet and the umbrella have the same color?": "yes",
    "Is the dog different in color than the horse?": "no",
    "What do the helmet and the umbrella have in common?": "color",
    "Which is larger, the dog or the horse?": "horse",
    "What is the largest animal?": "horse",
    "What is the man doing?": "riding",
    "Where was this photo taken?": "farm",
    "List the animals.": "horse, dog",
    "Are all the animals brown?": "yes",
    "Are all the people standing?": "no",
    "Are the animals the same kind?": "no",
    "Can the dog bark?": "yes",
    "Which animal can bark?": "dog",
    "Is the horse a mammal?": "yes",
    "Waht is the man ridng?": "horse",
}
ABOUT_ARCHIVE = {
    "How many photos show a horse?": "2",
    "how many photos show a horse in 2019": "1",
    "how many photos are there?": "4",
    "How many people are there?": "4",
    "how many people are riding a horse?": "2",
    "What do people ride?": "horse, bicycle",
    "What do people ride in 2019?": "horse",
    "What colour are the bicycles?": "blue",
    "Is anyone holding an umbrella?": "yes",
    "Is there a giraffe?": "no",
    "What is the most common animal?": "horse, dog",
    "Which photos have a dog?": "1 photo",
    "Why is the horse brown?": "cannot tell",
    "How many people have no helmet?": "3",
    "How many horses and dogs are there?": "3",
    "How many kinds of animals are there?": "2",
    "Is everyone wearing a helmet?": "no",
    "Are all the bicycles blue?": "yes",
    "Do all photos show a horse?": "no",
    "Is there a photo where everyone is riding a horse?": "yes",
    "What do people not ride?": "cannot tell",
    "Are there no dogs?": "no",
    "Are there no giraffes?": "yes",
    "Are there more horses than dogs?": "yes",
    "Are there more dogs than horses?": "no",
    "What is the least common animal?": "dog, horse",
    "Which photos show a dog?": "1 photo",
    "How many people are there on average?": "cannot tell",
}


@pytest.fixture(scope="module")
def scenes(tmp_path_factory):
    path = tmp_path_factory.mktemp("scenes") / "scenes.jsonl"
    path.write_text("".join(json.dumps(line) + "\n" for line in SCENES))
    return path


@pytest.fixture(scope="module")
def yard(no_user_store, scenes, tmp_path_factory):
    with SceneStore(tmp_path_factory.mktemp("yard")) as store:
        store.import_scenes(scenes)
        yield store


def test_each_kind_of_question_is_answered_by_the_graph(yard):
    answers = {text: yard.ask(text, "yard") for text in ABOUT_YARD}
    assert {text: answer.answer for text, answer in answers.items()} == ABOUT_YARD
    assert [text for text, answer in answers.items() if not answer.sure or answer.method != "graph"] == []


def test_questions_to_the_archive(store, scenes):
    store.import_scenes(scenes)
    assert {text: store.ask(text).answer for text in ABOUT_ARCHIVE} == ABOUT_ARCHIVE
    assert {match.path for match in store.ask("How many photos show a horse?").photos} == {"yard", "trek"}


def test_the_evidence_is_objects_and_edges_of_the_store(yard):
    answer, stored = yard.ask("What color is the animal that the man is riding?", "yard"), yard.scene("yard")
    assert answer.evidence.objects == [stored.object_id(1), stored.object_id(0)]
    facts = answer.evidence.facts
    assert [(fact.subject, fact.relation, fact.object) for fact in facts[-2:]] == [
        ("man", "riding", "horse"),
        ("horse", "is", "brown"),
    ]
    keys = [fact.key for fact in facts]
    found = yard.cypher("MATCH ()-[edge]->() WHERE edge.key IN $keys RETURN edge.key AS key", keys=keys)
    assert {row["key"] for row in found} == set(keys)


def test_a_question_that_assumes_what_is_not_there_says_so(yard):
    answer = yard.ask("What colour is the zebra?", "yard")
    assert not answer.sure
    assert "assumes a zebra" in answer.evidence.text


@pytest.mark.parametrize("text", ["Why is the man happy?", "What time is it?", "What colour is the bench?"])
def test_what_an_imported_graph_lacks_cannot_be_told(yard, text):
    assert str(yard.ask(text, "yard")).startswith("cannot tell")


def test_a_choice_comes_back_as_it_was_typed(yard):
    assert yard.ask("What is the man riding?", "yard", ["A bicycle", "Horse", "camel"]).answer == "Horse"


@pytest.mark.parametrize("photo", ["yard", "fog", None])
def test_any_text_gets_an_answer(yard, photo):
    odd = ["man's `hat` <b> and/or '}) DELETE", "or", "is", "how many", "\N{DOG} \ud800 dog", "dog " * 240, "is it or?"]
    for text in [*odd, *ABOUT_YARD]:
        assert json.loads(yard.ask(text, photo).model_dump_json())["evidence"]["text"]


def test_bad_questions_are_refused(yard):
    with pytest.raises(InputError, match="limit of 1,000"):
        yard.ask("a" * 1001, "yard")
    with pytest.raises(InputError, match="no words"):
        yard.ask("?", "yard")
    with pytest.raises(InputError, match="one photo"):
        yard.ask("what is it?", None, ["dog"])
    with pytest.raises(NotFoundError):
        yard.ask("what is it?", "no such photo")


def test_real_photos_are_answered_by_the_graph_or_the_pixels(ingested):
    seen = ingested.ask("Is there a cat?", "chelsea.png")
    assert (seen.answer, seen.method, [found.name for found in seen.objects]) == ("yes", "graph", ["cat"])
    guessed = ingested.ask("Is the woman smiling?", "astronaut.png")
    assert (guessed.answer, guessed.method) == ("yes", "model")
    assert "pixels" in guessed.evidence.text
    assert "assumes a giraffe" in ingested.ask("What is the giraffe eating?", "coffee.png").evidence.text


def test_the_knowledge_answers_where_a_scene_is_silent(yard, scene_file):
    yard.import_scenes(scene_file(lunch=(["knife", "bread", "plate"], [])))
    answer = yard.ask("Is anything here sharp?", "lunch")
    assert (answer.answer, answer.evidence.facts[-1].object) == ("yes", "sharp")
