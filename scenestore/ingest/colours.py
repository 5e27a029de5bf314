"""The colours inside boxes, as small histograms."""

import numpy as np
from PIL import Image

from scenestore.features import Floats

GREYS, HUES = 6, 12
BINS = GREYS + 3 * HUES
# A pixel with less chroma than this, of 255, counts as a grey; from the second value up it counts as vivid.
GREY_CHROMA, VIVID_CHROMA = 22, 80
DARK = 110

# Points in a box, denser in the middle, where the thing itself is rather than what is behind it.
_STEPS = 0.5 + np.arcsin(np.linspace(-0.92, 0.92, 14)) / np.pi


def colour_shares(picture: Image.Image, boxes: Floats) -> Floats:
    """The share of each box in each bin, ``[boxes, BINS]``: six greys, then each hue as dark, pale and vivid."""
    xs, ys = (
        ((boxes[:, [axis]] + _STEPS * (boxes[:, [axis + 2]] - boxes[:, [axis]])) * (side - 1)).round().astype(int)
        for axis, side in enumerate(picture.size)
    )
    samples = np.asarray(picture)[ys[:, :, None], xs[:, None, :]].reshape(len(boxes), _STEPS.size**2, 3)
    hue, saturation, value = np.moveaxis(np.asarray(Image.fromarray(samples).convert("HSV")).astype(int), 2, 0)
    chroma = saturation * value // 255
    shade = np.where(value < DARK, 0, np.where(chroma < VIVID_CHROMA, 1, 2))
    coloured = GREYS + 3 * (np.round(hue * HUES / 255).astype(int) % HUES) + shade
    bins = np.where(chroma < GREY_CHROMA, value * GREYS // 256, coloured)
    counts = np.bincount((bins + BINS * np.arange(len(boxes))[:, None]).ravel(), minlength=BINS * len(boxes))
    return (counts.reshape(-1, BINS) / _STEPS.size**2).astype(np.float32)
