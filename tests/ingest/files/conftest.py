"""Photos whose scenes are stored beforehand, so that an ingest of their copies needs no model."""

import io
import os
import sys

import numpy as np
import pytest
from PIL import Image

from scenestore.features import Features
from scenestore.ingest import pipeline
from scenestore.ingest.models import Models
from scenestore.ingest.scan import Selection
from scenestore.scene import Scene, SceneObject
from scenestore.store import files, schema
from scenestore.store.writing import Record, Sighting, write_batch


@pytest.fixture(scope="session")
def pictures():
    def saved(colour):
        file = io.BytesIO()
        Image.new("RGB", (8, 8), colour).save(file, "PNG", compress_level=0)
        return file.getvalue()

    return {colour: saved(colour) for colour in ("red", "lime", "blue")}


@pytest.fixture
def see(graph, settings, pictures):
    """Stores the scene of a colour's picture, with a file under /elsewhere, and gives its id."""
    schema.open_schema(graph)

    def see(colour, models=settings.models):
        id, none = files.content_id(io.BytesIO(pictures[colour])), np.empty((0, 4), np.float32)
        features = Features(np.float32([1]), [], none, np.empty(0), none, none, none, none)
        scene = Scene(id=id, width=8, height=8, objects=[SceneObject(name="boat", box=None)])
        file = files.File(f"/elsewhere/{colour}.png", "/elsewhere", f"{colour}.png", 1, 1, 1, id)
        write_batch(graph, [Record(scene, sighting=Sighting(features.to_bytes(), models, False, colour))], [file])
        return id

    return see


@pytest.fixture
def ids(see, pictures):
    return {colour: see(colour) for colour in pictures}


@pytest.fixture
def root(tmp_path):
    (tmp_path / "archive").mkdir()
    return tmp_path / "archive"


@pytest.fixture
def put(root, pictures):
    """Writes files from ``{name: colour or bytes}``."""

    def put(named):
        for name, content in named.items():
            (root / name).parent.mkdir(parents=True, exist_ok=True)
            (root / name).write_bytes(pictures.get(content, content))

    return put


@pytest.fixture
def ingest(graph, settings, ids, root):
    def ingest(path=root, include=(), exclude=(), **changed):
        own = settings.model_copy(update=changed)
        report = pipeline.ingest(path, Selection(include, exclude), graph, own, Models(own), None, lambda _: None)
        assert report.skipped == sum(report.skipped_reasons.values())
        return report

    return ingest


@pytest.fixture
def stored(graph, ids, root):
    """The colour of each stored file under the root, by its path from there. An offline one's is in capitals."""

    def stored():
        colours = {id: colour for colour, id in ids.items()}
        rows = graph.read("MATCH (f:File)-[:COPY_OF]->(i) RETURN f.path AS path, f.offline AS offline, i.id AS id")
        return {
            row["path"].removeprefix(f"{root}/"): colours[row["id"]].upper() if row["offline"] else colours[row["id"]]
            for row in rows
            if row["path"].startswith(f"{root}/")
        }

    return stored


@pytest.fixture(scope="session")
def listeners():
    # An audit hook cannot be removed, so there is one for the session.
    lists = []

    def hear(event, arguments):
        if lists and event == "open" and not isinstance(arguments[0], int):
            lists[-1].append(os.fsdecode(arguments[0]))

    sys.addaudithook(hear)
    return lists


@pytest.fixture
def opened(listeners, root):
    """Gives the files under the root that were opened since it was last called."""
    listeners.append(paths := [])

    def opened():
        names = {path.removeprefix(f"{root}/") for path in paths if path.startswith(f"{root}/")}
        paths.clear()
        return names

    yield opened
    listeners.pop()
