"""Multiple-choice questions for the chooser: from files, and made from scenes."""

import random
from collections import Counter
from collections.abc import Collection, Iterator, Sequence
from pathlib import Path
from typing import NamedTuple

import numpy as np
from pydantic import BaseModel, Field

from scenestore.reasoning.answers.choice_graph import Facts, number, question_vectors, wording
from scenestore.reasoning.concepts import Concepts
from scenestore.scene import Scene
from scenestore.training.lines import parse_lines
from scenestore.vocabulary import Vocabulary, attribute_table, lemmas, plain

CHOICES = 4
YES_OR_NO = ("yes", "no")
# Decoys are the answers to this many of the most similar questions (Chao, Hu and Sha 2018).
SIMILAR = 40
# An answer with a greater cosine than this to a right one may be right too.
SYNONYM = 0.72
ROWS_AT_ONCE = 512


class Question(BaseModel, frozen=True):
    """A line of a file. ``answers`` may be votes; the commonest is the right one."""

    question: str
    image: str = ""
    source: str = "questions"
    answers: list[str] = []
    choices: list[str] = []
    correct_choice: int = Field(default=0, ge=0)
    # Wrong answers to offer before those of other questions.
    decoys: list[str] = []
    # Stand in for a scene, or add to it.
    context_captions: list[str] = []


class Lesson(NamedTuple):
    asked: Question
    scene: Scene
    # The names at the ends of the edge that gives the answer, where that is known.
    support: tuple[str, str] | None = None


def read_questions(files: Sequence[Path], excluded: Collection[str] = ()) -> Iterator[Question]:
    """The lines that name a photo, and have answers or choices."""
    expected = (
        "a JSON object with an 'image', a 'question', and 'answers' "
        "or 'choices' with the number of the 'correct_choice'"
    )
    for path in files:
        for asked in parse_lines(path, _question, expected):
            if asked.image and (asked.answers or asked.choices) and asked.source not in excluded:
                yield asked


def _question(line: object) -> Question:
    asked = Question.model_validate(line)
    if asked.choices and asked.correct_choice >= len(asked.choices):
        raise ValueError("there is no such choice")
    return asked


def with_choices(questions: Sequence[Question], concepts: Concepts, chance: random.Random) -> list[Question]:
    """The questions, with decoys for those that have answers and no choices, and in the same order."""
    best = [plain(Counter(asked.answers or [""]).most_common(1)[0][0]) for asked in questions]
    vectors = np.array([question_vectors(asked.question, concepts)[0].ravel() for asked in questions])
    made = []
    for row, asked in enumerate(questions):
        if row % ROWS_AT_ONCE == 0:
            likeness = vectors[row : row + ROWS_AT_ONCE] @ vectors.T
            similar = np.argpartition(-likeness, min(SIMILAR, len(vectors) - 1), axis=1)[:, :SIMILAR]
        if not asked.choices:
            offers = [best[other] for other in chance.sample(similar[row % ROWS_AT_ONCE].tolist(), similar.shape[1])]
            choices = (
                list(YES_OR_NO)
                if best[row] in YES_OR_NO
                else _decoyed(best[row], asked.answers, asked.decoys + offers, concepts)
            )
            chance.shuffle(choices)
            asked = asked.model_copy(update={"choices": choices, "correct_choice": choices.index(best[row])})
        made.append(asked)
    return made


def _decoyed(right: str, answers: list[str], offers: list[str], concepts: Concepts) -> list[str]:
    choices, taken = [right], [plain(answer) for answer in answers]
    vectors = dict(zip(taken + offers, concepts.vectors(taken + offers), strict=True))

    def alike(one: str, other: str) -> bool:
        if number(one) is not None:
            return number(one) == number(other)
        words = [set(lemmas(text).split()) for text in (one, other)]
        return words[0] <= words[1] or words[1] <= words[0] or vectors[one] @ vectors[other] > SYNONYM

    for offer in dict.fromkeys(offers):
        if len(choices) < CHOICES and offer not in YES_OR_NO and not any(alike(offer, one) for one in set(taken)):
            choices.append(offer)
            taken.append(offer)
    return choices


class _Drawn(NamedTuple):
    """An edge to ask about. The first of its ``answers`` is its own, and the others are right too."""

    wordings: list[str]
    head: str
    relation: str
    tail: str
    answers: list[str]
    support: tuple[str, str] | None


def made_lesson(scene: Scene, vocabulary: Vocabulary, facts: Facts, chance: random.Random) -> Lesson:
    """A question about a scene that has objects, of a type drawn evenly among those that the scene allows."""
    drawn = chance.choice(chance.choice([own for own in _edges(scene, vocabulary, facts, chance) if own]))
    text = chance.choice(drawn.wordings).format(**drawn._asdict())
    # The first answer is given twice, which makes it the commonest.
    answers = [drawn.answers[0], *dict.fromkeys(drawn.answers)]
    # With no decoy from the scene itself, whatever is in the photo would always be right.
    names = [thing.name for thing in scene.objects]
    decoys = [chance.choice(names)] if answers[0] in names else []
    asked = Question(question=text, image=scene.path, source="made", answers=answers, decoys=decoys)
    return Lesson(asked, scene, drawn.support)


def _edges(scene: Scene, vocabulary: Vocabulary, facts: Facts, chance: random.Random) -> Iterator[list[_Drawn]]:
    asks, names = wording()["questions"], [thing.name for thing in scene.objects]
    name, absent = chance.choice(names), chance.choice(list(vocabulary.words))
    shown = ("photo", name)
    yield [_Drawn(asks["there"], name, "", "", ["yes"], shown)] + [
        _Drawn(asks["there"], absent, "", "", ["no"], None)
    ] * (all(absent not in (other, *vocabulary.ancestors(other)) for other in names))
    yield [_Drawn(asks["count"], name, "", "", [str(names.count(name))], shown)]
    yield [_Drawn(asks["shown"], name, "", "", [name, *names], shown)] + [
        _Drawn(asks["kind"], name, "", kind, [name, *names], shown) for kind in vocabulary.ancestors(name)[:2]
    ]
    values = [(thing.name, label.name) for thing in scene.objects for label in thing.attributes]
    yield [
        _Drawn(asks["attribute"], head, group["name"], tail, [tail, *(b for a, b in values if a == head)], (head, tail))
        for head, tail in values
        for group in attribute_table()["group"]
        if tail in group["values"]
    ]
    relations = [(names[one.subject], one.predicate, names[one.object]) for one in scene.relations]
    known = [(fact.head, fact.relation, fact.tail) for fact in facts(names) if fact.relation in wording()["facts"]]
    for triples in filter(None, (relations, known)):
        head, relation, tail = chance.choice(triples)
        for_head, for_tail = (
            ([text] for text in wording()["facts"][relation]) if triples is known else (asks["head"], asks["tail"])
        )
        heads = [head, *(a for a, b, c in triples if (b, c) == (relation, tail))]
        tails = [tail, *(c for a, b, c in triples if (a, b) == (head, relation))]
        yield [_Drawn(for_head, head, relation, tail, heads, (head, tail))]
        yield [_Drawn(for_tail, head, relation, tail, tails, (head, tail))]
