import json

import pytest
from typer.testing import CliRunner

from scenestore.cli import app


@pytest.mark.parametrize("settings", ["local"], indirect=True)
def test_export_goes_by_the_name_and_import_by_the_content(store, scene_file, tmp_path):
    def run(*arguments):
        done = CliRunner().invoke(app, [*map(str, arguments), "--home", str(store.settings.home)])
        return json.loads(done.stdout) if "--json" in arguments else done.output + str(done.exception or "")

    store.import_scenes(scene_file(yard=(["dog"], [])))
    assert "scenes alone" in run("export", tmp_path / "a.jsonl")
    assert "1 scenes, 0 facts, 0 corrections and 0 files written" in run("export", tmp_path / "a.scenestore")
    backup = (tmp_path / "a.scenestore").rename(tmp_path / "renamed.jsonl")
    scenes = {"found": 1, "added": 0, "unchanged": 1}
    assert run("import", tmp_path / "a.jsonl", "--json") == scenes
    assert run("import", backup, "--json") == scenes | {"facts": 0, "corrections": 0, "files": 0}
    assert "Also added: 0 facts" in run("import", backup)
    backup.write_bytes(backup.read_bytes()[:-100])
    assert "is damaged" in run("import", backup)
