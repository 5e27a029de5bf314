import json
import os
import subprocess
import sys
import zipfile
from pathlib import Path

from hatchling.builders.wheel import WheelBuilder
from huggingface_hub.constants import HF_HUB_CACHE

from scenestore.settings import Settings

PROJECT = Path(__file__).parents[1]
SCRIPT = """
import sys
import scenestore.cli

assert scenestore.cli.__file__.startswith(sys.argv[1])
# An open store keeps the engine running from one command to the next.
with scenestore.SceneStore():
    for words in (["import", sys.argv[2]], ["search", "a person on a horse", "--json"]):
        scenestore.cli.app(words, standalone_mode=False)
"""


def test_the_built_wheel_works_with_an_empty_home_from_another_folder(tmp_path, scene_file):
    site, home, elsewhere = tmp_path / "site", tmp_path / "home", tmp_path / "elsewhere"
    home.mkdir(), elsewhere.mkdir()
    (wheel,) = WheelBuilder(str(PROJECT)).build(directory=str(tmp_path), versions=["standard"])
    with zipfile.ZipFile(wheel) as built:
        built.extractall(site)
    sources = {path.relative_to(PROJECT) for path in (PROJECT / "scenestore").rglob("*.*") if path.suffix != ".pyc"}
    assert [path for path in sources if not (site / path).exists()] == []

    # Only the downloaded and compiled models are lent.
    environment = {
        name: value for name, value in os.environ.items() if not name.startswith(("XDG_", "SCENESTORE_HOME"))
    }
    environment |= {
        "HOME": home,
        "PYTHONPATH": site,
        "SCENESTORE_CACHE": Settings().cache,
        "HF_HUB_CACHE": HF_HUB_CACHE,
    }
    scenes = scene_file(ride=(["man", "horse"], [[0, "riding", 1]]), pets=(["cat"], []))
    command = [sys.executable, "-c", SCRIPT, site, scenes]
    done = subprocess.run(command, cwd=elsewhere, env=environment, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    assert [match["path"] for match in json.loads(done.stdout.partition("\n")[2])["results"]] == ["ride"]
    assert list(home.rglob("engine")) and not list(elsewhere.iterdir())
