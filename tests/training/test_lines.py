import gzip
import json

import pytest

from scenestore.errors import InputError
from scenestore.training.lines import read_lines, write_lines


def line(box=(0.1, 0.2, 0.3, 0.4), **fields):
    objects = [{"name": "café", "box": box, "attributes": ["red"]}, {"name": "man", "box": None}]
    scene = {"image": "a.jpg", "width": 640, "height": 480, "objects": objects, "relations": [[1, "in", 0, 0.5]]}
    return json.dumps(scene | fields, ensure_ascii=False).encode()


@pytest.mark.parametrize(("name", "pack"), [("a.jsonl", bytes), ("a.jsonl.gz", gzip.compress)])
def test_a_file_from_windows(tmp_path, name, pack):
    (tmp_path / name).write_bytes(pack(b"\xef\xbb\xbf" + line(source="mine") + b"\r\n \r\n" + line(image="b.jpg")))
    (first, raw), (second, _) = read_lines(tmp_path / name)
    assert (first.objects[0].name, raw["source"], second.path) == ("café", "mine", "b.jpg")
    assert first.relations == ((1, "in", 0, 0.5, "imported"),)


def test_what_is_written_reads_back(tmp_path):
    path = tmp_path / "a.jsonl"
    path.write_bytes(line(taken_at="2020-01-02T03:04:05", latitude=1.5, longitude=-2, depicts=[{"name": "street"}]))
    ((scene, _),) = read_lines(path)
    with path.open("w") as file:
        assert write_lines([scene, scene], file) == 2
    assert [again for again, _ in read_lines(path)] == [scene, scene]


def test_rounding_is_forgiven(tmp_path):
    (tmp_path / "a.jsonl").write_bytes(line([-0.001, 0.5, 1.002, 1]))
    ((scene, raw),) = read_lines(tmp_path / "a.jsonl")
    assert (scene.objects[0].box, raw["objects"][0]["box"][2]) == ((0, 0.5, 1, 1), 1.002)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        (line([10, 20, 300, 400]), "is in pixels"),
        (line([0.5, 0.5, 1.4, 1]), "outside the photo"),
        (line([0.5, 0.5, 0.2, 0.2]), "x1 <= x2"),
        (line([0, float("nan"), 1.001, 1]), r"objects\.0\.box"),
        (line("big"), r"objects\.0\.box"),
        (line(relations=[[0, "on", 2]]), "points past"),
        (line()[:-5], "not JSON"),
        (line().decode().encode("latin-1"), "not UTF-8"),
        (b'{"image": "a.jpg"}', "'width' is missing"),
        (b"[1]", "expected a JSON object"),
    ],
)
def test_errors_name_file_line_and_cause(tmp_path, bad, cause):
    (tmp_path / "a.jsonl").write_bytes(line() + b"\n\n" + bad)
    with pytest.raises(InputError, match=rf"a\.jsonl, line 3.*{cause}"):
        list(read_lines(tmp_path / "a.jsonl"))


def test_files_that_cannot_be_read(tmp_path):
    with pytest.raises(InputError, match=r"gone\.jsonl: No such file"):
        list(read_lines(tmp_path / "gone.jsonl"))
    (tmp_path / "a.jsonl.gz").write_bytes(gzip.compress(line())[:-20])
    with pytest.raises(InputError, match="cut short"):
        list(read_lines(tmp_path / "a.jsonl.gz"))
