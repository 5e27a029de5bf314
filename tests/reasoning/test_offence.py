import pytest

from scenestore.reasoning.offence import ANYONE, DELICATE, OFFENSIVE, Offence
from scenestore.reasoning.word_table import find_words
from scenestore.vocabulary import shipped


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("Shit!", OFFENSIVE),
        ("pick up hookers", OFFENSIVE),
        ("make-love", OFFENSIVE),
        ("stupid women", OFFENSIVE | DELICATE),
        ("police officers", DELICATE),
        ("the french", DELICATE),
        ("killing time", DELICATE),
        ("carrying people", ANYONE),
        ("make lovely cakes", 0),
        ("love", 0),
        ("sussex grass and spices", 0),
        ("french bread", 0),
        ("baby bottle", 0),
        ("record player", 0),
        ("", 0),
    ],
)
def test_names_are_marked_by_whole_words(name, expected):
    assert Offence(shipped()).marks([find_words(name)]).tolist() == [expected]


def test_no_word_of_the_vocabulary_is_offensive():
    assert not (Offence(shipped()).marks([find_words(name) for name in shipped().words]) & OFFENSIVE).any()
