"""Ingest with the real models."""

import os
import shutil
import signal
import sys
import time

import pytest
from PIL import Image, PngImagePlugin

from scenestore.ingest.perceive import Perceiver


def likely(scene):
    return [thing.name for thing in scene.objects if thing.score >= 0.5]


@pytest.fixture
def looked_at(monkeypatch):
    """The sizes of the pictures that the models are shown."""
    sizes, real = [], Perceiver.__call__

    def watched(self, pictures, earlier=None):
        sizes.extend(picture.size for picture in pictures)
        return real(self, pictures, earlier)

    monkeypatch.setattr(Perceiver, "__call__", watched)
    return sizes


@pytest.fixture
def store(store, ingested):
    # Loading the models again for each test would take most of its time.
    store._models._perceiver = ingested._models.perceiver
    return store


@pytest.fixture
def archive(samples, tmp_path):
    folder = tmp_path / "archive"
    (folder / "pets").mkdir(parents=True)
    shutil.copy(samples / "coffee.png", folder / "a.png")
    shutil.copy(samples / "chelsea.png", folder / "pets" / "cat.png")
    return folder


def test_each_scene_lands_on_its_own_file_and_bad_files_are_listed(store, archive, looked_at):
    (archive / "b.jpg").write_text("not a photo")
    (archive / "notes.txt").write_text("not claimed to be one")
    odd = archive / os.fsdecode(b"=caf\xe9\n.png")
    shutil.copy(archive / "a.png", odd)
    before = {path: path.read_bytes() for path in archive.rglob("*.*")}

    report = store.ingest(archive)
    assert (report.found, report.added, report.unchanged, report.skipped) == (5, 3, 0, 1)
    assert [(path, "not a photo" in reason) for path, reason in report.failed] == [(str(archive / "b.jpg"), True)]
    assert len(looked_at) == len(store) == 2
    assert "cat" in likely(store.scene("cat.png")) and "cat" not in likely(store.scene(archive / "a.png"))
    assert store.scene(odd).id == store.scene(archive / "a.png").id

    again = store.ingest(archive)
    assert (again.added, again.unchanged, len(again.failed), len(looked_at)) == (0, 3, 1, 2)
    assert {path: path.read_bytes() for path in archive.rglob("*.*")} == before


def test_moves_and_metadata_edits_cost_no_inference_and_missing_files_keep_their_scenes(store, archive, looked_at):
    store.ingest(archive)
    cat = store.scene("cat.png")
    moved = archive.rename(archive.with_name("mounted elsewhere"))
    store.ingest(moved)
    assert store.scene(cat.id).path == str(moved / "pets" / "cat.png")

    note = PngImagePlugin.PngInfo()
    note.add_text("Title", "Chelsea")
    with Image.open(moved / "pets" / "cat.png") as picture:
        picture.save(moved / "pets" / "cat.png", pnginfo=note)
    store.ingest(moved)
    edited = store.scene(moved / "pets" / "cat.png")
    assert (edited.id != cat.id, edited.objects, len(looked_at)) == (True, cat.objects, 2)

    hidden = (moved / "pets").rename(moved.with_name("unmounted"))
    assert store.ingest(moved).offline == 1
    assert store.scene(edited.id).objects == cat.objects
    hidden.rename(moved / "pets")
    assert (store.ingest(moved).offline, store.status()["offline"], len(looked_at)) == (0, 0, 2)


def test_files_that_swap_names_keep_their_scenes(store, archive, looked_at):
    store.ingest(archive)
    coffee, cat = store.scene("a.png"), store.scene("cat.png")
    (archive / "a.png").rename(archive / "pets" / "z.png")
    (archive / "pets" / "cat.png").rename(archive / "a.png")
    store.ingest(archive)
    assert (store.scene("z.png").id, store.scene("a.png").id, len(looked_at)) == (coffee.id, cat.id, 2)


@pytest.mark.parametrize("settings", ["local"], indirect=True)
def test_all_eight_orientations_give_one_scene(store, samples, tmp_path):
    upright, turn = Image.open(samples / "coffee.png"), Image.Transpose
    undone = [None, turn.FLIP_LEFT_RIGHT, turn.ROTATE_180, turn.FLIP_TOP_BOTTOM]
    undone += [turn.TRANSPOSE, turn.ROTATE_90, turn.TRANSVERSE, turn.ROTATE_270]
    for orientation, change in enumerate(undone, 1):
        exif = Image.Exif()
        exif[0x0112] = orientation
        (upright if change is None else upright.transpose(change)).save(tmp_path / f"{orientation}.png", exif=exif)
    store.ingest(tmp_path)
    scenes = list(store.scenes())
    assert len(scenes) == 8 and likely(scenes[0])
    assert len({(scene.width, scene.height, scene.objects) for scene in scenes}) == 1


@pytest.mark.parametrize("settings", ["local"], indirect=True)
def test_extreme_shapes_give_valid_scenes(store, tmp_path):
    for size in ((1, 1), (30_000, 200)):
        Image.new("RGB", size, "white").save(tmp_path / f"{size[0]}.png")
    assert store.ingest(tmp_path).added == 2
    assert {(scene.width, scene.height) for scene in store.scenes()} == {(1, 1), (30_000, 200)}
    assert store.search("a person") == []


def test_stored_photos_gain_an_own_word_without_their_files(store, archive, looked_at):
    store.ingest(archive)
    shutil.rmtree(archive)
    store.settings.words_file.write_text("Espresso\nnose: snout\n")
    assert store.status()["to_refresh"] == 2
    assert (store.refresh(), store.refresh(), len(looked_at)) == (2, 0, 2)
    assert [(match.path, match.objects[0].name) for match in store.search("espressos")] == [
        (str(archive / "a.png"), "espresso")
    ]
    assert next(store.cypher("MATCH (:Concept {name: 'snout'})-[:IS_A]->(broad) RETURN broad.name AS name")) == {
        "name": "nose"
    }


@pytest.mark.parametrize("settings", ["local"], indirect=True)
@pytest.mark.parametrize("stop", [signal.SIGINT, signal.SIGKILL])
def test_a_stopped_run_keeps_what_it_stored_and_the_next_resumes(stop, start, store, samples, tmp_path, looked_at):
    total, folder = 14, tmp_path / "photos"
    folder.mkdir()
    for index in range(total):
        Image.open(samples / "chelsea.png").rotate(index).save(folder / f"{index}.jpg")
    command = [sys.executable, "-m", "scenestore", "ingest", folder, "--home", store.settings.home]
    with start(command) as run:
        while not (seen := list(store.scenes())):
            assert run.poll() is None, run.stderr.read()
            time.sleep(0.05)
        run.send_signal(stop)
        assert "Traceback" not in run.stderr.read()
    assert run.returncode != 0 and store.scene(seen[0].id) == seen[0]
    report = store.ingest(folder)
    assert report.unchanged >= len(seen) and report.added == len(looked_at)
    assert len(store) == report.added + report.unchanged == total
