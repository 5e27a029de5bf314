import re

import pytest

from scenestore.errors import InputError
from scenestore.vocabulary import DATA, Vocabulary, attribute_table, shipped


def with_own(tmp_path, data):
    (tmp_path / "words.txt").write_bytes(data)
    return Vocabulary([DATA / "vocabulary.txt", tmp_path / "words.txt"])


def test_spellings_find_their_word():
    spellings = ["Knives", "people", "mobile phones", "T shirt", "skis", "glasses", "watching"]
    assert [shipped().find(text) for text in spellings] == [
        "knife",
        "person",
        "cell phone",
        "t-shirt",
        "skis",
        "glasses",
        None,
    ]


def test_the_plural_of_every_word_finds_it():
    plurals = {"shelves": "shelf", "hooves": "hoof", "scarves": "scarf", "gloves": "glove", "tomatoes": "tomato"}
    regular = {re.sub("(s|x|z|ch|sh)$", r"\1e", name) + "s": name for name in shipped().words if name[-1] not in "sy"}
    own = {text: name for text, name in (regular | plurals).items() if text not in shipped().words}
    assert {text: shipped().find(text) for text in own} == own


def test_words_may_come_from_a_spreadsheet(tmp_path):
    own = with_own(tmp_path, b'\xef\xbb\xbf"tool: adze, froe"\t\r\ndavit\tcleat\r\n\ttool:\tgimlet\r\n')
    added = {name: word.parents for name, word in own.words.items() if name not in shipped().words}
    assert added == {"adze": ["tool"], "froe": ["tool"], "davit": [], "cleat": [], "gimlet": ["tool"]}


def test_is_a_lists_synonyms_and_then_ancestors_nearest_first():
    assert shipped().is_a("taxi") == ["cab", "car", "vehicle", "thing"]


def test_every_shipped_word_is_a_thing_and_attribute_groups_name_real_words():
    assert [name for name in shipped().words if "thing" not in (name, *shipped().ancestors(name))] == []
    assert {kind for group in attribute_table()["group"] for kind in group["kinds"]} <= shipped().words.keys()


@pytest.mark.parametrize("data", [b"scaffold\ntool: float\n", b"\xef\xbb\xbf Scaffold \r\n\r\n# mine\r\nTool : float,"])
def test_own_words_as_people_save_them(tmp_path, data):
    vocabulary = with_own(tmp_path, data)
    assert vocabulary.phrases().keys() - shipped().phrases().keys() == {"scaffold", "float"}
    assert vocabulary.ancestors("float")[0] == "tool"


def test_a_loop_of_kinds_ends(tmp_path):
    assert with_own(tmp_path, b"up: down\ndown: up").ancestors("up") == ("down",)


@pytest.mark.parametrize(("data", "cause"), [(b"fine\nhalf (open", "line 2"), ("é".encode("utf-16"), "not UTF-8")])
def test_a_bad_file_is_named(tmp_path, data, cause):
    with pytest.raises(InputError, match=rf"words\.txt.*{cause}"):
        with_own(tmp_path, data)
