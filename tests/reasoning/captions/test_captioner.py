import json
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

from scenestore.errors import InputError
from scenestore.reasoning.captions.captioner import STYLES
from scenestore.vocabulary import shipped

RIDE = (
    ["man", "brown horse", "red hat", "black dog", "white fence"],
    [[0, "riding", 1], [0, "wearing", 2], [3, "behind", 4]],
)
KITCHEN = (["woman", "knife", "oven", "sink", "refrigerator"], [[0, "holding", 1]])


def assert_grounded(store, caption):
    """Phrases are where they say, and every object and edge of the evidence is in the graph."""
    assert caption.caption[0].isupper() and caption.caption.endswith(".")
    assert caption.evidence.objects == [found.id for found in caption.objects]
    for phrase in caption.phrases:
        assert caption.caption[phrase.start : phrase.end] == phrase.text
        assert phrase.objects and set(phrase.objects) <= set(caption.evidence.objects)
    keys = [fact.key for fact in caption.evidence.facts]
    edges = "MATCH (:Image)-[:SHOWS*0..1]->(n) WITH n MATCH (n)-[e]->() WHERE e.key IN $keys RETURN e.key AS key"
    assert {row["key"] for row in store.cypher(edges, keys=keys)} == set(keys)


def triples(caption):
    return [(fact.subject, fact.relation, fact.object) for fact in caption.evidence.facts]


def test_the_three_styles_of_imported_scenes(store, scene_file):
    store.import_scenes(scene_file(ride=RIDE, kitchen=KITCHEN))
    short, full = store.caption("ride"), store.caption("ride", "full")
    assert "riding" in str(short) and ("man", "riding", "horse") in triples(short)
    names = {found.id: found.name for found in short.objects}
    assert [(phrase.text.split()[-1], *map(names.get, phrase.objects)) for phrase in short.phrases[:2]] == [
        ("man", "man"),
        ("horse", "horse"),
    ]
    assert str(full).startswith(str(short))
    assert all(str(full).count(words) == 1 for words in ("horse", "red hat", "black dog")) and "fence" in str(full)

    wise = store.caption("kitchen", "commonsense")
    assert {("photo", "likely place", "kitchen")} <= set(triples(wise))
    added = [(relation, end) for _, relation, end in triples(wise) if relation in ("used for", "can", "equipped for")]
    assert added and all(end in str(wise) for _, end in added)
    assert any(relation == "equipped for" for relation, _ in added)
    for caption in (short, full, wise):
        assert_grounded(store, caption)

    with pytest.raises(InputError, match="short, full, commonsense"):
        store.caption("ride", "poem")
    with ThreadPoolExecutor(4) as threads:
        assert list(threads.map(store.caption, ["ride"] * 4, ["full"] * 4)) == [full] * 4


def test_odd_scenes_get_valid_captions(store, tmp_path):
    names = list(shipped().phrases())
    scenes = {
        "empty": [],
        "one": [("elephant", [0.1, 0.1, 0.9, 0.9])],
        "two": [("zebra", [0, 0.1, 0.4, 0.9]), ("zebra", [0.5, 0.1, 0.9, 0.9])],
        "flat": [("cat", [0.5, 0.5, 0.5, 0.5])],
        "own": [("oxbow flange", [0.1, 0.1, 0.9, 0.9])],
        "marks": [("<b>man's `hat`", [0.1, 0.1, 0.9, 0.9]), ("and/or", [0, 0, 1, 1]), ("猫", None)],
        "crowd": [(names[place], [place / 400, 0.1, place / 400 + 0.2, 0.5]) for place in range(300)],
    }
    lines = (
        {"image": image, "width": 4, "height": 3, "objects": [{"name": name, "box": box} for name, box in things]}
        for image, things in scenes.items()
    )
    (tmp_path / "odd.jsonl").write_text("\n".join(map(json.dumps, lines)))
    store.import_scenes(tmp_path / "odd.jsonl")
    said = {}
    for image in scenes:
        for style in STYLES[::-1]:
            assert_grounded(store, caption := store.caption(image, style))
        said[image] = caption
    assert str(said["empty"]) == "Nothing in this photo was recognised." and not said["empty"].objects
    assert "elephant" in str(said["one"]) and "cat" in str(said["flat"])
    assert "zebras" in str(said["two"]) and len(said["two"].phrases[0].objects) == 2
    assert "an oxbow flange" in str(said["own"]).lower()
    assert said["crowd"].phrases and said["marks"].phrases

    ids = [store.scene(image).id for image in ("one", "empty")]
    quick = store.alt_texts(ids)
    assert "elephant" in quick[ids[0]] and quick[ids[1]] == str(said["empty"])


def test_real_photos(ingested):
    for photo, word in {"chelsea.png": "cat", "coffee.png": "cup", "motorcycle_left.png": "motorcycle"}.items():
        caption = ingested.caption(photo)
        assert any(word in phrase.text for phrase in caption.phrases), caption.caption
        assert_grounded(ingested, caption)


def test_the_command_prints_json_without_torch(ingested):
    # The first caption may have to compile a model, which does take torch.
    expected = ingested.caption("astronaut.png", "commonsense")
    script = "import sys; from scenestore.cli import main; sys.modules['torch'] = None; main()"
    arguments = ["caption", "astronaut.png", "--style", "commonsense", "--json", "--home", ingested.settings.home]
    done = subprocess.run([sys.executable, "-c", script, *arguments], capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    assert json.loads(done.stdout) == expected.model_dump(mode="json")
