"""The facts at each concept, in both directions, read once and kept."""

import threading
from collections import OrderedDict, defaultdict
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scenestore.features import Floats
from scenestore.reasoning.evidence import Fact
from scenestore.reasoning.grounding import ABOUT_SPELLING, PLAINLY
from scenestore.reasoning.language import Language
from scenestore.reasoning.networks.trails import RELATIONS, step_number
from scenestore.reasoning.offence import DELICATE, OFFENSIVE, Offence
from scenestore.reasoning.reach import WALK, Edge
from scenestore.reasoning.walks.words import content, denies, everyday
from scenestore.reasoning.word_table import find_words
from scenestore.store.connection import Graph
from scenestore.store.facts import with_types
from scenestore.store.sources import fact_types
from scenestore.vocabulary import concept_id, lemmas

# The most facts of one relation and direction at a concept. ConceptNet has 1,100 abilities of a person.
BEAM = 1200
# At about 500 bytes each.
FACTS_KEPT = 300_000
# Keeps a reply of hubs below the local engine's limit of 16 MB.
WORDS_A_READ = 4
IGNORED = [*ABOUT_SPELLING, "DISTINCT_FROM", "SYNONYM"]
BYTE = 127


class Link(NamedTuple):
    """A fact as seen from its ``near`` end."""

    near: str
    relation: str
    far: str
    backwards: bool
    weight: float
    key: str

    @property
    def step(self) -> int:
        return step_number(self.relation, self.backwards)

    @property
    def denies(self) -> bool:
        return self.relation.startswith("NOT_") or denies(self.far.split())

    def fact(self) -> Fact:
        head, tail = (self.far, self.near) if self.backwards else (self.near, self.far)
        return Edge(head, self.relation, tail, self.weight, self.key).fact()


class Around:
    """One concept's links, weightiest first, with a row for each in the arrays."""

    def __init__(self, links: list[Link], vectors: Floats) -> None:
        self.links = links
        self.trusted = [link for link in links if link.weight == 1]
        self.steps = np.array([link.step for link in links], np.intp)
        # The rows of each relation that the reader has no step for.
        self.unusual: dict[str, list[int]] = defaultdict(list)
        for row, link in enumerate(links):
            if link.relation not in RELATIONS:
                self.unusual[link.relation].append(row)
        self.denials = np.array([link.denies for link in links], bool)
        self.weights = np.array([link.weight for link in links], np.float32)
        self._vectors: NDArray[np.int8] = (vectors * BYTE).round().astype(np.int8)
        # How near each far end is to the others of its step: "cooking" is more typical of a kitchen than "hiding".
        members = (self.steps[:, None] == np.unique(self.steps)).astype(np.float32)
        self.rivals = members @ members.sum(axis=0)
        self.typicality = (((members @ (members.T @ vectors)) * vectors).sum(axis=1) - 1) / (self.rivals + 1)

    def cosines(self, vector: Floats) -> Floats:
        return self._vectors.astype(np.float32) @ vector / BYTE


class Neighbours:
    """It serves one state of the facts and words. Threads may share it."""

    def __init__(self, graph: Graph, language: Language, most_kept: float = FACTS_KEPT) -> None:
        self._graph, self.language, self._most = graph, language, most_kept
        self._offence = Offence(language.vocabulary)
        # An object is an instance of its concept too, and an archive has millions.
        types = [name for name in fact_types(graph) if name not in (*IGNORED, "INSTANCE_OF")]
        self._statements = {False: WALK["onward"], True: with_types(WALK["backward"], types)}
        self._kept: OrderedDict[str, Around] = OrderedDict()
        self._count, self._lock = 0, threading.Lock()

    def __call__(self, names: Iterable[str]) -> dict[str, Around]:
        wanted = list(dict.fromkeys(names))
        with self._lock:
            missing = [name for name in wanted if name not in self._kept]
            for start in range(0, len(missing), WORDS_A_READ):
                for name, around in self._read(missing[start : start + WORDS_A_READ]):
                    self._kept[name] = around
                    self._count += len(around.links) + 1
            for name in wanted:
                self._kept.move_to_end(name)
            found = {name: self._kept[name] for name in wanted}
            while self._count > self._most:
                self._count -= len(self._kept.popitem(last=False)[1].links) + 1
            return found

    def around(self, links: list[Link]) -> Around:
        gists = [" ".join(content(link.far)) for link in links]
        return Around(links, self.language.concepts.vectors([*gists, ""])[:-1])

    def marks(self, names: list[str]) -> list[int]:
        """What ``Offence`` finds in each name."""
        return self._offence.marks([find_words(name) for name in names]).tolist()

    def _read(self, names: list[str]) -> Iterator[tuple[str, Around]]:
        forms = {name: self._forms(name) for name in names}
        ids = {concept_id(form) + tag: form for own in forms.values() for form in own for tag in ("", "/n")}
        links = defaultdict[str, list[Link]](list)
        for backwards, statement in self._statements.items():
            for row in self._graph.read(statement, concepts=list(ids), beam=BEAM, ignored=IGNORED):
                near, relation = ids[row["id"]], row["relation"]
                links[near] += [Link(near, relation, far, backwards, *rest) for far, *rest in row["facts"]]
        for name, own in forms.items():
            # Of several sources of one fact, the weightiest stays.
            best: dict[tuple[object, ...], Link] = {}
            for link in sorted((link for form in own for link in links[form]), key=lambda one: (-one.weight, one.key)):
                # What is trusted of a baseball, the ball, is not about the game.
                if link.weight < 1 or link.near == name or link.near not in self.language.vocabulary.words:
                    best.setdefault(link[:4], link)
            yield name, self.around(self._in_sense(name, self._decent(name, list(best.values()))))

    def _forms(self, name: str) -> list[str]:
        vocabulary = self.language.vocabulary
        singular = [lemmas(name)] if vocabulary.find(lemmas(name)) == vocabulary.find(name) else []
        return list(dict.fromkeys([name, *singular, *vocabulary.synonyms(name), everyday(name)]))

    def _decent(self, name: str, links: list[Link]) -> list[Link]:
        """No fact has an offensive word, and only a trusted one has a coarse word or a kind of people at an end."""
        own, *marks = self.marks([name, *(link.far for link in links)])
        return [
            link
            for link, mark in zip(links, marks, strict=True)
            if not (own | mark) & (OFFENSIVE if link.weight == 1 else OFFENSIVE | DELICATE)
        ]

    def _in_sense(self, name: str, links: list[Link]) -> list[Link]:
        """Without the crowd's facts about other senses of a word: a computer's mouse eats no cheese."""
        senses, foreign = self.language.senses, set[Link]()
        for form in self._forms(name) if name in self.language.vocabulary.words else ():
            if senses.usual(form) and (loose := [link for link in links if link.near == form and link.weight < 1]):
                fits = senses.likeness(lemmas(form), [link.far for link in loose])
                leads = fits[:, 1:].max(axis=1) - fits[:, 0]
                foreign.update(link for link, lead in zip(loose, leads, strict=True) if lead > PLAINLY)
        return [link for link in links if link not in foreign]
