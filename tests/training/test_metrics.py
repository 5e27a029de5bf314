import pytest

from scenestore.scene import Relation, Scene, SceneObject
from scenestore.training.relations.metrics import Recall, best_first, iou
from scenestore.vocabulary import shipped

MAN, HORSE, HAT = ("man", (0.4, 0.0, 0.6, 0.6)), ("horse", (0.2, 0.4, 0.8, 1.0)), ("hat", (0.45, 0.0, 0.55, 0.1))


def scene(objects, *relations):
    things = [SceneObject(name=name, box=box) for name, box in objects]
    return Scene(width=10, height=10, objects=things, relations=[Relation(*one) for one in relations])


def figures(task, *cases, constraint=True, seen=()):
    recall = Recall(task, constraint, seen, shipped())
    for truth, predicted in cases:
        recall.add(truth, predicted)
    return recall.figures()


def test_iou():
    assert iou((0, 0, 0.5, 1), (0.25, 0, 0.75, 1)) == pytest.approx(1 / 3)
    assert iou((0, 0, 0.2, 0.2), (0.5, 0.5, 1, 1)) == 0
    assert iou((0.5, 0.5, 0.5, 0.5), (0.5, 0.5, 0.5, 0.5)) == 1


def test_the_graph_constraint_keeps_one_predicate_a_pair():
    on, riding, under = Relation(0, "on", 1, 0.9), Relation(0, "riding", 1, 0.5), Relation(1, "under", 0, 0.7)
    assert best_first([riding, on, under], True) == [on, under]
    assert best_first([riding, on, under], False) == [on, under, riding]


def test_pooled_mean_zero_shot_and_photo_recall():
    things = [MAN, HORSE, HAT]
    first = scene(things, (0, "on", 1), (2, "on", 0), (0, "wear", 2))
    guess = scene(things, (0, "on", 1, 0.9), (2, "on", 0, 0.8), (0, "has", 2, 0.7), (0, "wearing", 2, 0.6))
    second = scene(things, (2, "on", 1))
    cases = [(first, guess), (second, guess)]
    seen = {("man", "on", "horse")}

    found = figures("PredCls", *cases, seen=seen)
    # Found: two of three "on" and no "wear"; of the three unseen, only hat on man; by photo, 2/3 and 0.
    assert [found[name] for name in ("R@20", "mR@20", "zR@20", "photo R@20")] == [50.0, 33.3, 33.3, 33.3]
    found = figures("PredCls", *cases, seen=seen, constraint=False)
    assert [found[name] for name in ("R@20", "mR@20", "zR@20", "photo R@20")] == [75.0, 83.3, 66.7, 50.0]


@pytest.mark.parametrize(
    ("rank", "expected"), [(20, [100, 100, 100]), (21, [0, 100, 100]), (100, [0, 0, 100]), (101, [0, 0, 0])]
)
def test_only_the_best_k_count(rank, expected):
    wrong = [(1, f"word{number}", 0, 0.9) for number in range(rank - 1)]
    case = scene([MAN, HORSE], (0, "on", 1)), scene([MAN, HORSE], (0, "on", 1, 0.1), *wrong)
    found = figures("PredCls", case, constraint=False)
    assert [found["R@20"], found["R@50"], found["R@100"]] == expected


@pytest.mark.parametrize(("name", "expected"), [("man", 100), ("guys", 100), ("person", 100), ("woman", 0), ("dog", 0)])
def test_sgcls_needs_the_name_a_synonym_or_a_kind(name, expected):
    case = scene([MAN, HORSE], (0, "riding", 1)), scene([(name, MAN[1]), HORSE], (0, "riding", 1))
    assert figures("SGCls", case)["R@20"] == expected


def test_given_boxes_are_matched_by_place_and_detected_ones_by_overlap():
    case = scene([MAN, HORSE, MAN], (0, "riding", 1)), scene([MAN, HORSE, MAN], (2, "riding", 1))
    assert (figures("PredCls", case)["R@20"], figures("SGDet", case)["R@20"]) == (0, 100)


def test_a_phrase_needs_only_the_box_around_both():
    head_only = ("man", (0.4, 0.0, 0.6, 0.2))
    case = scene([MAN, HORSE], (0, "riding", 1)), scene([HORSE, head_only], (1, "riding", 0))
    assert (figures("SGDet", case)["R@20"], figures("PhrDet", case)["R@20"]) == (0, 100)


def test_nothing_to_recall_gives_no_figure():
    assert set(figures("SGDet", (scene([MAN]), scene([]))).values()) == {None}
