"""The words that things are named with: their synonyms, their kinds, and how spellings map to them."""

import re
import tomllib
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache, lru_cache
from pathlib import Path
from typing import Any

import simplemma
import snowballstemmer
from inflection import singularize

from scenestore.errors import InputError

DATA = Path(__file__).parent / "data"

_ENTRY = re.compile(r"(?P<group>\*)?(?P<name>[^()=]+?)\s*(?:\((?P<phrase>[^()]+)\))?\s*(?:=(?P<synonyms>[^()]+))?")


def plain(text: str) -> str:
    """One spelling for case, spacing and Unicode form."""
    return " ".join(unicodedata.normalize("NFKC", text).lower().replace("_", " ").split())


def split_words(text: str) -> list[str]:
    return re.findall(r"\w+", plain(text))


@lru_cache(maxsize=100_000)
def lemmas(text: str) -> str:
    """The uninflected form of each word: "Sitting on" and "sits on" both give "sit on"."""
    return " ".join(simplemma.lemmatize(word, lang="en").lower() for word in split_words(text))


@lru_cache(maxsize=100_000)
def stems(text: str) -> str:
    """For comparing verbs. Lemmas undo "held" and "worn", but leave "sitting" and "cutting", which are nouns too."""
    return " ".join(snowballstemmer.stemmer("english").stemWords(lemmas(text).split()))


@lru_cache(maxsize=100_000)
def singulars(word: str) -> list[str]:
    """What a word may be the plural of, or another form of. The lemmatiser takes "shelves" for a verb."""
    forms = [lemmas(word)]
    if word.endswith("s"):
        forms = [
            re.sub("(l|ar|[eo]a|oo)ves$", r"\1f", word),
            *forms,
            word[:-1],
            singularize(word),
            re.sub("(?<=[ozhsx])es$", "", word),
        ]
    return [form for form in dict.fromkeys(forms) if form != word]


def concept_id(name: str) -> str:
    """The id that CSKG gives a word."""
    return "/c/en/" + plain(name).replace(" ", "_")


def read_text(path: Path) -> str:
    """A user's text file."""
    try:
        return path.read_text(encoding="utf-8-sig")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not UTF-8 text. Save it as UTF-8.") from error
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror}.") from error


@dataclass
class Word:
    name: str
    # What the models are shown for this word; None for a word that only groups others.
    phrase: str | None = None
    synonyms: list[str] = field(default_factory=list)
    parents: list[str] = field(default_factory=list)


class Vocabulary:
    """Words read from files of lines like ``hat: cap = baseball cap, beanie``; a bare word is a line too."""

    def __init__(self, files: Iterable[Path]) -> None:
        self.words: dict[str, Word] = {}
        self._spellings: dict[str, str] = {}
        self._ancestors: dict[str, tuple[str, ...]] = {}
        for path in files:
            for number, line in enumerate(read_text(path).splitlines(), 1):
                try:
                    # A spreadsheet puts tabs between cells, and quotes round those with a comma.
                    self._read_line(plain(line.partition("#")[0].replace("\t", ",").replace('"', "")))
                except ValueError as error:
                    raise InputError(f"{path}, line {number}: {error}.") from error

    def _read_line(self, line: str) -> None:
        heading, _, entries = line.rpartition(":")
        parent = self._add(heading.strip(", "), is_heading=True) if heading else None
        for entry in filter(None, map(str.strip, re.split("[,;]", entries))):
            word = self._add(entry, is_heading=False)
            if parent and parent is not word and parent.name not in word.parents:
                word.parents.append(parent.name)

    def _add(self, entry: str, is_heading: bool) -> Word:
        parts = _ENTRY.fullmatch(entry)
        if not parts or not split_words(parts["name"]) or ":" in entry or len(entry) > 200:
            raise ValueError(f"expected a short entry like 'word (phrase) = synonym', but got {entry[:60]!r}")
        name = self._spellings.get(" ".join(split_words(parts["name"])), parts["name"])
        word = self.words.setdefault(name, Word(name))
        if not (is_heading or parts["group"]):
            word.phrase = parts["phrase"] or word.phrase or name
        word.synonyms += filter(None, map(str.strip, (parts["synonyms"] or "").split("=")))
        for spelling in (name, *word.synonyms):
            self._spellings.setdefault(" ".join(split_words(spelling)), name)
        return word

    def find(self, text: str) -> str | None:
        """The word that a spelling, a synonym or a plural stands for."""
        *first, last = split_words(text) or [""]
        if found := self._spellings.get(" ".join([*first, last])):
            return found
        # "Watching" is no watch, and "boxed" no box: only plurals are undone.
        if last.endswith(("ing", "ed")):
            return None
        return next(filter(None, (self._spellings.get(" ".join([*first, form])) for form in singulars(last))), None)

    def ancestors(self, name: str) -> tuple[str, ...]:
        """Every broader word, nearest first."""
        if name not in self._ancestors:
            found = [name]
            for known in found:
                if known in self.words:
                    found += [parent for parent in self.words[known].parents if parent not in found]
            self._ancestors[name] = tuple(found[1:])
        return self._ancestors[name]

    def synonyms(self, name: str) -> list[str]:
        return self.words[name].synonyms if name in self.words else []

    def is_a(self, name: str) -> list[str]:
        """A word's synonyms, then its ancestors."""
        return [*self.synonyms(name), *self.ancestors(name)]

    def kinds(self, name: str) -> list[str]:
        """A word and every narrower one."""
        return [name, *(other for other in self.words if name in self.ancestors(other))]

    def phrases(self) -> dict[str, str]:
        """The words that a model may choose, and what it is shown for each."""
        return {name: word.phrase for name, word in self.words.items() if word.phrase}


@cache
def shipped(name: str = "vocabulary") -> Vocabulary:
    """One of the package's own word lists."""
    return Vocabulary([DATA / f"{name}.txt"])


def data_table(name: str) -> dict[str, Any]:
    """One of the package's TOML files."""
    return tomllib.loads(read_text(DATA / name))


@cache
def attribute_table() -> dict[str, Any]:
    return data_table("attributes.toml")


@cache
def attribute_spellings() -> dict[str, str]:
    """Each way to say an attribute, and the value that it stands for."""
    table = attribute_table()
    return {value: value for group in table["group"] for value in group["values"]} | table["spellings"]
