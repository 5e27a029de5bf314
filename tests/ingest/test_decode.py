import io
import struct
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from datetime import datetime

import numpy as np
import pillow_heif
import pytest
import tifffile
from PIL import Image, ImageCms

from scenestore.errors import PhotoError
from scenestore.ingest.decode import decode

pytestmark = pytest.mark.filterwarnings("ignore:::PIL")
pillow_heif.register_heif_opener()

KINDS = ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF", "GIF", "BMP"]
# How a camera stores an upright picture under each orientation.
STORED = {
    1: lambda a: a,
    2: np.fliplr,
    3: lambda a: np.rot90(a, 2),
    4: np.flipud,
    5: lambda a: a.swapaxes(0, 1),
    6: np.rot90,
    7: lambda a: np.rot90(a, 2).swapaxes(0, 1),
    8: lambda a: np.rot90(a, -1),
}


def lopsided(width=96, height=64):
    """Red at the top left, green at the top right, blue below."""
    pixels = np.zeros((height, width, 3), np.uint8)
    pixels[: height // 2, : width // 2, 0] = pixels[: height // 2, width // 2 :, 1] = pixels[height // 2 :, :, 2] = 255
    return pixels


def corners(photo):
    return np.asarray(photo.pixels.resize((2, 2), Image.Resampling.BOX)).argmax(2).tolist()


def saved(image, kind, **options):
    file = io.BytesIO()
    image.save(file, kind, **options)
    return file.getvalue()


def tiff(values, **options):
    file = io.BytesIO()
    tifffile.imwrite(file, values, **options)
    return file.getvalue()


def read(data, longest=32, max_megapixels=300):
    return decode(io.BytesIO(data), longest=longest, max_megapixels=max_megapixels)


def colour(data):
    pixels = read(data).pixels
    assert (pixels.mode, pixels.info) == ("RGB", {})
    return pytest.approx(pixels.getpixel((2, 2)), abs=3)


def dng(orientation=1, preview=None):
    """A Bayer mosaic of the lopsided picture, behind a first picture that is only a preview."""
    scene = STORED[orientation](lopsided(192, 128)).astype(np.uint16) * 200
    mosaic = scene[..., 1].copy()
    mosaic[::2, ::2], mosaic[1::2, 1::2] = scene[::2, ::2, 0], scene[1::2, 1::2, 2]
    tags = [(50706, "B", 4, (1, 4, 0, 0)), (271, "s", 0, "Test"), (272, "s", 0, "Camera"), (274, "H", 1, orientation)]
    tags += [(36867, "s", 0, "2020:05:06 07:08:09")]
    preview = np.zeros((8, 12, 3), np.uint8) if preview is None else preview
    file = io.BytesIO()
    with tifffile.TiffWriter(file) as writer:
        writer.write(STORED[orientation](preview), photometric="rgb", subfiletype=1, subifds=1, extratags=tags)
        writer.write(mosaic, photometric="cfa", extratags=[(33421, "H", 2, (2, 2)), (33422, "B", 4, (0, 1, 1, 2))])
    return file.getvalue()


@pytest.mark.parametrize("kind", KINDS[:6])
@pytest.mark.parametrize("orientation", STORED)
def test_every_orientation_comes_out_upright(kind, orientation):
    tags = Image.Exif()
    tags[0x0112] = orientation
    photo = read(saved(Image.fromarray(STORED[orientation](lopsided())), kind, exif=tags.tobytes()))
    assert (photo.width, photo.height, corners(photo)) == (96, 64, [[0, 1], [2, 2]])
    assert photo.pixels.width > photo.pixels.height


@pytest.mark.parametrize("orientation", STORED)
def test_raw_is_developed_when_its_preview_is_small(orientation):
    photo = read(dng(orientation))
    assert (photo.width, photo.height, corners(photo)) == (192, 128, [[0, 1], [2, 2]])
    assert photo.taken_at == datetime(2020, 5, 6, 7, 8, 9)


@pytest.mark.parametrize("orientation", [1, 6, 8])
def test_raw_uses_a_large_preview(orientation):
    photo = read(dng(orientation, preview=lopsided()[..., ::-1]))
    assert (photo.width, photo.height, corners(photo)) == (192, 128, [[2, 1], [0, 0]])


@pytest.mark.parametrize("kind", ["GIF", "TIFF", "WEBP", "PNG", "MPO", "AVIF", "HEIF"])
def test_the_first_frame_is_read(kind):
    data = saved(Image.fromarray(lopsided()), kind, save_all=True, append_images=[Image.new("RGB", (96, 64), "red")])
    assert corners(read(data)) == [[0, 1], [2, 2]]


@pytest.mark.parametrize(
    "data",
    [
        saved(Image.fromarray(np.full((8, 8), 16448, np.uint16)), "PNG"),
        tiff(np.full((8, 8), 16448, np.uint16)),
        tiff(np.full((8, 8), 16448, np.uint16), byteorder=">"),
        tiff(np.full((8, 8), 16448, np.uint16), extratags=[(271, "s", 0, "Nikon"), (272, "s", 0, "Scanner")]),
        tiff(np.full((8, 8), 65535 - 16448, np.uint16), photometric="miniswhite"),
        tiff(np.full((8, 8, 3), 16448, np.uint16), photometric="rgb"),
        tiff(np.full((8, 8), 16448, np.int32)),
        tiff(np.full((8, 8), 0.25, np.float32)),
        tiff(np.full((8, 8), 0.75, np.float32), photometric="miniswhite"),
    ],
    ids=["png", "tiff", "big-endian", "scanner", "inverted", "rgb", "integer", "float", "inverted float"],
)
def test_deep_scans_keep_their_tones(data):
    assert colour(data) == (64, 64, 64)


@pytest.mark.parametrize(
    ("image", "kind", "options", "expected"),
    [
        (Image.new("CMYK", (96, 96), (0, 255, 255, 0)), "JPEG", {}, (255, 0, 0)),
        (Image.new("CMYK", (96, 96), (255, 0, 255, 0)), "TIFF", {}, (0, 255, 0)),
        (Image.new("RGB", (96, 96), (9, 99, 199)).quantize(), "GIF", {}, (9, 99, 199)),
        (Image.new("RGB", (96, 96), (9, 99, 199)).quantize(), "PNG", {"transparency": 0}, (255, 255, 255)),
        (Image.new("RGB", (96, 96), (90, 99, 199)).convert("LAB"), "TIFF", {}, (90, 99, 199)),
        (Image.new("RGB", (96, 96), (1, 2, 3)), "PNG", {"transparency": (1, 2, 3)}, (255, 255, 255)),
        (Image.new("RGB", (96, 96), (9, 99, 199)), "PNG", {"icc_profile": b"damaged"}, (9, 99, 199)),
        (Image.new("RGBA", (96, 96), (255, 0, 0, 128)), "PNG", {}, (255, 127, 127)),
        (Image.new("LA", (96, 96), (0, 0)), "PNG", {}, (255, 255, 255)),
        (Image.fromarray(np.indices((128, 128)).sum(0) % 2 == 0), "TIFF", {"compression": "group4"}, (128, 128, 128)),
    ],
)
def test_colours(image, kind, options, expected):
    assert colour(saved(image, kind, **options)) == expected


@pytest.mark.parametrize("kind", KINDS[:6])
def test_a_wide_gamut_profile_is_applied(kind):
    profile = bytearray(ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes())
    display_p3 = {
        b"rXYZ": (0.5151, 0.2412, -0.001),
        b"gXYZ": (0.292, 0.6922, 0.0419),
        b"bXYZ": (0.1571, 0.0666, 0.7841),
    }
    for tag, primary in display_p3.items():
        (offset,) = struct.unpack_from(">I", profile, profile.index(tag) + 4)
        struct.pack_into(">3i", profile, offset + 8, *(round(value * 65536) for value in primary))
    data = saved(Image.new("RGB", (96, 96), (200, 100, 80)), kind, icc_profile=bytes(profile))
    assert colour(data) == (215, 93, 73)


@pytest.mark.parametrize("kind", ["JPEG", "BMP"])
@pytest.mark.parametrize("size", [(1, 1), (300, 200), (1279, 700), (1281, 1501), (30_000, 200), (1, 5000)])
def test_large_photos_are_reduced_and_small_ones_left(size, kind):
    photo = read(saved(Image.new("L", size, 200), kind), longest=320)
    assert (photo.width, photo.height) == size
    assert min(320, max(size)) <= max(photo.pixels.size) <= min(640, max(size))
    assert photo.pixels.getextrema() == ((200, 200),) * 3


def test_a_picture_past_pillows_own_limit_is_read():
    photo = read(saved(Image.new("1", (20_000, 12_000), 1), "TIFF"), longest=640)
    assert (photo.width, photo.pixels.size, photo.pixels.getpixel((645, 387))) == (20_000, (646, 388), (255, 255, 255))


@pytest.mark.parametrize("side", [20_000, 60_000])
def test_the_limit_is_named_before_any_pixel_is_read(side):
    header = bytearray(saved(Image.new("RGB", (1, 1)), "BMP"))
    struct.pack_into("<2i", header, 18, side, side)
    with pytest.raises(PhotoError, match=r"limit of 300 megapixels.*SCENESTORE_MAX_MEGAPIXELS"):
        read(header)


@pytest.mark.parametrize("size", [(1_000_001, 1), (1, 1_000_001)])
def test_a_sliver_is_refused(size):
    with pytest.raises(PhotoError, match="limit of 1,000,000 pixels a side"):
        read(saved(Image.new("1", size), "PNG"))


@pytest.mark.skipif(sys.platform != "linux", reason="reads the peak memory from /proc")
def test_pictures_at_the_limit_take_the_memory_of_one_however_many_threads_read_them(tmp_path):
    Image.new("L", (20_000, 15_000), 200).save(tmp_path / "largest", "TIFF", compression="packbits")
    script = """
from concurrent.futures import ThreadPoolExecutor
from scenestore.ingest.decode import decode
def peak():
    return int(open("/proc/self/status").read().partition("VmHWM:")[2].split()[0])
before = peak()
with ThreadPoolExecutor(3) as pool:
    print(*pool.map(lambda _: decode(open("largest", "rb"), longest=640, max_megapixels=300).width, range(3)))
print((peak() - before) // 1000)
"""
    *widths, megabytes = subprocess.check_output([sys.executable, "-c", script], cwd=tmp_path, text=True).split()
    assert widths == ["20000"] * 3
    assert 250 < int(megabytes) < 450


def test_the_limit_holds_for_raw():
    with pytest.raises(PhotoError, match="192 x 128 pixels is over the limit"):
        read(dng(), max_megapixels=0.01)


@pytest.mark.parametrize(
    ("data", "reason"),
    [(b"", "empty"), (b"some text", "not a photo"), (saved(Image.new("L", (8, 8)), "EPS"), "not a photo")],
)
def test_other_files_are_refused(data, reason):
    with pytest.raises(PhotoError, match=reason):
        read(data)


@pytest.mark.parametrize("kind", [*KINDS, "DNG"])
def test_a_file_cut_short_is_refused(kind):
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 255, (64, 96, 3), np.uint8))
    data = dng() if kind == "DNG" else saved(noise, kind)
    with pytest.raises(PhotoError, match=r"cut short|damaged"):
        read(data[: len(data) * 2 // 3])


def test_threads_keep_their_photos_apart():
    files = [saved(Image.new("L", (96, 64), shade), "PNG") for shade in range(40)]
    with ThreadPoolExecutor(4) as pool:
        assert [photo.pixels.getpixel((0, 0))[0] for photo in pool.map(read, files)] == list(range(40))


def test_nothing_is_printed_or_changed(tmp_path):
    packed = bytearray(saved(Image.fromarray(lopsided()), "TIFF", compression="tiff_lzw"))
    packed[20:60] = b"\xff" * 40
    files = {
        "a": bytes(packed),
        "b": saved(Image.new("L", (8, 8)), "JPEG", exif=b"Exif\0\0II*\0\x08\0\0\0\x09\0"),
    }
    for name, data in files.items():
        (tmp_path / name).write_bytes(data)
    script = """
import sys
from scenestore.errors import PhotoError
from scenestore.ingest.decode import decode
for name in "ab":
    with open(name, "rb") as file:
        try:
            print(decode(file, longest=32, max_megapixels=1).width)
        except PhotoError:
            print("refused")
        assert not file.closed
assert "torch" not in sys.modules
"""
    done = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert (done.stdout.split(), done.stderr) == (["refused", "8"], "")
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == files
