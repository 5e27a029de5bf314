"""Concepts to browse: by the start of their name, with their facts, and with the photos that lead to them."""

from collections import defaultdict
from typing import Any

from pydantic import BaseModel

from scenestore.cypher import statements
from scenestore.errors import NotFoundError
from scenestore.reasoning.evidence import Claim, Evidence, Fact, Found, Match, deciders
from scenestore.scene import LIKELY
from scenestore.store import files
from scenestore.store.connection import Graph
from scenestore.store.facts import with_types
from scenestore.store.rows import Row
from scenestore.store.sources import fact_types
from scenestore.vocabulary import Vocabulary, concept_id, plain

BROWSE = statements("browse")
# A common thing has hundreds of thousands of objects, and a letter begins as many concepts. Only these many are read.
SAMPLE = 500
MOST_PHOTOS = 24
_SAID = {"INSTANCE_OF": "is a", "HAS_ATTRIBUTE": "is", "DEPICTS": "depicts"}


class Named(BaseModel, frozen=True):
    id: str
    name: str


class Other(Named, frozen=True):
    """The far end of a fact, with the fact's weight in each source that has it."""

    sources: dict[str, float]


class Facts(BaseModel, frozen=True):
    """A concept's weightiest facts of one type, out of ``total``. ``outgoing`` ones start at it."""

    relation: str
    outgoing: bool
    total: int
    others: list[Other]


class Concept(Named, frozen=True):
    facts: list[Facts]
    photos: list[Match]


def starting_with(graph: Graph, vocabulary: Vocabulary, text: str, limit: int) -> list[Named]:
    """The vocabulary's words come first, then the shortest."""
    start, text = concept_id(text), plain(text)
    words = [vocabulary.find(text) or text, *(word for word in vocabulary.words if word.startswith(text))]
    known = graph.read(BROWSE["concept"], ids=list(dict.fromkeys(map(concept_id, words[:limit]))))
    others = graph.read(BROWSE["starting"], start=start, end=start + "\uffff", limit=SAMPLE)
    by_name: dict[str, Row] = {}
    for row in [*known, *sorted(others, key=lambda row: (len(row["id"]), row["id"]))]:
        by_name.setdefault(row["name"], row)
    return [Named(**row) for row in by_name.values()][:limit]


def concept(graph: Graph, vocabulary: Vocabulary, word: str, limit: int) -> Concept:
    """``word`` may be a concept's id. ``limit`` is the most facts of each type and direction."""
    ids = [word, concept_id(word), concept_id(vocabulary.find(word) or word)]
    stored = {row["id"]: Named(**row) for row in graph.read(BROWSE["concept"], ids=ids)}
    if not (found := next((stored[id] for id in ids if id in stored), None)):
        raise NotFoundError(f"The store knows nothing of {word}. To add facts, run: scenestore knowledge import")
    types = fact_types(graph)
    groups = [
        Facts(relation=row["relation"], outgoing=name == "facts_from", total=row["total"], others=_others(row["facts"]))
        for name in ("facts_from", "facts_to")
        for row in graph.read(with_types(BROWSE[name], types), id=found.id, limit=limit)
    ]
    groups.sort(key=lambda group: (not group.outgoing, -max(group.others[0].sources.values()), group.relation))
    return Concept(id=found.id, name=found.name, facts=groups, photos=_photos(graph, found))


def _others(facts: list[list[Any]]) -> list[Other]:
    sources: dict[tuple[str, str], dict[str, float]] = defaultdict(dict)
    for id, name, source, weight in facts:
        sources[id, name][source] = weight
    return [Other(id=id, name=name, sources=weights) for (id, name), weights in sources.items()]


def _photos(graph: Graph, concept: Named) -> list[Match]:
    by_photo = defaultdict(list)
    edges = graph.read(BROWSE["linked"], id=concept.id, likely=LIKELY, limit=SAMPLE)
    for edge in sorted(edges, key=lambda edge: (-edge["score"], edge["key"])):
        by_photo[edge["id"].partition(":")[0]].append(edge)
    best = list(by_photo)[:MOST_PHOTOS]
    paths = files.paths(graph, best)
    return [
        Match(id=id, path=paths[id], score=by_photo[id][0]["score"], evidence=Evidence.of(said), objects=deciders(said))
        for id in best
        if id in paths
        for said in [[_claim(edge, concept.name) for edge in by_photo[id]]]
    ]


def _claim(edge: Row, name: str) -> Claim:
    subject, relation = edge["name"] or "the photo", _SAID.get(edge["relation"], edge["relation"])
    box = None if edge["box"][0] is None else edge["box"]
    objects = (Found(id=edge["id"], name=subject, score=edge["certainty"], box=box),) if edge["name"] else ()
    text = name if subject == name else f"{subject} {relation} {name}"
    return Claim(text, objects, (Fact(subject=subject, relation=relation, object=name, key=edge["key"]),))
