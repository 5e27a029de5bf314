"""Refinement: which boxes are one thing. The detectors' outputs are made by hand, from the words' own vectors."""

import numpy as np
import pytest

from scenestore.features import Features
from scenestore.ingest.colours import BINS
from scenestore.ingest.compose import Calibration

LEFT, BESIDE, CHEST = (0.1, 0.1, 0.5, 0.9), (0.22, 0.1, 0.62, 0.9), (0.1, 0.15, 0.5, 0.85)


@pytest.fixture
def things(ingested):
    namer = ingested._models.composer.name
    lexicon = namer.lexicon
    usual = next(
        mean for name, mean in Calibration.load().weights.items() if name.startswith("centre") and len(mean) == 768
    )

    def name(common, regional):
        vectors = lexicon.region_vectors[[lexicon.index[word] for word, _ in regional]]
        features = Features(
            photo=usual,
            names=[word for word, _ in common],
            boxes=np.float32([box for _, box in common]).reshape(-1, 4),
            scores=np.full(len(common), 0.99, np.float32),
            colours=np.zeros((len(common), BINS), np.float32),
            # Each region's own word gets a logit of 0, and other words far less.
            regions=np.hstack([vectors, np.tile(np.float32([-1, 30]), (len(vectors), 1))]),
            region_boxes=np.float32([box for _, box in regional]).reshape(-1, 4),
            region_colours=np.zeros((len(regional), BINS), np.float32),
        )
        return sorted(thing.name for thing in namer(features))

    return name


def test_one_thing_under_three_names_is_one_object(things):
    (name,) = things([("person", LEFT)], [("man", LEFT), ("surfer", CHEST)])
    assert name in ("person", "man", "surfer")


def test_two_people_who_overlap_stay_two(things):
    assert things([("person", LEFT), ("person", BESIDE)], [("person", LEFT), ("person", BESIDE)]) == ["person"] * 2


def test_a_coat_that_fills_its_wearers_box_is_kept(things):
    assert things([("person", LEFT)], [("person", LEFT), ("coat", CHEST)]) == ["coat", "person"]


def test_nothing_seen_is_no_things(things):
    assert things([], []) == []
