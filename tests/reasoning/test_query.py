import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenestore.reasoning.ontology import Ontology
from scenestore.reasoning.lexicon_reader import Reader
from scenestore.vocabulary import shipped

read = Reader(shipped(), Ontology.load())


@pytest.mark.parametrize(
    ("text", "things"),
    [
        ("Photos of DOGS", ["dog"]),
        ("a sofa and some knives", ["couch", "knife"]),
        ("a cat or a dog", ["cat or dog"]),
        ("an orange", ["orange"]),
        ("an orange cat", ["orange cat"]),
        ("a grey hot dog", ["gray hot dog"]),
        ("a can", ["can"]),
        ("a person lying", ["lying person"]),
        ("a man rides a brown horse", ["man riding brown horse"]),
        ("a woman sitting on a bench holding a cup", ["woman sitting on bench, holding cup"]),
        ("a cup to the left of a bowl", ["cup left of bowl"]),
        ("exactly 2 boats", ["exactly 2 boat"]),
        ("more than three cars", ["at least 4 car"]),
        ("no more than one car", ["at most 1 car"]),
        ("a person without a helmet", ["person wearing no helmet"]),
        ("a child who is not wearing a life jacket", ["child wearing no life jacket"]),
        ("a boat without a person", ["boat", "no person"]),
        ("a person but no helmet", ["person", "no helmet"]),
        ("a table with no cups or bowls", ["table", "no cup or bowl"]),
        ("a bus, nobody", ["bus", "no person"]),
    ],
)
def test_things(text, things):
    query = read(text)
    assert [str(thing) for thing in query.things] == things
    assert query.rest == []


def test_unknown_words_are_left_for_the_knowledge_and_the_vector():
    query = read("Is anyone in danger in the kitchen?")
    assert ([str(thing) for thing in query.things], query.rest, query.depicts) == (["person"], ["danger"], ["kitchen"])


WORDS = [
    "a",
    "no",
    "not",
    "or",
    "and",
    ",",
    "without",
    "two",
    "red",
    "on",
    "riding",
    "left of",
    "dog",
    "man",
    "hat",
    "`",
]


@given(st.lists(st.sampled_from(WORDS)).map(" ".join) | st.text())
def test_any_text_is_read_and_names_only_known_things(text):
    names = [name for top in read(text).things for thing in top.everything() for name in thing.names]
    assert set(names) <= shipped().words.keys()
