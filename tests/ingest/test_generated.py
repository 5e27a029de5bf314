"""The mark on drawn pictures."""

import io

import numpy as np
import pytest
from PIL import Image

from scenestore.errors import InputError
from scenestore.ingest import xmp
from scenestore.ingest.generated import is_generated, marked
from scenestore.painting.painting import Painting, Source
from scenestore.scene import Scene

NOISE = Image.fromarray(np.random.default_rng(0).integers(0, 255, (480, 480, 3), np.uint8))


def saved(format, **options):
    file = io.BytesIO()
    NOISE.resize((32, 32)).save(file, format, **options)
    return file


@pytest.mark.parametrize("format", ["PNG", "JPEG", "WEBP"])
def test_the_mark_names_the_source_type_and_the_photos_but_no_folder(format):
    file = io.BytesIO(marked(NOISE, format, {"a" * 32: '/home/private/<b>&"\x01.jpg'}))
    assert is_generated(file)
    assert file.tell() == 0
    packet = Image.open(file).info["xmp"]
    assert xmp.properties(packet)["Iptc4xmpExt:DigitalSourceType"][0].endswith("/compositeSynthetic")
    assert b"a" * 32 in packet
    assert b"&lt;b&gt;&amp;" in packet
    assert b"private" not in packet


def test_the_mark_of_a_crowded_picture_fits_into_a_jpeg():
    assert is_generated(io.BytesIO(marked(NOISE, "JPEG", {f"{id:032}": "&" * 255 for id in range(301)})))


def test_other_pictures_are_not_taken_for_ours():
    ours = Image.open(io.BytesIO(marked(NOISE, "JPEG", {}))).info["xmp"]
    another_tools = ours.replace(b"urn:scenestore:1/", b"urn:other:1/")
    with_our_sidecar = ours.replace(b"scenestore:Generated", b"scenestore:Id")
    files = [saved("PNG"), saved("WEBP"), io.BytesIO(), io.BytesIO(b"<x:xmpmeta urn:scenestore:1/")]
    files += [saved("JPEG", xmp=another_tools), saved("JPEG", xmp=with_our_sidecar)]
    assert not any(map(is_generated, files))


def test_saving_replaces_a_drawn_picture_but_never_a_photo(tmp_path):
    painting = Painting(NOISE, Scene(width=1, height=1), (Source("a", "a.jpg", (), True),), ())
    for _ in range(2):
        painting.save(tmp_path / "drawn.JPG")
    assert Image.open(tmp_path / "drawn.JPG").format == "JPEG"
    (tmp_path / "photo.jpg").write_bytes(original := saved("JPEG").getvalue())
    for name, cause in {"photo.jpg": "original", "drawn.gif": "End the name in", "no/a.png": "Cannot write"}.items():
        with pytest.raises(InputError, match=cause):
            painting.save(tmp_path / name)
    assert (tmp_path / "photo.jpg").read_bytes() == original
