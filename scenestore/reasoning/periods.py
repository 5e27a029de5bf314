"""The days that a written date stands for."""

import re
from dataclasses import dataclass, replace
from datetime import date, timedelta
from functools import cache

from scenestore.errors import InputError
from scenestore.reasoning.wording import wording
from scenestore.scene import OLDEST_PHOTOGRAPH

_DAY = timedelta(1)


@dataclass(frozen=True)
class Period:
    """``end`` is the day after the last. ``months`` narrows it; a season's are six later in the south."""

    name: str
    start: date = date.min
    end: date = date.max
    months: tuple[int, ...] = ()
    is_season: bool = False

    @property
    def recurs(self) -> bool:
        return self.start == date.min

    def edges(self) -> tuple[date, date]:
        """A season's are the northern ones, and a winter starts in the December before."""
        if not self.months:
            return self.start, self.end
        firsts = (_first(self.start.year, month) for month in range(self.start.month, self.start.month + 12))
        last = next(first for first in firsts if first.month == self.months[-1])
        return _first(last.year, last.month - len(self.months) + 1), _first(last.year, last.month + 1)


@cache
def date_pattern() -> re.Pattern[str]:
    month = "|".join([*wording()["months"], "sept", *(name[:3] for name in wording()["months"])])
    season, nth = "|".join(wording()["seasons"]), "(?:st|nd|rd|th)?"
    forms = [
        r"(?P<iso_year>\d{4})(?P<dash>[-/])(?P<iso_month>\d\d?)(?:(?P=dash)(?P<iso_day>\d\d?))?",
        r"(?P<one>\d\d?)[-/.](?P<other>\d\d?)[-/.](?P<slash_year>\d{4})",
        rf"(?:(?P<day_first>\d\d?){nth} +(?:of +)?)?(?P<month>{month})"
        rf"(?:\.? +(?P<day_last>\d\d?){nth})?(?:[.,]? +(?:of +)?(?P<month_year>\d{{4}}))?",
        rf"(?P<last>last|past|this) +(?:(?P<count>\d{{1,3}}) +(?=day|week|month|year))?"
        rf"(?P<unit>(?<=\d )day|week|month|year|{season})s?",
        r"(?P<ago>\d{1,3}) +(?P<ago_unit>day|week|month|year)s? +ago|(?P<near_day>today|yesterday)",
        rf"(?P<season>{season})(?:,? +(?:of +)?(?P<season_year>\d{{4}})"
        r"(?P<next_year>(?<=winter \d{4})[-/](?:\d\d){1,2})?)?",
        r"(?P<decade>\d{3}0|\d0)['\u2019]?s",
        r"(?:year +)?(?P<year>\d{4})",
    ]
    # Not within a word, an amount, a time or a longer number. Only ASCII letters have a case here.
    return re.compile(rf"(?<![\w$£€#+])(?<!\d[.,:/])(?<![^\W\d]-)(?ai:{'|'.join(forms)})(?![\w%]|[.,:/]\d)")


def bounded(period: Period, lead: str) -> Period:
    if period.recurs or lead not in ("before", "after", "since", "until", "till", "up to"):
        return replace(period, name=f"{'on' if period.end - period.start == _DAY else 'in'} {period.name}")
    start, end = period.edges()
    bounds = {"before": (date.min, start), "after": (end, date.max), "since": (start, date.max)}
    return Period(f"{lead if lead in bounds else 'until'} {period.name}", *bounds.get(lead, (date.min, end)))


def joined(first: Period, last: Period) -> Period:
    if first.recurs and last.recurs:
        count = (last.months[-1] - first.months[0]) % 12 + 1
        months = tuple((first.months[0] + step - 1) % 12 + 1 for step in range(count))
        return Period(f"from {first.name.partition(' ')[0]} to {last.name}", months=months, is_season=first.is_season)
    if last.recurs:
        raise InputError(f"The period from {first.name} has no year at its end. Add one.")
    first, last = sorted((first, last), key=Period.edges)
    return Period(f"from {first.name} to {last.name}", first.edges()[0], last.edges()[1])


def read_period(found: re.Match[str], today: date) -> Period | None:
    """None for a number that no photo can have as its year."""
    if found["last"] or found["ago"] or found["near_day"]:
        return _relative(found, today)
    if found["decade"]:
        year = int(found["decade"])
        year = year if year > 99 else today.year - (today.year - year) % 100
        return Period(f"the {year}s", date(year, 1, 1), date(year + 10, 1, 1)) if _is_year(year + 9, today, 9) else None
    given = next(filter(None, found.group("iso_year", "slash_year", "month_year", "season_year", "year")), None)
    if not given:
        name = _month_name(found["month"]) if found["month"] else found["season"].lower()
        months = (_month(found["month"]),) if found["month"] else tuple(wording()["seasons"][name])
        is_day = found["day_first"] or found["day_last"]
        return None if is_day else Period(f"{name} of any year", months=months, is_season=not found["month"])
    return in_year(found, int(given)) if _is_year(int(given), today, 1) else None


def in_year(found: re.Match[str], year: int) -> Period:
    if found["season"]:
        name = found["season"].lower()
        months = tuple(wording()["seasons"][name])
        if found["next_year"]:
            return Period(f"{name} {year}/{year + 1}", date(year, 9, 1), date(year + 1, 9, 1), months, True)
        return Period(f"{name} {year}", date(year, 1, 1), date(year + 1, 1, 1), months, True)
    month = _month(found["month"]) if found["month"] else found["iso_month"]
    day = found["day_first"] or found["day_last"] or found["iso_day"]
    if found["slash_year"]:
        month, day = sorted(map(int, found.group("one", "other")))
        if month != day and month > 0 and day <= 12:
            raise InputError(
                f"{found[0]} may be either of two days. Write {year}-{month:02}-{day:02} or {year}-{day:02}-{month:02}."
            )
    if month is None:
        return _whole_year(year)
    if day is None and 12 < int(month) > year % 100:
        # "2015-18".
        last = year - year % 100 + int(month)
        return Period(f"{year} to {last}", date(year, 1, 1), date(last + 1, 1, 1))
    try:
        start = date(year, int(month), 1 if day is None else int(day))
    except ValueError as error:
        raise InputError(f"There is no such date as {found[0]}. Check its day and month.") from error
    return _whole_month(start) if day is None else _days(start, start)


def _relative(found: re.Match[str], today: date) -> Period:
    if found["near_day"]:
        day = today - _DAY * (found["near_day"].lower() == "yesterday")
        return _days(day, day)
    unit, count = (found["unit"] or found["ago_unit"]).lower(), found["count"] or found["ago"]
    back = int(count) if count else int(found["last"].lower() != "this")
    if unit in wording()["seasons"]:
        # The twelve months before the present season hold one of each, in either hemisphere.
        end = _first(today.year, today.month - today.month % 3) if back else date(today.year + 1, 1, 1)
        months = tuple(wording()["seasons"][unit])
        name = f"the last whole {unit}" if back else f"{unit} {today.year}"
        return Period(name, _first(end.year - 1, end.month), end, months, True)
    if found["count"] or (found["last"] or "").lower() == "past":
        if unit in ("day", "week"):
            return _days(today - _DAY * back * (7 if unit == "week" else 1), today)
        month = _whole_month(_first(today.year, today.month - back * (12 if unit == "year" else 1)))
        return _days(min(month.start + _DAY * (today.day - 1), month.end - _DAY), today)
    if unit == "day":
        return _days(today - _DAY * back, today - _DAY * back)
    if unit == "week":
        monday = today - _DAY * (today.weekday() + 7 * back)
        return _days(monday, monday + 6 * _DAY)
    return _whole_month(_first(today.year, today.month - back)) if unit == "month" else _whole_year(today.year - back)


def _days(first: date, last: date) -> Period:
    names = (f"{day.day} {_whole_month(day.replace(day=1)).name}" for day in sorted({first, last}))
    return Period(("" if first == last else "the days from ") + " to ".join(names), first, last + _DAY)


def _whole_year(year: int) -> Period:
    return Period(str(year), date(year, 1, 1), date(year + 1, 1, 1))


def _whole_month(first: date) -> Period:
    return Period(f"{wording()['months'][first.month - 1]} {first.year}", first, _first(first.year, first.month + 1))


def _first(year: int, month: int) -> date:
    """The first day of a month, which may be counted past either end of the year."""
    return date(year + (month - 1) // 12, (month - 1) % 12 + 1, 1)


def _is_year(year: int, today: date, ahead: int) -> bool:
    return OLDEST_PHOTOGRAPH <= year <= today.year + ahead


def _month(word: str) -> int:
    return [name[:3].lower() for name in wording()["months"]].index(word[:3].lower()) + 1


def _month_name(word: str) -> str:
    return wording()["months"][_month(word) - 1]
