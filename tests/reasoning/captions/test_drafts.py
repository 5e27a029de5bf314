import pytest

from scenestore.reasoning.captions.drafts import Draft
from scenestore.reasoning.captions.mentions import Mentions
from scenestore.reasoning.captions.network import Sentence
from scenestore.reasoning.captions.outline import Node, Outline
from scenestore.reasoning.captions.topics import topic
from scenestore.vocabulary import shipped

ANIMALS = Outline([Node("horse", 1, attributes=("brown",)), Node("dog", 1, attributes=("black",))], [])


@pytest.mark.parametrize(
    ("text", "is_true"),
    [
        ("a brown horse and a black dog", True),
        ("a horse and a black dog", True),
        ("a black horse and a brown dog", False),
        ("a horse and a brown dog", False),
        ("a red horse and a dog", False),
    ],
)
def test_a_colour_must_be_the_things_own(text, is_true):
    words = text.split()
    draft = Draft(Sentence(words, [None] * len(words), 0), topic(ANIMALS, [0, 1]), ANIMALS.nodes, Mentions(shipped()))
    assert (not draft.faults) == is_true
