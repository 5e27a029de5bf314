"""What the stored vectors say of a text: of each whole photo, and of the regions in the likeliest photos."""

from collections.abc import Callable, Sequence
from copy import copy
from functools import cache, lru_cache
from typing import Self

import numpy as np
from safetensors.numpy import load_file

from scenestore.boxes import overlaps, survivors
from scenestore.encoders.text import PhotoTextEncoder, RegionTextEncoder, centre, photo_prompt
from scenestore.features import Floats, region_logits
from scenestore.reasoning.chances import Places, sigmoid
from scenestore.reasoning.situations import situation_prompt
from scenestore.settings import Settings
from scenestore.store import reading
from scenestore.store.connection import Graph
from scenestore.store.knowledge import starter_facts
from scenestore.store.vectors import Photos
from scenestore.vocabulary import DATA, Vocabulary, plain

# A word's cosine with a photo that does not show it is about this, and this much more is one deviation.
USUAL, DEVIATION = 0.03, 0.02
# Some photos fit every description, and some texts every photo. These shares of the mean of the starter situations'
# vectors, and of the cosine with the mean training photo, are taken away.
USUAL_TEXT, USUAL_PHOTO = 0.6, 0.3
# Regions are 45 kB a photo, so only the photos that fit a word best as a whole are opened.
SHORTLIST = 100
# A logistic regression on the open detector's logit and the photo's look; see docs/search.md for the fit.
REGION_LOGIT, REGION_LOOK, REGION_BIAS = 1.36, 0.56, 1.27
FAINTEST_REGION, ONE_THING = 0.02, 0.4


class Texts:
    """The text sides of the image models, which serve every search."""

    def __init__(self, settings: Settings) -> None:
        self.photo, self.region = PhotoTextEncoder(settings), RegionTextEncoder(settings)
        self.encode: Callable[[str], Floats] = lru_cache(maxsize=256)(lambda text: self.photo.encode([plain(text)]))
        self.encode_regions: Callable[[Sequence[str]], Floats] = self.region.encode
        self._centres = cache(self._find_centres)

    def keeping(self) -> Self:
        """The same, but it keeps every text's vector on disk: for searches that recur, no model need load again."""
        texts = copy(self)
        texts.encode, texts.encode_regions = lambda text: self.photo([plain(text)]), self.region
        return texts

    def centred(self, text: str) -> tuple[Floats, float]:
        """A search's vector without what all descriptions share, and how much it fits any photo at all."""
        vector = self.encode(text)
        usual_text, usual_photo = self._centres(vector.shape[1])
        return vector - USUAL_TEXT * usual_text, USUAL_PHOTO * float(vector[0] @ usual_photo)

    def _find_centres(self, width: int) -> tuple[Floats, Floats]:
        usual_photo = centre(load_file(DATA / "perception.safetensors"), self.photo, width)
        if not usual_photo.any():
            return usual_photo, usual_photo
        names = {
            name for fact in starter_facts() if fact.relation == "DISTINCT_FROM" for name in (fact.head, fact.tail)
        }
        return self.photo([situation_prompt(name) for name in sorted(names)]).mean(axis=0), usual_photo


class Looks:
    """It serves one search, and remembers its answers."""

    def __init__(self, graph: Graph, photos: Photos, vocabulary: Vocabulary, texts: Texts) -> None:
        self._graph, self._photos, self._vocabulary, self._texts = graph, photos, vocabulary, texts
        # Cached bound methods would make a cycle, which keeps an earlier copy of a large index in memory.
        self._words: dict[str, Floats] = {}
        self._found: dict[str, tuple[Places, Floats, Floats]] = {}

    def of_word(self, name: str) -> Floats:
        """By how many deviations each photo looks more like a word than usual. Known words need no model."""
        if name not in self._words:
            self._words[name] = self._of_word(name)
        return self._words[name]

    def regions(self, name: str) -> tuple[Places, Floats, Floats]:
        """The photo, box and chance of each region that may be this thing."""
        if name not in self._found:
            self._found[name] = self._regions(name)
        return self._found[name]

    def of_text(self, text: str) -> Floats:
        """Each photo's cosine with a search."""
        if not len(self._photos.rows):
            return np.zeros(len(self._photos.ids), np.float32)
        vector, usual = self._texts.centred(text)
        return self._photos.similarities(vector)[:, 0] - usual

    def _of_word(self, name: str) -> Floats:
        if not len(self._photos.rows):
            return np.zeros(len(self._photos.ids), np.float32)
        word = self._vocabulary.words.get(name)
        prompt = photo_prompt(word.phrase if word and word.phrase else name)
        cosines = self._photos.similarities(self._texts.photo([prompt]) if word else self._texts.encode(prompt))
        return (cosines[:, 0] - USUAL) / DEVIATION * self._photos.seen

    def _regions(self, name: str) -> tuple[Places, Floats, Floats]:
        looks = self.of_word(name)
        places = {self._photos.ids[at]: at for at in np.argsort(-looks[: len(self._photos.rows)])[:SHORTLIST].tolist()}
        found = [(np.empty(0, np.intp), np.empty((0, 4), np.float32), np.empty(0, np.float32))]
        if places:
            vector = self._texts.encode_regions([name])
            for id, sighting in reading.read_sightings(self._graph, list(places)).items():
                if not sighting.is_by(self._texts.region.tower.model):
                    continue
                features = sighting.features
                logits = region_logits(features.regions, vector)[:, 0]
                chances = sigmoid(REGION_LOGIT * logits + REGION_LOOK * looks[places[id]] + REGION_BIAS)
                boxes, chances = features.region_boxes[chances >= FAINTEST_REGION], chances[chances >= FAINTEST_REGION]
                kept = list(survivors(chances, overlaps(boxes, boxes) > ONE_THING))
                found.append((np.full(len(kept), places[id]), boxes[kept].clip(0, 1), chances[kept]))
        photos, boxes, chances = map(np.concatenate, zip(*found, strict=True))
        return photos, boxes, chances
