"""What the stored vectors say of a text: of each whole photo, and of the regions in the likeliest photos."""

from collections.abc import Callable
from functools import cache

import numpy as np

from scenestore.boxes import overlaps, survivors
from scenestore.encoders.text import PhotoTextEncoder, RegionTextEncoder, photo_prompt
from scenestore.features import Floats, region_logits
from scenestore.reasoning.chances import Places, sigmoid
from scenestore.store import reading
from scenestore.store.connection import Graph
from scenestore.store.vectors import Photos
from scenestore.vocabulary import Vocabulary

# A word's cosine with a photo that does not show it is about this, and this much more is one deviation.
USUAL, DEVIATION = 0.03, 0.02
# Regions are 45 kB a photo, so only the photos that fit a word best as a whole are opened.
SHORTLIST = 100
# A logistic regression on the open detector's logit and the photo's look; see docs/search.md for the fit.
REGION_LOGIT, REGION_LOOK, REGION_BIAS = 1.0, 0.6, 0.0
FAINTEST_REGION, ONE_THING = 0.02, 0.4


class Looks:
    """It serves one search, and remembers its answers."""

    def __init__(
        self,
        graph: Graph,
        photos: Photos,
        vocabulary: Vocabulary,
        texts: tuple[PhotoTextEncoder, RegionTextEncoder],
        encode: Callable[[str], Floats],
    ) -> None:
        self._graph, self._photos, self._vocabulary, self._encode = graph, photos, vocabulary, encode
        self._photo_text, self._region_text = texts
        self.of_word, self.regions = cache(self._of_word), cache(self._regions)

    def of_text(self, text: str) -> Floats:
        """Each photo's cosine with a search; zero for one with no vector."""
        return self._cosines(lambda: self._encode(text))

    def _of_word(self, name: str) -> Floats:
        """By how many deviations each photo looks more like a word than usual. Known words need no model."""
        word = self._vocabulary.words.get(name)
        prompt = photo_prompt(word.phrase if word and word.phrase else name)
        cosines = self._cosines(lambda: self._photo_text([prompt]) if word else self._encode(prompt))
        return (cosines - USUAL) / DEVIATION * self._photos.seen

    def _cosines(self, vector: Callable[[], Floats]) -> Floats:
        photos = self._photos
        return photos.similarities(vector())[:, 0] if len(photos.rows) else np.zeros(len(photos.ids), np.float32)

    def _regions(self, name: str) -> tuple[Places, Floats, Floats]:
        """The photo, box and chance of each region that may be this thing."""
        looks = self.of_word(name)
        places = {self._photos.ids[at]: at for at in np.argsort(-looks[: len(self._photos.rows)])[:SHORTLIST].tolist()}
        found = [(np.empty(0, np.intp), np.empty((0, 4), np.float32), np.empty(0, np.float32))]
        if places:
            vector = self._region_text.encode([name])
            for id, sighting in reading.read_sightings(self._graph, list(places)).items():
                features = sighting.features
                logits = region_logits(features.regions, vector)[:, 0]
                chances = sigmoid(REGION_LOGIT * logits + REGION_LOOK * looks[places[id]] + REGION_BIAS)
                boxes, chances = features.region_boxes[chances >= FAINTEST_REGION], chances[chances >= FAINTEST_REGION]
                kept = list(survivors(chances, overlaps(boxes, boxes) > ONE_THING))
                found.append((np.full(len(kept), places[id]), boxes[kept].clip(0, 1), chances[kept]))
        photos, boxes, chances = map(np.concatenate, zip(*found, strict=True))
        return photos, boxes, chances
