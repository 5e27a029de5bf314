"""The colours inside boxes, as small histograms."""

from collections.abc import Sequence

import numpy as np
import torch
from torch import Tensor

GREYS, HUES = 6, 12
BINS = GREYS + 3 * HUES
# A pixel with less chroma than this, of 255, counts as a grey; from the second value up it counts as vivid.
GREY_CHROMA, VIVID_CHROMA = 22, 80
DARK = 110

# Points in a box, denser in the middle, where the thing itself is rather than what is behind it.
_STEPS = 0.5 + np.arcsin(np.linspace(-0.92, 0.92, 14)) / np.pi


def colour_shares(pictures: Sequence[Tensor], owners: Tensor, boxes: Tensor) -> Tensor:
    """The share of each box in each bin, ``[boxes, BINS]``: six greys, then each hue as dark, pale and vivid.

    ``owners`` says which of the pictures ``[height, width, 3]`` each box lies in.
    """
    sizes = owners.new_tensor([(pixels.size(1), pixels.size(0)) for pixels in pictures])
    starts, sides = (sizes.prod(1).cumsum(0) - sizes.prod(1))[owners], sizes[owners]
    places = boxes[:, :2, None] + torch.tensor(_STEPS, device=boxes.device) * (boxes[:, 2:] - boxes[:, :2])[:, :, None]
    xs, ys = (places * (sides[:, :, None] - 1)).round().long().unbind(1)
    points = (starts[:, None] + ys * sides[:, :1])[:, :, None] + xs[:, None]
    samples = torch.cat([pixels.flatten(0, 1) for pixels in pictures]).index_select(0, points.flatten())
    bins = colour_bins(samples).view(len(boxes), _STEPS.size**2).long()
    counts = boxes.new_zeros(len(boxes), BINS).scatter_add_(1, bins, boxes.new_ones(bins.shape))
    return counts / _STEPS.size**2


def colour_bins(pixels: Tensor) -> Tensor:
    """The bin of each pixel of ``[N, 3]``. Hue and saturation are rounded as Pillow's are, which the weights expect."""
    red, green, _ = channels = pixels.T.contiguous().float()
    value = channels.amax(0)
    spread = value - channels.amin(0)
    no_red, no_green, no_blue = ((value - channels) / spread.clamp(min=1)).double()
    sixths = torch.where(green == value, 2 + no_red - no_blue, 4 + no_green - no_red)
    sixths = torch.where(red == value, no_blue - no_green, sixths).float()
    hue = ((sixths.double() / 6 + 1).frac().float().double() * 255).int()
    saturation = ((spread / value.clamp(min=1)).double() * 255).int()
    chroma = (saturation * value / 255).floor()
    shade = (value >= DARK) * (1 + (chroma >= VIVID_CHROMA))
    coloured = GREYS + 3 * ((hue * HUES / 255).round() % HUES) + shade
    return torch.where(chroma < GREY_CHROMA, (value * GREYS / 256).floor(), coloured)
