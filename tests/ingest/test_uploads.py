import io

import pytest

from scenestore.errors import InputError
from scenestore.ingest.report import IngestReport
from scenestore.ingest.uploads import Uploads
from scenestore.settings import Settings


@pytest.fixture
def asked():
    return []


@pytest.fixture
def uploads(tmp_path, asked):
    def ingest(folder, *_):
        asked.append(sorted(path.read_bytes() for path in folder.rglob("*.jpg")))
        return IngestReport()

    return Uploads(Settings(home=tmp_path, max_upload_megabytes=1), ingest)


@pytest.mark.parametrize(
    ("given", "kept"),
    [("../../a.jpg", "a.jpg"), ("C:\\b\\.a\n.JPG", "a_.JPG"), ("é" * 300 + ".png", "é" * 98 + ".png")],
)
def test_any_name_stays_inside_the_folder(uploads, given, kept):
    path = uploads.add(given, io.BytesIO(b"one"))
    assert (path.parent.parent, path.name, path.read_bytes()) == (uploads.folder, kept, b"one")


def test_no_upload_replaces_another_and_each_is_ingested_once(uploads, asked):
    for contents in ([b"one", b"two", b"one"], [], [b"three"]):
        for content in contents:
            uploads.add("a.jpg", io.BytesIO(content))
        assert uploads.waiting() == len(contents)
        uploads.ingest()
    assert asked == [[b"one", b"one", b"two"], [b"three"]]


@pytest.mark.parametrize(
    ("name", "size", "cause"), [("a.html", 1, "not a photo"), ("a.jpg", 0, "empty"), ("a.jpg", 10**6 + 1, "1 MB")]
)
def test_a_refused_upload_leaves_nothing(uploads, name, size, cause):
    with pytest.raises(InputError, match=cause):
        uploads.add(name, io.BytesIO(bytes(size)))
    assert not [path for path in uploads.folder.parent.rglob("*") if path.is_file()]
