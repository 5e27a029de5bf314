"""What the archive has to draw with, as columns of numbers."""

from collections.abc import Collection, Iterable
from dataclasses import replace
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scenestore.encoders.text import photo_prompt
from scenestore.features import Floats
from scenestore.painting.geometry import defined_as, is_kind, table
from scenestore.reasoning.chances import Places
from scenestore.reasoning.language import Language
from scenestore.reasoning.looks import DEVIATION, USUAL, Looks
from scenestore.reasoning.search import Searcher
from scenestore.reasoning.things import Finder, Things
from scenestore.store import files
from scenestore.store.connection import Graph
from scenestore.vocabulary import data_table, plain, shipped

# Below this chance, a detection is more often something else.
FAINTEST = 0.25
# How many photos' files are looked up at a time.
PAGE = 64


@cache
def kinds_table() -> dict[str, Any]:
    return data_table("collage.toml")


class Stock:
    """It serves one picture. ``usable`` marks the photos that are not known to be out of reach."""

    def __init__(
        self, graph: Graph, language: Language, searcher: Searcher, without: Collection[str], exclude: Collection[str]
    ) -> None:
        archive = searcher.index()
        self._graph, self._vocabulary, self._ontology = graph, language.vocabulary, language.ontology
        self.photos, self.columns, self.objects = archive.photos, archive.columns, archive.columns["objects"]
        self._texts, looks = searcher.texts, Looks(graph, archive.photos, language.vocabulary, searcher.texts)
        self._finder = Finder(archive, language.vocabulary, searcher.kinds, looks)
        is_excluded = np.isin(self.columns["photos"]["id"], [id.encode() for id in exclude])
        # The other frames of an excluded frame's clip are all but the same picture.
        clips = self.columns["photos"]["clip"]
        self.usable = ~is_excluded & ~np.isin(clips, clips[is_excluded & (clips != b"")])
        self.paths: dict[int, str] = {}
        self.things, self.words_of = cache(self._things), cache(self._words_of)
        self.unwanted = np.zeros(len(self.columns.words), bool)
        for name in without:
            places = self.columns.word_places
            self.unwanted[[places[word] for word in self._finder.meanings([self._word(name)]) if word in places]] = True

    def _word(self, name: str) -> str:
        return self._vocabulary.find(name) or plain(name)

    def _things(self, name: str) -> Things:
        """The objects with a box that are of this kind."""
        word = self._word(name)
        things = self._finder.named(self._finder.meanings([word]), [word])
        # A search's chance is that the photo has such a thing anywhere. Here this very box must be one.
        chances = np.minimum(things.chances, self.objects["score"][things.rows])
        has_area = (things.boxes[:, 2:] > things.boxes[:, :2]).all(axis=1)
        return replace(things, chances=chances).where((chances >= FAINTEST) & has_area)

    def relations(self, predicate: str) -> Places:
        """The rows of the relations that have this predicate or a narrower one."""
        word = self._ontology.spelling(predicate) or predicate
        return self.columns.having("relations", [word, *self._ontology.narrower(word)])

    def is_spatial(self, predicate: str) -> bool:
        return defined_as(self._ontology.spelling(predicate) or predicate, self._ontology) in table()["spatial"]

    def look(self, name: str) -> Floats:
        """By how many deviations each photo looks more like a place than usual. Known places need no model."""
        if not len(self.photos.rows):
            return np.zeros(len(self.usable), np.float32)
        word = shipped("depictions").words.get(name)
        cosines = self.photos.similarities(self._texts.photo([photo_prompt((word and word.phrase) or name)]))
        return (cosines[:, 0] - USUAL) / DEVIATION * self.photos.seen

    def is_a(self, name: str, kinds: Iterable[str]) -> bool:
        return is_kind(self._word(name), kinds, self._vocabulary)

    def _words_of(self, *kinds: str) -> NDArray[np.bool_]:
        """For each of the index's words, whether it is of one of these kinds."""
        return np.array([is_kind(word, kinds, self._vocabulary) for word in self.columns.words], bool)

    def parts_of(self, name: str) -> list[str]:
        return [part for whole, parts in kinds_table()["parts"].items() if self.is_a(name, [whole]) for part in parts]

    def shown_in(self, photos: Places) -> Places:
        """The rows of the objects with a box that these photos may show."""
        wanted = np.zeros(len(self.usable), bool)
        wanted[photos] = True
        rows = np.flatnonzero(wanted[self.objects["photo"]])
        return rows[~np.isnan(self.objects["box"][rows, 0])]

    def best(self, photos: Places, merits: Floats, count: int) -> Places:
        """The places of the highest merits whose photos have a file that is not offline."""
        places = np.flatnonzero(self.usable[photos] & np.isfinite(merits))
        order, found = places[np.argsort(-merits[places], kind="stable")], list[int]()
        for start in range(0, len(order), PAGE):
            page = order[start : start + PAGE]
            self._look_up(set(photos[page].tolist()) - self.paths.keys())
            found += page[self.usable[photos[page]]].tolist()
            if len(found) >= count:
                break
        return np.array(found[:count], np.intp)

    def _look_up(self, photos: set[int]) -> None:
        copies = files.copies(self._graph, [self.photos.ids[photo] for photo in photos]) if photos else {}
        for photo in photos:
            online = [row["path"] for row in copies.get(self.photos.ids[photo], []) if not row["offline"]]
            self.paths[photo] = next(filter(None, online), "")
            self.usable[photo] &= bool(self.paths[photo])
