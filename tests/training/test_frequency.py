import pytest

from scenestore.scene import Relation, Scene, SceneObject
from scenestore.training.relations.frequency import FrequencyBaseline
from scenestore.vocabulary import shipped

ABOVE, BELOW, APART = (0.4, 0, 0.6, 0.6), (0.2, 0.4, 0.8, 1), (0, 0, 0.1, 0.1)


def pair(first, second, *predicates, box=ABOVE):
    things = [SceneObject(name=first, box=box), SceneObject(name=second, box=BELOW)]
    return Scene(width=1, height=1, objects=things, relations=[Relation(0, word, 1) for word in predicates])


@pytest.fixture
def baseline():
    scenes = [pair("man", "horse", word) for word in ("ride", "riding", "on")]
    return FrequencyBaseline([*scenes, pair("man", "horse", "near", box=APART)], shipped())


def test_a_score_is_the_smoothed_share_of_like_pairs(baseline):
    found = baseline.rank(pair("guy", "horses"), ["rides", "on", "near"], limit=2, per_pair=3)
    # Three such pairs, and one imagined with the shares of all six overlapping ones.
    assert [one[:3] for one in found] == [(0, "rides", 1), (0, "on", 1)]
    assert [one.score for one in found] == pytest.approx([(2 + 2 / 6) / 4, (1 + 1 / 6) / 4])


def test_boxes_that_are_apart_are_counted_apart(baseline):
    assert baseline.rank(pair("man", "horse", box=APART), ["ride", "near"])[0][:4] == (0, "near", 1, 0.75)


def test_unseen_names_get_the_overall_shares(baseline):
    assert [one[1:4:2] for one in baseline.rank(pair("cat", "mat"), ["on", "ride"])] == [("ride", 2 / 6)] * 2
