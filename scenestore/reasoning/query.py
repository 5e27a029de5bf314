"""What a search asks for, and how to say it back in plain words."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from inflection import pluralize

from scenestore.vocabulary import data_table, shipped

# The measure of a box that follows its two axes.
AREA = 2


@cache
def grammar() -> dict[str, Any]:
    return data_table("grammar.toml")


def either(words: Sequence[str]) -> str:
    """An attribute or a place that any of these words satisfies: "red or blue"."""
    return " or ".join(dict.fromkeys(option for word in words for option in options(word)))


def options(word: str) -> list[str]:
    return word.split(" or ")


@cache
def by_boxes() -> dict[str, list[int]]:
    """The predicates that boxes decide, each with its measure (x, y or area) and the sign of the subject's lead."""
    return grammar()["positions"] | grammar()["sizes"]


@dataclass
class Wanted:
    """A thing that a photo must show, or with ``negated`` must not."""

    # Any one of these will do; none for "something". A word outside the vocabulary is as typed, in the singular.
    names: list[str]
    attributes: list[str] = field(default_factory=list)
    not_attributes: list[str] = field(default_factory=list)
    # The fewest and the most.
    count: tuple[float, float] | None = None
    negated: bool = False
    # For a thing in another's ``links``: how that one relates to it. Any one predicate will do.
    predicates: tuple[str, ...] = ()
    # Whether this end of the link is its subject: the man in "a horse ridden by a man".
    backwards: bool = False
    links: list["Wanted"] = field(default_factory=list)
    # What it must be for, do, have or be like, as typed.
    trait: str = ""
    # For a link: whether its owner's trait is another reading of the same words, so that either will do.
    is_trait: bool = False
    # Narrower kinds that it must not be.
    not_names: list[str] = field(default_factory=list)

    def everything(self) -> Iterator["Wanted"]:
        yield self
        for link in self.links:
            yield from link.everything()

    def __str__(self) -> str:
        return self._as_link(many=False) if self.predicates else self._phrase(self.negated)

    @property
    def _many(self) -> bool:
        return bool(self.count and self.count not in ((1, 1), (0, 1), (1, math.inf)))

    def _phrase(self, negated: bool) -> str:
        poses = [word for word in self.attributes if word.endswith("ing")]
        before = [word for word in self.attributes if word not in poses]
        names = [self._spelled(name) for name in self.names or ["thing"]]
        noun = " ".join([*before, " or ".join(names)])
        if self.count:
            noun = f"{'not ' * negated}{_amount(*self.count)} {noun}"
        elif negated:
            noun = f"no {noun}" if self.names or before else "nothing"
        elif not self.names:
            noun = " ".join(["something", *before])
        elif names[0] not in grammar()["uncounted"]:
            noun = f"{'an' if noun[0] in 'aeiou' and not noun.startswith(('uni', 'ut')) else 'a'} {noun}"

        be = "are" if self._many else "is"
        clauses = [f"{be} {pose}" for pose in poses] + [f"{be} not {word}" for word in self.not_attributes]
        clauses += [f"{be} not {Wanted(self.not_names)}"] if self.not_names else []
        clauses += [link._as_link(self._many) for link in self.links if not link.backwards]
        kinds = {kind for name in self.names for kind in (name, *shipped().ancestors(name))}
        told = [f"{'who' if 'person' in kinds else 'that'} {_listed(clauses)}"] if clauses else []
        told += [f"that {link._as_link(self._many)}" for link in self.links if link.backwards]
        trait = "" if any(link.is_trait for link in self.links) else self._said_trait()
        return " ".join(filter(None, [noun, trait, "and" * bool(told and trait.startswith("that ")), _listed(told)]))

    def _said_trait(self) -> str:
        first = self.trait.partition(" ")[0]
        is_verb = first.endswith("s") and not first.endswith(("ss", "ous"))
        if self.names and first == self.trait != "" and not is_verb:
            return f"that is {self.trait}"
        is_verb |= first in ("can", "could", "are", "have")
        return f"that {self.trait}" if is_verb else self.trait

    def _spelled(self, name: str) -> str:
        return pluralize(name) if self._many and name not in grammar()["uncounted"] else name

    def _as_link(self, many: bool) -> str:
        """Words like "is not wearing a helmet", or backwards "a man is riding"."""
        # The "in" beside "wearing" or "swimming in" is there for graphs that have no better word.
        first, *others = self.predicates
        spare = {"with", *first.split(), *["in"] * (first == "wearing")}
        ways = [first, *(word for word in others if word not in spare and not first.endswith(f" {word}"))]
        predicates = "" if "has" in ways else " or ".join(ways)
        if self.backwards:
            verb = f"{'are' if self._many else 'is'} {predicates}" if predicates else "have" if self._many else "has"
            return f"{self._phrase(self.negated)} {verb}"
        if not predicates:
            return f"{'have' if many else 'has'} {self._phrase(self.negated)}"
        end = self._phrase(negated=False)
        end = end.replace("something", "anything", 1) if self.negated and not self.names else end
        return f"{'are' if many else 'is'} {'not ' * self.negated}{predicates} {end}"


@dataclass
class Query:
    text: str
    # All must hold.
    things: list[Wanted] = field(default_factory=list)
    # Places and events.
    depicts: list[str] = field(default_factory=list)
    # Content words that the rest of the query does not capture. They make the search a description.
    rest: list[str] = field(default_factory=list)
    # A state or an outcome that is asked about and is nothing visible: "in danger", "catch fire".
    goal: str = ""
    # Each misspelt word, and the one that was read in its place.
    corrections: dict[str, str] = field(default_factory=dict)
    # Whether there must be no sign of the goal.
    goal_negated: bool = False
    not_depicts: list[str] = field(default_factory=list)
    # The things that would disprove an "every". Each is among ``things`` too, negated.
    exceptions: list[Wanted] = field(default_factory=list)

    @property
    def reading(self) -> str:
        """How the text was understood."""
        present = _listed([str(thing) for thing in self.things if not thing.negated])
        absent = _listed([str(thing) for thing in self.things if thing.negated])
        parts = [
            ", and ".join(filter(None, [present, absent and f"{absent} in the photo"])),
            self.goal and f"{'with no sign of' if self.goal_negated else 'asking about'} “{self.goal}”",
            self.depicts and f"a scene of {_listed(self.depicts)}",
            self.not_depicts and f"not a scene of {either(self.not_depicts)}",
            self.rest and f"described by “{' '.join(self.rest)}”",
        ]
        reading = "; ".join(part for part in parts if isinstance(part, str) and part) or "any photo"
        mended = [f"“{typed}” as “{meant}”" for typed, meant in self.corrections.items()]
        return f"{reading} (reading {_listed(mended)})" if mended else reading


def _amount(fewest: float, most: float) -> str:
    if fewest == most:
        return f"exactly {most:g}"
    if most == math.inf:
        return f"at least {fewest:g}"
    return f"between {fewest:g} and {most:g}" if fewest else f"at most {most:g}"


def _listed(parts: Sequence[str]) -> str:
    return " and ".join(filter(None, [", ".join(parts[:-1]), *parts[-1:]]))
