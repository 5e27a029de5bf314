"""What a longer caption goes on to say: the details that are still unsaid, and what common sense adds."""

from collections.abc import Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from scenestore.boxes import areas, overlaps
from scenestore.cypher import statements
from scenestore.features import Floats
from scenestore.reasoning.captions.drafts import PHOTO, Topic
from scenestore.reasoning.captions.inputs import Embed
from scenestore.reasoning.captions.mentions import Mentions, caption_words, is_plural
from scenestore.reasoning.captions.outline import LIKELY_PLACE, Node, Outline, Part, Voice, knowledge
from scenestore.reasoning.evidence import Fact
from scenestore.scene import LIKELY, Scene
from scenestore.store.connection import Graph
from scenestore.vocabulary import plain, stems

CAPTIONS = statements("captions")
MOST_DETAILS, MOST_EXPLAINED, FACTS_A_THING = 3, 2, 2
# Two boxes that overlap this much are one thing under two names, unless they take this share of the photo.
SAME_BOX, CLOSE_UP = 0.8, 0.5
# Logits for a detail that is tied to something already said.
TIED = 1.5
# Below this score, a thing with no attribute and no relation is not worth a sentence.
CERTAIN = 0.9
USES, EQUIPPED = ("used for", "can"), "equipped for"
# How much a fact's likeness to the rest of the scene counts beside its score. Trusted facts all score alike.
RELEVANCE = 0.3


class Implied(NamedTuple):
    """An ``IMPLIES`` edge. ``subject`` is the id of an object or of the photo."""

    subject: str
    relation: str
    concept: str
    score: float
    key: str
    because: list[str]

    def fact(self, name: str = PHOTO) -> Fact:
        return Fact(subject=name, relation=self.relation, object=self.concept, key=self.key)


def read_implied(graph: Graph, scene: Scene) -> list[Implied]:
    rows = graph.read(CAPTIONS["implied"], id=scene.id, relations=[*USES, EQUIPPED, LIKELY_PLACE], least=LIKELY)
    edges = [Implied(**row) for row in rows]
    if not any(thing.origin == "seen" for thing in scene.objects):
        return edges
    # The image model has had its say on this photo's place, and things alone take a street for a garage.
    seen = {label.name for label in scene.depicts}
    return [edge for edge in edges if edge.relation != LIKELY_PLACE or edge.concept in seen]


def topic(outline: Outline, chosen: Sequence[int], voice: Voice = Voice.CAPTION) -> Topic:
    return Topic(outline.subgraph(chosen, voice), [outline.nodes[place] for place in chosen], outline.among(chosen))


def details(outline: Outline, mentioned: Floats, said: Sequence[Node], mentions: Mentions) -> Iterator[Topic]:
    """Small subgraphs, best first, each with a thing that none before it has. ``mentioned`` is the ranker's."""
    nodes, told = outline.nodes, list(said)
    sure = [place for place, node in enumerate(nodes) if node.score >= LIKELY and _is_news(node, mentions)]
    pairs = [[*link[:2]] for link in outline.among(sure)]
    alone = [[place] for place in sure if nodes[place].attributes or nodes[place].score >= CERTAIN]
    for _ in range(MOST_DETAILS):
        new = {place for place in sure if not repeats(nodes[place], told, mentions)}
        worth = {
            tuple(chosen): max(mentioned[place] for place in new & {*chosen}) + TIED * (len(chosen) - 1)
            for chosen in (*pairs, *alone)
            if new & {*chosen} and not repeats(nodes[chosen[0]], [nodes[place] for place in chosen[1:]], mentions)
        }
        if not worth:
            return
        best = max(worth, key=lambda chosen: worth[chosen])
        bare = [node if place in new else node._replace(attributes=()) for place, node in enumerate(nodes)]
        definite = [at for at, place in enumerate(best) if place not in new or _is_uncounted(nodes[place].name)]
        yield replace(topic(outline._replace(nodes=bare), best, Voice.DETAIL), definite=definite)
        told += [nodes[place] for place in best]


def repeats(node: Node, others: Sequence[Node], mentions: Mentions) -> bool:
    """Whether one of the others is the same thing, perhaps under another name."""
    return any(
        mentions.akin(node.name, other.name) or {*node.members} & {*other.members} or _same_box(node, other)
        for other in others
    )


def _same_box(one: Node, other: Node) -> bool:
    """A coat that is also taken for a jacket. In a close-up, the plate, the food and the table all fill the photo."""
    if not (one.box and other.box) or areas(np.array([one.box]))[0] > CLOSE_UP:
        return False
    return overlaps(np.array([one.box]), np.array([other.box])).item() > SAME_BOX


def common_sense(
    scene: Scene, nodes: Sequence[Node], implied: Sequence[Implied], mentions: Mentions, embed: Embed
) -> Iterator[Topic]:
    """The likely place, then what the first of ``nodes`` are for and can do."""
    nodes = [node for node in nodes if _is_news(node, mentions)]
    for edge in [edge for edge in implied if edge.relation == LIKELY_PLACE][:1]:
        ids = {key.rpartition("/means/")[0] for key in edge.because}
        if voters := [node for node in nodes if ids & {*map(scene.object_id, node.members)}][:2]:
            facts = [(owner, LIKELY_PLACE, plain(edge.concept)) for owner in range(len(voters))]
            yield Topic(knowledge(list(map(_thing, voters)), facts), voters, facts=(edge.fact(),))
    told: list[Node] = []
    said = {stems(node.name) for node in nodes}
    for node in nodes:
        # That a person can walk is no news.
        relations = [EQUIPPED] if mentions.is_person(node.name) else USES
        edges = [edge for edge in implied if edge.subject == scene.object_id(node.members[0])]
        edges = [edge for edge in edges if edge.relation in relations]
        if not edges or len(told) == MOST_EXPLAINED or repeats(node, told, mentions):
            continue
        likeness = embed([edge.concept for edge in edges]) @ embed([other.name for other in nodes]).mean(axis=0)
        chosen: list[Implied] = []
        for place in np.argsort(-RELEVANCE * likeness - [edge.score for edge in edges], kind="stable"):
            # "Cutting" and "cutting bread" are one piece of news.
            if len(chosen) < min(len(relations), FACTS_A_THING) and (verb := _verb(edges[place])) not in said:
                chosen.append(edges[place])
                said.add(verb)
        if chosen:
            told.append(node)
            chosen.sort(key=lambda edge: relations.index(edge.relation))
            subgraph = knowledge([_thing(node)], [(0, edge.relation, plain(edge.concept)) for edge in chosen])
            yield Topic(
                subgraph, [node], facts=tuple(edge.fact(scene.objects[node.members[0]].name) for edge in chosen)
            )


def _is_news(node: Node, mentions: Mentions) -> bool:
    return bool(node.members) and mentions.is_remarkable(node.name)


def _is_uncounted(name: str) -> bool:
    return is_plural(name) or name in caption_words()["uncounted"]


def _thing(node: Node) -> Part:
    return Part(node.name, number=node.number)


def _verb(edge: Implied) -> str:
    return stems(edge.concept).partition(" ")[0]
