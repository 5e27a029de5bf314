"""The models that make scenes, each loaded when it is first needed."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager

from threadpoolctl import threadpool_limits

from scenestore.encoders.text import LabelEncoder, PhotoTextEncoder
from scenestore.ingest import composers
from scenestore.ingest.compose import Composer, recipe
from scenestore.ingest.perceive import Perceiver
from scenestore.reasoning.ontology import Ontology
from scenestore.scene import Scene
from scenestore.settings import Settings
from scenestore.store.writing import Record, Sighting
from scenestore.vocabulary import Vocabulary

# Starting other processes takes about as long as composing this many scenes.
FEW_SCENES = 256


class Models:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._perceiver: Perceiver | None = None
        self._composer: Composer | None = None
        self._words: tuple[Vocabulary, Ontology] | None = None
        self.recipe = ""
        self._composed, self._processes = 0, composers.affordable()

    def use(self, vocabulary: Vocabulary, ontology: Ontology) -> None:
        """Compose with these words from here on."""
        with self._lock:
            if (wanted := recipe(self._settings, vocabulary)) != self.recipe:
                self._words, self._composer, self.recipe = (vocabulary, ontology), None, wanted

    @property
    def perceiver(self) -> Perceiver:
        with self._lock:
            if not self._perceiver:
                # All exports come before any model is loaded, so that their memory does not add up.
                for encoder in (PhotoTextEncoder, LabelEncoder):
                    encoder(self._settings).tower.exported(self._settings.cache)
                self._perceiver = Perceiver(self._settings)
            return self._perceiver

    @property
    def composer(self) -> Composer:
        with self._lock:
            assert self._words, "call use() first"
            self._composer = self._composer or Composer(self._settings, *self._words)
            return self._composer

    def compose(self, pairs: Sequence[tuple[Scene, Sighting]]) -> list[Record]:
        """Each scene with what its features show. A long job's batches are shared among the machine's cores."""
        self._composed += len(pairs)
        if self._composed > FEW_SCENES and len(pairs) > composers.SCENES_A_TASK and self._processes > 1:
            return composers.compose_apart(self._settings, self._processes, pairs)
        return [self.composer(*pair) for pair in pairs]

    @contextmanager
    def single_threaded(self) -> Iterator[None]:
        """Keep the small networks to one thread each: their idle threads would spin on cores that the lanes need."""
        import torch

        threads = torch.get_num_threads()
        torch.set_num_threads(1)
        try:
            with threadpool_limits(1):
                yield
        finally:
            torch.set_num_threads(threads)
