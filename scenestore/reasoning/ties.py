"""Finds which things are related to which: by the stored relations, and by their boxes."""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scenestore.boxes import areas
from scenestore.features import Floats
from scenestore.reasoning import sight
from scenestore.reasoning.chances import Places, best_of, pairs, ranks
from scenestore.reasoning.evidence import Claim, Fact
from scenestore.reasoning.language import Language
from scenestore.reasoning.query import AREA, Wanted, by_boxes
from scenestore.reasoning.things import UNNAMED, Finder, Things
from scenestore.scene import LIKELY
from scenestore.store.columns import Columns, Source
from scenestore.vocabulary import attribute_table, stems

# Detected things are paired by their boxes only from this chance up.
FAINTEST_PAIRED = 0.02


class Ties(NamedTuple):
    """Pairs of places in two sets of things, with the chance of a relation if both are there."""

    ones: Places
    others: Places
    chances: Floats
    # The index's relation, or UNNAMED where the boxes speak.
    edges: Places

    def where(self, kept: NDArray[np.bool_]) -> "Ties":
        return Ties(self.ones[kept], self.others[kept], self.chances[kept], self.edges[kept])


def _measure(boxes: Floats, axis: int) -> Floats:
    return areas(boxes) if axis == AREA else boxes[:, axis] + boxes[:, axis + 2]


class Linker:
    def __init__(self, columns: Columns, language: Language, finder: Finder) -> None:
        self._columns, self._language, self._finder = columns, language, finder

    def ties(self, things: Things, others: Things, link: Wanted) -> Ties:
        """For a link with a count, one tie at most for each pair."""
        found = [self._stored(things, others, link)]
        if positions := [by_boxes()[name] for name in link.predicates if name in by_boxes()]:
            found.append(self._placed(things, others, positions, link.backwards))
        if link.negated and "wearing" in link.predicates:
            found.append(self._worn(things, others, self._site(link)))
        ties = Ties(*map(np.concatenate, zip(*found, strict=True)))
        return ties.where(ranks(ties.ones * len(others) + ties.others, ties.chances) == 0) if link.count else ties

    def is_predicted(self, link: Wanted) -> bool:
        """Whether detected graphs can have the link's first predicate, or it has none."""
        ontology = self._language.ontology
        return all(name in by_boxes() or ontology.spelling(name) for name in link.predicates[:1])

    def predicates(self, link: Wanted) -> list[str]:
        """The link's own and the narrower ones; and for one that the ontology lacks, its imported spellings."""
        ontology = self._language.ontology
        # The parser backs "swimming in" with "in", which says less than an imported graph can.
        asked = link.predicates if self.is_predicted(link) else link.predicates[:1]
        found = [kind for name in asked for kind in (name, *ontology.narrower(name))]
        if unknown := {stems(name) for name in asked if not ontology.spelling(name)}:
            found += [word for word in self._columns.predicates if stems(word.removeprefix("to the ")) in unknown]
        return list(dict.fromkeys(found))

    def between(self, subject: int, target: int) -> Claim | None:
        """The likeliest relation from one of the index's objects to another, if any is likely."""
        table = self._columns["relations"]
        edges = np.flatnonzero(table["subject"] == subject)
        edges = edges[(table["object"][edges] == target) & (table["score"][edges] >= LIKELY)]
        return self.tell(edges[table["score"][edges].argmax()]) if len(edges) else None

    def tell(self, edge: int) -> Claim:
        columns, table = self._columns, self._columns["relations"]
        subject, target = (columns.words[columns["objects"]["word"][table[end][edge]]] for end in ("subject", "object"))
        predicate, key = columns.words[table["word"][edge]], columns.relation_key(edge)
        return Claim(predicate, (), (Fact(subject=subject, relation=predicate, object=target, key=key),))

    def in_view(self, things: Things, link: Wanted) -> Floats:
        """The chance that it can be seen whether each thing has the link."""
        if "wearing" not in link.predicates:
            return np.ones(len(things))
        site, is_there = self._site(link), np.ones(len(things), np.float32)
        if site:
            parts = self._finder.named(self._finder.meanings(attribute_table()["worn"][site]["parts"]))
            cut = things.where(is_cut := sight.is_cut(things, site))
            ones, twos = self._pairs(cut, parts)
            inside = sight.sits_on(cut.boxes[ones], parts.boxes[twos], site)
            is_there[is_cut] = best_of(ones, inside * np.sqrt(parts.chances[twos]), len(cut)).clip(sight.CUT_OFF)
        return is_there * sight.is_large(things, self._columns["photos"]["size"].take(things.photos, axis=0))

    def _stored(self, things: Things, others: Things, link: Wanted) -> Ties:
        table, scores = self._columns["relations"], self._columns["objects"]["score"]
        edges = self._columns.having("relations", self.predicates(link))
        ends = []
        for side, column in zip((things, others), ("subject", "object")[:: -1 if link.backwards else 1], strict=True):
            # The spare last place takes the unnamed regions.
            places = np.full(len(scores) + 1, -1, np.int32)
            places[side.rows] = np.arange(len(side))
            ends.append(places[table[column][edges]].astype(np.intp))
        ties = Ties(ends[0], ends[1], table["score"][edges], edges).where((ends[0] >= 0) & (ends[1] >= 0))
        # An edge's score includes those of its ends, which their own chances have counted.
        both = scores[things.rows[ties.ones]] * scores[others.rows[ties.others]]
        return ties._replace(chances=(ties.chances / both.clip(1e-6)).clip(max=1))

    def _placed(self, things: Things, others: Things, positions: list[list[int]], backwards: bool) -> Ties:
        ones, twos = self._pairs(things, others)
        holds = np.zeros(len(ones), bool)
        for axis, sign in positions:
            first, second = (_measure(side.boxes, axis) for side in (things, others))
            holds |= (first[ones] - second[twos]) * (-sign if backwards else sign) > 0
        return Ties(ones, twos, np.ones(len(ones), np.float32), np.full(len(ones), UNNAMED)).where(holds)

    def _worn(self, things: Things, others: Things, site: str | None) -> Ties:
        """The stored relations are only the likeliest, so a helmet on a head counts though none says "wearing"."""
        ones, twos = self._pairs(things, others)
        wearers, worn = things.boxes[ones], others.boxes[twos]
        chances = sight.sits_on(wearers, worn, site) * (things.sources[ones] == Source.SEEN)
        # In a crowd it lies in several boxes, and has one wearer.
        claims = chances * sight.nearness(wearers, worn, site) * things.chances[ones]
        chances *= claims / best_of(twos, claims, len(others))[twos].clip(1e-9)
        return Ties(ones, twos, chances, np.full(len(ones), UNNAMED)).where(chances > 0)

    def _pairs(self, things: Things, others: Things) -> tuple[Places, Places]:
        first, second = (
            np.flatnonzero((side.chances >= FAINTEST_PAIRED) | (side.sources != Source.SEEN))
            for side in (things, others)
        )
        ones, twos = pairs(things.photos[first], others.photos[second], len(self._columns["photos"]["id"]))
        ones, twos = first[ones], second[twos]
        apart = (things.rows[ones] != others.rows[twos]) | (things.rows[ones] == UNNAMED)
        return ones[apart], twos[apart]

    def _site(self, link: Wanted) -> str | None:
        kinds = {kind for name in link.names for kind in (name, *self._language.vocabulary.ancestors(name))}
        return next((site for site, table in attribute_table()["worn"].items() if kinds & set(table["things"])), None)
