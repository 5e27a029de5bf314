"""Prunes and completes relations with an ontology's axioms (after Amodeo et al. 2022, OG-SGG)."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence, Set
from functools import lru_cache, partial
from itertools import count
from math import prod
from pathlib import Path
from typing import Any, NamedTuple, Self

import numpy as np

from scenestore.reasoning.owl import Axioms, Class, Role, read_owl
from scenestore.scene import Entailment, Relation, Scene
from scenestore.vocabulary import DATA, Vocabulary, lemmas, plain, shipped, split_words, stems

# Subject, predicate as the ontology spells it, object.
Fact = tuple[int, str, int]

_FILLERS = {"be", "a", "an", "the"}
_CACHED_WORDS = 20_000


class _Profile(NamedTuple):
    """What a name can take part in. Limits go by their place in the list of axioms."""

    never_subject: Set[str] = frozenset()
    never_object: Set[str] = frozenset()
    limited_by: Set[int] = frozenset()
    counted_by: Set[int] = frozenset()


@lru_cache(maxsize=_CACHED_WORDS)
def _stems(text: str) -> str:
    return stems(" ".join(word for word in lemmas(text).split() if word not in _FILLERS))


def _joined(text: str) -> str:
    """Ontologies write "ArmChair" and "walkingframe"."""
    return "".join(split_words(text))


def _contains(kind: Class, classes: Set[str], assumed: Set[str]) -> bool:
    """Whether a member of ``classes`` is in ``kind``. Complements are judged on ``assumed``."""
    if isinstance(kind, str):
        return kind in classes
    if kind.needs == "none":
        return not any(_contains(member, assumed, assumed) for member in kind.members)
    return (any if kind.needs == "any" else all)(_contains(member, classes, assumed) for member in kind.members)


class Ontology:
    """The predicates that scenes are written in, and the axioms that they obey."""

    def __init__(self, axioms: Axioms, vocabulary: Vocabulary) -> None:
        self.predicates = tuple(name for name in axioms.spellings if name not in axioms.hidden)
        self.unsupported = tuple(axioms.unsupported)
        self._axioms = axioms
        self._vocabulary = vocabulary
        self._profile = lru_cache(maxsize=_CACHED_WORDS)(self._find_profile)

        # Labels come last, so that they win over another predicate's altLabel.
        spellings = [(text, name) for name in self.predicates for text in axioms.spellings[name]]
        self._exact = dict(spellings + [(name, name) for name in self.predicates])
        self._stemmed = {_stems(text): name for text, name in sorted(self._exact.items(), key=lambda x: x[0] == x[1])}
        self._stemmed.pop("", None)

        self._classes: dict[str, set[str]] = defaultdict(set)
        for name, texts in axioms.classes.items():
            for text in texts:
                for spelling in (text, vocabulary.find(text) or text):
                    self._classes[_joined(spelling)].add(name)

        self._steps: dict[str, list[tuple[str, bool, str]]] = {name: [] for name in axioms.spellings}
        for narrow, broad, rule in dict.fromkeys(axioms.implications):
            self._steps[narrow.name].append((broad.name, narrow.backwards != broad.backwards, rule))
        self._implied = {name: self._find_implied(name) for name in axioms.spellings}
        self._disjoint: dict[str, list[tuple[str, bool]]] = {name: [] for name in axioms.spellings}
        for one, other in axioms.disjoint:
            for first, second in {(one.name, other.name), (other.name, one.name)}:
                self._disjoint[first].append((second, one.backwards != other.backwards))
        self._limits: dict[str, list[tuple[int, bool]]] = {name: [] for name in axioms.spellings}
        for number, limit in enumerate(axioms.limits):
            self._limits[limit.role.name].append((number, limit.role.backwards))

    @classmethod
    def load(cls, path: Path | None = None, vocabulary: Vocabulary | None = None) -> Self:
        """An ontology in RDF/XML or Turtle; by default the shipped one, with the shipped vocabulary."""
        return cls(read_owl(path or DATA / "ontology.ttl"), vocabulary or shipped())

    def spelling(self, text: str) -> str | None:
        """The predicate that a text stands for: "hold", "holds" and "is holding" give "holding"."""
        return self._exact.get(text) or self._exact.get(plain(text)) or self._stemmed.get(_stems(text))

    def spellings(self, predicate: str) -> tuple[str, ...]:
        """A predicate's label, then its other spellings."""
        return self._axioms.spellings.get(self.spelling(predicate) or "", ())

    def inverse(self, predicate: str) -> str | None:
        """The predicate that says the same from the other end; a symmetric one is its own."""
        name = self.spelling(predicate) or ""
        for other, backwards in sorted(self._implied.get(name, ()), key=lambda role: role.name != name):
            if backwards and other in self.predicates and Role(name, True) in self._implied[other]:
                return other
        return None

    def broader(self, predicate: str) -> tuple[str, ...]:
        """Every other predicate that is true of a pair whenever this one is, nearest first."""
        implied = self._implied.get(self.spelling(predicate) or "", [])[1:]
        return tuple(name for name, backwards in implied if not backwards and name in self.predicates)

    def narrower(self, predicate: str) -> tuple[str, ...]:
        name = self.spelling(predicate)
        return tuple(other for other in self.predicates if name in self.broader(other))

    def steps(self) -> dict[str, Any]:
        """The axioms that complete a scene, as parameters of the store's rules. Hidden properties are stepped over."""
        inverses: dict[str, list[str]] = defaultdict(list)
        broader: dict[str, list[str]] = defaultdict(list)
        symmetric = []
        for name in self.predicates:
            found = [Role(name)]
            for role in found:
                if role == found[0] or role.name in self._axioms.hidden:
                    further = (Role(broad, role.backwards != flips) for broad, flips, _ in self._steps[role.name])
                    found += [step for step in dict.fromkeys(further) if step not in found]
            for other, backwards in found[1:]:
                if other == name:
                    symmetric.append(name)
                elif other in self.predicates:
                    (inverses if backwards else broader)[name].append(other)
        transitive = [name for name in self.predicates if name in self._axioms.transitive]
        return {"inverses": dict(inverses), "broader": dict(broader), "symmetric": symmetric, "transitive": transitive}

    def allowed(self, names: Sequence[str], predicates: Sequence[str]) -> np.ndarray:
        """Booleans [subject, object, predicate], by domain and range alone."""
        spelled = [self.spelling(text) for text in predicates]
        profiles = [self._profile(name) for name in names]
        shape = (len(names), len(spelled))
        subjects = np.array([[name not in one.never_subject for name in spelled] for one in profiles], dtype=bool)
        objects = np.array([[name not in one.never_object for name in spelled] for one in profiles], dtype=bool)
        return subjects.reshape(shape)[:, None] & objects.reshape(shape)[None]

    def select(
        self,
        names: Sequence[str],
        candidates: Iterable[Relation],
        given: Iterable[Relation] = (),
        *,
        drop_entailed: bool = False,
    ) -> list[Relation]:
        """The candidates, best first, that break no axiom together with ``given`` and the better ones.

        A candidate stands or falls with all that it entails. ``given`` is believed, and not returned.
        """
        facts = _Facts(self, names)
        for relation in given:
            facts.add(self._fact(relation))
        kept = []
        for candidate in sorted(candidates, key=lambda relation: -relation.score):
            fact = self._fact(candidate)
            if not (drop_entailed and fact in facts.known) and facts.add_if_consistent(fact):
                kept.append(candidate)
        return kept

    def complete(self, relations: Iterable[Relation]) -> list[Entailment]:
        """What follows and is not yet said, premises first. A score is the product of the best premises'."""
        present = {self._fact(relation): relation for relation in sorted(relations, key=lambda one: one.score)}
        order = count()
        queue: list[tuple[float, int, Fact, str, tuple[Relation, ...]]]
        queue = sorted((-relation.score, next(order), fact, "", (relation,)) for fact, relation in present.items())
        facts = _Facts(self, ())
        support: dict[Fact, tuple[Relation, ...]] = {}
        entailments = []
        while queue:
            negated_score, _, fact, rule, premises = heapq.heappop(queue)
            if fact in facts.known:
                continue
            if rule and fact[1] not in self._axioms.hidden:
                entailments.append(Entailment(Relation(*fact, -negated_score, "inferred"), rule, premises))
                premises = (entailments[-1].relation,)
            support[fact] = premises
            for consequence, rule, used in facts.insert(fact):
                if consequence not in present and consequence[0] != consequence[2]:
                    premises = tuple(premise for one in used for premise in support[one])
                    score = prod(premise.score for premise in premises)
                    heapq.heappush(queue, (-score, next(order), consequence, rule, premises))
        return entailments

    def violations(self, scene: Scene) -> list[str]:
        """A sentence for each relation, stated or entailed, that breaks an axiom."""
        facts = _Facts(self, [thing.name for thing in scene.objects])
        for relation in scene.relations:
            facts.add(self._fact(relation))
        return [
            f"{facts.names[fact[0]]} {fact[0]} {fact[1]} {facts.names[fact[2]]} {fact[2]}: {reason}"
            for fact in sorted(facts.known)
            if (reason := facts.conflict(fact))
        ]

    def prepare(self, scene: Scene) -> Scene:
        """A scene to train on: only this ontology's predicates, within domain and range, with what they entail."""
        profiles = [self._profile(thing.name) for thing in scene.objects]
        kept: dict[Fact, Relation] = {}
        for relation in scene.relations:
            subject, name, target = fact = self._fact(relation)
            fits = name not in profiles[subject].never_subject and name not in profiles[target].never_object
            if name in self._exact and fits:
                kept.setdefault(fact, relation._replace(predicate=name))
        entailed = [entailment.relation for entailment in self.complete(kept.values())]
        return scene.model_copy(update={"relations": (*kept.values(), *entailed)})

    def _fact(self, relation: Relation) -> Fact:
        # The mark keeps an unknown predicate apart from a hidden property of the same name.
        name = self.spelling(relation.predicate) or f"?{plain(relation.predicate)}"
        return relation.subject, name, relation.object

    def _find_implied(self, name: str) -> list[Role]:
        found = [Role(name)]
        for role in found:
            for broad, flips, _ in self._steps[role.name]:
                if (step := Role(broad, role.backwards != flips)) not in found:
                    found.append(step)
        return found

    def _find_profile(self, name: str) -> _Profile:
        limits = list(enumerate(self._axioms.limits))
        classes = self._find_classes(name)
        is_in = partial(_contains, classes=classes or set(), assumed=classes or set())
        barred = {role for role, kind in self._axioms.domains if classes is not None and not is_in(kind)}
        reversed_barred = {role.reverse() for role in barred}
        return _Profile(
            {name for name, roles in self._implied.items() if not barred.isdisjoint(roles)},
            {name for name, roles in self._implied.items() if not reversed_barred.isdisjoint(roles)},
            {number for number, limit in limits if is_in(limit.holder)},
            {number for number, limit in limits if is_in(limit.counted)},
        )

    def _find_classes(self, name: str) -> set[str] | None:
        """None if nothing says what kind of thing the name is."""
        words = [self._vocabulary.find(name) or name]
        named: set[str] = set()
        for text in words:
            word = self._vocabulary.words.get(text)
            spellings = [text, *word.synonyms] if word else [text, lemmas(text), text.removesuffix("s")]
            matched = {kind for spelling in spellings for kind in self._classes.get(_joined(spelling), ())}
            named |= matched
            # Where the ontology places a word itself, the vocabulary's opinion does not count.
            if word and matched.isdisjoint(self._axioms.placed):
                words += [parent for parent in word.parents if parent not in words]
        if not named and len(words) == 1:
            return None
        # Each round judges complements on the last one's result, and so settles one more level of them.
        assumed: set[str] = named
        for _ in range(len(self._axioms.classes) + 1):
            classes = set(named)
            inclusions = self._axioms.inclusions
            while new := {broad for kind, broad in inclusions if _contains(kind, classes, assumed)} - classes:
                classes |= new
            if classes == assumed:
                break
            assumed = classes
        return assumed


class _Facts:
    """The facts of one scene, indexed for finding consequences and conflicts."""

    def __init__(self, ontology: Ontology, names: Sequence[str]) -> None:
        self.names = names
        self.known: set[Fact] = set()
        self._ontology = ontology
        self._profiles = [ontology._profile(name) for name in names]
        self._objects: dict[tuple[int, str], set[int]] = defaultdict(set)
        self._subjects: dict[tuple[int, str], set[int]] = defaultdict(set)

    def insert(self, fact: Fact) -> Iterator[tuple[Fact, str, tuple[Fact, ...]]]:
        """Store one fact, and yield what follows in one step, with the rule and the premises."""
        subject, name, target = fact
        self.known.add(fact)
        self._objects[subject, name].add(target)
        self._subjects[target, name].add(subject)
        for broad, flips, rule in self._ontology._steps.get(name, ()):
            yield ((target, broad, subject) if flips else (subject, broad, target)), rule, (fact,)
        if name in self._ontology._axioms.transitive:
            for first in self._subjects[subject, name] - self._subjects[target, name]:
                yield (first, name, target), "transitive", ((first, name, subject), fact)
            for last in self._objects[target, name] - self._objects[subject, name]:
                yield (subject, name, last), "transitive", (fact, (target, name, last))

    def add(self, fact: Fact) -> None:
        pending = [fact]
        for fact in pending:
            if fact not in self.known:
                pending += [step[0] for step in self.insert(fact)]

    def add_if_consistent(self, fact: Fact) -> bool:
        if fact in self.known:
            return not self.conflict(fact)
        pending = [fact]
        added: list[Fact] = []
        for fact in pending:
            if fact in self.known:
                continue
            if self.conflict(fact):
                for subject, name, target in added:
                    self.known.remove((subject, name, target))
                    self._objects[subject, name].remove(target)
                    self._subjects[target, name].remove(subject)
                return False
            added.append(fact)
            for step in self.insert(fact):
                pending.append(step[0])
        return True

    def conflict(self, fact: Fact) -> str | None:
        """Why the fact cannot be true beside those known."""
        subject, name, target = fact
        ontology, profiles = self._ontology, self._profiles
        if name not in ontology._steps:
            return None
        if name in profiles[subject].never_subject:
            return f"{self.names[subject]} is outside the domain of '{name}'"
        if name in profiles[target].never_object:
            return f"{self.names[target]} is outside the range of '{name}'"
        if subject == target and name in ontology._axioms.irreflexive:
            return f"'{name}' is irreflexive"
        for other, flips in ontology._disjoint[name]:
            rival = (target, other, subject) if flips else (subject, other, target)
            if rival in self.known or rival == fact:
                return f"'{name}' is asymmetric" if other == name and flips else f"'{name}' is disjoint with '{other}'"
        for number, backwards in ontology._limits[name]:
            holder, counted, index = (
                (target, subject, self._subjects) if backwards else (subject, target, self._objects)
            )
            if number in profiles[holder].limited_by and number in profiles[counted].counted_by:
                for taken in index[holder, name]:
                    if taken != counted and number in profiles[taken].counted_by:
                        end = "subject" if backwards else "object"
                        return f"'{name}' allows one such {end}, and {self.names[taken]} {taken} is another"
        return None
