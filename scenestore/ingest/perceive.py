"""Pixels to features. An image model runs only if what it saw in the photo is not stored already."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from PIL import Image

from scenestore.encoders.text import RegionTextEncoder
from scenestore.features import Features
from scenestore.ingest.views import GUESSES, REGIONS, View, joined, tile_views
from scenestore.settings import Settings
from scenestore.store.writing import Sighting
from scenestore.vocabulary import shipped

if TYPE_CHECKING:
    from scenestore.encoders.vision import Vision

# A photo is decoded to at least this many pixels along its longer side.
DECODED_SIDE = 640
TILED_SIDE = 1600


class Perceiver:
    """Safe to call from several threads."""

    def __init__(self, settings: Settings, vision: "Vision | None" = None) -> None:
        from scenestore.encoders.vision import load_vision
        from scenestore.ingest.keeping import Keeper

        self._settings, self.vision = settings, vision or load_vision(settings)
        # The shipped words choose the regions, so features do not depend on a user's words.
        self._keep = Keeper(self.vision, RegionTextEncoder(settings)(list(shipped().phrases().values())))

    def __call__(
        self, pictures: Sequence[Image.Image], earlier: Sequence[Sighting | None] | None = None
    ) -> list[Features]:
        """``earlier`` has, for each picture, what other models or other settings saw in it."""
        views = [self._views(*pair) for pair in zip(pictures, earlier or [None] * len(pictures), strict=True)]
        self.vision.in_batches(self._keep, [view for own in views for view in own])
        return list(map(joined, views))

    def _views(self, picture: Image.Image, earlier: Sighting | None) -> list[View]:
        settings, whole = self._settings, View(picture)
        if earlier:
            stored = vars(earlier.features)
            fields = ["photo"] * earlier.is_by(settings.photo_model)
            common, opened = earlier.is_by(settings.common_detector), earlier.is_by(settings.open_detector)
            # Stored boxes do not say which tile they came from, so with tiles one detector cannot run alone.
            if not (earlier.tiled or settings.tiles) or (earlier.tiled and common and opened):
                fields += [*GUESSES * common, *REGIONS * opened]
                whole.earlier_boxes = stored["boxes"] if opened and not common else None
            whole.found = {name: stored[name] for name in fields}
        return [whole, *(tile_views(picture) if settings.tiles and whole.lacks("boxes") else ())]
