import time
from pathlib import Path

import pytest

from scenestore.errors import InputError
from scenestore.ingest.journal import Journal
from scenestore.ingest.report import Failure, IngestReport
from scenestore.store import runs


def record(store, root, failures=0):
    report = IngestReport(found=failures, failed=[Failure(f"{n}.jpg", "cut short") for n in range(failures)])
    with Journal(store._graph, Path(root), report) as journal:
        journal.begin()


def test_a_local_ingest_is_recorded_and_a_mistyped_one_is_not(store, tmp_path):
    (tmp_path / "a.jpg").touch()
    (tmp_path / "notes.txt").touch()
    with pytest.raises(InputError):
        store.ingest(tmp_path / "absent")
    report = store.ingest(tmp_path)
    (run,) = store.activity()["runs"]
    assert (run["root"], run["state"]) == (str(tmp_path), "done")
    assert (run["found"], run["skipped"], run["failed"]) == (2, 1, 1)
    assert run["failures"] == [{"path": str(tmp_path / "a.jpg"), "reason": report.failed[0].reason}]


def test_the_history_is_bounded(store, monkeypatch):
    def kept():
        return next(store.cypher("MATCH (failure:Failure) RETURN count(failure) AS count"))["count"]

    monkeypatch.setattr(runs, "KEPT_RUNS", 2)
    record(store, "/first", runs.KEPT_FAILURES + 1)
    (run,) = store.activity()["runs"]
    assert (run["failed"], len(run["failures"]), kept()) == (1001, 200, 1000)
    record(store, "/second", 1)
    record(store, "/third")
    assert ([run["root"] for run in store.activity()["runs"]], kept()) == (["/third", "/second"], 1)


def test_a_run_that_fell_silent_shows_as_stopped(store, monkeypatch):
    runs.save_run(store._graph, "killed", {"root": "/photos", "state": "running"}, [], 0)
    assert store.activity()["runs"][0]["state"] == "running"
    monkeypatch.setattr(runs, "MISSED_BEATS", 0)
    time.sleep(0.01)
    assert store.activity()["runs"][0]["state"] == "stopped"
