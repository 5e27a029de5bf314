"""Labelled scenes as arrays, and varied batches of them for the ``relations`` network."""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from typing import NamedTuple

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from scenestore.errors import InputError
from scenestore.reasoning.networks.geometry import near_pairs
from scenestore.reasoning.networks.pyg import Data
from scenestore.reasoning.networks.relations import Embed, embed_names, other_names, uninflected
from scenestore.reasoning.ontology import Ontology
from scenestore.scene import Scene
from scenestore.vocabulary import Vocabulary, plain

Indices = NDArray[np.int64]
Flags = NDArray[np.bool_]

# Every pair is scored against every word, so the rarest words are not worth their time.
MAX_WORDS = 160
# Negative sampling: pairs beyond an object's nearest are left out (with about 3% of the labelled ones),
# and so are all but a few of a scene's objects that have no relation.
NEIGHBOURS = 12
UNRELATED_OBJECTS = 2
# A scene with fewer labelled pairs than this sits out a matching share of the epochs.
FULL_SCENE = 5
BATCH_PAIRS = 2500

# Shares of objects renamed to a synonym or a broader word, and left nameless.
RENAMED, NAMELESS = 0.2, 0.03
# Box edges move by about this share of the box's side, as a detector's do.
JITTER = 0.03
# Some sources list only related objects. Objects strayed in from other photos teach that being there is not enough.
SCENES_WITH_STRAYS, STRAYS = 0.3, 2
# A small scene has few negative pairs of its own, so one of its objects is sometimes put elsewhere.
SMALL_SCENE, SCENES_DISPLACED = 4, 0.25


class Example(NamedTuple):
    """One scene. ``said`` and ``holds`` are rows of subject, word, object: as labelled, and after the ontology."""

    source: int
    names: Indices
    boxes: NDArray[np.float32]
    said: Indices
    holds: Indices
    related: Flags
    pairs: int
    can_flip: bool


class Examples:
    """Training scenes. Sources are numbered by their count of relations, the largest first."""

    def __init__(
        self, scenes: Iterable[tuple[str, Scene]], embed: Embed, ontology: Ontology | None, vocabulary: Vocabulary
    ) -> None:
        rows, sources, names, said = [], Counter[str](), dict[str, int](), Counter[str]()
        for source, scene in scenes:
            if labelled := _triples(scene):
                clean = _triples(ontology.prepare(scene)) if ontology else labelled
                ids = [names.setdefault(plain(thing.name), len(names)) for thing in scene.objects if thing.box]
                boxes = np.array([thing.box for thing in scene.objects if thing.box], np.float32)
                rows.append((source, np.array(ids), boxes, labelled, clean))
                sources[source] += len(labelled)
                said.update(word for _, word, _ in labelled)
        if not rows:
            raise InputError("No scene has a relation between two boxes. Train on scene lines with 'relations'.")
        self.sources = [source for source, _ in sources.most_common()]
        self.said_words = [word for word, _ in said.most_common(MAX_WORDS)]
        self.holds_words = list(dict.fromkeys(map(uninflected, ontology.predicates))) if ontology else self.said_words
        places = [{word: place for place, word in enumerate(words)} for words in (self.said_words, self.holds_words)]
        self.scenes = [self._example(*row, *places) for row in rows]

        others = [other_names(name, vocabulary) for name in names]
        self._other_names = [[names.setdefault(name, len(names)) for name in group] for group in others]
        vectors = embed_names(list(names), embed, vocabulary)
        self.names = torch.cat([vectors, torch.zeros_like(vectors[:1])])

    def _example(
        self,
        source: str,
        names: Indices,
        boxes: NDArray[np.float32],
        labelled: list[tuple[int, str, int]],
        clean: list[tuple[int, str, int]],
        *places: dict[str, int],
    ) -> Example:
        said, holds = (
            np.array([(s, known[word], o) for s, word, o in triples if word in known], np.int64).reshape(-1, 3)
            for triples, known in zip((labelled, clean), places, strict=True)
        )
        pairs = {(s, o) for s, _, o in labelled}
        related = np.isin(np.arange(len(names)), list(pairs))
        can_flip = not any({"left", "right"} & set(word.split()) for word in {word for _, word, _ in labelled})
        return Example(self.sources.index(source), names, boxes, said, holds, related, len(pairs), can_flip)

    def uses(self, field: str, words: int) -> Tensor:
        """Whether each source ever has each word among its ``said`` or ``holds``: [sources, words]."""
        used = np.zeros((len(self.sources), words), bool)
        for scene in self.scenes:
            used[scene.source, getattr(scene, field)[:, 1]] = True
        return torch.from_numpy(used)

    def epoch(self, random: np.random.Generator) -> Iterator[tuple[float, Data]]:
        """Batches of freshly varied scenes, each with the share of the epoch that came before it."""
        drawn = [scene for scene in self.scenes if random.random() * FULL_SCENE < scene.pairs] or self.scenes
        group: list[tuple[Example, Indices, Flags]] = []
        pairs = 0
        for done, index in enumerate(random.permutation(len(drawn)), 1):
            scene, own = self._vary(drawn[index], random)
            group.append((scene, near_pairs(scene.boxes, NEIGHBOURS), own))
            pairs += group[-1][1].shape[1]
            if pairs >= BATCH_PAIRS or done == len(drawn):
                yield (done - len(group)) / len(drawn), self._batch(group, random)
                group, pairs = [], 0

    def _vary(self, scene: Example, random: np.random.Generator) -> tuple[Example, Flags]:
        """The scene with other unrelated objects, perhaps mirrored; and which objects are as the labeller saw them."""
        names, boxes, said, holds = scene.names, scene.boxes, scene.said, scene.holds
        if len(unrelated := np.flatnonzero(~scene.related)) > UNRELATED_OBJECTS:
            kept = scene.related.copy()
            kept[random.permutation(unrelated)[:UNRELATED_OBJECTS]] = True
            names, boxes, said, holds = names[kept], boxes[kept], said.copy(), holds.copy()
            for triples in (said, holds):
                triples[:, ::2] = (kept.cumsum() - 1)[triples[:, ::2]]
        own = np.ones(len(names), bool)
        if len(names) <= SMALL_SCENE and random.random() < SCENES_DISPLACED:
            moved, boxes = random.integers(len(names)), boxes.copy()
            size = boxes[moved, 2:] - boxes[moved, :2]
            size *= min(random.uniform(0.3, 1.3), 1 / max(*size, 0.5))
            corner = random.random(2) * (1 - size)
            boxes[moved], own[moved] = [*corner, *(corner + size)], False
            said, holds = (triples[own[triples[:, ::2]].all(1)] for triples in (said, holds))
        if random.random() < SCENES_WITH_STRAYS:
            other = self.scenes[random.integers(len(self.scenes))]
            strays = random.permutation(len(other.names))[:STRAYS]
            names, boxes = np.concatenate([names, other.names[strays]]), np.concatenate([boxes, other.boxes[strays]])
            own = np.concatenate([own, np.zeros(len(strays), bool)])
        if scene.can_flip and random.random() < 0.5:
            boxes = np.abs(np.array([1, 0, 1, 0], np.float32) - boxes[:, [2, 1, 0, 3]])
        return scene._replace(names=names, boxes=boxes, said=said, holds=holds), own

    def _batch(self, group: Sequence[tuple[Example, Indices, Flags]], random: np.random.Generator) -> Data:
        scenes = [scene for scene, _, _ in group]
        sizes = [len(scene.names) for scene in scenes]
        starts, batch = np.cumsum([0, *sizes[:-1]]), np.repeat(np.arange(len(scenes)), sizes)
        edges = np.concatenate([pairs + start for (_, pairs, _), start in zip(group, starts, strict=True)], axis=1)
        is_own = np.concatenate([own for _, _, own in group])

        names = np.concatenate([scene.names for scene in scenes])
        draws = random.random(len(names))
        for node in np.flatnonzero(draws < RENAMED):
            others = self._other_names[names[node]]
            names[node] = others[random.integers(len(others))]
        names[draws > 1 - NAMELESS] = len(self.names) - 1
        distinct, name_index = np.unique(names, return_inverse=True)

        boxes = np.concatenate([scene.boxes for scene in scenes])
        boxes += JITTER * np.tile(boxes[:, 2:] - boxes[:, :2], 2) * random.standard_normal(boxes.shape, np.float32)

        arrays = {
            "name_index": name_index,
            "boxes": boxes.clip(0, 1),
            "edge_index": edges,
            "batch": batch,
            "source": np.array([scene.source for scene in scenes])[batch[edges[0]]],
            "is_own": is_own[edges].all(0),
            "reverse": np.lexsort(edges),
            "said": _on_edges([scene.said for scene in scenes], starts, edges),
            "holds": _on_edges([scene.holds for scene in scenes], starts, edges),
        }
        return Data(names=self.names[distinct], **{key: torch.from_numpy(array) for key, array in arrays.items()})


def _triples(scene: Scene) -> list[tuple[int, str, int]]:
    """The relations between two boxes, with objects numbered among those that have one."""
    places = {index: place for place, index in enumerate(i for i, thing in enumerate(scene.objects) if thing.box)}
    found = [(s, word, o) for s, word, o, *_ in scene.relations if s != o and s in places and o in places]
    return list(dict.fromkeys((places[s], uninflected(word), places[o]) for s, word, o in found))


def _on_edges(triples: Sequence[Indices], starts: Indices, edges: Indices) -> Indices:
    """Rows of edge and word for the triples whose pair is among the ``edges``, which are in row order."""
    subjects, words, objects = np.concatenate(triples).T
    offsets = np.repeat(starts, [len(rows) for rows in triples])
    stride = edges.max() + 1
    keys, wanted = edges[0] * stride + edges[1], (subjects + offsets) * stride + objects + offsets
    places = np.searchsorted(keys, wanted).clip(max=len(keys) - 1)
    return np.stack([places, words], axis=1)[keys[places] == wanted]
