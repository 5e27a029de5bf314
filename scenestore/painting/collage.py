"""From a layout to a picture, composed of the archive's own photos."""

from collections.abc import Callable, Collection

from scenestore.painting.painting import Painting as Painting
from scenestore.reasoning.language import Language
from scenestore.reasoning.search import Searcher
from scenestore.scene import Scene
from scenestore.settings import Settings
from scenestore.store.connection import Graph


class Collage:
    def __init__(self, graph: Graph, settings: Settings, language: Callable[[], Language], searcher: Searcher) -> None:
        self._graph, self._settings, self._language, self._searcher = graph, settings, language, searcher

    def __call__(
        self,
        layout: Scene,
        *,
        seed: int = 0,
        without: Collection[str] = (),
        exclude: Collection[str] = (),
        refine: bool | None = None,
    ) -> Painting:
        raise NotImplementedError
