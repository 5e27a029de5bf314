"""Keeps how standing searches were read, so that an ingest loads neither the parser nor the walker. Can be deleted."""

import hashlib
import json
from collections.abc import Callable
from contextlib import suppress
from typing import Any, TypeVar

from pydantic import TypeAdapter

from scenestore.settings import Settings
from scenestore.store.rows import Row
from scenestore.vocabulary import DATA

T = TypeVar("T")


class Notes:
    """They hold for one state of a store's facts, and of the words, the ontology and the networks."""

    def __init__(self, settings: Settings, store: Row) -> None:
        own = filter(None, [settings.words_file, settings.ontology, settings.parser, settings.walker])
        files = [(path, path.stat().st_mtime_ns) for path in [*own, *sorted(DATA.iterdir())] if path.exists()]
        self._stamp = repr([store["uid"], store["facts"], settings.label_model, files])
        self._folder = settings.home / "index" / "readings"
        self._known: dict[object, Any] = {}

    def __call__(self, question: object, kind: type[T], work: Callable[[], T]) -> T:
        """What ``work`` gives, which is of this ``kind``."""
        if question not in self._known:
            path = self._folder / f"{hashlib.sha256(f'{self._stamp}{question!r}'.encode()).hexdigest()[:32]}.json"
            adapter = TypeAdapter(kind)
            try:
                self._known[question] = adapter.validate_python(json.loads(path.read_bytes()))
            # A file that was cut short is no JSON.
            except (OSError, ValueError):
                self._known[question] = work()
                with suppress(OSError):
                    self._folder.mkdir(parents=True, exist_ok=True)
                    # Pydantic's own JSON has no infinity, with which "at least" ends.
                    path.write_text(json.dumps(adapter.dump_python(self._known[question])))
        return self._known[question]
