"""Features to named objects: weighs both detectors' candidates, and keeps one box for each thing."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np

from scenestore.boxes import areas, insides, overlaps, survivors
from scenestore.features import Features, Floats, region_logits
from scenestore.ingest.lexicon import Lexicon
from scenestore.reasoning.chances import sigmoid

# Fainter objects are not stored. The common classes' scores are calibrated well enough to rank by far down.
FAINTEST, FAINTEST_COMMON = 0.2, 0.03
# The open detector's logit where it has no region on a box.
UNSEEN = -8.0
WORDS_A_REGION = 3
# Two boxes are one thing from this overlap up, if ...
SAME_MEANING = 0.45  # ... their names mean the same,
TWO_GUESSES = 0.8  # ... but the common detector, which is good at telling neighbours apart, gave both,
OTHER_MEANING = 0.7  # ... or their names differ, unless one can fill the other, as a coat does a person.
# A box takes a narrower name when the open detector's logit for that is this much above the next name's.
NARROWER_MARGIN = 0.7


class Candidates(NamedTuple):
    """Possible objects, one a row. ``clues`` are what their calibrated score is computed from."""

    words: np.ndarray
    boxes: Floats
    colours: Floats
    # The open detector's region on the box, or -1.
    regions: np.ndarray
    clues: Floats


class Thing(NamedTuple):
    name: str
    score: float
    box: Floats
    colours: Floats
    # The embedding of the region on the box; zeros if there is none.
    embedding: Floats


class Namer:
    def __init__(self, lexicon: Lexicon, weights: Mapping[str, Floats]) -> None:
        self.lexicon, self._weights = lexicon, weights
        self._floors = np.where(lexicon.is_common, FAINTEST_COMMON, FAINTEST)

    def __call__(self, features: Features) -> list[Thing]:
        """The photo's things, best first."""
        logits = region_logits(features.regions, self.lexicon.region_vectors)
        common, regional = self.candidates(features, logits)
        scores = np.concatenate([self._calibrated("common", common.clues), self._calibrated("open", regional.clues)])
        columns = [np.concatenate(both) for both in zip(common[:4], regional[:4], strict=True)]
        is_likely = scores >= self._floors[columns[0]]
        words, boxes, colours, regions, scores = (column[is_likely] for column in (*columns, scores))
        same, rivals = self._clashes(words, boxes, np.flatnonzero(is_likely) < len(common.words))
        embeddings = np.vstack([features.regions[:, :-2], np.zeros(features.regions.shape[1] - 2, np.float32)])
        kept: list[int] = []
        for row in survivors(scores, same):
            # Two names for one box exclude each other, so the second gets no more than the first leaves.
            scores[row] = min(scores[row], 1 - scores[kept][rivals[row, kept]].max(initial=0))
            if scores[row] >= self._floors[words[row]]:
                kept.append(row)
        return [
            Thing(
                self.lexicon.names[
                    words[row] if regions[row] < 0 else self._narrowed(words[row], logits[regions[row]])
                ],
                float(scores[row]),
                boxes[row],
                colours[row],
                embeddings[regions[row]],
            )
            for row in sorted(kept, key=lambda row: -scores[row])
        ]

    def at(self, boxes: Floats, features: Features) -> list[tuple[str, float]]:
        """A name and a score for each given box: those of the thing on it, or else of the nearest region."""
        logits = region_logits(features.regions, self.lexicon.region_vectors) + self.lexicon.preference
        things = self(features)
        named = [(thing.name, thing.score) for thing in things]
        named += [(self.lexicon.names[word], FAINTEST) for word in logits.argmax(axis=1)]
        overlap = overlaps(boxes, np.vstack([*(thing.box for thing in things), features.region_boxes]))
        overlap[:, : len(things)] += overlap[:, : len(things)] >= SAME_MEANING
        return [named[best] for best in overlap.argmax(axis=1)]

    def candidates(self, features: Features, logits: Floats) -> tuple[Candidates, Candidates]:
        """Those of the common detector and those of the open one."""
        fits = self.lexicon.photo_fits(features.photo)
        common = self._common(features, logits, fits)
        sure = common.clues[:, 0] > 0
        return common, self._regional(features, logits, fits, common.words[sure], common.boxes[sure])

    def _common(self, features: Features, logits: Floats, fits: Floats) -> Candidates:
        rows = [row for row, name in enumerate(features.names) if name in self.lexicon.index]
        words = np.array([self.lexicon.index[features.names[row]] for row in rows], int)
        boxes, scores = features.boxes[rows], features.scores[rows].clip(max=0.9995)
        # One more region, which is on every box and saw nothing, answers for boxes that have no other.
        on_box = np.hstack([overlaps(boxes, features.region_boxes), np.full((len(rows), 1), 0.5)])
        logits = np.vstack([logits, np.full(logits.shape[1], UNSEEN)])
        of_word = {word: logits[:, self.lexicon.kinds[word]].max(axis=1) for word in set(words)}
        opinions = np.array([of_word[word] for word in words]).reshape(on_box.shape)
        regions = np.where(on_box >= 0.5, opinions + 2 * on_box, -np.inf).argmax(axis=1)
        each = np.arange(len(rows))
        clues = [
            np.log(scores / (1 - scores)),
            opinions[each, regions],
            opinions[each, regions] - logits.max(axis=1)[regions],
            on_box[each, regions],
            opinions.max(axis=1),
            fits[words],
            np.log(areas(boxes)),
            *_crowding(words[:, None] == words, boxes, scores),
        ]
        regions[regions == len(features.regions)] = -1
        return Candidates(words, boxes, features.colours[rows], regions, np.stack(clues, axis=1, dtype=np.float32))

    def _regional(
        self, features: Features, logits: Floats, fits: Floats, sure_words: np.ndarray, sure_boxes: Floats
    ) -> Candidates:
        lexicon = self.lexicon
        best = _best_words(logits + lexicon.preference)
        regions, words = np.repeat(np.arange(len(best)), best.shape[1]), best.ravel()
        boxes, own = features.region_boxes[regions], logits[regions, words]
        agrees, on_sure = lexicon.alike[words][:, sure_words], overlaps(boxes, sure_boxes)
        clues = [
            own,
            own - np.where(lexicon.alike[words], UNSEEN, logits[regions]).max(axis=1),
            own - logits.max(axis=0, initial=UNSEEN)[words],
            fits[words],
            lexicon.familiarity[words],
            lexicon.eagerness[words],
            np.log(areas(boxes)),
            areas(boxes) > 0.85,
            lexicon.is_common[words],
            (on_sure * agrees).max(axis=1, initial=0),
            (on_sure * ~agrees).max(axis=1, initial=0),
            lexicon.is_part[words],
            (insides(boxes, sure_boxes) * lexicon.belongs[words][:, sure_words]).max(axis=1, initial=0),
            *_crowding(lexicon.alike[words][:, words] & (regions[:, None] != regions), boxes, own),
        ]
        colours = features.region_colours[regions]
        found = Candidates(words, boxes, colours, regions, np.stack(clues, axis=1, dtype=np.float32))
        # What the common detector is sure of has a better box there, and this opinion is among its clues.
        is_new = ~(agrees & (on_sure > SAME_MEANING)).any(axis=1)
        return Candidates(*(column[is_new] for column in found))

    def _calibrated(self, detector: str, clues: Floats) -> Floats:
        first, first_bias, second, second_bias = (self._weights[f"{detector}.{part}"] for part in range(4))
        return sigmoid(np.tanh(clues @ first + first_bias) @ second + second_bias)

    def _clashes(self, words: np.ndarray, boxes: Floats, is_common: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Which pairs of candidates are one thing under names that agree, and which under names that may not."""
        pairs = np.ix_(words, words)
        overlap, inside, alike = overlaps(boxes, boxes), insides(boxes, boxes), self.lexicon.alike[pairs]
        nested = (np.maximum(inside, inside.T) > 0.85) & (overlap > 0.2)
        by_open = (alike & ((overlap > SAME_MEANING) | nested)) | (
            ~self.lexicon.layered[pairs] & (overlap > OTHER_MEANING)
        )
        one_box = np.where(is_common[:, None] & is_common, overlap > np.where(alike, TWO_GUESSES, 0.95), by_open)
        # A table may or may not be the dining table that the common detector guessed.
        is_class = self.lexicon.is_common[words]
        agree = alike & (is_class[:, None] == is_class)
        return one_box & agree, one_box & ~agree

    def _narrowed(self, word: int, logits: Floats) -> int:
        """The kind of ``word`` that a region plainly is, or else ``word``."""
        kinds = self.lexicon.kinds[word]
        if len(kinds) == 1:
            return word
        scores = logits[kinds] + self.lexicon.preference[kinds]
        best = int(kinds[scores.argmax()])
        others = scores[~np.isin(kinds, self.lexicon.kinds[best])]
        return best if scores.max() - others.max(initial=-np.inf) > NARROWER_MARGIN else word


def _best_words(scores: Floats) -> np.ndarray:
    """Each region's best words, best first. It spoils ``scores``, and is much quicker than sorting them."""
    best = []
    for _ in range(WORDS_A_REGION):
        best.append(scores.argmax(axis=1))
        scores[np.arange(len(scores)), best[-1]] = -np.inf
    return np.stack(best, axis=1)


def _crowding(alike: np.ndarray, boxes: Floats, scores: Floats) -> list[Floats]:
    """How far each box overlaps, lies in and holds a better one of the same meaning, and how many there are."""
    better, inside = alike & (scores[:, None] < scores), insides(boxes, boxes)
    shares = [(share * better).max(axis=1, initial=0) for share in (overlaps(boxes, boxes), inside, inside.T)]
    return [*shares, np.log1p(better.sum(axis=1))]
