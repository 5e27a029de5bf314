import json
import os
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

from scenestore.paths import from_text, to_text, written_whole


@pytest.mark.parametrize(
    "name", ["a.jpg", "caf\u00e9", "cafe\u0301", "a\\xff", "100%FF", "a\nb", "-rf", "=1+1", "写真/😀", "\uf022"]
)
def test_ordinary_names_are_their_own_text(name):
    assert to_text(name) == to_text(Path(name)) == name
    assert from_text(name) == Path(name)


@given(st.lists(st.binary(max_size=4) | st.sampled_from(["\U0010fe80", "\U0010fee9", "é"]).map(str.encode)))
def test_any_name_comes_back_through_json(parts):
    path = Path(os.fsdecode(b"".join(parts)))
    stored = json.dumps(to_text(path), ensure_ascii=False).encode("utf-8")
    assert from_text(json.loads(stored)) == path


def test_a_name_that_looks_escaped_is_kept_apart():
    text = to_text(os.fsdecode(b"caf\xe9.jpg"))
    assert to_text(text) != text
    assert from_text(to_text(text)) == Path(text)


def test_a_file_is_replaced_whole_or_not_at_all(tmp_path):
    with written_whole(path := tmp_path / "a.png") as unfinished:
        unfinished.write_text("first")
        assert unfinished.suffix == ".png" and not path.exists()
    with pytest.raises(KeyboardInterrupt), written_whole(path) as unfinished:
        unfinished.write_text("sec")
        raise KeyboardInterrupt
    assert [one.read_text() for one in tmp_path.iterdir()] == ["first"]
