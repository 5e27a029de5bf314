"""Which predicates the words between two things stand for, by the ontology and the vocabulary."""

from collections.abc import Sequence

import simplemma

from scenestore.reasoning.ontology import Ontology
from scenestore.reasoning.query import Wanted, by_boxes, grammar
from scenestore.vocabulary import Vocabulary, lemmas

HOLDING = ("holding", "carrying")


class Links:
    def __init__(self, vocabulary: Vocabulary, ontology: Ontology) -> None:
        self._vocabulary, self._ontology = vocabulary, ontology

    def is_a(self, thing: Wanted, *kinds: str) -> bool:
        return any(kind in kinds for name in thing.names for kind in (name, *self._vocabulary.ancestors(name)))

    def is_alive(self, thing: Wanted) -> bool:
        return self.is_a(thing, "person", "animal")

    def is_broad(self, thing: Wanted) -> bool:
        """Whether it is "something" or "a vehicle", whose kinds the knowledge can choose between."""
        words = self._vocabulary.words
        is_group = all(name in words and not words[name].phrase for name in thing.names)
        return is_group and not self.is_a(thing, "person", "body part")

    def predicates(self, words: Sequence[str], passive: bool) -> tuple[tuple[str, ...], list[str]]:
        """The predicates, any of which will do, and the verb if one of them leaves it out."""
        if passive:
            active = " ".join([_gerund(words[0]), *words[1:-1]])
            return (self._ontology.spelling(active) or active,), []
        verb = [] if words[0] in grammar()["prepositions"] else [words[0]]
        if position := _position(words):
            # Whatever is to the left stands, sits or hangs there, so the verb says little.
            return (position,), []
        if known := self._ontology.spelling(" ".join(words)) or self._ontology.spelling(" ".join([*words, "of"])):
            return (known,), []
        typed = " ".join([_gerund(words[0]) if verb and not words[0].endswith("ed") else words[0], *words[1:]])
        # The graph of a photo has no "swimming in", but it has "in".
        tail = self._ontology.spelling(" ".join(words[1:])) if verb else None
        if tail and tail in grammar()["spatial"]:
            known = self._ontology.spelling(f"{words[0]} {tail}")
            return ((known,), []) if known else ((typed, tail), verb)
        return (typed,), []

    def undergone(self, participle: str) -> str | None:
        """Gives "wearing" for "worn"."""
        gerund = _gerund(participle)
        return self._ontology.spelling(gerund) if gerund != participle and not participle.endswith("s") else None

    def knows(self, link: Wanted) -> bool:
        return self.is_position(link) or any(map(self._ontology.spelling, link.predicates))

    def is_position(self, link: Wanted) -> bool:
        return any(word in by_boxes() for word in link.predicates)

    def is_spatial(self, link: Wanted) -> bool:
        """Whether the link says where its subject is, as "on" and "riding" do."""
        implied = (broad for word in link.predicates for broad in (word, *self._ontology.broader(word)))
        return self.is_position(link) or any(word in grammar()["spatial"] for word in implied)

    def fitting(self, subject: Wanted, predicates: Sequence[str], end: Wanted) -> tuple[str, ...]:
        """The predicates that the ontology's domains and ranges allow between two things."""
        allowed = self._ontology.allowed([next(iter(thing.names), "") for thing in (subject, end)], predicates)[0, 1]
        return tuple(word for word, fits in zip(predicates, allowed, strict=True) if fits)

    def possessing(self, owner: Wanted, thing: Wanted, held_too: bool) -> tuple[str, ...]:
        """The ways in which ``owner`` would wear, have or hold ``thing``; none if it would only be nearby."""
        words = grammar()
        ways: tuple[str, ...] = ()
        is_named = any(name in self._vocabulary.words for name in thing.names)
        if any(self.is_a(thing, part) and self.is_a(owner, *wholes) for part, wholes in words["parts"].items()):
            ways = ("has",)
        elif self.is_a(thing, "clothing") and not self.is_a(thing, *words["held_clothing"]):
            ways = ("wearing",) * self.is_alive(owner)
        elif self.is_a(thing, *words["worn_by_animals"]) and self.is_a(owner, "animal"):
            ways = ("wearing",)
        elif held_too and self.is_a(owner, "person") and not self.is_a(thing, *words["never_held"]):
            ways = ("wearing",) * (self.is_a(thing, *words["worn_too"]) or not is_named) + HOLDING
        return self.fitting(owner, [way for way in ways if self._ontology.spelling(way)], thing)


def as_posture(word: str) -> str:
    """Gives "sitting" for "sits"; a word that is no posture stays as it is."""
    return gerund if (gerund := _gerund(word)) in grammar()["postures"] else word


def _position(words: Sequence[str]) -> str | None:
    """Gives "left of" for "standing on the left side of"."""
    said = " ".join(word for word in words if word not in grammar()["position_padding"])
    verb, _, others = said.partition(" ")
    positions = grammar()["position_words"] | grammar()["size_words"]
    # Graphs have "jumping over" and "flying over" as predicates of their own.
    is_posture = as_posture(verb) in grammar()["postures"] and others != "over"
    return positions.get(said) or (positions.get(others) if is_posture else None)


def _gerund(verb: str) -> str:
    """Gives "licking" for "licks" and "licked", which is how graphs spell predicates."""
    if verb.endswith("ing"):
        return verb
    if verb.endswith("ed") and not verb.endswith(("ied", "eed")) and lemmas(verb)[:-1] in verb[:-2]:
        return verb[:-2] + "ing"
    lemma = lemmas(verb)
    forms = (lemma.removesuffix("ie") + "y" * lemma.endswith("ie"), lemma.removesuffix("e"), lemma + lemma[-1:])
    return next((form + "ing" for form in forms if simplemma.is_known(form + "ing", lang="en")), verb)
