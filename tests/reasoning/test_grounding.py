"""Each label finds its concepts in the right sense, on both engines. The facts are model-written."""

import pytest

FACTS = """
/c/en/mouse/n/wn/animal IsA /c/en/rodent/n/wn/animal
/c/en/mouse/n/wn/artifact IsA /c/en/electronic_device/n/wn/artifact
/c/en/mouse/n/wn/artifact UsedFor /c/en/pointing
/c/en/mouse CapableOf /c/en/eat_cheese
/c/en/mouse CapableOf /c/en/move_cursor
/c/en/mice FormOf /c/en/mouse
/c/en/mice CapableOf /c/en/live_in_holes
/c/en/dogs CapableOf /c/en/guard_houses
/c/en/dog/n CapableOf /c/en/smell_well
/c/en/dog/v CapableOf /c/en/pursue
/c/en/dog/n/wn/animal IsA /c/en/canine/n/wn/animal
/c/en/dog/n/wn/artifact IsA /c/en/metal_catch/n/wn/artifact
wn:dog.n.05 IsA wn:sausage.n.01
/c/en/glasses UsedFor /c/en/correcting_vision
/c/en/winch UsedFor /c/en/hauling
/c/en/bass/n/wn/animal IsA /c/en/fish
/c/en/bass/n/wn/artifact IsA /c/en/musical_instrument
"""
SCENES = {
    "desk": (["mouse", "keyboard"], []),
    "larder": (["mice", "cheese"], []),
    "yard": (["dogs", "glass", "winches"], []),
    "cave": (["bat", "cave"], []),
    "game": (["bat", "man"], []),
    "band": (["bass", "guitar", "drum"], []),
    "catch": (["bass", "lake", "trout"], []),
}


@pytest.fixture
def about(store, scene_file, tmp_path):
    cells = map(str.split, FACTS.strip().splitlines())
    lines = ["node1\trelation\tnode2", *(f"{head}\t/r/{relation}\t{tail}" for head, relation, tail in cells)]
    (tmp_path / "senses.tsv").write_text("\n".join(lines))
    store.knowledge.import_file(tmp_path / "senses.tsv", trust=True)
    store.import_scenes(scene_file(**SCENES))

    def about(photo, place=0):
        line = store.line(store.scene(photo))
        found = (edge["object"] for edge in line["inferred"] if edge["subject"] == line["objects"][place]["id"])
        return {id.removeprefix("/c/en/") for id in found}

    return about


def test_each_label_has_the_facts_of_its_own_sense_and_no_others(about):
    device = {"mouse/n/wn/artifact", "electronic_device/n/wn/artifact", "pointing", "move_cursor", "device"}
    animal = {"mouse/n/wn/animal", "rodent/n/wn/animal", "eat_cheese", "live_in_holes", "mammal"}
    assert about("desk") & (device | animal) == device
    assert about("larder") & (device | animal) == animal
    assert ("mammal" in about("cave"), "mammal" in about("game"), "baseball_bat" in about("game")) == (
        True,
        False,
        True,
    )
    assert about("band") & {"fish", "musical_instrument"} == {"musical_instrument"}
    assert about("catch") & {"fish", "musical_instrument"} == {"fish"}

    right = {"guard_houses", "smell_well", "canine/n/wn/animal"}
    assert about("yard") & {*right, "pursue", "metal_catch/n/wn/artifact", "wn:sausage.n.01"} == right
    assert "correcting_vision" not in about("yard", 1)
    assert "hauling" in about("yard", 2)
