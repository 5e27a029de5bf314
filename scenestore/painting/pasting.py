"""Plain blending: where a cut-out goes, in which order, and in what light."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from PIL import Image, ImageDraw, ImageFont
from scipy import ndimage

from scenestore.boxes import areas, insides
from scenestore.encoders.outlines import OVERHANG, Outline, grown
from scenestore.features import Floats
from scenestore.painting.pieces import at_edges

# The most that one side is stretched beyond the other, and that a thing may outgrow its box along one side.
STRETCH, OVERFLOW = 1.1, 1.15
# Enlarged more, a thing is a blur. One that its photo cuts off is moved this far to hide that.
MOST_ZOOM, NEAR_EDGE = 6, 0.15
# No thing is drawn smaller than a square with this share of the picture's longer side.
SMALLEST = 0.1
# A thing with this share behind a larger one would be lost there, and is drawn in front.
HIDDEN = 0.45
# How far a cut-out's light moves from its own photo's to the background's, and the most that a channel changes.
MATCHING, MOST_GAIN = 0.3, 1.12
# In pixels: an outline's softness. As shares of a cut-out's size: the fading of scenery, and a shadow's softness.
FEATHER, FADE, PENUMBRA = 1.1, 0.07, 0.025
SHADOW = 0.4
LABEL = "Generated"


class Layer(NamedTuple):
    """A cut-out at its final size, with its top left ``corner`` in the picture and the mean colour of its photo."""

    pixels: Floats
    alpha: Floats
    corner: tuple[int, int]
    light: Floats
    # Layers with a lower rank lie behind all those with a higher one.
    rank: int = 0
    has_shadow: bool = False

    @property
    def box(self) -> Floats:
        return np.array([*self.corner, *np.add(self.corner, self.alpha.shape[::-1])], np.float32)


def light_of(photo: Image.Image) -> Floats:
    return np.asarray(photo.resize((1, 1), Image.Resampling.BOX), np.float32)[0, 0] / 255


def fitted(source: Floats, source_size: Sequence[int], target: Floats, size: Sequence[int]) -> Floats:
    """The box that a photo's ``source`` box takes in the picture: about ``target``, in about its own shape."""
    own, frame = (source[2:] - source[:2]) * source_size, np.array(size)
    zooms = ((target[2:] - target[:2]) * frame).clip(1) / own
    even = min(np.sqrt(zooms.prod()), OVERFLOW * zooms.min())
    sides = own * zooms.clip(even / STRETCH**0.5, even * STRETCH**0.5)
    sides *= min(MOST_ZOOM / even, 1)
    sides *= max(SMALLEST * frame.max() / np.sqrt(sides.prod()), 1)
    sides = sides / frame / max((sides / frame).max(), 1)
    # It keeps its footing, and an edge at which its photo cut it off stays at the picture's edge.
    corner = np.array([(target[0] + target[2] - sides[0]) / 2, target[3] - sides[1]]).clip(0, 1 - sides)
    is_cut = at_edges(source) & (np.abs(target - (0, 0, 1, 1)) < NEAR_EDGE)
    corner = np.where(is_cut[2:], 1 - sides, np.where(is_cut[:2], 0, corner))
    return np.concatenate([corner, corner + sides])


def moved(box: Floats, source: Floats, target: Floats) -> Floats:
    """Where a box goes when ``source`` goes to ``target``."""
    zoom = (target[2:] - target[:2]) / (source[2:] - source[:2]).clip(1e-6)
    return ((box.reshape(2, 2) - source[:2]) * zoom + target[:2]).ravel()


def cut_out(
    photo: Image.Image, outlines: Sequence[Outline], source: Floats, target: Floats, size: Sequence[int]
) -> Layer:
    """What the outlines hold of a photo, with its ``source`` box moved to ``target``."""
    window = grown(source, 2 * OVERHANG)
    pixels, corner = _resized(photo, window, moved(window, source, target), size)
    mask = np.max([outline.mask(window, (pixels.shape[1], pixels.shape[0])) for outline in outlines], axis=0)
    # The softness lies inside the outline, or the old background would show as a halo.
    alpha = (ndimage.gaussian_filter(mask, 1.5 * FEATHER, mode="nearest") * 1.8 - 0.8).clip(0, 1)
    return Layer(pixels, alpha, corner, light_of(photo))


def patch(photo: Image.Image, outline: Outline, source: Floats, target: Floats, size: Sequence[int]) -> Layer:
    """Scenery that fills ``target`` from the middle of its ``source`` box, and fades out inside the picture."""
    target = grown(target, FADE)
    own, wanted = (source[2:] - source[:2]) * photo.size, ((target[2:] - target[:2]) * size).clip(1)
    margin = (own - wanted * (own / wanted).min()) / 2 / photo.size
    window = np.concatenate([source[:2] + margin, source[2:] - margin])
    pixels, corner = _resized(photo, window, target, size)
    softness, mask = FADE * min(pixels.shape[:2]), outline.mask(window, (pixels.shape[1], pixels.shape[0]))
    left, top, right, bottom = (~at_edges(target) * np.ceil(softness)).astype(int)
    mask[:top], mask[len(mask) - bottom :], mask[:, :left], mask[:, mask.shape[1] - right :] = 0, 0, 0, 0
    alpha = (ndimage.uniform_filter(mask, int(3 * softness) + 1, mode="nearest") * 1.6 - 0.6).clip(0, 1)
    return Layer(pixels, alpha, corner, light_of(photo))


def _resized(photo: Image.Image, window: Floats, target: Floats, size: Sequence[int]) -> tuple[Floats, tuple[int, int]]:
    left, top, right, bottom = (target * np.tile(size, 2)).round().astype(int).tolist()
    sides = max(right - left, 1), max(bottom - top, 1)
    pixels = photo.resize(sides, Image.Resampling.LANCZOS, tuple(window.clip(0, 1) * (photo.size * 2)))
    return np.asarray(pixels, np.float32) / 255, (left, top)


def far_to_near(layers: Sequence[Layer]) -> list[Layer]:
    """What stands lower in the picture is nearer, but nothing is left hidden behind a larger thing."""
    boxes = np.array([layer.box for layer in layers]).reshape(-1, 4)
    depths, sizes, shares = boxes[:, 3].copy(), areas(boxes), insides(boxes, boxes)
    for place in np.argsort(-sizes):
        depths[place] = (depths[(shares[place] > HIDDEN) & (sizes > sizes[place])] + 0.5).max(initial=depths[place])
    return [layers[place] for place in np.lexsort((depths, np.array([layer.rank for layer in layers])))]


def matched(pixels: Floats, own_light: Floats, light: Floats) -> Floats:
    """Pixels from a photo with one mean colour, part of the way to how they would look in one with another."""
    gains = ((light + 0.05) / (own_light + 0.05)) ** MATCHING
    return (pixels * gains.clip(1 / MOST_GAIN, MOST_GAIN)).clip(0, 1)


def blend(background: Image.Image, layers: Sequence[Layer]) -> tuple[Floats, list[Floats]]:
    """The picture in 0..1, and the share of each of its pixels that each layer gives."""
    picture, light, masks = np.asarray(background, np.float32) / 255, light_of(background), list[Floats]()
    for layer in far_to_near(layers):
        left, top, right, bottom = layer.box.astype(int).clip(0, background.size * 2)
        area = np.s_[top:bottom, left:right]
        own = np.s_[top - layer.corner[1] : bottom - layer.corner[1], left - layer.corner[0] : right - layer.corner[0]]
        mask = np.zeros(picture.shape[:2], np.float32)
        mask[area] = layer.alpha[own]
        if layer.has_shadow:
            picture *= 1 - _shadow(mask, layer)[..., None]
        picture[area] += mask[area][..., None] * (matched(layer.pixels[own], layer.light, light) - picture[area])
        for earlier in masks:
            earlier[area] *= 1 - mask[area]
        masks.append(mask)
    return picture, masks


def _shadow(mask: Floats, layer: Layer) -> Floats:
    """A soft dark patch where the thing's lowest parts meet what it stands on."""
    height, reach = len(layer.alpha), max(int(2 * PENUMBRA * np.sqrt(layer.alpha.size)), 1)
    lowness = ((np.arange(len(mask), dtype=np.float32) - layer.corner[1]) / height * 4 - 2.6).clip(0, 1)
    feet = np.pad(mask * lowness[:, None], ((reach // 2, 0), (0, 0)))[: len(mask)]
    for _ in range(2):
        feet = ndimage.uniform_filter(feet, (reach, 3 * reach))
    return SHADOW * (2 * feet).clip(0, 1)


def labelled(pixels: Floats) -> Image.Image:
    """The picture, with the word that tells people what it is."""
    picture = Image.fromarray((pixels.clip(0, 1) * 255).round().astype(np.uint8))
    pen, font, corner = ImageDraw.Draw(picture, "RGBA"), ImageFont.load_default(14), np.subtract(picture.size, 7)
    left, top, *_ = pen.textbbox(tuple(corner), LABEL, font, anchor="rs")
    pen.rectangle((left - 7, top - 6, *picture.size), fill=(0, 0, 0, 170))
    pen.text(tuple(corner), LABEL, fill="white", font=font, anchor="rs")
    return picture
