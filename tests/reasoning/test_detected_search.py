"""Searches over scenes as a detector makes them, with scores and vectors, and over the real samples."""

import gc
import shutil
import weakref

import numpy as np
import pytest
from PIL import Image

from scenestore.library import SceneStore
from scenestore.reasoning.chances import how_many, pairs
from scenestore.scene import Relation, Scene, SceneObject
from scenestore.store.writing import Record, write_batch
from scenestore.vocabulary import shipped

local = pytest.mark.parametrize("settings", ["local"], indirect=True)


def seen(graph, path, *things, relations=()):
    objects = [SceneObject(name=name, box=box, score=score) for name, score, box in things]
    scene = Scene(
        id=path.encode().hex().ljust(32, "0"), path=path, width=1000, height=750, objects=objects, relations=relations
    )
    write_batch(graph, [Record(scene)])
    return scene.id


def worker(left, top=0.2, size=0.7):
    return "person", 0.95, (left, top, left + size / 3, top + size)


@local
def test_of_three_workers_the_one_who_holds_a_helmet_is_marked(store, graph):
    helmets = [
        ("helmet", 0.9, (left, top, left + 0.08, top + 0.08)) for left, top in ((0.12, 0.19), (0.4, 0.6), (0.62, 0.19))
    ]
    # Only one wearer has a stored relation. The other is known by the boxes.
    relations = [Relation(0, "wearing", 3, 0.8), Relation(1, "holding", 4, 0.8)]
    id = seen(graph, "crew", worker(0.05), worker(0.3), worker(0.55), *helmets, relations=relations)
    seen(graph, "safe", worker(0.05), helmets[0])
    (match,) = store.search("a person not wearing a helmet")
    assert match.evidence.objects == [f"{id}:1"]


@local
def test_a_tiny_or_cut_off_head_cannot_be_told(store, graph):
    seen(graph, "bare", worker(0.3))
    seen(graph, "far", worker(0.3, size=0.04))
    seen(graph, "cut", worker(0.3, top=0))
    seen(graph, "face", worker(0.3, top=0), ("face", 0.8, (0.38, 0.02, 0.46, 0.14)))
    results = store.search("a person without a helmet")
    assert {match.path for match in results} == {"bare", "face"}
    assert {match.path for match in results.cannot_tell} == {"far", "cut"}
    assert all("cannot be told" in match.evidence.text for match in results.cannot_tell)


@local
def test_unsure_detections_weigh_on_counts_and_absences(store, graph):
    def dogs(*scores):
        return [("dog", score, (place / 4, 0.1, place / 4 + 0.2, 0.5)) for place, score in enumerate(scores)]

    seen(graph, "sure", *dogs(0.99, 0.99), worker(0))
    seen(graph, "maybe three", *dogs(0.99, 0.99, 0.2), worker(0))
    seen(graph, "faint", *dogs(0.1), worker(0))
    seen(graph, "none", worker(0))
    counted = {match.path: match.score for match in store.search("exactly two dogs")}
    assert list(counted) == ["sure", "maybe three"] and counted["sure"] - counted["maybe three"] > 0.2
    assert [match.path for match in store.search("a person but no dogs")] == ["none", "faint"]


def test_counts_and_pairs_agree_with_enumeration():
    groups, chances = np.array([2, 0, 2, 2]), np.float32([0.5, 0.3, 0.2, 1])
    assert how_many(groups, chances, 3, 2, 2) == pytest.approx([0, 0, 0.5 * 0.8 + 0.5 * 0.2])
    assert how_many(groups, chances, 3, 0, 1) == pytest.approx([1, 1, 0.5 * 0.8])
    assert how_many(groups, chances, 3, 1, np.inf) == pytest.approx([0.3, 0, 1])
    assert how_many(groups, chances, 3, 500, np.inf) == pytest.approx([0, 0, 0])
    assert sorted(zip(*pairs(np.array([1, 2]), groups, 3), strict=True)) == [(1, 0), (1, 2), (1, 3)]


@pytest.mark.usefixtures("store")
def test_the_index_follows_other_writers_and_survives_damage(settings, graph, monkeypatch):
    monkeypatch.setattr("scenestore.store.index.UNSAVED_PHOTOS", 1)

    def dogs(store):
        return {match.path for match in store.search("a dog")}

    with SceneStore(**settings.model_dump()) as store:
        for path in ("one", "two"):
            seen(graph, path, ("dog", 0.9, (0, 0, 1, 1)))
        assert dogs(store) == {"one", "two"}
        seen(graph, "one", ("cat", 0.9, (0, 0, 1, 1)))
        assert dogs(store) == {"two"}
    seen(graph, "three", ("dog", 0.9, (0, 0, 1, 1)))
    (kept,) = (settings.home / "index").glob("*.scenes")
    for content in (kept.read_bytes(), kept.read_bytes()[:-9]):
        kept.write_bytes(content)
        with SceneStore(**settings.model_dump()) as store:
            assert dogs(store) == {"two", "three"}


@local
def test_finished_searches_do_not_keep_an_earlier_copy_of_the_index(store, graph):
    seen(graph, "crew", worker(0.3))
    gc.disable()
    try:
        assert store.search("a person without a helmet") and not store.search("exactly two red dogs")
        earlier = weakref.ref(store._searcher.index().columns)
        seen(graph, "more", worker(0.3))
        assert len(store.search("a person")) == 2 and earlier() is None
    finally:
        gc.enable()


def test_a_question_about_nothing_visible_names_its_situation_and_person(ingested):
    assert ingested.search("is anyone in danger?") == []
    nearest = ingested.search("is anyone in danger?", min_score=0, image=ingested.scene("astronaut.png").id)[0]
    assert nearest.objects[0].name in shipped().kinds("person")
    assert nearest.evidence.facts[-1].relation == "causes" and nearest.evidence.facts[-1].object == "danger"


def test_a_word_that_no_detector_was_given_is_found_with_its_box(ingested):
    best = ingested.search("a spacesuit", min_score=0)[0]
    assert (best.path.endswith("astronaut.png"), best.objects[0].name, best.score >= 0.5) == (True, "spacesuit", True)
    assert ingested.search("a snowplough") == []


@local
def test_near_copies_fold_and_are_alike_and_captions_are_searched(store, samples, tmp_path):
    for name in ("chelsea.png", "coffee.png"):
        shutil.copy(samples / name, tmp_path)
    exif = Image.Exif()
    exif[0x010E], exif[0x9003] = "Marmalade on her birthday", "2019:07:04 12:00:00"
    Image.open(samples / "chelsea.png").resize((360, 240)).save(tmp_path / "small.jpg", quality=80, exif=exif)
    store.ingest(tmp_path)
    cats = {str(tmp_path / "chelsea.png"), str(tmp_path / "small.jpg")}
    (folded,) = store.search("a cat")
    assert {folded.path, *folded.copies} == cats == {match.path for match in store.search("a cat", fold=False)}
    for found in (
        store.similar("chelsea.png"),
        store.search("cats in summer 2019"),
        store.search("Marmalade's birthday"),
    ):
        assert [match.path for match in found] == [str(tmp_path / "small.jpg")]
    assert store.search("cats in 2020", min_score=0) == []
