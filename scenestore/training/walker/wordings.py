"""Fills the templates of ``data/walker.wordings.toml``, and keeps the role of every word."""

import random
import re
from collections.abc import Mapping
from functools import cache
from typing import Any

from inflection import pluralize

from scenestore.reasoning.networks.trails import NONE, OTHER, SUBJECT, TOPIC
from scenestore.reasoning.walks.sights import Sight
from scenestore.reasoning.walks.words import frame
from scenestore.scene import LIKELY
from scenestore.vocabulary import data_table, split_words

_CHOICE, _SLOT = re.compile(r"\(([^()]*)\)"), re.compile(r"\{(\w+)\}")
_BEFORE_VOWEL = re.compile(r"\ba(?= \W?[aeio])")
# A word's role is marked by the brackets around it.
_PART = re.compile(r"<([^>]*)>|«([^»]*)»|\[([^\]]*)\]|([^<«\[]+)")
_ROLES = (SUBJECT, OTHER, TOPIC, NONE)
# How far from the middle a box must lie to be called left or right.
ASIDE = 0.3
PLAINLY = 0.5


@cache
def templates() -> dict[str, Any]:
    return data_table("walker.wordings.toml")


def fill(template: str, slots: Mapping[str, str], chance: random.Random) -> tuple[list[str], list[int]]:
    """A question's words and their roles."""
    text, before = template, ""
    while text != before:
        before = text
        text = _CHOICE.sub(lambda found: chance.choice(found[1].split("|")), text)
        text = _SLOT.sub(lambda found: slots.get(found[1]) or chance.choice(templates()["fillers"][found[1]]), text)
    text = _BEFORE_VOWEL.sub("an", text)
    pairs = [
        (word, _ROLES[(found.lastindex or 0) - 1]) for found in _PART.finditer(text) for word in split_words(found[0])
    ]
    return [word for word, _ in pairs], [role for _, role in pairs]


def noun_slots(noun: str) -> dict[str, str]:
    return {"n": f"<{noun}>", "ns": f"<{pluralize(noun)}>"}


def topic_slots(forms: list[str]) -> dict[str, str]:
    stands, bare, third = forms
    return {"x": f"[{stands}]", "v": f"[{bare}]", "s": f"[{third}]", "verb": f"[{bare.split()[0]}]"}


def referring(sight: Sight, kinds: list[str], is_main: bool, chance: random.Random) -> str:
    """One of the ways to point to a sight, as a template. ``kinds`` are those that fit no surer sight."""
    ways = [
        f"(the|the|the|this|that|a) <{sight.name}> (||{{here}})",
        *(f"(the|this) <{kind}> (|{{here}})" for kind in kinds),
    ]
    noun = f"<({'|'.join(['thing', 'object', 'item', *kinds])})>"
    # Most questions just name the thing.
    if chance.random() < PLAINLY:
        return chance.choice(ways[:3])
    if is_main:
        ways += ["(this|it|that)", f"(this|the) {noun} {{here}}"]
    if sight.found:
        ways += [f"the <{fact.object}> {noun}" for fact in sight.attributes[:1]]
        if abs(offset := sight.box[0] + sight.box[2] - 1) > ASIDE:
            ways.append(f"the {noun} (on|to|at) the {'right' if offset > 0 else 'left'}")
    for tie in sight.ties[:2]:
        if tie.chance >= LIKELY and (relation := tie.fact.relation).split()[0] not in frame() - {"on", "in"}:
            start = f"the «{tie.start.name}»"
            is_subject = tie.fact.subject == sight.name
            ways.append(f"the {noun} {relation} {start}" if is_subject else f"the {noun} (that|) {start} is {relation}")
    return chance.choice(ways)
