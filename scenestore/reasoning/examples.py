"""Searches to try, made from what an archive shows most."""

from collections import Counter
from collections.abc import Iterable

import numpy as np
from inflection import pluralize
from pydantic import BaseModel

from scenestore.reasoning.query import grammar
from scenestore.scene import LIKELY
from scenestore.store.columns import Columns
from scenestore.vocabulary import Vocabulary

# Nearly every photo has some of these, so they make dull searches.
DULL_KINDS = ("body part", "vehicle part", "clothing")
# Common, but seldom what a photo is of.
BACKDROP_KINDS = ("terrain", "body of water", "natural phenomenon", "material", "plant", "building part", "structure")
MOST_THINGS = 36


class Examples(BaseModel, frozen=True):
    """``things`` are the commonest, each with its number of photos."""

    searches: list[str]
    things: dict[str, int]


def examples(columns: Columns, vocabulary: Vocabulary) -> Examples:
    """One search of each kind that the archive has photos for. No two are about the same thing, but for people."""
    dull = {name for kind in DULL_KINDS for name in vocabulary.kinds(kind)}
    people = vocabulary.kinds("person")
    things = {name: count for name, count in _things(columns).most_common() if name not in dull}
    backdrop = (name for kind in BACKDROP_KINDS for name in vocabulary.kinds(kind))
    unfit = {*people, *backdrop, *grammar()["uncounted"]}
    free = [name for name in things if name not in unfit]
    searches = []

    def use(name: str) -> bool:
        if is_free := name in free:
            free.remove(name)
        return is_free

    # An action comes before a position.
    triples = sorted(_relations(columns).most_common(), key=lambda found: "ing" not in found[0][1])
    if triple := next((one for one, _ in triples if one[0] in things and use(one[2])), None):
        searches.append(f"{_a(triple[0])} {triple[1]} {_a(triple[2])}")
    if described := next((one for one, _ in _attributes(columns).most_common() if use(one[1])), None):
        searches.append(_a(" ".join(described)))
    if pair := next((name for name, _ in _things(columns, times=2).most_common() if use(name)), None):
        searches.append(f"exactly two {pluralize(pair)}")
    if alone := next((name for name, _ in _things(columns, without=people).most_common() if use(name)), None):
        searches.append(f"{_a(alone)} but no people" if things.keys() & people else _a(alone))
    if things.keys() & set(vocabulary.kinds("seat")):
        searches.append("something to sit on")
    if asked := free or [name for name in things if name in people]:
        searches.append(f"how many photos show {_a(asked[0])}?")
    return Examples(searches=searches, things=dict(list(things.items())[:MOST_THINGS]))


def _a(words: str) -> str:
    return f"{'an' if words[0] in 'aeiou' else 'a'} {words}"


def _things(columns: Columns, times: int | None = None, without: Iterable[str] = ()) -> Counter[str]:
    """How many photos show each thing: exactly ``times`` if that is given, and only those ``without`` some."""
    objects, size = columns["objects"], max(len(columns.words), 1)
    likely = objects["score"] >= LIKELY
    barred = columns.having("objects", without)
    likely &= ~np.isin(objects["photo"], objects["photo"][barred[likely[barred]]])
    codes = objects["photo"][likely].astype(np.int64) * size + objects["word"][likely]
    pairs, counts = np.unique(codes, return_counts=True)
    found = _count(columns, pairs[counts == times] % size if times else pairs % size)
    return Counter({name: count for (name,), count in found.items()})


def _relations(columns: Columns) -> Counter[tuple[str, ...]]:
    edges, names = columns["relations"], columns["objects"]["word"]
    likely = edges["score"] >= LIKELY
    return _count(columns, names[edges["subject"][likely]], edges["word"][likely], names[edges["object"][likely]])


def _attributes(columns: Columns) -> Counter[tuple[str, ...]]:
    labels, objects = columns["attributes"], columns["objects"]
    likely = labels["score"] * objects["score"][labels["object"]] >= LIKELY
    return _count(columns, labels["word"][likely], objects["word"][labels["object"][likely]])


def _count(columns: Columns, *words: np.ndarray) -> Counter[tuple[str, ...]]:
    """How often each row of these columns of words comes."""
    shape = [max(len(columns.words), 1)] * len(words)
    codes, counts = np.unique(np.ravel_multi_index(words, shape), return_counts=True)
    rows = zip(*(part.tolist() for part in np.unravel_index(codes, shape)), strict=True)
    names = (tuple(columns.words[place] for place in row) for row in rows)
    return Counter(dict(zip(names, counts.tolist(), strict=True)))
