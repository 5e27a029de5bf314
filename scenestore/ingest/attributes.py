"""Scores each object's colour, material, size, and state or pose.

Within a group, a value's logit is a sum: how often such objects have it, how well the object's
region and the whole photo fit its words, and what the box's colours and shape say.
"""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import NamedTuple

import numpy as np

from scenestore.boxes import areas
from scenestore.encoders.text import TextEncoder, photo_prompt
from scenestore.features import Floats
from scenestore.ingest.lexicon import FIT_SCALE
from scenestore.ingest.naming import Thing
from scenestore.reasoning.chances import softmax
from scenestore.scene import Label
from scenestore.vocabulary import Vocabulary, attribute_table

FAINTEST = 0.3
# Counts of a broader word stand in for this many of the word's own.
BORROWED = 5
# The value that stands for "nothing worth saying". It is not stored.
ORDINARY = "ordinary"


@dataclass(frozen=True)
class Group:
    name: str
    kinds: tuple[str, ...]
    exceptions: frozenset[str]
    values: tuple[str, ...]
    usual: float


@cache
def groups() -> list[Group]:
    return [
        Group(
            group["name"],
            tuple(group["kinds"]),
            frozenset(group.get("except", ())),
            (*group["values"], *[ORDINARY] * ("usual" in group)),
            group.get("usual", 0),
        )
        for group in attribute_table()["group"]
    ]


class Choice(NamedTuple):
    """One group's values for one object, with what speaks for each."""

    group: Group
    # [values, 3]: the log prior, the region's fit and the photo's fit.
    fits: Floats
    # The box's colours and shape.
    looks: Floats


def looks(thing: Thing, aspect: float) -> Floats:
    width, height = (thing.box[2:] - thing.box[:2]).clip(1e-3)
    shape = [np.log(aspect * width / height), np.log(width * height) / 4]
    return np.concatenate([np.sqrt(thing.colours), shape], dtype=np.float32)


class Describer:
    def __init__(
        self,
        vocabulary: Vocabulary,
        region_text: TextEncoder,
        photo_text: TextEncoder,
        weights: Mapping[str, Floats],
        counts: Mapping[str, int],
    ) -> None:
        """``counts`` has keys like ``"red shirt"``, for each word and for all its kinds together."""
        self._vocabulary, self._weights, self._counts = vocabulary, weights, counts
        self._region_text, self._photo_text = region_text, photo_text
        self._tables = cache(self._find_tables)

    @cached_property
    def _of_looks(self) -> dict[tuple[str, ...], Floats]:
        return {
            group.values: np.stack([self._weights[f"attributes.{value}"] for value in group.values])
            for group in groups()
        }

    def __call__(self, thing: Thing, photo: Floats, aspect: float) -> tuple[Label, ...]:
        labels = []
        for group, fits, seen in self.choices(thing, photo, aspect):
            logits = fits @ self._weights["attributes.fits"]
            logits += self._of_looks[group.values] @ seen
            labels += [
                Label(name=value, score=round(share, 3))
                for value, share in zip(group.values, softmax(logits).tolist(), strict=True)
                if share >= FAINTEST and value != ORDINARY
            ]
        return tuple(sorted(labels, key=lambda label: (-label.score, label.name)))

    def choices(self, thing: Thing, photo: Floats, aspect: float) -> list[Choice]:
        # The whole photo says little about a small thing in it.
        prominence, seen = float(areas(thing.box[None])[0]) ** 0.25, looks(thing, aspect)
        return [
            Choice(
                group,
                np.stack([prior, regions @ thing.embedding, prominence * FIT_SCALE * photos @ photo], 1),
                seen,
            )
            for group, prior, regions, photos in self._tables(thing.name)
        ]

    def _find_tables(self, name: str) -> list[tuple[Group, Floats, Floats, Floats]]:
        lineage = [name, *self._vocabulary.ancestors(name)]
        tables = []
        for group in groups():
            kind = next((word for word in [*lineage, "thing"] if word in group.kinds), None)
            if kind and group.exceptions.isdisjoint(lineage):
                phrases = attribute_phrases(group, kind)
                regions, photos = self._region_text(phrases), self._photo_text(list(map(photo_prompt, phrases)))
                tables.append((group, self._prior(group, lineage), 20 * regions, photos))
        return tables

    def _prior(self, group: Group, lineage: Sequence[str]) -> Floats:
        values = [value for value in group.values if value != ORDINARY]
        shares = np.ones(len(values))
        for word in reversed(lineage):
            shares = BORROWED * shares / shares.sum() + [self._counts.get(f"{value} {word}", 0) for value in values]
        odds = [*(0.01 / len(shares) + shares / shares.sum()), group.usual]
        return np.log(odds[: len(group.values)], dtype=np.float32)


def attribute_phrases(group: Group, kind: str) -> list[str]:
    return [kind if value == ORDINARY else f"{value} {kind}" for value in group.values]
