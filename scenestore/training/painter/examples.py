"""The scenes that the ``painter`` network learns from, and the changes that make each batch of them new."""

from collections import Counter, defaultdict
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path

import numpy as np

from scenestore.errors import InputError
from scenestore.features import Floats
from scenestore.painting.inputs import Graphs, Spelling
from scenestore.reasoning.query import grammar
from scenestore.scene import Scene
from scenestore.training.lines import sourced_scenes

# The shares of the scenes that are told some positions, and some boxes. Few labelled scenes say left or right, and a
# user may give any of the boxes.
TOLD_POSITIONS, TOLD_BOXES = 0.2, 0.15
# Centres that are nearer than this are not said to be left of or above each other.
CLEARLY_APART = 0.08
# A scene is in an epoch with the chance of its relations over its objects, and no less than this.
LEAST_CHANCE = 0.25
# A predicate is usual between two words from this many cases up.
USUAL_FROM = 4


def boxed_scenes(files: Sequence[Path], excluded: Collection[str]) -> Iterator[tuple[str, Scene]]:
    """The scenes that have a box for every object, with their sources."""
    is_empty = True
    for source, scene in sourced_scenes(files):
        if source not in excluded and scene.objects and all(thing.box for thing in scene.objects):
            is_empty = False
            yield source, scene
    if is_empty:
        raise InputError(f"No scene is left in {', '.join(map(str, files))}. Give scenes whose objects have boxes.")


class Examples:
    def __init__(self, files: Sequence[Path], excluded: Collection[str], spelling: Spelling) -> None:
        # The positions come first, so that their rows are known: left, right, above, below.
        self.words = {word: row for row, word in enumerate(grammar()["positions"])}
        found = [(source, Graphs.of(scene, spelling, self.words)) for source, scene in boxed_scenes(files, excluded)]
        self.sources, self.scenes = sorted({source for source, _ in found}), [scene for _, scene in found]
        self.all = Graphs.join(self.scenes)
        self._chances = np.array([len(one.edges) / len(one.names) for one in self.scenes]).clip(LEAST_CHANCE, 1)

    def usual(self, known: Collection[str]) -> dict[str, dict[str, str]]:
        """For a subject and an object among ``known``, their commonest predicate, if it is commoner than any back."""
        words, names = list(self.words), self.all.names
        said = Counter(
            (words[names[subject]], words[names[target]], words[word])
            for subject, word, target in self.all.edges.tolist()
            if word > 1
        )
        usual: dict[str, dict[str, str]] = defaultdict(dict)
        for (subject, target, predicate), count in said.most_common():
            if count >= USUAL_FROM and subject in known and target in known and subject not in usual.get(target, ()):
                usual[subject].setdefault(target, predicate)
        return dict(usual)

    def epoch(self, size: int, random: np.random.Generator) -> list[list[Graphs]]:
        """The scenes of each batch."""
        rows = random.permutation(
            np.flatnonzero(random.random(len(self.scenes)) <= self._chances / self._chances.max())
        )
        return [[self.scenes[row] for row in rows[start : start + size]] for start in range(0, len(rows), size)]


def lesson(scenes: Sequence[Graphs], random: np.random.Generator) -> tuple[Graphs, Floats]:
    """The scenes as one question, half of them mirrored, and their true boxes."""
    graphs = Graphs.join(scenes)
    batch, edges, truths = graphs.batch, graphs.edges, graphs.boxes

    def some_scenes(share: float) -> np.ndarray:
        return (random.random(len(scenes)) < share)[batch]

    mirrored = some_scenes(0.5)
    truths[mirrored, ::2] = 1 - truths[mirrored][:, [2, 0]]
    edges[mirrored[edges[:, 0]] & (edges[:, 1] < 2), 1] ^= 1

    ones = np.flatnonzero(some_scenes(TOLD_POSITIONS) & (random.random(len(batch)) < 0.6))
    others = random.integers(np.searchsorted(batch, batch[ones]), np.searchsorted(batch, batch[ones], "right"))
    axes = (random.random(len(ones)) < 0.25).astype(np.intp)
    centres = (truths[:, :2] + truths[:, 2:]) / 2
    offsets = centres[ones, axes] - centres[others, axes]
    positions = np.column_stack([ones, 2 * axes + (offsets > 0), others])[abs(offsets) >= CLEARLY_APART]

    is_told = some_scenes(TOLD_BOXES) & (random.random(len(batch)) < 0.6)
    told = np.where(is_told[:, None], truths, np.float32(np.nan))
    return graphs._replace(boxes=told, edges=np.vstack([edges, positions])), truths
