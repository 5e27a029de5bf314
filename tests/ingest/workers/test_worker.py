"""Ingest through a real Redis, by the commands that a user types."""

import json
import shutil
import signal

import pytest
import redis

from scenestore.errors import InputError, SceneStoreError
from scenestore.ingest.submit import TRIES, WINDOW
from scenestore.library import SceneStore
from scenestore.store import schema

local_only = pytest.mark.parametrize("settings", ["local"], indirect=True)
KILLS, CRASHES, HANGS = 13, 14, 15


@pytest.fixture
def site(site, store):
    site.use(store.settings)
    return site


@pytest.fixture
def queue(site, store):
    with redis.Redis.from_url(site.url) as client:
        yield client, f"scenestore.{schema.state(store._graph)['uid']}"


def states(store):
    return {worker["name"]: worker["state"] for worker in store.activity()["workers"]}


@pytest.mark.parametrize(
    ("settings", "width", "death"),
    [("local", KILLS, "died"), ("neo4j", CRASHES, "crashed with ZeroDivisionError('a fault in the models')")],
    indirect=["settings"],
    ids=["local", "neo4j"],
)
def test_each_file_counts_once_though_batches_come_twice_and_a_photo_kills_its_worker(site, store, queue, width, death):
    client, name = queue
    site.add_photos(10)
    (killer,) = site.add_photos(1, width)
    vanishing, *_ = site.add_photos(40)
    (site.archive / "0.jpg").write_text("not a photo")

    ingest = site.ingest()
    site.hear(ingest, "No worker is listening")
    messages = client.lrange(name, 0, -1)
    assert len(messages) == WINDOW and {json.loads(one)["content-type"] for one in messages} == {"application/json"}
    assert store.activity()["runs"][0]["state"] == "running"
    client.delete(name)
    client.rpush(name, *(one for one in messages for _ in range(2)))
    vanishing.unlink()
    worker = site.run("worker", "--name", "only")

    report = ingest.report()
    reasons = {failure["path"]: failure["reason"] for failure in report["failed"]}
    assert report["added"] == len(store) == 49 and len(reasons) == len(report["failed"]) == 3
    assert reasons[str(killer)] == f"set aside after {TRIES} tries: the worker {death}"
    assert "No such file" in reasons[str(vanishing)] and "refuses" not in worker.said

    assert worker.signal_group(signal.SIGTERM) == 0
    status = site.run("status", "--json").report()
    (run,), (seen,) = status["runs"], status["workers"]
    assert (run["state"], run["found"], run["failures"]) == ("done", report["found"], report["failed"])
    assert (seen["name"], seen["state"], seen["photos"]) == ("only", "stopped", 49)
    assert not list(store.cypher("MATCH (batch:Batch) RETURN batch"))


@local_only
def test_unfit_workers_say_why_and_fail_no_photo(site, store, tmp_path):
    site.add_photos(6)
    store.settings.words_file.write_text("nose: snout\n")
    (empty := tmp_path / "empty").mkdir()
    (no_words := tmp_path / "no-words.txt").touch()
    ingest = site.ingest()
    site.hear(ingest, "No worker is listening")
    knowledge = schema.state(store._graph)["knowledge"]

    for arguments, env, complaint in [
        ((), {"SCENESTORE_PHOTO_MODEL": "other-model"}, "it has the model other-model, and the store is being"),
        ((), {"SCENESTORE_WORDS": no_words}, "its words"),
        (("--mount", f"{site.archive}={empty}"), {}, f"it cannot open files in {empty}"),
    ]:
        worker = site.run("worker", *arguments, **env)
        site.hear(worker, complaint)
        site.hear(ingest, complaint)
        assert worker.signal_group(signal.SIGINT) == 0 and "Traceback" not in worker.said
    stranger = site.run("worker", SCENESTORE_HOME=tmp_path / "another")
    site.hear(stranger, "fills another store than this worker's")
    assert (len(store), schema.state(store._graph)["knowledge"]) == (0, knowledge)

    # Only the worker's own mount has the files from here on.
    elsewhere = shutil.copytree(site.archive, tmp_path / "elsewhere" / "archive")
    for path in site.archive.iterdir():
        path.write_bytes(b"")
    site.run("worker", "--mount", f"{tmp_path}={elsewhere.parent}")
    report = ingest.report()
    assert (report["added"], report["failed"]) == (6, [])
    assert sorted(store.photos().values()) == sorted(map(str, site.archive.iterdir()))


@local_only
def test_slow_models_are_no_death_and_a_stopped_ingest_goes_on(site, store):
    site.add_photos(12)
    # Each photo takes longer than the silence that means death.
    slow = site.run("worker", "--name", "slow", LOAD_SECONDS=2, PHOTO_SECONDS=4)
    ingest = site.ingest()
    site.hear(ingest, "loading its models")
    site.until(lambda: len(store))
    assert ingest.signal_group(signal.SIGTERM) != 0
    assert "died" not in ingest.said and "Traceback" not in ingest.said
    assert (store.activity()["runs"][0]["state"], states(store)) == ("stopped", {"slow": "working"})
    assert slow.said.count("Loading recorded models") == 1

    slow.signal_group()
    stored = len(store)
    site.run("worker")
    report = site.ingest().report()
    assert (report["added"], report["unchanged"], len(store)) == (12 - stored, stored, 12)


@local_only
def test_a_hung_worker_is_started_again_and_its_batch_is_redone(site, store, tmp_path):
    site.add_photos(3)
    site.add_photos(1, HANGS)
    worker = site.run("worker", HANGS_ONCE=tmp_path / "hung", SCENESTORE_MAX_STALL_SECONDS=3)
    report = site.ingest().report()
    assert (report["added"] + report["unchanged"], report["failed"], len(store)) == (4, [], 4)
    assert "hung for 3 s" in worker.said and "Starting it again" in worker.said


@local_only
def test_a_bad_broker_is_refused_without_showing_its_password(site, store):
    for url, complaint in [
        (f"redis://:secret@127.0.0.1:{site.port}", f"Redis cannot be used at 127.0.0.1:{site.port}"),
        (f"redis://:secret/word@127.0.0.1:{site.port}", "percent-encoded"),
        (f"amqp://:secret@127.0.0.1:{site.port}", "as redis://"),
    ]:
        with SceneStore(store.settings.home, broker=url) as submitter, pytest.raises(SceneStoreError) as caught:
            submitter.ingest(site.archive)
        assert complaint in str(caught.value) and "secret" not in str(caught.value)
    assert store.activity() == {"runs": [], "workers": []}
    with pytest.raises(InputError, match="Cannot mount"):
        store.work({"/photos": site.archive / "missing"})

    site.redis.signal_group()
    worker = site.run("worker")
    assert worker.wait() == 1 and "Redis cannot be used" in worker.said
