"""The shipped commonsense graph: its format, its cover of the vocabulary, and what search relies on."""

import re
from collections import defaultdict

import pytest
from safetensors import safe_open

from scenestore.encoders.text import SHIPPED, LabelEncoder, PhotoTextEncoder
from scenestore.reasoning.ends import starter_traits, starter_wordings
from scenestore.reasoning.situations import situation_prompt
from scenestore.settings import Settings
from scenestore.vocabulary import DATA, concept_id, shipped

HEADER = "id node1 relation node2 node1;label node2;label relation;label relation;dimension source sentence"
RELATIONS = {
    "AtLocation", "CapableOf", "Causes", "DistinctFrom", "HasA", "HasPrerequisite", "HasProperty",
    "IsA", "MadeOf", "NotCapableOf", "PartOf", "ReceivesAction", "Synonym", "UsedFor",
}  # fmt: skip
GOOD_OUTCOMES = {"affection", "celebration", "exercise", "fun", "happiness", "learning", "rest", "travel", "work"}


@pytest.fixture(scope="module")
def lines():
    return [line.split("\t") for line in (DATA / "starter.tsv").read_text(encoding="utf-8").splitlines()]


@pytest.fixture(scope="module")
def facts(lines):
    return [(row[4], row[2].removeprefix("/r/"), row[5]) for row in lines[1:]]


def tails(facts, relation):
    found = defaultdict(set)
    for head, kind, tail in facts:
        if kind == relation:
            found[head].add(tail)
    return found


def test_rows_are_in_cskg_format(lines):
    assert lines[0] == HEADER.split()
    for key, node1, relation, node2, head, tail, label, dimension, source, sentence in lines[1:]:
        assert key == f"{node1}-{relation}-{node2}-0000"
        assert (node1, node2) == (concept_id(head), concept_id(tail))
        assert re.fullmatch(r"[a-z]+([ -][a-z]+)*", f"{head} {tail}"), key
        assert relation.removeprefix("/r/") in RELATIONS
        assert "/r/" + label.title().replace(" ", "") == relation
        assert (dimension, source, sentence) == ("", "starter", "")


def test_rows_are_sorted_with_no_duplicates_or_self_loops(lines):
    keys = [row[0] for row in lines[1:]]
    assert keys == sorted(set(keys))
    assert [row[0] for row in lines[1:] if row[1] == row[3]] == []


def test_every_word_and_depiction_has_a_fact(facts):
    words = {*shipped().words, *shipped("depictions").phrases()}
    assert words - {head for head, _, _ in facts} == set()


def test_nodes_use_main_names(facts):
    synonyms = {synonym for word in shipped().words.values() for synonym in word.synonyms}
    names = {name for head, _, tail in facts for name in (head, tail)}
    assert names & synonyms - set(shipped("depictions").words) == set()


def test_the_vocabularys_hierarchy_is_not_repeated_or_reversed(facts):
    for head, broader in tails(facts, "IsA").items():
        assert not broader & set(shipped().ancestors(head)), head
        assert not any(head in shipped().ancestors(word) for word in broader), head


def test_parts_point_to_wholes_in_the_vocabulary(facts):
    wholes = tails(facts, "PartOf")
    for group in ("body part", "vehicle part", "building part", "plant part"):
        for part in shipped().kinds(group)[1:]:
            assert wholes[part] & set(shipped().words), part


def test_nothing_both_can_and_cannot(facts):
    can = tails(facts, "CapableOf")
    for head, cannot in tails(facts, "NotCapableOf").items():
        assert not cannot & can[head], head


def test_only_situations_have_look_alikes_and_prerequisites(facts):
    look_alikes, causes = tails(facts, "DistinctFrom"), tails(facts, "Causes")
    words = {*shipped().words, *shipped("depictions").words}
    outcomes = set().union(*tails(facts, "Synonym").values())
    assert set(look_alikes) == set(causes) - words - outcomes
    assert set(tails(facts, "HasPrerequisite")) <= set(look_alikes)
    assert all(len(others) <= 3 for others in look_alikes.values())


def test_situations_cause_outcomes_that_have_everyday_wordings(facts):
    causes, wordings = tails(facts, "Causes"), tails(facts, "Synonym")
    caused = set().union(*(causes[situation] for situation in tails(facts, "DistinctFrom")))
    # These two are there so that their wordings are not taken for their opposites.
    assert caused | {"safety", "good condition"} == set().union(*wordings.values())
    assert all(len(outcomes) == 1 for outcomes in wordings.values())


def test_look_alikes_are_harmless(facts):
    causes = tails(facts, "Causes")
    for look_alike in set().union(*tails(facts, "DistinctFrom").values()):
        assert causes[look_alike] <= GOOD_OUTCOMES, look_alike


def test_situations_require_their_people_and_at_most_one_other_thing(facts):
    needs, people = tails(facts, "HasPrerequisite"), set(shipped().kinds("person"))
    for situation in tails(facts, "DistinctFrom"):
        assert needs[situation] <= set(shipped().words), situation
        assert len(needs[situation] - {"person"}) <= 1, situation
        if people & {shipped().find(word) for word in situation.split()}:
            assert "person" in needs[situation], situation


def test_the_vectors_of_situations_and_concepts_are_shipped(facts):
    photo_text, label_text = PhotoTextEncoder(Settings()), LabelEncoder(Settings())
    names = {name for head, relation, tail in facts if relation == "DISTINCT_FROM" for name in (head, tail)}
    keys = {photo_text.key(situation_prompt(name)) for name in names}
    keys |= {label_text.key(edge.tail) for edge in (*starter_traits(shipped()), *starter_wordings())}
    with safe_open(SHIPPED, "numpy") as file:
        assert keys <= set(file.keys()), "Run: scenestore train text-vectors"
