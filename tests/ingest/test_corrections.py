"""Corrections, on both engines. Predicted scenes are written as ingest and refresh write them, without the models."""

import json
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

from scenestore.errors import InputError, NotFoundError
from scenestore.features import Features
from scenestore.scene import Relation, Scene, SceneObject
from scenestore.store.corrections import verdicts
from scenestore.store.writing import Missed, Record, Sighting, write_batch

ID = "a" * 32
MAN, HORSE, HAT = (0.3, 0.1, 0.5, 0.6), (0.1, 0.4, 0.8, 1.0), (0.35, 0.1, 0.45, 0.2)
RIDE = [("man", MAN, 0.9), ("horse", HORSE, 0.8), ("hat", HAT, 0.7), ("cow", HORSE, 0.2)]
local = pytest.mark.parametrize("settings", ["local"], indirect=True)


def predict(store, things=RIDE, relations=((0, "riding", 1), (0, "wearing", 2)), id=ID, missed=(), pixels="pixels"):
    scene = Scene(
        id=id,
        path=f"{id}.jpg",
        width=40,
        height=30,
        objects=[SceneObject(name=name, box=box, score=score) for name, box, score in things],
        relations=[Relation(*relation, 0.6) for relation in relations],
    )
    nothing = np.empty((0, 4), np.float32)
    features = Features(np.ones(2), [], nothing, np.empty(0), nothing, nothing, nothing, nothing)
    record = Record(scene, missed, "recipe", Sighting(features.to_bytes(), "models", False, pixels))
    return write_batch(store._graph, [record], enrich=store.language.enricher)


def said(store, id=ID):
    scene = store.scene(id)
    names = [thing.name for thing in scene.objects]
    return sorted(names), sorted(f"{names[one.subject]} {one.predicate} {names[one.object]}" for one in scene.relations)


def implied(store, id=ID):
    return {(edge["subject"], edge["relation"], edge["object"]) for edge in store.line(store.scene(id))["inferred"]}


def test_corrections_are_followed_by_enrichment_and_outlive_another_model(store):
    predict(store)
    correct = store.corrections
    correct.rename(ID, f"{ID}:1", "Elephants")
    correct.delete(ID, f"{ID}:2")
    correct.add(ID, "knives", [0.5, 0.3, 0.6, 0.4])
    knife = store.scene(ID).object_id(2)
    correct.relate(ID, f"{ID}:0", "holds", knife)
    correct.rename_relation(ID, f"{ID}:0", "riding", f"{ID}:1", "sits on")
    wanted = ["elephant", "knife", "man"], ["man holding knife", "man sitting on elephant"]
    assert said(store) == wanted
    scene = store.scene(ID)
    assert [(thing.origin, thing.score) for thing in scene.objects] == [("seen", 0.9), ("user", 1), ("user", 1)]
    assert {relation[3:] for relation in scene.relations} == {(1, "user")}
    assert {(f"{ID}:0", "on", f"{ID}:1"), (f"{ID}:1", "means", "/c/en/elephant")} <= implied(store)
    assert [one["text"] for one in json.loads(json.dumps(correct.of(ID)))] == [
        "Renamed horse to elephant",
        "Deleted hat",
        "Added knife",
        "Added man holding knife",
        "Changed man riding elephant to sitting on",
    ]
    assert correct.latest(1, 2) == [one | {"path": f"{ID}.jpg"} for one in correct.of(ID)[3:1:-1]]
    assert predict(store) == 0

    shifted = [(name, tuple(max(edge - 0.01, 0) for edge in box), score) for name, box, score in RIDE[2::-1]]
    predict(store, [*shifted, ("knife", (0.5, 0.3, 0.6, 0.41), 0.9)], [(2, "riding", 1), (2, "wearing", 0)])
    assert said(store) == wanted
    predict(store, [], [])
    assert said(store) == wanted
    predict(store, id="b" * 32)
    predict(store, id="c" * 32, pixels="others")
    assert said(store, "b" * 32) == wanted and "horse" in said(store, "c" * 32)[0]
    correct.undo(correct.of("b" * 32)[1]["id"])
    store._graph.write(lambda run: run("MATCH (n) WHERE n.id STARTS WITH $id DETACH DELETE n", id=ID))
    predict(store)
    assert "hat" in said(store)[0] and len(correct.of(ID)) == 4


@local
def test_a_deleted_object_does_not_come_back_as_a_twin_or_a_guess(store):
    guesses = [("horse", [0]), ("saddle", [1]), ("fence", [0]), ("tree", [0])]
    missed = [Missed(name, 0.1, [f"{ID}:{at}/shows" for at in why]) for name, why in guesses]
    predict(store, [*RIDE, ("horse", (0.9, 0, 1, 0.1), 0.1)], missed=missed)
    before = store.line(store.scene(ID))
    made = [store.corrections.delete(ID, id) for id in (f"{ID}:1", f"{ID}:context/c/en/tree")]
    line = store.line(store.scene(ID))
    assert [thing["name"] for thing in line["objects"] if thing.get("rule") in (None, "context")] == [
        "man",
        "hat",
        "fence",
    ]
    for id in made:
        store.corrections.undo(id)
    assert store.line(store.scene(ID)) == before
    assert list(store.cypher("MATCH (n) WHERE n:Correction OR n:Uncorrected RETURN n")) == []


@local
def test_axioms_prune_the_predictions_about_a_renamed_object_but_not_the_users_own(store):
    predict(store)
    store.corrections.rename(ID, f"{ID}:2", "airplane")
    assert said(store)[1] == ["man riding horse"]
    store.corrections.relate(ID, f"{ID}:0", "wearing", f"{ID}:2")
    store.corrections.rename(ID, f"{ID}:2", "boat")
    assert said(store)[1] == ["man riding horse", "man wearing boat"]


def test_an_imported_scene_is_searched_as_corrected_and_undone_to_what_it_was(store, scene_file, tmp_path):
    path = scene_file(yard=(["brown dog", "man", ("man", 0.12)], [[1, "holding", 0], [2, "near", 1]]))
    store.import_scenes(path)
    before, correct = store.scene("yard"), store.corrections
    id, (dog, first, second) = before.id, map(before.object_id, range(3))
    made = [correct.rename(id, dog, "cat"), correct.delete(id, first), correct.add(id, "frisbee", (0, 0, 0.1, 0.1))]
    correct.relate(id, second, "holding", store.scene(id).object_id(2))
    found = store.search_graph({"objects": [{"name": "cat", "attributes": ["brown"]}, {"name": "man"}]})
    assert [match.id for match in found] == [id] and not list(store.search_graph({"objects": [{"name": "dog"}]}))
    assert store.import_scenes(path)["unchanged"] == 1
    wanted = ["cat", "frisbee", "man"], ["man holding frisbee"]
    (tmp_path / "out.jsonl").write_text(json.dumps(store.scene(id).to_line()))
    for file in (tmp_path / "out.jsonl", path):
        assert store.import_scenes(file)["added"] == 1 and said(store, id) == wanted
    for one in made:
        correct.undo(one)
    assert store.scene(id) == before and correct.of(id) == []


def test_people_who_correct_one_photo_at_once_lose_nothing_and_hit_what_they_saw(store):
    predict(store, [(f"thing {place}", (place / 10, 0, place / 10 + 0.1, 1), 0.9) for place in range(6)], [])
    correct = store.corrections

    def work(place):
        return correct.rename(ID, f"{ID}:{place}", f"was {place}") if place % 2 else correct.delete(ID, f"{ID}:{place}")

    with ThreadPoolExecutor(3) as pool:
        list(pool.map(work, range(6)))
    assert [(thing.name, thing.box[0]) for thing in store.scene(ID).objects] == [
        (f"was {n}", n / 10) for n in (1, 3, 5)
    ]
    correct.add(ID, "dog", (0, 0, 1, 1))
    for gone in (0, 2, 4, 6):
        with pytest.raises(NotFoundError, match="no object"):
            correct.delete(ID, f"{ID}:{gone}")


def test_verdicts_go_by_words_and_bad_input_changes_nothing(store):
    predict(store)
    before, correct, man, horse = store.scene(ID), store.corrections, f"{ID}:0", f"{ID}:1"
    correct.judge(ID, "a man", right=True)
    latest = correct.judge(ID, " A  Man", right=False)
    assert (verdicts(store._graph, "a MAN "), correct.verdicts("a dog")) == ({ID: False}, {})
    assert [one["kind"] for one in correct.of(ID)] == ["dismiss"]
    correct.undo(latest)
    for message, attempt in {
        "no photo": lambda: correct.add("nothing", "dog", HAT),
        "no object": lambda: correct.delete(ID, f"{'b' * 32}:0"),
        "is another object": lambda: correct.delete(ID, f"{man}@0.1,0.4,0.8,1"),
        "comes its box": lambda: correct.delete(ID, f"{man}@there"),
        "needs a word": lambda: correct.rename(ID, man, " ? "),
        "at most 200": lambda: correct.relate(ID, man, "x" * 201, horse),
        "A box is": lambda: correct.add(ID, "dog", (0, 0, float("nan"), 1)),
        "x1 < x2": lambda: correct.add(ID, "dog", (0.5, 0, 0.5, 1)),
        "two objects": lambda: correct.relate(ID, man, "near", man),
        "premises": lambda: correct.unrelate(ID, man, "on", horse),
        "no correction": lambda: correct.undo(latest),
    }.items():
        with pytest.raises(InputError, match=message):
            attempt()
    assert (store.scene(ID), correct.of(ID), correct.verdicts("a man")) == (before, [], {})
    correct.unrelate(ID, man, "rides", f"{horse}@0.1,0.4,0.8,1")
    assert said(store)[1] == ["man wearing hat"]
