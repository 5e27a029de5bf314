import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from copy import copy
from itertools import cycle
from math import inf
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import settings as limits
from hypothesis import strategies as st

from scenestore.reasoning.ontology import Ontology
from scenestore.reasoning.parser import Parser
from scenestore.reasoning.parsing.tagger import Tag
from scenestore.reasoning.query import Query, Wanted
from scenestore.settings import Settings
from scenestore.vocabulary import DATA, Vocabulary, shipped

SEARCHES = [json.loads(line) for line in Path(__file__).with_name("searches.jsonl").read_text("utf-8").splitlines()]


@pytest.fixture(scope="module")
def parse():
    return Parser(Settings(), shipped(), Ontology.load())


@pytest.mark.parametrize(
    ("text", "reading"),
    [
        ("Photos of DOGS", "a dog"),
        ("a sofa and some knives", "a couch and a knife"),
        ("shelves", "a shelf"),
        ("a cat or a dog", "a cat or dog"),
        ("an orange", "an orange"),
        ("an orange cat", "an orange cat"),
        ("a grey hot dog", "a gray hot dog"),
        ("a can", "a can"),
        ("a person lying", "a person who is lying"),
        ("a car that is neither red nor blue", "a car that is not red and is not blue"),
        ("a red or blue car", "a red or blue car"),
        ("a person sitting or lying", "a person who is sitting or lying"),
        ("a rusty or new car", "a car; described by “rusty new”"),
        ("animals other than cats and dogs", "an animal that is not a cat or dog"),
        ("food that is not pizza", "food that is not a pizza"),
        ("animals but no dogs", "an animal, and no dog in the photo"),
        ("dogs -cats", "a dog, and no cat in the photo"),
        ("photos without people", "no person in the photo"),
        ("a kitchen or a bathroom", "a scene of kitchen or bathroom"),
        ("a sink not in a kitchen", "a sink; not a scene of kitchen"),
        ("all dogs on sofas", "a dog that is on a couch"),
        ("find every dog on a bed", "a dog that is on a bed"),
        ("none of the workers wear a helmet", "a worker, and no worker who is wearing a helmet in the photo"),
        ("an unattended child", "a child and exactly 1 person"),
        ("a helmet not being worn", "a helmet that nothing is wearing"),
        ("sharp things near a child", "something sharp that is near a child"),
        ("is an animal that swims in danger?", "an animal that swims; asking about “in danger”"),
        ("is nobody in danger?", "a person; with no sign of “in danger”"),
        ("1,000 people", "a person; described by “1000”"),
        ("two hundred birds", "exactly 200 birds"),
        ("loaves", "a loaf"),
        ("a red, white or blue bus", "a red or white or blue bus"),
        ("a non-white car", "a car that is not white"),
        ("pictures without people", "no person in the photo"),
        ("at least one dog but no more than three", "between 1 and 3 dogs"),
        ("a dog and no other animals", "a dog, and no animal that is not a dog in the photo"),
        ("a cat with no other cats", "exactly 1 cat"),
        ("a woman in red", "a woman; described by “red”"),
        ("a man rides a brown horse", "a man who is riding a brown horse"),
        ("a woman sitting on a bench holding a cup", "a woman who is sitting on a bench and is holding a cup"),
        ("a man wearing a hat on a horse", "a man who is wearing a hat and is on a horse"),
        ("a man holding a dog wearing a hat", "a man who is holding a dog that is wearing a hat"),
        ("a man whose shirt is red", "a man who is wearing a red shirt"),
        ("the tail of a dog", "a tail that a dog has"),
        ("the cake that a boy is eating", "a cake that a boy is eating"),
        ("a dog on a sofa or a cat on a bed", "a dog or cat that is on a couch or bed"),
        ("a cup on a table left of a door", "a cup that is on a table that is left of a door"),
        ("to the right of a car there is a person", "a person who is right of a car"),
        ("a dog on the left and a cat on the right", "a dog that is left of a cat"),
        ("more than three cars", "at least 4 cars"),
        ("no more than one car", "at most 1 car"),
        ("a bus with zero cars", "a bus, and no car in the photo"),
        ("a person without a helmet", "a person who is not wearing a helmet"),
        ("worker no helmet", "a worker who is not wearing a helmet"),
        ("not wearing a helmet", "a person who is not wearing a helmet"),
        (
            "a person holding a helmet but not wearing it",
            "a person who is holding a helmet and is not wearing a helmet",
        ),
        ("a worker whose helmet is missing", "a worker who is not wearing a helmet"),
        ("a person with their helmet off", "a person who is not wearing a helmet"),
        ("workers with bare heads", "a worker who is not wearing headwear"),
        ("a cat is present but a dog is not", "a cat, and no dog in the photo"),
        ("a bicycle without a wheel", "a bicycle that has no wheel"),
        ("a person without a bicycle", "a person, and no bicycle in the photo"),
        ("a person but no helmet", "a person, and no helmet in the photo"),
        ("a table with no cups or bowls", "a table, and no cup or bowl in the photo"),
        ("a bus, nobody", "a bus, and no person in the photo"),
        ("Is anyone in danger in the kitchen?", "a person; asking about “in danger”; a scene of kitchen"),
        ("собака", "described by “собака”"),
        ("", "any photo"),
    ],
)
def test_readings(parse, text, reading):
    assert parse(text).reading == reading


def test_nearly_all_of_the_varied_searches_are_read_right(parse):
    wrong = [search["text"] for search in SEARCHES if parse(search["text"]).reading != search["reading"]]
    assert len(wrong) <= len(SEARCHES) // 25, wrong


@pytest.mark.parametrize(
    ("text", "thing"),
    [
        ("a horse ridden by a man", Wanted(["horse"], links=[Wanted(["man"], predicates=("riding",), backwards=True)])),
        ("a goat licks a child", Wanted(["goat"], links=[Wanted(["child"], predicates=("licking",))])),
        ("two or more fire blankets", Wanted(["fire blanket"], count=(2, inf))),
        ("a car that is not red", Wanted(["car"], not_attributes=["red"])),
        ("something to sit on", Wanted([], trait="to sit on")),
        (
            "a vehicle with two wheels",
            Wanted(
                ["vehicle"],
                links=[Wanted(["wheel"], count=(2, 2), predicates=("has", "with"), is_trait=True)],
                trait="with two wheels",
            ),
        ),
    ],
)
def test_fields(parse, text, thing):
    query = parse(text)
    assert (query.things, query.rest, query.goal) == ([thing], [], "")


@pytest.mark.parametrize("predicate", sorted(set(Ontology.load().predicates) - {"with", "has"}))
def test_every_predicate_keeps_its_roles_and_their_attributes(parse, predicate):
    for subject, end in (("dog", "cat"), ("cat", "dog")):
        link = Wanted([end], ["white"], predicates=(predicate,))
        assert parse(f"a black {subject} {predicate} a white {end}").things == [
            Wanted([subject], ["black"], links=[link])
        ]


def test_a_users_own_words_and_predicates_need_no_training(tmp_path):
    (tmp_path / "words.txt").write_text("protective gear: bump cap\nequipment: helmat, red zone marker\n")
    (tmp_path / "own.ttl").write_text(
        (DATA / "ontology.ttl").read_text() + ':abaft a owl:ObjectProperty ; rdfs:label "abaft" .'
    )
    vocabulary = Vocabulary([DATA / "vocabulary.txt", tmp_path / "words.txt"])
    parse = Parser(Settings(), vocabulary, Ontology.load(tmp_path / "own.ttl", vocabulary))
    assert parse("workers without bump caps").reading == "a worker who is not wearing a bump cap"
    assert parse("a helmat abaft a red zone marker").things == [
        Wanted(["helmat"], links=[Wanted(["red zone marker"], predicates=("abaft",))])
    ]


WORDS = "a no not or and , without with two red on riding by left of dog man hat it that is 's something kitchen `"
WORDS += " every all none except than animal blue alone safe in danger worn larger -cat"


@limits(deadline=None, derandomize=True, database=None)
@given(st.lists(st.sampled_from(WORDS.split()), max_size=14).map(" ".join) | st.text())
def test_any_text_gives_a_well_formed_query(parse, text):
    assert_well_formed(parse(text))


@limits(deadline=None, derandomize=True, database=None, max_examples=500)
@given(
    st.lists(st.tuples(st.sampled_from(WORDS.split()[:-1]), st.sampled_from([Tag.THING, Tag.LINK, *Tag])), max_size=10)
)
def test_so_does_any_mistake_of_the_network(parse, tagged):
    mistaken = copy(parse)
    mistaken.tag = lambda words, _: [tag for _, (_, tag) in zip(words, cycle(tagged))]
    assert_well_formed(mistaken(" ".join(word for word, _ in tagged)))


def assert_well_formed(query):
    assert query.reading
    assert not any(thing.predicates or thing.backwards for thing in query.things)
    assert all(link.predicates for top in query.things for thing in top.everything() for link in thing.links)


NAMES = st.sampled_from(["dog", "cat", "horse", "chair", "bench", "car", "bottle", "bicycle"])
COLOURS = st.lists(st.sampled_from(["red", "white", "black", "red or blue"]), max_size=1)
LINKS = st.builds(
    Wanted,
    st.lists(NAMES, min_size=1, max_size=1),
    COLOURS,
    negated=st.booleans(),
    predicates=st.sampled_from([("on",), ("near",), ("behind",), ("left of",), ("larger than",)]),
)
THINGS = st.builds(
    Wanted,
    st.lists(NAMES, min_size=1, max_size=1),
    COLOURS,
    count=st.sampled_from([None, (2, 2), (3, inf), (0, 4), (2, 5)]),
    links=st.lists(LINKS, max_size=1),
)


@limits(deadline=None, derandomize=True, database=None)
@given(THINGS, st.lists(NAMES, max_size=1), st.sampled_from([str, str.upper, " {} ?".format, "show me {}".format]))
def test_a_reading_is_read_as_itself_however_it_is_typed(parse, thing, absent, typed):
    query = Query("", [thing, *(Wanted([name], negated=True) for name in absent)])
    assert parse(typed(query.reading)).things == query.things


def test_the_end_of_a_very_long_text_only_describes_the_photo(parse):
    assert parse("a dog and " * 95 + "a zebra").rest[-1] == "zebra"


def test_threads_share_one_parser(parse):
    texts = [search["text"] for search in SEARCHES[:40]]
    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(parse, texts)) == list(map(parse, texts))


def test_reading_does_not_import_torch():
    program = """
import sys
from scenestore.reasoning.parser import Ontology, Parser, Settings
from scenestore.vocabulary import shipped
print(Parser(Settings(), shipped(), Ontology.load())("dogs").reading, "torch" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "a dog False\n"
