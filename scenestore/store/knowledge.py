"""Puts the knowledge that ships with scenestore, and the vocabulary's hierarchy, into the graph."""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

from scenestore.cypher import statements
from scenestore.store.connection import Graph, Run
from scenestore.store.schema import STORE, state
from scenestore.vocabulary import DATA, Vocabulary, concept_id, plain

KNOWLEDGE = statements("knowledge")
STARTER = DATA / "starter.tsv"
OWN_SOURCES = ["starter", "vocabulary"]


class Fact(NamedTuple):
    head: str
    relation: str
    tail: str
    source: str


def ensure_concepts(run: Run, names: Iterable[str]) -> None:
    rows = [{"id": concept_id(name), "name": name} for name in sorted(set(map(plain, names)))]
    run(KNOWLEDGE["concepts"], rows=rows)


def install_knowledge(graph: Graph, vocabulary: Vocabulary) -> None:
    """Replace the starter facts and the vocabulary's ``IS_A`` edges, unless the store has these already."""
    hierarchy = [
        Fact(name, "IS_A", parent, "vocabulary") for name, word in vocabulary.words.items() for parent in word.parents
    ]
    version = hashlib.sha256(STARTER.read_bytes() + repr(hierarchy).encode()).hexdigest()[:16]

    def replace(run: Run) -> None:
        store = run(STORE["lock"])[0]
        if store["knowledge"] == version:
            return
        facts = [*starter_facts(), *hierarchy]
        for source in OWN_SOURCES:
            for statement in ("drop_facts", "drop_heads", "drop_source"):
                run(KNOWLEDGE[statement], source=source)
            heads = [concept_id(fact.head) for fact in facts if fact.source == source]
            run(KNOWLEDGE["record"], source=source, facts=len(heads), heads=sorted(set(heads)))
        ensure_concepts(run, (name for fact in facts for name in (fact.head, fact.tail)))
        by_type = defaultdict(list)
        for fact in facts:
            head, tail = concept_id(fact.head), concept_id(fact.tail)
            key = f"{head} {fact.relation} {tail} {fact.source}"
            by_type[fact.relation].append({"head": head, "tail": tail, "key": key, "source": fact.source})
        for relation, rows in by_type.items():
            run(KNOWLEDGE["facts"].replace(":RELATION", f":{relation}"), rows=rows)
        run(KNOWLEDGE["set_version"], version=version)
        run(STORE["count_fact_change"])

    if state(graph)["knowledge"] != version:
        graph.write_in_turn(replace)


def starter_facts() -> Iterator[Fact]:
    for line in STARTER.read_text(encoding="utf-8").splitlines()[1:]:
        _, _, relation, _, head, tail, _, _, source, _ = line.split("\t")
        yield Fact(head, "_".join(re.findall("[A-Z][a-z]*", relation)).upper(), tail, source)
