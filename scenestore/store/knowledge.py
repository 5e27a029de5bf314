"""Puts the knowledge that ships with scenestore, and the vocabulary's hierarchy, into the graph."""

import hashlib
import re
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from scenestore.cypher import statements
from scenestore.store.connection import Graph, Run
from scenestore.store.facts import FACTS, Batch, Edge, FactWriter, fact_key
from scenestore.store.schema import STORE, state
from scenestore.store.sources import drop_some
from scenestore.vocabulary import DATA, Vocabulary, concept_id, plain

KNOWLEDGE = statements("knowledge")
STARTER = DATA / "starter.tsv"
OWN_SOURCES = ["starter", "vocabulary"]


class Fact(NamedTuple):
    head: str
    relation: str
    tail: str
    source: str

    @property
    def key(self) -> str:
        return fact_key(concept_id(self.head), self.relation, concept_id(self.tail), self.source)


def ensure_concepts(run: Run, names: Iterable[str]) -> None:
    rows = [{"id": concept_id(name), "name": name} for name in sorted(set(map(plain, names)))]
    run(KNOWLEDGE["concepts"], rows=rows)


def install_knowledge(graph: Graph, vocabulary: Vocabulary) -> None:
    """Replace the starter facts and the vocabulary's ``IS_A`` edges, unless the store has these already."""
    hierarchy = hierarchy_facts(vocabulary)
    digests = [hashlib.sha256(data).hexdigest()[:16] for data in (STARTER.read_bytes(), repr(hierarchy).encode())]
    version = " ".join(digests)

    def replace(run: Run) -> None:
        stored = run(STORE["lock"])[0]["knowledge"] or ""
        if stored == version:
            return
        for source, facts, digest in zip(OWN_SOURCES, (starter_facts(), hierarchy), digests, strict=True):
            if digest not in stored:
                _replace(run, FactWriter(graph), source, facts)
        run(KNOWLEDGE["set_version"], version=version)
        run(STORE["count_fact_change"])

    if state(graph)["knowledge"] != version:
        graph.write_in_turn(replace)


def _replace(run: Run, writer: FactWriter, source: str, facts: Iterable[Fact]) -> None:
    ends: set[str] = set()
    while (dropped := drop_some(run, source)) is not None:
        ends.update(id for edge in dropped for id in edge.values())
    edges = [
        Edge(concept_id(head), plain(head), relation, concept_id(tail), plain(tail), source)
        for head, relation, tail, _ in facts
    ]
    batch = Batch(edges)
    writer.add(run, batch)
    run(FACTS["drop_unused_concepts"], ids=list(ends - batch.names.keys()))


def hierarchy_facts(vocabulary: Vocabulary) -> list[Fact]:
    return [
        Fact(name, "IS_A", parent, "vocabulary") for name, word in vocabulary.words.items() for parent in word.parents
    ]


def starter_facts() -> Iterator[Fact]:
    for line in STARTER.read_text(encoding="utf-8").splitlines()[1:]:
        _, _, relation, _, head, tail, _, _, source, _ = line.split("\t")
        yield Fact(head, edge_type(relation), tail, source)


def edge_type(relation: str) -> str:
    """``USED_FOR``, of ConceptNet's ``UsedFor``."""
    return "_".join(re.findall("[A-Z][a-z]*", relation)).upper()
