"""The vocabulary as arrays: each word's vectors, and how the words bear on one another."""

from collections.abc import Mapping

import numpy as np

from scenestore.encoders.text import TextEncoder, centre, photo_prompt
from scenestore.features import Floats
from scenestore.vocabulary import Vocabulary, shipped

# Logits added to a word for each e-fold of its familiarity: OWL-ViT alone takes a shirt for a kimono.
FAMILIAR_BONUS = 0.25
# A user's own word is scored as a fairly common one, and is always among the words tried for a region that it fits.
OWN_FAMILIARITY = 4.5
OWN_BONUS = 0.9
# Brings the photo model's cosines to about a deviation of one.
FIT_SCALE = 50


class Lexicon:
    def __init__(
        self,
        vocabulary: Vocabulary,
        region_text: TextEncoder,
        photo_text: TextEncoder,
        weights: Mapping[str, Floats],
        counts: Mapping[str, int],
        common_classes: list[str],
    ) -> None:
        """``counts`` says how often people named each word in the training scenes."""
        phrases = vocabulary.phrases()
        self.names = list(phrases)
        self.index = {name: row for row, name in enumerate(self.names)}
        self.region_vectors = region_text(list(phrases.values()))
        self._photo_vectors = FIT_SCALE * photo_text(list(map(photo_prompt, phrases.values())))
        self._mean_photo = centre(weights, photo_text, self._photo_vectors.shape[1])
        # How well a word fits any region at all.
        self.eagerness = 20 * self.region_vectors @ centre(weights, region_text, self.region_vectors.shape[1])

        is_own = np.array([name not in shipped().phrases() for name in self.names])
        self.familiarity = np.where(is_own, OWN_FAMILIARITY, np.log1p([counts.get(name, 0) for name in self.names]))
        self.preference = FAMILIAR_BONUS * self.familiarity + OWN_BONUS * is_own

        lineages = [{name, *vocabulary.ancestors(name)} for name in self.names]

        def under(*broad: str) -> np.ndarray:
            return np.array([not lineage.isdisjoint(broad) for lineage in lineages])

        is_kind = np.zeros((len(lineages),) * 2, np.float32)
        for row, lineage in enumerate(lineages):
            is_kind[row, [self.index[name] for name in lineage if name in self.index]] = 1
        # For each word, itself and the narrower ones.
        self.kinds = [np.flatnonzero(column) for column in is_kind.T]
        # Words that can name one thing: man, person and surfer.
        self.alike = is_kind @ is_kind.T > 0
        self.is_common = under(*common_classes)
        self.is_part = under("body part", "clothing", "vehicle part")
        # [part, whole]
        self.belongs = np.outer(under("body part", "clothing"), under("person", "animal"))
        self.belongs |= np.outer(under("vehicle part"), under("vehicle"))
        # Two things that can fill the same box. A user's word with no broader one may be anything.
        layered = self.belongs | np.outer(under("food", "drink", "plant"), under("container", "cookware"))
        layered |= (is_own & np.array([len(lineage) == 1 for lineage in lineages]))[:, None]
        self.layered = layered | layered.T

    def photo_fits(self, photo: Floats) -> Floats:
        """How much better than usual each word describes a photo."""
        return self._photo_vectors @ (photo - self._mean_photo)
