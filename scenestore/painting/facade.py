"""``store.painter``: layouts and pictures from graphs, and photos that are arranged like them."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import cached_property, lru_cache
from itertools import compress, count
from typing import Any

from scenestore.errors import InputError
from scenestore.ingest import imports
from scenestore.painting.additions import Additions
from scenestore.painting.arranger import WHOLE_WIDTH, Arranger
from scenestore.painting.collage import Collage
from scenestore.painting.geometry import is_kind
from scenestore.painting.layout import HEIGHT, WIDTH, Layout
from scenestore.painting.network import Network
from scenestore.painting.painting import Painting
from scenestore.painting.wording import Wording
from scenestore.reasoning.evidence import Results
from scenestore.reasoning.language import Language
from scenestore.reasoning.search import Page, Searcher
from scenestore.scene import LIKELY, Scene
from scenestore.scores import ARRANGED_ALIKE
from scenestore.settings import Settings
from scenestore.store.connection import Graph

Request = str | Mapping[str, Any] | Scene
# A graph of up to this many things is drawn as a close-up, as a text always is.
FEW = 4


@dataclass(frozen=True)
class Drawing:
    layout: Layout
    painting: Painting

    def save(self, path: str | os.PathLike[str]) -> None:
        """Write the picture, marked as generated, in the format that the name ends in."""
        self.painting.save(path)

    def to_json(self) -> dict[str, Any]:
        return self.layout.to_json() | self.painting.to_json()

    def _repr_png_(self) -> bytes:
        return self.painting.to_bytes()


class Painter:
    """A request is a text, a scene line, or a ``Scene`` such as ``store.scene(photo)``. Threads may share one."""

    def __init__(
        self,
        graph: Graph,
        settings: Settings,
        language: Callable[[], Language],
        searcher: Searcher,
        check_text: Callable[[str, str, str], str],
        page: Callable[[int, float, bool], Page],
    ) -> None:
        self._graph, self._settings, self._language, self._searcher = graph, settings, language, searcher
        self._check_text, self._page = check_text, page
        self._arranger = lru_cache(maxsize=1)(lambda words: Arranger(self._network, words))
        self._additions = lru_cache(maxsize=1)(
            lambda words: Additions(graph, words.vocabulary, settings.context, self._network.usual)
        )

    def layout(self, request: Request, *, enrich: bool = True, seed: int = 0, keep_boxes: bool = True) -> Layout:
        """A box for everything. ``enrich`` adds what such a scene usually has; another ``seed`` gives a variation."""
        if seed < 0:
            raise InputError(f"The seed must be 0 or more, but got {seed}.")
        language, most = self._language(), self._settings.max_objects
        span: tuple[float, float] | None
        if isinstance(request, str):
            text = self._check_text(request, "text", "what to draw, such as: a dog on a bench")
            wording = Wording(self._searcher.parse(text), language.vocabulary, most)
            layout, span = wording.layout, wording.span
        else:
            layout = self._given(request, keep_boxes)
            span = WHOLE_WIDTH if len(layout.scene.objects) <= FEW else None
        if enrich:
            layout = self._additions(language)(layout, seed, most)
        return replace(layout, scene=self.arranger(layout.scene, seed, span))

    def draw(
        self,
        request: Request,
        *,
        enrich: bool = True,
        seed: int = 0,
        keep_boxes: bool = True,
        refine: bool | None = None,
    ) -> Drawing:
        """A picture made of the archive's photos; a stored photo is drawn from the others.

        ``refine`` says whether the ``refiner`` network blends it, where that is not left to the default.
        """
        layout = self.layout(request, enrich=enrich, seed=seed, keep_boxes=keep_boxes)
        vocabulary, names = self._language().vocabulary, [thing.name for thing in layout.scene.objects]
        # "A dog and no other animal" must not rule out the photos of dogs.
        without = [kind for kind in layout.without if not any(is_kind(name, [kind], vocabulary) for name in names)]
        exclude = [layout.photo] if layout.photo else []
        return Drawing(layout, self.collage(layout.scene, seed=seed, without=without, exclude=exclude, refine=refine))

    def search(
        self, request: Request | Layout, limit: int = 50, min_score: float = ARRANGED_ALIKE, fold: bool = True
    ) -> Results:
        """Other photos whose things stand where the layout has them. Added things do not count."""
        page = self._page(limit, min_score, fold)
        layout = request if isinstance(request, Layout) else self.layout(request, enrich=False)
        return self._searcher.arranged(layout.scene, page, f"photos arranged like {layout.reading}", layout.photo)

    @property
    def arranger(self) -> Arranger:
        """What finds the boxes, for those who measure it."""
        return self._arranger(self._language())

    @cached_property
    def collage(self) -> Collage:
        """What makes the pixels of a layout."""
        return Collage(self._graph, self._settings, self._language, self._searcher)

    @cached_property
    def _network(self) -> Network:
        return Network(self._settings)

    def _given(self, request: Mapping[str, Any] | Scene, keep_boxes: bool) -> Layout:
        """The likely part of a scene, in the store's spellings, without the things that enrichment added."""
        line = request.to_line() if isinstance(request, Scene) else request
        if not isinstance(line, Mapping) or not line.get("objects"):
            raise InputError('A scene to draw needs objects, such as {"objects": [{"name": "dog"}]}.')
        line = {"width": WIDTH, "height": HEIGHT, **line, "image": line.get("image") or "the given scene"}
        scene = imports.sketch(line, self._language(), self._settings.max_objects)
        imports.check_scenes([scene], self._settings.max_objects)
        pairs = zip(scene.objects, line["objects"], strict=False)
        is_kept = [thing.score >= LIKELY and written.get("origin") != "inferred" for thing, written in pairs]
        kept = {old: new for new, old in enumerate(compress(count(), is_kept))}
        if not kept:
            raise InputError(f"Nothing in {scene.path} has a score of {LIKELY} or more. Choose another scene.")
        objects = [
            thing.model_copy(
                update={
                    "box": thing.box if keep_boxes else None,
                    "attributes": tuple(label for label in thing.attributes if label.score >= LIKELY),
                }
            )
            for thing in map(scene.objects.__getitem__, kept)
        ]
        relations = [
            one._replace(subject=kept[one.subject], object=kept[one.object])
            for one in scene.relations
            if one.score >= LIKELY and one.subject in kept and one.object in kept
        ]
        depicts = [label for label in scene.depicts if label.score >= LIKELY]
        likely = Scene(width=scene.width, height=scene.height, objects=objects, relations=relations, depicts=depicts)
        return Layout(likely, scene.path, photo=scene.id or None)
