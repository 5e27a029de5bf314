import json

import pytest
from typer.testing import CliRunner

from scenestore.cli import app


@pytest.mark.parametrize("settings", ["local"], indirect=True)
def test_each_command_makes_its_correction(store, scene_file):
    def run(*arguments):
        done = CliRunner().invoke(app, ["correct", *arguments, "--home", str(store.settings.home)])
        return json.loads(done.stdout) if "--json" in arguments else done.output or str(done.exception)

    store.import_scenes(scene_file(yard=(["dog", "dog", "man"], [[2, "holding", 0]])))
    assert "Give one of their numbers: 0, 1" in run("delete", "yard", "dog")
    assert "no object called cat" in run("delete", "yard", "cat")
    assert run("delete", "yard", "1").startswith("Deleted dog.")
    run("rename", "yard", "dog", "foxes")
    run("add", "yard", "ladder", "0.3", "0.1", "0.6", "1")
    run("relate", "yard", "#2", "holds", "ladder")
    run("relate", "yard", "man", "carrying", "fox", "--instead-of", "holding")
    run("unrelate", "yard", "man", "carrying", "fox")
    run("confirm", "yard", "a fox")
    run("undo", run("dismiss", "yard", "a dog", "--json")["id"])
    kinds = ["delete", "rename", "add", "relate", "rename relation", "unrelate", "confirm"]
    assert [one["kind"] for one in run("list", "yard", "--json")] == kinds
    scene = store.scene("yard")
    assert [thing.name for thing in scene.objects] == ["fox", "man", "ladder"]
    assert [relation[:3] for relation in scene.relations] == [(1, "holding", 2)]
