"""Answers a question that names nothing visible. Knowledge proposes situations, and the pixels decide."""

from dataclasses import dataclass

import numpy as np

from scenestore.features import Floats
from scenestore.reasoning.evidence import Fact
from scenestore.reasoning.matching import SEARCH, chain
from scenestore.store.connection import Graph
from scenestore.vocabulary import concept_id, lemmas

# A situation must fit a photo about this well, as a cosine, and better than its look-alikes do.
# These are first settings, like those for descriptions in ``search``; they are not fitted.
FIT, FIT_SHARPNESS = 0.105, 110
LEAD, LEAD_SHARPNESS = 0.0, 150
# What is left of a cause that works through another.
INDIRECT = 0.8


@dataclass(frozen=True)
class Situation:
    name: str
    goal: str
    harmless: list[str]
    needed: list[str]
    facts: tuple[Fact, ...]


def situation_prompt(name: str) -> str:
    return f"a photo of {name}."


def find_situations(graph: Graph, phrases: list[str]) -> list[Situation]:
    """The situations that lead to the first of ``phrases`` that has any, each by its shortest path."""
    concepts = [concept_id(form) for phrase in phrases if phrase for form in (phrase, lemmas(phrase))]
    rows = graph.read(SEARCH["situations"], concepts=list(dict.fromkeys(concepts)))
    asked = min((row["asked"] for row in rows), key=concepts.index, default=None)
    found: dict[str, Situation] = {}
    for row in sorted(rows, key=lambda row: (len(row["keys"]), row["keys"])):
        if row["asked"] == asked:
            goal, *_, name = row["names"]
            facts = chain(row["names"], "causes", row["keys"])
            found.setdefault(name, Situation(name, goal, sorted(row["harmless"]), sorted(row["needed"]), facts))
    return list(found.values())


def prompts(situations: list[Situation]) -> list[str]:
    names = (name for situation in situations for name in (situation.name, *situation.harmless))
    return list(dict.fromkeys(map(situation_prompt, names)))


def chances(situations: list[Situation], similarities: Floats) -> Floats:
    """``[photos, situations]``, from each photo's cosines with the situations' ``prompts``."""
    column = {prompt: index for index, prompt in enumerate(prompts(situations))}
    found = []
    for situation in situations:
        own = similarities[:, column[situation_prompt(situation.name)]]
        rival = similarities[:, [column[situation_prompt(name)] for name in situation.harmless]].max(axis=1)
        chance = sigmoid(FIT_SHARPNESS * (own - FIT)) * sigmoid(LEAD_SHARPNESS * (own - rival - LEAD))
        found.append(chance * INDIRECT ** (len(situation.facts) - 1))
    return np.stack(found, axis=1)


def sigmoid(logits: Floats) -> Floats:
    return 1 / (1 + np.exp(-logits.clip(-50, 50)))
