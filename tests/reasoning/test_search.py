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
    "man's `hat` <b> and/or '}) DELETE": set(),
}


@pytest.fixture
def store(store, scene_file):
    store.import_scenes(scene_file(**SCENES))
    return store


def test_searches_find_exactly_the_right_photos(store):
    assert {text: {match.path for match in store.search(text)} for text in ANSWERS} == ANSWERS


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
