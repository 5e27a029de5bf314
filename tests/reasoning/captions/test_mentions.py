import pytest

from scenestore.reasoning.captions.mentions import Mentions, plural, words_of
from scenestore.vocabulary import shipped

MENTIONS = Mentions(shipped())


@pytest.mark.parametrize(
    ("text", "names"),
    [
        ("Two ladies eat hot dogs on top of a bike.", ["woman", "hot dog", "bicycle"]),
        ("An orange cat beside an orange", ["cat", "orange"]),
        ("A train at a train station, in a living room", ["train", "train station", "living room"]),
        ("A batter at home plate can swing", ["baseball player"]),
        ("", []),
    ],
)
def test_a_caption_names_things_and_places(text, names):
    assert [mention.name for mention in MENTIONS(words_of(text))] == names


def test_a_thing_may_be_called_by_a_broader_word_or_a_role_but_no_narrower():
    assert MENTIONS.covers("animal", "dog") and MENTIONS.covers("skier", "woman")
    assert not MENTIONS.covers("woman", "person") and not MENTIONS.covers("skier", "dog")


def test_plurals():
    assert [*map(plural, ["cow", "person", "wine glass", "maple leaf"])] == [
        "cows",
        "people",
        "wine glasses",
        "maple leaves",
    ]
