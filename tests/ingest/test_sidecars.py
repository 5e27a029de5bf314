"""Descriptions follow the files. Scenes are stored beforehand, so a run that needed the models would fail."""

import shutil

import numpy as np
import pytest
from PIL import Image

from scenestore.features import Features
from scenestore.ingest import pipeline
from scenestore.ingest.patterns import Patterns
from scenestore.ingest.scan import Selection
from scenestore.ingest.walk import walk
from scenestore.scene import Scene, SceneObject
from scenestore.store import files, reading, schema
from scenestore.store.writing import Record, Sighting, write_batch


def keyword(word):
    return (
        '<RDF xmlns="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><Description>'
        f'<subject xmlns="http://purl.org/dc/elements/1.1/">{word}</subject></Description></RDF>'
    )


@pytest.fixture
def ingest(graph, settings, tmp_path):
    """Stores ``a.jpg`` without its description, and gives a function that ingests its folder."""

    def start(imported=False):
        schema.open_schema(graph)
        Image.new("RGB", (8, 8)).save(tmp_path / "a.jpg", xmp=keyword("inside").encode())
        with (tmp_path / "a.jpg").open("rb") as opened:
            file = files.describe(tmp_path / "a.jpg", tmp_path, opened, 1)
        none = np.empty((0, 4), np.float32)
        features = Features(np.float32([1]), [], none, np.empty(0), none, none, none, none)
        objects = [SceneObject(name="boat", box=None)]
        scene = Scene(id=file.image, width=8, height=8, objects=objects, keywords=["given"] * imported)
        sighting = Sighting(features.to_bytes(), settings.models, False, "pixels")
        write_batch(graph, [Record(scene, sighting=sighting, imported=imported)], [file])

        def run():
            report = pipeline.ingest(tmp_path, Selection(), graph, settings, None, None, lambda _: None)
            stored = reading.read_scenes(graph, [scene.id])[scene.id]
            assert (stored.objects, report.failed) == (scene.objects, [])
            return report.added, report.unchanged, stored.keywords

        return run

    return start


def test_a_stored_photo_gains_its_description_and_follows_its_sidecar(ingest, graph, tmp_path):
    run = ingest()
    assert run() == (0, 1, ("inside",))
    before = schema.state(graph)
    assert (run(), schema.state(graph)) == ((0, 1, ("inside",)), before)
    for word in ("first", "the second"):
        (tmp_path / "a.xmp").write_text(keyword(word))
        assert [run(), run()] == [(1, 0, (word, "inside")), (0, 1, (word, "inside"))]
    shutil.copy(tmp_path / "a.jpg", tmp_path / "copy.jpg")
    assert run() == (1, 1, ("the second", "inside"))
    (tmp_path / "a.xmp").unlink()
    assert run() == (1, 1, ("inside",))


def test_an_imported_scene_keeps_its_own_description(ingest, tmp_path):
    run = ingest(imported=True)
    (tmp_path / "a.xmp").write_text(keyword("beside"))
    assert [run(), run()] == [(0, 1, ("given",))] * 2


def test_sidecars_are_found_under_each_usual_name(tmp_path):
    for name in ["a.jpg", "a.jpg.xmp", "A.XMP", "a.png", "b.jpg", "b.NEF", "b.NEF.xmp", "c.jpg"]:
        (tmp_path / name).write_text("content")

    def sidecars(root):
        (folder,) = walk(root, Patterns(root))
        return {name: list(folder.sidecars.get(name, ())) for name in folder.photos}

    assert sidecars(tmp_path) == {
        "a.jpg": ["a.jpg.xmp", "A.XMP"],
        "a.png": ["A.XMP"],
        "b.jpg": ["b.NEF.xmp"],
        "c.jpg": [],
    }
    assert sidecars(tmp_path / "a.jpg")["a.jpg"][0] == "a.jpg.xmp"
