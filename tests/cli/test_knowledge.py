"""The knowledge commands, from a file to what a stored scene implies."""

import json

import pytest
from typer.testing import CliRunner

from scenestore.cli import app

pytestmark = pytest.mark.parametrize("settings", ["local"], indirect=True)
IMPLIED = "MATCH (:Object {name: 'person'})-[:IMPLIES]->(c:Concept {name: 'whittling pegs'}) RETURN c.id AS id"


@pytest.fixture
def run(store):
    def run(*arguments, status=0):
        done = CliRunner().invoke(app, ["knowledge", *map(str, arguments), "--home", str(store.settings.home)])
        assert done.exit_code == status, done.output
        return json.loads(done.stdout) if "--json" in arguments else done.output

    return run


def test_a_fact_reaches_stored_scenes_and_leaves_with_its_source(run, store, scene_file, tmp_path):
    store.import_scenes(scene_file(carver=(["person", "knife"], [[0, "holding", 1]])))
    table = tmp_path / "{facts}[b].csv"
    table.write_text("knife,used for,whittling pegs\n")
    assert "1 rows found: 1 added, 0 unchanged" in run("import", table, "--as", "workshop")
    assert list(store.cypher(IMPLIED)) == [{"id": "/c/en/whittling_pegs"}]
    assert run("sources", "--json")[-1] == {"name": "workshop", "facts": 1, "relations": ["USED_FOR"]}
    assert run("remove", "workshop", "--json") == {"removed": 1}
    assert list(store.cypher("MATCH (c:Concept {name: 'whittling pegs'}) RETURN c")) == []
    assert [line.split()[0] for line in run("sources").splitlines()] == ["starter", "vocabulary"]


def test_bad_rows_and_files_are_named_and_set_the_exit_status(run, tmp_path):
    table, absent = tmp_path / "facts.csv", tmp_path / "absent.csv"
    table.write_text("saw,is a,tool\nsaw,is a\nsaw,has,teeth\n")
    report = run("import", table, "--relation", "is a", "--json", status=3)
    assert [report[count] for count in ("found", "added", "unchanged", "filtered", "failed")] == [3, 1, 0, 1, 1]
    assert [failure["line"] for failure in report["files"][0]["failures"]] == [2]
    output = run("import", absent, table, status=3)
    assert f"{table}, line 2: it has 2 cells" in output and "1 added, 1 unchanged" in output
    assert f"{absent} does not exist" in run("import", absent, status=1)
