"""The one validated scene graph type that every stage passes."""

import re
from collections.abc import Mapping
from datetime import datetime
from itertools import takewhile
from operator import not_
from typing import Annotated, Any, Literal, NamedTuple, Self

from pydantic import (
    AfterValidator,
    BaseModel,
    ConfigDict,
    Field,
    NonNegativeInt,
    PositiveInt,
    ValidationError,
    model_validator,
)

from scenestore.errors import InputError
from scenestore.scores import LIKELY as LIKELY

OLDEST_PHOTOGRAPH = 1826
LONGEST_NAME = 200
# With these, a batch of scenes stays far below the local engine's 16 MB a message.
LONGEST_CAPTION = 10_000
MOST_KEYWORDS = 500

# The fields of a photo's own text, and their types in a scene line.
_OWN_TEXT = {"caption": str, "keywords": list, "place": str}
# The fields that only a frame of a clip has.
FRAME_FIELDS = {"clip", "second", "until"}
_ID = "^[0-9a-f]{32}$"

Origin = Literal["seen", "inferred", "imported", "user"]
Unit = Annotated[float, Field(ge=0, le=1)]
Seconds = Annotated[float, Field(ge=0, allow_inf_nan=False)]
Name = Annotated[str, Field(min_length=1, max_length=LONGEST_NAME, pattern=r"\S")]


def _ordered(box: tuple[float, float, float, float]) -> tuple[float, float, float, float]:
    if box[0] > box[2] or box[1] > box[3]:
        raise ValueError(f"a box is x1, y1, x2, y2 with x1 <= x2 and y1 <= y2, but got {list(box)}")
    return box


Box = Annotated[tuple[Unit, Unit, Unit, Unit], AfterValidator(_ordered)]


class _Part(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class Label(_Part):
    """An attribute of an object, or a place or event that a photo depicts."""

    name: Name
    score: Unit = 1.0
    origin: Origin = "seen"


class SceneObject(_Part):
    """A thing in a photo. ``box`` is in 0..1 of the upright photo; an inferred object has none."""

    name: Name
    box: Box | None
    score: Unit = 1.0
    origin: Origin = "seen"
    attributes: tuple[Label, ...] = ()
    # What an imported file called it and its attributes, where the store spells them otherwise.
    given_name: Name | None = Field(default=None, exclude_if=not_, repr=False)
    given_attributes: tuple[Name, ...] = Field(default=(), exclude_if=not_, repr=False)
    # What its id ends in, where that is not its place: a correction leaves the ids of the other objects alone.
    number: int | None = Field(default=None, exclude=True, repr=False)


class Relation(NamedTuple):
    """``subject`` and ``object`` are places in the scene's list of objects."""

    subject: NonNegativeInt
    predicate: Name
    object: NonNegativeInt
    score: Unit = 1.0
    origin: Origin = "seen"


class Entailment(NamedTuple):
    """A relation that follows from ``premises`` by the axiom named ``rule``."""

    relation: Relation
    rule: str
    premises: tuple[Relation, ...]


class Description(_Part):
    """What a photo says of itself. ``place`` names the spot, town, state and country, or some of them, with commas."""

    taken_at: datetime | None = None
    latitude: Annotated[float, Field(ge=-90, le=90)] | None = None
    longitude: Annotated[float, Field(ge=-180, le=180)] | None = None
    caption: Annotated[str, Field(max_length=LONGEST_CAPTION)] = ""
    keywords: Annotated[tuple[Name, ...], Field(max_length=MOST_KEYWORDS)] = ()
    place: Annotated[str, Field(max_length=LONGEST_CAPTION)] = ""

    def properties(self) -> dict[str, Any]:
        """The description as an ``Image`` node holds it, with None for what is missing."""
        values = self.model_dump(mode="json", include=set(Description.model_fields))
        return values | {name: values[name] or None for name in _OWN_TEXT}


class Scene(Description):
    """The graph of one photo. ``id`` is empty until the scene has a place in a store.

    A frame of a video has the id of its ``clip``, the ``second`` at which it is shown, and ``until``, when the next
    picked frame takes over or the clip ends.
    """

    id: str = ""
    path: str = ""
    width: PositiveInt
    height: PositiveInt
    objects: tuple[SceneObject, ...] = ()
    relations: tuple[Relation, ...] = ()
    depicts: tuple[Label, ...] = ()
    clip: Annotated[str, Field(pattern=_ID)] | None = None
    second: Seconds | None = None
    until: Seconds | None = None

    @model_validator(mode="after")
    def _frame_is_whole(self) -> Self:
        if len({self.clip is None, self.second is None, self.until is None}) > 1:
            raise ValueError("a frame has all of clip, second and until")
        return self

    @model_validator(mode="after")
    def _relations_join_objects(self) -> Self:
        for relation in self.relations:
            if max(relation.subject, relation.object) >= len(self.objects):
                raise ValueError(f"relation {list(relation[:3])} points past the scene's {len(self.objects)} objects")
        return self

    def object_id(self, index: int) -> str:
        number = self.objects[index].number
        return f"{self.id}:{index if number is None else number}"

    def relation_key(self, relation: Relation) -> str:
        """The ``key`` of a relation's edge in the graph."""
        target = self.object_id(relation.object).partition(":")[2]
        return f"{self.object_id(relation.subject)}/{relation.predicate}/{target}"

    def index_of(self, object_id: str) -> int | None:
        """The place in ``objects`` of the object with this id."""
        return next((index for index in range(len(self.objects)) if self.object_id(index) == object_id), None)

    def _repr_svg_(self) -> str:
        from scenestore.svg import to_svg

        return to_svg(self)

    def to_line(self) -> dict[str, Any]:
        """The scene as a scene line: plain JSON values."""
        empty = {name for name in _OWN_TEXT if not getattr(self, name)} | (set() if self.clip else FRAME_FIELDS)
        return {
            "image": self.path,
            **self.model_dump(mode="json", exclude={"objects", "relations", *empty}),
            "objects": [
                {
                    "id": self.object_id(index),
                    **thing.model_dump(mode="json", exclude={"attributes"}),
                    "attributes": [label.name for label in thing.attributes],
                    "attribute_scores": [label.score for label in thing.attributes],
                }
                for index, thing in enumerate(self.objects)
            ],
            "relations": [list(relation[:4]) for relation in self.relations],
        }

    @classmethod
    def from_line(cls, line: Mapping[str, Any]) -> Self:
        """Read a scene line. Everything in it has the origin ``imported``; unknown fields are ignored."""
        # Pydantic would take 2019 or 20190714 for seconds since 1970.
        if re.fullmatch(r"[-+\d.]*\d", str(taken := line.get("taken_at"))) and "-" not in str(taken)[1:]:
            raise InputError(f"taken_at: {taken} is no date; write it as 2019-07-14 or 2019-07-14T18:30:05")
        try:
            return cls.model_validate(
                {
                    "path": line["image"],
                    **{key: line[key] for key in ("width", "height")},
                    **{key: line[key] for key in ("id", "taken_at", "latitude", "longitude") if key in line},
                    # Data sets use these names for other things too.
                    **{key: line[key] for key, kind in _OWN_TEXT.items() if isinstance(line.get(key), kind)},
                    **{key: line.get(key) for key in FRAME_FIELDS if re.match(_ID, str(line.get("clip")))},
                    "objects": [_object_from_line(thing) for thing in _given(list(line["objects"]))],
                    "relations": [_relation_from_line(*relation) for relation in line.get("relations", ())],
                    "depicts": [{**label, "origin": "imported"} for label in line.get("depicts", ())],
                }
            )
        except ValidationError as error:
            problem = error.errors()[0]
            raise InputError(f"{'.'.join(map(str, problem['loc'])) or 'scene'}: {problem['msg']}") from error
        except KeyError as error:
            raise InputError(f"the field {error} is missing") from error
        except (TypeError, ValueError, AttributeError) as error:
            raise InputError(f"not a scene line: {error}") from error


def _given(objects: list[Mapping[str, Any]]) -> list[Mapping[str, Any]]:
    """Without the objects that a store inferred, which it lists last and will infer again."""
    inferred = sum(
        1 for _ in takewhile(lambda thing: thing.get("origin") == "inferred" and "rule" in thing, objects[::-1])
    )
    return objects[: len(objects) - inferred]


def _object_from_line(thing: Mapping[str, Any]) -> dict[str, Any]:
    names = thing.get("attributes") or []
    if not isinstance(names, list):
        raise TypeError(f"attributes must be a list, but got {names!r}")
    scores = thing.get("attribute_scores") or [1.0] * len(names)
    return {
        "name": thing["name"],
        "box": thing["box"],
        "score": thing.get("score", 1.0),
        "origin": "imported",
        **{key: thing[key] for key in ("given_name", "given_attributes") if key in thing},
        "attributes": [
            {"name": name, "score": score, "origin": "imported"} for name, score in zip(names, scores, strict=True)
        ],
    }


def _relation_from_line(*items: Any) -> tuple[Any, ...]:
    if len(items) not in (3, 4):
        raise ValueError(f"a relation is [subject, predicate, object] and perhaps a score, but got {list(items)}")
    return (*items, 1.0, "imported") if len(items) == 3 else (*items, "imported")
