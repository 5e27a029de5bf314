from math import inf

import pytest

from scenestore.reasoning.parsing.phrases import count


@pytest.mark.parametrize(
    ("said", "bounds"),
    [
        ("three", (3, 3)),
        ("no more than 3", (0, 3)),
        ("no fewer than 3", (3, inf)),
        ("two or more", (2, inf)),
        ("between 2 and four", (2, 4)),
        ("half a dozen", (6, 6)),
        ("two dozen", (24, 24)),
        ("twenty two", (22, 22)),
        ("several", (3, inf)),
        ("2019", None),
    ],
)
def test_counts(said, bounds):
    assert count(said.split()) == bounds
