"""The archivist's side of search: dates, places, folders, and what photos say of themselves."""

import re
from collections.abc import Sequence
from datetime import date
from pathlib import Path

from scenestore.errors import InputError
from scenestore.reasoning.dates import cut_dates
from scenestore.reasoning.filters import Filter, Filters, InFolder, Says
from scenestore.reasoning.gazetteer import Gazetteer
from scenestore.reasoning.places import Places
from scenestore.reasoning.remainder import Remainder
from scenestore.reasoning.wording import folded, listed, quote, stem, terms
from scenestore.settings import Settings
from scenestore.store.catalogue import Entries
from scenestore.store.connection import Graph

_QUOTED = r"[\"“”](?P<quoted>[^\"“”]*)[\"“”]"
_VALUE = rf"(?:{_QUOTED}|'(?P<single>[^']+)'(?!\w)|(?P<bare>[^\s,;\"“”]+))"
_FIELD = rf"(?i)\b(?:(?:in|from|with)\s+)?(?P<field>folder|keyword|tag|caption|place):\s*{_VALUE}"
_FOLDER = rf"(?i)\b(?:in|from|under)\s+(?P<the>the\s+)?folder\s+(?:(?:called|named)\s+)?{_VALUE}"
_FOLDER_LAST = rf"(?i)\b(?:in|from)\s+(?:the|my)\s+{_VALUE}\s+folder\b"
# The words of a folder's name that may follow its first without quotes.
MOST_FOLDER_WORDS = 4


class Catalogue:
    """Threads may share one. Making one reads nothing."""

    def __init__(self, graph: Graph, settings: Settings) -> None:
        self._graph, self._folder, self._gazetteer = graph, settings.home / "index", Gazetteer(settings.cache)

    def split(self, text: str, today: date | None = None) -> tuple[Filters, str]:
        """The filters in a search, and the rest of it, which may be empty. With no filter, the rest is ``text``."""
        search, entries = Remainder(text), self._entries()
        places = Places(search, entries, self._gazetteer)
        _cut_fields(search, entries, places)
        _cut_folders(search, entries)
        _cut_quotes(search, entries)
        places.cut_distances()
        cut_dates(search, entries, today or date.today())
        places.cut_names()
        return search.finish()

    def own_words(self, text: str, among: Sequence[str] | None = None) -> dict[str, tuple[float, str]]:
        """For each photo whose own text has any of the text's content words: their share, and a clause naming them.

        ``among`` spares the listing of any but these few photos.
        """
        words = {stem(word): word for word in folded(text) if word not in listed("small") | listed("asking")}
        if not words or not (entries := self._entries()).may_have("text"):
            return {}
        # Photos are grouped by the words that they have, since there are far fewer groups than photos.
        groups: dict[tuple[str, ...], frozenset[str]] = {}
        for root, word in words.items():
            ids = entries.matching(f'text: "{root}"', among=among)
            for had, others in list(groups.items()):
                if both := ids & others:
                    groups[had], groups[*had, word], ids = others - both, both, ids - both
            groups[word,] = ids
        found: dict[str, tuple[float, str]] = {}
        for had, ids in groups.items():
            found |= dict.fromkeys(ids, (len(had) / len(words), f"with {', '.join(had)} in its own text"))
        return found

    def quote(self, id: str, text: str) -> str:
        """A fuller clause for one photo of ``own_words``: the caption or keywords that have the words."""
        return quote(self._entries().own_text(id), " ".join(stem(w) for w in folded(text) if w not in listed("small")))

    def prepare(self) -> None:
        """Do the copying that the next search with a filter would otherwise wait for."""
        entries = self._entries()
        entries.may_have("text")
        entries.may_have("position")
        entries.name_cells(self._gazetteer.region)

    def _entries(self) -> Entries:
        return Entries(self._graph, self._folder, terms)


def _value(found: re.Match[str]) -> str:
    return found["quoted"] or found["single"] or (found["bare"] or "").rstrip(".?!)")


def _in_folder(entries: Entries, name: str) -> Filter:
    path = Path.home().as_posix() + name[1:] if name.startswith("~/") else name
    return InFolder(entries, f'in the folder "{name}"', path)


def _cut_fields(search: Remainder, entries: Entries, places: Places) -> None:
    while found := re.search(_FIELD, search.text):
        field, value = found["field"].lower(), _value(found)
        if field == "folder" and value.strip("/"):
            search.cut(*found.span(), _in_folder(entries, value))
        elif folded(value):
            search.cut(*found.span(), places.named(value) if field == "place" else Says.exactly(entries, value))
        else:
            raise InputError(f'{found[0]} names nothing. Write a word, or several in quotes: {field}:"two words"')


def _cut_folders(search: Remainder, entries: Entries) -> None:
    """A folder is also a thing on a desk, so all but "in folder NAME" must name one that the archive has."""
    for pattern in (_FOLDER, _FOLDER_LAST):
        position = 0
        while found := re.compile(pattern).search(search.text, position):
            position, names = found.end(), [(_value(found), found.end())]
            if pattern == _FOLDER and found["bare"] == names[0][0]:
                while len(names) <= MOST_FOLDER_WORDS and (word := re.match(r" [\w/&-]+", search.text[names[0][1] :])):
                    names.insert(0, (names[0][0] + word[0], names[0][1] + word.end()))
            options = [(end, _in_folder(entries, name)) for name, end in names]
            is_plain = not found["bare"] or (pattern == _FOLDER and names[-1][0].lower() not in listed("joints"))
            if chosen := next((one for one in options if one[1].ids), options[-1] if is_plain else None):
                position = search.cut(found.start(), *chosen)


def _cut_quotes(search: Remainder, entries: Entries) -> None:
    """Not what a sign in the picture says, and not in an archive that has no text to look in."""
    position = 0
    while found := re.compile(rf"(?<!\w){_QUOTED}").search(search.text, position):
        position, words = found.end(), found["quoted"].strip()
        before, says = ["", *folded(search.text[: found.start()])][-1], Says.exactly(entries, words)
        is_sign = not listed("signs").isdisjoint([before, search.word_after(found.end()).lower()])
        # In 'a "selfie" stick' the quotes are only a manner of speaking, unless a photo does say so.
        if folded(words) and not is_sign and entries.may_have("text") and (before not in ("a", "an") or says.ids):
            position = search.cut(*found.span(), says)
