"""What the ``painter`` network reads of a scene: words, edges, the picture's shape, and the boxes that are settled."""

from collections.abc import Sequence
from functools import lru_cache
from typing import NamedTuple, Self

import numpy as np

from scenestore.features import Floats
from scenestore.reasoning.chances import Places, ranks
from scenestore.reasoning.language import Language
from scenestore.reasoning.parsing.links import Links
from scenestore.scene import Scene
from scenestore.vocabulary import plain, split_words

NODE_FEATURES, GRAPH_FEATURES = 13, 3
# Training saw no picture narrower or wider than about this, as the log of width over height.
WIDEST = 1.0


class Spelling:
    """One spelling for each name and predicate, whichever data set or user it came from."""

    def __init__(self, language: Language) -> None:
        self._vocabulary, self._links = language.vocabulary, Links(language.vocabulary, language.ontology)
        self.name, self.predicate = lru_cache(10_000)(self._name), lru_cache(10_000)(self._predicate)

    def _name(self, text: str) -> str:
        return self._vocabulary.find(text) or plain(text)

    def _predicate(self, text: str) -> str:
        """Gives "left of" for "to the left of", and "in" for "swimming in"."""
        return self._links.predicates(words, passive=False)[0][-1] if (words := split_words(text)) else plain(text)


class Graphs(NamedTuple):
    """A batch of scenes. Words are rows of a table of text vectors.

    ``names`` and ``batch`` [N] are each object's word and scene, and ``boxes`` [N, 4] is NaN where one is wanted.
    ``attributes`` [A, 2] has objects and words, ``edges`` [E, 3] subjects, words and objects, and ``shapes`` [B] the
    log of each picture's width over its height.
    """

    names: Places
    batch: Places
    boxes: Floats
    attributes: Places
    edges: Places
    shapes: Floats

    @classmethod
    def of(cls, scene: Scene, spelling: Spelling, words: dict[str, int]) -> Self:
        """``words`` gains those that it lacks."""

        def row(word: str) -> int:
            return words.setdefault(word, len(words))

        things = scene.objects
        attributes = [(at, row(plain(label.name))) for at, thing in enumerate(things) for label in thing.attributes]
        edges = {(one.subject, row(spelling.predicate(one.predicate)), one.object) for one in scene.relations}
        return cls(
            np.array([row(spelling.name(thing.name)) for thing in things], np.intp),
            np.zeros(len(things), np.intp),
            np.array([thing.box or [np.nan] * 4 for thing in things], np.float32).reshape(-1, 4),
            np.array(attributes, np.intp).reshape(-1, 2),
            np.array(sorted(edge for edge in edges if edge[0] != edge[2]), np.intp).reshape(-1, 3),
            np.log([scene.width / scene.height], dtype=np.float32).clip(-WIDEST, WIDEST),
        )

    @classmethod
    def join(cls, scenes: Sequence[Self]) -> Self:
        names, _, boxes, attributes, edges, shapes = map(np.concatenate, zip(*scenes, strict=True))
        sizes = np.array([len(scene.names) for scene in scenes])
        starts = sizes.cumsum() - sizes
        attributes[:, 0] += starts.repeat([len(scene.attributes) for scene in scenes])
        edges[:, ::2] += starts.repeat([len(scene.edges) for scene in scenes])[:, None]
        return cls(names, np.arange(len(scenes)).repeat(sizes), boxes, attributes, edges, shapes)

    def kinds(self) -> Places:
        """A number for each object, which those of one name in one scene share."""
        return np.unique(self.batch * (self.names.max() + 1) + self.names, return_inverse=True)[1]

    def features(self, lots: Floats) -> tuple[Floats, Floats]:
        """[N, NODE_FEATURES] and [B, GRAPH_FEATURES]. Attention takes means, so counts have to be told.

        Things of one name would get one box, so each is told its turn among them, by ``lots`` [N] drawn in 0..1.
        """
        subjects, _, objects = self.edges.T
        kinds = self.kinds()
        alike, turns = np.bincount(kinds)[kinds], ranks(kinds, lots)
        sent, received = (np.bincount(ends, minlength=len(self.names)) for ends in (subjects, objects))
        sizes, links = (np.bincount(own, minlength=len(self.shapes)) for own in (self.batch, self.batch[subjects]))
        counts = [np.log1p(sent), np.log1p(received), np.log(alike), sent + received == 0]
        counts += [np.log(sizes[self.batch]) - 2, ~np.isnan(self.boxes[:, 0])]
        offsets = turns - (alike - 1) / 2
        told = [4 * offsets / alike, offsets.clip(-6, 6) / 2, (2 * (turns % 2) - 1) * (alike > 1)]
        nodes = np.column_stack([*counts, *told, np.nan_to_num(4 * self.boxes - 2)])
        whole = np.column_stack([3 * self.shapes, np.log(sizes) - 2, np.log1p(links) - 2])
        return nodes.astype(np.float32), whole.astype(np.float32)
