"""A clip of sample photos through the real models, across a kill -9."""

import signal
import subprocess
import sys

import pytest
from PIL import Image, ImageOps

from scenestore import SceneStore

SHOTS = [("coffee", 2), ("chelsea", 1), ("astronaut", 2), ("chelsea", 3), ("chelsea mirrored", 2), ("coffee", 1)]
# It dies inside the transaction that would lengthen the second run of cats.
DOOMED = """
import os, signal, sys
from scenestore import SceneStore
from scenestore.alerts import checking
from scenestore.ingest import intake

def raise_events(run, seen, is_owed, real=checking.raise_events):
    raised = real(run, seen, is_owed)
    if any(row["second"] > 7.5 for _, rows in seen for row in rows):
        os.kill(os.getpid(), signal.SIGKILL)
    return raised

intake.BATCH_PHOTOS = intake.MOST_PHOTOS = checking.ARRIVALS_A_STEP = 1
checking.raise_events = raise_events
with SceneStore(sys.argv[1]) as store:
    store.ingest(sys.argv[2])
"""


@pytest.mark.parametrize("settings", ["local"], indirect=True)
def test_each_event_fires_once_at_the_right_time_across_a_kill(store, samples, make_clip, receiver, tmp_path):
    mirrored = ImageOps.mirror(Image.open(samples / "chelsea.png"))
    make_clip(tmp_path / "yard.mp4", [(mirrored if " " in shot else shot, seconds) for shot, seconds in SHOTS])
    for text, name, lasting in [("a cat", "cat", 0), ("a cat", "long cat", 4), ("a cup", "cup", 0)]:
        store.alerts.add(text, name, lasting=lasting)

    def moments():
        return sorted((event.alert, event.moment.start, event.moment.end) for event in store.alerts.events())

    killed = subprocess.run([sys.executable, "-c", DOOMED, store.settings.home, tmp_path], check=False)
    assert killed.returncode == -signal.SIGKILL
    assert moments() == [("cat", 2, 3), ("cat", 5, 8), ("cup", 0, 2)]
    before = {event.id for event in store.alerts.events()}

    with SceneStore(store.settings.home, webhook=receiver.url) as again:
        assert not again.ingest(tmp_path).failed
        assert moments() == [("cat", 2, 3), ("cat", 5, 10), ("cup", 0, 2), ("cup", 10, 11), ("long cat", 5, 10)]
        again.alerts.check()
    events = store.alerts.events()
    assert before < {event.id for event in events} and {event.path for event in events} == {str(tmp_path / "yard.mp4")}
    assert sorted(post["key"] for post in receiver.posts) == sorted(event.id for event in events)
    listed = [(match.moment, match.evidence) for match in store.search("a cat", fold=False)]
    assert len(listed) == 2 and all((event.moment, event.evidence) in listed for event in store.alerts.events("cat"))
