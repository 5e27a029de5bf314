"""What the knowledge says of the vocabulary's words: every path from a word, up through its kinds, to a trait."""

import hashlib
import json
from collections import defaultdict
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from scenestore.cypher import statements
from scenestore.paths import written_whole
from scenestore.reasoning.evidence import Fact
from scenestore.store.connection import Graph
from scenestore.store.rows import Row
from scenestore.vocabulary import Vocabulary, concept_id, plain

WALK = statements("walk")
# How many facts a hop keeps. Without a bound, hubs take seconds.
BEAM = 50
MOST_KIND_HOPS = 6
# Keeps a reply far below the local engine's limit of 16 MB.
CONCEPTS_A_READ = 200


class Edge(NamedTuple):
    head: str
    relation: str
    tail: str
    weight: float = 1.0
    key: str | None = None

    def fact(self) -> Fact:
        return Fact(subject=self.head, relation=plain(self.relation), object=self.tail, key=self.key)


class End(NamedTuple):
    """A path's last step, which a question is matched with: ``USED_FOR`` "sitting on"."""

    relation: str
    name: str


class Reach:
    def __init__(self, edges: Iterable[Edge], vocabulary: Vocabulary) -> None:
        self._words = vocabulary.words
        self.edges: dict[End, list[Edge]] = defaultdict(list)
        for edge in edges:
            self.edges[End(edge.relation, edge.tail)].append(edge)
        trusted = {end for end, own in self.edges.items() if any(edge.weight == 1 for edge in own)}
        self.trusted, self.imported = sorted(trusted), sorted(self.edges.keys() - trusted)
        # The heads of trusted facts. The vocabulary's own only say what kind of thing a word is.
        self.described = {
            edge.head
            for end in trusted
            for edge in self.edges[end]
            if edge.weight == 1 and (end.relation != "IS_A" or end.name not in self._words)
        }

    def kinds(self, name: str) -> dict[str, tuple[Edge, ...]]:
        """A concept and every narrower one, each with the shortest chain of trusted facts up to it."""
        chains: dict[str, tuple[Edge, ...]] = {name: ()}
        queue = [name]
        for broad in queue:
            for edge in self.edges.get(End("IS_A", broad), ()):
                if edge.weight == 1 and edge.head not in chains:
                    chains[edge.head] = (edge, *chains[broad])
                    queue.append(edge.head)
        return chains

    def paths(self, end: End) -> Iterator[tuple[str, tuple[Edge, ...]]]:
        """Each word that leads to ``end``, with the chain from it."""
        for edge in self.edges.get(end, ()):
            # Crowds say that an animal can fly, so their facts pass down only from a word that names one sort of thing.
            if edge.weight == 1 or (edge.head in self._words and self._words[edge.head].phrase):
                yield from (
                    (word, (*chain, edge)) for word, chain in self.kinds(edge.head).items() if word in self._words
                )


def read_reach(graph: Graph, vocabulary: Vocabulary, store: Row, folder: Path) -> Reach:
    """The reach at the ``state`` given as ``store``. It takes seconds in a large graph, so ``folder`` keeps it."""
    given = (store["uid"], store["knowledge"], store["facts"], [*vocabulary.words], WALK, BEAM)
    path = folder / f"reach-{hashlib.sha256(repr(given).encode()).hexdigest()[:16]}.json"
    try:
        edges = [Edge(*row) for row in json.loads(path.read_bytes())]
    except (OSError, ValueError):
        edges = sorted(_walk(graph, vocabulary))
        folder.mkdir(parents=True, exist_ok=True)
        for earlier in folder.glob("reach-*.json"):
            earlier.unlink(missing_ok=True)
        with written_whole(path) as unfinished:
            unfinished.write_text(json.dumps(edges))
    return Reach(edges, vocabulary)


def _walk(graph: Graph, vocabulary: Vocabulary) -> Iterator[Edge]:
    reached = frontier = set(map(concept_id, vocabulary.words))
    for _ in range(MOST_KIND_HOPS):
        frontier = {row["tail"] for row in _hop(graph, "broader", frontier)} - reached
        reached = reached | frontier
    for row in _hop(graph, "traits", reached):
        yield from (Edge(row["head"], row["relation"], *fact) for fact in row["facts"])


def _hop(graph: Graph, statement: str, concepts: set[str]) -> Iterator[Row]:
    ids = sorted(concepts)
    for start in range(0, len(ids), CONCEPTS_A_READ):
        yield from graph.read(WALK[statement], concepts=ids[start : start + CONCEPTS_A_READ], beam=BEAM)
