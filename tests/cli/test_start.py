"""What each command imports, which decides how soon it starts."""

import json
import subprocess
import sys

import pytest

PROGRAM = """
import atexit, json, sys
{first}
before = set(sys.modules)
atexit.register(lambda: print(json.dumps(sorted(set(sys.modules) - before))))
from scenestore.cli import main
main()
"""


def imported(*arguments, first=""):
    command = [sys.executable, "-c", PROGRAM.format(first=first), *map(str, arguments)]
    return set(json.loads(subprocess.check_output(command, text=True).splitlines()[-1]))


def test_help_imports_only_typer_and_the_commands():
    """If this fails, move the import that it names into the command's function."""
    light = {"scenestore", "scenestore.errors", "scenestore.scores"}
    others = {
        name
        for name in imported("--help", first="import typer") - light
        if name.partition(".")[0] not in {*sys.stdlib_module_names, "typer", "click", "__mp_main__"}
    }
    assert {name for name in others if not name.startswith("scenestore.cli")} == set()


@pytest.mark.parametrize("settings", ["local"], indirect=True)
@pytest.mark.parametrize("command", [["status"], ["cypher", "RETURN 1"]])
def test_status_and_cypher_load_no_model(store, command):
    assert imported(*command, "--home", store.settings.home).isdisjoint({"torch", "transformers", "openvino"})
