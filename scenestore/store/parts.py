"""A graph as parts that JSON can hold, each of which is put back in one transaction. They name no engine's ids."""

import base64
import json
import re
from collections.abc import Iterable, Sequence
from typing import Annotated, Any, NamedTuple, Self

from pydantic import BaseModel, Field, NonNegativeInt, model_validator

from scenestore.cypher import statements
from scenestore.store.rows import plain

BACKUP = statements("backup")
# The property that tells the nodes of each label apart.
KEYS = dict(re.findall(r"FOR \(n:(\w+)\) REQUIRE n\.(\w+) IS UNIQUE", "\n".join(statements("schema").values())))
# What a store works out for itself, and what is about running jobs. Every other label is carried, with its edges.
DERIVED = {"Store", "Source", "Heads", "Listing", "Contents"}
TRANSIENT = {"Import", "Run", "Batch", "Failure", "Worker", "Arrival"}
NOT_CARRIED = DERIVED | TRANSIENT
# A photo's nodes with these labels are one scene, and are put back together or not at all.
SCENE = {"Image", "Object", "Features", "Uncorrected"}
BYTES = "$bytes"

# A label, a type or a property's name. It is put between backticks, which Cypher also lets a backslash spell.
Word = Annotated[str, Field(pattern=r"^[^`\\]+$")]
Fields = dict[Word, Any]


class Reference(NamedTuple):
    """A node, in any store."""

    label: Word
    key: str


class Node(NamedTuple):
    labels: Annotated[tuple[Word, ...], Field(min_length=1)]
    fields: Fields
    # The id of the photo that it belongs to.
    photo: str | None = None

    @property
    def reference(self) -> Reference:
        """A node of a label that the schema does not know goes by its ``id``, or else by all that it holds."""
        label = main_label(self.labels)
        if label in KEYS:
            return Reference(label, self.fields.get(KEYS[label], ""))
        return Reference(label, json.dumps(self.fields.get("id", self.fields), sort_keys=True))


class Link(NamedTuple):
    """An edge. Its ends are places in the part's ``nodes``, followed by its ``others``."""

    start: NonNegativeInt
    type: Word
    end: NonNegativeInt
    fields: Fields


class Fact(NamedTuple):
    head: str
    relation: Annotated[str, Field(pattern=r"^\w+$")]
    tail: str
    source: str
    weight: float
    sentence: str | None = None
    predicates: list[str] | None = None


class Part(BaseModel, extra="forbid"):
    nodes: list[Node] = []
    others: list[Reference] = []
    links: list[Link] = []
    facts: list[Fact] = []

    @model_validator(mode="after")
    def _links_have_ends(self) -> Self:
        if any(max(link.start, link.end) >= len(self.nodes) + len(self.others) for link in self.links):
            raise ValueError("an edge points past the nodes")
        return self

    def photos(self) -> list[str]:
        return list(dict.fromkeys(node.photo for node in self.nodes if node.photo))


def main_label(labels: Sequence[str]) -> str:
    return min(labels, key=lambda label: (label not in KEYS, label))


def named(statement: str, labels: Sequence[str], fields: Sequence[str] = ()) -> str:
    """One of ``BACKUP``, for these labels or this type. Each of its rows begins with the values of ``fields``."""
    names = dict.fromkeys([":LABEL", ":TYPE"], "".join(f":`{label}`" for label in labels))
    names["KEY"] = KEYS.get(labels[0], "")
    names["FIELDS"] = ", ".join(f"`{name}`: row[{place}]" for place, name in enumerate(fields))
    return re.sub("|".join(names), lambda found: names[found[0]], BACKUP[statement])


def to_json(fields: Fields) -> Fields:
    """Dates and the like, which scenestore itself keeps as text, become text. The local engine keeps nulls."""
    return {
        name: value if type(value) in (str, float, int) else _to_json(value)
        for name, value in fields.items()
        if value is not None
    }


def _to_json(value: Any) -> Any:
    return {BYTES: plain(value)} if isinstance(value, bytes | bytearray) else plain(value)


def from_json(values: Iterable[Any]) -> list[Any]:
    return [base64.b64decode(value[BYTES]) if type(value) is dict and BYTES in value else value for value in values]
