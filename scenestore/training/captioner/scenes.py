"""What the captioner's ranker learns from: labelled scenes, made to look like detected ones.

Labels cover 80 words, with no scores and no places. So the things that a photo's captions name are added, and so are
the walls, ears and false alarms of a similar detected scene, which teach the ranker what captions leave out.
"""

import math
import random
from collections import Counter, defaultdict
from collections.abc import Sequence

import numpy as np

from scenestore.reasoning.captions.mentions import Mentions
from scenestore.reasoning.captions.outline import MOST_NODES, Link, Node, Outline
from scenestore.training.captioner.examples import Captioned, Reading

# How often a scene is left as it was labelled, as an imported one would be.
CLEAN = 0.15
# The chance of finding a thing, for each caption that names it.
FOUND = 0.45
# A detected scene is drawn from this many of the most similar.
NEIGHBOURS = 6
# A labelled word that is detected more surely than this is really there, so it is not lent to another scene.
FALSE_ALARM = 0.6
LENT = 0.8


class Blend:
    def __init__(
        self, photos: Sequence[Captioned], detected: Sequence[Outline], mentions: Mentions, chance: random.Random
    ) -> None:
        self._photos, self._detected, self._mentions, self._chance = photos, detected, mentions, chance
        self._labelled = {node.name for photo in photos for node in photo.outline.nodes}
        self._nodes = defaultdict(list)
        for node in (node for outline in detected for node in outline.nodes):
            self._nodes[node.name].append(node)
        self._any_node = [node for name, own in self._nodes.items() for node in own if name not in self._labelled]
        self._neighbours = self._find_neighbours()

    def __call__(self, place: int) -> Outline:
        photo, chance = self._photos[place], self._chance
        if not self._any_node or chance.random() < CLEAN:
            return photo.outline
        nodes = {node.name: node._replace(score=self._score(node)) for node in photo.outline.nodes}
        for name, times in Counter(said.name for reading in photo.readings for said in reading.things).items():
            is_labelled = any(self._mentions.akin(name, node.name) for node in photo.outline.nodes)
            if not is_labelled and chance.random() > (1 - FOUND) ** times:
                drawn = chance.choices(self._nodes[name] or self._any_node, k=1 + times)
                nodes[name] = max(drawn, key=_prominence)._replace(name=name)
        lender = self._detected[chance.choice(self._neighbours[place])]
        for node in lender.nodes:
            if (node.name not in self._labelled or node.score < FALSE_ALARM) and chance.random() < LENT:
                nodes.setdefault(node.name, node)
        kept = sorted(nodes.values(), key=lambda node: -node.score)[:MOST_NODES]
        places = {node.name: at for at, node in enumerate(kept)}
        links = {
            ends: Link(places[ends[0]], places[ends[1]], link.relation)
            for outline in (photo.outline, lender)
            for link in outline.links
            if {*(ends := (outline.nodes[link.subject].name, outline.nodes[link.object].name))} <= places.keys()
        }
        return Outline(kept, list(links.values()))

    def _score(self, node: Node) -> float:
        """Detectors are surer of large things."""
        return max(0.2, 1 - self._chance.expovariate(1) * 0.02 / (_prominence(node) + 0.05))

    def _find_neighbours(self) -> list[list[int]]:
        columns = {name: column for column, name in enumerate(self._nodes)}
        theirs, ours = np.zeros((len(self._detected), len(columns))), np.zeros((len(self._photos), len(columns)))
        for row, outline in zip(theirs, self._detected, strict=True):
            row[[columns[node.name] for node in outline.nodes]] = [_prominence(node) for node in outline.nodes]
        for row, photo in zip(ours, self._photos, strict=True):
            names = [said.name for reading in photo.readings for said in reading.things]
            for name in columns.keys() & {*names, *(node.name for node in photo.outline.nodes)}:
                row[columns[name]] = 1 + names.count(name)
        theirs *= np.log(1 + len(theirs) / np.count_nonzero(theirs, axis=0).clip(1))
        likeness = ours @ theirs.T / np.linalg.norm(theirs, axis=1).clip(1e-9)
        return np.argsort(-likeness, axis=1)[:, :NEIGHBOURS].tolist()


def mentioned(outline: Outline, reading: Reading, mentions: Mentions) -> list[int]:
    """The nodes that a caption names, in its order."""
    found = []
    for said in reading.things:
        if akin := [at for at, node in enumerate(outline.nodes) if mentions.akin(said.name, node.name)]:
            nodes = outline.nodes
            found.append(max(akin, key=lambda at: _prominence(nodes[at]) * (1 + (nodes[at].name == said.name))))
    return list(dict.fromkeys(found))


def _prominence(node: Node) -> float:
    x1, y1, x2, y2 = node.box or (0, 0, 1, 1)
    return node.score * math.sqrt((x2 - x1) * (y2 - y1))
