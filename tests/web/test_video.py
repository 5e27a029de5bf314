"""A moment over HTTP, and in a real browser. The frames' scenes are built by hand."""

import os
from itertools import pairwise

import pytest
from playwright.sync_api import expect

from scenestore.scene import Scene, SceneObject
from scenestore.store import clips, files
from scenestore.store.writing import Record, write_batch

SHOTS = {0: "cup", 3: "tiger", 4: "tiger", 5: "cup"}


@pytest.fixture
def store_clip(library, tmp_path):
    def store_clip(path):
        with path.open("rb") as opened:
            file = files.describe(path, tmp_path, opened, 1)
        clip, seconds = clips.frame_id(file.image), [*SHOTS, 8]
        scenes = [
            Scene(
                id=clips.frame_id(clip, second),
                width=320,
                height=240,
                objects=[SceneObject(name=SHOTS[second], box=(0.1, 0.1, 0.8, 0.9), score=0.9 + second / 100)],
                **{"clip": clip, "second": second, "until": until},
            )
            for second, until in pairwise(seconds)
        ]
        write_batch(library._graph, list(map(Record, scenes)), [files.File(**vars(file) | {"image": clip})])
        return scenes[2].id

    yield store_clip
    library.forget(tmp_path)


def test_only_a_stored_clip_is_served_and_in_ranges(api, library, make_clip, store_clip, tmp_path):
    path = make_clip(tmp_path / "a.mp4", [("coffee", 8)], (64, 48)).rename(tmp_path / os.fsdecode(b"caf\xe9\n.mp4"))
    id, data = store_clip(path), path.read_bytes()
    found = api.get("/api/search?q=a tiger").json
    assert found["total"] == 1
    assert found["results"][0]["moment"] == {"clip": clips.frame_id(id), "start": 3, "end": 5, "second": 4}
    route = f"/api/images/{id}/video"
    part = api.get(route, headers={"Range": "bytes=10-19"})
    assert (part.status_code, part.mimetype, part.data) == (206, "video/mp4", data[10:20])
    assert api.get(route, headers={"Range": f"bytes={len(data)}-"}).status_code == 416
    assert api.get(route, headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "no-cors"}).status_code == 403
    assert api.get(f"/api/images/{library.scene('cook.png').id}/video").status_code == 404
    os.utime(path, (1, 1))
    assert api.get(route).data == data
    path.write_bytes(bytes(len(data)))
    assert "has changed" in api.get(route).json["error"]


def test_the_page_plays_from_the_moment_or_says_why_it_cannot(page, make_clip, store_clip, tmp_path):
    shots = [("coffee", 3), ("chelsea", 2), ("coffee", 1)]
    store_clip(
        make_clip(tmp_path / "yard.webm", shots, codec="libvpx", deadline="realtime", muxer={"output_ts_offset": "100"})
    )
    page.goto("/?q=a+tiger")
    expect(page.locator("#photos .moment")).to_have_text("0:03\u20130:05")
    page.locator("#photos .card > a").click()
    page.get_by_role("button", name="Play from 0:03").click()
    video = page.locator("video")
    expect(video).to_have_js_property("ended", True)
    played = video.evaluate("({ played }) => played.start(played.length - 1)")
    assert played == pytest.approx(103, abs=0.5)
    page.get_by_role("button", name="Show the frame").click()
    expect(page.locator("#picture")).to_be_visible()

    page.goto(f"/photos/{store_clip(make_clip(tmp_path / 'old.wmv', shots, codec='wmv2'))}")
    page.get_by_role("button", name="Play from 0:04").click()
    expect(page.locator(".player")).to_contain_text("This browser cannot play")
