"""Each pause of the watcher does the next step of a script, so nothing here waits."""

import time
from types import SimpleNamespace

import pytest

from scenestore.ingest import watch
from scenestore.ingest.scan import Selection
from scenestore.settings import Settings


class ScriptEndedError(Exception):
    pass


@pytest.fixture
def looks_until_change(root, monkeypatch):
    changes = watch.changes(root, Selection(exclude=("drafts",)), Settings(home=root / "store"))
    next(changes)

    def looks_until_change(*steps, quiet=5):
        script = [*steps, *[lambda: None] * quiet]
        done = []

        def pause(_):
            if len(done) == len(script):
                raise ScriptEndedError
            done.append(script[len(done)]())

        monkeypatch.setattr(watch, "time", SimpleNamespace(sleep=pause, monotonic=time.monotonic))
        try:
            next(changes)
        except ScriptEndedError:
            return None
        return len(done)

    return looks_until_change


def test_a_file_is_awaited_until_it_stops_growing_and_taken_again_if_it_goes_on(looks_until_change, put):
    assert looks_until_change(*(lambda size=size: put({"a.jpg": bytes(size)}) for size in range(3))) == 4
    assert looks_until_change(lambda: None, lambda: put({"a.jpg": bytes(9)})) == 3
    assert looks_until_change() is None


def test_a_change_made_during_an_ingest_is_not_lost(looks_until_change, put, root):
    for change in ({"a.jpg": b""}, {"a.xmp": b""}, {"x/b.zip": b""}):
        put(change)
        assert looks_until_change() == 2
    (root / "a.jpg").unlink()
    assert looks_until_change() == 2


def test_what_an_ingest_would_skip_is_no_change(looks_until_change, put):
    put({"notes.txt": b"", "drafts/a.jpg": b"", "store/thumbnails/a.jpg": b"", ".a.jpg.part": b""})
    assert looks_until_change() is None


def test_a_folder_that_never_settles_is_ingested_all_the_same(looks_until_change, put):
    steps = (lambda number=number: put({f"{number}.jpg": b""}) for number in range(99))
    assert looks_until_change(*steps) == watch.MOST_UNSETTLED_LOOKS


def test_the_folder_may_vanish_for_a_while(looks_until_change, root, caplog):
    assert looks_until_change(root.rmdir, lambda: None, lambda: None, root.mkdir) == 5
    assert ["mount it" in message for message in caplog.messages] == [True]


def test_a_quiet_folder_is_tried_again_in_the_end(looks_until_change, monkeypatch):
    monkeypatch.setattr(watch, "RETRY_SECONDS", 0)
    assert looks_until_change() == 1
