import re
from pathlib import Path

DOCS = Path(__file__).parents[1] / "docs"


def test_the_manuals_cypher_gives_the_right_rows(store, scene_file, samples):
    scenes = {"coffee.png": (["person", "cup", "spoon"], [[0, "holding", 1]]), "chelsea.png": (["cat"], [])}
    store.import_scenes(scene_file(**scenes), photos=samples)
    queries = re.findall(r"```cypher\n(.*?)```", (DOCS / "graph.md").read_text(), re.DOTALL)
    assert [list(store.cypher(query)) for query in queries] == [
        [{"thing": "cup", "times": 1}],
        [{"path": str(samples / "chelsea.png")}],
        [{"image": store.scene("coffee.png").id}],
    ]


def test_the_manuals_rule_concludes_what_it_says(store, scene_file):
    store.settings.rules_folder.mkdir()
    (rule,) = re.findall(r"```cypher\n(.*?)```", (DOCS / "rules.md").read_text(), re.DOTALL)
    (store.settings.rules_folder / "ladders.cypher").write_text(rule)
    store.import_scenes(scene_file(site=(["man", "ladder"], [[0, "standing on", 1]])))
    inferred = store.line(store.scene("site"))["inferred"]
    assert ("at risk of", "/c/en/falling", "ladders") in [(e["relation"], e["object"], e["rule"]) for e in inferred]
