"""A clip through a real Redis, with a worker that is killed in the middle of it."""

import pytest
from PIL import Image

FRAMES = 45


@pytest.mark.parametrize("settings", ["local"], indirect=True)
def test_a_clip_whose_worker_is_killed_is_finished_by_another_and_counted_once(site, store, make_clip):
    site.use(store.settings)
    shots = [
        (Image.new("RGB", (8, 8), (60 * (number % 5), 60 * (number // 5 % 3), 120 * (number // 15))), 1)
        for number in range(FRAMES)
    ]
    make_clip(site.archive / "a.mp4", shots, (32, 24), rate=2, qp="0")
    (site.archive / "index.ts").write_text("export {};")
    worker, ingest = site.run("worker", PHOTO_SECONDS=0.15), site.ingest()
    site.until(lambda: len(store))
    worker.signal_group()
    assert len(store) < FRAMES
    site.run("worker")
    report = ingest.report()
    assert (report["found"], report["added"], report["skipped_reasons"], report["failed"]) == (
        2,
        1,
        {"not a photo": 1},
        [],
    )
    rows = store.cypher("MATCH (:File)-[:COPY_OF]->(i:Image) RETURN i.second AS second ORDER BY second")
    assert [row["second"] for row in rows] == list(range(FRAMES))
