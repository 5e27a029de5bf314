import numpy as np
import torch

from scenestore.reasoning.networks.geometry import BOX_FEATURES, PAIR_FEATURES, box_features, near_pairs, pair_features


def test_features_are_finite_for_boxes_of_no_area():
    boxes = torch.tensor([[0.5, 0.5, 0.5, 0.5], [0, 0, 1, 1], [0, 0.2, 1, 0.2]])
    own, pairs = box_features(boxes), pair_features(boxes[[0, 0, 1, 2]], boxes[[0, 1, 2, 0]])
    assert (own.shape, pairs.shape) == ((3, BOX_FEATURES), (4, PAIR_FEATURES))
    assert own.isfinite().all() and pairs.isfinite().all()


def test_a_small_scene_has_every_ordered_pair():
    assert near_pairs(np.zeros((3, 4), np.float32), 2).T.tolist() == [[0, 1], [0, 2], [1, 0], [1, 2], [2, 0], [2, 1]]


def test_a_box_is_paired_with_its_nearest_both_ways():
    lefts = [0, 0.05, 0.3, 0.8, 0.9]
    boxes = np.array([[left, 0, left + 0.08, 1] for left in lefts], np.float32)
    assert near_pairs(boxes, 1).T.tolist() == [[0, 1], [1, 0], [1, 2], [2, 1], [3, 4], [4, 3]]
