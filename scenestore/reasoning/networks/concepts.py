"""The ``concepts`` network as it is trained: ComplEx (Trouillon et al. 2016) over the text vectors of names.

``scenestore.reasoning.concepts`` runs the same sums in numpy.
"""

import torch
from torch import Tensor, nn

from scenestore.reasoning.networks.weights import SavedNetwork


class Projection(nn.Module):
    """A linear map of unit text vectors, and a hidden layer for what that cannot do."""

    def __init__(self, text_width: int, hidden: int, width: int, dropout: float) -> None:
        super().__init__()
        self.dropout = nn.Dropout(dropout)
        self.direct, self.hidden = nn.Linear(text_width, width), nn.Linear(text_width, hidden)
        self.last = nn.Linear(hidden, width)

    def forward(self, text: Tensor) -> Tensor:
        text = self.dropout(text) * text.size(-1) ** 0.5
        return self.direct(text) + self.last(self.hidden(text).relu())


def times(ones: Tensor, others: Tensor) -> Tensor:
    """The product of complex vectors whose real and imaginary parts alternate."""
    left, right = (torch.view_as_complex(part.unflatten(-1, (-1, 2)).contiguous()) for part in (ones, others))
    return torch.view_as_real(left * right).flatten(-2)


def conjugate(points: Tensor) -> Tensor:
    return points * points.new_tensor([1, -1]).repeat(points.size(-1) // 2)


class ConceptNetwork(SavedNetwork):
    """``entries`` name the rows of ``table``. ``trusted`` holds, for each type of fact, trusted heads and their tails.

    ``relations`` has a row for each type, and a last one for "are related in photos". ``unseen`` holds the
    predicates that knowledge gives a pair of names, and the training scenes do not.
    """

    NAME = "concepts"
    table: Tensor

    def __init__(
        self,
        entries: list[str],
        trusted: list[list[list[str]]],
        unseen: dict[str, list[str]],
        text_width: int,
        hidden: int,
        rank: int,
        dropout: float = 0.0,
    ) -> None:
        super().__init__()
        self.settings = {
            "entries": entries,
            "trusted": trusted,
            "unseen": unseen,
            "text_width": text_width,
            "hidden": hidden,
            "rank": rank,
        }
        self.register_buffer("table", torch.zeros(len(entries), text_width, dtype=torch.int8))
        self.name = Projection(text_width, hidden, 2 * rank + len(trusted), dropout)
        self.predicate = Projection(text_width, hidden, 2 * rank + 1, 0.0)
        # Near one real number, so that training starts from the likeness of the two texts.
        self.relations = nn.Parameter(
            torch.tensor([0.3, 0.0]).repeat(rank) + 0.1 * torch.randn(len(trusted) + 1, 2 * rank)
        )
        self.biases = nn.Parameter(torch.zeros(len(trusted) + 1))

    def forward(self, text: Tensor) -> tuple[Tensor, Tensor]:
        """Names' points [..., 2 * rank], and the logs of how much more than other names they are each type's tail."""
        projected, width = self.name(text), self.relations.size(1)
        return projected[..., :width], projected[..., width:]

    def associations(self, heads: Tensor, kinds: Tensor, tails: Tensor) -> Tensor:
        """Each head with each tail, in groups of one type: [G, B, 2 * rank] twice and [G] to [G, B, B]."""
        return times(heads, self.relations[kinds, None]) @ tails.mT + self.biases[kinds, None, None]

    def predicates(self, subjects: Tensor, objects: Tensor, words: Tensor) -> Tensor:
        """Each pair's logit for each of the predicates' text vectors: [B, P]."""
        keys = self.predicate(words)
        return times(conjugate(subjects), objects) @ keys[:, :-1].T / keys.size(1) ** 0.5 + keys[:, -1]
