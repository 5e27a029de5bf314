from scenestore.reasoning.captions.mentions import Mentions
from scenestore.reasoning.captions.outline import Outline, Part, Role
from scenestore.scene import Label, Scene, SceneObject
from scenestore.vocabulary import shipped

LARGE, TINY = (0.1, 0.1, 0.6, 0.9), (0.9, 0.9, 0.92, 0.92)


def outline(*objects, **rest):
    return Outline.of(Scene(width=4, height=3, objects=objects, **rest), Mentions(shipped()))


def thing(name, score=1.0, box=LARGE, **attributes):
    labels = [Label(name=word, score=chance) for word, chance in attributes.items()]
    return SceneObject(name=name, box=box, score=score, attributes=labels)


def test_only_sure_and_prominent_objects_are_counted():
    dogs = thing("dog", brown=0.9, lying=0.9), thing("dog", brown=0.7), thing("dog", 0.3), thing("dog", box=TINY)
    (node,) = outline(*dogs, thing("cat", 0.1)).nodes
    assert (node.name, node.number, node.members, node.attributes) == ("dog", 2, (0, 1), ("brown",))


def test_a_man_and_a_woman_are_also_two_people_but_a_man_is_only_a_man():
    assert {node.name: node.number for node in outline(thing("man"), thing("woman")).nodes} == {
        "man": 1,
        "woman": 1,
        "person": 2,
    }
    assert [node.name for node in outline(thing("man")).nodes] == ["man"]


def test_a_place_joins_the_thing_that_it_is_called_by():
    depicts = Label(name="city street", score=0.9), Label(name="traffic jam", score=0.9)
    (node,) = outline(thing("road", 0.4), depicts=depicts).nodes
    assert (node.name, node.score, node.members) == ("road", 0.9, (0,))


def test_a_subgraph_has_the_most_telling_likely_relation():
    relations = [(0, "on", 1, 0.9), (0, "riding", 1, 0.6), (0, "standing on", 1, 0.4), (2, "near", 1, 0.3)]
    found = outline(thing("man"), thing("horse", 0.9, white=1), thing("dog", 0.8), relations=relations)
    assert found.subgraph([1, 0, 2]).parts == (
        Part("horse", number=1),
        Part("man", number=1),
        Part("dog", number=1),
        Part("white", Role.ATTRIBUTE, about=(0,)),
        Part("riding", Role.RELATION, about=(1, 0)),
    )
