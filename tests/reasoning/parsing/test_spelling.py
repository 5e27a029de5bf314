import pytest

from scenestore.reasoning.parsing.spelling import Speller, split


def test_short_forms_are_written_out():
    assert " ".join(split("Who ISN'T in the man's T-shirt? No one; 2-4 w/o hats!")) == (
        "who is not in the man 's t-shirt , no person , 2 4 without hats"
    )


@pytest.mark.parametrize(
    ("typed", "meant"),
    [("dgo", "dog"), ("doog", "dog"), ("helmit", "helmet"), ("hors", "horse"), ("elefants", "elephants")],
)
def test_a_typo_is_mended(typed, meant):
    assert Speller(["horn", "dog", "helmet", "horse", "elephants"])(typed) == meant


@pytest.mark.parametrize("word", ["her", "ramen", "hose", "ipad", "dox", "zorbing", "café"])
def test_real_words_and_far_ones_are_kept(word):
    assert Speller(["here", "raven", "horse", "pad", "dog", "cafe"])(word) == word
