"""Outlines and subgraphs as the arrays that the captioner's networks read, in training and at work."""

import math
from collections.abc import Callable, Sequence
from itertools import combinations
from typing import NamedTuple

import numpy as np

from scenestore.features import Floats
from scenestore.reasoning.captions.mentions import plural
from scenestore.reasoning.captions.outline import Node, Outline, Role, Subgraph, Voice
from scenestore.reasoning.networks.arrays import Places

Embed = Callable[[Sequence[str]], Floats]

# Unit vectors are stretched, so that their numbers are about as large as the other inputs.
STRETCH = 10
MANY = 5
NODE_MARKS = MANY + 11
PART_MARKS = len(Role) + MANY + 1
# An attribute to its owner, a relation to its subject, and a relation to its object.
EDGE_KINDS = 3

# The subgraphs that are ranked: up to four of the ten nodes that are likeliest to be mentioned. Few captions name more.
SHORTLIST, MOST_THINGS = 10, 4
SUBSETS = [chosen for size in range(1, MOST_THINGS + 1) for chosen in combinations(range(SHORTLIST), size)]
MEMBERSHIP = np.array([[place in chosen for place in range(SHORTLIST)] for chosen in SUBSETS], np.float32)

# The decoder's first two words. After its last come the copies: each part as it is, then in the plural.
END, UNKNOWN = 0, 1
FORMS = 2
HEADS = 4
# The logit of what cannot be.
NEVER = -1e4


class Graphs(NamedTuple):
    """A batch. ``ends`` is [2, E]; ``batch`` holds the graph of each node, and ``places`` its place in that graph."""

    nodes: Floats
    edges: Floats
    graphs: Floats
    ends: Places
    batch: Places
    places: Places


def outline_inputs(outlines: Sequence[Outline], embed: Embed) -> Graphs:
    nodes = [node for outline in outlines for node in outline.nodes]
    relations = [link.relation for outline in outlines for link in outline.links]
    marks = [mark for outline in outlines for mark in _node_marks(outline.nodes)]
    scores = np.array([[relation.score] for relation in relations], np.float32).reshape(-1, 1)
    return Graphs(
        np.hstack([STRETCH * embed([node.name for node in nodes]), np.array(marks, np.float32)]),
        np.hstack([STRETCH * embed([relation.predicate for relation in relations]), 3 * scores]),
        np.ones((len(outlines), 1), np.float32),
        *_joined([len(one.nodes) for one in outlines], [[link[:2] for link in one.links] for one in outlines]),
    )


def subgraph_inputs(subgraphs: Sequence[Subgraph], embed: Embed) -> Graphs:
    parts = [part for subgraph in subgraphs for part in subgraph.parts]
    roles = _one_hot([part.role for part in parts], len(Role))
    counts = _one_hot([min(part.number, MANY) for part in parts], MANY + 1)
    kinds = [end + (part.role == Role.RELATION) for part in parts for end in range(len(part.about))]
    pairs = [[(place, end) for place, part in enumerate(one.parts) for end in part.about] for one in subgraphs]
    return Graphs(
        np.hstack([STRETCH * embed([part.text for part in parts]), 3 * roles, 3 * counts]),
        _one_hot(kinds, EDGE_KINDS),
        _one_hot([subgraph.voice for subgraph in subgraphs], len(Voice)),
        *_joined([len(subgraph.parts) for subgraph in subgraphs], pairs),
    )


def copies(subgraph: Subgraph) -> list[str]:
    """The text of each copy, ``FORMS`` for each part; empty where there is none."""
    forms = ((part.text, plural(part.text) if part.number > 1 else "") for part in subgraph.parts)
    return [form for both in forms for form in both]


def _one_hot(values: Sequence[int], size: int) -> Floats:
    return np.eye(size, dtype=np.float32)[np.array(values, np.int64)]


def _joined(sizes: Sequence[int], pairs: Sequence[Sequence[tuple[int, int]]]) -> tuple[Places, Places, Places]:
    starts, batch = np.cumsum([0, *sizes]), np.repeat(np.arange(len(sizes)), sizes)
    ends = [(start + one, start + other) for start, own in zip(starts, pairs, strict=False) for one, other in own]
    return np.array(ends, np.int64).reshape(-1, 2).T, batch, np.arange(len(batch)) - starts[batch]


def _node_marks(nodes: Sequence[Node]) -> list[list[float]]:
    """How sure, how many, how large and how central each node is."""
    boxes = [node.box or (0.5, 0.5, 0.5, 0.5) for node in nodes]
    sides = [math.sqrt((x2 - x1) * (y2 - y1)) for x1, y1, x2, y2 in boxes]
    largest = max(side * node.score for side, node in zip(sides, nodes, strict=True)) + 0.01
    return [
        [
            *(min(node.number, MANY) == count for count in range(1, MANY + 1)),
            4 * node.score - 2,
            -math.log(1.02 - node.score) / 2,
            node.box is None,
            node.depicted.score if node.depicted else 0,
            4 * side - 1,
            math.log(side + 0.02) + 1,
            2 * side * node.score / largest,
            3 * abs(x1 + x2 - 1),
            2 * (y1 + y2 - 1),
            x1 < 0.01 or x2 > 0.99,
            y1 < 0.01 or y2 > 0.99,
        ]
        for node, side, (x1, y1, x2, y2) in zip(nodes, sides, boxes, strict=True)
    ]
