import json
import shutil

import pytest
from typer.testing import CliRunner

from scenestore.cli import app
from scenestore.errors import InputError, NotFoundError
from scenestore.library import SceneStore

SCENES = {
    "2019/astronaut.png": (["man", "knife"], [[0, "holding", 1]]),
    "2019/coffee.png": (["cup"], []),
    "2019 copies/coffee.png": (["cup"], []),
    "no photo": (["dog"], []),
}


@pytest.fixture
def filled(store, root, samples, scene_file):
    for name in list(SCENES)[:3]:
        (root / name).parent.mkdir(exist_ok=True)
        shutil.copy(samples / name.partition("/")[2], root / name)
    for names in (["2019/astronaut.png", "2019/coffee.png", "no photo"], ["2019 copies/coffee.png"]):
        store.import_scenes(scene_file(**{name: SCENES[name] for name in names}), photos=root)
    return store


def left(store):
    query = "MATCH (n) WHERE NOT n:Concept RETURN DISTINCT labels(n)[0] AS label"
    return {row["label"] for row in store.cypher(query)} - {"Store", "Source", "Heads", "Run"}


def test_forget_takes_all_of_a_photo_and_no_file(filled, root, put):
    store, man = filled, filled.scene("astronaut.png")
    store.corrections.add(man.id, "hat", [0, 0, 0.5, 0.5])
    small = store.thumbnail(man.id)
    put({"2019/broken/a.zip": b"text"})
    assert len(store.ingest(root / "2019" / "broken").failed) == 1
    assert [match.id for match in store.search("a knife")] == [man.id] and store.line(man)["inferred"]
    originals = {path: path.read_bytes() for path in root.rglob("*.*")}

    with SceneStore(**store.settings.model_dump()) as other:
        expected = {"files": 2, "photos": 1, "corrections": 1, "failures": 1}
        assert (other.forget(root / "2019", dry_run=True), len(store)) == (expected, 3)
        assert other.forget(root / "2019") == expected
    assert store.search("a knife") == [] and not small.exists()
    assert [match.path for match in store.search("a cup")] == [str(root / "2019 copies" / "coffee.png")]

    assert store.forget("no photo") == {"files": 0, "photos": 1, "corrections": 0, "failures": 0}
    assert store.forget(store.scene("coffee.png").id) == {"files": 1, "photos": 1, "corrections": 0, "failures": 0}
    assert left(store) == set() and {path: path.read_bytes() for path in root.rglob("*.*")} == originals
    assert [run["failures"] for run in store.activity()["runs"]] == [[]]
    with pytest.raises(NotFoundError, match="nothing at or under"):
        store.forget(root)
    with pytest.raises(InputError, match="Name the file"):
        store.forget("")


@pytest.mark.parametrize("settings", ["local"], indirect=True)
def test_the_command_says_what_will_go_and_asks(filled, root):
    def run(*arguments, typed=""):
        return CliRunner().invoke(app, ["forget", *map(str, arguments), "--home", filled.settings.home], input=typed)

    for typed in ("n\n", "\n", ""):
        refused = run(root, typed=typed)
        assert (refused.exit_code, len(filled)) == (1, 3)
        assert "3 files, 2 photos and 0 corrections" in refused.stderr
    assert "Forgot 2 files, 1 photo and" in run(root / "2019", typed="y\n").stdout
    assert json.loads(run(root, "--yes", "--json").stdout)["photos"] == len(filled) == 1
