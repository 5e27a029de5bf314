"""Video files of every shape, to upright frames with their times. No model and no store."""

import errno
import io
from datetime import datetime
from fractions import Fraction

import av
import numpy as np
import pytest
import skimage.data
from PIL import Image

from scenestore.errors import PhotoError
from scenestore.ingest import clips
from scenestore.ingest.clips import NoPicturesError, frame_at, open_clip
from scenestore.ingest.picking import picks

SHOTS = [("coffee", 2), ("chelsea", 2), ("astronaut", 2)]
CAT = Image.fromarray(skimage.data.chelsea())


def read(path, limit=300):
    with path.open("rb") as file, open_clip(file, limit) as clip:
        return clip, {pick.second: clip.upright(pick.frame, 640) for pick in picks(clip)}


def distance(picture, other):
    return np.abs(np.float32(picture) - np.float32(other.resize(picture.size))).mean()


def remux(source, target, time, **options):
    """``time`` maps seconds to those of the copy."""
    with av.open(source) as old, av.open(target, "w", options=options) as new:
        stream = new.add_stream_from_template(old.streams.video[0])
        for packet in (packet for packet in old.demux() if packet.size):
            packet.pts, packet.dts = (
                round(time(t * packet.time_base) / packet.time_base) for t in (packet.pts, packet.dts)
            )
            packet.stream = stream
            new.mux(packet)
    return target


@pytest.mark.parametrize("mirrored", [False, True])
@pytest.mark.parametrize("degrees", [0, 90, 180, 270])
def test_a_phones_clip_is_upright(make_clip, tmp_path, degrees, mirrored):
    # A player turns the frame anticlockwise, and then mirrors it.
    lying = (CAT.transpose(Image.Transpose.FLIP_LEFT_RIGHT) if mirrored else CAT).rotate(-degrees, expand=True)
    size = (60, 90) if degrees % 180 else (90, 60)
    path = make_clip(
        tmp_path / "a.mov", [(lying, 0.2)], size, prepare=lambda _, s: s.set_display_rotation(degrees, hflip=mirrored)
    )
    picture, size = read(path)[1][0]
    assert size == picture.size == (90, 60) and distance(picture, CAT) < 8


def test_wide_pixels_of_ten_bits_have_their_shape_and_colours(make_clip, tmp_path):
    def prepare(_, stream):
        stream.pix_fmt, stream.codec_context.sample_aspect_ratio = "yuv420p10le", Fraction(3, 2)

    picture, size = read(make_clip(tmp_path / "a.mp4", [(CAT, 0.2)], (80, 80), prepare=prepare))[1][0]
    assert size == picture.size == (120, 80) and distance(picture, CAT) < 8


@pytest.mark.parametrize(
    ("name", "codec", "options"),
    [
        ("a.mp4", "libx264", {"x264-params": "open-gop=1:keyint=15:scenecut=0"}),
        ("a.mov", "libx265", {"x265-params": "log-level=none:keyint=15:pools=none:frame-threads=1"}),
        ("a.webm", "libvpx-vp9", {"deadline": "realtime", "cpu-used": "8"}),
        ("a.mts", "libx264", {}),
        ("a.mkv", "libx264", {"g": "1"}),
        ("a.avi", "mpeg4", {}),
        ("a.mpg", "mpeg2video", {"bf": "2"}),
        ("a.wmv", "wmv2", {}),
        ("a.flv", "libx264", {}),
    ],
)
def test_each_format_gives_its_shots_at_their_times_and_again_by_seeking(make_clip, tmp_path, name, codec, options):
    path = make_clip(tmp_path / name, SHOTS, (160, 120), 25, codec, **options)
    clip, frames = read(path)
    assert list(frames) == pytest.approx([0, 2, 4], abs=0.21) and clip.end == pytest.approx(6, abs=0.1)
    assert not clip.fault
    with path.open("rb") as file:
        assert all(distance(frame_at(file, second, 640, 300), picture) < 1 for second, (picture, _) in frames.items())


@pytest.mark.parametrize("name", ["b.mp4", "b.mkv", "b.ts"])
def test_seconds_follow_an_uneven_rate_from_a_late_start(make_clip, tmp_path, name):
    path = remux(make_clip(tmp_path / "a.mp4", SHOTS, (96, 64)), tmp_path / name, lambda t: 100 + t + 2 * max(t - 1, 0))
    clip, frames = read(path)
    assert list(frames) == [0, 4, 10] and not clip.fault


def test_recordings_joined_end_to_end_follow_one_another(make_clip, tmp_path):
    (tmp_path / "b.ts").write_bytes(2 * make_clip(tmp_path / "a.ts", SHOTS, (96, 64)).read_bytes())
    assert list(read(tmp_path / "b.ts")[1]) == [0, 2, 4, 6, 8, 10]


def test_a_clip_with_one_key_frame_is_held_in_parts(make_clip, tmp_path, monkeypatch):
    monkeypatch.setattr(clips, "MOST_PACKETS", 7)
    path = make_clip(tmp_path / "a.mp4", SHOTS, (96, 64), sc_threshold="0")
    with path.open("rb") as file:
        with open_clip(file, 300) as clip:
            assert max(len(stretch.packets) for stretch in clip.stretches()) == 8
        assert distance(frame_at(file, 2, 640, 300), CAT) < 8
    assert list(read(path)[1]) == [0, 2, 4]


@pytest.mark.parametrize(
    ("said", "taken_at", "latitude"),
    [
        (
            {"creation_time": "2019-07-14T08:30:00Z", "location": "+59.9127+010.7461/"},
            datetime(2019, 7, 14, 8, 30),
            59.9127,
        ),
        (
            {
                "creation_time": "2019-07-14T08:30:00Z",
                "com.apple.quicktime.creationdate": "2019-07-14T10:30:00+0200",
                "com.apple.quicktime.location.ISO6709": "-33.8568+151.2153+012.000/",
            },
            datetime(2019, 7, 14, 10, 30),
            -33.8568,
        ),
        ({"creation_time": "1970-01-01T00:00:07Z", "location": "+00.0000+000.0000/"}, None, None),
    ],
)
def test_the_date_and_place_are_the_cameras(make_clip, tmp_path, said, taken_at, latitude):
    tags = {"movflags": "use_metadata_tags"}
    path = make_clip(tmp_path / "a.mov", [(CAT, 0.2)], prepare=lambda file, _: file.metadata.update(said), muxer=tags)
    with path.open("rb") as file, open_clip(file, 300) as clip:
        assert (clip.description.taken_at, clip.description.latitude) == (taken_at, latitude)


@pytest.mark.parametrize("name", ["a.mp4", "a.mkv", "a.ts"])
@pytest.mark.parametrize("harm", ["cut", "overwritten"])
def test_a_damaged_clip_keeps_its_good_frames_and_says_where(make_clip, tmp_path, name, harm):
    muxer = {"a.mp4": {"movflags": "faststart"}, "a.mkv": {"cluster_time_limit": "500"}}.get(name)
    path = make_clip(tmp_path / name, SHOTS, muxer=muxer)
    with av.open(path) as container:
        cat = next(packet for packet in container.demux() if packet.is_keyframe and packet.pts * packet.time_base > 1)
        start, end = cat.pos + cat.size // 2, cat.pos + cat.size
    data = path.read_bytes()
    path.write_bytes(data[:start] + (b"" if harm == "cut" else b"\xff" * (end - start) + data[end:]))
    clip, frames = read(path)
    assert list(frames) == ([0] if harm == "cut" else [0, 4])
    assert " at 0:02" in clip.fault or " at 0:01" in clip.fault


def test_damage_is_found_in_what_need_not_be_decoded(make_clip, tmp_path):
    path = make_clip(tmp_path / "a.mp4", [("coffee", 9)], g="30")
    with av.open(path) as container:
        start = next(packet.pos for packet in container.demux() if packet.pts * packet.time_base > 4)
    path.write_bytes((data := path.read_bytes())[:start] + b"\xff" * 8 + data[start + 8 :])
    assert read(path)[0].fault.startswith("the video is damaged at 0:0")


def test_what_is_no_video_is_refused_and_no_playlist_is_followed(make_clip, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    real = make_clip(tmp_path / "real.ts", SHOTS, (96, 64))
    lists = {
        "a.m3u8": f"#EXTM3U\n#EXT-X-TARGETDURATION:6\n#EXTINF:6,\n{real}\n#EXT-X-ENDLIST\n",
        "a.mp4": "ffconcat version 1.0\nfile real.ts\n",
    }
    for name, text in lists.items():
        (tmp_path / name).write_text(text)
        # Left to itself, FFmpeg would play the other file.
        with av.open(name) as followed:
            assert followed.streams.video
        with pytest.raises(PhotoError, match="not a video"):
            read(tmp_path / name)
    with pytest.raises(PhotoError, match="empty"), open_clip(io.BytesIO(), 300):
        pass
    with pytest.raises(PhotoError, match="96 x 64 pixels is over the limit"):
        read(real, limit=0.001)


def test_a_fault_of_the_drive_is_not_taken_for_damage(make_clip, tmp_path):
    class Failing(io.BytesIO):
        fails = False

        def read(self, size):
            if self.fails:
                raise OSError(errno.EIO, "Input/output error")
            return super().read(size)

    file = Failing(make_clip(tmp_path / "a.mp4", SHOTS, muxer={"movflags": "faststart"}, g="2", qp="5").read_bytes())
    with pytest.raises(OSError, match="Input/output"), open_clip(file, 300) as clip:
        file.fails = True
        list(picks(clip))


def test_sound_alone_is_told_apart(tmp_path):
    with av.open(tmp_path / "a.mp4", "w") as container:
        stream, silence = (
            container.add_stream("aac", 8000),
            av.AudioFrame.from_ndarray(np.zeros((2, 2048), np.float32), "fltp"),
        )
        silence.sample_rate = 8000
        container.mux(stream.encode(silence) + stream.encode())
    with pytest.raises(NoPicturesError):
        read(tmp_path / "a.mp4")
