import numpy as np
import pytest

from scenestore.encoders.text import PhotoTextEncoder
from scenestore.reasoning import situations
from scenestore.reasoning.situations import Situation, judge, situation_prompt
from scenestore.settings import Settings
from scenestore.store.vectors import Photos

FOUND = [
    Situation("a person drowning", "danger", ["a person swimming for fun"], ["person"], ()),
    Situation("a building on fire", "danger", ["a building at sunset", "a building lit up at night"], [], ()),
]


@pytest.fixture(scope="module")
def embed():
    return PhotoTextEncoder(Settings())


def looking_like(embed, *names):
    """Vectors that fit their prompts about as well as a photo's does."""
    return 0.17 * embed([*map(situation_prompt, names)])


def test_a_situation_must_beat_its_look_alikes_and_show_what_it_needs(embed):
    names = [
        "a person drowning",
        "a building on fire",
        "a person swimming for fun",
        "a parked car",
        "a person drowning",
    ]
    photos = Photos([*"abcde", "no vector"], np.arange(5), looking_like(embed, *names))
    chances, best = judge(FOUND, photos, lambda _: np.array([0.9, 0, 0.9, 0, 0, 1]), embed)
    assert (chances >= 0.5).tolist() == [True, True, False, False, False, False]
    assert best[:2].tolist() == [0, 1] and chances[5] == 0


def test_nothing_to_judge_gives_zeros(embed):
    unseen = Photos(["a"], np.arange(0), np.empty((0, 0), np.float32))
    assert judge(FOUND, unseen, lambda _: np.ones(1), embed)[0].tolist() == [0]


def test_the_shortlist_keeps_the_best_photos_with_their_exact_chances(embed, monkeypatch):
    random = np.random.default_rng(0)
    vectors = random.normal(0, 0.01, (400, 768)).astype(np.float32)
    vectors[:20] += looking_like(embed, *[one.name for one in FOUND] * 10)
    photos = Photos([*map(str, range(400))], random.permutation(400), vectors)
    exact, _ = judge(FOUND, photos, lambda _: np.ones(400), embed)
    monkeypatch.setattr(situations, "SHORTLIST", 40)
    quick, _ = judge(FOUND, photos, lambda _: np.ones(400), embed)
    planted = photos.rows < 20
    assert np.count_nonzero(quick) == 40
    assert quick[planted] == pytest.approx(exact[planted], abs=1e-4)
