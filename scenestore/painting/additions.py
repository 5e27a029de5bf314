"""Enrichment of a graph that is to be drawn: the place that its things belong in, and what such a scene usually has."""

from collections import defaultdict
from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

import numpy as np

from scenestore.cypher import statements
from scenestore.painting.geometry import is_kind, table
from scenestore.painting.layout import Addition, Layout
from scenestore.reasoning.enrichment import PLAUSIBLE
from scenestore.reasoning.networks.arrays import Arrays
from scenestore.reasoning.parsing.links import HOLDING
from scenestore.scene import LIKELY, Label, Relation, Scene, SceneObject
from scenestore.store.connection import Graph
from scenestore.store.schema import state
from scenestore.vocabulary import DATA, Vocabulary, concept_id, shipped

WALK = statements("walk")
MOST_ADDED = 3
# The mean, over the scene's things and its place, of the chance that each brings the added thing with it.
USUAL = 0.17
# The chance that a photo of a place shows what the knowledge says that it has.
HAS = 0.6
FACTS_A_WORD = 20


class _Fact(NamedTuple):
    tail: str
    key: str


class _Vote(NamedTuple):
    chance: float
    reason: str
    facts: tuple[str, ...] = ()


class Additions:
    """It reads the counts that the ``context`` network searches, which needs no torch."""

    def __init__(
        self, graph: Graph, vocabulary: Vocabulary, context: Path | None, usual: Mapping[str, Mapping[str, str]]
    ) -> None:
        self._graph, self._vocabulary, self._usual = graph, vocabulary, usual
        self._places = set(shipped("depictions").kinds("place")[1:])
        self._facts = lru_cache(maxsize=4096)(self._read_facts)
        counted = Arrays(context or DATA / "context.safetensors", "context")
        words, pairs = counted.settings["words"], counted.weights["pairs"].astype(int).tolist()
        self._company: dict[str, dict[str, float]] = defaultdict(dict)
        for (first, second), chance in zip(pairs, counted.weights["strengths"][:, 0].tolist(), strict=True):
            self._company[words[first]][words[second]] = chance

    def __call__(self, layout: Layout, seed: int, max_objects: int) -> Layout:
        scene, vocabulary, stamp = layout.scene, self._vocabulary, state(self._graph)["facts"]
        names = list(dict.fromkeys(thing.name for thing in scene.objects))
        voters = [name for name in names if not is_kind(name, table()["carried"], vocabulary)]
        places = [name for name in (*(label.name for label in scene.depicts), *names) if name in self._places]
        added = [] if places else self._place(voters, layout.without, seed, stamp)
        depicts = scene.depicts + tuple(Label(name=one.name, score=LIKELY, origin="inferred") for one in added)
        scene, places = scene.model_copy(update={"depicts": depicts}), places + [one.name for one in added]

        voters = list(dict.fromkeys([*voters, *places]))
        votes = self._votes(voters, stamp)
        chances = {name: sum(vote.chance for vote in own.values()) / len(voters) for name, own in votes.items()}
        most = min(max_objects, len(scene.objects) + MOST_ADDED)
        for name in sorted(chances, key=lambda name: (-chances[name], name)):
            if chances[name] >= USUAL and len(scene.objects) < most and self._is_news(name, [*names, *layout.without]):
                best = max(votes[name].values())
                added.append(Addition(name, "thing", best.reason, best.facts))
                scene = self._with(scene, name, chances[name])
                names.append(name)
        return replace(layout, scene=scene, added=tuple(added))

    def _read_facts(self, name: str, stamp: int) -> dict[str, list[_Fact]]:
        rows = self._graph.read(WALK["traits"], concepts=[concept_id(name)], beam=FACTS_A_WORD)
        return {
            row["relation"]: [_Fact(tail, key) for tail, weight, key in row["facts"] if weight >= PLAUSIBLE]
            for row in rows
        }

    def _place(self, voters: list[str], without: Iterable[str], seed: int, stamp: int) -> list[Addition]:
        """The place that most of the things belong in. The seed chooses between equals."""
        votes: dict[str, dict[str, str]] = defaultdict(dict)
        for name in voters:
            for place, key in self._facts(name, stamp).get("AT_LOCATION", []):
                if place in self._places and not is_kind(place, without, self._vocabulary):
                    votes[place][name] = key
        if not votes:
            return []
        most = max(map(len, votes.values()))
        equals = sorted(place for place, own in votes.items() if len(own) == most)
        own = votes[place := equals[np.random.default_rng(seed).integers(len(equals))]]
        return [Addition(place, "place", f"a usual place for: {', '.join(own)}", tuple(own.values()))]

    def _votes(self, voters: list[str], stamp: int) -> dict[str, dict[str, _Vote]]:
        votes: dict[str, dict[str, _Vote]] = defaultdict(dict)
        for voter in voters:
            for name, chance in self._company.get(voter, {}).items():
                votes[name][voter] = _Vote(chance, f"in {chance:.0%} of the labelled scenes with: {voter}")
            for tail, key in self._facts(voter, stamp).get("HAS_A", []) if voter in self._places else []:
                votes[self._vocabulary.find(tail) or tail][voter] = _Vote(HAS, f"usual in: {voter}", (key,))
        return votes

    def _is_news(self, name: str, taken: list[str]) -> bool:
        """Whether it may be added, and is no part of, nor a narrower or broader word for, one of ``taken``."""
        vocabulary = self._vocabulary
        is_drawable = name in vocabulary.words and bool(vocabulary.words[name].phrase)
        is_drawable &= name not in table()["too_broad"]
        is_implied = any(
            is_kind(other, [name], vocabulary) or self._usual.get(name, {}).get(other) == "part of" for other in taken
        )
        return is_drawable and not is_implied and not is_kind(name, [*table()["never_added"], *taken], vocabulary)

    def _with(self, scene: Scene, name: str, chance: float) -> Scene:
        """The thing is related as it usually is to one of the others. What has its place already stays there."""
        new, placed = len(scene.objects), {relation.subject for relation in scene.relations}
        placed |= {one.object for one in scene.relations if one.predicate in (*HOLDING, *table()["personal"])}
        others = [(at, thing.name) for at, thing in enumerate(scene.objects) if thing.origin != "inferred"]
        ways = [(at, self._usual.get(other, {}).get(name), new) for at, other in others if at not in placed]
        ways += [(new, self._usual.get(name, {}).get(other), at) for at, other in others]
        relations = [Relation(one, way, other, chance, "inferred") for one, way, other in ways if way][:1]
        thing = SceneObject(name=name, box=None, score=round(chance, 3), origin="inferred")
        return scene.model_copy(
            update={"objects": (*scene.objects, thing), "relations": (*scene.relations, *relations)}
        )
