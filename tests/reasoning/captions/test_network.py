import numpy as np
import pytest
import torch

from scenestore.encoders.text import LabelEncoder
from scenestore.errors import ModelError
from scenestore.reasoning.captions.inputs import END, FORMS, NEVER, outline_inputs, subgraph_inputs
from scenestore.reasoning.captions.network import SHIPPED, Network
from scenestore.reasoning.captions.outline import Link, Node, Outline
from scenestore.reasoning.networks.captioner import CaptionerNetwork
from scenestore.scene import Relation
from scenestore.settings import Settings

OUTLINE = Outline(
    [
        Node("man", 0.9, 1, (0.2, 0.1, 0.5, 0.7)),
        Node("horse", 1, 1, (0.1, 0.3, 0.8, 0.9), attributes=("brown",)),
        Node("beach", 0.7),
        Node("cloud", 0.4, 1, (0, 0, 0.3, 0.1)),
    ],
    [Link(0, 1, Relation(0, "riding", 1, 0.8))],
)


@pytest.fixture(scope="module")
def embed():
    return LabelEncoder(Settings())


def test_numpy_ranks_as_torch_does(embed):
    ranking = Network(SHIPPED, embed).rank(OUTLINE)
    mentioned, _, logits = CaptionerNetwork.load(SHIPPED).ranker(outline_inputs([OUTLINE], embed))
    assert ranking.mentioned == pytest.approx(mentioned[0, :4].numpy(), abs=1e-3)
    assert ranking.logits == pytest.approx(logits[logits > NEVER / 2].numpy(), abs=1e-3)
    assert ranking.mentioned.argmin() == 3 and 1 in ranking.subsets[ranking.logits.argmax()]


def test_beam_search_gives_each_sentence_the_chance_that_torch_does(embed):
    subgraphs, trained = [OUTLINE.subgraph([0, 1, 2]), OUTLINE.subgraph([1])], CaptionerNetwork.load(SHIPPED)
    words = trained.settings["words"]
    for subgraph, sentences in zip(subgraphs, Network(SHIPPED, embed).word(subgraphs, 3), strict=True):
        assert len({tuple(sentence.words) for sentence in sentences}) == 3
        assert np.all(np.diff([sentence.log_chance for sentence in sentences]) <= 0)
        for said, copied, log_chance in sentences:
            pairs = zip(said, copied, strict=True)
            tokens = [words.index(word) if part is None else len(words) + FORMS * part for word, part in pairs]
            tokens = torch.tensor([[*tokens, END]])
            logs = trained.decoder(subgraph_inputs([subgraph], embed), tokens).log_softmax(2)
            assert log_chance == pytest.approx(logs.gather(2, tokens[..., None]).sum().item(), abs=1e-2)


def test_a_file_that_does_not_fit_is_refused(embed, tmp_path):
    (tmp_path / "broken").write_text("no weights")
    with pytest.raises(ModelError, match="scenestore train captioner"):
        Network(tmp_path / "broken", embed)
    with pytest.raises(ModelError, match="SCENESTORE_LABEL_MODEL gives 7"):
        Network(SHIPPED, lambda texts: embed(texts)[:, :7])
