"""Questions for the walker network, each with the candidate ends that search would give it and how right each is."""

import json
import random
import re
import tomllib
import zlib
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import Any, Literal, NamedTuple

import numpy as np
import simplemma

from scenestore.errors import InputError
from scenestore.features import Floats
from scenestore.reasoning.ends import Ends, starter_traits, starter_wordings
from scenestore.reasoning.networks.walker import RELATIONS, Candidates, Wording
from scenestore.reasoning.reach import BEAM, Edge, End, Reach
from scenestore.training.lines import opened
from scenestore.vocabulary import DATA, lemmas, plain, read_text, shipped, split_words, stems

Kind = Literal["fvqa", "generated", "things", "goals"]

# One question in this many is held back from training.
HELD_BACK = 5
# The shares of generated questions that are denials, and whose own fact is hidden so that only near ones remain.
DENIED, HIDDEN = 0.08, 0.2
GENERATED_TRAITS, GENERATED_GOALS = 2400, 900
# FVQA asks "which object in this image can fly?", where search is given "can fly".
_OPENING = re.compile(r"^.*?\b(?:image|picture|photo) (?=\w+ \w)|^(?:which|what) \w+ ")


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
        return zlib.crc32(self.topic.encode()) % HELD_BACK == 0


class Example(NamedTuple):
    asked: Asked
    near: list[End]
    candidates: Candidates
    # For each candidate, the share of its heads that are right.
    targets: Floats


@cache
def lessons() -> dict[str, Any]:
    return tomllib.loads(read_text(DATA / "walker.toml"))


def questions(files: list[Path], wording: Wording, seed: int | None) -> list[Asked]:
    """The files' questions and the package's own; with a ``seed``, generated ones too."""
    traits = Ends(Reach(starter_traits(shipped()), shipped()), wording)
    goals = Ends(Reach(starter_wordings(), shipped()), wording)
    found = [*_with_facts(files, wording)]
    for text, answers in lessons()["things"].items():
        found.append(Asked("things", text, traits, _answers(traits.reach, answers), text))
    for outcomes, texts in lessons()["goals"].items():
        found += [Asked("goals", text, goals, set(outcomes.split(", ")) - {""}, text) for text in texts]
    if seed is not None:
        chance = random.Random(seed)
        found += [_generate(traits, chance) for _ in range(GENERATED_TRAITS)]
        found += [_generate(goals, chance) for _ in range(GENERATED_GOALS)]
    return found


def examples(asked: list[Asked], wording: Wording) -> Iterator[Example]:
    # One call encodes them in batches.
    wording.embed([text for one in asked for text in wording.texts(one.text)])
    for one in asked:
        question = wording.read(one.text, wording.embed(wording.texts(one.text)))
        near = [end for end in one.ends.near(question) if end != one.hidden]
        # Batches need one length, and a candidate that is there twice changes no other's score.
        near += near[-1:] * (BEAM - len(near))
        targets = [np.mean([edge.head in one.right for edge in one.ends.reach.edges[end]]) for end in near]
        yield Example(one, near, one.ends.describe(question, near), np.array(targets, np.float32))


def _with_facts(files: list[Path], wording: Wording) -> Iterator[Asked]:
    """The questions that ask for the head of their fact, to be found among the facts of all the questions."""
    rows = [row for path in files for row in _read(path) if row[1].relation in RELATIONS]
    ends = Ends(Reach(sorted({edge for _, edge, _ in rows}), shipped()), wording)
    for text, edge, answer in dict.fromkeys(rows):
        if stems(edge.head) in stems(answer) and (trait := _OPENING.sub("", " ".join(split_words(text)))):
            yield Asked("fvqa", trait, ends, {edge.head}, edge.tail)


def _read(path: Path) -> Iterator[tuple[str, Edge, str]]:
    with opened(path) as file:
        for number, line in enumerate(file, 1):
            try:
                if line.strip() and "fact" in (row := json.loads(line)):
                    head, relation, tail = row["fact"]
                    edge = Edge(plain(head), "_".join(re.findall("[A-Z][a-z]*", relation)).upper(), plain(tail))
                    yield plain(row["question"]), edge, plain(row["answers"][0])
            except (ValueError, TypeError, LookupError) as error:
                raise InputError(
                    f"{path}, line {number}: not a question. "
                    'Write {"question": "...", "answers": ["..."], "fact": ["dog", "CapableOf", "bark"]}.'
                ) from error


def _answers(reach: Reach, answers: list[str]) -> set[str]:
    tails = {answer[1:] for answer in answers if answer.startswith("@")}
    ends = [end for end in reach.trusted if end.name in tails and end.relation != "NOT_CAPABLE_OF"]
    heads = [*answers, *(edge.head for end in ends for edge in reach.edges[end])]
    return {word for head in heads for word in reach.kinds(head)}


def _generate(ends: Ends, chance: random.Random) -> Asked:
    reach, end = ends.reach, chance.choice(ends.reach.trusted)
    first, *rest = end.name.split()
    verb = _bare_verb(first)
    third = re.sub(r"(?<=[^aeiou])y$", "ie", re.sub(r"(s|sh|ch|x|o)$", r"\1e", verb)) + "s"
    forms = [" ".join([word, *rest]) for word in (first, verb, third)]
    if chance.random() < DENIED and end.relation in lessons()["denials"]:
        text = chance.choice(lessons()["denials"][end.relation]).format(*forms)
        unable = reach.edges.get(End("NOT_CAPABLE_OF", end.name), [])
        return Asked("generated", text, ends, {edge.head for edge in unable}, text)
    # "Used for flying" and "can fly" answer each other's questions.
    group = {"USED_FOR", "CAPABLE_OF"} if end.relation in ("USED_FOR", "CAPABLE_OF") else {end.relation}
    same = [other for other in reach.trusted if other.relation in group and _says(other.name, end.name)]
    right = {word for other in same for edge in reach.edges[other] for word in reach.kinds(edge.head)}
    text = chance.choice(lessons()["templates"][end.relation]).format(*forms)
    return Asked("generated", text, ends, right, end.name, end if chance.random() < HIDDEN else None)


def _says(narrow: str, broad: str) -> bool:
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
