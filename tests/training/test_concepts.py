import json
import string

import numpy as np
import pytest
import torch

from scenestore.encoders.text import LabelEncoder
from scenestore.errors import InputError
from scenestore.reasoning.concepts import JUDGED, Concepts
from scenestore.reasoning.networks.concepts import ConceptNetwork
from scenestore.settings import Settings
from scenestore.training.concepts.examples import ConceptExamples, is_held_back
from scenestore.training.concepts.ranks import evaluate_concepts, rank
from scenestore.training.concepts.sources import implied_triples, phrase_triples, read_facts, trusted_facts
from scenestore.training.concepts.train import train_concepts
from scenestore.vocabulary import shipped

PIECES = [start + letter for letter in string.ascii_lowercase for start in ("", "##")]
# A made-up world, in which text similarity is no guide.
HOMES = {"mammal": "office", "vehicle": "kitchen", "food": "garage", "clothing": "forest", "tool": "sky"}
FACTS = [(name, "AT_LOCATION", home) for kind, home in HOMES.items() for name in shipped().kinds(kind)]
SEEN = [("cat", "riding", "bus"), ("bus", "eats", "cat")]


@pytest.fixture(scope="module")
def embed():
    return LabelEncoder(Settings())


def train(output, embed, **settings):
    train_concepts(FACTS, output, trusted=FACTS[:3], embed=embed, pieces=PIECES, **settings)
    return output


@pytest.fixture(scope="module")
def own(embed, tmp_path_factory):
    output = tmp_path_factory.mktemp("concepts") / "own"
    return train(output, embed, seen=SEEN, said=[*SEEN, ("dogs", "rides", "tram")], epochs=40)


def test_it_ranks_held_back_facts_better_than_its_baselines(own, embed):
    figures = evaluate_concepts(FACTS, Concepts(Settings(concepts=own)), embed)
    assert figures["tails"] == 5 and figures["facts"] == sum(is_held_back(*fact[::2]) for fact in set(FACTS))
    ranks = {method: found["MRR"] for method, found in figures["methods"].items()}
    assert ranks["network"] > 75 > max(ranks["text similarity"], ranks["frequent tail"])


def test_it_learns_predicates_and_keeps_the_triples_that_no_scene_showed(own):
    logits, unseen = Concepts(Settings(concepts=own)).relate(
        ["cat", "bus", "dog"], ["bus", "cat", "tram"], ["ride", "eat"]
    )
    assert logits.argmax(1).tolist() == [0, 1, 0]
    assert unseen.tolist() == [[False, False], [False, False], [True, False]]


def test_numpy_and_torch_give_the_same_scores(own):
    concepts, network, names = Concepts(Settings(concepts=own)), ConceptNetwork.load(own), ["cat", "office", "big bus"]
    text, kind = torch.from_numpy(concepts.vectors(names)), JUDGED.index("AT_LOCATION")
    points, popularity = network(text)
    scores = network.associations(points[None], torch.tensor([kind]), points[None])[0] + popularity[:, kind]
    embedded = concepts.embed(names)
    found = concepts.likelihoods(embedded, "AT_LOCATION", embedded)
    np.testing.assert_allclose(found, scores - network.biases[kind], atol=1e-3)
    expected = network.predicates(points, points.flip(0), text)
    np.testing.assert_allclose(concepts.relate(names, names[::-1], names).logits, expected, atol=1e-3)


def test_a_stopped_run_goes_on_to_the_same_file(two_threads, embed, tmp_path):
    def stop(message):
        if message.startswith("epoch 2"):
            raise KeyboardInterrupt

    said = []
    whole = train(tmp_path / "whole", embed, epochs=3)
    with pytest.raises(KeyboardInterrupt):
        train(tmp_path / "resumed", embed, epochs=3, report=stop)
    assert train(tmp_path / "resumed", embed, epochs=3, report=said.append).read_bytes() == whole.read_bytes()
    assert [message[:7] for message in said[1:]] == ["going o", "epoch 3"]


def test_a_held_back_pair_is_learnt_in_no_form():
    head, _, tail = next(fact for fact in FACTS if is_held_back(*fact[::2]))
    leaks = [(head, "IS_A", tail), (f"the {tail}s", "HAS_A", head), (head, "RELATED_TO", tail)]
    examples = ConceptExamples([FACTS[0], *leaks], leaks[:1], [(tail, "on", head)], [])
    assert examples.names == list(FACTS[0][::2]) and not examples.akin


def test_ranks_leave_out_other_true_tails_and_share_ties():
    assert rank(np.array([9, 8, 5, 5, 5, 1]), 2, [0, 2]) == 3


def test_facts_imply_the_triples_of_scenes():
    facts = [("dog", "CAPABLE_OF", "chase ball"), ("tail", "PART_OF", "dog"), ("horse", "USED_FOR", "riding")]
    facts += [("dog", "CAPABLE_OF", "chase dreams"), ("dog", "IS_A", "chase ball")]
    assert set(implied_triples(facts, {"dog", "ball", "tail", "horse"}, {"chase", "ride"})) == {
        ("dog", "chase", "ball"),
        ("dog", "have", "tail"),
        ("tail", "of", "dog"),
        ("person", "riding", "horse"),
    }


def test_excluded_sources_are_left_out(tmp_path):
    edges, phrases = tmp_path / "edges.tsv", tmp_path / "phrases.jsonl"
    rows = [f"/c/en/hard_hat\t/r/IsA\t/c/en/{tail}\t{source}" for tail, source in (("a", "VG"), ("b", "CN|VG"))]
    edges.write_text("\n".join(["node1\trelation\tnode2\tsource", *rows]))
    assert list(read_facts([edges], 1000, ["VG"])) == [("hard hat", "IS_A", "b")]
    graph = [["cat", "is", "red"], ["cat", "on", "mat"], ["dog"]]
    phrases.write_text("\n".join(json.dumps({"text": "", "graph": graph, "source": name}) for name in "ab"))
    assert list(phrase_triples([phrases], ["a"])) == [("cat", "on", "mat")]


def test_what_cannot_be_learnt_or_measured_is_refused(embed, tmp_path):
    table = tmp_path / "facts.csv"
    table.write_text("saw,is a,tool\nsaw,is a\n")
    with pytest.raises(InputError, match=r"facts\.csv, line 2"):
        list(read_facts([table], 1000, ()))
    with pytest.raises(InputError, match="no fact to learn"):
        train_concepts([("a", "SYNONYM", "b")], tmp_path / "own", trusted=trusted_facts(), embed=embed, pieces=PIECES)
    with pytest.raises(InputError, match="No fact is held back"):
        evaluate_concepts(FACTS[:1], Concepts(Settings()), embed)
