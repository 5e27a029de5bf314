"""Clips in a store. But for the last test, a frame's colour stands for what the models would see."""

import json
import shutil
import tarfile
import zipfile
from contextlib import nullcontext
from datetime import datetime
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image
from typer.testing import CliRunner

from scenestore.cli import app
from scenestore.errors import NotFoundError
from scenestore.features import Features
from scenestore.ingest import folders, frames, generated, intake
from scenestore.ingest.models import Models
from scenestore.ingest.picking import picks
from scenestore.library import SceneStore
from scenestore.scene import SceneObject
from scenestore.store.writing import Record

local_only = pytest.mark.parametrize("settings", ["local"], indirect=True)
THINGS = {"dog": (200, 0, 0), "boat": (0, 200, 0), "cup": (0, 0, 200)}
# A dog that comes, moves and goes; a boat; and the dog again.
STORY = [("cup", 0, 2), ("dog", 0, 2), ("dog", 30, 2), ("cup", 0, 2), ("boat", 0, 2), ("dog", 0, 2)]


def shot(thing, left, seconds):
    picture = Image.new("RGB", (64, 48), THINGS[thing])
    picture.paste("white", (left + 8, 8, left + 24, 40))
    return picture, seconds


@pytest.fixture
def looked_at(monkeypatch):
    """The things that the models were shown."""
    seen = []

    class Perceiver:
        vision = SimpleNamespace(device="cpu", lanes=1, batch_size=1)

        def __call__(self, pictures, earlier):
            names = [list(THINGS)[np.argmax(picture.getpixel((0, 0)))] for picture in pictures]
            seen.extend(names)
            none = np.empty((0, 4), np.float32)
            return [
                Features(np.ones(768) / 768**0.5, [name], none, np.empty(0), none, none, none, none) for name in names
            ]

    def compose(self, pairs):
        def record(scene, sighting):
            thing = SceneObject(
                name=sighting.features.names[0], box=(0, 0, 1, 1), score=0.99 - abs(scene.second - 4) / 100
            )
            return Record(scene.model_copy(update={"objects": (thing,)}), (), self.recipe, sighting)

        return [record(*pair) for pair in pairs]

    monkeypatch.setattr(Models, "perceiver", Perceiver())
    monkeypatch.setattr(Models, "compose", compose)
    monkeypatch.setattr(Models, "single_threaded", lambda _: nullcontext())
    return seen


@pytest.fixture
def clip(make_clip, tmp_path, looked_at):
    said = {"creation_time": "2019-07-14T10:30:00Z", "location": "+59.9127+010.7461/"}
    shots, path = [shot(*one) for one in STORY], tmp_path / "archive" / "yard.mp4"
    return make_clip(
        path,
        shots,
        (64, 48),
        prepare=lambda file, _: file.metadata.update(said),
        muxer={"movflags": "faststart"},
        g="10",
    )


def counts(report):
    assert report.found == report.done
    return report.added, report.unchanged, report.skipped, len(report.failed)


def holders(store):
    """Each file's name, with the seconds of its frames."""
    found = {}
    for row in store.cypher("MATCH (f:File)-[:COPY_OF]->(i:Image) RETURN f.relative AS f, i.second AS s ORDER BY s"):
        found.setdefault(row["f"], []).append(row["s"])
    return found


def dogs(store, **page):
    results = store.search_graph({"objects": [{"name": "dog"}]}, **page)
    return [(match.moment.start, match.moment.end, match.moment.second) for match in results]


SECONDS = [0, 2, 4, 6, 8, 10]


def test_a_clip_is_one_file_whose_frames_follow_copies_moves_and_forgetting(store, clip, looked_at):
    folder = clip.parent
    shutil.copy(clip, folder / "copy.MOV")
    assert counts(store.ingest(folder)) == (2, 0, 0, 0)
    assert sorted(looked_at) == ["boat", "cup", "dog", "dog"]
    assert holders(store) == {"yard.mp4": SECONDS, "copy.MOV": SECONDS}
    frame = store.scene("yard.mp4@0:05.5")
    assert (frame.clip, frame.second, frame.until) == (store.scene("yard.mp4").id, 4, 6)
    assert (frame.taken_at, frame.latitude) == (datetime(2019, 7, 14, 10, 30, 4), 59.9127)
    assert dogs(store) == [(2, 6, 4), (10, 12, 10)]
    assert counts(store.ingest(folder)) == (0, 2, 0, 0)

    clip.rename(folder / "moved.mp4")
    report = store.ingest(folder)
    assert (counts(report), report.offline, len(looked_at)) == ((1, 1, 0, 0), 1, 4)
    assert store.scene(frame.id).path == str(folder / "moved.mp4")
    assert store.forget(clip) == {"files": 1, "photos": 0, "corrections": 0, "failures": 0}
    assert holders(store) == {"moved.mp4": SECONDS, "copy.MOV": SECONDS}
    assert store.forget(frame.id) == {"files": 2, "photos": 6, "corrections": 0, "failures": 0}
    assert (len(store), dogs(store), list(store.settings.home.rglob("*.jpg"))) == (0, [], [])


def test_a_clip_that_was_cut_off_is_not_done_and_goes_on_without_looking_again(store, clip, looked_at, monkeypatch):
    real = intake.write_batch

    def dying(graph, records, *rest):
        if any(record.scene.second > 2 for record in records) or not records:
            raise KeyboardInterrupt
        return real(graph, records, *rest)

    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(
            intake, "write_batch", lambda graph, records, *rest: [dying(graph, [one], rest[0][:1]) for one in records]
        )
        store.ingest(clip.parent)
    assert holders(store) == {"yard.mp4": [0, 2]}
    looked_at.clear()
    assert counts(store.ingest(clip.parent)) == (1, 0, 0, 0)
    assert sorted(looked_at) == ["boat", "dog"] and holders(store) == {"yard.mp4": SECONDS}
    assert dogs(store) == [(2, 6, 4), (10, 12, 10)]


def test_a_backup_holds_the_clip_whole(store, clip, tmp_path, looked_at):
    store.ingest(clip.parent)
    scenes = list(store.scenes())
    store.backup(tmp_path / "backup")
    store.forget(clip)
    for _ in range(2):
        store.restore(tmp_path / "backup")
        assert list(store.scenes()) == scenes and holders(store) == {"yard.mp4": SECONDS}
    assert counts(store.ingest(clip.parent)) == (0, 1, 0, 0)


def test_a_damaged_clip_fails_each_time_with_its_good_frames_until_it_is_mended(store, clip, looked_at):
    whole = clip.read_bytes()
    clip.write_bytes(whole[: -len(whole) // 8])
    for _ in range(2):
        report = store.ingest(clip.parent)
        assert counts(report) == (0, 0, 0, 1) and "its good frames are stored" in report.failed[0].reason
        assert holders(store)["yard.mp4"][:3] == [0, 2, 4] and len(store) < 6
    clip.write_bytes(whole)
    assert counts(store.ingest(clip.parent)) == (1, 0, 0, 0)
    assert holders(store) == {"yard.mp4": SECONDS} and len(store) == 6 and len(looked_at) == 4


def test_a_thorough_ingest_reads_a_stored_clip_again_and_its_frames_still_join(store, clip, looked_at, monkeypatch):
    def hasty(clip, thorough):
        return (pick._replace(second=7) if pick.second == 6 else pick for pick in picks(clip) if pick.second != 8)

    with monkeypatch.context() as patch:
        patch.setattr(frames, "picks", hasty)
        store.ingest(clip.parent)
    assert holders(store) == {"yard.mp4": [0, 2, 4, 7, 10]}
    with SceneStore(**store.settings.model_dump() | {"thorough_video": True}) as thorough:
        assert [counts(thorough.ingest(clip.parent)) for _ in range(2)] == [(1, 0, 0, 0), (0, 1, 0, 0)]
    assert [(scene.second, scene.until) for scene in store.scenes()] == [(second, second + 2) for second in SECONDS]
    assert looked_at[3:] == ["boat"]


@local_only
def test_a_folder_that_was_listed_without_its_videos_takes_them_and_tells_the_rest_apart(store, clip, monkeypatch):
    folder, drawn = clip.parent, generated.marked(Image.new("RGB", (8, 8)), "JPEG", {})
    with monkeypatch.context() as patch:
        patch.setattr(folders, "PICTURE_ENDINGS", folders.PHOTO_ENDINGS)
        assert counts(store.ingest(folder)) == (0, 0, 1, 0)
    others = {
        "index.ts": b"export {};",
        "a.jpg": drawn,
        "a.mov": clip.read_bytes(),
        "empty.mp4": b"",
        "text.avi": b"text",
    }
    for name, content in others.items():
        (folder / name).write_bytes(content)
    report = store.ingest(folder)
    assert counts(report) == (1, 0, 3, 2)
    assert set(report.skipped_reasons) == {
        "not a photo",
        "a picture that scenestore drew",
        "the moving half of a Live Photo",
    }
    assert [failure.reason[:11] for failure in report.failed] == ["the file is", "not a video"]


@local_only
@pytest.mark.parametrize("route", ["zip", "tar", "upload"])
def test_a_clip_in_an_archive_or_uploaded_has_thumbnails_that_can_be_made_again(store, clip, tmp_path, route):
    if route == "zip":
        with zipfile.ZipFile(packed := tmp_path / "a.zip", "w") as archive:
            archive.write(clip, "yard.mp4")
    elif route == "tar":
        with tarfile.open(packed := tmp_path / "a.tgz", "w:gz") as archive:
            archive.add(clip, "yard.mp4")
    else:
        with clip.open("rb") as file:
            store.uploads.add("yard.mp4", file)
    assert counts(store.uploads.ingest()[0] if route == "upload" else store.ingest(packed)) == (1, 0, 0, 0)
    shutil.rmtree(store.settings.home / "thumbnails")
    boat = store.scene("yard.mp4@8").id
    assert Image.open(store.thumbnail(boat)).getpixel((60, 2)) == pytest.approx(THINGS["boat"], abs=10)
    with nullcontext() if route == "upload" else pytest.raises(NotFoundError, match="inside an archive"):
        assert store.clip_file(boat).read_bytes() == clip.read_bytes()


@local_only
def test_runs_are_paged_counted_printed_and_exported_as_one(store, clip, tmp_path):
    store.ingest(clip.parent)
    results = store.search("a dog")
    assert results.total == len(results) == 2
    assert [*store.search("a dog", limit=1), *store.search("a dog", limit=1, offset=1, fold=False)] == results
    assert store.search("a dog", min_score=0)[:2] == results
    assert store.ask("how many dogs are there?").answer == "2"
    assert "0 photos and 1 video" in store.ask("how many photos are there?").evidence.text
    printed = CliRunner().invoke(app, ["search", "a dog", "--home", str(store.settings.home)]).stdout
    assert f"{clip}@4" in printed and "0:02.0 to 0:06.0" in printed
    assert store.exports.csv(results).splitlines()[1].endswith(",2.0,6.0,4.0")
    assert len(store.exports.sidecars(results, tmp_path / "xmp")["written"]) == 1

    (tmp_path / "lines.jsonl").write_text("".join(json.dumps(scene.to_line()) + "\n" for scene in store.scenes()))
    store.forget(clip)
    store.import_scenes(tmp_path / "lines.jsonl")
    assert dogs(store) == [(2, 6, 4), (10, 12, 10)]


@local_only
def test_the_real_models_find_the_moment(store, ingested, make_clip, tmp_path):
    store._models._perceiver = ingested._models.perceiver
    store.ingest(make_clip(tmp_path / "a.mp4", [("coffee", 3), ("chelsea", 0.5), ("coffee", 2)], (448, 300)))
    (match,) = store.search("a cat")
    assert (match.moment.start, match.moment.end, match.name) == (3, 3.5, f"{tmp_path}/a.mp4@3")
    assert store.ask("is there a cat?", match.name).answer == "yes" and "cat" in store.caption(match.name).caption
    assert store.draw(store.scene(match.name)).size == (1000, 670)
