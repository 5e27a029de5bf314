"""Which earlier thing a phrase is about: the man or the horse, in "a man on a horse holding a flag"."""

from collections.abc import Sequence
from typing import NamedTuple

from scenestore.reasoning.parsing.links import Links
from scenestore.reasoning.parsing.phrases import Phrase
from scenestore.reasoning.parsing.tagger import Tag
from scenestore.reasoning.query import Wanted, grammar


class Mention(NamedTuple):
    thing: Wanted
    # The thing in whose links it is.
    host: Wanted | None
    # The phrase that brought it in.
    way: Phrase


def hosts(clause: Sequence[Mention], phrase: Phrase, links: Links, end: Wanted | None = None) -> list[Wanted]:
    """The things that ``phrase`` may be about, likeliest first, else nearest. ``end`` is the thing that it links to."""
    first = next(iter(phrase.words), "")
    is_position = bool(end and links.is_position(end))
    is_verb = (phrase.is_verb and not is_position) or (phrase.tag == Tag.AFTER and first.endswith("ing"))
    is_finite = is_verb and not first.endswith(("ing", "ed"))
    is_action = is_verb and not first.endswith("ed") and first not in grammar()["still_verbs"]

    def unlikeliness(mention: Mention) -> tuple[bool, ...]:
        thing = mention.thing
        is_absent = thing.negated and mention.way.tag != Tag.THING
        if phrase.joint:
            # "A man riding a horse and wearing a hat".
            return (thing is not (clause[-1].host or clause[0].thing), is_absent)
        if phrase.follows("relatives"):
            return (is_absent, "who" in phrase.skipped and not links.is_alive(thing))
        if phrase.follows("copulas") or is_finite:
            # "The man on the horse is wearing a hat", "a man whose hat is red".
            return (not mention.way.is_possessive, mention is not clause[0])
        if is_action:
            is_mount = bool({"riding", "on"} & set(thing.predicates)) and not (end and links.is_spatial(end))
            return (is_absent, not links.is_alive(thing), is_mount)
        # What is worn, held or eaten is where its owner is: "a man eating a pizza at a table".
        is_handled = bool(mention.host) and not (thing.backwards or links.is_alive(thing) or mention.way.is_possessive)
        is_handled = is_handled and ("wearing" in thing.predicates or not (links.is_spatial(thing) or is_position))
        return (is_absent, is_handled and phrase.tag == Tag.LINK and not is_verb)

    nearest_first = reversed(clause)
    return [mention.thing for mention in sorted(nearest_first, key=unlikeliness)]
