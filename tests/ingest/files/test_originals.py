"""Files as they really are, from the folder to what a user sees. No command changes them."""

import io
import json
import os
import shutil
import tarfile

import pytest
import typer
from PIL import Image
from typer.testing import CliRunner

from scenestore.cli import app
from scenestore.ingest.opening import Found, Opener, Wanted
from scenestore.ingest.pictures import thumbnail
from scenestore.paths import to_text
from scenestore.store.writing import Record, write_batch

local = pytest.mark.parametrize("settings", ["local"], indirect=True)


def state(root):
    return {path: (path.stat().st_mtime_ns, path.is_file() and path.read_bytes()) for path in [root, *root.rglob("*")]}


@local
def test_no_command_writes_moves_or_deletes_an_original(store, ids, put, root, tmp_path):
    odd = [os.fsdecode(b"caf\xe9.png"), "caf\u00e9.png", "cafe\u0301.png", "a\nb.png", "-a.png", "=a.png"]
    put({"a.png": "red", "a.xmp": b"<x/>", "b.zip": b"text"} | dict.fromkeys(odd, "lime"))
    with tarfile.open(root / "c.tar.gz", "w:gz") as archive:
        archive.add(root / "a.png", "a.png")
    before = state(root)

    def run(*arguments):
        return CliRunner().invoke(app, [*map(str, arguments), "--home", str(store.settings.home)])

    assert store.ingest(root).added == 8
    assert {to_text(root / name) for name in odd} < {file["path"] for file in store.whereabouts(ids["lime"])["files"]}
    assert len({json.loads(line)["image"] for line in run("export", "-").stdout.splitlines()}) == 3
    for name in ("a.png", "a.xmp", "b.zip", "c.tar.gz"):
        for refused in (run("export", root / name), run("show", root / "a.png", "--output", root / name)):
            assert refused.exit_code, name
    assert store.thumbnail(ids["red"]).is_relative_to(store.settings.home)
    assert run("forget", root, "--yes").exit_code == 0
    assert state(root) == before


def test_no_training_takes_an_original_for_its_output(put, root, scene_file):
    put({"a.jpg": "red"})
    scenes = str(scene_file(ride=(["man", "horse"], [[0, "riding", 1]])))
    for name, command in typer.main.get_command(app).commands["train"].commands.items():
        if any("--output" in option.opts for option in command.params):
            needed = [word for one in command.params if one.required for word in (*one.opts[:1], scenes)]
            needed = [word for word in needed if word == scenes or word.startswith("-")]
            refused = CliRunner().invoke(app, ["train", name, *needed, "--output", str(root / "a.jpg")])
            assert "never overwritten" in str(refused.exception), name


@local
def test_a_folder_that_is_renamed_keeps_its_scenes_and_corrections(store, ids, put, root):
    put({"x/a.png": "red"})
    store.ingest(root)
    store.corrections.add(ids["red"], "hat", [0, 0, 0.5, 0.5])
    corrected, moved = store.scene(ids["red"]), root.with_name("mounted elsewhere")
    shutil.move(root, moved)
    assert store.ingest(moved).added == 1
    assert store.scene(ids["red"]) == corrected.model_copy(update={"path": str(moved / "x" / "a.png")})
    assert store.thumbnail(ids["red"]).exists() and "hat" in [thing.name for thing in corrected.objects]


@local
def test_a_restored_store_is_rescanned_rightly(store, ids, put, root, tmp_path, opened):
    put({"a.png": "red", "b.png": "lime"})
    store.ingest(root)
    store.backup(tmp_path / "all.scenestore")
    store.forget(ids["red"])
    store.restore(tmp_path / "all.scenestore")
    opened()
    assert (store.ingest(root).unchanged, opened()) == (2, set())


@local
def test_the_models_and_the_thumbnail_get_the_same_right_colours(graph, settings, ids, put, root):
    for image, kind, colour in [
        (Image.new("CMYK", (16, 16), (0, 255, 255, 0)), "JPEG", (255, 0, 0)),
        (Image.new("RGBA", (16, 16), (0, 0, 0, 0)), "PNG", (255, 255, 255)),
        (Image.new("RGB", (16, 16), (9, 99, 199)).quantize(), "GIF", (9, 99, 199)),
        (Image.new("1", (16, 16), 0), "BMP", (0, 0, 0)),
        (Image.new("I;16", (16, 16), 16448), "TIFF", (64, 64, 64)),
    ]:
        image.save(saved := io.BytesIO(), kind)
        put({f"{kind}.jpg": saved.getvalue()})
        job = Opener(root, root, graph, settings, 1)(Wanted(Found(root / f"{kind}.jpg", 1, 1)))
        write_batch(graph, [Record(job.scene)], [job.file])
        for picture in (job.picture, Image.open(thumbnail(graph, settings, job.scene.id))):
            assert picture.getpixel((2, 2)) == pytest.approx(colour, abs=3), kind
