"""Guesses what else is in a photo from what was seen in it."""

from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from typing import NamedTuple

import torch
from torch import Tensor

from scenestore.features import Floats
from scenestore.reasoning.networks.context import ContextNetwork, Search, evidence, is_open
from scenestore.reasoning.networks.context_graph import WordGraph, Words
from scenestore.reasoning.networks.relations import Embed
from scenestore.reasoning.networks.witness import check_witness
from scenestore.scene import Scene
from scenestore.vocabulary import DATA, Vocabulary

WEIGHTS = DATA / "context.safetensors"
# For the fully labelled words and for the others, each. In one list, the likelier others would take every place.
MOST_GUESSES = 4
# On the training photos, most of the gain on the fully labelled words is from guesses between this and 0.02.
FAINTEST_GUESS = 0.005
# A guess must have this many times the score that its word has without it.
CLEARLY_MORE = 1.25
# No kind of these is guessed: who people are, and what they wear or are armed with, is for the pixels to say.
NEVER_GUESSED = ("person", "clothing", "weapon")
# A guess names this many of the paths to it, and none with less than this share of the best one's vote.
MOST_PATHS, WEAKEST_PATH = 3, 0.4


class Guess(NamedTuple):
    """A thing that is probably in the photo, and why.

    ``objects`` are places in the scene's objects and ``depicts`` names among its depictions; there is at least one
    of either. ``facts`` are the keys of the stored facts on the way from those to ``name``.
    """

    name: str
    score: float
    objects: tuple[int, ...]
    depicts: tuple[str, ...]
    facts: tuple[str, ...]


class Chooser:
    """Picks the guesses that are worth storing."""

    def __init__(self, graph: WordGraph) -> None:
        self._graph, words = graph, graph.words
        ancestors = map(words.vocabulary.ancestors, words.names)
        self._allowed = torch.tensor([set(NEVER_GUESSED).isdisjoint(broader) for broader in ancestors])
        self._allowed &= torch.isin(torch.arange(len(words.names)), words.nameable)

    def __call__(self, chances: Tensor, seen: Tensor) -> dict[int, float]:
        """Words and their scores, best first, from each word's chance [V] and its score as seen [V]."""
        complete = self._graph.complete
        is_news = self._allowed & is_open(seen, complete) & (chances > (CLEARLY_MORE * seen).clamp(min=FAINTEST_GUESS))
        # A likely sky tells less than a possible oven.
        worth = (chances - seen) / self._graph.rates.sqrt()
        best = (worth * is_news * torch.stack([complete, ~complete])).topk(MOST_GUESSES)
        chosen = {word: float(chances[word]) for word in best.indices[best.values > 0].tolist()}
        for word, chance in list(chosen.items()):
            for broader in self._graph.words.lineages[word][1:]:
                if broader in chosen and chosen[broader] <= CLEARLY_MORE * chance:
                    del chosen[broader]
        return dict(sorted(chosen.items(), key=lambda item: -item[1]))


class Context:
    """Safe to call from several threads."""

    def __init__(self, embed: Embed, vocabulary: Vocabulary, weights: Path | None = None) -> None:
        self._network = ContextNetwork.load(weights or WEIGHTS)
        check_witness(self._network.witness.numpy(), embed, weights or WEIGHTS, "context")
        self.words = Words(vocabulary)
        self._graph = WordGraph(self.words, embed, self._network.counted)
        self._meanings = self._network.meanings(self._graph)
        self.choose = Chooser(self._graph)

    @torch.inference_mode()
    def __call__(self, scene: Scene, fits: Floats | None = None) -> list[Guess]:
        """What was probably missed, best first. Objects that were themselves inferred count for nothing.

        ``fits`` is the photo vector's match with each of the vocabulary's phrases, as ``Lexicon.photo_fits`` gives it.
        """
        given = {place: thing for place, thing in enumerate(scene.objects) if thing.origin != "inferred"}
        clues = self.words.clues([scene.model_copy(update={"objects": tuple(given.values())})])
        search = self._network(self._graph, self._meanings, clues)
        rows = evidence(self._graph, clues, search, None if fits is None else torch.tensor(fits).float()[None])
        chances = torch.zeros(len(self.words.names))
        chances[search.words] = self._network.judge(rows, self._graph.complete[search.words])

        best = {self.words.find(given[place].name): place for place in sorted(given, key=lambda at: given[at].score)}
        trail, guesses = _Trail(search), []
        for word, chance in self.choose(chances, clues.seen[0]).items():
            starts, steps = trail.back_from(word)
            guesses.append(
                Guess(
                    self.words.names[word],
                    round(chance, 4),
                    tuple(best[start] for start in starts if clues.named[0, start]),
                    tuple(self.words.names[start] for start in starts if clues.depicted[0, start]),
                    tuple(dict.fromkeys(key for step in steps for key in self._graph.facts.get(step, ()))),
                )
            )
        return guesses


class _Trail:
    """The edges that one photo's search walked, between words."""

    def __init__(self, search: Search) -> None:
        self._starts = set(search.words[: len(search.importances[0])].tolist())
        self._arrivals: dict[int, list[tuple[float, int]]] = defaultdict(list)
        self._turns: dict[int, int] = {}
        for source, target, vote in zip(*search.words[search.edge_index].tolist(), search.votes.tolist(), strict=True):
            self._arrivals[target].append((vote, source))
            self._turns.setdefault(source, len(self._turns))

    def back_from(self, word: int) -> tuple[list[int], list[tuple[int, int]]]:
        """The seen words that the strongest paths to ``word`` start from, and the steps of those paths."""
        starts: list[int] = []
        steps: list[tuple[int, int]] = []
        strongest = sorted(self._arrivals[word], reverse=True)[:MOST_PATHS]
        for vote, last in strongest:
            if vote >= WEAKEST_PATH * strongest[0][0]:
                path = [last, word]
                while path[0] not in self._starts:
                    # Only words that were expanded earlier can have led here, so the way back has no loop.
                    turn = self._turns[path[0]]
                    path.insert(0, max(one for one in self._arrivals[path[0]] if self._turns[one[1]] < turn)[1])
                starts.append(path[0])
                steps += pairwise(path)
        return list(dict.fromkeys([*starts, *self._starts & {word}])), steps
