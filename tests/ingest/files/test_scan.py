import os
import shutil

import pytest

from scenestore.errors import MissingFolderError
from scenestore.ingest.forget import forget
from scenestore.ingest.opening import Opener
from scenestore.ingest.report import IngestReport
from scenestore.ingest.scan import Scan, Selection
from scenestore.store import files, reading, schema
from scenestore.store.writing import write_batch

local = pytest.mark.parametrize("settings", ["local"], indirect=True)


def counts(report):
    return report.found, report.added, report.unchanged, report.skipped, len(report.failed), report.offline


def wanted(root, graph, settings, **changed):
    scan = Scan(root, Selection(), graph, settings.model_copy(update=changed), IngestReport(), lambda _: None)
    with scan.wanted() as files:
        return list(files)


def names(wanted):
    return [one.found.path.name for one in wanted]


def test_every_file_is_accounted_for_and_a_rescan_asks_only_about_the_failed(ingest, put, root, opened, monkeypatch):
    put(
        {"a.jpg": "red", "a.NEF": b"raw", "a.xmp": b"", "b.jpg": b"text", "notes.txt": b"", "._a.png": b"", "x.7z": b""}
    )
    put({"@eaDir/1.png": "red", "@eaDir/2.png": "red", os.fsdecode(b"caf\xe9/\xff.png"): "lime", "d/e/c.png": "blue"})
    report = ingest()
    assert counts(report) == (10, 3, 0, 6, 1, 0)
    assert set(report.skipped_reasons) == {
        *("the RAW half of a pair", "a sidecar", "not a photo", "a hidden file", "a hidden, system or trash folder"),
        "an archive that is neither zip nor tar with gzip, bzip2 or xz",
    }
    opened()
    asked, real = [], files.stored_files
    monkeypatch.setattr(files, "stored_files", lambda graph, paths: asked.extend(paths) or real(graph, paths))
    assert counts(ingest()) == (10, 0, 3, 6, 1, 0)
    assert (opened(), asked) == ({"b.jpg"}, [str(root / "b.jpg")])


def test_a_rescan_follows_models_tiles_forget_and_other_writers(ingest, put, root, graph, settings, see, ids, stored):
    put({"a.png": "red", "b.png": "lime", "c/c.png": "blue"})
    ingest()
    assert wanted(root, graph, settings) == []
    assert len(wanted(root, graph, settings, tiles=True)) == len(wanted(root, graph, settings, photo_model="new")) == 3

    see("lime", models="those of another client")
    assert names(wanted(root, graph, settings)) == ["b.png"]
    see("lime")
    write_batch(graph, [], [files.File(str(root / "a.png"), str(root), "a.png", 1, 1, 1, ids["blue"])])
    files.set_offline(graph, [str(root / "b.png")])
    forget(graph, settings, root / "c")
    assert counts(ingest()) == (3, 2, 1, 0, 0, 0)

    for by_hand in ("MATCH (x:File) WHERE x.relative = 'a.png'", "MATCH (x:Listing)"):
        graph.write(lambda run, found=by_hand: run(f"{found} DETACH DELETE x"))
        assert ingest().added == ("File" in by_hand)
    before = schema.state(graph)
    assert (ingest().unchanged, schema.state(graph)) == (3, before)
    assert stored() == {"a.png": "red", "b.png": "lime", "c/c.png": "blue"}


def test_an_empty_or_missing_folder_is_named_and_nothing_is_deleted(ingest, put, root, stored, opened):
    put({"a.png": "red", "b.png": "red", "my 2019/x/c.png": "lime", "my 2019/d.png": "blue"})
    ingest()
    away = (root / "my 2019").rename(root.with_name("away"))
    (root / "my 2019").mkdir()
    (root / "b.png").unlink()
    report = ingest()
    assert report.warnings[0] == (
        f"{root}/my 2019 is empty, but 2 stored photos came from it. If the drive is not mounted, mount it; "
        f"if they are gone, run: scenestore forget '{root}/my 2019'"
    )
    assert (report.offline, len(report.warnings)) == (3, 2)
    assert stored() == {"a.png": "red", "b.png": "RED", "my 2019/x/c.png": "LIME", "my 2019/d.png": "BLUE"}

    away.replace(root / "my 2019")
    unmounted = root.rename(away)
    with pytest.raises(MissingFolderError, match=r"archive is missing, but 4 stored photos.*scenestore forget"):
        ingest()
    root.mkdir()
    assert "archive is empty, but 4 stored photos" in ingest().warnings[0]
    unmounted.replace(root)
    opened()
    assert (counts(ingest()), opened()) == ((3, 0, 3, 0, 0, 1), set())
    with pytest.raises(MissingFolderError, match=r"typo: No such file"):
        ingest(root / "typo")


@local
def test_what_a_pattern_leaves_out_is_skipped_and_not_offline(ingest, put, root, stored):
    put({"a.png": "red", "b.JPG": "lime", "Drafts/x/c.png": "blue"})
    ingest()
    assert ingest(exclude=["drafts/", "*.jpg"]).skipped_reasons == {"left out by a pattern": 2}
    shutil.rmtree(root / "Drafts")
    assert counts(ingest(include=["*.jpg"])) == (2, 0, 1, 1, 0, 0)
    assert ingest(exclude=["drafts/"]).offline == 0
    assert ingest(root / "a.png").offline == 0
    assert stored() == {"a.png": "red", "b.JPG": "lime", "Drafts/x/c.png": "blue"}


def test_a_scene_goes_with_the_last_file_that_held_it(ingest, put, graph, settings, ids):
    put({"a.png": "red"})
    ingest()
    forget(graph, settings, "/elsewhere/red.png")
    put({"a.png": "lime"})
    assert ingest().added == 1
    assert set(reading.list_ids(graph, 0, 9)) == {ids["lime"], ids["blue"]}


@local
def test_features_are_fetched_only_for_a_photo_that_is_looked_at_again(put, root, graph, settings, see, monkeypatch):
    see("red"), see("lime", models="earlier")
    put({"a.png": "red", "b.png": "lime"})
    fetched, real = [], reading.read_sightings
    monkeypatch.setattr(reading, "read_sightings", lambda graph, ids: fetched.extend(ids) or real(graph, ids))
    copy, again = map(Opener(root, root, graph, settings, 1), wanted(root, graph, settings))
    assert (copy.scene, again.earlier.models, fetched) == (None, "earlier", [again.file.image])


@local
def test_a_photo_named_alone_has_its_sidecar(ingest, put, root, graph, ids):
    subject = '<subject xmlns="http://purl.org/dc/elements/1.1/">beside</subject>'
    packet = f'<RDF xmlns="http://www.w3.org/1999/02/22-rdf-syntax-ns#"><Description>{subject}</Description></RDF>'
    put({"a.png": "red", "a.xmp": packet.encode(), "b.png": "lime"})
    assert counts(ingest(root / "a.png")) == (1, 1, 0, 0, 0, 0)
    assert reading.read_scenes(graph, [ids["red"]])[ids["red"]].keywords == ("beside",)
