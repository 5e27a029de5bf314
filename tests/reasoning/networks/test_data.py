import numpy as np
import pytest

from scenestore.reasoning.networks.data import to_data
from scenestore.scene import Relation, Scene, SceneObject

EMPTY = Scene(width=1, height=1)
RIDER = Scene(
    path="a.jpg",
    width=4,
    height=3,
    objects=[SceneObject(name="man", box=(0, 0.25, 0.5, 1), score=0.5), SceneObject(name="horse", box=None)],
    relations=[Relation(0, "riding", 1, 0.75), Relation(1, "by", 0), Relation(0, "by", 1)],
)


def embed(texts):
    return np.stack([[len(text), 1.0] for text in texts])


def test_a_scene_becomes_tensors():
    data = to_data(RIDER, embed)
    assert data.validate()
    assert (data.names, data.x.tolist(), data.score.tolist()) == (["man", "horse"], [[3, 1], [5, 1]], [0.5, 1])
    assert (data.box.tolist(), data.has_box.tolist()) == ([[0, 0.25, 0.5, 1], [0, 0, 0, 0]], [True, False])
    assert (data.predicates, data.edge_index.tolist()) == (["riding", "by", "by"], [[0, 1, 0], [1, 0, 1]])
    assert (data.edge_attr[:, 0].tolist(), data.edge_score.tolist()) == ([6, 2, 2], [0.75, 1, 1])


@pytest.mark.parametrize("scenes", [[EMPTY, RIDER, RIDER], [RIDER, RIDER, EMPTY]])
def test_empty_scenes_share_a_batch(scenes):
    # PyTorch Geometric imports under torch 2.16 only once scenestore has loaded it.
    from torch_geometric.loader import DataLoader

    (batch,) = DataLoader([to_data(scene, embed) for scene in scenes], batch_size=3)
    assert (batch.num_graphs, batch.x.shape, batch.edge_attr.shape) == (3, (4, 2), (6, 2))
    assert batch.edge_index[0].tolist() == [0, 1, 0, 2, 3, 2]
    assert [data.names for data in batch.to_data_list()] == [[thing.name for thing in s.objects] for s in scenes]
