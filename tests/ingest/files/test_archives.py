import gzip
import io
import json
import os
import random
import struct
import tarfile
import tracemalloc
import zipfile

import pytest
from PIL import Image

from scenestore.ingest import archives, tapes
from scenestore.ingest.opening import Opener, Wanted
from scenestore.ingest.pictures import thumbnail, thumbnail_path
from scenestore.ingest.report import IngestReport
from scenestore.ingest.scan import Scan, Selection
from scenestore.paths import to_text
from scenestore.store import reading

local = pytest.mark.parametrize("settings", ["local"], indirect=True)
XMP = (
    b'<RDF xmlns="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><Description>'
    b'<subject xmlns="http://purl.org/dc/elements/1.1/">beside</subject></Description></RDF>'
)


@pytest.fixture
def pack(root, pictures):
    """Writes an archive of ``(name, colour or bytes)``. A content of None makes a link."""

    def pack(name, *members):
        members = [(inner, pictures.get(content, content)) for inner, content in members]
        if name.lower().endswith(".zip"):
            with zipfile.ZipFile(root / name, "w") as archive:
                for inner, content in members:
                    info = zipfile.ZipInfo(inner)
                    info.external_attr = (0o120777 if content is None else 0o100644) << 16
                    archive.writestr(info, content or b"", zipfile.ZIP_DEFLATED)
        else:
            with tarfile.open(root / name, "w:" + name.partition(".tar")[2][1:]) as archive:
                for inner, content in members:
                    info = tarfile.TarInfo(inner)
                    info.size, info.type = len(content or b""), tarfile.SYMTYPE if content is None else tarfile.REGTYPE
                    archive.addfile(info, io.BytesIO(content or b""))
        return root / name

    return pack


@pytest.fixture
def unpacked(monkeypatch):
    """The numbers of the blocks of compressed files, as they are unpacked. Blocks are small, and few are kept."""
    places, real = [], tapes._Tape.advance
    monkeypatch.setattr(tapes, "BLOCK_BYTES", 1024)
    monkeypatch.setattr(tapes, "KEPT_BLOCKS", 200)
    monkeypatch.setattr(tapes._Tape, "advance", lambda tape: real(tape) or places.append(tape.place))
    return places


def failures(report, archive):
    return {path.removeprefix(str(archive)).removeprefix("/"): reason for path, reason in report.failed}


def test_members_are_stored_under_their_archive_and_a_rescan_opens_none(ingest, pack, root, stored, opened):
    names = ["a.ZIP", "b.tar", "c.tar.gz", "d.tar.bz2", "e.tar.xz"]
    for name in names:
        pack(name, ("./x/1.jpg", "red"), ("x/1.nef", b"raw"), ("2.dng", "lime"), ("__MACOSX/3.png", b""), ("t", b""))
    report = ingest()
    assert (report.found, report.added, report.skipped, report.failed) == (25, 10, 15, [])
    inside = {"x/1.jpg": "red", "2.dng": "lime"}
    assert stored() == {f"{name}/{inner}": colour for name in names for inner, colour in inside.items()}
    opened()
    again = ingest()
    assert (again.found, again.unchanged + again.skipped, again.added, opened()) == (25, 25, 0, set())


@local
@pytest.mark.parametrize("name", ["a.zip", "a.tar", "a.tar.gz"])
def test_a_changed_archive_is_followed(name, ingest, pack, root, stored, graph, settings, ids, pictures):
    assert len(pictures["red"]) == len(pictures["blue"])
    archive = pack(name, ("1.png", "red"), ("2.png", "lime"), ("x/3.png", "red"), ("2.xmp", XMP))
    assert ingest(archive).added == 3
    assert reading.read_scenes(graph, [ids["lime"]])[ids["lime"]].keywords == ("beside",) * (name != "a.tar.gz")
    assert Image.open(thumbnail(graph, settings, ids["lime"])).getpixel((0, 0)) == pytest.approx((0, 255, 0), abs=3)
    assert ingest(exclude=[name]).offline == ingest(include=["*/1.png"]).offline == 0

    pack(name, ("1.png", "blue"), ("x/3.png", "red"))
    report = ingest()
    assert (report.added, report.unchanged, report.offline) == (1, 1, 1)
    assert stored() == {f"{name}/1.png": "blue", f"{name}/2.png": "LIME", f"{name}/x/3.png": "red"}
    archive.unlink()
    (root / "other.txt").touch()
    assert f"{archive} is missing, but 3 stored photos" in ingest().warnings[0]


@local
@pytest.mark.filterwarnings("ignore:Duplicate name")
@pytest.mark.parametrize("name", ["a.zip", "a.tar.gz"])
def test_odd_members_have_reasons(name, ingest, pack, root, stored):
    odd = ["../up.png", "/top.png", "n" * 2000 + ".png", "1.png"]
    others = [("link.png", None), ("in.zip", b"PK"), ("bad.png", b"text"), ("huge.png", bytes(1_000_001))]
    latin = "caf?.png" if name == "a.zip" else os.fsdecode(b"caf\xe9.png")
    archive = pack(name, ("1.png", "red"), *((inner, "lime") for inner in odd), *others, (latin, "blue"))
    archive.write_bytes(archive.read_bytes().replace(b"caf?", b"caf\xe9"))
    report = ingest(max_member_megabytes=1)
    assert report.found == 10
    assert report.skipped_reasons == {"a link in an archive": 1, "an archive inside an archive": 1}
    reasons = failures(report, archive)
    assert "leads out" in reasons["../up.png"] == reasons["/top.png"] == reasons["n" * 1024]
    assert "same name" in reasons["1.png"] and "not a photo" in reasons["bad.png"]
    assert "limit of 1 MB" in reasons["huge.png"]
    assert stored() == {f"{name}/1.png": "red", to_text(os.fsdecode(name.encode() + b"/caf\xe9.png")): "blue"}
    assert [path.name for path in root.parent.rglob("*")] == ["archive", name]


@local
def test_encrypted_lying_and_oddly_packed_zip_members_fail_in_little_memory(ingest, pack, pictures, stored):
    archive = pack("a.zip", ("locked.png", "red"), ("bomb.png", bytes(50_000_000)), ("good.png", "lime"))
    with zipfile.ZipFile(archive, "a") as opened:
        opened.writestr("bzip2.png", pictures["red"], zipfile.ZIP_BZIP2)
    data = bytearray(archive.read_bytes())
    # In the directory, a member's flags come 38 bytes before its name, and its size 22.
    data[data.rindex(b"locked.png") - 38] |= 1
    struct.pack_into("<I", data, data.rindex(b"bomb.png") - 22, 1000)
    archive.write_bytes(data)
    tracemalloc.start()
    reasons, (_, peak) = failures(ingest(), archive), tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert (
        "encrypted" in reasons["locked.png"] and "damaged" in reasons["bomb.png"] and "method" in reasons["bzip2.png"]
    )
    assert stored() == {"a.zip/good.png": "lime"} and peak < 20_000_000


@local
def test_damaged_archives_fail_and_keep_what_came_before(ingest, pack, put, root, stored, monkeypatch):
    noise = random.Random(0).randbytes(40_000)
    for name in ("cut.zip", "cut.tar", "cut.tar.gz", "sum.tar.gz", "header.tar"):
        data = pack(name, ("1.png", "red"), ("noise", noise), ("2.png", "lime")).read_bytes()
        spoiled = {"sum": data[:-8] + bytes(8), "hea": data.replace(b"2.png", b"3.png")}
        (root / name).write_bytes(spoiled.get(name[:3], data[:30_000]))
    endless = tarfile.TarInfo("name")
    endless.type, endless.size = tarfile.GNUTYPE_LONGNAME, 2**32
    put({"text.zip": b"text", "nothing.tar": b"", "endless.tgz": gzip.compress(endless.tobuf())})
    pack("empty.zip"), pack("empty.tar")
    for report in (ingest(), ingest()):
        assert set(failures(report, root).values()) == {"the archive is cut short or damaged"}
        assert (len(report.failed), report.skipped_reasons["an empty archive"]) == (8, 2)
    whole = {f"{name}/1.png": "red" for name in ("cut.tar", "cut.tar.gz", "sum.tar.gz", "header.tar")}
    assert stored() == whole | {"sum.tar.gz/2.png": "lime"}

    monkeypatch.setattr(archives, "MOST_LIST_BYTES", 1000)
    for name in ("many.zip", "many.tar"):
        (failure,) = ingest(pack(name, *((f"{number}.txt", b"") for number in range(50)))).failed
        assert "more members than can be held" in failure.reason


@local
def test_a_compressed_tar_is_unpacked_once_here_and_once_by_a_worker(
    ingest, pack, root, graph, settings, ids, unpacked
):
    colours = list(ids) * 40
    members = [((f"{number}.png", colour), (f"{number}.txt", bytes(4000))) for number, colour in enumerate(colours)]
    archive = pack("a.tar.gz", *(member for pair in members for member in pair))
    assert ingest().added == 120
    assert unpacked == list(range(len(unpacked))) and len(unpacked) > 3 * tapes.KEPT_BLOCKS

    os.utime(archive, (1, 1))
    with Scan(root, Selection(), graph, settings, IngestReport(), lambda _: None).wanted() as wanted:
        messages = [json.dumps(one.to_json()) for one in wanted]
    mount, reader = root.rename(root.with_name("mount")), archives.Reader()
    unpacked.clear()
    # Readers overtake one another.
    order = [number ^ 3 for number in range(120)]
    jobs = [Opener(root, mount, graph, settings, 1, reader)(Wanted.from_json(json.loads(messages[n]))) for n in order]
    assert [(job.file.path, job.file.image) for job in jobs] == [(f"{archive}/{n}.png", ids[colours[n]]) for n in order]
    assert unpacked == list(range(len(unpacked)))


def test_readers_far_apart_each_go_on_from_their_own_place(tmp_path, unpacked):
    data = random.Random(0).randbytes(1_000_000)
    (tmp_path / "a.gz").write_bytes(gzip.compress(data))
    archive, reader = tapes.Archive(tmp_path / "a.gz", 0, 0), tapes.Tapes()
    for offset in (start + ahead for start in range(0, 500_000, 3000) for ahead in (500_000, 0)):
        assert reader.read(archive, offset, 2500) == data[offset : offset + 2500]
    assert len(unpacked) < 1.6 * len(data) / tapes.BLOCK_BYTES and reader.is_whole(archive)


@local
def test_a_new_photo_of_a_compressed_tar_gets_its_thumbnail_in_passing(pack, root, graph, settings, see):
    see("red")
    pack("a.tar.gz", ("1.png", "blue"))
    with Scan(root, Selection(), graph, settings, IngestReport(), lambda _: None).wanted() as wanted:
        (job,) = map(Opener(root, root, graph, settings, 1), wanted)
    small = Image.open(thumbnail_path(settings, job.file.image))
    assert small.getpixel((0, 0)) == pytest.approx(job.picture.getpixel((0, 0)), abs=3) == (0, 0, 255)
