"""Facts and the triples of scenes as arrays for the ``concepts`` network, less those that are held back."""

import zlib
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator
from functools import lru_cache
from typing import NamedTuple

import numpy as np

from scenestore.errors import InputError
from scenestore.reasoning.concepts import JUDGED, Indices, numbered, pair_key
from scenestore.reasoning.networks.relations import uninflected
from scenestore.reasoning.word_table import find_words
from scenestore.training.concepts.sources import implied_triples
from scenestore.training.relations.metrics import Triple
from scenestore.vocabulary import plain, stems

# One pair of names in this many is held back.
HELD_BACK = 32
FILLERS = frozenset({"a", "an", "the", "to", "of", "in", "on", "at", "for", "be", "you", "your"})

AKIN = ("SYNONYM", "SIMILAR_TO", "RELATED_TO", "FORM_OF", "DERIVED_FROM")
# A trusted fact is shown this many times an epoch.
TRUSTED_REPEATS = 4
# Facts of one type go in groups, in which each is set against the others' tails.
GROUP, GROUPS_PER_BATCH = 128, 4
# Every triple is scored against every predicate, so the rarest are not worth their time.
MAX_PREDICATES = 250


@lru_cache(maxsize=1_000_000)
def _gist(name: str) -> str:
    return " ".join(word for word in stems(name).split() if word not in FILLERS)


def is_held_back(head: str, tail: str) -> bool:
    """Goes by the pair alone, so a fact takes its reverse, its other types and its inflections with it."""
    return zlib.crc32("|".join(sorted([_gist(head), _gist(tail)])).encode()) % HELD_BACK == 0


def judged(facts: Iterable[Triple]) -> list[Triple]:
    """The distinct facts of the types that the network judges, in a fixed order."""
    return sorted({(plain(head), kind, plain(tail)) for head, kind, tail in facts if kind in JUDGED and head != tail})


def _distinct(triples: Iterable[Triple]) -> list[Triple]:
    return sorted({(plain(subject), uninflected(word), plain(target)) for subject, word, target in set(triples)})


def _by_pair(triples: Iterable[Triple]) -> set[tuple[str, str]]:
    return {(pair_key(subject, target), word) for subject, word, target in triples}


class Batch(NamedTuple):
    """``facts`` [G, GROUP, 3] and ``triples`` [B, 3] are rows of name, type or predicate, name."""

    facts: Indices
    triples: Indices
    any_names: Indices


class ConceptExamples:
    """``seen`` and ``said`` are the triples of scenes and of phrases. Each counts once, however often it comes.

    ``unseen`` maps a pair of names to the predicates that phrases or facts give it, and no scene does. ``words``
    counts the words of all facts, those of other types too, and ``akin`` gives a name's lexical kin.
    """

    def __init__(
        self, facts: Iterable[Triple], trusted: list[Triple], seen: Iterable[Triple], said: Iterable[Triple]
    ) -> None:
        self.words, self.akin = Counter[str](), defaultdict[str, list[str]](list)
        facts = [fact for fact in judged(self._note_words(facts)) if not is_held_back(fact[0], fact[2])]
        if not facts:
            raise InputError(f"There is no fact to learn. Give facts of these types: {', '.join(JUDGED)}.")
        seen = _distinct(seen)
        triples = _distinct([*seen, *said])
        self.predicates = [word for word, _ in Counter(word for _, word, _ in triples).most_common(MAX_PREDICATES)]
        things = {name for triple in triples for name in triple[::2]}
        triples = _distinct([*triples, *implied_triples([*facts, *trusted], things, set(self.predicates))])
        kinds = {word: place for place, word in enumerate([*JUDGED, *self.predicates])}

        self.unseen = defaultdict[str, list[str]](list)
        for pair, word in sorted(_by_pair(triples) - _by_pair(seen)):
            if word in kinds:
                self.unseen[pair].append(word)

        rows = facts + [row for row in (*trusted * TRUSTED_REPEATS, *triples) if not is_held_back(row[0], row[2])]
        self.names, (heads, tails) = numbered([row[0] for row in rows], [row[2] for row in rows])
        self.words.update(word for name in (*self.names, *self.predicates) for word in find_words(name))
        self.rows = np.stack([heads, [kinds.get(row[1], len(kinds)) for row in rows], tails], axis=1)

    def _note_words(self, facts: Iterable[Triple]) -> Iterator[Triple]:
        for head, kind, tail in facts:
            self.words.update(find_words(f"{head} {tail}"))
            if kind in AKIN and not is_held_back(head, tail):
                self.akin[head].append(tail)
                self.akin[tail].append(head)
            yield head, kind, tail

    def epoch(self, random: np.random.Generator) -> Iterator[tuple[float, Batch]]:
        """Shuffled batches, each with the share of the epoch that came before it."""
        # To the facts, all the scenes' predicates are one more type.
        facts = self.rows.copy()
        facts[:, 1] = facts[:, 1].clip(max=len(JUDGED))
        by_type = [random.permutation(facts[facts[:, 1] == kind]) for kind in np.unique(facts[:, 1])]
        groups = np.concatenate([np.resize(rows, (-(-len(rows) // GROUP), GROUP, 3)) for rows in by_type])
        batches = np.array_split(random.permutation(groups), -(-len(groups) // GROUPS_PER_BATCH))

        triples = self.rows - [0, len(JUDGED), 0]
        triples = random.permutation(triples[(triples[:, 1] >= 0) & (triples[:, 1] < len(self.predicates))])
        for done, (batch, some) in enumerate(zip(batches, np.array_split(triples, len(batches)), strict=True)):
            yield done / len(batches), Batch(batch, some, random.integers(len(self.names), size=GROUP))
