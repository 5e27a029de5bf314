"""Finds the dates in a search."""

import re
from datetime import date
from functools import cache

from scenestore.reasoning.filters import Taken
from scenestore.reasoning.periods import Period, bounded, date_pattern, in_year, joined, read_period
from scenestore.reasoning.remainder import MARK, Remainder
from scenestore.reasoning.wording import folded, listed, wording
from scenestore.store.catalogue import Entries

_LEAD = re.compile(r"(?i)\b(in|on|from|during|of|before|after|since|until|till|up to|between)\s+(?:the\s+)?$")
_LISTED = re.compile(rf"(?i){MARK}\s*(?:,|,? and|,? or) +$")
_UNTIL = re.compile(r"(?i)\s*(?:[-\u2013]|(to|until|till|through|and|or)\s)\s*(?:the\s+)?")


def cut_dates(search: Remainder, entries: Entries, today: date) -> None:
    if not (re.search(r"\d", search.text) or _triggers().intersection(folded(search.text))):
        return
    position = 0
    while found := date_pattern().search(search.text, position):
        position = found.end()
        lead = _LEAD.search(search.text, 0, found.start())
        start, word = (lead.start(), lead[1].lower()) if lead else (found.start(), "")
        if not lead and search.word_before(start) in listed("numbered") | listed("articles"):
            if search.word_before(start) == "the" and (found["decade"] or found["season_year"]):
                start = search.text.lower().rindex("the", 0, start)
            elif not found["last"]:
                # "The march 2019" still has a year.
                position = found.start() + 1
                continue
        if not (period := read_period(found, today)):
            continue
        word = word or ("in" if _LISTED.search(search.text, 0, start) else "")
        end, joint = found.end(), _UNTIL.match(search.text, found.end())
        second = joint and date_pattern().match(search.text, joint.end())
        last = second and read_period(second, today)
        if last and period.recurs and not last.recurs:
            # "March to June 2019", "November and February 2020".
            period = in_year(found, last.start.year - (period.months[0] > last.edges()[0].month))
        is_range = last and joint and (word == "between" or (joint[1] or "").lower() not in ("and", "or"))
        if is_range and second and last:
            period, end = joined(period, last), second.end()
        elif word == "between":
            continue
        if _is_meant(search, found, period, word, start, end):
            period = period if is_range else bounded(period, word)
            south = tuple((month + 5) % 12 + 1 for month in period.months) if period.is_season else ()
            taken = Taken(entries, f"taken {period.name}", period.start, period.end, period.months, south)
            position = search.cut(start, end, taken)


def _is_meant(search: Remainder, found: re.Match[str], period: Period, lead: str, start: int, end: int) -> bool:
    """Whether the words say when the photo was taken, rather than what it shows."""
    before, after, ends = search.word_before(start), search.word_after(end), search.ends_phrase(end)
    if after and not after.isalnum():
        # "A 2000-piece puzzle", "last year's model".
        return False
    if period.recurs:
        if lead not in ("in", "during", "from", "between") or not ends or after.lower() in ("of", "for", "be"):
            return False
        # "A street in winter" describes snow, and "soldiers in march" a parade.
        is_plain = not period.is_season and found[0] != "march"
        others = folded(search.text[:start] + " " + search.text[end:])
        return is_plain or before == "taken" or listed("asking").issuperset(others)
    if found["decade"]:
        return ends and (len(found["decade"]) == 4 or "the" in search.text[start : found.start()].lower())
    if found["year"] and end == found.end():
        if lead == "of" and before not in listed("asking"):
            return False
        # "2000 boats" is a count, but nobody counts to 2019.
        is_round_count = after.endswith("s") and after.lower() not in listed("asking") and period.start.year % 100 == 0
        return ends or not (is_round_count or after.lower() in listed("counted"))
    return True


@cache
def _triggers() -> frozenset[str]:
    """A date without digits has one of these."""
    months = (name.lower()[:length] for name in wording()["months"] for length in (3, 4, None))
    return frozenset([*months, *wording()["seasons"], "today", "yesterday", "year", "month", "week"])
