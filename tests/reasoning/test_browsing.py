import pytest

from scenestore.errors import NotFoundError


def leaves(step):
    own = [(step.subject, step.relation, step.object, step.origin)]
    return [leaf for premise in step.premises for leaf in leaves(premise)] or own


def test_examples_concepts_and_premises_come_from_the_store(store, scene_file):
    assert store.examples().searches == []
    scenes = {
        "cook": (["man", "knife", "water", "hand"], [[0, "holding", 1], [0, "near", 2]]),
        "street": (["red car", "dog", "dog", "water"], []),
        "yard": (["owl", "bench", "bench", "bench"], []),
        "tree": (["owl"], []),
    }
    store.import_scenes(scene_file(**scenes))
    examples = store.examples()
    assert examples.searches == [
        "a man holding a knife",
        "a red car",
        "exactly two dogs",
        "an owl but no people",
        "something to sit on",
        "how many photos show a bench?",
    ]
    assert examples.things == {"water": 2, "owl": 2, "man": 1, "knife": 1, "car": 1, "dog": 1, "bench": 1}

    assert [concept.name for concept in store.concepts("Knives")] == ["knife"]
    assert [concept.name for concept in store.concepts("cutt", 2)] == ["cutting board", "cutting"]
    cutting = store.concept("Cutting", limit=2)
    (tools,) = (group for group in cutting.facts if (group.relation, group.outgoing) == ("USED_FOR", False))
    assert len(tools.others) == 2 < tools.total and tools.others[0].sources == {"starter": 1}
    (photo,) = cutting.photos
    assert (photo.path, photo.evidence.text) == ("cook", "Man equipped for cutting; knife used for cutting.")
    assert [[thing.name for thing in photo.objects] for photo in store.concept("/c/en/dog").photos] == [["dog", "dog"]]
    assert [photo.evidence.text for photo in store.concept("red").photos] == ["Car is red."]

    chain = store.why("cook", photo.evidence.facts[0].key)
    assert (chain.rule, chain.origin) == ("lent_uses", "inferred")
    assert leaves(chain) == [
        ("man", "holding", "knife", "imported"),
        ("knife", "INSTANCE_OF", "knife", "imported"),
        ("knife", "USED_FOR", "cutting", "starter"),
    ]
    for missing in (
        lambda: store.why("yard", chain.key),
        lambda: store.why("yard", "a `b c"),
        lambda: store.concept("zz"),
    ):
        with pytest.raises(NotFoundError):
            missing()
