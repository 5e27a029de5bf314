"""From a layout to a picture, composed of the archive's own photos."""

from collections.abc import Callable, Collection
from contextlib import suppress
from functools import cached_property, lru_cache
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image, ImageFilter

from scenestore.boxes import boxes_of, insides
from scenestore.encoders.outlines import Outline, Outliner
from scenestore.errors import InputError, NotFoundError
from scenestore.features import Floats
from scenestore.ingest import pictures
from scenestore.painting import pasting
from scenestore.painting.backdrop import HORIZON, backdrops
from scenestore.painting.painting import Painting as Painting
from scenestore.painting.painting import Source
from scenestore.painting.pieces import WITHIN, Piece, Pieces
from scenestore.painting.stock import Stock, kinds_table
from scenestore.reasoning.language import Language
from scenestore.reasoning.search import Searcher
from scenestore.scene import Scene
from scenestore.settings import Settings
from scenestore.store.connection import Graph

if TYPE_CHECKING:
    from scenestore.reasoning.networks.refiner import Refiner

# The picture's longer side, and the least of its shorter one, which holds the label.
SIDE, NARROWEST = 768, 192
# A photo is read at least this large, so that a thing in it has pixels to spare.
SOURCE_SIDE = 1600
# Past this many, the drive is gone, and trying every photo would take minutes.
MOST_UNREAD = 200
# An outline with this merit needs no rival. Each try costs a pass of the model, and a ragged outline this much merit.
CLEAN, TRIES, RAGGED = 0.85, 3, 10.0
# A thing that was not asked for is drawn only from a piece with this merit.
WORTH_ADDING = 2.0
# Nor is it drawn with this share of it behind another thing.
IN_THE_WAY = 0.3
# A background with no asked-for scenery is out of focus by this many pixels, which sets the things off.
DEFOCUS = 0.8
# The network is the default only if it beats plain blending; see docs/figures.md.
REFINE = False
SCENERY_RANK, EXTRA_RANK, ASKED_RANK = range(-2, 1)


class Collage:
    """Threads may share one. It keeps its models, and the outlines that it has found."""

    def __init__(self, graph: Graph, settings: Settings, language: Callable[[], Language], searcher: Searcher) -> None:
        self._graph, self._settings, self._language, self._searcher = graph, settings, language, searcher
        self._outliner = Outliner(settings)
        self._outlines = lru_cache(maxsize=1024)(lambda id, box: list[Outline]())

    def __call__(
        self,
        layout: Scene,
        *,
        seed: int = 0,
        without: Collection[str] = (),
        exclude: Collection[str] = (),
        refine: bool | None = None,
    ) -> Painting:
        """Draw a layout's boxes, with no thing named in ``without`` and from no photo whose id is in ``exclude``.

        Seed 0 takes the best matches, and others vary them. ``refine`` blends by the ``refiner`` network.
        """
        if seed < 0:
            raise InputError(f"The seed must be 0 or more, but got {seed}.")
        stock = Stock(self._graph, self._language(), self._searcher, without, exclude)
        sheet = _Sheet(stock, layout, np.random.default_rng(seed) if seed else None, self._read, self._outline)
        pixels, masks = sheet.compose()
        if REFINE if refine is None else refine:
            pixels = self._refiner.blend(pixels, masks)
        return Painting(pasting.labelled(pixels), layout, sheet.sources(), sheet.missing())

    def _read(self, id: str) -> Image.Image | None:
        try:
            return pictures.original(self._graph, self._settings, id, SOURCE_SIDE)
        except NotFoundError:
            with suppress(OSError), Image.open(pictures.thumbnail_path(self._settings, id)) as kept:
                return kept.convert("RGB")
        return None

    def _outline(self, id: str, photo: Image.Image, box: Floats) -> Outline:
        if not (kept := self._outlines(id, box.tobytes())):
            kept.append(self._outliner(photo, box))
        return kept[0]

    @cached_property
    def _refiner(self) -> "Refiner":
        from scenestore.reasoning.networks.refiner import Refiner

        return Refiner.chosen(self._settings)


class _Sheet:
    """One picture in the making. Things go by their places in the layout, and photos by theirs in the stock."""

    def __init__(
        self,
        stock: Stock,
        layout: Scene,
        chance: np.random.Generator | None,
        read: Callable[[str], Image.Image | None],
        outline: Callable[[str, Image.Image, Floats], Outline],
    ) -> None:
        zoom = SIDE / max(layout.width, layout.height)
        self._size = max(round(layout.width * zoom), NARROWEST), max(round(layout.height * zoom), NARROWEST)
        self._layout = layout.model_copy(update={"width": self._size[0], "height": self._size[1]})
        self._stock, self._chance, self._outline, self._boxes = stock, chance, outline, boxes_of(layout)
        self._read = lru_cache(maxsize=TRIES + 1)(read)
        self._pieces = Pieces(stock, self._layout, [at for at, one in enumerate(layout.objects) if one.box], chance)
        self._is_extra = self._pieces.is_extra
        self._layers: list[pasting.Layer] = []
        # The photo that gave each thing, where the thing went, and the index's rows that are spent.
        self._given: dict[int, int] = {}
        self._drawn: dict[int, Floats] = {}
        self._used: set[int] = set()
        self._background, self._unread = -1, 0

    def compose(self) -> tuple[Floats, list[Floats]]:
        order, wholes = self._pieces.order, self._pieces.wholes
        scenery = [place for place in order if self._is(wholes.get(place, place), "scenery")]
        for place in order:
            if place not in scenery and not self._is_extra(place):
                self._add(place)
        background = self._set_background([place for place in scenery if place not in self._given])
        for place in order:
            if not (place in scenery and self._is_extra(place)):
                self._add(place)
        return pasting.blend(background, self._layers)

    def sources(self) -> tuple[Source, ...]:
        return tuple(
            Source(
                self._stock.photos.ids[photo],
                self._stock.paths[photo],
                tuple(sorted(place for place, giver in self._given.items() if giver == photo)),
                photo == self._background,
            )
            for photo in dict.fromkeys([*self._given.values(), self._background])
        )

    def missing(self) -> tuple[str, ...]:
        left = (place for place in sorted(self._pieces.order) if place not in self._given and not self._is_extra(place))
        return tuple(dict.fromkeys(self._layout.objects[place].name for place in left))

    def _is(self, place: int, kind: str) -> bool:
        return self._stock.is_a(self._layout.objects[place].name, kinds_table()[kind])

    def _photo(self, photo: int) -> Image.Image | None:
        picture = self._read(self._stock.photos.ids[photo])
        if picture is None:
            self._stock.usable[photo], self._unread = False, self._unread + 1
            if self._unread > MOST_UNREAD:
                raise InputError(f"{MOST_UNREAD} photos could not be read. If their drive is not mounted, mount it.")
        return picture

    def _set_background(self, scenery: list[int]) -> Image.Image:
        sources, things = set(self._given.values()), np.array(list(self._drawn.values())).reshape(-1, 4)
        while options := backdrops(self._stock, self._layout, scenery, sources, things, self._chance):
            for backdrop in options:
                if picture := self._photo(backdrop.photo):
                    self._background = backdrop.photo
                    self._given |= dict.fromkeys(backdrop.shows, backdrop.photo)
                    window = tuple(backdrop.window * (picture.size * 2))
                    framed = picture.resize(self._size, Image.Resampling.BICUBIC, window)
                    is_asked = not all(map(self._is_extra, backdrop.shows))
                    return framed if is_asked else framed.filter(ImageFilter.GaussianBlur(DEFOCUS))
        raise InputError(
            "The store has no photo to draw with. Mount the photos' drive, or run: scenestore ingest FOLDER"
        )

    def _add(self, place: int) -> None:
        whole = self._pieces.wholes.get(place, -1)
        if place in self._given or (self._is_extra(place) and (whole >= 0 or self._is_in_the_way(place))):
            return
        if whole in self._given and self._is(place, "inborn") and not self._layout.objects[place].attributes:
            self._given[place] = self._given[whole]
        elif chosen := self._choose(place):
            self._paste(place, *chosen)

    def _is_in_the_way(self, place: int) -> bool:
        """Whether a thing would stick out from behind one that it has nothing to do with."""
        related = {end for one in self._layout.relations if place in (one.subject, one.object) for end in one[:3:2]}
        others = np.array([box for other, box in self._drawn.items() if other not in related]).reshape(-1, 4)
        return bool((insides(self._boxes[[place]], others) > IN_THE_WAY).any())

    def _choose(self, place: int) -> tuple[Piece, Image.Image] | None:
        """The best piece that can be read and cut out cleanly."""
        is_extra, tried = self._is_extra(place), list[tuple[float, Piece, Image.Image]]()
        while not tried and (options := self._pieces.options(place, self._used)):
            for piece in options:
                if is_extra and piece.merit < WORTH_ADDING:
                    return None
                if tried and (len(tried) == TRIES or piece.merit < max(merit for merit, *_ in tried)):
                    break
                if picture := self._photo(piece.photo):
                    flaw = max(CLEAN - self._outline_of(piece, place, picture).merit, 0)
                    if is_extra:
                        return None if flaw else (piece, picture)
                    tried.append((piece.merit - RAGGED * flaw, piece, picture))
        return max(tried, key=lambda one: one[0])[1:] if tried else None

    def _outline_of(self, piece: Piece, place: int, picture: Image.Image) -> Outline:
        return self._outline(
            self._stock.photos.ids[piece.photo], picture, self._stock.objects["box"][piece.rows[place]]
        )

    def _paste(self, place: int, piece: Piece, picture: Image.Image) -> None:
        wholes, boxes = self._pieces.wholes, self._stock.objects["box"]
        rows = {member: row for member, row in piece.rows.items() if member not in self._given}
        # A whole's outline holds its parts, but for what sticks out, such as an umbrella.
        apart = [
            one
            for one, row in rows.items()
            if one == place
            or wholes.get(one) not in rows
            or not (self._is(one, "inborn") or insides(boxes[[row]], boxes[[rows[wholes[one]]]]).item() > WITHIN)
        ]
        outlines = [self._outline_of(piece, member, picture) for member in apart]
        source = _round(boxes[[rows[member] for member in apart]])
        target = _round(self._boxes[[one for one in apart if one == place or not self._is_extra(one)]])
        if (carrier := self._pieces.carriers.get(place, -1)) in self._drawn:
            # What is worn, held or sat on follows its carrier, which seldom fills its box exactly.
            target = pasting.moved(target, self._boxes[carrier], self._drawn[carrier]).clip(0, 1)
        if self._is(place, "spreads"):
            layer = pasting.patch(picture, outlines[0], source, target, self._size)._replace(rank=SCENERY_RANK - 1)
        else:
            target = pasting.fitted(source, picture.size, target, self._size)
            is_scenery = self._is(place, "scenery") and place not in wholes
            layer = pasting.cut_out(picture, outlines, source, target, self._size)._replace(
                rank=SCENERY_RANK if is_scenery else EXTRA_RANK if self._is_extra(place) else ASKED_RANK,
                has_shadow=place not in wholes and not is_scenery and target[3] > HORIZON,
            )
        self._layers.append(layer)
        self._used.update(rows.values())
        for member, row in rows.items():
            self._given[member], self._drawn[member] = piece.photo, pasting.moved(boxes[row], source, target)


def _round(boxes: Floats) -> Floats:
    """The box round some boxes."""
    return np.concatenate([boxes[:, :2].min(axis=0), boxes[:, 2:].max(axis=0)])
