import csv
import io
import json
import zipfile
from pathlib import Path

import pytest

from scenestore.errors import InputError
from scenestore.ingest import xmp
from scenestore.ingest.exports import to_csv
from scenestore.scene import Scene


def test_a_spreadsheet_takes_no_cell_for_a_formula():
    cells = ["=1+1", " @SUM(A1)", "-x", "+x", "\t=1", 'a,"b"\nc', -1.5, None, ["é"]]
    rows = list(csv.reader(io.StringIO(to_csv(["=name"], [cells]))))
    assert rows == [["'=name"], ["'=1+1", "' @SUM(A1)", "'-x", "'+x", "'\t=1", 'a,"b"\nc', "-1.5", "", '["é"]']]


def test_csv_and_scene_lines_hold_each_result_with_its_evidence(api, library):
    (match,) = library.search("a knife")
    (row,) = csv.DictReader(io.StringIO(api.get("/api/export?q=a+knife").data.decode("utf-8-sig")))
    assert [row[name] for name in ("path", "evidence", "taken_at")] == [
        match.path,
        match.evidence.text,
        "2019-07-14T10:30:00",
    ]
    line = json.loads(api.get("/api/export?q=a+knife&format=lines").data)
    assert Scene.from_line(line) == library.scene(match.id) and line["evidence"]["text"] == match.evidence.text


def test_sidecars_are_new_files_inside_the_chosen_folder(api, library, tmp_path):
    results, folder = library.search("a cat", min_score=0.2), tmp_path / "out"
    odd, faint = library.exports.sidecars(results, folder)["written"]
    # The second scene was imported as ../faint.jpg.
    assert Path(faint) == folder / "faint.jpg.xmp" and Path(odd).parent == folder
    assert xmp.properties(Path(odd).read_bytes())["dc:subject"] == ["cat", "<b>rug</b>"]
    packed = zipfile.ZipFile(io.BytesIO(api.get("/api/export?q=a+cat&min_score=0.2&format=xmp").data))
    assert {name: packed.read(name) for name in packed.namelist()} == {p.name: p.read_bytes() for p in folder.iterdir()}

    Path(odd).write_text("mine")
    assert library.exports.sidecars(results, folder) == {"written": [], "kept": [odd, faint]}
    assert Path(odd).read_text() == "mine"


def test_sidecars_go_beside_their_photos_only_when_that_is_asked(library):
    results = library.search("a knife")
    photo = Path(results[0].path)
    with pytest.raises(InputError, match="holds these photos"):
        library.exports.sidecars(results, photo.parent)
    assert not list(photo.parent.glob("*.xmp"))
    assert library.exports.sidecars(results, photo.parent, beside=True)["written"] == [f"{photo}.xmp"]
    Path(f"{photo}.xmp").unlink()


@pytest.mark.parametrize("folder", ["relative", "~nobody-at-all/x", "{}/file/below", "{}/a\0b", "{}/" + "x" * 300])
def test_a_folder_that_cannot_be_written_is_refused(api, tmp_path, monkeypatch, folder):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "file").touch()
    reply = api.post("/api/export/sidecars?q=a+knife", json={"folder": folder.format(tmp_path)})
    assert reply.status_code == 400 and [path.name for path in tmp_path.iterdir()] == ["file"]
