"""Which of the archive's objects stand for the things of a layout.

A merit is a sum of terms on the scale of log odds. The weights were set by looking at pictures of training graphs.
"""

from collections.abc import Collection
from functools import cache
from typing import NamedTuple

import numpy as np

from scenestore.boxes import areas, boxes_of, insides, overlaps
from scenestore.features import Floats
from scenestore.painting.stock import FAINTEST, Stock, kinds_table
from scenestore.reasoning.chances import Places, best_of, logit
from scenestore.scene import Relation, Scene
from scenestore.vocabulary import attribute_spellings, plain

SURENESS, ATTRIBUTE, BLUR, ASPECT, CUT_OFF, COVERED, UNWANTED, REPEATED = 1.6, 5.0, 2.0, 1.6, 3.0, 5.0, 20.0, 6.0
# For each related thing that comes along from the same photo, and for its lying as the layout has it.
TOGETHER, ARRANGED = 7.0, 2.0
# For doing in its own photo what it does in the layout: someone who rides anything sits like a rider.
POSE = 2.0
# What the merits of things that were not asked for count.
EXTRA = 0.2
# Enlarging by this much does not show, and past these odds a detection is no surer.
FREE_ZOOM, SUREST = 1.2, 3.0
# A box this near a photo's edge is cut off by it.
EDGE = 0.015
# A box with this share inside another is on it, and one that overlaps another by this much is the same thing.
WITHIN, SAME = 0.7, 0.75
# Stored relations can be wrong: a dog "on" a bench may lie under it. So a thing in a spatial relation comes along only
# from within this share of its carrier's height of where the layout has it.
MOST_ASTRAY = 0.3
SHORTLIST = 40
# The spread of the random merit that a seed adds.
VARIETY = 2.5


class Piece(NamedTuple):
    """Objects of one photo that are cut out together: their ``rows`` in the index, by their places in the layout."""

    photo: int
    rows: dict[int, int]
    merit: float


def at_edges(boxes: Floats) -> np.ndarray:
    return np.abs(boxes - (0, 0, 1, 1)) < EDGE


class Pieces:
    """``carriers`` has, for each thing that is best cut out with another, that one; ``wholes`` only those of parts."""

    def __init__(
        self, stock: Stock, layout: Scene, places: Collection[int], chance: np.random.Generator | None
    ) -> None:
        self._stock, self._layout, self._chance = stock, layout, chance
        self._boxes, self._size = boxes_of(layout), np.array([layout.width, layout.height])
        self._merits, self._ties = cache(self._find_merits), cache(self._find_ties)
        self.wholes: dict[int, int] = {}
        self.carriers: dict[int, int] = {}
        sizes, shares = areas(self._boxes), insides(self._boxes, self._boxes)
        names, related = [thing.name for thing in layout.objects], {(r.subject, r.object) for r in layout.relations}
        things = {place for place in places if not stock.is_a(names[place], kinds_table()["spreads"])}
        is_part = {
            (place, other): stock.is_a(names[place], stock.parts_of(names[other]))
            for place in things
            for other in things
        }
        by_importance = sorted(things, key=lambda place: (self.is_extra(place), -sizes[place]))
        for place in by_importance:
            tied = [other for other in by_importance if {(place, other), (other, place)} & related]
            round_it = [other for other in by_importance[::-1] if shares[place, other] > WITHIN]
            hosts = [other for other in [*tied, *round_it] if self.is_extra(other) <= self.is_extra(place)]
            if wholes := [other for other in hosts if is_part[place, other] and shares[place, other] > 0]:
                self.wholes[place] = self.carriers[place] = wholes[0]
        for rank, place in enumerate(by_importance):
            for other in by_importance[:rank]:
                is_free = place not in self.carriers and other not in self.wholes
                if is_free and shares[place, other] > 0 and {(place, other), (other, place)} & related:
                    self.carriers[place] = other
        self.order = sorted(places, key=lambda place: (place in self.wholes, self.is_extra(place), -sizes[place]))

    def is_extra(self, place: int) -> bool:
        """Whether enrichment added the thing."""
        return self._layout.objects[place].origin == "inferred"

    def _carried(self, place: int) -> list[int]:
        return [other for other, carrier in self.carriers.items() if carrier == place]

    def _to_carrier(self, place: int) -> list[Relation]:
        return [one for one in self._layout.relations if {one.subject, one.object} == {place, self.carriers[place]}]

    def options(self, place: int, used: Collection[int]) -> list[Piece]:
        """The best pieces for a thing, best first. The ``used`` rows come last, since twins look odd."""
        stock, things = self._stock, self._stock.things(self._layout.objects[place].name)
        merits = self._merits(place) - REPEATED * np.isin(things.rows, list(used))
        hopes = merits.copy()
        for other in self._carried(place):
            carriers, _, scores = self._ties(other)
            promise = best_of(carriers, scores, len(stock.objects["photo"]))[things.rows]
            if other in self.wholes:
                parts = stock.things(self._layout.objects[other].name)
                fits = parts.chances**2 * self._likeness(other, parts.rows)
                promise = np.maximum(promise * 0.5, best_of(parts.photos, fits, len(stock.usable))[things.photos])
            hopes += (TOGETHER + ARRANGED) * promise * (EXTRA if self.is_extra(other) else 1)
        shortlist = stock.best(things.photos, hopes, SHORTLIST)
        nearby, pieces = stock.shown_in(things.photos[shortlist]), []
        for at in shortlist.tolist():
            photo, rows = int(things.photos[at]), {place: int(things.rows[at])}
            merit = merits[at] + self._gather(place, rows)
            merit -= self._clutter(place, rows, nearby[stock.objects["photo"][nearby] == photo])
            pieces.append(Piece(photo, rows, float(merit + (self._chance.gumbel(0, VARIETY) if self._chance else 0))))
        return sorted(pieces, key=lambda piece: -piece.merit)

    def _find_merits(self, place: int) -> Floats:
        """How well each object of the thing's kind would fill its box."""
        wanted, stock = self._layout.objects[place], self._stock
        things, box = stock.things(wanted.name), self._boxes[place]
        sizes = (things.boxes[:, 2:] - things.boxes[:, :2]) * stock.columns["photos"]["size"][things.photos]
        zooms = np.log(((box[2:] - box[:2]) * self._size).clip(1) / sizes)
        merits = SURENESS * logit(things.chances).clip(max=SUREST)
        merits += ATTRIBUTE * len(wanted.attributes) * (self._likeness(place, things.rows) - 1)
        merits -= BLUR * (zooms.mean(axis=1) - np.log(FREE_ZOOM)).clip(0) + ASPECT * np.abs(zooms[:, 0] - zooms[:, 1])
        if not stock.is_a(wanted.name, kinds_table()["spreads"]):
            merits -= CUT_OFF * (at_edges(things.boxes) & ~at_edges(box)).sum(axis=1)
        edges = stock.columns["relations"]
        for predicate in {relation.predicate for relation in self._layout.relations if relation.subject == place}:
            rows = stock.relations(predicate)
            merits += (
                POSE * best_of(edges["subject"][rows], edges["score"][rows], len(stock.objects["photo"]))[things.rows]
            )
        return merits

    def _likeness(self, place: int, rows: Places) -> Floats:
        """The share of a thing's attributes that each of these objects has; 1 if it has none."""
        table, found = self._stock.columns["attributes"], []
        for label in self._layout.objects[place].attributes:
            having = self._stock.columns.having(
                "attributes", [attribute_spellings().get(name := plain(label.name), name)]
            )
            found.append(
                best_of(table["object"][having], table["score"][having], len(self._stock.objects["photo"]))[rows]
            )
        return np.mean(found, axis=0) if found else np.ones(len(rows), np.float32)

    def _find_ties(self, place: int) -> tuple[Places, Places, Floats]:
        """The archive's relations like those between a thing and its carrier: the rows of both, and the score."""
        stock, edges, found = self._stock, self._stock.columns["relations"], []
        own = stock.things(self._layout.objects[place].name).rows
        for relation in self._to_carrier(place):
            rows = stock.relations(relation.predicate)
            ends = ("object", "subject") if relation.subject == place else ("subject", "object")
            rows = rows[np.isin(edges[ends[1]][rows], own)]
            found.append((edges[ends[0]][rows], edges[ends[1]][rows], edges["score"][rows]))
        nothing = np.empty(0, np.intp), np.empty(0, np.intp), np.empty(0, np.float32)
        carriers, carried, scores = map(np.concatenate, zip(nothing, *found, strict=True))
        return carriers, carried, scores

    def _gather(self, place: int, rows: dict[int, int]) -> float:
        """Add to ``rows`` what a thing carries, as far as its photo shows that too. Returns the merit gained."""
        stock, gained = self._stock, 0.0
        box, target = stock.objects["box"][rows[place]], self._boxes[place]
        for other in self._carried(place):
            things = stock.things(self._layout.objects[other].name)
            near = np.flatnonzero(things.photos == stock.objects["photo"][rows[place]])
            if not len(near := near[~np.isin(things.rows[near], list(rows.values()))]):
                continue
            carriers, carried, scores = self._ties(other)
            is_own, shares = carriers == rows[place], insides(things.boxes[near], box[None])[:, 0]
            ties = ((things.rows[near, None] == carried[is_own]) * scores[is_own]).max(axis=1, initial=0) * (shares > 0)
            # How far this object falls short of the best that the thing could have alone.
            loss = self._merits(other).max() - self._merits(other)[near]
            if other in self.wholes:
                ties, loss = np.maximum(ties, shares > WITHIN), 0 * loss
            moved = (things.boxes[near].reshape(-1, 2) - box[:2]) / (box[2:] - box[:2]) * (target[2:] - target[:2])
            moved = (moved + target[:2]).reshape(-1, 4)
            arranged = overlaps(moved, self._boxes[[other]])[:, 0]
            if other not in self.wholes and any(stock.is_spatial(one.predicate) for one in self._to_carrier(other)):
                astray = np.abs((moved - self._boxes[other])[:, 1::2].mean(axis=1))
                ties = ties * (astray <= MOST_ASTRAY * (target[3] - target[1]))
            gains = (TOGETHER + ARRANGED * arranged) * things.chances[near] ** 2 - loss / 3
            gains -= ATTRIBUTE * (1 - self._likeness(other, things.rows[near])) / 1.5
            if (gains := gains * (ties >= FAINTEST)).max() > 0:
                rows[other] = int(things.rows[near[gains.argmax()]])
                gained += gains.max() * (EXTRA if self.is_extra(other) else 1) + self._gather(other, rows)
        return gained

    def _clutter(self, place: int, rows: dict[int, int], nearby: Places) -> float:
        """The merit lost to other things that cover a piece, and to unwanted ones on it."""
        stock, objects, own = self._stock, self._stock.objects, list(rows.values())
        others = nearby[~np.isin(nearby, own)]
        boxes, words, scores = (objects[column][others] for column in ("box", "word", "score"))
        box, names = objects["box"][[rows[place]]], [self._layout.objects[member].name for member in rows]
        is_on = insides(boxes, objects["box"][own]).max(axis=1) > WITHIN / 2
        is_harmless = stock.words_of(*kinds_table()["scenery"], *(part for n in names for part in stock.parts_of(n)))
        # What holds the thing, such as its plate, lies behind it, and so does what ends well above it.
        covered = insides(box, boxes)[0]
        is_behind = (covered > 0.9) | ((boxes[:, 3] < box[0, 3] - 0.05) & (insides(boxes, box)[:, 0] < WITHIN))
        covers = ~is_harmless[words] & ~is_behind & (overlaps(boxes, objects["box"][own]).max(axis=1) < SAME)
        unwanted = (scores * (is_on & stock.unwanted[words])).max(initial=0)
        return float(COVERED * min(np.sqrt(covered) @ (scores**2 * covers), 1.5) + UNWANTED * unwanted)
