import json

from typer.testing import CliRunner

from scenestore.cli import app, concepts  # noqa: F401
from scenestore.store.knowledge import STARTER


def run(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def test_the_shipped_network_beats_text_similarity():
    figures = json.loads(run("evaluate", "concepts", STARTER, "--json"))["methods"]
    assert figures["network"]["MRR"] > figures["text similarity"]["MRR"] > 0


def test_relate_asks_knowledge_unless_told_not_to(tmp_path):
    things = [{"name": "cat", "box": [0.3, 0.3, 0.6, 0.6]}, {"name": "couch", "box": [0.1, 0.4, 0.9, 0.9]}]
    scenes, words = tmp_path / "scenes.jsonl", tmp_path / "words.txt"
    scenes.write_text(json.dumps({"image": "a.jpg", "width": 1, "height": 1, "objects": things}))
    words.write_text("sleeping on")
    helped, alone = (
        json.loads(run("relate", scenes, "--predicates", words, *flags))["relations"][0]
        for flags in ([], ["--no-knowledge"])
    )
    assert helped[:3] == alone[:3] == [0, "sleeping on", 1] and helped[3] > alone[3]
