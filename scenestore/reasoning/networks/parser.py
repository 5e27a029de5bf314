"""The taggers that read searches and questions, as they are trained. ``parsing.tagger`` runs the same weights."""

from torch import Tensor, nn

from scenestore.reasoning.answers.question import Kind, Part
from scenestore.reasoning.networks.weights import SavedNetwork
from scenestore.reasoning.parsing.tagger import Mark, Tag

DROPOUT = 0.2


class ParserNetwork(SavedNetwork):
    """A bidirectional LSTM over frozen word vectors. ``words`` are those of its training, kept for mending typos."""

    NAME = "parser"

    def __init__(self, inputs: int, words: str, width: int = 96, layers: int = 2, outputs: int = len(Tag)) -> None:
        super().__init__()
        self.settings = {"inputs": inputs, "words": words, "width": width, "layers": layers}
        self.words = nn.Linear(inputs, 2 * width)
        self.marks = nn.Linear(len(Mark), 2 * width)
        self.lstm = nn.LSTM(2 * width, width, layers, batch_first=True, bidirectional=True)
        self.tags = nn.Linear(2 * width, outputs)
        self.dropout = nn.Dropout(DROPOUT)

    def forward(self, vectors: Tensor, marks: Tensor) -> Tensor:
        """Vectors ``[B, T, inputs]`` and marks ``[B, T, len(Mark)]`` to logits ``[B, T, outputs]``."""
        return self.tags(self.lstm(self.dropout((self.words(vectors) + self.marks(marks)).relu()))[0])


class ReaderNetwork(ParserNetwork):
    """Each word gets its part in a question, and votes on the question's kind and on the aspect that it asks for.

    ``aspects`` lists the values of each, and ``fillers`` are the words that carry nothing beyond kind and aspect.
    """

    NAME = "reader"

    def __init__(
        self, inputs: int, words: str, aspects: dict[str, list[str]], fillers: str, width: int = 96, layers: int = 2
    ) -> None:
        super().__init__(inputs, words, width, layers, len(Part) + len(Kind) + len(aspects))
        self.settings |= {"aspects": aspects, "fillers": fillers}
