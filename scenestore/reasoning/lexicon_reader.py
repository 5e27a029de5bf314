"""Reads a search into a typed ``Query``, by the words that the vocabulary, ontology and grammar know."""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from scenestore.reasoning.ontology import Ontology
from scenestore.reasoning.query import Query, Wanted, grammar
from scenestore.vocabulary import Vocabulary, attribute_spellings, plain, shipped

LONGEST_PHRASE = 4
# How a thing can be "with" another.
POSSESSING = ("wearing", "holding", "carrying")


@dataclass
class LexiconQuery(Query):
    # Every word that is neither a filler nor about people, in order: "catch fire" in "could anyone catch fire?".
    topic: list[str] = field(default_factory=list)
    # Whether it asks for "something".
    unnamed: bool = False


class Reader:
    def __init__(self, vocabulary: Vocabulary, ontology: Ontology) -> None:
        self._vocabulary, self._ontology = vocabulary, ontology

    def __call__(self, text: str) -> LexiconQuery:
        query = LexiconQuery(text)
        tokens = list(self._tokens(re.findall(r"\w+|,", plain(text))))
        query.topic = [word for kind, value, said in tokens if value != "person" for word in said.split()]
        query.topic = [word for word in query.topic if word not in grammar()["fillers"] + grammar()["unnamed"]]
        coming = Wanted([])
        last: Wanted | None = None
        subject: Wanted | None = None
        bounds, alternative, without = (0, 0), False, False
        for place, (kind, value, said) in enumerate(tokens):
            following = next((kind for kind, *_ in tokens[place + 1 :] if kind != "fillers"), None)
            if kind == "thing" and alternative and last and not coming.attributes:
                last.names.append(value)
            elif kind == "thing":
                coming.names = [value]
                if without and subject:
                    coming.predicates = self._possessing(subject, value)
                if subject and coming.predicates:
                    # A position is that of the nearest thing: "a cup on a table left of a door".
                    is_position = coming.predicates[0] in grammar()["positions"]
                    (last if is_position and last and not last.negated else subject).links.append(coming)
                else:
                    query.things.append(coming)
                    subject = subject if coming.negated else coming
                last, coming = coming, Wanted([])
            elif kind == "predicate" and subject and following not in (None, "rest", "depiction", "joints"):
                coming.predicates = self._loosely(value)
            elif kind == "attribute" and not (coming.negated and following != "thing"):
                (last if last and following not in ("thing", "attribute") else coming).attributes.append(value)
            elif kind == "number" and following in ("thing", "attribute"):
                coming.count = (max(value + bounds[0], 0), value + bounds[1])
            elif kind == "depiction" and not coming.negated:
                query.depicts.append(value)
            elif kind in ("without", "negations"):
                coming.negated = True
            elif kind == "nobody":
                query.things.append(last := Wanted(["person"], negated=True))
            elif kind == "unnamed":
                query.unnamed = True
            elif kind not in ("fillers", "joints", "alternatives", "bounds"):
                query.rest += [word for word in said.split() if word not in grammar()["fillers"]]
            if kind != "fillers":
                bounds = value if kind == "bounds" else (0, 0)
                without = kind == "without" or (without and kind == "attribute")
                alternative = kind == "alternatives"
        query.rest += [*coming.attributes, *["not"] * coming.negated]
        return query

    def _tokens(self, words: list[str]) -> Iterator[tuple[str, Any, str]]:
        """The kind, meaning and spelling of each longest known phrase."""
        start, after_thing = 0, False
        while start < len(words):
            for end in range(min(start + LONGEST_PHRASE, len(words)), start, -1):
                said = " ".join(words[start:end])
                before_thing = bool(words[end:] and self._vocabulary.find(words[end]))
                if meaning := self._meaning(said, after_thing, before_thing):
                    break
            kind, value = meaning or ("rest", said)
            yield kind, value, said
            start, after_thing = end, kind == "thing" or (after_thing and kind in ("fillers", "negations"))

    def _meaning(self, said: str, after_thing: bool, before_thing: bool) -> tuple[str, Any] | None:
        words = grammar()
        if said in words["bounds"]:
            return "bounds", words["bounds"][said]
        if (position := said.removeprefix("to the ").removeprefix("on the ")) in words["positions"]:
            return "predicate", position
        for kind in ("without", "negations", "nobody", "joints", "alternatives", "unnamed"):
            if said in words[kind]:
                return kind, said
        if "," in said:
            return None
        if said in words["numbers"] or (said.isdecimal() and len(said) < 4):
            return "number", int(said) if said.isdecimal() else words["numbers"].index(said)
        if said == "who" and after_thing:
            return "fillers", said
        thing = "person" if said in words["people"] else self._vocabulary.find(said)
        if said in attribute_spellings() and (before_thing or not thing):
            return "attribute", attribute_spellings()[said]
        predicate = self._ontology.spelling(said) if after_thing and said != "of" else None
        if predicate and not (thing and not said.endswith("s")):
            return "predicate", predicate
        if said in words["fillers"] and not (said == "can" and not after_thing):
            return "fillers", said
        if thing:
            return "thing", thing
        depiction = shipped("depictions").find(said)
        return ("depiction", depiction) if depiction in shipped("depictions").phrases() else None

    def _loosely(self, predicate: str) -> tuple[str, ...]:
        """ "With" asks only that both are there."""
        return () if predicate == "with" else (predicate,)

    def _possessing(self, owner: Wanted, name: str) -> tuple[str, ...]:
        """The ways in which a person may have a thing; none if "without" can only be about the photo."""
        if "person" not in (owner.names[0], *self._vocabulary.ancestors(owner.names[0])):
            return ()
        ways = [predicate for predicate in POSSESSING if self._ontology.spelling(predicate)]
        allowed = self._ontology.allowed([owner.names[0], name], ways)[0, 1]
        wearable = "wearing" in ways and allowed[ways.index("wearing")]
        return (
            ("wearing",)
            if wearable and "clothing" in self._vocabulary.ancestors(name)
            else tuple(way for way, fits in zip(ways, allowed, strict=True) if fits)
        )
