"""Searches over scenes built by hand, on both engines."""

import pytest

from scenestore.errors import InputError, NotFoundError

SCENES = {
    "rider": (["man", "horse", "hard_hat"], [[0, "rides", 1], [0, "wears", 2]]),
    "groom": (["woman", "brown horse"], [[0, "next to", 1]]),
    "crew": (["man", "man", "helmet"], [[0, "wear", 2]]),
    "lunch": ([("red mug", 0.6), ("bowl", 0.1), "chair"], []),
    "nap": (["puppy", "sofa"], [[0, "lay on", 1]]),
    "fog": ([], []),
}
ANSWERS = {
    "a dog": {"nap"},
    "animals": {"rider", "groom", "nap"},
    "a person riding a horse": {"rider"},
    "a horse riding a person": set(),
    "a horse near a woman": {"groom"},
    "a dog on a couch": {"nap"},
    "a brown horse": {"groom"},
    "a blue cup": set(),
    "a bowl left of a cup": {"lunch"},
    "a cup left of a bowl": set(),
    "exactly two people": {"crew"},
    "a person without a helmet": {"groom", "crew"},
    "a person but no helmet": {"groom"},
    "a dog or a bowl": {"nap", "lunch"},
    "no animals and no people": {"lunch", "fog"},
    "something to sit on": {"lunch", "nap"},
    "a horse ridden by a man": {"rider"},
    "a horse that is not brown": {"rider"},
    "at least 2 men": {"crew"},
    "Neither people nor dogs": {"lunch", "fog"},
    "a red or blue cup": {"lunch"},
    "a green or blue cup": set(),
    "animals other than horses": {"nap"},
    "everyone is wearing a helmet": {"rider"},
    "not everyone wears a helmet": {"groom", "crew"},
    "a man alone": {"rider"},
    "photos without people": {"lunch", "nap", "fog"},
    "something to sit on that is right of a bowl": {"lunch"},
    "something to sit on that is left of a bowl": set(),
    "a persn ridng a horse": {"rider"},
    "man's `hat` <b> and/or '}) DELETE": set(),
}


@pytest.fixture
def store(store, scene_file):
    store.import_scenes(scene_file(**SCENES))
    return store


def test_searches_find_exactly_the_right_photos(store):
    assert {text: {match.path for match in store.search(text)} for text in ANSWERS} == ANSWERS


def test_many_near_misses_make_no_match_and_spoil_no_count(store, scene_file):
    cups = [("blue cup", 0.5)] * 40
    store.import_scenes(scene_file(shelf=(cups, []), one=([*cups, ("green cup", 0.1)], [])))
    for text in ("a green cup", "exactly one green cup"):
        assert [match.path for match in store.search(text)] == ["one"]


def test_an_imported_predicate_or_place_that_no_model_gives_is_matched_exactly(store, scene_file):
    ponds = {"swims": (["duck", "pond"], [[0, "swims in", 1]]), "stands": (["duck", "pond"], [[0, "in", 1]])}
    store.import_scenes(scene_file(**ponds, cooks=(["cat", "kitchen"], [])))
    assert [match.path for match in store.search("a duck swimming in a pond")] == ["swims"]
    assert [match.path for match in store.search("a cat in a kitchen")] == ["cooks"]


def test_the_cypher_to_copy_finds_the_same_photos(store):
    queries = {text: query for text in ANSWERS if (query := store.search(text).cypher)}
    assert len(queries) >= len(ANSWERS) - 1
    assert {text: {row["path"] for row in store.cypher(query)} for text, query in queries.items()} == {
        text: ANSWERS[text] for text in queries
    }


def test_a_given_graph_finds_exactly_the_photos_that_hold_it(store):
    def holding(names, *relations):
        objects = [{"name": words.split()[-1], "attributes": words.split()[:-1]} for words in names]
        return {match.path for match in store.search_graph({"objects": objects, "relations": relations})}

    assert holding(["horse", "person", "helmet"], [1, "rides", 0], [1, "wears", 2]) == {"rider"}
    assert holding(["horse", "person"], [0, "rides", 1]) == set()
    assert holding(["brown horse"]) == {"groom"}
    assert holding(["man", "man"]) == {"crew"}
    with pytest.raises(InputError, match="needs objects"):
        store.search_graph({"objects": []})


def test_photos_are_alike_by_graph_but_not_by_a_look_that_they_lack(store):
    assert {match.path for match in store.similar("rider", by="graph", min_score=0.1)} == {"crew", "groom"}
    with pytest.raises(InputError, match="by graph"):
        store.similar("rider")


def test_evidence_names_the_objects_and_real_edges_in_order(store):
    (match,) = store.search("a person riding a horse")
    assert [thing.name for thing in match.objects] == ["man", "horse"]
    assert match.evidence.objects == [f"{match.id}:0", f"{match.id}:1"]
    facts = match.evidence.facts
    assert [(fact.subject, fact.relation, fact.object) for fact in facts] == [
        ("man", "is a", "person"),
        ("man", "riding", "horse"),
    ]
    query = "MATCH ()-[e]->() WHERE e.key IN $keys RETURN count(e) AS found"
    assert next(store.cypher(query, keys=[fact.key for fact in facts])) == {"found": 2}


def test_the_person_who_lacks_a_thing_is_the_evidence(store):
    (match,) = store.search("a man without a helmet", image=store.scene("crew").id)
    assert match.evidence.objects == [f"{match.id}:1"]


def test_the_evidence_of_a_count_may_be_that_there_is_none(store):
    (match,) = store.search("fewer than two dogs", image=store.scene("crew").id)
    assert match.evidence.text == "0 of dog."


def test_near_misses_follow_below_the_default_score(store):
    results = store.search("a person riding a horse", limit=2, min_score=0)
    assert [(match.path, match.score >= 0.5) for match in results] == [("rider", True), ("groom", False)]


def test_bad_searches_name_the_cause(store):
    with pytest.raises(InputError, match="limit of 1,000"):
        store.search("dog " * 300)
    with pytest.raises(InputError, match="no words"):
        store.search(" ? ")
    with pytest.raises(NotFoundError):
        store.search("dog", image="0" * 32)


def test_results_come_in_pages_with_their_total(store):
    whole = store.search("animals")
    pages = [store.search("animals", limit=2, offset=offset) for offset in (0, 2, 4)]
    assert [match for page in pages for match in page] == whole
    assert [page.total for page in pages] == [3, 3, 3]


def test_each_chip_gives_the_search_without_it(store):
    chips = dict(store.search("a brown horse and no dog, not in 2019").chips)
    assert chips == {
        "a horse": "no dog not in 2019",
        "brown": "a horse and no dog not in 2019",
        "no dog": "a brown horse not in 2019",
        "not taken in 2019": "a brown horse and no dog",
    }
