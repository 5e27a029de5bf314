"""A search from which filters are being cut. Each leaves a mark, by which "not" and "or" find it."""

import re

from scenestore.reasoning.filters import AnyOf, Filter, Filters, Not
from scenestore.reasoning.wording import folded, listed

# The marks are private-use characters, numbered from here.
_FIRST = 0xF0000
MARK = "[\U000f0000-\U000ffffd]"
_NEXT = re.compile(r"\s*([^\W_]+|['\u2019-](?=\w))?")
_TAKEN = r"(?:(?:that|which)\s+)?(?:(?:is|are|was|were)\s+)?(?:(?:taken|photographed|dated)\s*)?"
_CHOICE = rf"(?i)({MARK})((?:\s*,\s*{MARK})*)\s*,?\s*\b(or|and|nor)\s+{_TAKEN}({MARK})"
_DENIAL = (
    rf"(?i)(?:\b(?:but\s+)?{_TAKEN}(?:not|neither|except|excluding|far|away|other\s+than)\s+{_TAKEN}|(?<!\S)-)({MARK})"
)
_GAP = rf"(?i)(?:(?:[,;]|\b(?:and|or|but|either)\b)\s*)*(?:\b{_TAKEN})?(?:\(\s*{MARK}\s*\)|{MARK})"


class Remainder:
    def __init__(self, text: str) -> None:
        self._given, self.text = text, re.sub(MARK, " ", text)
        self._filters: list[Filter] = []
        self._typed: list[str] = []

    @property
    def has_filters(self) -> bool:
        return bool(self._filters)

    def cut(self, start: int, end: int, found: Filter) -> int:
        """Put a mark in the place of these characters, and return the position after it."""
        self._typed.append(re.sub(MARK, lambda mark: self._typed[ord(mark[0]) - _FIRST], self.text[start:end]))
        self.text = self.text[:start] + chr(_FIRST + len(self._filters)) + self.text[end:]
        self._filters.append(found)
        return start + 1

    def word_before(self, position: int) -> str:
        """In lower case. Empty at the start and after punctuation."""
        found = re.search(r"([^\W_]+)\s*$", self.text[:position])
        return found[1].lower() if found else ""

    def word_after(self, position: int) -> str:
        """As it was typed. Empty at the end, and before punctuation or a filter."""
        found = _NEXT.match(self.text, position)
        return (found and found[1]) or ""

    def ends_phrase(self, position: int) -> bool:
        """False for "in London fog" and "in 1920s clothes", where the name says what kind of thing follows."""
        word = self.word_after(position)
        is_verb = word.islower() and word.endswith("ing") and word not in listed("nouns_in_ing")
        return not word or word.lower() in listed("joints") or is_verb

    def finish(self) -> tuple[Filters, str]:
        if not self._filters:
            return Filters(), self._given
        position = 0
        while found := re.compile(_CHOICE).search(self.text, position):
            options = [self._filter(mark) for mark in re.findall(MARK, found[0])]
            if found[3].lower() != "and" or all(one.family and one.family == options[0].family for one in options):
                either = AnyOf(options[0].entries, " or ".join(one.reading for one in options), tuple(options))
                position = self.cut(*found.span(), either) - 1
            else:
                position = found.start() + 1
        while found := re.search(_DENIAL, self.text):
            denied = self._filter(found[1])
            self.cut(*found.span(), Not(denied.entries, f"not {denied.reading}", denied))
        marks = re.findall(MARK, self.text)
        filters = Filters(tuple(map(self._filter, marks)), tuple(self._typed[ord(mark) - _FIRST] for mark in marks))
        text = " ".join(re.sub(_GAP, " ", self.text).split()).strip(",; ")
        return filters, "" if listed("asking").issuperset(folded(text)) else re.sub(r" (?=[,;]|[.?!]+$)", "", text)

    def _filter(self, mark: str) -> Filter:
        return self._filters[ord(mark) - _FIRST]
