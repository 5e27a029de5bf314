"""Finds the concepts that stand for each object, in the sense that its scene means.

In CSKG one word is many nodes. A plain node (``/c/en/mouse``, ``/c/en/mice``, ``/c/en/mouse/n``) mixes the facts of
all senses, and a tagged one (``/c/en/mouse/n/wn/animal``, ``wn:mouse.n.04``) has those of one.
"""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, field

import numpy as np

from scenestore.cypher import statements
from scenestore.features import Floats
from scenestore.reasoning.senses import Senses, homonyms
from scenestore.scene import LIKELY
from scenestore.store.connection import Run
from scenestore.store.inferences import ENRICH
from scenestore.store.knowledge import OWN_SOURCES, ensure_concepts
from scenestore.store.rows import Row
from scenestore.store.rules import Conclusion
from scenestore.vocabulary import Vocabulary, concept_id, lemmas

GROUNDING = statements("grounding")
RULE, MEANS = "grounding", "means"
# These say nothing of what a thing is.
ABOUT_SPELLING = ["FORM_OF", "DERIVED_FROM", "ETYMOLOGICALLY_RELATED_TO", "ETYMOLOGICALLY_DERIVED_FROM", "ANTONYM"]
# A tagged sense must have this cosine with what is known of the object, and be this near to the best one.
FITS, NEARLY_AS_WELL = 0.25, 0.03
# How much the rest of the scene counts beside a word's known kinds.
SCENE_SHARE = 0.3
# By how much a fact must be nearer to one sense than to another to be plainly about it.
PLAINLY = 0.05


@dataclass
class Nodes:
    """What the graph has for one label."""

    plain: list[str]
    tagged: list[str] = field(default_factory=list)
    # For each tagged node, the mean vector of its tag and of what its facts name: [tagged, width].
    gists: Floats = field(default_factory=lambda: np.empty(0, np.float32))
    # For each sense of a homonym, the keys of the facts and the tagged nodes that are about another.
    foreign: dict[str, set[str]] = field(default_factory=dict)


class Grounder:
    """It remembers what it has read, so it serves one state of the knowledge."""

    def __init__(self, vocabulary: Vocabulary, senses: Senses) -> None:
        self._vocabulary, self._senses = vocabulary, senses
        self._nodes: dict[str, Nodes] = {}

    def __call__(self, run: Run, images: list[str]) -> tuple[list[Conclusion], dict[str, set[str]]]:
        """What each likely object means; and for each photo, the keys of the facts about other senses of its words."""
        scenes = defaultdict(list)
        for image, *thing in run(ENRICH["objects"], images=images, least=LIKELY)[0]["objects"]:
            scenes[image].append(thing)
        if new := {label for things in scenes.values() for _, label, *_ in things} - self._nodes.keys():
            self._nodes |= self._find(run, sorted(new))
        conclusions = []
        foreign: dict[str, set[str]] = defaultdict(set)
        for image, things in scenes.items():
            labels = sorted({label for _, label, *_ in things})
            meanings = {}
            for id, label, score, origin in things:
                if label not in meanings:
                    # A detector was shown the usual sense, and a label of the user's may mean any.
                    other = self._senses.other(label, labels) if origin == "imported" else None
                    meanings[label] = self._meanings(run, label, other, labels)
                    foreign[image] |= self._nodes[label].foreign.get(other or self._senses.usual(label) or "", set())
                conclusions += [
                    Conclusion(image, id, relation, concept, score, RULE, [f"{id}/instance"])
                    for relation, concept in meanings[label]
                ]
        return conclusions, foreign

    def _meanings(self, run: Run, label: str, other: str | None, beside: list[str]) -> list[tuple[str, str]]:
        nodes, kind = self._nodes[label], other or self._senses.usual(label)
        found = [(MEANS, id) for id in nodes.plain]
        if kind and (other or label not in self._vocabulary.words):
            ensure_concepts(run, [kind])
            found.append(("is a", concept_id(kind)))
        if places := [place for place, id in enumerate(nodes.tagged) if id not in nodes.foreign.get(kind or "", ())]:
            known = homonyms()[lemmas(label)][kind] if kind else list(self._vocabulary.ancestors(label)[:-1])
            others = [name for name in beside if name != label]
            wanted = self._gist(known) + SCENE_SHARE * self._gist(others)
            fits = nodes.gists[places] @ wanted / (np.linalg.norm(wanted) or 1)
            # With nothing known, a word's only sense is taken, and none of several.
            least = max(fits.max() - NEARLY_AS_WELL, FITS if known or len(places) > 1 else -1)
            found += [(MEANS, nodes.tagged[place]) for place, fit in zip(places, fits, strict=True) if fit >= least]
        return found

    def _gist(self, texts: Sequence[str]) -> Floats:
        total = self._senses.vectors(texts or [""]).sum(axis=0) * bool(texts)
        return total / (np.linalg.norm(total) or 1)

    def _find(self, run: Run, labels: list[str]) -> dict[str, Nodes]:
        listed = defaultdict(list)
        for row in run(GROUNDING["forms"], ids=list(map(concept_id, labels))):
            listed[row["id"]].append(row["name"])
        forms = {label: self._forms(label, listed[concept_id(label)]) for label in labels}
        ids = {label: [concept_id(form) + tag for form in forms[label] for tag in ("", "/n")] for label in labels}
        present = {row["id"] for row in run(GROUNDING["concepts"], ids=[id for some in ids.values() for id in some])}
        found = {}
        for label in labels:
            nodes = found[label] = Nodes([id for id in ids[label] if id in present or id == concept_id(label)])
            for word in dict.fromkeys(map(concept_id, [label, lemmas(label), *self._vocabulary.synonyms(label)])):
                for prefix in (f"{word}/n/", f"wn:{word.removeprefix('/c/en/')}.n."):
                    nodes.tagged += sorted(row["id"] for row in run(GROUNDING["tagged"], prefix=prefix))
            is_homonym = lemmas(label) in homonyms()
            if nodes.tagged or is_homonym:
                facts = run(GROUNDING["facts"], ids=nodes.tagged + nodes.plain * is_homonym, ignored=ABOUT_SPELLING)
                self._read_senses(label, nodes, facts)
        return found

    def _forms(self, label: str, listed: list[str]) -> list[str]:
        """The label, singular and plural. A one-word synonym is left out, since "bat" is no baseball bat alone."""
        vocabulary = self._vocabulary
        guesses = [lemmas(label), f"{label}s", f"{label}es", f"{label[:-1]}ies", *listed]
        inflected = [
            form
            for form in guesses
            # "Glasses" are not more than one glass, and "watching" is no watch.
            if lemmas(form) == lemmas(label) and vocabulary.find(form) == vocabulary.find(label)
        ]
        return list(
            dict.fromkeys([label, *sorted(inflected), *(one for one in self._vocabulary.synonyms(label) if " " in one)])
        )

    def _read_senses(self, label: str, nodes: Nodes, facts: list[Row]) -> None:
        named = {id: id.partition("/n/")[2].split("/")[1:2] for id in nodes.tagged}
        for fact in facts:
            if fact["id"] in named and fact["tail"] != label:
                named[fact["id"]].append(fact["tail"])
        if nodes.tagged:
            nodes.gists = np.stack([self._gist(sorted(texts)) for texts in named.values()])
        if not (senses := homonyms().get(word := lemmas(label))):
            return
        mixed = [fact for fact in facts if fact["id"] not in named]
        likeness = self._senses.likeness(word, [fact["tail"] for fact in mixed] or [""])[: len(mixed)]
        cues = np.stack([self._gist(texts) for texts in senses.values()])
        for place, kind in enumerate(senses):
            leads = likeness[:, place] - np.delete(likeness, place, axis=1).max(axis=1)
            nodes.foreign[kind] = {
                *(fact["key"] for fact, lead in zip(mixed, leads, strict=True) if not _is_about(fact, place, lead)),
                *(id for id, gist in zip(nodes.tagged, nodes.gists, strict=False) if (cues @ gist).argmax() != place),
            }


def _is_about(fact: Row, sense: int, lead: float) -> bool:
    """The package's own facts are about the first sense, and a trusted one is unless it is plainly about another."""
    if fact["source"] in OWN_SOURCES:
        return sense == 0
    return lead > (-PLAINLY if sense == 0 and fact["weight"] == 1 else PLAINLY)
