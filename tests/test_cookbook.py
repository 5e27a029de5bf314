"""Every query of the cookbook gives these rows, on both engines."""

from pathlib import Path

from scenestore.cypher import cookbook

SCENES = {
    "desk": ([("red cup", 0.1), ("laptop", 0.5), "keyboard"], []),
    "cook": (["woman", "knife", "oven", "refrigerator", "boy"], [[0, "holding", 1], [2, "next to", 4]]),
    "race": (
        ["man", "bicycle", "girl", "horse", "bicycle_helmet"],
        [[0, "rides", 1], [2, "rides", 3], [2, "wears", 4]],
    ),
    "lake": (["arm", "lake", "eagle", "penguin"], [[0, "in", 1]]),
    "park": (["tree", "bench", "dog"], [[0, "in front of", 1], [2, "behind", 1]]),
}
ROWS = {
    "any-kind-of": [("lake", "eagle"), ("lake", "penguin"), ("park", "dog"), ("race", "horse")],
    "behind": [("park", "bench", "inverse"), ("park", "dog", "transitive")],
    "can-fly": [("eagle", 1)],
    "counts": [("cook", 2), ("race", 2)],
    "equipped-for": [("cook", "woman")],
    "inferred-things": [("lake", "person", "wholes")],
    "left-of": [("desk",)],
    "people-in-water": [("lake", "lake", "inferred")],
    "red-things": [("cup", 1)],
    "riders-without-helmets": [("race", "man", "bicycle")],
    "used-for": [("cook", "knife")],
    "what-people-hold": [("knife", 1)],
    "why": [("woman", "knife used for cutting", "uses"), ("woman", "woman holding knife", "imported")],
}


def test_each_query_gives_the_right_rows(store, scene_file):
    store.import_scenes(scene_file(**SCENES))
    rows = {name: [tuple(row.values()) for row in store.cypher(query)] for name, query in cookbook().items()}
    # These grow with the starter facts.
    assert {row[:2] for row in rows.pop("hazards-near-children")} == {("cook", "oven")}
    assert ("kitchen", 1) in rows.pop("likely-places")
    assert ("CAUSES", "falling", "starter", 1) in rows.pop("facts-about")
    assert {("transitive", 1), ("symmetric", 1), ("through_parts", 1)} <= set(rows.pop("edges-by-rule"))
    names = {name.split()[-1].replace("_", " ") for things, _ in SCENES.values() for name in map(_name, things)}
    assert rows.pop("commonest-things") == [(name, 1) for name in sorted(names)]
    assert rows == ROWS


def _name(thing):
    return thing if isinstance(thing, str) else thing[0]


def test_the_manual_lists_each_query():
    manual = (Path(__file__).parents[1] / "docs" / "graph.md").read_text()
    assert [name for name in cookbook() if f"`{name}`" not in manual] == []
