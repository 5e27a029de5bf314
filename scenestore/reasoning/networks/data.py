"""A scene as a PyTorch Geometric graph."""

from collections.abc import Callable, Sequence

import numpy as np
import torch
from numpy.typing import NDArray

from scenestore.boxes import boxes_of
from scenestore.reasoning.networks.pyg import Data
from scenestore.scene import Scene


def to_data(scene: Scene, embed: Callable[[Sequence[str]], NDArray[np.floating]]) -> Data:
    """The graph of N objects and E relations. ``embed`` gives one row of D numbers for each text.

    Objects have ``x`` [N, D], ``box`` [N, 4] (zeros where ``has_box`` [N] is false), ``score`` [N] and ``names``.
    Relations have ``edge_index`` [2, E] from subject to object, ``edge_attr`` [E, D], ``edge_score`` [E] and
    ``predicates``. ``path`` names the photo.
    """
    names = [thing.name for thing in scene.objects]
    predicates = [relation.predicate for relation in scene.relations]
    rows = {text: row for row, text in enumerate(dict.fromkeys(names + predicates))}
    # An empty scene needs the vectors' width too, or it could not share a batch.
    vectors = torch.tensor(embed(list(rows) or ["thing"]), dtype=torch.float32)
    ends = [(relation.subject, relation.object) for relation in scene.relations]
    return Data(
        x=vectors[[rows[name] for name in names]],
        box=torch.from_numpy(boxes_of(scene)),
        has_box=torch.tensor([thing.box is not None for thing in scene.objects], dtype=torch.bool),
        score=torch.tensor([thing.score for thing in scene.objects], dtype=torch.float32),
        edge_index=torch.tensor(ends, dtype=torch.long).reshape(-1, 2).T.contiguous(),
        edge_attr=vectors[[rows[predicate] for predicate in predicates]],
        edge_score=torch.tensor([relation.score for relation in scene.relations], dtype=torch.float32),
        names=names,
        predicates=predicates,
        path=scene.path,
    )
