"""Finds a query's things in the graph: for each photo, how likely it is to show them, and why."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any

import numpy as np

from scenestore.cypher import statements
from scenestore.reasoning.evidence import Fact
from scenestore.reasoning.ontology import Ontology
from scenestore.reasoning.query import Wanted, grammar
from scenestore.scene import LIKELY
from scenestore.store.connection import Graph
from scenestore.store.rows import Row
from scenestore.store.writing import CONTEXT
from scenestore.vocabulary import concept_id

SEARCH = statements("search")
# What is left of a match when the graph lacks one of its parts, so that near misses still rank.
MISSING_THING, MISSING_DETAIL = 0.01, 0.1


@dataclass(frozen=True, slots=True)
class Claim:
    """A chance that something holds, with the words, objects and edges that say so."""

    score: float
    text: str = ""
    objects: tuple[Row, ...] = ()
    facts: tuple[Fact, ...] = ()

    def __and__(self, other: "Claim") -> "Claim":
        text = f"{self.text} {other.text}".strip()
        return Claim(self.score * other.score, text, self.objects + other.objects, self.facts + other.facts)


def chain(names: list[str], relation: str, keys: list[str]) -> tuple[Fact, ...]:
    """The facts of a path that was walked against its edges."""
    steps = zip(pairwise(names), keys, strict=True)
    return tuple(Fact(subject=head, relation=relation, object=tail, key=key) for (tail, head), key in steps)[::-1]


class Matcher:
    """Looks in every photo, or only in ``image``. Objects that score under ``least`` may be passed over."""

    def __init__(self, graph: Graph, ontology: Ontology, image: str | None, least: float = 0) -> None:
        self._graph, self._ontology, self._image, self._least = graph, ontology, image, least

    def photos(self, wanted: Wanted) -> tuple[dict[str, Claim], Claim]:
        """The claim for each photo that has such objects, and the claim for any other photo."""
        found = self._objects(wanted)
        return {image: _amount(wanted, claims) for image, claims in found.items()}, _amount(wanted, [])

    def depicting(self, name: str) -> tuple[dict[str, Claim], Claim]:
        return {
            row["image"]: Claim(
                row["score"], f"{name} ({row['score']:.2f})", (), (_fact("photo", "depicts", name, row["key"]),)
            )
            for row in self._graph.read(SEARCH["depicting"], concept=concept_id(name))
        }, Claim(MISSING_DETAIL)

    def named(self, reasons: dict[str, tuple[Fact, ...]]) -> dict[str, list[Claim]]:
        """Each photo's objects of these names or narrower ones, with the facts that make each name fit."""
        kinds: dict[str, tuple[Fact, ...]] = {}
        rows = self._graph.read(SEARCH["kinds"], concepts=list(map(concept_id, reasons)))
        for row in sorted(rows, key=lambda row: (len(row["keys"]), row["keys"])):
            kinds.setdefault(row["id"], chain(row["names"], "is a", row["keys"]) + reasons.get(row["names"][0], ()))
        found = defaultdict(list)
        query = SEARCH["objects_of_image" if self._image else "objects"]
        for row in self._graph.read(query, concepts=list(kinds), image=self._image, least=self._least):
            # What is merely usual in such a scene is no reason to list a photo.
            if row["rule"] == CONTEXT:
                continue
            text = f"{row['name']} ({'inferred, ' * bool(row['rule'])}{row['score']:.2f})"
            found[row["image"]].append(Claim(row["score"], text, (row,), kinds[row["concept"]]))
        return found

    def _objects(self, wanted: Wanted) -> dict[str, list[Claim]]:
        """A claim for each object that may be the wanted thing. Its first object is that one."""
        found = self.named(dict.fromkeys(wanted.names, ()))
        if any(one.negated or one.count for one in wanted.everything()):
            # An arm says that someone is there, but not how many are, nor what they lack.
            found = {image: [one for one in claims if not one.objects[0]["rule"]] for image, claims in found.items()}
        for name in wanted.attributes:
            rows = {row["id"]: row for row in self._graph.read(SEARCH["attributed"], concept=concept_id(name))}
            for claims in found.values():
                claims[:] = [_described(claim, name, rows.get(claim.objects[0]["id"])) for claim in claims]
        for link in wanted.links:
            others = self._objects(link)
            edges = self._edges(link, (claim for image in found.keys() & others for claim in others[image]))
            for image, claims in found.items():
                claims[:] = [claim & _linked(claim, link, others.get(image, []), edges) for claim in claims]
        return found

    def _edges(self, link: Wanted, ends: Iterable[Claim]) -> dict[tuple[str, str], Row]:
        """The best edge of the link's predicates, or of narrower ones, from any object to each of ``ends``."""
        ids = [claim.objects[0]["id"] for claim in ends]
        if link.predicates[0] in grammar()["positions"]:
            return {}
        predicates = [
            kind for predicate in link.predicates for kind in (predicate, *self._ontology.narrower(predicate))
        ]
        rows = self._graph.read(SEARCH["related"], objects=ids, predicates=predicates)
        return {(row["subject"], row["object"]): row for row in sorted(rows, key=lambda row: row["score"])}


def _fact(subject: str, relation: str, object: str, key: str | None) -> Fact:
    return Fact(subject=subject, relation=relation, object=object, key=key)


def _described(claim: Claim, attribute: str, edge: Row | None) -> Claim:
    if not edge:
        return claim & Claim(MISSING_DETAIL, f"not seen to be {attribute}")
    fact = _fact(claim.objects[0]["name"], "is", attribute, edge["key"])
    return claim & Claim(edge["score"], f"that is {attribute} ({edge['score']:.2f})", (), (fact,))


def _linked(claim: Claim, link: Wanted, others: list[Claim], edges: dict[tuple[str, str], Row]) -> Claim:
    """What one object's relations say of a link."""
    subject, related, unrelated = claim.objects[0], [], []
    for other in others:
        end = other.objects[0]
        if end["id"] == subject["id"]:
            continue
        if edge := edges.get((subject["id"], end["id"])) or _position(subject, link.predicates[0], end):
            # An edge's score includes those of its ends, which the claims have counted.
            chance = min(edge["score"] / max(subject["score"] * end["score"], 1e-6), 1)
            fact = _fact(subject["name"], edge["predicate"], end["name"], edge["key"])
            related.append(Claim(chance, edge["predicate"], (), (fact,)) & other)
        else:
            unrelated.append(Claim(MISSING_DETAIL, f"not seen {link.predicates[0]} the") & other)
    if link.negated or link.count:
        found = _amount(link, related)
        return found if related and not link.negated else Claim(found.score, f"seen {link}")
    return max(related + unrelated, key=_score, default=Claim(MISSING_THING * MISSING_DETAIL))


def _position(subject: Row, predicate: str, end: Row) -> dict[str, Any] | None:
    if predicate not in grammar()["positions"] or None in subject["box"] + end["box"]:
        return None
    axis, sign = grammar()["positions"][predicate]
    offset = sum(subject["box"][axis::2]) - sum(end["box"][axis::2])
    return (
        {"predicate": predicate, "score": subject["score"] * end["score"], "key": None} if offset * sign > 0 else None
    )


def _amount(wanted: Wanted, claims: list[Claim]) -> Claim:
    """The claim that there are as many of these as are wanted: one or more, a count, or none."""
    if not wanted.count:
        best = max(claims, key=_score, default=Claim(0))
        if wanted.negated:
            return Claim(max(1 - best.score, MISSING_THING), f"{wanted} found")
        return best if best.score else Claim(MISSING_THING)
    chances = np.ones(1)
    for claim in claims:
        chances = np.convolve(chances, [1 - claim.score, claim.score])
    fewest, most = wanted.count
    fits = np.array([fewest <= count <= most for count in range(len(chances))]) != wanted.negated
    # Odds against the likeliest other count, so that the score passes one half when the wanted count is the best guess.
    within, outside = chances[fits].max(initial=0), chances[~fits].max(initial=0)
    likely = sorted((claim for claim in claims if claim.score >= LIKELY), key=_score, reverse=True)
    return Claim(
        max(float(within / (within + outside)), MISSING_THING),
        f"{len(likely)} of {' or '.join(wanted.names)}"
        + ": " * bool(likely)
        + ", ".join(claim.text for claim in likely),
        tuple(row for claim in likely for row in claim.objects),
        tuple(fact for claim in likely for fact in claim.facts),
    )


def _score(claim: Claim) -> float:
    return claim.score
