from math import inf

import pytest

from scenestore.reasoning.query import Query, Wanted


@pytest.mark.parametrize(
    ("thing", "said"),
    [
        (Wanted(["apple"]), "an apple"),
        (Wanted(["scissors"], ["red"]), "red scissors"),
        (Wanted(["knife"], count=(2, 4)), "between 2 and 4 knives"),
        (Wanted(["person"], ["sitting"], count=(3, inf)), "at least 3 people who are sitting"),
        (Wanted([], trait="can fly"), "something that can fly"),
        (Wanted(["animal"], trait="dangerous"), "an animal that is dangerous"),
        (Wanted(["helmet"], negated=True, predicates=("wearing",)), "is not wearing a helmet"),
        (Wanted(["car"], links=[Wanted(["wheel"], negated=True, predicates=("has",))]), "a car that has no wheel"),
        (
            Wanted(["dog"], links=[Wanted(["man"], predicates=("feeding",), backwards=True)]),
            "a dog that a man is feeding",
        ),
    ],
)
def test_a_thing_is_said_in_plain_english(thing, said):
    assert str(thing) == said


def test_the_reading_has_every_part_of_the_query():
    things = [Wanted(["handbag"], negated=True), Wanted(["bench"])]
    assert Query("", things, ["park"], ["misty"], "damage", {"benhc": "bench"}).reading == (
        "a bench, and no handbag in the photo; asking about “damage”; a scene of park; described by “misty” "
        "(reading “benhc” as “bench”)"
    )
