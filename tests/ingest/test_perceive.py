"""What runs again after a change of model. Stored features are relabelled, so no other model has to be prepared."""

from dataclasses import replace

import numpy as np
import pytest
from PIL import Image

from scenestore.encoders.vision import COMMON, OPEN, PHOTO, Vision
from scenestore.ingest.opening import Opener
from scenestore.library import SceneStore
from scenestore.store.reading import read_sightings
from scenestore.store.writing import Record, write_batch


@pytest.fixture
def ran(ingested, monkeypatch):
    """A tower for each picture that it is shown."""
    towers, real = [], Vision.look

    def look(self, tower, pictures):
        towers.extend([tower] * len(pictures))
        return real(self, tower, pictures)

    monkeypatch.setattr(Vision, "look", look)
    return towers


@pytest.fixture
def coffee(ingested):
    scene = ingested.scene("coffee.png")
    return scene, read_sightings(ingested._graph, [scene.id])[scene.id]


def by_another(sighting, tower, **fields):
    """The features as if another model had had that tower's place, and had seen ``fields``."""
    models = sighting.models.split()
    models[tower] = "another/model"
    return replace(sighting, models=" ".join(models), data=replace(sighting.features, **fields).to_bytes())


def spoiled(sighting, tower):
    name = {COMMON: "scores", OPEN: "regions", PHOTO: "photo"}[tower]
    return by_another(sighting, tower, **{name: getattr(sighting.features, name)[::-1]})


@pytest.mark.parametrize("tower", [COMMON, OPEN, PHOTO])
def test_only_the_changed_model_runs_and_search_works_meanwhile(tower, store, ingested, samples, coffee, ran):
    (scene, sighting), store._models._perceiver = coffee, ingested._models.perceiver
    write_batch(store._graph, [Record(scene, sighting=spoiled(sighting, tower))])
    assert len(store.search("a cup")) == 1
    assert store._searcher.index().photos.seen.tolist() == [tower != PHOTO]
    regions, *_ = store._searcher._tools(store._searcher.index()).looks.regions("cup")
    assert bool(len(regions)) == (tower == COMMON)

    store.ingest(samples / "coffee.png")
    assert ran == [tower]
    redone = read_sightings(store._graph, [scene.id])[scene.id]
    assert redone.models == sighting.models
    for name in ("photo", "scores", "regions"):
        assert np.allclose(getattr(redone.features, name), getattr(sighting.features, name), atol=1e-5)
    assert store.scene(scene.id).objects == scene.objects
    assert store._searcher.index().photos.seen.all()


def test_regions_are_found_again_for_a_thing_that_the_earlier_detector_missed(ingested, samples, coffee, ran):
    features = coffee[1].features
    earlier = by_another(coffee[1], COMMON, boxes=features.boxes * 0, region_boxes=features.region_boxes * 0)
    (redone,) = ingested._models.perceiver([Image.open(samples / "coffee.png")], [earlier])
    assert ran == [COMMON, OPEN]
    assert np.allclose(redone.region_boxes, features.region_boxes, atol=1e-3)


def test_with_tiles_the_detectors_run_together(ingested, samples, coffee, ran):
    tiled = replace(coffee[1], tiled=True)
    ingested._models.perceiver([Image.open(samples / "coffee.png")] * 2, [spoiled(tiled, PHOTO), spoiled(tiled, OPEN)])
    assert ran == [PHOTO, COMMON, OPEN]


@pytest.mark.parametrize("settings", ["local"], indirect=True)
def test_another_label_model_opens_no_photo_and_leaves_the_scenes_to_refresh(store, samples, coffee, ran, monkeypatch):
    store.refresh()
    write_batch(store._graph, [Record(coffee[0], recipe=store._models.recipe, sighting=coffee[1])])
    store.ingest(samples / "coffee.png")
    assert store.status()["to_refresh"] == 0
    monkeypatch.delattr(Opener, "__call__")
    with SceneStore(store.settings.home, label_model="another/model") as changed:
        assert changed.ingest(samples / "coffee.png").unchanged == changed.status()["to_refresh"] == 1
    assert ran == []
