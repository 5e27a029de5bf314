"""Gathers tagged words into phrases, each with the small words that lead up to it."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import pairwise

from scenestore.reasoning.parsing.tagger import Tag
from scenestore.reasoning.query import grammar
from scenestore.vocabulary import attribute_spellings

# No photo has a thousand of anything, so a longer number is a year or a label.
MOST_DIGITS = 3
IN_NOUN_PHRASE = (Tag.SKIP, Tag.NOT, Tag.BEFORE, Tag.COUNT, Tag.THING, Tag.MORE)


@dataclass
class Phrase:
    """The words "and two red cars" are one phrase: a THING with a joint, an amount and an attribute."""

    # Where it starts and ends among the search's words, with all that leads up to it.
    start: int
    end: int = 0
    tag: Tag = Tag.SKIP
    words: list[str] = field(default_factory=list)
    skipped: list[str] = field(default_factory=list)
    # "and", "but", "or", a comma or the like.
    joint: str = ""
    negated: bool = False
    amount: list[str] = field(default_factory=list)
    attributes: list[str] = field(default_factory=list)
    # Whether the attributes are joined by "or".
    either: bool = False

    @property
    def text(self) -> str:
        return " ".join(self.words).replace(" 's", "'s")

    @property
    def is_verb(self) -> bool:
        return self.tag == Tag.LINK and self.words[0] not in grammar()["prepositions"]

    @property
    def is_having(self) -> bool:
        return self.tag in (Tag.WITH, Tag.WITHOUT) or self.text in grammar()["having"]

    @property
    def is_possessive(self) -> bool:
        return self.text in ("'s", "whose")

    def follows(self, kind: str) -> bool:
        """Whether one of the grammar's words of that kind leads up to it."""
        return any(word in grammar()[kind] for word in self.skipped)


def gather(words: Sequence[str], tags: Sequence[Tag]) -> list[Phrase]:
    phrases: list[Phrase] = []
    coming = Phrase(0)
    for at, (word, tag) in enumerate(zip(words, tags, strict=True)):
        goes_on = phrases and coming.start == at and tag != Tag.THING
        if goes_on and phrases[-1].tag == (Tag.THING if tag == Tag.MORE else tag):
            phrases[-1].words.append(word)
            phrases[-1].end = coming.start = at + 1
            continue
        joins = tag in (Tag.AND, Tag.OR)
        if tag not in IN_NOUN_PHRASE and not (joins and coming.attributes) and (left := _left_over(coming, at)):
            phrases.append(left)
            coming = Phrase(at)
        if joins and coming.attributes:
            coming.either |= tag == Tag.OR
        elif joins:
            coming.joint = "or" if tag == Tag.OR else word
        elif tag == Tag.NOT:
            coming.negated = True
        elif tag in (Tag.SKIP, Tag.BEFORE, Tag.COUNT):
            {Tag.SKIP: coming.skipped, Tag.BEFORE: coming.attributes, Tag.COUNT: coming.amount}[tag].append(word)
        else:
            coming.tag, coming.words, coming.end = Tag.THING if tag == Tag.MORE else tag, [word], at + 1
            phrases.append(coming)
            coming = Phrase(at + 1)
    phrases += filter(None, [_left_over(coming, len(words))])
    if coming.negated and coming.tag == Tag.SKIP and coming.follows("copulas"):
        # "A cat is there but a dog is not".
        phrases.append(Phrase(coming.start, len(words), Tag.AFTER, grammar()["absent"][:1]))
    _spread_or(phrases)
    return _with_options(phrases)


def _left_over(coming: Phrase, end: int) -> Phrase | None:
    """An amount or attributes that no thing follows are about an earlier one."""
    if not (coming.attributes or coming.amount):
        return None
    coming.tag, coming.words = (Tag.AFTER, coming.attributes) if coming.attributes else (Tag.COUNT, coming.amount)
    coming.end = end
    return coming


def _spread_or(phrases: list[Phrase]) -> None:
    """The commas of "cats, dogs or birds" mean "or"."""
    for phrase, following in reversed(list(pairwise(phrases))):
        if phrase.tag == following.tag == Tag.THING and (phrase.joint, following.joint) == (",", "or"):
            phrase.joint = phrase.joint if phrase.negated else "or"


def _with_options(phrases: list[Phrase]) -> list[Phrase]:
    """The first colour of "a red, white or blue bus" is one of the options."""
    for at in reversed(range(1, len(phrases))):
        earlier, phrase = phrases[at - 1 : at + 1]
        if phrase.either and phrase.joint == "," and earlier.text in attribute_spellings():
            phrase.attributes[:0], phrase.joint, phrase.start = earlier.words, earlier.joint, earlier.start
            del phrases[at - 1]
    return phrases


def spell_attributes(words: Sequence[str]) -> Iterator[str]:
    """Attributes as the graph spells them; "light blue" is one."""
    spellings, at = attribute_spellings(), 0
    while at < len(words):
        length = 2 if " ".join(words[at : at + 2]) in spellings else 1
        said = " ".join(words[at : at + length])
        yield spellings.get(said, said)
        at += length


def number(word: str) -> int | None:
    if word.isdecimal() and len(word) <= MOST_DIGITS:
        return int(word)
    return grammar()["numbers"].index(word) if word in grammar()["numbers"] else grammar()["other_numbers"].get(word)


def count(words: Sequence[str]) -> tuple[float, float] | None:
    """The fewest and the most that words like "no more than three" allow."""
    numbers = [found for word in words if (found := number(word)) is not None]
    said = f" {' '.join(words)} "
    if not numbers:
        return next(((fewest, math.inf) for word, fewest in grammar()["vague"].items() if f" {word} " in said), None)
    if len(numbers) > 1 and words[-1] in ("dozen", "hundred"):
        numbers = [math.prod(numbers)]
    elif len(numbers) > 1 and words[-2] in grammar()["other_numbers"] and numbers[-2] > numbers[-1]:
        # "Twenty two".
        numbers[-2:] = [sum(numbers[-2:])]
    if "half" in words:
        numbers = [numbers[0] // 2]
    bound = max((bound for bound in grammar()["bounds"] if f" {bound} " in said), key=len, default="exactly")
    below, above = grammar()["bounds"][bound]
    return max(min(numbers) + below, 0), max(max(numbers) + above, 0)
