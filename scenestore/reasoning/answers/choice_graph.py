"""The part of a scene and of its knowledge that bears on a question and its choices, as the chooser's input."""

from collections import Counter
from collections.abc import Callable, Sequence
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from scenestore.features import Floats
from scenestore.reasoning.concepts import CAPPED, JUDGED, Concepts
from scenestore.reasoning.reach import WALK, Edge
from scenestore.reasoning.word_table import find_words
from scenestore.scene import LIKELY, Scene
from scenestore.store.connection import Graph
from scenestore.vocabulary import Vocabulary, concept_id, data_table, plain

# None of these is fitted: they bound the time of training.
MOST_OBJECTS, MOST_OF_A_NAME, MOST_ATTRIBUTES, MOST_RELATIONS, MOST_FACTS = 12, 2, 8, 8, 3
MOST_WORDS, OPENING_WORDS, FACTS_A_RELATION = 40, 3, 10
FAINTEST = 0.15
# Below this cosine, two names have little to do with each other.
AKIN = 0.4
# The spread of the concepts network's logits.
ASSOCIATION = 4
PHOTO, OBJECT, ATTRIBUTE, PLACE, CONCEPT = range(5)
NODE_MARKS, LINK_MARKS, FITS = CONCEPT + 5, 2, 7

Facts = Callable[[Sequence[str]], list[Edge]]


@cache
def wording() -> dict[str, Any]:
    table = data_table("chooser.toml")
    return table | {"small": set(table["small"].split()), "numbers": table["numbers"].split()}


def number(text: str) -> int | None:
    """The small number that a text names, in digits or in a word."""
    words = wording()["numbers"]
    return next((value for value, word in enumerate(words) if text in (word, str(value))), None)


def read_facts(graph: Graph, names: Sequence[str]) -> list[Edge]:
    """The weightiest facts about each name, without the doubtful and the delicate."""
    rows = graph.read(WALK["traits"], concepts=sorted(set(map(concept_id, names))), beam=FACTS_A_RELATION)
    edges = (Edge(row["head"], row["relation"], *fact) for row in rows for fact in row["facts"])
    return sorted(edge for edge in edges if round(edge.weight, 3) > CAPPED)


class Node(NamedTuple):
    name: str
    kind: int
    score: float = 1.0
    # For an object: its place in the scene, how many of its name there are, and the root of its area.
    place: int | None = None
    peers: int = 0
    size: float = 0.0


class Link(NamedTuple):
    source: int
    words: str
    target: int
    score: float
    key: str | None


class ChoiceGraph(NamedTuple):
    """N nodes and E links for C choices. Node 0 is the photo, which has a link to each object and place."""

    nodes: list[Node]
    links: list[Link]
    # [N, D + NODE_MARKS] and [E, D + LINK_MARKS]
    node_inputs: Floats
    link_inputs: Floats
    # How each fits each choice: [C, N, FITS] and [C, E, FITS].
    node_fits: Floats
    link_fits: Floats
    ends: NDArray[np.int64]
    # The question with each choice: [C, 4 * D] and [C, FITS].
    asked: Floats
    asked_fits: Floats


def question_vectors(question: str, concepts: Concepts) -> tuple[Floats, list[str]]:
    """Vectors of a question's opening, which tells its type, and of its topic, ``[2, D]``; and the topic's words."""
    words = find_words(question)[:MOST_WORDS]
    topic = [word for word in words if word not in wording()["small"]] or [""]
    return concepts.vectors([" ".join(words[:OPENING_WORDS]), " ".join(topic)]), topic


class ChoiceGraphs:
    def __init__(self, concepts: Concepts, vocabulary: Vocabulary, facts: Facts) -> None:
        self._concepts, self._vocabulary, self._facts = concepts, vocabulary, facts

    def __call__(self, question: str, scene: Scene, choices: Sequence[str]) -> ChoiceGraph:
        choices = [" ".join(find_words(choice)) for choice in choices]
        (opening, topic), words = question_vectors(question, self._concepts)
        asked, chosen = self._concepts.vectors(words), self._concepts.vectors(choices)

        def nearness(names: Sequence[str]) -> Floats:
            """Of each name to the question, and to any choice: ``[2, names]``."""
            vectors = self._concepts.vectors(names)
            cosines = np.stack([(vectors @ others.T).max(axis=1) for others in (asked, chosen)])
            return (cosines - AKIN).clip(0) / (1 - AKIN)

        nodes, links = _seen(scene, nearness)
        self._add_facts(nodes, links, nearness)
        texts = [*(node.name for node in nodes), *(link.words for link in links), *words]
        vectors, fits = self._fits(texts, choices)
        in_question = (vectors @ asked.T).max(axis=1)
        cuts = [len(nodes), len(nodes) + len(links)]
        (node_vectors, link_vectors, _), (node_asked, link_asked, _) = (
            np.split(vectors, cuts),
            np.split(in_question, cuts),
        )
        node_fits, link_fits, word_fits = np.split(fits, cuts, axis=1)
        node_fits[..., -1] = [[node.kind == OBJECT and node.peers == n for node in nodes] for n in map(number, choices)]
        marks = np.array([(node.score, np.log1p(node.peers), node.size) for node in nodes])
        kinds = np.eye(CONCEPT + 1)[[node.kind for node in nodes]]
        question_parts = np.broadcast_to(np.concatenate([opening, topic]), (len(choices), 2 * len(topic)))
        return ChoiceGraph(
            nodes,
            links,
            np.column_stack([node_vectors, kinds, marks, node_asked]).astype(np.float16),
            np.column_stack([link_vectors, [link.score for link in links], link_asked]).astype(np.float16),
            node_fits,
            link_fits,
            np.array([[link.source for link in links], [link.target for link in links]], np.int64),
            np.hstack([question_parts, chosen, chosen * topic * len(topic) ** 0.5]),
            word_fits.max(axis=1),
        )

    def _add_facts(self, nodes: list[Node], links: list[Link], nearness: Callable[[Sequence[str]], Floats]) -> None:
        """Those that lead from what is asked about to a choice, and from a choice to what is asked about."""
        heads = {node.name: row for row, node in reversed(list(enumerate(nodes))) if node.kind in (OBJECT, PLACE)}
        if not (facts := [fact for fact in self._facts(list(heads)) if fact.head in heads] if heads else []):
            return
        near_heads = nearness([node.name for node in nodes])[:, [heads[fact.head] for fact in facts]]
        near_tails = nearness([fact.tail for fact in facts])
        sureness = np.array([fact.weight * nodes[heads[fact.head]].score for fact in facts])
        worths = sureness * near_tails * (1 + 2 * near_heads[::-1])
        kept = {row for worth in worths for row in np.argsort(-worth, kind="stable")[:MOST_FACTS] if worth[row]}
        for fact in (facts[row] for row in sorted(kept)):
            links.append(Link(heads[fact.head], plain(fact.relation), len(nodes), fact.weight, fact.key))
            nodes.append(Node(fact.tail, CONCEPT))

    def _fits(self, texts: list[str], choices: list[str]) -> tuple[Floats, Floats]:
        """The texts' vectors, and measures of each with each choice. The last measure is left for counts."""
        concepts, vocabulary = self._concepts, self._vocabulary
        own, theirs = concepts.embed(texts), concepts.embed(choices)
        cosines = theirs.text @ own.text.T
        by_word = [
            (concepts.vectors(choice.split()[:MOST_WORDS] or [""]) @ own.text.T).max(axis=0) for choice in choices
        ]
        named = [vocabulary.find(choice) or choice for choice in choices]
        is_kind = [[name == text or name in vocabulary.ancestors(text) for text in texts] for name in named]
        onward, backward = (
            np.max([concepts.likelihoods(a, one, b) - b.popularity[:, k] for k, one in enumerate(JUDGED)], axis=0)
            / ASSOCIATION
            for a, b in ((theirs, own), (own, theirs))
        )
        measures = [cosines, 2 * (cosines - AKIN).clip(0), by_word, is_kind, onward, backward.T, 0 * cosines]
        return own.text, np.stack(measures, axis=2).astype(np.float16)


def _seen(scene: Scene, nearness: Callable[[Sequence[str]], Floats]) -> tuple[list[Node], list[Link]]:
    """What is surest in the scene, and nearest to the question and the choices."""
    things = scene.objects
    labels = [(place, label) for place, thing in enumerate(things) for label in thing.attributes]
    names = ["", *{thing.name for thing in things}, *{label.name for _, label in labels}]
    near = dict(zip(names, nearness(names).sum(axis=0).tolist(), strict=True))
    peers, taken = Counter(thing.name for thing in things if thing.score >= LIKELY), Counter[str]()
    nodes, links, rows = [Node("photo", PHOTO)], [], dict[int, int]()

    def add(source: int, words: str, node: Node, key: str) -> None:
        links.append(Link(source, words, len(nodes), node.score, key))
        nodes.append(node)

    for place, thing in sorted(enumerate(things), key=lambda pair: -pair[1].score - near[pair[1].name]):
        taken[thing.name] += 1
        if thing.score >= FAINTEST and taken[thing.name] <= MOST_OF_A_NAME and len(rows) < MOST_OBJECTS:
            left, top, right, bottom = thing.box or (0, 0, 0, 0)
            size, rows[place] = ((right - left) * (bottom - top)) ** 0.5, len(nodes)
            node = Node(plain(thing.name), OBJECT, thing.score, place, peers[thing.name], size)
            add(0, "shows", node, f"{scene.object_id(place)}/shows")
    for label in scene.depicts[:MOST_ATTRIBUTES]:
        add(0, "depicts", Node(plain(label.name), PLACE, label.score), scene.id + concept_id(label.name))
    labels = [(place, label) for place, label in labels if place in rows and label.score >= FAINTEST]
    labels.sort(key=lambda pair: -pair[1].score - near[pair[1].name] - near[things[pair[0]].name])
    for place, label in labels[:MOST_ATTRIBUTES]:
        add(
            rows[place], "is", Node(label.name, ATTRIBUTE, label.score), scene.object_id(place) + concept_id(label.name)
        )
    relations = [one for one in scene.relations if {one.subject, one.object} <= rows.keys() and one.score >= FAINTEST]
    relations.sort(key=lambda one: -one.score - near[things[one.subject].name] - near[things[one.object].name])
    for one in relations[:MOST_RELATIONS]:
        links.append(Link(rows[one.subject], one.predicate, rows[one.object], one.score, scene.relation_key(one)))
    # Attention needs somewhere to rest when nothing in the graph bears on a choice.
    return nodes, [Link(0, "", 0, 0, None), *links]
