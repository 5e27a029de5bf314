import numpy as np
import torch
from PIL import Image

from scenestore.ingest import colours
from scenestore.ingest.colours import GREYS, HUES, colour_bins, colour_shares


def test_bins_follow_pillows_hue_and_saturation():
    pixels = np.random.default_rng(0).integers(0, 256, (1, 200_000, 3), np.uint8)
    hue, saturation, value = np.asarray(Image.fromarray(pixels).convert("HSV"))[0].T.astype(int)
    chroma = saturation * value // 255
    shade = np.where(value < colours.DARK, 0, np.where(chroma < colours.VIVID_CHROMA, 1, 2))
    coloured = GREYS + 3 * (np.round(hue * HUES / 255) % HUES) + shade
    expected = np.where(chroma < colours.GREY_CHROMA, value * GREYS // 256, coloured)
    assert (colour_bins(torch.from_numpy(pixels[0])).numpy() == expected).all()


def test_each_box_is_read_in_its_own_picture():
    flag, night = torch.full((10, 40, 3), 255, dtype=torch.uint8), torch.zeros(7, 3, 3, dtype=torch.uint8)
    flag[:, 20:, 1:] = 0
    boxes = torch.tensor([[0, 0, 1, 1], [0.6, 0, 1, 1], [0, 0, 1, 1]])
    shares = colour_shares([night, flag], torch.tensor([0, 1, 1]), boxes).tolist()
    black, white, red = 0, GREYS - 1, GREYS + 2
    assert [(row[black], row[white], row[red]) for row in shares] == [(1, 0, 0), (0, 0, 1), (0, 0.5, 0.5)]
    assert colour_shares([night], torch.zeros(0, dtype=torch.long), boxes[:0]).shape == (0, colours.BINS)
