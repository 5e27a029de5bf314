"""From a graph to its boxes: the network proposes, and the stated relations have the last word."""

import numpy as np
from numpy.typing import NDArray

from scenestore.features import Floats
from scenestore.painting.geometry import Demands, defined_as, is_kind, table
from scenestore.painting.inputs import Spelling
from scenestore.painting.network import Network
from scenestore.painting.settling import settle, slid
from scenestore.reasoning.chances import Places
from scenestore.reasoning.language import Language
from scenestore.scene import Box, Scene

Flags = NDArray[np.bool_]

# The share of a box that may lie in another: for any two things of one name; for things that
# are behind each other, or were added; and for the subjects of a close-up.
TWINS, PARTLY, HARDLY = 0.65, 0.4, 0.1
# The subjects of a close-up span this share of the picture, unless that would enlarge them more than so many times.
FILL, MOST_ZOOM = 0.8, 2.5
# They also come down by this much, since what is nearer stands lower.
NEARER = 0.08
# The seed moves things by up to this much across and down, which decides who gives way to which side.
SHIFT = (0.01, 0.002)
# Things that touch draw their lots together, but for this share.
OWN_LOT = 0.05
WHOLE_WIDTH = (0.0, 1.0)


class Arranger:
    def __init__(self, network: Network, language: Language) -> None:
        self.network, self.spelling, self._language = network, Spelling(language), language

    def __call__(self, scene: Scene, seed: int, close_up: tuple[float, float] | None = None) -> Scene:
        """The scene with a box for each object that had none.

        With ``close_up``, the asked-for things stand clear of each other and fill that span of the picture's width.
        """
        is_open = np.array([thing.box is None for thing in scene.objects], bool)
        if not is_open.any():
            return scene
        is_asked = np.array([thing.origin != "inferred" for thing in scene.objects])
        is_subject = is_asked & ~self._are(scene, table()["backdrops"])
        close_up = close_up if is_open.all() and is_subject.any() else None
        is_first = is_subject if close_up else is_asked
        demands = self.demands(scene)
        demands = self._plainer(scene, demands) if close_up else demands
        touches = _touching(demands, len(is_open))
        allowed = self._allowed(scene, demands, touches, is_asked, bool(close_up))
        lots = _lots(touches, seed)
        # In a large graph nearly everything touches through something, and groups say nothing.
        groups = _groups(touches) if close_up else np.arange(len(touches))

        # What was asked for is settled first, so that no backdrop or added thing can push it about.
        for is_present in (is_first, np.ones_like(is_first)):
            if not (is_free := is_open & is_present).any():
                continue
            boxes = self.network(scene, self.spelling, lots[:, 0])
            boxes[is_free] = slid(boxes + np.tile((2 * lots - 1) * SHIFT, 2))[is_free]
            own = Demands(one for one in demands.relations if is_present[one[0]] and is_present[one[2]])
            limits = np.where(is_present[:, None] & is_present, allowed, np.inf)
            boxes = settle(boxes, is_free, own, limits, groups, framed=not close_up)
            if close_up:
                boxes[is_free] = _framed(boxes[is_free], *close_up)
            scene, is_open, close_up = _with_boxes(scene, boxes, is_free), is_open & ~is_free, None
        return scene

    def propose(self, scene: Scene, seed: int) -> Floats:
        """The network's own boxes, before they are settled."""
        lots = _lots(_touching(self.demands(scene), len(scene.objects)), seed)
        return self.network(scene, self.spelling, lots[:, 0])

    def demands(self, scene: Scene) -> Demands:
        """The scene's relations that say something of boxes."""
        said = (
            (one.subject, defined_as(self.spelling.predicate(one.predicate), self._language.ontology), one.object)
            for one in scene.relations
        )
        return Demands((subject, name, target) for subject, name, target in said if name and subject != target)

    def _plainer(self, scene: Scene, demands: Demands) -> Demands:
        is_raised, is_person = self._are(scene, table()["raised"]), self._are(scene, ["person"])

        def plainer(subject: int, name: str, target: int) -> tuple[int, str, int]:
            applies = name in table()["personal"] or (is_raised[target] and not is_person[subject])
            return subject, f"plainly {name}" if applies and f"plainly {name}" in table()["plainly"] else name, target

        return Demands(plainer(*relation) for relation in demands.relations)

    def _are(self, scene: Scene, kinds: list[str]) -> Flags:
        names = (self.spelling.name(thing.name) for thing in scene.objects)
        return np.array([is_kind(name, kinds, self._language.vocabulary) for name in names])

    def _allowed(self, scene: Scene, demands: Demands, touches: Flags, is_asked: Flags, is_close_up: bool) -> Floats:
        allowed = np.where(is_asked[:, None] & is_asked, HARDLY if is_close_up else np.inf, PARTLY)
        is_deep = np.isin(demands.conditions[:, 1], ("farther", "nearer"))
        allowed[demands.subjects[is_deep], demands.objects[is_deep]] += PARTLY
        allowed[_reach(touches)] = allowed[self._are(scene, table()["backdrops"] + table()["carried"])] = np.inf
        allowed = np.maximum(allowed, allowed.T)
        # Added things are drawn behind the others, and so can only be hidden.
        allowed[is_asked[:, None] & ~is_asked] = np.inf
        names = np.array([self.spelling.name(thing.name) for thing in scene.objects])
        return np.where(names[:, None] == names, allowed.clip(max=TWINS), allowed)


def _touching(demands: Demands, size: int) -> Flags:
    touches, is_touch = (
        np.zeros((size, size), bool),
        np.isin(demands.conditions[:, 0], ("nested", "within", "overlapping")),
    )
    touches[demands.subjects[is_touch], demands.objects[is_touch]] = True
    return touches


def _lots(touches: Flags, seed: int) -> Floats:
    """Two numbers in 0..1 for each thing."""
    shared, own = np.random.default_rng(seed).random((len(touches), 2, 2)).transpose(1, 0, 2)
    return (1 - OWN_LOT) * shared[_groups(touches)] + OWN_LOT * own


def _groups(touches: Flags) -> Places:
    return _reach(touches | touches.T).argmax(axis=1)


def _reach(steps: Flags) -> Flags:
    """Whether each thing leads to each other, in any number of steps."""
    reach = steps | np.eye(len(steps), dtype=bool)
    for middle in range(len(reach)):
        reach |= reach[:, middle, None] & reach[middle]
    return reach


def _framed(boxes: Floats, left: float, right: float) -> Floats:
    low, high = boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)
    zoom = min(MOST_ZOOM, *(FILL * np.array([right - left, 1]) / (high - low)))
    centre, room = (low + high) / 2, zoom * (high - low)[1] / 2 + (1 - FILL) / 4
    return (boxes - np.tile(centre, 2)) * zoom + np.tile(
        [(left + right) / 2, (centre[1] + NEARER).clip(room, 1 - room)], 2
    )


def _with_boxes(scene: Scene, boxes: Floats, is_new: Flags) -> Scene:
    rounded: list[Box] = list(map(tuple, boxes.astype(float).clip(0, 1).round(4).tolist()))
    objects = (
        thing.model_copy(update={"box": box}) if new else thing
        for thing, box, new in zip(scene.objects, rounded, is_new, strict=True)
    )
    return scene.model_copy(update={"objects": tuple(objects)})
