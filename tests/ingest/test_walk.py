import os
from pathlib import Path

import pytest

from scenestore.errors import InputError
from scenestore.ingest.folders import Refusal
from scenestore.ingest.patterns import Patterns
from scenestore.ingest.walk import walk
from scenestore.paths import from_text, to_text


def make(root, *names):
    for name in names:
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(b"abc")


def listed(root, kind, own=(), **patterns):
    paths = []
    for folder in walk(root, Patterns(root, **patterns), own):
        refused = [path for path, refusal in folder.refused if refusal.fails == (kind == "failed")]
        paths += [folder.path + name for name in folder.photos] if kind == "photos" else sorted(refused)
    return [path.removeprefix(f"{root}/") for path in paths]


def test_photos_come_sorted_with_endings_in_any_case(tmp_path):
    make(tmp_path, "z.JPG", "b/2.Heic", "b/1.webp", "a/x.NEF", "c.tiff", "notes.txt", "d.jpg/e.png")
    assert listed(tmp_path, "photos") == ["c.tiff", "z.JPG", "a/x.NEF", "b/1.webp", "b/2.Heic", "d.jpg/e.png"]
    assert listed(tmp_path, "skipped") == ["notes.txt"]


def test_a_single_file(tmp_path):
    make(tmp_path, "a.jpg")
    photo = tmp_path / "a.jpg"
    (folder,) = walk(photo, Patterns(photo))
    assert (folder.path, len(folder), folder.photos["a.jpg"][:2]) == (f"{tmp_path}/", 1, (3, photo.stat().st_mtime_ns))


def test_a_missing_root_is_refused_at_once(tmp_path):
    with pytest.raises(InputError, match=r"gone: No such file.*mounted"):
        listed(tmp_path / "gone", "photos")


def test_junk_and_the_store_count_once_each(tmp_path):
    make(tmp_path, "a.jpg", "._a.jpg", "@eaDir/a.jpg/1.jpg", "#recycle/1.jpg", "#recycle/2.jpg", ".Trash-1/1.jpg")
    make(tmp_path, "store/thumbnails/1.jpg")
    (tmp_path / "thumbs").symlink_to("store/thumbnails")
    (tmp_path / "thumb.jpg").symlink_to("store/thumbnails/1.jpg")
    store = [tmp_path / "store"]
    assert listed(tmp_path, "photos", store) == ["a.jpg"]
    skipped = ["#recycle", ".Trash-1", "._a.jpg", "@eaDir", "store", "thumbs", "thumb.jpg"]
    assert listed(tmp_path, "skipped", store) == skipped


def test_a_folder_asked_for_by_name_is_walked(tmp_path):
    make(tmp_path, ".uploads/a.jpg")
    assert listed(tmp_path / ".uploads", "photos", [tmp_path]) == ["a.jpg"]


def test_a_raw_and_jpeg_pair_is_one_photo_unless_the_jpeg_is_missing(tmp_path):
    make(tmp_path, "A.CR2", "a.jpg", "b.nef", "c.dng", "d.arw")
    (tmp_path / "c.jpg").touch()
    (tmp_path / "d.jpg").symlink_to("gone")
    assert listed(tmp_path, "photos") == ["a.jpg", "b.nef", "c.dng", "c.jpg", "d.arw"]
    assert listed(tmp_path, "skipped") == ["A.CR2"]


def test_a_pipe_is_never_opened(tmp_path):
    os.mkfifo(tmp_path / "pipe.jpg")
    (folder,) = walk(tmp_path, Patterns(tmp_path))
    assert (folder.photos, folder.refused) == ({}, [(str(tmp_path / "pipe.jpg"), Refusal("not a regular file"))])


def test_links_give_each_photo_once_under_its_real_path(tmp_path):
    root = tmp_path / "archive"
    make(tmp_path, "archive/z/1.jpg", "archive/.annex/blob", "outside/deep/2.jpg", "lone/3.jpg", "private/4.jpg")
    links = {
        **{"a": "z", "a.jpg": "z/1.jpg", "z/loop": "..", "up": "..", "b": "../outside/deep", "c": "../outside"},
        **{"d.jpg": "../outside/deep/2.jpg", "e.jpg": "../lone/3.jpg", "f.jpg": "e.jpg", "g.jpg": ".annex/blob"},
        **{"dangling.jpg": "gone", "self.jpg": "self.jpg", "dangling.txt": "gone"},
    }
    for name, target in links.items():
        (root / name).symlink_to(target)
    assert listed(root, "photos") == ["z/1.jpg", "b/2.jpg", "e.jpg", "g.jpg"]
    assert listed(root, "failed") == ["dangling.jpg", "self.jpg"]
    assert set(listed(root, "skipped")) == {
        *(".annex", "dangling.txt", "a", "a.jpg", "z/loop", "up", "c/deep", "d.jpg", "f.jpg")
    }


def test_the_walk_is_lazy_and_goes_on_past_a_folder_it_cannot_list(tmp_path):
    make(tmp_path, "a.jpg", "c/1.jpg")
    (tmp_path / "b").mkdir()
    folders = walk(tmp_path, Patterns(tmp_path))
    assert list(next(folders).photos) == ["a.jpg"]
    (tmp_path / "b").rmdir()
    refusal = Refusal("cannot list the folder: No such file or directory", fails=True)
    assert next(folders).refused == [(str(tmp_path / "b"), refusal)]
    assert [list(folder.photos) for folder in folders] == [["1.jpg"]]


@pytest.mark.parametrize(
    ("patterns", "photos"),
    [
        ({"include": ["*.JPG"]}, ["a.jpg", "Trips/c.jpg", "Trips/drafts/d.jpg", "e\u0301te\u0301\n/f.jpg"]),
        ({"include": ["trips"], "exclude": ["DRAFTS/"]}, ["Trips/c.jpg"]),
        ({"include": ["./*.*"]}, ["a.jpg", "b.png"]),
        ({"include": ["*.nef"]}, ["a.nef"]),
        ({"include": ["\u00c9t\u00e9*/*"]}, ["e\u0301te\u0301\n/f.jpg"]),
        ({"exclude": ["*.jpg", "!trips/**/d.jpg", "a.*"]}, ["b.png", "Trips/drafts/d.jpg"]),
    ],
)
def test_patterns_are_those_of_gitignore_in_any_case(tmp_path, patterns, photos):
    make(tmp_path, "a.jpg", "a.nef", "b.png", "Trips/c.jpg", "Trips/drafts/d.jpg", "e\u0301te\u0301\n/f.jpg")
    assert listed(tmp_path, "photos", **patterns) == photos
    assert len(photos) + len(listed(tmp_path, "skipped", **patterns)) == 6


@pytest.mark.parametrize("pattern", ["", "#old", "a\\"])
def test_a_pattern_that_would_do_nothing_is_refused(tmp_path, pattern):
    with pytest.raises(InputError, match="not a pattern"):
        Patterns(tmp_path, exclude=[pattern])


def test_odd_names_survive_as_text(tmp_path):
    names = [os.fsdecode(b"caf\xe9.jpg"), "caf\u00e9.jpg", "cafe\u0301.jpg", "a\nb.jpg", "-a.jpg", "=a.jpg"]
    try:
        make(tmp_path, *names)
    except OSError:
        pytest.skip("this file system takes only UTF-8 names")
    stored = {to_text(name).encode() for name in listed(tmp_path, "photos")}
    assert {from_text(text.decode()) for text in stored} == set(map(Path, names))
