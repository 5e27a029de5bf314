"""Alerts on scenes that are built by hand, on both engines."""

import hashlib
import json
import logging
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from typer.testing import CliRunner

from scenestore import SceneStore
from scenestore.alerts import checking, webhook
from scenestore.cli import app
from scenestore.errors import InputError, NotFoundError, QueryError
from scenestore.features import Features
from scenestore.scene import Scene, SceneObject
from scenestore.store.writing import Record, Sighting, write_batch

local = pytest.mark.parametrize("settings", ["local"], indirect=True)
BATCH = "UNWIND $images AS id MATCH (image:Image {id: id})"
DOGS = BATCH + "-[:SHOWS]->(dog:Object {name: 'dog'}) RETURN dog, dog.score AS score"
CLIP = "c" * 32


def photo(path, thing="dog", score=1.0, pixels=None, **more):
    objects = [SceneObject(name=thing, box=(0.1, 0.2, 0.5, 0.9), score=score)]
    id = more.pop("id", hashlib.sha256(path.encode()).hexdigest()[:32])
    nothing = np.empty((0, 4), np.float32)
    features = Features(np.float32([1, 0]), [], nothing, np.empty(0), nothing, nothing, nothing, nothing)
    sighting = Sighting(features.to_bytes(), "other", False, pixels) if pixels else None
    return Record(Scene(id=id, path=path, width=4, height=3, objects=objects, **more), sighting=sighting)


def frames(scores):
    """One every 0.7 s, all with the same pixels. Each shows a dog with its score, or for 0 a cat."""
    times = [round(0.7 * at, 3) for at in range(len(scores) + 1)]
    return [
        photo("yard.mp4", "dog" if score else "cat", score or 1, "still", id=f"{at:032x}"[::-1], **span)
        for at, score in enumerate(scores)
        for span in [{"clip": CLIP, "second": times[at], "until": times[at + 1]}]
    ]


def paths(store, alert=None):
    return sorted(event.path for event in store.alerts.events(alert))


def test_only_new_photos_fire_and_each_once(store, graph, scene_file, tmp_path):
    store.import_scenes(scene_file(old=(["dog"], [])))
    write_batch(graph, [photo("tagged.jpg", pixels="same")])
    store.backup(tmp_path / "before.zip")
    store.forget("old")
    alert = store.alerts.add("an animal", "beasts")
    store.restore(tmp_path / "before.zip")
    store.corrections.rename(store.scene("old").id, store.scene("old").object_id(0), "cat")
    write_batch(graph, [photo("tagged.jpg", "horse", pixels="same"), photo("retagged.jpg", pixels="same")])
    assert (store.alerts.check(), store.alerts.events()) == (0, [])

    for things in (["man", "dog"], ["man", "dog"], ["horse", "dog"]):
        store.import_scenes(scene_file(new=(things, []), other=(["car"], [])))
        (event,) = store.alerts.events()
    assert (event.alert, event.alert_id, event.path, event.moment) == ("beasts", alert.id, "new", None)
    assert (event.evidence.text, event.objects[0].box) == ("Dog (1.00).", (0.1, 0.2, 0.4, 0.8))
    assert graph.read("MATCH (arrival:Arrival) RETURN arrival") == []

    assert store.alerts.add("an animal", old=True).model_dump(include={"id", "name"}) == {
        "id": alert.id,
        "name": "beasts",
    }
    assert (store.alerts.check(), paths(store)) == (3, ["new", "old", "retagged.jpg", "tagged.jpg"])
    store.forget("new")
    assert [one.events for one in store.alerts.all()] == [3]
    store.alerts.remove("beasts")
    write_batch(graph, [photo("unwatched")])
    assert graph.read("MATCH (left) WHERE left:Event OR left:Alert OR left:Arrival RETURN left") == []


def test_a_check_that_is_cut_off_or_raced_raises_each_event_once(store, settings, graph, monkeypatch):
    store.alerts.add(DOGS)
    for number in range(10):
        write_batch(graph, [photo(f"dog {number}"), photo(f"cat {number}", "cat")])
    with monkeypatch.context() as patch, pytest.raises(ZeroDivisionError):
        patch.setattr(checking, "raise_events", lambda *_: 1 / 0)
        store.alerts.check()
    with SceneStore(**settings.model_dump()) as other, ThreadPoolExecutor(2) as pool:
        assert sum(pool.map(lambda one: one.alerts.check(), [store, other])) == 10
    assert paths(store) == [f"dog {number}" for number in range(10)]


def test_a_run_is_one_event_however_its_frames_are_batched(store, graph, monkeypatch):
    clip = frames([0.6, 0, 0.6, 0.9, 0.7, 0.6, 0, 0.8, 0.8, 0, 0.7, 0.8, 0.9])
    store.alerts.add(DOGS, "any"), store.alerts.add(DOGS, "long", lasting=2.1)

    def moments(alert):
        return sorted((one.moment.start, one.moment.end, one.moment.second) for one in store.alerts.events(alert))

    counts = []
    for batch in (clip[:3], clip[3:4], clip[3:5], clip[5:8], [*clip[8:], photo("still.jpg", "cat")]):
        write_batch(graph, batch)
        store.alerts.check()
        counts.append([one.events for one in store.alerts.all()])
    assert counts == [[2, 0], [2, 0], [2, 1], [3, 1], [4, 2]]
    assert moments("any") == [(0, 0.7, 0), (1.4, 4.2, 2.1), (4.9, 6.3, 4.9), (7, 9.1, 8.4)]
    assert moments("long") == [(1.4, 4.2, 2.1), (7, 9.1, 8.4)]

    write_batch(graph, [photo("dog.jpg")])
    store.alerts.check()
    before = [event.model_dump(exclude={"made_at"}) for event in store.alerts.events("long")]
    store.alerts.remove("long")
    monkeypatch.setattr(checking, "PHOTOS_A_STEP", 4)
    store.alerts.add(DOGS, "long", lasting=2.1, old=True), store.alerts.add(DOGS, old=True)
    assert store.alerts.check() == len(before) == 2
    assert [event.model_dump(exclude={"made_at"}) for event in store.alerts.events("long")] == before

    store.alerts.add(
        BATCH + "-[:SHOWS]->({name: 'cat'}) WHERE image.clip IS NOT NULL RETURN image.path", "by path", old=True
    )
    assert (store.alerts.check(), moments("by path")) == (3, [(0.7, 1.4, 0.7), (4.2, 4.9, 4.2), (6.3, 7, 6.3)])


def test_cypher_is_checked_and_a_broken_alert_stops_only_itself(store, graph, scene_file, monkeypatch):
    for query in (
        "MATCH (o:Object) DETACH DELETE o",
        "CREATE (:Image)",
        BATCH + " RETRUN id",
        BATCH + " RETURN count(*)",
    ):
        with pytest.raises(QueryError):
            store.alerts.add(query)
    for wrong in ({"query": "?"}, {"query": "a dog", "lasting": float("nan")}, {"query": "a dog", "name": "n" * 201}):
        with pytest.raises(InputError):
            store.alerts.add(**wrong)
    with pytest.raises(NotFoundError):
        store.alerts.events("absent")
    store.import_scenes(scene_file(old=(["man", "knife"], [[0, "holding", 1]])))
    holds = "MATCH (who:Object)-[r:RELATES {predicate: 'holding'}]->(what) RETURN who, r, what"
    assert "whole store" in store.alerts.add(holds, "holds").reading
    store.alerts.add(BATCH + "-[:SHOWS]->({name: 'cup'}) RETURN image, image.width AS score", "broken")
    store.alerts.add(BATCH + " RETURN image.path AS path, 'it came' AS evidence", "all")

    assert store.import_scenes(scene_file(new=(["man", "cup"], [[0, "holding", 1]])))["added"] == 1
    store.import_scenes(scene_file(later=(["car"], [])))
    assert (paths(store, "holds"), paths(store, "all"), paths(store, "broken")) == (["new"], ["later", "new"], [])
    evidence = store.alerts.events("holds")[0].evidence
    assert (evidence.text, evidence.facts[0].relation) == ("Man (1.00), cup (1.00).", "holding")
    assert store.alerts.events("all")[0].evidence.text == "It came."
    assert [bool(one.error) and "score" in one.error for one in store.alerts.all()] == [False, True, False]

    graph.write(lambda run: run("MATCH (image:Image {path: 'new'}) SET image.width = 1"))
    monkeypatch.setattr(checking, "RETRY_SECONDS", 0)
    assert (store.alerts.check(), [one.error for one in store.alerts.all()]) == (1, [None] * 3)


@local
def test_a_later_process_fires_on_what_search_lists_without_reading_the_texts_again(
    store, settings, scene_file, monkeypatch
):
    texts = ["at least two people", "a man holding a knife", "a dog but no cat", "something to sit on"]
    for text in [*texts, "is anyone in danger?"]:
        store.alerts.add(text)
    scenes = {"cook": (["man", "knife", "woman"], [[0, "holding", 1]]), "pets": (["dog", "cat", "chair"], [])}
    with monkeypatch.context() as patch, SceneStore(**settings.model_dump()) as later:
        for reader in ("parser.Parser.__init__", "walker.Walker._rank"):
            patch.setattr(f"scenestore.reasoning.{reader}", None)
        later.import_scenes(scene_file(**scenes, yard=(["dog", "man", "knife"], [])))
    assert not any(alert.error for alert in store.alerts.all())
    for text in texts:
        ((event,), (match,)) = store.alerts.events(text), store.search(text)
        assert (event.image, event.score, set(event.objects)) == (match.id, match.score, set(match.objects))
        assert set(event.evidence.facts) == set(match.evidence.facts)


@local
def test_a_slow_query_is_stopped(settings, scene_file):
    slow = BATCH + " UNWIND range(1, 9999) AS a UNWIND range(1, 9999) AS b WITH id WHERE a + b < 0 RETURN id"
    with SceneStore(**settings.model_dump() | {"max_query_seconds": 0.5}) as store:
        store.alerts.add(slow)
        store.import_scenes(scene_file(new=(["dog"], [])))
        assert "limit of 0.5 s" in store.alerts.all()[0].error


@local
def test_a_backup_carries_alerts_and_events_to_a_store_with_a_lower_counter(store, graph, tmp_path):
    graph.write(lambda run: run("MATCH (store:Store) SET store.changes = 1000"))
    store.alerts.add(DOGS)
    write_batch(graph, [photo("first")])
    store.alerts.check()
    events, _ = store.alerts.events(), store.backup(tmp_path / "all.zip")
    store.alerts.remove(DOGS), store.forget("first")
    graph.write(lambda run: run("MATCH (store:Store) SET store.changes = 100"))
    store.restore(tmp_path / "all.zip")
    assert store.alerts.events() == events
    write_batch(graph, [photo("second")])
    assert (store.alerts.check(), paths(store)) == (1, ["first", "second"])


def test_the_webhook_is_retried_after_a_restart_with_the_same_key(
    store, settings, graph, receiver, monkeypatch, caplog
):
    def restart(url=receiver.url):
        with SceneStore(**settings.model_dump() | {"webhook": url}) as again:
            again.alerts.check()

    caplog.set_level(logging.WARNING, "scenestore")
    store.alerts.add(DOGS, "dogs")
    write_batch(graph, [photo("a"), photo("b")])
    monkeypatch.setattr(webhook, "FIRST_PAUSE_SECONDS", 0)
    restart("s3cret")
    assert "must look like" in store.alerts.webhook_failure()
    receiver.statuses += [307, 500]
    restart(), restart()
    assert (store.alerts.all()[0].undelivered, len(receiver.posts)) == (2, 2)
    restart(), restart()
    events = {event.id: event for event in store.alerts.events()}
    assert sorted(post["key"] for post in receiver.posts) == sorted([*events] * 2)
    assert {event.delivery for event in events.values()} == {"delivered"} and not store.alerts.webhook_failure()
    for post in receiver.posts:
        expected = events[post["key"]].model_dump(mode="json", exclude={"delivery"})
        assert (post["path"], post["body"]) == ("/hook/s3cret", {"key": post["key"], **expected})
    assert "s3cret" not in caplog.text + repr(graph.read("MATCH (event:Event) RETURN properties(event)"))

    write_batch(graph, [photo("unowed")])
    store.alerts.check()
    write_batch(graph, [photo("put off")])
    monkeypatch.setattr(webhook, "UNOWED_SECONDS", 0)
    monkeypatch.setattr(webhook, "FIRST_PAUSE_SECONDS", 600)
    receiver.statuses.append(503)
    restart(), restart()
    assert [post["body"]["path"] for post in receiver.posts[4:]] == ["put off"]
    assert [event.delivery for event in store.alerts.events(limit=2)] == ["waiting", "unsent"]


@local
def test_a_job_ends_while_the_receiver_hangs(settings, receiver, scene_file, monkeypatch):
    monkeypatch.setattr(webhook, "ANSWER_SECONDS", 3600)
    monkeypatch.setattr("scenestore.alerts.following.LAST_POSTS_SECONDS", 0.2)
    receiver.statuses.append(None)
    with SceneStore(**settings.model_dump() | {"webhook": receiver.url}) as store:
        store.alerts.add(DOGS)
        store.import_scenes(scene_file(new=(["dog"], [])))
        assert [event.delivery for event in store.alerts.events()] == ["waiting"]


@local
def test_the_commands_catch_up_and_follow(store, graph):
    def run(*arguments):
        done = CliRunner().invoke(
            app, ["alert", *arguments, "--home", str(store.settings.home)], catch_exceptions=False
        )
        return json.loads(done.stdout) if "--json" in arguments else done.stdout

    write_batch(graph, [photo("old"), photo("faint", score=0.3)])
    assert run("add", DOGS, "--name", "dogs", "--old", "--min-score", "0.4", "--json")["events"] == 1
    write_batch(graph, [photo("left over")])
    found = [(one["alert"], one["path"], one["evidence"]["text"]) for one in run("events", "--json")]
    assert found == [("dogs", "old", "Dog (1.00)."), ("dogs", "left over", "Dog (1.00).")]
    assert "dogs\t2 events, from score 0.4" in run("list")

    following = store.alerts.follow(limit=1)
    assert next(following).path == "left over"
    write_batch(graph, [photo("live")])
    assert next(following).path == "live"
    following.close()
    assert (run("remove", "dogs"), run("list", "--json")) == ("Removed.\n", [])
