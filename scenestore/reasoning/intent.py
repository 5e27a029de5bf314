"""Settles what a parsed query asks, by what the knowledge has: situations, things with a trait, or a description."""

from dataclasses import replace

from scenestore.reasoning.matching import Matcher
from scenestore.reasoning.query import Query, Wanted
from scenestore.reasoning.ranking import size_of
from scenestore.reasoning.situations import Situation
from scenestore.reasoning.walker import Walker
from scenestore.vocabulary import split_words

# More things and leftover words than this make a search a description, whatever goal it names.
MOST_GOAL_PARTS = 3


def settle(query: Query, walker: Walker, matcher: Matcher) -> tuple[Query, list[Situation]]:
    """The query keeps a goal only if situations lead to it, and a trait only if some thing has it."""
    if (goal := _goal(query, matcher)) and (query.things or not query.goal_negated):
        if found := walker.situations(goal):
            return replace(query, things=[*filter(matcher.is_detected, query.things)], goal=goal, rest=[]), found
        if query.goal and not query.things:
            query = replace(query, things=[Wanted([], trait=query.goal)], goal="")
    unknown = [thing for thing in query.things if thing.trait and not matcher.knows(thing)]
    things = [replace(thing, trait="") if thing in unknown else thing for thing in query.things]
    left = [thing.trait for thing in unknown if not any(link.is_trait for link in thing.links)]
    rest = query.rest + split_words(" ".join(["not" * query.goal_negated, query.goal, *left]))
    things = [thing for thing in things if thing != Wanted([])]
    return replace(query, things=things, rest=rest, goal="", goal_negated=False), []


def _goal(query: Query, matcher: Matcher) -> str:
    """The parser's goal, or else the words that name nothing visible: "danger", "rain"."""
    # "A bus travelling on a road" is a description, though travel is something that situations lead to.
    describes = any(thing.links for thing in query.things) and not query.text.rstrip().endswith("?")
    if describes or len(query.rest) + size_of(query) > MOST_GOAL_PARTS:
        return ""
    unknown = [thing.names[0] for thing in query.things if not matcher.is_detected(thing)]
    return query.goal or " ".join([*unknown, *query.rest])
