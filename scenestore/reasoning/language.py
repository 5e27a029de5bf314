"""The vocabulary and the ontology in force, read again whenever the user's files change."""

import threading
from functools import cached_property

from scenestore.reasoning.ontology import Ontology
from scenestore.settings import Settings
from scenestore.vocabulary import DATA, Vocabulary, shipped


class Language:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        own = settings.words or settings.words_file.exists()
        self.vocabulary = Vocabulary([DATA / "vocabulary.txt", settings.words_file]) if own else shipped()

    @cached_property
    def ontology(self) -> Ontology:
        return Ontology.load(self._settings.ontology, self.vocabulary)


class CurrentLanguage:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._latest: tuple[object, Language] | None = None

    def __call__(self) -> Language:
        paths = filter(None, (self._settings.words_file, self._settings.ontology))
        stamp = [(status.st_size, status.st_mtime_ns) for path in paths if path.exists() and (status := path.stat())]
        with self._lock:
            if not self._latest or self._latest[0] != stamp:
                self._latest = stamp, Language(self._settings)
            return self._latest[1]
