import pytest
import torch

from scenestore.encoders.text import LabelEncoder
from scenestore.reasoning.context import WEIGHTS
from scenestore.reasoning.networks.context import EXPANSIONS, ContextNetwork
from scenestore.reasoning.networks.context_graph import WordGraph, Words
from scenestore.scene import Scene, SceneObject
from scenestore.settings import Settings
from scenestore.vocabulary import shipped

SCENES = [
    Scene(width=1, height=1, objects=[SceneObject(name=name, box=None, score=0.8) for name in names])
    for names in (["sink", "mugs"], [], ["horse"])
]


@pytest.fixture(scope="module")
def network():
    return ContextNetwork.load(WEIGHTS)


@pytest.fixture(scope="module")
def graph(network):
    return WordGraph(Words(shipped()), LabelEncoder(Settings()), network.counted)


def test_a_seen_word_counts_for_its_broader_words(graph):
    clues, names = graph.words.clues(SCENES[:1]), graph.words.names
    assert {names[word] for word in clues.named[0].nonzero()} == {"sink", "mug"}
    assert {names[word] for word in clues.seen[0].nonzero()} == {"sink", "fixture", "mug", "cup", "container", "thing"}


def test_the_search_reaches_only_the_neighbours_of_the_few_words_that_it_expands(network, graph):
    search = network(graph, network.meanings(graph), graph.words.clues(SCENES[2:]))
    expanded = search.words[search.edge_index[0]].unique()
    assert len(expanded) == 1 + sum(EXPANSIONS[1:])
    neighbours = torch.cat([graph.targets[graph.offsets[word] : graph.offsets[word + 1]] for word in expanded])
    assert sorted(search.words.tolist()) == sorted({*neighbours.tolist(), graph.words.index["horse"]})


def test_a_photo_is_searched_the_same_in_a_batch(network, graph):
    together = network(graph, network.meanings(graph), graph.words.clues(SCENES))
    for place, scene in enumerate(SCENES):
        alone = network(graph, network.meanings(graph), graph.words.clues([scene]))
        assert torch.equal(alone.words, together.words[together.photos == place])
        assert torch.allclose(alone.lifts, together.lifts[together.photos == place], atol=1e-4)
