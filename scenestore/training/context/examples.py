"""What the ``context`` network learns from: the words of labelled scenes, and a detector's likely view of them."""

from collections.abc import Iterable
from typing import NamedTuple

import torch
from torch import Tensor

from scenestore.errors import InputError
from scenestore.features import Floats
from scenestore.reasoning.networks.context_graph import Clues, Counted, Words
from scenestore.scene import LIKELY, Scene

# A word gets counted edges to this many others, each met with it in at least this many scenes.
COUNTED_EDGES, FEWEST_MEETINGS = 20, 4
# A word's own scores stand for it once it has about this many; before that, those of words like it do.
ENOUGH_SCORES = 3
# More things are hidden than the detectors miss, since their scores on their own training photos are too good.
HIDDEN = 0.2
# A scene without a photo borrows from one of this many photos that are most like it.
LENDERS = 8


class Photo(NamedTuple):
    """``seen`` is what ingest made of the photo that ``truth`` labels, and ``fits`` is its match with each word."""

    source: str
    truth: Scene
    seen: Scene
    fits: Floats


class Labels:
    """Which words ``scenes`` show. A missing label means something only for a word that its source uses."""

    def __init__(self, scenes: Iterable[tuple[str, Scene]], words: Words) -> None:
        self.words = words
        found = [(source, {words.find(thing.name) for thing in scene.objects} - {None}) for source, scene in scenes]
        if not any(named for _, named in found):
            raise InputError("No scene names a word of the vocabulary. Give labelled scenes, or add their words.")
        self.source_names = sorted({source for source, _ in found})
        self.sources = torch.tensor([self.source_names.index(source) for source, _ in found])
        # [scene, word], counting a word as shown when a narrower one is; and [source, word].
        self.shown = torch.zeros(len(found), len(words.names), dtype=torch.bool)
        self.used = torch.zeros(len(self.source_names), len(words.names), dtype=torch.bool)
        rows, named = torch.tensor([(row, word) for row, (_, own) in enumerate(found) for word in own]).T
        self.used[self.sources[rows], named] = True
        lines = zip(rows.tolist(), named.tolist(), strict=True)
        self.shown[*torch.tensor([(row, broad) for row, word in lines for broad in words.lineages[word]]).T] = True

    def source_rates(self) -> Tensor:
        """The share of each source's scenes that show each word, kept off 0 and 1: [source, word]."""
        own = [self.shown[self.sources == source] for source in range(len(self.used))]
        return torch.stack([(shown.sum(0) + 0.5) / (len(shown) + 1) for shown in own])

    def meetings(self) -> tuple[Tensor, Tensor]:
        """[first, second]: the scenes with both words, and those with the first whose source uses the second."""
        both, first = torch.zeros(2, self.shown.size(1), self.shown.size(1))
        for source, used in enumerate(self.used):
            shown = (self.shown[self.sources == source] & used).float()
            both += shown.T.to_sparse() @ shown
            first += shown.sum(0)[:, None] * used
        return both, first

    def rates(self) -> Tensor:
        """The share of scenes that show each word, among those whose source uses it."""
        weights = self.used * torch.bincount(self.sources)[:, None]
        return (self.source_rates() * weights).sum(0) / weights.sum(0).clamp(min=1)

    def counted(self, complete: Tensor) -> Counted:
        """Each word's rate, and edges to the words that it tells most about."""
        both, first = self.meetings()
        rates, kept = self.rates(), self.used.any(0)
        for word, lineage in enumerate(self.words.lineages):
            both[word, lineage] = both[lineage, word] = 0
        chances = both / (first + FEWEST_MEETINGS)
        ratios = (chances / rates).log()
        news = torch.where(both >= FEWEST_MEETINGS, chances * ratios, 0)[kept][:, kept]
        best = news.topk(min(COUNTED_EDGES, len(news)))
        pairs = torch.stack([(best.values > 0).nonzero()[:, 0], best.indices[best.values > 0]])
        strengths = torch.stack([chances, ratios / 4], dim=2)[kept][:, kept][*pairs]
        names = [self.words.names[word] for word in kept.nonzero()[:, 0]]
        return Counted(names, rates[kept], complete[kept], pairs.T.int(), strengths)


class Simulator:
    """Makes up what the detectors would say of a scene, from what they said of real photos.

    A thing that is there gets a score that its word once got, which may be none. False alarms, depictions, and
    words that the scene's source does not use are borrowed from a photo in which like things were seen.
    """

    def __init__(self, real: Clues, labels: Labels, complete: Tensor) -> None:
        self._real, self._words = real, labels.words
        there = labels.shown & labels.used[labels.sources]
        # Row w has the scores of word w. The last two have those of all partly and all fully labelled words.
        pools = [real.seen[there[:, word], word] for word in range(there.size(1))]
        pools += [real.seen[there & (complete == kind)] for kind in (False, True)]
        self._sizes = torch.tensor([len(pool) for pool in pools])
        self._starts = self._sizes.cumsum(0) - self._sizes
        self._scores = torch.cat([*pools, torch.zeros(1)])
        self._kinds = there.size(1) + complete.long()
        rarity = -real.seen.mean(0).clamp(min=1 / len(real.seen)).log()
        self._looks = (torch.nn.functional.normalize(real.seen * rarity) * rarity).T

    def __call__(self, shown: Tensor, used: Tensor) -> Clues:
        """``shown`` and ``used`` are [B, V]."""
        nearest = (shown.float() @ self._looks).topk(min(LENDERS, self._looks.size(1))).indices
        lenders = nearest[torch.arange(len(shown)), torch.randint(nearest.size(1), [len(shown)])]
        borrowed = self._real.named[lenders]
        named = borrowed * ((borrowed < LIKELY) | ~used)

        rows, words = (shown & used).nonzero().T
        choice, draw, luck = torch.rand(3, len(words))
        pools = torch.where(choice * (self._sizes[words] + ENOUGH_SCORES) > ENOUGH_SCORES, words, self._kinds[words])
        named[rows, words] = self._scores[self._starts[pools] + (draw * self._sizes[pools]).long()] * (luck > HIDDEN)
        return Clues(named, self._words.broadened(named), self._real.depicted[lenders])
