"""What a question asks, and about which things."""

import re
from dataclasses import dataclass, field
from enum import IntEnum
from functools import cache
from typing import Any

from scenestore.reasoning.query import Wanted
from scenestore.vocabulary import data_table, split_words


@cache
def terms() -> dict[str, Any]:
    return data_table("answers.toml")


class Kind(IntEnum):
    OTHER = 0  # "why is he sad?"
    EXISTS = 1  # "is there a dog or a cat?"
    BOTH = 2  # "are there a dog and a cat?"
    VERIFY = 3  # "is the dog small and black?"
    ALL = 4  # "are all the dogs black?"
    RELATE = 5  # "is the dog on the bed?"
    QUERY = 6  # "what colour is the dog?"
    CHOOSE = 7  # "is the dog black or brown?"
    CHOOSE_LINK = 8  # "is the dog to the left or to the right of the bed?"
    SAME = 9
    DIFFERENT = 10
    COMMON = 11
    COMPARE = 12  # "which is larger, the dog or the cat?"
    COUNT = 13
    LIST = 14


class Part(IntEnum):
    """A word's part. Things are numbered: 0 is linked to 1, and 1 to 2; 3 is the second topic, and is linked to 4.

    A LINK leads from the thing before to this one, as "on" does in "dog on bed", and a BACK the other way.
    """

    SKIP = 0
    NOT = 1
    VALUE = 2  # what is checked, or the first option
    OTHER_VALUE = 3
    SHARED = 4  # an attribute of both topics
    NAME0 = 5
    ATTRIBUTE0 = 6
    NAME1 = 7
    ATTRIBUTE1 = 8
    LINK1 = 9
    BACK1 = 10
    NAME2 = 11
    ATTRIBUTE2 = 12
    LINK2 = 13
    BACK2 = 14
    NAME3 = 15
    ATTRIBUTE3 = 16
    LINK3 = 17
    BACK3 = 18
    NAME4 = 19
    ATTRIBUTE4 = 20
    LINK4 = 21
    BACK4 = 22


@dataclass
class Question:
    text: str
    kind: Kind = Kind.OTHER
    # Its one or two topics. The second has predicates if the question is whether the first is so related to it.
    things: list[Wanted] = field(default_factory=lambda: [Wanted([])])
    # What is asked of a thing: its "name", "color", "material" and so on.
    aspect: str = "name"
    # The attributes to check, or the options to choose from, as typed.
    values: list[str] = field(default_factory=list)
    # Whether a "not" goes with the values.
    negated: bool = False
    # The chance that it was read rightly.
    chance: float = 1

    @property
    def is_yes_or_no(self) -> bool:
        return self.kind in (Kind.EXISTS, Kind.BOTH, Kind.VERIFY, Kind.ALL, Kind.RELATE, Kind.SAME, Kind.DIFFERENT)

    @property
    def is_choice(self) -> bool:
        return self.kind in (Kind.CHOOSE, Kind.CHOOSE_LINK, Kind.COMPARE)


def without(kind: str, text: str) -> str:
    """The text less the terms of that kind."""
    return re.sub(rf"(?i)\b(?:{'|'.join(terms()[kind])})\b", "", text)


def counted_things(text: str) -> str | None:
    """From "how many dogs are there?", the search "dogs"."""
    found = re.match(r"(?is)\W*(?:how many|(?:what is the )?number of|count)(?: of)?(?: the| my| these)? (.*\w)", text)
    return found and without("in_all", found[1])


def compared(text: str) -> tuple[str, str] | None:
    """From "are there more cats than dogs?", what there should be more of, and what fewer."""
    found = re.match(r"(?is)\W*(?:are there|is there|do \w+ have) (more|fewer|less) (?!than)(.+) than (.*\w)", text)
    if not found:
        return None
    first, second = (without("in_all", side) for side in found.group(2, 3))
    return (first, second) if found[1].lower() == "more" else (second, first)


def of_every_photo(text: str) -> str | None:
    """From "do all photos show a dog?", the search "a dog"."""
    photos, showing = "|".join(terms()["photos"]), "|".join(terms()["showing"])
    found = re.match(
        rf"(?is)\W*(?:do|does) (?:all|every|each)(?: of)?(?: the| my)? (?:{photos})s? (?:{showing}) (.*\w)", text
    )
    return found and found[1]


def counted_photos(text: str) -> str | None:
    """From "how many photos show a dog?", the search "a dog". It is empty for all photos, and None for other texts."""
    photos, showing = "|".join(terms()["photos"]), "|".join(terms()["showing"])
    asking = r"(?:(?:in )?how many|number of|count)(?: of)?(?: the| my| these)?"
    if not (found := re.match(rf"(?is)\W*{asking} (?:{photos})s?\b\s*(?:(?:{showing})\b)?", text)):
        return None
    rest = text[found.end() :].strip().removesuffix("?")
    return rest if set(split_words(rest)) - set(terms()["nothing_more"]) else ""
