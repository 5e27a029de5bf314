"""Finds the places and distances in a search. Many towns have everyday names, so a name must earn its reading."""

import math
import re
from collections.abc import Iterator
from functools import cache

import simplemma

from scenestore.errors import InputError
from scenestore.reasoning.filters import Around, Filter, InArea, InPlace, Not, Says
from scenestore.reasoning.gazetteer import LARGE_TOWN, Gazetteer, Place
from scenestore.reasoning.remainder import MARK, Remainder
from scenestore.reasoning.wording import folded, key, listed, phrase, token, wording
from scenestore.store.catalogue import Entries
from scenestore.vocabulary import attribute_spellings, shipped

# GeoNames gives no outlines. These give a village 2 km, Porto 8, Lisbon 11, Paris 20 and London 30.
VILLAGE_KM, KM_A_ROOT_OF_PEOPLE, WIDEST_KM = 2, 0.012, 30
# What "near" adds to that.
NEAR_KM = 20
# A smaller town is taken to be meant only if the archive has a photo there.
KNOWN_TOWN = 15_000
MOST_WORDS = 6

_LEAD = r"(?i)\b(in|from|at|near|around|close to|just outside|outside(?: of)?)\s+"
_WORD = re.compile(r"(?:(?i:st|ste|mt|ft)\.|(?:[A-Z]\.){2,}|[^\W\d_]+(?:['\u2019-][^\W\d_]+)*)(?!\w)")
_WITHIN = r"(?i)\b(?:within\s+(\d{1,6}(?:\.\d+)?)\s*([a-z]+)\s+(?:of|from|around)|near|around)\s+"
_ALONE = rf"(?:^|[,;]|{MARK})\s*([^\W\d_][^,;]*?)\s*(?=$|[,;]|{MARK})"
_POINT = r"\(?([-+]?\d{1,3}(?:\.\d+)?)\s*,\s*([-+]?\d{1,3}(?:\.\d+)?)\)?"


class Places:
    """The places of one search."""

    def __init__(self, search: Remainder, entries: Entries, gazetteer: Gazetteer) -> None:
        self._search, self._entries, self._gazetteer = search, entries, gazetteer

    def cut_distances(self) -> None:
        search, position = self._search, 0
        while lead := re.compile(_WITHIN).search(search.text, position):
            position, unit = lead.end(), wording()["kilometres"].get((lead[2] or "").lower())
            km, span = (float(lead[1]) * unit, f"{lead[1]} {lead[2]}") if unit else (NEAR_KM, f"{NEAR_KM} km")
            point = re.compile(_POINT).match(search.text, position)
            if point and (unit or ("." in point[1] and not lead[1])):
                latitude, longitude = float(point[1]), float(point[2])
                if abs(latitude) > 90 or abs(longitude) > 180:
                    raise InputError(f"{point[0]} is no position. Give the latitude, then the longitude, in degrees.")
                centre = f"{point[1]}, {point[2]}"
                around = Around(self._entries, f"within {span} of {centre}", centre, latitude, longitude, km)
                position = search.cut(lead.start(), point.end(), around)
            elif unit:
                self._cut_distance(lead, km, span)

    def cut_names(self) -> None:
        search, position = self._search, 0
        while lead := re.compile(_LEAD).search(search.text, position):
            start, word = lead.start(), lead[1].lower()
            position, outside = lead.end(), word.startswith("outside")
            near = word in ("near", "around", "close to", "just outside")
            # In "A Man In Orange" the capital says nothing.
            by_case = not search.text.isupper() and (lead[1].islower() or not start)
            while found := self._place_at(position, near, by_case):
                end, place = found
                position = search.cut(
                    start, end, Not(self._entries, f"not {place.reading}", place) if outside else place
                )
                if not (joint := re.compile(r"\s*(?:,\s*)?(?:or|and|nor)\s+|,\s*").match(search.text, position)):
                    break
                start = position = joint.end()
        # A name on its own between commas and other filters, as in "Lisbon, summer 2019".
        for part in reversed(list(re.finditer(_ALONE, search.text))):
            if len(part[1].split()) < MOST_WORDS and (part[1].istitle() or search.has_filters):
                found = self._place_at(part.start(1), near=False, by_case=False, alone=True)
                if found and found[0] >= part.end(1) and not re.search(MARK, search.text[part.start(1) : found[0]]):
                    search.cut(part.start(1), *found)

    def named(self, text: str) -> Filter:
        """For ``place:NAME``, which is never a description."""
        name, _, within = text.partition(",")
        places = self._gazetteer.named(name)
        if within.strip():
            places = self._inside(places, within)
        return self._choose(name.strip(), places, near=False)[0]

    def _cut_distance(self, lead: re.Match[str], km: float, span: str) -> None:
        names = list(self._names(lead.end()))
        for name, end in names:
            if name.islower() and (_is_everyday(name) or not self._search.ends_phrase(end)):
                continue
            places, end, _ = self._look_up(name, end)
            options = [
                Around(self._entries, f"within {span} of {town.label}", town.name, town.latitude, town.longitude, km)
                for town in places
                if town.latitude is not None and town.longitude is not None
            ]
            if options:
                self._search.cut(lead.start(), end, next((option for option in options if option.ids), options[0]))
                return
        # "Within 2 m of a ladder" is about the picture.
        if names and names[-1][0][0].isupper():
            raise InputError(
                f"No town is called {names[-1][0]}. Name one nearby, or give a position such as 38.7,-9.1."
            )

    def _names(self, start: int) -> Iterator[tuple[str, int]]:
        """Each run of words from ``start`` that may be a name, longest first, and where it ends."""
        text, ends = self._search.text, list[int]()
        if text[start : start + 4].lower() == "the ":
            start += 4
            first = self._search.word_after(start)
            if not (first[:1].isupper() or first in listed("after_the")):
                return
        while len(ends) < MOST_WORDS and (word := _WORD.match(text, ends[-1] + 1 if ends else start)):
            ends.append(word.end())
            if text[word.end() : word.end() + 1] != " ":
                break
        if ends and (text[start : ends[0]].lower() not in listed("articles") or text[start : ends[0]] == "US"):
            yield from ((text[start:end], end) for end in reversed(ends))

    def _place_at(self, start: int, near: bool, by_case: bool, alone: bool = False) -> tuple[int, Filter] | None:
        names = [
            (name, end)
            for name, end in self._names(start)
            if self._search.ends_phrase(end)
            or (by_case and name[0].isupper() and self._search.word_after(end).islower())
        ]
        if not names:
            return None
        is_capitalised = by_case and names[0][0][0].isupper()
        if not is_capitalised and _is_everyday(names[-1][0]):
            return None
        # Preparing the gazetteer takes seconds, which an archive without places should never pay.
        if not self._gazetteer.ready and not self._is_possible():
            return None
        for name, name_end in names:
            places, end, is_qualified = self._look_up(name, name_end)
            if not is_qualified and key(name) in attribute_spellings():
                continue
            if not (is_capitalised or is_qualified) and _is_ordinary(name):
                places = [place for place in places if place.population >= KNOWN_TOWN and key(place.name) == key(name)]
                if not places:
                    continue
            if not self._is_possible():
                return None
            chosen, has_photos = self._choose(name, places, near)
            is_whole = places and not alone and self._search.ends_phrase(end)
            if has_photos or (is_whole and (is_qualified or _is_famous(name, places[0])) and self._has_places()):
                return end, chosen
        return None

    def _is_possible(self) -> bool:
        return self._entries.may_have("position") or self._entries.may_have("text")

    def _has_places(self) -> bool:
        """If no photo has one, "a street in London" is better read as a description than answered with nothing."""
        return bool(self._entries.rows("SELECT 1 FROM photos WHERE cell IS NOT NULL OR has_place LIMIT 1"))

    def _look_up(self, name: str, end: int) -> tuple[list[Place], int, bool]:
        """The places of this name, or those in the area that follows it, as in "Paris, Texas"."""
        places = self._gazetteer.named(name)
        if places and (comma := re.compile(r", ?| (?:in )?").match(self._search.text, end)):
            for area, area_end in self._names(comma.end()):
                if self._search.ends_phrase(area_end) and (inside := self._inside(places, area)):
                    return inside, area_end, True
        # People mean the city, unless they say "New York State".
        first = wording()["city_first"]
        return sorted(places, key=lambda place: place.name not in first), end, False

    def _inside(self, places: list[Place], area: str) -> list[Place]:
        areas = self._gazetteer.named(area)
        return [place for place in places if any(one != place and one.holds(place) for one in areas)]

    def _choose(self, name: str, places: list[Place], near: bool) -> tuple[Filter, bool]:
        """The largest namesake that has photos, and whether any photo is surely from there."""
        entries = self._entries
        options = [self._by_position(place, near) for place in places]
        best = next((number for number, option in enumerate(options) if option.ids), 0)
        keys = {key(name), *(places[best].keys if places else ())}
        keys = {one for one in keys if one == key(name) or (one and not _is_everyday(one))}
        tokens = " OR ".join(f'"{token(one)}"' for one in sorted(keys))
        reading = options[best].reading if places else f"in {name}"
        by_place = Says(entries, reading, f"places: ({tokens})")
        by_keyword = Says(entries, reading, f"keywords: ({tokens})")
        sure: list[Filter] = [*options[best : best + 1], by_place]
        others = [by_keyword]
        if not _is_everyday(name):
            # A mention counts only where nothing better is known.
            others.append(
                Says(entries, reading, f"{phrase(name)} NOT {phrase('new ' + name)}", "cell IS NULL AND NOT has_place")
            )
            sure += others if places else []
        return InPlace(entries, reading, tuple(dict.fromkeys([*sure, *others]))), any(option.ids for option in sure)

    def _by_position(self, place: Place, near: bool) -> Filter:
        if place.latitude is None or place.longitude is None:
            return InArea(self._entries, f"in {place.label}", place, self._gazetteer)
        km = min(VILLAGE_KM + KM_A_ROOT_OF_PEOPLE * math.sqrt(place.population), WIDEST_KM) + near * NEAR_KM
        reading = f"{'near' if near else 'in'} {place.label} (within {km:.0f} km)"
        return Around(self._entries, reading, place.name, place.latitude, place.longitude, km)


def _is_famous(name: str, place: Place) -> bool:
    """Whether the name means this place even to someone who has no photo of it."""
    if _is_everyday(name):
        return place.latitude is None
    return place.population >= (LARGE_TOWN if _is_ordinary(name) else KNOWN_TOWN)


def _is_everyday(name: str) -> bool:
    """Whether a search is likelier to mean the thing: bath, turkey, orange, reading, park."""
    words = _everyday()
    return all(word in words or word.removesuffix("s") in words for word in folded(name))


def _is_ordinary(name: str) -> bool:
    """Whether a dictionary has it in lower case, as it has oxford, berlin and sand."""
    return all(simplemma.is_known(word, "en") and simplemma.lemmatize(word, "en").islower() for word in folded(name))


@cache
def _everyday() -> frozenset[str]:
    things = [*shipped().words.values(), *shipped("depictions").words.values()]
    spellings = [*attribute_spellings(), *(spelling for thing in things for spelling in (thing.name, *thing.synonyms))]
    words = {spelling.rpartition(" ")[2] for spelling in spellings}
    return listed("everyday") | listed("articles") | listed("joints") | listed("asking") | words
