"""``SceneStore.knowledge``: imports, lists and removes the facts that scenes are enriched with."""

import os
from collections.abc import Callable, Iterable, Sequence
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from scenestore.errors import InputError
from scenestore.ingest.knowledge.edges import Options
from scenestore.ingest.knowledge.job import Import, ImportReport
from scenestore.ingest.knowledge.lines import Failure, Lines
from scenestore.paths import to_text
from scenestore.reasoning.language import Language
from scenestore.settings import Settings
from scenestore.store.connection import Graph
from scenestore.store.knowledge import OWN_SOURCES
from scenestore.store.sources import Source, drop_unused_concepts, remove_source, sources

Place = str | os.PathLike[str]
# Told a stage's name, how much of it is done, and its total.
Progress = Callable[[str, int, int], None]
OnFailure = Callable[[str, Failure], None]


def _ignore(*_: object) -> None:
    pass


class Knowledge:
    """``after_change`` brings stored scenes up to date. It is given a callable to tell its progress to."""

    def __init__(
        self,
        graph: Graph,
        settings: Settings,
        language: Callable[[], Language],
        after_change: Callable[[Callable[[int, int], None]], object] = _ignore,
    ) -> None:
        self._graph, self._settings, self._language, self._after_change = graph, settings, language, after_change

    def import_files(
        self,
        files: Iterable[Place],
        *,
        name: str | None = None,
        sources: Iterable[str] = (),
        relations: Iterable[str] = (),
        trust: bool = False,
        progress: Progress = _ignore,
        on_failure: OnFailure = _ignore,
    ) -> list[ImportReport]:
        """Store the facts of KGTK edge files, ConceptNet's assertions or tables, then enrich the stored scenes.

        ``name`` is the source to store them under. ``sources`` and ``relations`` choose rows. With ``trust`` they
        are not weighed. ``on_failure`` hears of every bad row. A file that is refused has the cause in its report's
        ``error``, and the others go on.
        """
        options = Options(name, _texts(sources), _texts(relations), trust)
        self._check_rules()
        reports = []
        for path in (Path(file).expanduser() for file in files):
            report = ImportReport(to_text(path))
            reports.append(report)
            try:
                lines = Lines(path, self._settings.max_line_characters)
                job = Import(self._graph, lines, options, self._language(), self._weigh)
                job.run(report, partial(progress, f"Importing {to_text(path.name)}"), partial(on_failure, report.path))
            except InputError as error:
                report.error = str(error)
        if any(report.found for report in reports):
            self._after_change(partial(progress, "Enriching scenes"))
        return reports

    def import_file(self, file: Place, **options: Any) -> ImportReport:
        """``import_files`` for one file, whose refusal is raised."""
        (report,) = self.import_files([file], **options)
        if report.error:
            raise InputError(report.error)
        return report

    def import_cskg(self, *, progress: Progress = _ignore, **options: Any) -> ImportReport:
        """``import_file`` for the published CSKG, which is downloaded unless it is in the cache folder."""
        from scenestore.ingest.knowledge.download import download_cskg

        file = download_cskg(self._settings, partial(progress, "Downloading CSKG"))
        return self.import_file(file, progress=progress, **options)

    def sources(self) -> list[Source]:
        """Each source's name, count of facts, and relations."""
        return sources(self._graph)

    def remove(self, source: str, progress: Progress = _ignore) -> int:
        """Drop a source's facts and what scenes derived from them, and return how many facts that was."""
        if source in OWN_SOURCES:
            raise InputError(f"The source {source} is scenestore's own, and cannot be removed.")
        counts = {known.name: known.facts for known in self.sources()}
        if source not in counts:
            raise InputError(f"The store has no source {source}. Its sources are: {', '.join(counts)}.")
        self._check_rules()
        in_scenes = remove_source(self._graph, source, lambda done: progress("Removing", done, counts[source]))
        self._after_change(partial(progress, "Enriching scenes"))
        drop_unused_concepts(self._graph, in_scenes)
        return counts[source]

    def _check_rules(self) -> None:
        """With a broken rule, the scenes could not follow the change."""
        self._language().enricher.check(self._graph)

    def _weigh(self, heads: Sequence[str], relations: Sequence[str], tails: Sequence[str]) -> NDArray[np.float32]:
        return self._language().concepts.weigh(heads, relations, tails)


def _texts(given: Iterable[str]) -> tuple[str, ...]:
    return (given,) if isinstance(given, str) else tuple(given)
