"""The tagger that reads searches, as it is trained. ``parsing.tagger`` runs the same weights at search time."""

from torch import Tensor, nn

from scenestore.reasoning.networks.weights import SavedNetwork
from scenestore.reasoning.parsing.tagger import Mark, Tag

DROPOUT = 0.2


class ParserNetwork(SavedNetwork):
    """A bidirectional LSTM over frozen word vectors. ``words`` are those of its training, kept for mending typos."""

    NAME = "parser"

    def __init__(self, inputs: int, words: str, width: int = 96, layers: int = 2) -> None:
        super().__init__()
        self.settings = {"inputs": inputs, "words": words, "width": width, "layers": layers}
        self.words = nn.Linear(inputs, 2 * width)
        self.marks = nn.Linear(len(Mark), 2 * width)
        self.lstm = nn.LSTM(2 * width, width, layers, batch_first=True, bidirectional=True)
        self.tags = nn.Linear(2 * width, len(Tag))
        self.dropout = nn.Dropout(DROPOUT)

    def forward(self, vectors: Tensor, marks: Tensor) -> Tensor:
        """Vectors ``[B, T, inputs]`` and marks ``[B, T, len(Mark)]`` to logits ``[B, T, len(Tag)]``."""
        return self.tags(self.lstm(self.dropout((self.words(vectors) + self.marks(marks)).relu()))[0])
