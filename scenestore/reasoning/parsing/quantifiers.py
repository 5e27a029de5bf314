"""Reads "every", "all" and "none of", which speak of each such thing in a photo."""

from collections.abc import Iterator, Sequence
from dataclasses import replace

from scenestore.reasoning.query import Query, Wanted, grammar

_SAID = ("attributes", "not_attributes", "links")


def quantify(query: Query, leading: Sequence[str], stages: Sequence[Wanted], is_statement: bool) -> None:
    """ "Everyone wears a helmet" asks for someone who does, and for nobody who does not.

    ``leading`` are the words up to the end of the subject, and ``stages`` the subject before each thing said of it.
    """
    subject, said = query.things[0], set(leading)
    # "All dogs on sofas" and "find every dog on a sofa" ask for a list.
    is_universal = said & set(grammar()["every"]) or ("all" in said and is_statement)
    # The last thing said is the claim. What comes before it chooses whom it is about.
    whom = next((stage for stage in reversed(stages) if any(_exceptions(stage, subject))), None)
    if not whom or subject.count or subject.trait or said & set(grammar()["listing"]):
        return
    if "none" in said and subject.negated:
        query.things.insert(0, replace(whom, negated=False))
    elif is_universal and subject.negated:
        query.things[0] = [*_exceptions(whom, subject)][-1]
    elif is_universal:
        query.exceptions = [*_exceptions(whom, subject)]
        query.things += [replace(thing, negated=True) for thing in query.exceptions]


def _exceptions(whom: Wanted, claimed: Wanted) -> Iterator[Wanted]:
    """For each detail that is claimed of ``whom``, one of them that lacks it."""
    whom = replace(
        claimed, negated=False, **{name: getattr(claimed, name)[: len(getattr(whom, name))] for name in _SAID}
    )
    for word in claimed.attributes[len(whom.attributes) :]:
        yield replace(whom, not_attributes=[*whom.not_attributes, word])
    for word in claimed.not_attributes[len(whom.not_attributes) :]:
        yield replace(whom, attributes=[*whom.attributes, word])
    for link in claimed.links[len(whom.links) :]:
        yield replace(whom, links=[*whom.links, replace(link, negated=not link.negated)])
