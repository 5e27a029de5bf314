"""Finds a query's things in the index: for each photo, how likely it is to show them, and why."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from scenestore.features import Floats
from scenestore.reasoning.chances import Places, any_of, best_of, how_many
from scenestore.reasoning.evidence import Claim, Fact, Meaning
from scenestore.reasoning.language import Language
from scenestore.reasoning.query import Query, Wanted, grammar, options
from scenestore.reasoning.things import UNNAMED, Finder, Things
from scenestore.reasoning.ties import Linker
from scenestore.scene import LIKELY
from scenestore.store.columns import Source
from scenestore.store.index import Archive
from scenestore.vocabulary import attribute_spellings, attribute_table, concept_id

# What is left of a match when the graph lacks one of its parts, so that near misses still rank. A detected graph
# misses many a detail; an imported one is taken at its word.
MISSING_DETAIL, MISSING_GIVEN, RULED_OUT = 0.1, 0.001, 0.0001

# From a trait and kinds to the names of the things that have it.
Traits = Callable[[str, tuple[str, ...]], Mapping[str, Meaning]]


class Part(NamedTuple):
    """One requirement: its chance in each photo, and the claim behind the photo at a place."""

    chances: Floats
    tell: Callable[[int], Claim]


def is_known(attribute: str) -> bool:
    """Whether detected objects can have it."""
    return all(word in attribute_spellings() for word in options(attribute))


class Matcher:
    """``by_look`` finds unknown words among the stored regions. ``all_in_view`` supposes that nothing is hidden."""

    def __init__(self, archive: Archive, language: Language, finder: Finder, traits: Traits) -> None:
        self._columns, self._size = archive.columns, len(archive.photos.ids)
        self._language, self._finder, self._traits = language, finder, traits
        self.linker = Linker(archive.columns, language, finder)
        self.by_look = self.all_in_view = False

    def photos(self, wanted: Wanted) -> Part:
        chances, tell = self._in_photos(wanted, self.things(wanted))
        if wanted.negated or wanted.count:
            return Part(chances.clip(RULED_OUT), tell)
        # Each detail that is asked of a thing makes one that was overlooked less likely to do.
        overlooked = self._finder.overlooked(wanted.names) * MISSING_DETAIL ** len(wanted.attributes)
        for link in wanted.links:
            if link.names and not link.negated:
                overlooked *= self.roughly(Wanted(link.names)).chances.clip(MISSING_GIVEN) / 2
        return Part(np.maximum(chances, overlooked), tell)

    def roughly(self, wanted: Wanted) -> Part:
        """A thing by its name, its known attributes and its count alone, which is quick."""
        attributes = [word for word in wanted.attributes if is_known(word)]
        wanted = Wanted(wanted.names, attributes, count=wanted.count, not_names=wanted.not_names)
        return self._in_photos(wanted, self._detailed(wanted, self._finder.named(self._finder.meanings(wanted.names))))

    def _in_photos(self, wanted: Wanted, things: Things) -> Part:
        def tell(photo: int) -> Claim:
            places = np.flatnonzero(things.photos == photo)
            claims = [things.tell(place) for place in _deciding(wanted, places, things.chances[places])]
            return _worded(wanted, claims, f"{wanted} found")

        # Regions overlap, so several of them are no better evidence than the best.
        apart = not (things.rows == UNNAMED).any()
        return Part(_amount(wanted, things.photos, things.chances, self._size, apart), tell)

    def is_detected(self, wanted: Wanted) -> bool:
        """Whether detected objects can have any of its names, or it has none."""
        words = self._language.vocabulary.words
        return not wanted.names or any(name in words for name in self._finder.meanings(wanted.names))

    def settings(self, query: Query) -> list[Part]:
        """The places and events that a photo must depict, and those that it must not."""
        ruled_out = [
            Part(1 - self._depicting(name).chances, lambda _, name=name: Claim(f"not seen to be a scene of {name}"))  # type: ignore[misc]
            for name in query.not_depicts
        ]
        return [*map(self.depicting, query.depicts), *ruled_out]

    def depicting(self, name: str) -> Part:
        parts = [self._depicting(option) for option in options(name)]
        chances = np.max([part.chances for part in parts], axis=0).clip(MISSING_DETAIL)
        return Part(chances, lambda photo: max(parts, key=lambda part: part.chances[photo]).tell(photo))

    def _depicting(self, name: str) -> Part:
        rows, table = self._columns.having("depictions", [name]), self._columns["depictions"]
        chances = best_of(table["photo"][rows], table["score"][rows], self._size)

        # Imported scenes label a kitchen with a box.
        boxed = self.roughly(Wanted([name]))

        def tell(photo: int) -> Claim:
            if boxed.chances[photo] > chances[photo]:
                return boxed.tell(photo)
            fact = Fact(
                subject="photo", relation="depicts", object=name, key=self._columns.ids[photo] + concept_id(name)
            )
            return Claim(f"{name} ({chances[photo]:.2f})", (), (fact,)) if chances[photo] else Claim()

        return Part(np.maximum(chances, boxed.chances), tell)

    def things(self, wanted: Wanted) -> Things:
        """The objects that may be the wanted thing, with all that is asked of it."""
        if not wanted.trait:
            return self._detailed(wanted, self._named(wanted))
        links = [link for link in wanted.links if not link.is_trait]
        known = self._detailed(replace(wanted, links=links), self._finder.named(self._having(wanted)))
        return known if links == wanted.links else (known + self._detailed(wanted, self._named(wanted))).once()

    def _named(self, wanted: Wanted) -> Things:
        things = self._finder.named(self._finder.meanings(wanted.names), wanted.names)
        things += self._finder.perhaps(wanted.names, benefit_of_doubt=wanted.negated and bool(wanted.predicates))
        for name in wanted.names if self.by_look else ():
            if not self.is_detected(Wanted([name])):
                things += self._finder.by_look(name)
        if any(one.negated or one.count for one in wanted.everything()):
            # An arm says that someone is there, but not how many are, nor what they lack.
            things = things.where(things.sources != Source.BY_RULE)
        return things

    def _having(self, wanted: Wanted) -> Mapping[str, Meaning]:
        first, _, others = wanted.trait.partition(" ")
        return self._traits(others if first in grammar()["relatives"] else wanted.trait, tuple(wanted.names))

    def knows(self, wanted: Wanted) -> bool:
        """Whether the knowledge is sure of any word that has the wanted trait."""
        return any(meaning.chance >= LIKELY for meaning in self._having(wanted).values())

    def names(self, wanted: Wanted) -> list[str]:
        """The stored names that are likely to be the wanted thing."""
        meanings = self._having(wanted) if wanted.trait else self._finder.meanings(wanted.names)
        stored = self._columns.word_places
        return [
            name for name, one in meanings.items() if one.chance >= LIKELY and (name in stored or name in wanted.names)
        ]

    def _detailed(self, wanted: Wanted, things: Things) -> Things:
        if wanted.not_names:
            things = things.where(
                ~np.isin(things.rows, self._finder.named(self._finder.meanings(wanted.not_names)).rows)
            )
        for name in wanted.attributes:
            things = self._described(things, name, negated=False)
        for name in wanted.not_attributes:
            things = self._described(things, name, negated=True)
        for at, link in enumerate(wanted.links):
            things = self._linked(things, link, is_further=at > 0)
        return things

    def _attributed(self, things: Things, names: Sequence[str]) -> Floats:
        rows, table = self._columns.having("attributes", names), self._columns["attributes"]
        # The spare last place answers for UNNAMED.
        size = len(self._columns["objects"]["word"]) + 1
        return best_of(table["object"][rows], table["score"][rows], size)[things.rows]

    def _described(self, things: Things, name: str, negated: bool) -> Things:
        each = {option: self._attributed(things, [option]) for option in options(name)}
        scores = np.max([*each.values()], axis=0)

        def why(place: int) -> Claim:
            if negated or not scores[place]:
                return Claim(f"not seen to be {name}")
            thing, value = things.tell(place).objects[0], max(each, key=lambda option: each[option][place])
            fact = Fact(subject=thing.name, relation="is", object=value, key=thing.id + concept_id(value))
            return Claim(f"that is {value} ({scores[place]:.2f})", (), (fact,))

        if negated:
            return things.given((1 - scores).clip(RULED_OUT), why)
        # Another value of the same group speaks against it.
        groups = [group["values"] for group in attribute_table()["group"] if each.keys() & group["values"]]
        rivals = [value for values in groups for value in values]
        return things.given(
            np.where(scores > 0, scores, _missing(things) * (1 - self._attributed(things, rivals) / 2)), why
        )

    def _linked(self, things: Things, link: Wanted, is_further: bool) -> Things:
        others = self.things(link)
        ties = self.linker.ties(things, others, link)
        chances = ties.chances * others.chances[ties.others]
        found = _amount(link, ties.ones, chances, len(things), apart=False)
        in_view = self.linker.in_view(things, link) if link.negated else np.ones(len(things), np.float32)
        if self.all_in_view:
            in_view = np.where(in_view < LIKELY, 1, in_view)
        missed = np.full(len(things), RULED_OUT, np.float32)
        if not (link.negated or link.count):
            nearby = np.maximum(best_of(others.photos, others.chances, self._size), self._finder.overlooked(link.names))
            missed = _missing(things) * nearby[things.photos]

        def tell_tie(tie: int, thing: str) -> Claim:
            other, edge = others.tell(ties.others[tie]), ties.edges[tie]
            ends = (thing, other.objects[0].name)[:: -1 if link.backwards else 1]
            by_boxes = Fact(subject=ends[0], relation=link.predicates[0], object=ends[1], key=None)
            said = Claim(by_boxes.relation, (), (by_boxes,)) if edge == UNNAMED else self.linker.tell(edge)
            return Claim("with") & other & said & Claim("it") if link.backwards else said & other

        def why(place: int) -> Claim:
            if in_view[place] < LIKELY:
                return Claim(f"too small or cut off, so it cannot be told whether it {link}")
            own = np.flatnonzero(ties.ones == place)
            thing = things.tell(place).objects[0].name if len(own) else ""
            claims = [tell_tie(tie, thing) for tie in _deciding(link, own, chances[own])]
            claim = _worded(link, claims, f"that {link}" if link.negated else f"but not seen that it {link}")
            # Without it, a further link would seem to be about the last one's end.
            return Claim("and" * (is_further and not claim.text.startswith("but"))) & claim

        return things.given(np.maximum(found * in_view, missed), why)


def _missing(things: Things) -> Floats:
    return np.where(things.sources == Source.SEEN, np.float32(MISSING_DETAIL), np.float32(MISSING_GIVEN))


def _amount(wanted: Wanted, groups: Places, chances: Floats, size: int, apart: bool) -> Floats:
    """Each group's chance of having as many as are wanted: one or more, a count, or none."""
    if wanted.count:
        found = how_many(groups[chances > MISSING_GIVEN], chances[chances > MISSING_GIVEN], size, *wanted.count)
    elif not apart or wanted.links or wanted.attributes or wanted.not_attributes or wanted.trait:
        # Many near misses make no match.
        found = best_of(groups, chances, size)
    else:
        found = any_of(groups, chances, size)
    return 1 - found if wanted.negated else found


def _deciding(wanted: Wanted, places: Places, chances: Floats) -> list[int]:
    """The likeliest of these places; for a count or an absence, all that are likely."""
    order = np.argsort(-chances, kind="stable")
    return places[order[chances[order] >= LIKELY] if wanted.count or wanted.negated else order[:1]].tolist()


def _worded(wanted: Wanted, claims: list[Claim], otherwise: str) -> Claim:
    if not claims and (wanted.negated or not wanted.count):
        return Claim(otherwise if wanted.negated or wanted.predicates else "")
    amount = f"{len(claims)} of {' or '.join(wanted.names) or 'them'}{':' * bool(claims)}" if wanted.count else ""
    return Claim("but" * wanted.negated) & Claim(amount) & Claim.listing(claims)
