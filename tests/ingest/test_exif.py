import io
import struct
from datetime import datetime

import pillow_heif
import pytest
from PIL import Image
from PIL.ExifTags import IFD, Base
from PIL.TiffImagePlugin import IFDRational

from scenestore.ingest.decode import decode

pytestmark = pytest.mark.filterwarnings("ignore:::PIL")
pillow_heif.register_heif_opener()


def read(tags, kind="JPEG"):
    file = io.BytesIO()
    Image.new("RGB", (32, 16)).save(file, kind, exif=tags)
    return decode(file, longest=64, max_megapixels=1)


def written(date="2019:07:14 18:30:05", gps=None):
    tags = Image.Exif()
    tags[Base.DateTime] = "2024:01:01 00:00:00"
    tags[IFD.Exif] = {Base.DateTimeOriginal: date}
    if gps:
        tags[IFD.GPSInfo] = dict(enumerate(gps, 1))
    return tags.tobytes()


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF"])
def test_date_and_place(kind):
    photo = read(written(gps=["S", (33.0, 51.0, 36.0), "W", (70.0, 30.0, 0.0)]), kind)
    assert photo.taken_at == datetime(2019, 7, 14, 18, 30, 5)
    assert (photo.latitude, photo.longitude) == pytest.approx((-33.86, -70.5))


@pytest.mark.parametrize("date", ["0000:00:00 00:00:00", "    :  :     :  :  ", "2019:02:30 10:00:00", "0001:01:01"])
def test_a_placeholder_is_no_date(date):
    assert read(written(date)).taken_at is None


@pytest.mark.parametrize(
    "gps",
    [
        ["N", (IFDRational(0, 0),) * 3, "E", (IFDRational(0, 0),) * 3],
        ["N", (0.0, 0.0, 0.0), "E", (0.0, 0.0, 0.0)],
        ["N", (91.0, 0.0, 0.0), "E", (5.0, 0.0, 0.0)],
        ["N", (45.0, 0.0, 0.0)],
    ],
)
def test_no_fix_is_no_place(gps):
    photo = read(written(gps=gps))
    assert (photo.latitude, photo.longitude, photo.taken_at.year) == (None, None, 2019)


LOOP = b"II*\0" + struct.pack("<IH", 8, 2) + struct.pack("<HHIIHHIII", IFD.Exif, 4, 1, 8, IFD.GPSInfo, 4, 1, 8, 8)


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP"])
@pytest.mark.parametrize("tags", [LOOP, LOOP[:15], b"nonsense"], ids=["loop", "cut", "nonsense"])
def test_damaged_metadata_leaves_the_pixels(tags, kind):
    photo = read(b"Exif\0\0" + tags, kind)
    assert (photo.pixels.size, photo.taken_at, photo.latitude) == ((32, 16), None, None)
