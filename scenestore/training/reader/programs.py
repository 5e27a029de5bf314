"""Labels the words of a question from its GQA program, by finding each argument among them."""

import re
from collections.abc import Callable, Collection, Iterator, Mapping, Sequence
from typing import Any, NamedTuple

from scenestore.reasoning.answers.question import Kind, Part, terms
from scenestore.reasoning.answers.reader import question_words
from scenestore.vocabulary import Vocabulary, attribute_spellings, stems

Step = Mapping[str, Any]
LONGEST_SPAN = 4
# What a question may say where its program has a fuller predicate.
SHORT_LINKS = ("'s", "with", "in", "on", "of", "has", "have", "at", "by", "near", "inside")


class Labelled(NamedTuple):
    words: tuple[str, ...]
    # None if only the kind is known.
    parts: tuple[Part, ...] | None
    kind: Kind
    aspect: str = "name"


class _Unreadable(Exception):
    """The program has a shape, or an argument, that cannot be laid on the words."""


def argument(step: Step) -> str:
    return re.sub(r"\s*\([\d,\s-]*\)", "", step["argument"]).strip().lower()


def aspect_values(programs: Sequence[Sequence[Step]]) -> dict[str, list[str]]:
    """The values that programs filter, verify or choose by, under the aspect that they name."""
    found: dict[str, set[str]] = {"name": set()}
    for step in (step for program in programs for step in program):
        operation, _, aspect = step["operation"].partition(" ")
        if operation in ("filter", "verify", "choose") and aspect not in ("rel", "name") and argument(step):
            values = re.sub(r"not\((.*)\)", r"\1", argument(step)).split("|")
            found.setdefault(aspect or "state", set()).update(values)
    return {aspect: sorted(values) for aspect, values in found.items()}


class Aligner:
    def __init__(self, vocabulary: Vocabulary, values: Collection[str], programs: Sequence[Sequence[Step]]) -> None:
        self._vocabulary, self._values = vocabulary, values
        steps = (step for program in programs for step in program if step["operation"] == "relate")
        self._predicates = {stems(argument(step).split(",")[1]) for step in steps}

    def __call__(self, text: str, program: Sequence[Step]) -> Labelled | None:
        self._words = question_words(text)
        self._parts = [Part.SKIP] * len(self._words)
        try:
            kind, aspect = self._lay(program)
            self._take_leftovers(kind)
        except (_Unreadable, KeyError, IndexError, ValueError):
            return None
        return Labelled(tuple(self._words), tuple(self._parts), kind, aspect)

    def _lay(self, program: Sequence[Step]) -> tuple[Kind, str]:
        last = program[-1]
        operation, _, aspect = last["operation"].partition(" ")
        ends = [program[at] for at in last["dependencies"]] if operation in ("and", "or") else [last]
        topics = list(dict.fromkeys(at for end in ends for at in end["dependencies"]))
        chains = [_chain(program, at) for at in topics]
        # The first topic is the one that is said first.
        chains.sort(key=lambda chain: min(self._named(chain[0].name), default=(0, 0)))
        kind, asked = _kind(operation, aspect, ends), aspect or argument(last)
        if chains[0][0].name == "place" and len(chains[0]) > 1 and "where" in self._words:
            chains[0], asked = [chains[0][1]._replace(predicate=""), *chains[0][2:]], "place"
        if aspect == "rel":
            name, predicate, side = argument(last).split(",")
            chains = [[_Thing(name, [])], *chains] if side == "s" else [*chains, [_Thing(name, [])]]
            if kind == Kind.CHOOSE_LINK:
                options = [option.split()[-2] if " the " in option else option for option in predicate.split("|")]
                self._values_in_order(options, min)
            else:
                chains[1][0] = chains[1][0]._replace(predicate=predicate)
        elif kind == Kind.COMPARE:
            self._values_in_order([aspect])
        elif kind in (Kind.VERIFY, Kind.CHOOSE):
            self._values_in_order(list(dict.fromkeys(value for end in ends for value in argument(end).split("|"))))
        if len(chains) > 2 or any(len(chain) > most for chain, most in zip(chains, (3, 2), strict=False)):
            raise _Unreadable
        self._things(
            {first + at: thing for chain, first in zip(chains, (0, 3), strict=False) for at, thing in enumerate(chain)}
        )
        return kind, asked if kind in (Kind.QUERY, Kind.SAME, Kind.DIFFERENT) else "name"

    def _values_in_order(self, values: list[str], pick: Callable[..., tuple[int, int]] = max) -> None:
        spans = sorted(pick(self._spans(self._like(value)) or self._named(value)) for value in values)
        for span, part in zip(spans, (Part.VALUE, Part.OTHER_VALUE)[: len(spans)], strict=True):
            self._mark(span, part)

    def _things(self, things: dict[int, "_Thing"]) -> None:
        places: dict[int, int] = {}
        # Longer names go first, so that the "table" of "coffee table" is not taken for another thing's.
        for number, thing in sorted(things.items(), key=lambda item: -len(item[1].name.split())):
            if spans := self._named(thing.name):
                places[number] = self._mark(spans[0], Part[f"NAME{number}"])
            elif number and thing.name != "_":
                raise _Unreadable
        for number, thing in things.items():
            near = places.get(number, 0)
            if thing.predicate:
                spans = self._spans(self._like(thing.predicate)) or self._spans(lambda said: said in SHORT_LINKS)
                span = min(spans, key=lambda span: abs(span[0] - near) + 4 * ((span[0] > near) != thing.backwards))
                is_back = thing.backwards and self._like(thing.predicate)(" ".join(self._words[slice(*span)]))
                self._mark(span, Part[f"{'BACK' if is_back else 'LINK'}{number}"])
        for number, thing in things.items():
            near = places.get(number, 0)
            for attribute in thing.attributes:
                self._attribute(
                    attribute,
                    number,
                    near,
                    shared=all(attribute in things.get(at, thing).attributes for at in (0, 3)) and 3 in things,
                )

    def _attribute(self, attribute: str, number: int, near: int, shared: bool) -> None:
        spans = self._spans(self._like(re.sub(r"not\((.*)\)", r"\1", attribute)))
        if not spans and shared and Part.SHARED in self._parts:
            return
        part = Part.SHARED if shared and len(spans) == 1 and number == 0 else Part[f"ATTRIBUTE{number}"]
        start = self._mark(min(spans, key=lambda span: abs(span[0] - near)), part)
        if attribute.startswith("not("):
            self._mark(max(span for span in self._spans(lambda said: said == "not") if span[0] < start), Part.NOT)

    def _take_leftovers(self, kind: Kind) -> None:
        """Programs leave out how some things are described. A word that may matter must not be learned as a filler."""
        if kind in (Kind.RELATE, Kind.CHOOSE_LINK):
            self._take_linked_thing()
        for at in reversed(range(len(self._words))):
            word, following = self._words[at], [*self._parts, Part.SKIP][at + 1].name
            if self._parts[at] != Part.SKIP or word in ("on", "off", "made") or self._words[at - 1] == "how":
                continue
            if word in self._values and following.startswith(("NAME", "ATTRIBUTE")):
                self._parts[at] = Part[f"ATTRIBUTE{following[-1]}"]
            elif word in self._values and kind in (Kind.RELATE, Kind.CHOOSE_LINK):
                named = [part for part in self._parts[:at] if part.name.startswith("NAME")][-1]
                self._parts[at] = Part(named + 1)
            elif word in (*attribute_spellings(), "left", "right", "not") or self._is_thing(word):
                raise _Unreadable

    def _take_linked_thing(self) -> None:
        for start, end in self._spans(self._is_thing)[:1]:
            number = 4 if Part.NAME3 in self._parts[:start] else 1
            if Part[f"NAME{number}"] in self._parts:
                raise _Unreadable
            self._mark((start, end), Part[f"NAME{number}"])
            span = min(self._spans(lambda said: stems(said) in self._predicates), key=lambda one: abs(one[0] - start))
            self._mark(span, Part[f"{'BACK' if span[0] > start else 'LINK'}{number}"])

    def _is_thing(self, said: str) -> bool:
        return self._vocabulary.find(said) not in (None, "picture", "painting", "material")

    def _named(self, name: str) -> list[tuple[int, int]]:
        vocabulary = self._vocabulary
        word = vocabulary.find(name) or vocabulary.find(name.rpartition(" ")[2])
        broader = vocabulary.ancestors(word) if word else ()
        tests: list[Callable[[str], bool]] = [
            lambda said: said == "who" == self._words[0] and name == "person",
            self._like(name),
            lambda said: word is not None and vocabulary.find(terms()["names"].get(said, said)) == word,
            lambda said: vocabulary.find(terms()["names"].get(said, said)) in broader or said in ("object", "thing"),
        ]
        return [] if name in ("_", "scene", "this") else next(filter(None, map(self._spans, tests)), [])

    def _like(self, wanted: str) -> Callable[[str], bool]:
        spellings = attribute_spellings()
        forms = {stems(wanted), stems(wanted.removeprefix("to the ")), stems(wanted.removesuffix(" of"))}
        return lambda said: (
            stems(said) in forms
            or said.replace(" ", "") == wanted.replace(" ", "")
            or spellings.get(said, said) == spellings.get(wanted, wanted)
        )

    def _spans(self, fits: Callable[[str], bool]) -> list[tuple[int, int]]:
        """The free runs of words that fit, leaving out those that lie inside a longer one."""
        free = [part == Part.SKIP and word != "," for word, part in zip(self._words, self._parts, strict=True)]
        found = [span for span in _runs(free) if fits(" ".join(self._words[slice(*span)]))]
        return [(a, b) for a, b in found if not any(c <= a and b <= d and (a, b) != (c, d) for c, d in found)]

    def _mark(self, span: tuple[int, int], part: Part) -> int:
        self._parts[slice(*span)] = [part] * (span[1] - span[0])
        return span[0]


class _Thing(NamedTuple):
    name: str
    attributes: list[str]
    # How the thing before it in a chain is linked to it.
    predicate: str = ""
    backwards: bool = False


def _chain(program: Sequence[Step], at: int) -> list[_Thing]:
    """The things that lead to a step, starting from that step's own."""
    step = program[at]
    if step["operation"] == "select":
        return [_Thing(argument(step), [])]
    first, *others = _chain(program, step["dependencies"][0])
    if step["operation"] == "relate":
        name, predicate, side = argument(step).split(",")
        return [_Thing(name, []), first._replace(predicate=predicate, backwards=side == "o"), *others]
    if not step["operation"].startswith("filter"):
        raise _Unreadable
    return [first._replace(attributes=[*first.attributes, argument(step)]), *others]


def _kind(operation: str, aspect: str, ends: list[Step]) -> Kind:
    if ends[0]["operation"] == "exist":
        return Kind.BOTH if operation == "and" else Kind.EXISTS
    if aspect == "rel":
        return Kind.RELATE if operation == "verify" else Kind.CHOOSE_LINK
    if operation == "choose" and len(ends[0]["dependencies"]) == 2:
        return Kind.COMPARE
    if operation == "or" or any(end["operation"].endswith(" rel") for end in ends):
        raise _Unreadable
    return Kind.VERIFY if operation == "and" else Kind[operation.upper()]


def _runs(free: list[bool]) -> Iterator[tuple[int, int]]:
    for start in range(len(free)):
        for end in range(start + 1, min(start + LONGEST_SPAN, len(free)) + 1):
            if not free[end - 1]:
                break
            yield start, end
