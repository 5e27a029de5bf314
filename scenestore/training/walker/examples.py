"""Questions for the walker network, each with the candidate ends that search would give it and how right each is."""

import random
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import simplemma
from numpy.typing import NDArray

from scenestore.reasoning.ends import Ends, starter_traits, starter_wordings
from scenestore.reasoning.networks.walker import RELATIONS, Candidates, Wording
from scenestore.reasoning.reach import BEAM, Edge, End, Reach
from scenestore.store.knowledge import edge_type
from scenestore.training.held_back import is_held_back
from scenestore.training.lines import parse_lines
from scenestore.vocabulary import data_table, lemmas, plain, shipped, split_words, stems

Kind = Literal["fvqa", "generated", "things", "goals"]

# The shares of generated questions that are denials, and whose own fact is hidden so that only near ones remain.
DENIED, HIDDEN = 0.06, 0.05
# The share of words that are swapped for others, of those that can be.
REWORDED = 0.6
# The share of abilities that are asked for as if they were uses.
AS_PURPOSE = 0.35
GENERATED_TRAITS, GENERATED_GOALS, GENERATED_DESCRIPTIONS = 3400, 900, 500
# FVQA asks "which object in this image can fly?", where search is given "can fly".
_OPENING = re.compile(r"^.*?\b(?:image|picture|photo) (?=\w+ \w)|^(?:which|what) \w+ ")


class Line(NamedTuple):
    """A question of a file. One without a fact is taken to be about what is visible."""

    text: str
    source: str | None
    fact: Edge | None = None
    answer: str = ""
    # Whether the answer is the end of the fact that the photo does not show.
    is_far: bool = False


class Asked(NamedTuple):
    kind: Kind
    text: str
    ends: Ends
    # The heads that answer it.
    right: set[str]
    # Questions about one fact are held back together.
    topic: str
    hidden: End | None = None

    @property
    def held_back(self) -> bool:
        return is_held_back(self.topic)


class Example(NamedTuple):
    asked: Asked
    candidates: Candidates
    # Answers that the same candidates lead to are one group: [groups, candidates], then [groups] twice.
    reached: NDArray[np.bool_]
    right: NDArray[np.bool_]
    sizes: NDArray[np.intp]


@cache
def lessons() -> dict[str, Any]:
    return data_table("walker.toml")


def questions(lines: list[Line], wording: Wording, seed: int | None) -> list[Asked]:
    """The lines' questions and the package's own; with a ``seed``, generated ones too."""
    traits = Ends(Reach(starter_traits(shipped()), shipped()), wording)
    goals = Ends(Reach(starter_wordings(), shipped()), wording)
    found = [*_with_facts(lines, wording)]
    for text, answers in lessons()["things"].items():
        found.append(Asked("things", text, traits, answer_words(traits.reach, answers), text))
    for outcomes, texts in lessons()["goals"].items():
        found += [Asked("goals", text, goals, set(outcomes.split(", ")) - {""}, text) for text in texts]
    if seed is not None:
        chance = random.Random(seed)
        found += [_generate(traits, chance) for _ in range(GENERATED_TRAITS)]
        found += [_generate(goals, chance) for _ in range(GENERATED_GOALS)]
        outcomes = {stems(end.name) for end in goals.reach.trusted}
        described = [
            end.name for end in traits.reach.trusted if end.relation != "CAUSES" and stems(end.name) not in outcomes
        ]
        found += [
            Asked("generated", name, goals, set(), name) for name in chance.sample(described, GENERATED_DESCRIPTIONS)
        ]
    return found


def examples(asked: list[Asked], wording: Wording) -> Iterator[Example]:
    # One call encodes them in batches.
    wording.embed([text for one in asked for text in wording.texts(one.text)])
    for one in asked:
        question = wording.read(one.text, wording.embed(wording.texts(one.text)))
        near = [end for end in one.ends.near(question) if end != one.hidden]
        # Batches need one length, and a candidate that is there twice changes no other's score.
        near += near[-1:] * (BEAM - len(near))
        places = defaultdict(set)
        for place, end in enumerate(near):
            for answer in _reached(one.ends.reach, end):
                places[answer].add(place)
        groups = Counter((frozenset(own), answer in one.right) for answer, own in places.items())
        reached = np.zeros((len(groups), len(near)), bool)
        for row, (own, _) in zip(reached, groups, strict=True):
            row[list(own)] = True
        right, sizes = np.array([right for _, right in groups]), np.array([*groups.values()])
        yield Example(one, one.ends.describe(question, near), reached, right, sizes)


def _reached(reach: Reach, end: End) -> set[str]:
    return {answer for edge in reach.edges.get(end, ()) for answer in reach.kinds(edge.head)}


def _with_facts(lines: list[Line], wording: Wording) -> Iterator[Asked]:
    """The questions that ask for the head of their fact, to be found among the facts of all the questions."""
    rows = [(row.text, row.fact, row.answer) for row in lines if row.fact and row.fact.relation in RELATIONS]
    ends = Ends(Reach(sorted({edge for _, edge, _ in rows}), shipped()), wording)
    for text, edge, answer in dict.fromkeys(rows):
        if stems(edge.head) in stems(answer) and (trait := _OPENING.sub("", " ".join(split_words(text)))):
            yield Asked("fvqa", trait, ends, set(ends.reach.kinds(edge.head)), edge.tail)


def read_questions(files: list[Path]) -> Iterator[Line]:
    expected = 'a question, such as {"question": "...", "answers": ["..."], "fact": ["dog", "CapableOf", "bark"]}'
    return (line for path in files for line in parse_lines(path, _line, expected))


def _line(row: dict[str, Any]) -> Line:
    if "fact" not in row:
        return Line(plain(row["question"]), row.get("source"))
    head, relation, tail = row["fact"]
    edge = Edge(plain(head), edge_type(relation), plain(tail))
    return Line(
        plain(row["question"]), row.get("source"), edge, plain(row["answers"][0]), row.get("answer_from") == "kb"
    )


def answer_words(reach: Reach, answers: list[str]) -> set[str]:
    tails = {answer[1:] for answer in answers if answer.startswith("@")}
    ends = [end for end in reach.trusted if end.name in tails and end.relation != "NOT_CAPABLE_OF"]
    heads = [*answers, *(edge.head for end in ends for edge in reach.edges[end])]
    return {word for head in heads for word in reach.kinds(head)}


def _generate(ends: Ends, chance: random.Random) -> Asked:
    reach, end = ends.reach, chance.choice(ends.reach.trusted)
    forms = wordings(end.name, chance)
    if chance.random() < DENIED and end.relation in lessons()["denials"]:
        text = chance.choice(lessons()["denials"][end.relation]).format(*forms)
        return Asked("generated", text, ends, _reached(reach, End("NOT_CAPABLE_OF", end.name)), text)
    # "Used for flying" and "can fly" answer each other's questions.
    group = {"USED_FOR", "CAPABLE_OF"} if end.relation in ("USED_FOR", "CAPABLE_OF") else {end.relation}
    same = [other for other in reach.trusted if other.relation in group and says(other.name, end.name)]
    right = {answer for other in same for answer in _reached(reach, other)}
    templates = lessons()["templates"][end.relation]
    if end.relation == "CAPABLE_OF" and chance.random() < AS_PURPOSE:
        # A person can read, but is not "something to read".
        templates = lessons()["purposes"]
        able = {answer for other in same if other.relation == end.relation for answer in _reached(reach, other)}
        right -= able & reach.kinds("living thing").keys()
    text = chance.choice(templates).format(*forms)
    return Asked("generated", text, ends, right, end.name, end if chance.random() < HIDDEN else None)


def wordings(name: str, chance: random.Random) -> list[str]:
    """A concept in other words: as it stands, with its first word as a bare verb, and as in "it cuts"."""
    first, *rest = name.split()
    own_verb = _bare_verb(first)
    verb, *rest = [_reworded(word, chance) for word in (own_verb, *rest)]
    if verb != own_verb:
        verb, *particle = verb.split()
        first, rest = verb if first == own_verb else f"{verb.removesuffix('e')}ing", [*particle, *rest]
    third = re.sub(r"(?<=[^aeiou])y$", "ie", re.sub(r"(s|sh|ch|x|o)$", r"\1e", verb)) + "s"
    return [" ".join([word, *rest]) for word in (first, verb, third)]


def _reworded(word: str, chance: random.Random) -> str:
    return chance.choice(lessons()["rewordings"].get(word, [word])) if chance.random() < REWORDED else word


def says(narrow: str, broad: str) -> bool:
    """What cuts wood cuts, but what one eats with is not eaten."""
    extra = stems(narrow).removeprefix(stems(broad))
    return not extra or (extra[0] == " " and extra.split()[-1] not in lessons()["particles"])


def _bare_verb(word: str) -> str:
    if not word.endswith("ing"):
        return word
    root = word.removesuffix("ing")
    forms = (lemmas(word), root[:-1], root, f"{root}e")
    fitting = (form for form in forms if form and form != word and stems(form) == stems(word))
    return next((form for form in fitting if simplemma.is_known(form, "en")), word)
