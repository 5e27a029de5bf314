"""A scene as a caption sees it: one node for all the objects of a name, and the subgraphs that those nodes span."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from enum import IntEnum
from itertools import product
from typing import NamedTuple

from scenestore.boxes import areas, boxes_of
from scenestore.reasoning.captions.mentions import PERSON, Mentions
from scenestore.scene import LIKELY, Box, Label, Relation, Scene
from scenestore.vocabulary import plain

FAINTEST = 0.2
MOST_NODES = 32
# A caption counts the objects that have this share of the largest one's area. The others are background.
PROMINENT = 0.2
MOST_ATTRIBUTES = 2
# Colours and poses are wrong too often below this.
SURE_ATTRIBUTE = 0.6
LIKELY_PLACE = "likely place"


class Node(NamedTuple):
    """Objects of one name, or a place or event. ``members`` are their places in the scene, the main one first."""

    name: str
    score: float
    number: int = 1
    box: Box | None = None
    members: tuple[int, ...] = ()
    attributes: tuple[str, ...] = ()
    depicted: Label | None = None


class Link(NamedTuple):
    """The best relation between two nodes."""

    subject: int
    object: int
    relation: Relation


class Role(IntEnum):
    THING = 0
    ATTRIBUTE = 1
    RELATION = 2
    CONCEPT = 3


class Voice(IntEnum):
    """What kind of sentence a subgraph becomes."""

    CAPTION = 0  # it may leave out attributes and relations
    DETAIL = 1  # it says them all
    KNOWLEDGE = 2


class Part(NamedTuple):
    """``about`` holds places among the parts: an attribute's owner, or a relation's subject and object."""

    text: str
    role: Role = Role.THING
    number: int = 0
    about: tuple[int, ...] = ()


class Subgraph(NamedTuple):
    """What one sentence is about. Its things come first."""

    parts: tuple[Part, ...]
    voice: Voice = Voice.CAPTION


def knowledge(things: Sequence[Part], facts: Sequence[tuple[int, str, str]]) -> Subgraph:
    """Things, and facts about them: each the place of its thing, a relation and a concept."""
    concepts = list(dict.fromkeys(concept for _, _, concept in facts))
    relations = (
        Part(relation, Role.RELATION, about=(owner, len(things) + concepts.index(concept)))
        for owner, relation, concept in facts
    )
    return Subgraph((*things, *(Part(concept, Role.CONCEPT) for concept in concepts), *relations), Voice.KNOWLEDGE)


class Outline(NamedTuple):
    nodes: list[Node]
    links: list[Link]

    @classmethod
    def of(cls, scene: Scene, mentions: Mentions) -> "Outline":
        places = defaultdict(list)
        for place, thing in enumerate(scene.objects):
            if thing.score >= FAINTEST:
                name = plain(thing.name)
                # A man and two women are also three people.
                for group in {name, PERSON} if mentions.is_person(name) else {name}:
                    places[group].append(place)
        sizes = areas(boxes_of(scene)).tolist()
        nodes = {name: _node(name, scene, own, sizes) for name, own in places.items()}
        if PERSON in nodes and sum(node.members == nodes[PERSON].members for node in nodes.values()) > 1:
            del nodes[PERSON]
        for label in scene.depicts:
            if label.score >= FAINTEST and (name := mentions.depicted(plain(label.name))):
                node = nodes.get(name, Node(name, 0))
                nodes[name] = node._replace(score=max(node.score, label.score), depicted=label)
        kept = sorted(nodes.values(), key=lambda node: (-node.score, -sum(sizes[at] for at in node.members), node.name))
        return cls(kept[:MOST_NODES], _links(kept[:MOST_NODES], scene.relations))

    def subgraph(self, chosen: Sequence[int], voice: Voice = Voice.CAPTION) -> Subgraph:
        """The chosen nodes, with their attributes and the likely relations among them."""
        nodes = [self.nodes[place] for place in chosen]
        parts = [Part(node.name, number=node.number) for node in nodes]
        for owner, node in enumerate(nodes):
            parts += [Part(name, Role.ATTRIBUTE, about=(owner,)) for name in node.attributes]
        for link in self.among(chosen):
            ends = chosen.index(link.subject), chosen.index(link.object)
            parts.append(Part(plain(link.relation.predicate), Role.RELATION, about=ends))
        return Subgraph(tuple(parts), voice)

    def among(self, chosen: Sequence[int]) -> list[Link]:
        return [link for link in self.links if {*link[:2]} <= {*chosen} and link.relation.score >= LIKELY]


def _node(name: str, scene: Scene, places: list[int], sizes: list[float]) -> Node:
    things = scene.objects
    score = max(things[place].score for place in places)
    sure = [place for place in places if things[place].score >= min(score, LIKELY)]
    sure.sort(key=lambda place: -things[place].score * sizes[place])
    members = tuple(place for place in sure if sizes[place] >= PROMINENT * sizes[sure[0]])
    shared: defaultdict[str, float] = defaultdict(float)
    for place in members:
        for label in things[place].attributes:
            shared[plain(label.name)] += label.score / len(members)
    attributes = [word for word in sorted(shared, key=lambda word: -shared[word]) if shared[word] >= SURE_ATTRIBUTE]
    return Node(name, score, len(members), things[sure[0]].box, members, tuple(attributes[:MOST_ATTRIBUTES]))


def _links(nodes: Sequence[Node], relations: Iterable[Relation]) -> list[Link]:
    owners = defaultdict(list)
    for place, node in enumerate(nodes):
        for member in node.members:
            owners[member].append(place)
    best: dict[frozenset[int], Link] = {}
    # Of likely relations, the longer word says more: "riding" beats "on".
    for relation in sorted(relations, key=lambda one: (-(one.score >= LIKELY) * len(one.predicate), -one.score)):
        for subject, target in product(owners[relation.subject], owners[relation.object]):
            if set(nodes[subject].members).isdisjoint(nodes[target].members):
                best.setdefault(frozenset((subject, target)), Link(subject, target, relation))
    return list(best.values())
