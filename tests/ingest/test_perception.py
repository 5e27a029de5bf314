"""What the real models make of scikit-image's sample photos."""

import numpy as np
import pytest
from PIL import Image

from scenestore.boxes import overlaps
from scenestore.encoders.vision import TorchVision
from scenestore.features import Features
from scenestore.ingest.perceive import Perceiver
from scenestore.ingest.views import tiles
from scenestore.store.reading import read_sightings
from scenestore.vocabulary import shipped


def named(scene, word):
    return [thing for thing in scene.objects if thing.score >= 0.5 and thing.name in shipped().kinds(word)]


@pytest.mark.parametrize(
    ("text", "photo"),
    [
        ("a cat", "chelsea.png"),
        ("an animal", "chelsea.png"),
        ("a motorbike", "motorcycle_left.png"),
        ("a cup and a spoon", "coffee.png"),
        ("a smiling astronaut in an orange space suit", "astronaut.png"),
    ],
)
def test_searches_find_their_photo_alone(ingested, samples, text, photo):
    assert [match.path for match in ingested.search(text)] == [str(samples / photo)]


def test_nobody_in_the_samples_is_in_danger_and_the_reason_is_a_path_in_the_graph(ingested):
    nearest = ingested.search("is anyone in danger?", min_score=0)[0]
    assert nearest.score < 0.5
    assert ("causes", "danger") in [(fact.relation, fact.object) for fact in nearest.evidence.facts]


def test_both_detectors_give_one_box_a_thing(ingested):
    astronaut, coffee = ingested.scene("astronaut.png"), ingested.scene("coffee.png")
    assert (len(named(astronaut, "person")), len(named(coffee, "cup")), len(named(coffee, "spoon"))) == (1, 1, 1)
    assert named(astronaut, "body part") and named(coffee, "saucer") + named(coffee, "plate")


def test_attributes_and_relations_are_read(ingested):
    assert named(ingested.scene("motorcycle_left.png"), "motorcycle")[0].attributes[0].name == "red"
    assert [match.path.endswith("astronaut.png") for match in ingested.search("a person wearing a jacket")] == [True]


def test_no_predicted_scene_breaks_an_axiom(ingested):
    scenes = list(ingested.scenes())
    assert sum(len(scene.relations) for scene in scenes) > 10
    assert [ingested.language.ontology.violations(scene) for scene in scenes] == [[]] * len(scenes)


def test_the_torch_path_takes_batches_of_several_shapes_and_agrees_with_the_quantised_one(ingested, samples):
    names = ["chelsea.png", "astronaut.png", "coffee.png"]
    perceive = Perceiver(ingested.settings, TorchVision(ingested.settings, "cpu"))
    for name, features in zip(names, perceive([Image.open(samples / name) for name in names]), strict=True):
        scene = ingested.scene(name)
        assert features.photo @ read_sightings(ingested._graph, [scene.id])[scene.id].features.photo > 0.97
        things = [thing for thing in ingested._models.composer.name(features) if thing.score >= 0.5]
        sure = [thing for thing in scene.objects if thing.score >= 0.8 and thing.name in perceive.vision.classes]
        assert sure
        for thing in sure:
            twins = np.array([twin.box for twin in things if twin.name == thing.name]).reshape(-1, 4)
            assert (overlaps(np.array([thing.box]), twins) > 0.8).any(), (name, thing)


def test_features_survive_their_stored_form(ingested):
    id = ingested.scene("coffee.png").id
    features = read_sightings(ingested._graph, [id])[id].features
    again = Features.from_bytes(features.to_bytes())
    assert again.names == features.names and np.allclose(again.regions, features.regions, atol=1e-5)
    assert np.allclose(np.linalg.norm(features.regions[:, :-2], axis=1), 1, atol=0.01)


def test_small_photos_have_no_tiles_and_large_ones_are_covered():
    assert tiles(800, 600) == []
    parts = np.array(tiles(2000, 1500))
    assert len(parts) == 6 and np.allclose([parts[:, :2].min(), parts[:, 2:].max()], [0, 1])


def test_tiles_find_a_small_distant_thing(ingested, samples):
    field, small = Image.new("RGB", (2400, 1800), "#7a8a6a"), Image.open(samples / "motorcycle_left.png")
    field.paste(small.resize((160, 108)), (1900, 1400))
    whole = ingested._models.perceiver
    tiled = Perceiver(ingested.settings.model_copy(update={"tiles": True}), whole.vision)

    def motorcycles(perceive):
        things = ingested._models.composer.name(perceive([field])[0])
        return [thing.box * (field.size * 2) for thing in things if thing.name == "motorcycle" and thing.score >= 0.5]

    assert motorcycles(whole) == []
    (box,) = motorcycles(tiled)
    assert np.abs(box - [1900, 1400, 2060, 1508]).max() < 35
