"""What the ``concepts`` network learns from: files of facts, scene lines, phrases, and the shipped facts."""

from collections.abc import Collection, Container, Iterable, Iterator
from pathlib import Path

from scenestore.errors import InputError
from scenestore.ingest.knowledge.lines import Failure, Lines
from scenestore.ingest.knowledge.names import items, relation_type
from scenestore.ingest.knowledge.readers import find_layout, rows
from scenestore.reasoning.networks.relations import uninflected
from scenestore.store.knowledge import hierarchy_facts, starter_facts
from scenestore.training.lines import read_records, sourced_scenes
from scenestore.training.relations.metrics import Triple
from scenestore.vocabulary import shipped

# "On top of" has three words.
LONGEST_PREDICATE = 3


def read_facts(files: Iterable[Path], longest_line: int, exclude_sources: Collection[str]) -> Iterator[Triple]:
    """Head, type and tail of each row that has a source which is not excluded, or has none."""
    for file in files:
        lines = Lines(file, longest_line)
        for found in rows(lines, find_layout(lines)):
            try:
                if isinstance(found, Failure):
                    raise ValueError(found.reason)
                if found[1]:
                    _, head, relation, _, tail, _, sources, _ = found[1]
                    if not sources or set(items(sources)).difference(exclude_sources):
                        yield head, relation_type(relation), tail
            except ValueError as error:
                raise InputError(f"{lines.name}, line {found[0]}: {error}. Mend or remove the line.") from error


def trusted_facts() -> list[Triple]:
    """The starter facts and the vocabulary's hierarchy."""
    return [(fact.head, fact.relation, fact.tail) for fact in (*starter_facts(), *hierarchy_facts(shipped()))]


def scene_triples(files: Iterable[Path], exclude_sources: Collection[str]) -> Iterator[Triple]:
    for source, scene in sourced_scenes(files):
        if source not in exclude_sources:
            for relation in scene.relations:
                yield scene.objects[relation.subject].name, relation.predicate, scene.objects[relation.object].name


def phrase_triples(files: Iterable[Path], exclude_sources: Collection[str]) -> Iterator[Triple]:
    """The relations in phrases' graphs, where "is" marks an attribute."""
    for file in files:
        for record in read_records(file):
            if record.get("source") not in exclude_sources:
                yield from (tuple(part) for part in record.get("graph", ()) if len(part) == 3 and part[1] != "is")


def implied_triples(facts: Iterable[Triple], names: Container[str], predicates: Container[str]) -> Iterator[Triple]:
    """Facts as a scene would say them: a dog that is capable of "chase ball" gives dog, chase, ball."""
    for head, kind, tail in facts:
        if head not in names:
            continue
        if kind in ("HAS_A", "PART_OF") and tail in names:
            whole, part = (head, tail) if kind == "HAS_A" else (tail, head)
            yield from ((whole, "have", part), (part, "of", whole))
        if kind in ("USED_FOR", "RECEIVES_ACTION") and uninflected(tail) in predicates:
            yield "person", tail, head
        if kind in ("USED_FOR", "RECEIVES_ACTION", "CAPABLE_OF", "AT_LOCATION"):
            words = tail.split()
            for cut in range(1, LONGEST_PREDICATE + 1):
                predicate, target = " ".join(words[:cut]), " ".join(words[cut:])
                if target in names and uninflected(predicate) in predicates:
                    yield head, predicate, target
