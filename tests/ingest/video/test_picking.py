"""Which frames are picked, and how few are decoded for that."""

import numpy as np
import pytest
import skimage.data
from PIL import Image

from scenestore.ingest import picking
from scenestore.ingest.clips import Clip, open_clip

SIZE = 320, 180
VIEW = Image.fromarray(skimage.data.coffee()).resize(SIZE)
CAT = Image.fromarray(skimage.data.chelsea())


def with_cat(side, left=30):
    view = VIEW.copy()
    view.paste(CAT.resize((side, side)), (left, 130 - side // 2))
    return view


def noisy(picture, deviation=3, flicker=0.0):
    random, pixels = np.random.default_rng(0), np.float32(picture)
    noise = random.normal(0, deviation, (2 * SIZE[1], SIZE[0], 1)).astype(np.float32)

    def shown(_):
        lit = pixels * np.float32(1 + random.uniform(-flicker, flicker)) + noise[random.integers(SIZE[1]) :][: SIZE[1]]
        return Image.fromarray(lit.clip(0, 255).astype(np.uint8))

    return shown


@pytest.fixture
def picked(make_clip, tmp_path):
    def picked(shots, thorough=False, rate=10, **options):
        path = make_clip(tmp_path / "a.mp4", shots, SIZE, rate, **options)
        with path.open("rb") as file, open_clip(file, 300) as clip:
            return {pick.second: pick.like for pick in picking.picks(clip, thorough)}

    return picked


@pytest.mark.parametrize("options", [{}, {"g": "30", "sc_threshold": "0"}, {"preset": "ultrafast"}])
@pytest.mark.parametrize(("side", "cheap"), [(16, picking.CHEAP_PIXELS), (48, 0)], ids=["decoded", "by-sizes"])
def test_a_brief_thing_in_a_noisy_view_is_caught_between_key_frames(picked, monkeypatch, side, cheap, options):
    monkeypatch.setattr(picking, "CHEAP_PIXELS", cheap)
    found = picked([(noisy(VIEW), 4.3), (noisy(with_cat(side)), 0.4), (noisy(VIEW), 4.3)], rate=30, **options)
    assert list(found) == pytest.approx([0, 4.3, 4.7], abs=0.15)
    assert list(found.values()) == [None, None, 0]


def test_a_still_minute_is_picked_by_time_and_hardly_decoded(picked, monkeypatch):
    monkeypatch.setattr(picking, "CHEAP_PIXELS", 0)
    decoded, real = [], Clip.frames
    monkeypatch.setattr(
        Clip, "frames", lambda *given, **named: (decoded.append(1) or one for one in real(*given, **named))
    )
    assert picked([(noisy(VIEW), 65)], g="50") == {0: None, 30: None, 60: None}
    assert len(decoded) < 650 / 3


def test_noise_flicker_and_the_pulses_of_hard_compression_pick_nothing(picked):
    assert picked([(noisy(VIEW, 10, flicker=0.12), 10)], thorough=True, g="10", crf="32") == {0: None}


def test_lights_going_out_and_a_change_of_colour_alone_are_changes(picked):
    grey, red = Image.new("RGB", SIZE, (76, 76, 76)), Image.new("RGB", SIZE, "red")
    assert list(picked([(VIEW, 2), (VIEW.point(lambda value: value // 4), 2), (grey, 2), (red, 2)])) == [0, 2, 4, 6]


def test_constant_motion_gives_about_a_frame_a_second(picked):
    seconds = list(picked([(lambda second: VIEW.rotate(40 * second), 20)]))
    assert 15 <= len(seconds) <= 20 + picking.BURST and max(np.diff(seconds)) <= 2


def test_a_thing_that_runs_through_is_picked_in_full_view(picked):
    found = picked([(VIEW, 3), (lambda second: with_cat(80, round(200 * second) - 80), 2), (VIEW, 5)], g="30")
    assert 3.3 <= list(found)[1] <= 4 and found[max(found)] == 0 and max(found) < 6
