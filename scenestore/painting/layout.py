"""A scene to be drawn, with how it came to be."""

from dataclasses import dataclass
from typing import Any, Literal, NamedTuple

from scenestore.scene import Scene

# The picture of a request that gives no size.
WIDTH, HEIGHT = 768, 576


class Addition(NamedTuple):
    """What enrichment added, and why. ``facts`` are keys of stored facts."""

    name: str
    kind: Literal["thing", "place"]
    reason: str
    facts: tuple[str, ...] = ()


@dataclass(frozen=True)
class Layout:
    """In ``scene``, the asked-for objects come first, and added ones have the origin ``inferred``."""

    scene: Scene
    # How the request was understood.
    reading: str
    added: tuple[Addition, ...] = ()
    # The things and places that the request rules out.
    without: tuple[str, ...] = ()
    # Words of the request that no box or place stands for.
    unused: tuple[str, ...] = ()
    # The id of the stored photo that it was made from.
    photo: str | None = None

    def to_json(self) -> dict[str, Any]:
        return {
            "reading": self.reading,
            "layout": self.scene.to_line(),
            "added": [addition._asdict() for addition in self.added],
            "without": list(self.without),
            "unused": list(self.unused),
        }

    def _repr_svg_(self) -> str:
        return self.scene._repr_svg_()
