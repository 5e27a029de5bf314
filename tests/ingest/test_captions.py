import io
import struct
from datetime import datetime

import pillow_heif
import pytest
from PIL import Image, PngImagePlugin, TiffImagePlugin
from PIL.ExifTags import IFD, Base

from scenestore.ingest.decode import decode, describe
from scenestore.scene import Description, Scene

pytestmark = pytest.mark.filterwarnings("ignore:::PIL")
pillow_heif.register_heif_opener()


def xmp(body="", attributes=""):
    return f"""<?xpacket begin="" id="W5M0MpCehiHzreSzNTczkc9d"?><x:xmpmeta xmlns:x="adobe:ns:meta/">
    <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><rdf:Description
    xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:ps="http://ns.adobe.com/photoshop/1.0/"
    xmlns:lr="http://ns.adobe.com/lightroom/1.0/" xmlns:exif="http://ns.adobe.com/exif/1.0/" {attributes}>
    {body}</rdf:Description></rdf:RDF></x:xmpmeta><?xpacket end="w"?>\0""".encode()


def items(name, *values):
    return f"<{name}><rdf:Bag>{''.join(f'<rdf:li>{value}</rdf:li>' for value in values)}</rdf:Bag></{name}>"


def saved(kind="JPEG", **options):
    if kind == "PNG" and "xmp" in options:
        options["pnginfo"] = PngImagePlugin.PngInfo()
        options["pnginfo"].add_itxt("XML:com.adobe.xmp", options.pop("xmp").decode(), zip=True)
    if kind == "TIFF":
        options["tiffinfo"] = {Base.XMLPacket: options.pop("xmp")}
    file = io.BytesIO()
    Image.new("RGB", (64, 48), "red").save(file, kind, **options)
    return file.getvalue()


def with_iptc(jpeg, *records):
    data = b"".join(struct.pack(">BBBH", 0x1C, 2, number, len(value)) + value for number, value in records)
    block = b"Photoshop 3.0\0" + b"8BIM\4\4\0\0" + struct.pack(">I", len(data)) + data
    return jpeg[:2] + b"\xff\xed" + struct.pack(">H", len(block) + 2) + block + jpeg[2:]


def tags(**values):
    exif = Image.Exif()
    exif.update({Base[name]: value for name, value in values.items()})
    return exif


def read(data, *sidecars):
    photo = decode(io.BytesIO(data), longest=32, max_megapixels=1, sidecars=sidecars)
    assert describe(io.BytesIO(data), max_megapixels=1, sidecars=sidecars) == photo.description
    return photo.description


@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "AVIF", "HEIF"])
def test_xmp_is_read_from_every_format(kind):
    body = items("dc:title", "Regatta") + items("dc:description", "Boats at Belém") + items("dc:subject", "sail", "Ana")
    body += items("lr:hierarchicalSubject", "People|Family|ana")
    where = 'ps:City="Lisboa" ps:Country="Portugal" exif:GPSLatitude="38,45.0N" exif:GPSLongitude="9,7,30W"'
    assert read(saved(kind, xmp=xmp(body, f'{where} ps:DateCreated="2019-07-04T18:30:05+01:00"'))) == Description(
        caption="Regatta\nBoats at Belém",
        keywords=("sail", "Ana", "People", "Family"),
        place="Lisboa, Portugal",
        taken_at=datetime(2019, 7, 4, 18, 30, 5),
        latitude=38.75,
        longitude=-9.125,
    )


@pytest.mark.parametrize("encoding", ["utf-8", "cp1252"])
def test_iptc(encoding):
    records = [(120, "Café"), (25, "one"), (25, ""), (25, "two"), (90, "Évora"), (55, "19650704"), (60, "101500+0100")]
    assert read(with_iptc(saved(), *((number, text.encode(encoding)) for number, text in records))) == Description(
        caption="Café", keywords=("one", "two"), place="Évora", taken_at=datetime(1965, 7, 4, 10, 15)
    )


def test_a_tiff_whose_xmp_is_typed_as_text():
    directory, file = TiffImagePlugin.ImageFileDirectory_v2(), io.BytesIO()
    directory.tagtype[Base.XMLPacket] = 2
    directory[Base.XMLPacket] = xmp(items("dc:subject", "sail")).decode()
    Image.new("RGB", (8, 8)).save(file, "TIFF", tiffinfo=directory)
    assert read(file.getvalue()).keywords == ("sail",)


def test_exif_text_and_its_date_before_any_other():
    exif = tags(ImageDescription="Avó".encode(), XPKeywords="cake;São João\0".encode("utf-16-le"))
    exif.get_ifd(IFD.Exif)[Base.DateTimeOriginal] = "2001:02:03 04:05:06"
    sidecar = xmp(attributes='ps:DateCreated="1965"')
    assert read(saved(exif=exif), sidecar) == Description(
        caption="Avó", keywords=("cake", "São João"), taken_at=datetime(2001, 2, 3, 4, 5, 6)
    )
    assert read(saved(), sidecar).taken_at == datetime(1965, 1, 1)


@pytest.mark.parametrize("junk", ["OLYMPUS DIGITAL CAMERA   ", "SONY DSC", "   ", "DCIM\\100GOPRO", "IMG_0042.JPG"])
def test_what_a_camera_fills_in_is_no_caption(junk):
    assert read(saved(exif=tags(ImageDescription=junk), xmp=xmp(items("dc:description", junk)))).caption == ""


def test_a_sidecar_replaces_the_caption_and_adds_keywords():
    photo = with_iptc(saved(xmp=xmp(items("dc:description", "Old words") + items("dc:subject", "a"))), (120, b"Old wo"))
    assert read(photo).caption == "Old words"
    sidecar = xmp(items("dc:description", "New words") + items("dc:subject", "b"))
    assert read(photo, sidecar) == Description(caption="New words", keywords=("b", "a"))


@pytest.mark.parametrize(
    "packet",
    [
        b"\xff\xfe\0 not XML",
        b'<?xml version="1.0" encoding="no-such"?><a/>',
        b'<!DOCTYPE a [<!ENTITY e "word">]>' + xmp(items("dc:subject", "&e;")).partition(b"?>")[2],
        xmp("<a>" * 5000 + "</a>" * 5000),
        xmp(attributes='ps:DateCreated="0000-00-00" exif:GPSLatitude="99,0N" exif:GPSLongitude="9,0W"'),
    ],
    ids=range(5),
)
def test_damaged_metadata_is_left_out(packet):
    photo = with_iptc(saved(xmp=packet), (25, b"word")).replace(b"\x1c\2\x19", b"\x1d\2\x19")
    assert read(photo, packet) == Description()


def test_huge_metadata_is_cut_short():
    packet = xmp(items("dc:title", "long " * 9000) + items("dc:subject", *range(100_000)))
    description = read(saved("PNG", xmp=packet), packet)
    assert (len(description.caption), description.keywords) == (10_000, tuple(map(str, range(500))))


def test_scene_lines_carry_the_text_only_where_there_is_some():
    scene = Scene(path="a.jpg", width=4, height=3, caption="Regatta", keywords=["sail"], place="Lisboa")
    assert Scene.from_line(scene.to_line()) == scene
    bare = Scene.from_line(scene.to_line() | {"caption": None, "keywords": [], "place": {"id": 3}})
    assert not {"caption", "keywords", "place"} & bare.to_line().keys()
