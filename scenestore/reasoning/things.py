"""Finds the objects that a word may stand for: by name, by kind, by what they are for, or by their look."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import lru_cache
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from scenestore.cypher import statements
from scenestore.features import Floats
from scenestore.reasoning.chances import Places, logit, ranks, sigmoid
from scenestore.reasoning.evidence import Claim, Fact, Found, Meaning
from scenestore.reasoning.looks import Looks
from scenestore.store.columns import Source
from scenestore.store.connection import Graph
from scenestore.store.index import Archive
from scenestore.vocabulary import Vocabulary, attribute_table, concept_id, lemmas

SEARCH = statements("search")
# From a detected object's log odds, and how much the whole photo looks like the asked word, to the chance that the
# photo has such a thing; see docs/figures.md for the fit. A word that only groups others has the usual look.
SHARPNESS, LOOK, BIAS, USUAL_LOOK = 1.2, 0.25, 0.7, 1.5
# The log odds that a box with a broader name is of the asked kind, and how much the photo's look moves them.
# They are higher for a word that the detector was never offered.
BROADER_ODDS, UNSPOKEN_ODDS, BROADER_LOOK = -2.5, -1.0, 0.8
# These names say nothing of what someone does.
PLAIN_PEOPLE = {"man", "woman", "child", "boy", "girl"}
OVERLOOKED_ODDS, OVERLOOKED_LOOK = -5.5, 0.8
UNNAMED = -1
_ARRAYS = ("rows", "photos", "boxes", "sources", "chances")


@dataclass(frozen=True)
class Things:
    """Objects that may be a wanted thing. ``rows`` are in the index's objects, or UNNAMED for a stored region."""

    rows: Places
    photos: Places
    boxes: Floats
    sources: NDArray[np.uint8]
    # That it is there and fits all that is asked of it.
    chances: Floats
    # Why, for the thing at a place in these arrays. The claim's first object is that thing.
    tell: Callable[[int], Claim]

    def __len__(self) -> int:
        return len(self.rows)

    def where(self, kept: NDArray[np.bool_]) -> "Things":
        places = np.flatnonzero(kept)
        arrays = {name: getattr(self, name).take(places, axis=0) for name in _ARRAYS}
        return Things(**arrays, tell=lambda place: self.tell(places[place]))

    def given(self, chances: Floats, why: Callable[[int], Claim]) -> "Things":
        """The same things, which must also meet a condition that has these chances."""
        return replace(self, chances=self.chances * chances, tell=lambda place: self.tell(place) & why(place))

    def once(self) -> "Things":
        """Each object at its best chance."""
        return self.where((ranks(self.rows, self.chances) == 0) | (self.rows == UNNAMED))

    def __add__(self, other: "Things") -> "Things":
        if not len(other):
            return self
        arrays = {name: np.concatenate([getattr(self, name), getattr(other, name)]) for name in _ARRAYS}
        return Things(**arrays, tell=lambda at: self.tell(at) if at < len(self) else other.tell(at - len(self)))


class Kinds:
    """Each word's narrower ones, remembered for one state of the knowledge."""

    def __init__(self, graph: Graph) -> None:
        self._graph = graph
        self.of = lru_cache(maxsize=4096)(self._walk)

    def _walk(self, name: str, facts: int) -> dict[str, Meaning]:
        found = {name: Meaning(1)}
        rows = self._graph.read(SEARCH["kinds"], concept=concept_id(name))
        for row in sorted(rows, key=lambda row: (len(row["keys"]), row["keys"])):
            steps = zip(pairwise(row["names"]), row["keys"], strict=True)
            chain = [Fact(subject=head, relation="is a", object=tail, key=key) for (tail, head), key in steps]
            found.setdefault(row["names"][-1], Meaning(1, tuple(chain[::-1])))
        return found


class Finder:
    def __init__(self, archive: Archive, vocabulary: Vocabulary, kinds: Kinds, looks: Looks) -> None:
        self._archive, self._vocabulary, self._kinds, self._looks = archive, vocabulary, kinds, looks
        self._objects = archive.columns["objects"]
        self._meanings: dict[tuple[str, ...], dict[str, Meaning]] = {}

    def meanings(self, names: Sequence[str]) -> dict[str, Meaning]:
        """The names of the objects that are any of these for sure. No name at all stands for anything."""
        if (key := tuple(names)) not in self._meanings:
            self._meanings[key] = self._find_meanings(key)
        return self._meanings[key]

    def _find_meanings(self, names: tuple[str, ...]) -> dict[str, Meaning]:
        if not names:
            return dict.fromkeys(self._archive.columns.words, Meaning(1))
        found: dict[str, Meaning] = {}
        for name in names:
            found = self._kinds.of(name, self._archive.facts) | found
        # Imported labels that the vocabulary lacks are stored as they were typed, and a homonym by its own spelling.
        spellings = {lemmas(text) for name in names for text in (name, *self._vocabulary.synonyms(name))}
        starts = tuple(spelling[:2] for spelling in spellings)
        typed = (word for word in self._archive.columns.words if word.startswith(starts))
        return {
            word: Meaning(1) for word in typed if word not in self._vocabulary.words and lemmas(word) in spellings
        } | found

    def listed_kinds(self, name: str) -> dict[str, Meaning]:
        """A word and its narrower ones by the vocabulary alone, without the facts that say so."""
        return dict.fromkeys(self._vocabulary.kinds(name), Meaning(1))

    def named(self, meanings: Mapping[str, Meaning], asked: Sequence[str] = ()) -> Things:
        columns, objects = self._archive.columns, self._objects
        rows = columns.having("objects", meanings)
        fits = np.zeros(len(columns.words), np.float32)
        for word, meaning in meanings.items():
            if word in columns.word_places:
                fits[columns.word_places[word]] = meaning.chance
        scores, sources = objects["score"][rows], objects["source"][rows]
        photos, is_seen = objects["photo"][rows].astype(np.intp), sources == Source.SEEN
        looks = self._look(asked)[photos] if self._has_look(asked) and is_seen.any() else USUAL_LOOK
        chances = np.where(is_seen, sigmoid(SHARPNESS * logit(scores) + LOOK * looks + BIAS), scores)
        chances *= fits[objects["word"][rows]]
        boxes = objects["box"].take(rows, axis=0)

        def tell(place: int) -> Claim:
            name = columns.words[objects["word"][rows[place]]]
            found = _found(columns.object_id(rows[place]), name, scores[place], boxes[place])
            text = f"{name} ({'inferred, ' * bool(sources[place] == Source.BY_RULE)}{found.score:.2f})"
            facts = meanings[name].facts
            # Kinds go without saying, but a trait is the reason.
            traits = [
                f"({fact.relation.removesuffix(' a')} {fact.object})" for fact in facts if fact.relation != "is a"
            ]
            return Claim(" ".join([text, *traits]), (found,), facts)

        return Things(rows, photos, boxes, sources, chances, tell)

    def overlooked(self, names: Sequence[str]) -> Floats:
        """Each photo's chance of having such a thing though none was found. It orders the near misses."""
        looks = self._look(names) if self._has_look(names) else np.zeros(len(self._archive.photos.ids), np.float32)
        # Nothing is overlooked in an imported scene, but its near misses need an order too.
        return sigmoid(OVERLOOKED_ODDS + OVERLOOKED_LOOK * looks.clip(max=5) - 4 * self._archive.columns.is_given)

    def _has_look(self, names: Sequence[str]) -> bool:
        words = self._vocabulary.words
        return bool(names) and all(name in words and words[name].phrase for name in names)

    def _look(self, names: Sequence[str]) -> Floats:
        return np.max([self._looks.of_word(name) for name in names], axis=0)

    def perhaps(self, names: Sequence[str], benefit_of_doubt: bool) -> Things:
        """Detected things that may be these under another name: a detector says "man" of every worker.

        With ``benefit_of_doubt`` the word's neighbours count too, and more: a hard hat is often named a hat.
        """
        vocabulary = self._vocabulary
        known = [vocabulary.words[name] for name in names if name in vocabulary.words]
        broader = {kind for word in known for kind in vocabulary.ancestors(word.name) if vocabulary.words[kind].phrase}
        if "person" in broader and all(PLAIN_PEOPLE.isdisjoint([word.name, *word.parents]) for word in known):
            broader |= PLAIN_PEOPLE
        if benefit_of_doubt:
            broader |= {name for word in known for name in attribute_table()["mistaken"].get(word.name, ())}
        things = self.named({kind: Meaning(1) for kind in broader - self.meanings(names).keys()})
        if not len(things := things.where(things.sources == Source.SEEN)):
            return things
        odds = BROADER_ODDS if self._has_look(names) and not benefit_of_doubt else UNSPOKEN_ODDS
        chances = sigmoid(odds + BROADER_LOOK * self._look(names)[things.photos])
        return things.given(chances, lambda place: Claim(f"perhaps {' or '.join(names)} ({chances[place]:.2f})"))

    def by_look(self, name: str) -> Things:
        """Stored regions that look like a word which no detector was given."""
        photos, boxes, chances = self._looks.regions(name)

        def tell(place: int) -> Claim:
            id = f"{self._archive.photos.ids[photos[place]]}:region/{place}"
            return Claim(
                f"what looks like {name} ({chances[place]:.2f})", (_found(id, name, chances[place], boxes[place]),)
            )

        return Things(np.full(len(photos), UNNAMED), photos, boxes, np.zeros(len(photos), np.uint8), chances, tell)


def _found(id: str, name: str, score: float, box: Floats) -> Found:
    corners = None if np.isnan(box[0]) else [round(edge, 6) for edge in box.tolist()]
    return Found(id=id, name=name, score=round(float(score), 6), box=corners)
