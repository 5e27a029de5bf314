from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from scenestore.encoders.text import LabelEncoder
from scenestore.errors import InputError, ModelError
from scenestore.reasoning.concepts import Concepts
from scenestore.reasoning.ontology import Ontology
from scenestore.reasoning.relate import RELATIONS_PER_OBJECT, Relater
from scenestore.scene import LIKELY, Scene, SceneObject
from scenestore.settings import Settings

RIDER, HORSE = ("person", (0.35, 0.1, 0.6, 0.65)), ("horse", (0.2, 0.35, 0.85, 0.95))
HELMET, SHIRT = ("helmet", (0.43, 0.1, 0.53, 0.18)), ("shirt", (0.38, 0.2, 0.57, 0.42))
BYSTANDER = ("person", (0.9, 0.3, 0.98, 0.6))
NAMES = ["person", "man", "hand", "helmet", "shirt", "horse", "bus", "wheel", "chair", "cell phone", "sky", "podger"]


@pytest.fixture(scope="module")
def embed():
    return LabelEncoder(Settings())


@pytest.fixture(scope="module")
def ontology():
    return Ontology.load()


@pytest.fixture(scope="module")
def relater(embed, ontology):
    return Relater(embed, ontology)


def scene(*things, score=1.0):
    return Scene(width=4, height=3, objects=[SceneObject(name=name, box=box, score=score) for name, box in things])


def likely(relations):
    return {relation[:3] for relation in relations if relation.score >= LIKELY}


def crowd(count):
    random = np.random.default_rng(0)
    corners = 0.7 * random.random((count, 2))
    boxes = np.hstack([corners, corners + 0.3 * random.random((count, 2))]).tolist()
    return scene(*zip(random.choice(NAMES, count).tolist(), boxes, strict=True))


def test_the_rider_rides_and_wears_and_the_bystander_does_not(relater):
    found = likely(relater.describe(scene(RIDER, HORSE, HELMET, SHIRT, BYSTANDER)))
    assert {(0, "riding", 1), (0, "wearing", 2), (0, "wearing", 3)} <= found
    assert not {(4, "riding", 1), (4, "wearing", 2), (4, "wearing", 3)} & found


@pytest.mark.parametrize(
    ("subject", "predicate", "target"),
    [
        (("cup", (0.4, 0.45, 0.5, 0.6)), "on", ("table", (0.1, 0.5, 0.9, 1))),
        (("person", (0.3, 0.15, 0.6, 0.9)), "sitting on", ("bench", (0.1, 0.45, 0.9, 0.9))),
        (("person", (0.3, 0.1, 0.6, 0.95)), "holding", ("cell phone", (0.5, 0.4, 0.56, 0.48))),
        (("firefighter", (0.3, 0.1, 0.6, 0.95)), "wearing", ("gas mask", (0.4, 0.13, 0.5, 0.25))),
    ],
)
def test_plain_relations_are_likely(relater, subject, predicate, target):
    assert (0, predicate, 1) in likely(relater.describe(scene(subject, target)))


def test_someone_beside_a_horse_is_not_riding_it(relater):
    apart = scene(("person", (0.05, 0.3, 0.2, 0.9)), ("horse", (0.55, 0.3, 0.98, 0.85)))
    assert (0, "riding", 1) not in likely(relater.describe(apart))


def test_a_pair_need_not_touch(relater):
    found = relater.describe(scene(("person", (0.1, 0.2, 0.35, 0.9)), ("frisbee", (0.55, 0.3, 0.63, 0.35))))
    assert (0, "looking at", 1) in [relation[:3] for relation in found]


def test_scores_include_both_objects(relater):
    sure, unsure = (relater.describe(scene(RIDER, SHIRT, score=score))[0] for score in (1.0, 0.5))
    assert unsure.score == pytest.approx(sure.score / 4)


def test_the_order_of_objects_does_not_matter(relater):
    things = [RIDER, HORSE, HELMET, SHIRT]
    forward, backward = relater.rank(scene(*things)), relater.rank(scene(*things[::-1]))
    assert [(3 - s, word, 3 - o) for s, word, o, *_ in backward[:5]] == [relation[:3] for relation in forward[:5]]


def test_an_object_without_a_box_keeps_its_place_and_has_no_relation(relater):
    things = scene(("saddle", None), RIDER, SHIRT)
    for found in (relater.describe(things), relater.rank(things)):
        assert found[0][:3] == (1, "wearing", 2)
        assert all(0 not in (relation.subject, relation.object) for relation in found)


@pytest.mark.parametrize("things", [[], [RIDER], [RIDER, ("saddle", None)]])
def test_no_pair_gives_no_relation(relater, things):
    assert relater.describe(scene(*things)) == relater.rank(scene(*things)) == []


def test_a_crowd_gets_a_bounded_number_from_any_thread(relater):
    many = crowd(300)
    found = relater.describe(many)
    assert 20 <= len(found) <= RELATIONS_PER_OBJECT * 300
    with ThreadPoolExecutor(2) as pool:
        assert list(pool.map(relater.describe, [many] * 2)) == [found] * 2


def test_rank_uses_the_given_words_as_spelled(relater):
    found = relater.rank(scene(RIDER, HORSE, HELMET), ["Rides", "wears", "below"], limit=2)
    assert {relation[:3] for relation in found} == {(0, "Rides", 1), (0, "wears", 2)}


def test_rank_understands_a_word_that_it_was_not_trained_on(relater):
    assert relater.rank(scene(RIDER, HORSE), ["horseback riding", "devouring", "far below"])[0][:3] == (
        0,
        "horseback riding",
        1,
    )


def test_rank_keeps_to_its_limits_best_first(embed):
    found = Relater(embed, None).rank(scene(RIDER, HORSE, HELMET), limit=10, per_pair=2)
    pairs = [(relation.subject, relation.object) for relation in found]
    assert (len(found), max(map(pairs.count, pairs))) == (10, 2)
    assert [relation.score for relation in found] == sorted((relation.score for relation in found), reverse=True)


def test_knowledge_proposes_what_no_training_scene_showed(embed):
    knowledge, things = Concepts(Settings()), scene(("cat", (0.3, 0.3, 0.6, 0.6)), ("couch", (0.1, 0.4, 0.9, 0.9)))
    words = ["sleep on", "on", "near"]
    assert knowledge.relate(["cat"], ["couch"], words).unseen.tolist() == [[True, False, False]]
    alone, helped = (
        {one[:3]: one.score for one in Relater(embed, None, knowledge=given).rank(things, words, per_pair=3)}
        for given in (None, knowledge)
    )
    assert helped[0, "sleep on", 1] > 1.3 * alone[0, "sleep on", 1]
    assert helped[0, "on", 1] == pytest.approx(alone[0, "on", 1], rel=0.3)


def test_only_the_ontology_forbids_a_second_wearer(embed, relater):
    things = scene(RIDER, ("person", (0.5, 0.1, 0.8, 0.7)), SHIRT)
    assert [relation[:3] for relation in relater.rank(things, ["wearing"])] == [(0, "wearing", 2)]
    assert len(Relater(embed, None).rank(things, ["wearing"])) == 6


def test_one_person_boxed_twice_is_one_wearer(relater):
    found = relater.rank(scene(RIDER, ("man", (0.34, 0.1, 0.6, 0.66)), SHIRT), ["wearing"])
    assert {relation[:3] for relation in found} == {(0, "wearing", 2), (1, "wearing", 2)}


span = st.tuples(st.floats(0, 1), st.floats(0, 1)).map(sorted)
thing = st.tuples(st.sampled_from(NAMES), st.builds(lambda x, y: (x[0], y[0], x[1], y[1]), span, span))


@settings(max_examples=60, deadline=None)
@given(st.lists(thing, max_size=10))
def test_no_described_scene_breaks_an_axiom(relater, ontology, things):
    found = Scene(width=1, height=1, objects=scene(*things).objects, relations=relater.describe(scene(*things)))
    assert ontology.violations(found) == []


@pytest.mark.parametrize("arguments", [{"predicates": []}, {"predicates": ["on", " "]}, {"limit": 0}, {"per_pair": 0}])
def test_bad_arguments_are_refused(relater, arguments):
    with pytest.raises(InputError):
        relater.rank(scene(RIDER, HORSE), **arguments)


@pytest.mark.parametrize("change", [lambda vectors: vectors[:, :100], lambda vectors: np.roll(vectors, 1, axis=1)])
def test_another_label_model_is_refused(embed, change):
    with pytest.raises(ModelError, match="another label model"):
        Relater(lambda texts: change(embed(texts)), None)


@pytest.mark.parametrize("content", [None, b"", b"not weights at all"])
def test_bad_weights_are_named(embed, tmp_path, content):
    path = tmp_path / "mine.safetensors"
    if content is not None:
        path.write_bytes(content)
    with pytest.raises(ModelError, match=r"mine\.safetensors cannot be read"):
        Relater(embed, None, path)
