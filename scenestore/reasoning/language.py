"""The vocabulary, the ontology and the rules in force, read again whenever the user's files change."""

import threading
from collections.abc import Sequence
from functools import cached_property

from scenestore.features import Floats
from scenestore.reasoning.concepts import Concepts
from scenestore.reasoning.enrichment import Enricher
from scenestore.reasoning.ontology import Ontology
from scenestore.reasoning.senses import Senses
from scenestore.settings import Settings
from scenestore.store.rules import read_rules, rule_files
from scenestore.vocabulary import DATA, Vocabulary, shipped


class Language:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        own = settings.words or settings.words_file.exists()
        self.vocabulary = Vocabulary([DATA / "vocabulary.txt", settings.words_file]) if own else shipped()
        self.senses = Senses(self.vocabulary, self._vectors)

    @cached_property
    def ontology(self) -> Ontology:
        return Ontology.load(self._settings.ontology, self.vocabulary)

    @cached_property
    def enricher(self) -> Enricher:
        rules = read_rules(self._settings.rules_folder, must_exist=bool(self._settings.rules))
        return Enricher(rules, self.vocabulary, self.ontology, self.senses)

    @cached_property
    def concepts(self) -> Concepts:
        return Concepts(self._settings)

    def _vectors(self, names: Sequence[str]) -> Floats:
        return self.concepts.vectors(names)


class CurrentLanguage:
    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._lock = threading.Lock()
        self._latest: tuple[object, Language] | None = None

    def __call__(self) -> Language:
        settings = self._settings
        paths = filter(None, (settings.words_file, settings.ontology, *rule_files(settings.rules_folder)))
        stamp = [
            (path, status.st_size, status.st_mtime_ns) for path in paths if path.exists() and (status := path.stat())
        ]
        with self._lock:
            if not self._latest or self._latest[0] != stamp:
                self._latest = stamp, Language(settings)
            return self._latest[1]
