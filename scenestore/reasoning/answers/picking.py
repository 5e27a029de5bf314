"""Finds which of a photo's objects a question's words pick out."""

from collections.abc import Callable, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from scenestore.features import Floats
from scenestore.reasoning.answers.question import terms
from scenestore.reasoning.answers.view import UNSAID, View
from scenestore.reasoning.evidence import Claim
from scenestore.reasoning.query import Wanted
from scenestore.scene import LIKELY

# "The dog" is the likeliest dog, more than their chances alone say. A larger thing is likelier to be asked about.
DEFINITE, PROMINENCE = 1.5, 0.15
# A part, or what lies behind the things, is less often the "thing" that is meant.
BACKGROUND = 0.3
RUNNER_UP = 0.02


class Picked(NamedTuple):
    """For each row of the view, the chance that it is there and fits; and why."""

    chances: Floats
    tell: Callable[[int], Claim]

    @property
    def best(self) -> float:
        return float(self.chances.max(initial=0))


class Picker:
    def __init__(self, view: View, aspects: Mapping[str, Sequence[str]]) -> None:
        self.view, self.aspects = view, aspects

    def __call__(self, wanted: Wanted) -> Picked:
        view, name = self.view, next(iter(wanted.names), "")
        named = view.named(name) if name else view.there
        chances, whys = named, list[Callable[[int], Claim]]()
        for value in (*wanted.attributes, *wanted.not_attributes):
            if value not in terms()["extremes"]:
                chances = chances * (
                    view.has(value) if value in wanted.attributes else (1 - view.has(value)).clip(UNSAID)
                )
            whys.append(lambda row, value=value: Claim("that is") & view.described(row, value))  # type: ignore[misc]
        for link in wanted.links:
            linked = self.linked(link, name)
            chances = chances * linked.chances
            whys.append(linked.tell)
        for value in set(wanted.attributes) & terms()["extremes"].keys():
            chances = self._extreme(chances if name else chances * self.foreground(), value)

        def tell(row: int) -> Claim:
            claim = view.found(row, name, float(named[row]))
            for why in whys:
                claim &= why(row)
            return claim

        return Picked(chances, tell)

    def shares(self, picked: Picked) -> Floats:
        """The chance that each row is the one meant, given that one is."""
        sizes = (self.view.boxes[:, 2:] - self.view.boxes[:, :2]).prod(axis=1).clip(1e-3)
        weights = picked.chances.astype(float) ** DEFINITE * sizes ** (PROMINENCE * DEFINITE)
        return weights / max(weights.sum(), 1e-300)

    def foreground(self) -> Floats:
        """One for each whole thing, and less for the others."""
        behind = [
            set(terms()["background"]) & set(self.view.names.lineage(thing.name)) for thing in self.view.scene.objects
        ]
        return np.array([BACKGROUND if kinds else 1 for kinds in behind] + [0] * (self.view.size - len(behind)))

    def linked(self, link: Wanted, name: str = "") -> Picked:
        """The chance that each row is so linked to such a thing."""
        view, others, said = self.view, self(link), link.predicates[0]
        ties = self._alike(said.removeprefix("same ")) if said.startswith("same ") else view.tied(said)
        both = (ties.T if link.backwards else ties) * others.chances
        chances = both.max(axis=1, initial=0)

        def tell(row: int) -> Claim:
            if chances[row] < (LIKELY if link.negated else RUNNER_UP * others.best):
                return Claim(f"not seen {said} {' or '.join(link.names) or 'anything'}")
            other = others.tell(best := int(both[row].argmax()))
            names, order = [view.found(row, name).objects[0].name, other.objects[0].name], -1 if link.backwards else 1
            ends = [row, best][::order]
            tie = view.linked((ends[0], ends[1]), said, names[::order])
            return Claim("with") & other & tie & Claim("it") if link.backwards else tie & other

        return Picked((1 - chances).clip(UNSAID) if link.negated else chances, tell)

    def table(self, aspect: str) -> tuple[list[str], Floats]:
        """The values of an aspect that the rows have, and each row's chance of each."""
        view, objects = self.view, self.view.scene.objects
        if aspect == "name":
            rows = [{thing.name: 1.0} for thing in objects]
        elif aspect in ("hposition", "vposition", "gender"):
            values = [value for value in self.aspects[aspect] if value != "middle"]
            return values, np.stack([view.has(value) for value in values], axis=1)
        else:
            rows = [dict(view.values(row, self.aspects.get(aspect, ()))) for row in range(len(objects))]
        values = sorted({value for row in rows for value in row})
        rows += [{}] * (view.size - len(rows))
        return values, np.array([[row.get(value, 0) for value in values] for row in rows]).reshape(
            view.size, len(values)
        )

    def _alike(self, aspect: str) -> Floats:
        _, table = self.table(aspect.replace("colour", "color"))
        return (table @ table.T).clip(UNSAID, 1) * (1 - np.eye(self.view.size))

    def _extreme(self, chances: Floats, value: str) -> Floats:
        """Only likely things compete, or else the likeliest."""
        rivals = chances >= min(LIKELY, chances.max(initial=0))
        if not rivals.any():
            return chances
        winner = np.where(rivals, self.view.measure(value), -np.inf).argmax()
        return chances * np.where(np.arange(len(chances)) == winner, 1, RUNNER_UP)
