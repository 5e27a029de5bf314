"""Training the refiner, and counting what the detector finds in a drawn picture."""

import json

import numpy as np
import pytest
from PIL import Image, ImageDraw

from scenestore.errors import InputError
from scenestore.painting.painting import Painting, Source
from scenestore.reasoning.networks.refiner import Refiner
from scenestore.scene import Relation, Scene, SceneObject
from scenestore.settings import Settings
from scenestore.training.refiner.examples import Examples
from scenestore.training.refiner.figures import count, request_in
from scenestore.training.refiner.train import measure, train_refiner
from scenestore.vocabulary import shipped

HERE, THERE = (0.2, 0.2, 0.8, 0.8), (0, 0, 0.2, 0.2)


def scene(*things, relations=()):
    objects = [SceneObject(**dict(zip(("name", "box", "score", "origin"), one, strict=False))) for one in things]
    return Scene(width=96, height=96, objects=objects, relations=relations)


def test_the_network_learns_to_relight_a_thing_and_leaves_the_rest_alone(tmp_path):
    file, lines = tmp_path / "boxes.jsonl", []
    for name, (ground, ball) in {"day": ("white", "orange"), "night": ("black", "navy")}.items():
        photo = Image.new("RGB", (96, 96), ground)
        ImageDraw.Draw(photo).ellipse([96 * edge for edge in HERE], ball)
        photo.save(tmp_path / f"{name}.png")
        lines.append(json.dumps(scene(("ball", HERE)).to_line() | {"image": f"{name}.png"}))
    file.write_text("\n".join(lines))
    with pytest.raises(InputError, match="Cannot read the photo"):
        Examples([file], tmp_path / "elsewhere", Settings(), (), print)

    examples, output = Examples([file], tmp_path, Settings(), (), print), tmp_path / "refiner.safetensors"
    train_refiner(examples, output, 20, 0, print)
    network = Refiner.chosen(Settings(refiner=output))
    figures = measure(examples, network)
    assert figures["refiner"] < figures["plain"] < figures["unblended"]
    picture, mask = examples.pictures[0], examples.masks[0]
    assert np.array_equal(network.blend(picture, [mask])[mask == 0], picture[mask == 0])


def test_each_drawn_thing_needs_a_likely_detection_of_its_own():
    asked = [("people", HERE), ("dog", HERE), ("dog", HERE), ("man", HERE), ("cat", HERE), ("gizmo", HERE)]
    layout = scene(*asked, ("tree", HERE, 1, "inferred"), ("hat", HERE))
    seen = scene(("person", THERE), ("dog", HERE), ("man", HERE, 0.4), ("cat", HERE), ("tree", HERE), ("hat", HERE))
    painting = Painting(
        Image.new("RGB", (1, 1)), layout, (Source("a", "a", (0, 1, 2, 3, 6, 7), True),), ("cat", "gizmo")
    )
    shares = {"found": 3, "in place": 2, "lacking": 2, "unnameable": 1}
    assert count(painting, seen, shipped()) == {"asked": 7, "wholes": 6, "wholes found": 2, **shares}


def test_a_request_is_a_connected_part_of_its_graph():
    chain = scene(*((str(at), HERE) for at in range(9)), relations=[Relation(at, "on", at + 1) for at in range(8)])
    parts = [request_in(chain, np.random.default_rng(seed)) for seed in range(20)]
    assert {len(part.objects) for part in parts} == {2, 3, 4}
    for part in parts:
        steps = [int(part.objects[one.object].name) - int(part.objects[one.subject].name) for one in part.relations]
        assert steps == [1] * (len(part.objects) - 1)
