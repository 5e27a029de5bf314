"""The command, run as users run it."""

import json
import subprocess
import sys
from pathlib import Path

import pytest
import typer
from PIL import Image
from typer.testing import CliRunner

from scenestore.cli import app

SCENES = {"ride": (["man", "brown horse"], [[0, "rides", 1]]), "\x1b[2Jpets": (["dog", "cat"], [])}


@pytest.fixture
def run(store):
    """Runs the command on a store that this process holds open too, as a server would."""

    def run(*arguments, status=0):
        command = [sys.executable, "-m", "scenestore", *map(str, arguments), "--home", store.settings.home]
        done = subprocess.run(command, capture_output=True, text=True, check=False)
        assert done.returncode == status and "Traceback" not in done.stderr, done.stderr
        return json.loads(done.stdout) if "--json" in arguments else done.stdout + done.stderr

    return run


local = pytest.mark.parametrize("settings", ["local"], indirect=True)


@local
def test_import_search_show_and_export(run, scene_file, tmp_path):
    assert run("import", scene_file(**SCENES), "--json") == {"found": 2, "added": 2, "unchanged": 0}
    assert [match["path"] for match in run("search", "a person on a horse", "--json")["results"]] == ["ride"]
    assert "\\x1b[2Jpets\tDog" in run("search", "dog")
    assert "man #0 riding horse #1" in run("show", "ride", "--output", tmp_path / "drawn.png")
    assert Image.open(tmp_path / "drawn.png").size == (1000, 750)
    assert "never overwritten" in run("show", "ride", "--output", tmp_path / "drawn.png", status=2)
    assert "no photo absent" in run("show", "absent", status=1)

    run("export", tmp_path / "out.jsonl.gz")
    assert run("import", tmp_path / "out.jsonl.gz", "--json") == {"found": 2, "added": 0, "unchanged": 2}
    assert run("status", "--json")["photos"] == 2


@local
def test_printed_cypher_runs_and_a_graph_can_be_the_question(run, store, scene_file, tmp_path):
    store.import_scenes(scene_file(**SCENES))
    assert [row["path"] for row in run("cypher", run("search", "a brown horse", "--cypher"), "--json")] == ["ride"]
    assert len(run("cypher", CliRunner().invoke(app, ["cookbook", "any-kind-of"]).stdout, "--json")) == 3
    (tmp_path / "wanted.json").write_text('\ufeff{"objects": [{"name": "horse"}]}\r\n')
    assert run("search", "--graph", tmp_path / "wanted.json", "--json")["results"][0]["path"] == "ride"
    assert "TEXT or --graph" in run("search", status=2)


@local
def test_cypher_reads_and_cannot_write(run, store, scene_file):
    store.import_scenes(scene_file(**SCENES))
    query = "MATCH (o:Object) WHERE o.name = $name AND o.score >= $least RETURN o.name AS name"
    assert run("cypher", query, "--param", "name=dog", "--param", "least=0.5", "--json") == [{"name": "dog"}]
    assert run("cypher", query, "--param", "name=elk", "--param", "least=0.5", "--json") == []
    run("cypher", "MATCH (o:Object) DETACH DELETE o", status=1)
    assert store.status()["objects"] == 4


@local
def test_ingest_lists_bad_files_and_exits_with_three(run, tmp_path):
    (tmp_path / "empty.jpg").touch()
    report = run("ingest", tmp_path, "--json", status=3)
    assert (report["found"], report["added"], report["failed"][0]["path"]) == (1, 0, str(tmp_path / "empty.jpg"))
    assert "No such file" in run("ingest", tmp_path / "absent", status=1)


@local
def test_relate_keeps_to_the_given_words(run, scene_file, tmp_path):
    (tmp_path / "words.txt").write_text("\ufeffride\r\n\r\nperch on\r\n")
    lines = run("relate", scene_file(ride=(["man", "horse"], [])), "--predicates", tmp_path / "words.txt")
    relations = json.loads(lines.splitlines()[0])["relations"]
    assert relations[0][:3] == [0, "ride", 1] and {relation[1] for relation in relations} <= {"ride", "perch on"}


def test_every_command_has_an_example_and_is_documented():
    manual = (Path(__file__).parents[2] / "docs" / "commands.md").read_text()
    for name, command in typer.main.get_command(app).commands.items():
        assert "Example: " in command.help and f"scenestore {name}" in manual, name


def test_the_front_doors_do_not_import_torch():
    code = "import sys, scenestore.cli, scenestore.web.app, scenestore.library; print('torch' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", code], text=True).strip() == "False"
