"""What a file's ids, relations and labels are called in the graph."""

import re
import unicodedata
from functools import cache, lru_cache

from scenestore.reasoning.language import Language
from scenestore.vocabulary import attribute_spellings, data_table, plain

SCENE_TYPES = {"SHOWS", "RELATES", "IMPLIES", "DEPICTS", "HAS_ATTRIBUTE", "COPY_OF", "DESCRIBES"}
# The local engine names files after a type, and a file name has at most 255 bytes.
LONGEST_RELATION = 50

# The 2020 release joins the ids of merged nodes with plus signs.
_MERGED = re.compile(r"\+(?=/c/|[a-z]{2}:)")
_NAMED = re.compile(r"/c/[^/]+/([^/]+)(?:/.*)?|wn:(.+)\.[a-z]\.\d+|fn:(?:.*:)?(.+)|(?:at:|rg:en_|rg:|vg:)(.+)")
_ID = re.compile(r"/c/\S+|[a-z]{2}:\S+|Q\d+")
_STRING = re.compile(r'"((?:[^"\\]|\\.)*)"|\'((?:[^\'\\]|\\.)*)\'@[\w-]+')
_STRINGS = re.compile(rf"(?:{_STRING.pattern})(?:\|(?:{_STRING.pattern}))*")
_NAMESPACE = re.compile(r"^(/r/|https?://\S*[/#]|[a-z]+:(?=\S))")
_WORD_START = re.compile(r"(?<=[a-z\d])(?=[A-Z])|(?<=[A-Z])(?=[A-Z][a-z])")


def is_id(text: str) -> bool:
    """Whether a text has the form of one of CSKG's ids."""
    return bool(_ID.fullmatch(text))


def items(cell: str) -> list[str]:
    """The items of a KGTK list, whether it is quoted or bare."""
    if cell.startswith(('"', "'")) and _STRINGS.fullmatch(cell):
        return [re.sub(r"\\(.)", r"\1", double or single) for double, single in _STRING.findall(cell)]
    return cell.split("|")


def concept_name(id: str, labels: str = "") -> str:
    """A label belongs to its row, not to its node, so it is used only when the id has no name in it."""
    if id.startswith("/c/en/") and "+" not in id and (name := plain(id[6:].partition("/")[0])):
        return name
    for part in _MERGED.split(id) if "+" in id else (id,):
        if (named := _NAMED.fullmatch(part)) and (name := plain(named[named.lastindex or 0])):
            return name
    return next(filter(None, map(plain, [*items(labels), *items(id)])), id)


@lru_cache(maxsize=10_000)
def relation_type(text: str) -> str:
    """``/r/UsedFor`` and "used for" give ``USED_FOR``. Only letters, digits and underscores come out."""
    bare = _NAMESPACE.sub("", unicodedata.normalize("NFKC", text).strip())
    name = "_".join(re.findall(r"[^\W_]+", _WORD_START.sub(" ", bare).upper()))
    if not any(map(str.isalpha, name)):
        raise ValueError(f"the relation {text[:LONGEST_RELATION]!r} has no letter")
    if len(name) > LONGEST_RELATION:
        raise ValueError(f"the relation is longer than {LONGEST_RELATION} characters")
    return f"CONCEPT_{name}" if name in SCENE_TYPES else _spellings().get(_letters(name), name)


def _letters(text: str) -> str:
    return re.sub(r"[\W_]", "", text).upper()


@cache
def _spellings() -> dict[str, str]:
    table = data_table("relation-names.toml")
    return {_letters(text): name for name, others in table.items() for text in (name, *others)}


def predicate(label: str, language: Language) -> str | None:
    """The predicate in one of Visual Genome's labels; None for a stray colour, thing or number."""
    text = plain(label)
    if not any(map(str.isalpha, text)) or _letters(text) in ("LOCATEDNEAR", "A", "AN", "THE"):
        return None
    if spelled := language.ontology.spelling(text):
        return spelled
    if all(word in attribute_spellings() or word == "and" for word in text.split()):
        return None
    return None if text in language.vocabulary.words else text
