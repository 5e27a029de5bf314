"""Imports one file: a thread reads and weighs the next batch while the engine writes this one."""

import hashlib
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import cache, partial
from itertools import compress
from pathlib import Path

from threadpoolctl import threadpool_limits

from scenestore.errors import InputError
from scenestore.ingest.knowledge.edges import EdgeMaker, Options, source_name
from scenestore.ingest.knowledge.lines import Failure, Lines
from scenestore.ingest.knowledge.readers import find_layout, rows
from scenestore.paths import to_text
from scenestore.reasoning.language import Language
from scenestore.store.connection import Graph, Run
from scenestore.store.facts import FACTS, Batch, Edge, FactWriter, Weigher
from scenestore.store.sources import sources

# Larger batches cost Neo4j more in garbage collection than they save.
# The local engine holds every page that a transaction touches in its heap.
ROWS_A_BATCH = {"neo4j": 10_000, "local": 5000}
CHARACTERS_A_BATCH = 5_000_000
FAILURES_KEPT = 1000
# Without a pause, the writer would wait 5 ms for the interpreter after each of the engine's answers.
ROWS_BETWEEN_PAUSES = 64


@dataclass
class ImportReport:
    """Counts of rows: ``found`` is the sum of the other four. ``failures`` holds the first 1,000 that failed."""

    path: str
    found: int = 0
    added: int = 0
    unchanged: int = 0
    filtered: int = 0
    failed: int = 0
    failures: list[Failure] = field(default_factory=list)
    # Why the file was refused, or could not be read to its end.
    error: str | None = None


@dataclass
class _Part:
    """The rows up to ``line``. ``lines`` has the line of each edge."""

    line: int = 0
    found: int = 0
    filtered: int = 0
    failures: list[Failure] = field(default_factory=list)
    edges: list[Edge] = field(default_factory=list)
    lines: list[int] = field(default_factory=list)
    error: InputError | None = None


class Import:
    def __init__(self, graph: Graph, lines: Lines, options: Options, language: Language, weigh: Weigher) -> None:
        self._graph, self._lines = graph, lines
        self._layout = find_layout(lines)
        self._weigh = None if options.trust or self._layout.is_table else weigh
        source = _stem(lines.path)
        if self._layout.is_table and not options.name:
            try:
                source_name(source)
            except ValueError as error:
                raise InputError(f"Cannot import {lines.name}: {error}.") from error
        types = (relation for known in sources(graph) for relation in known.relations)
        self._edges = EdgeMaker(options, source, types, language)
        with lines.path.open("rb") as file:
            digest = hashlib.file_digest(file, "sha256")
        digest.update(repr((options, source, lines.limit)).encode())
        self._id = digest.hexdigest()[:32]

    def run(
        self, report: ImportReport, progress: Callable[[int, int], None], on_failure: Callable[[Failure], None]
    ) -> None:
        """Store the file, from where an earlier run of the same import stopped, and count its rows in ``report``."""
        graph, writer = self._graph, FactWriter(self._graph)
        stored = graph.write_in_turn(lambda run: run(FACTS["start_import"], id=self._id))[0]["line"]
        batches = ((part, Batch(part.edges, self._weigh), self._lines.share) for part in self._parts(stored))
        # After each small product, BLAS's idle threads would spin on the core that the engine needs.
        with ThreadPoolExecutor(1) as reader, threadpool_limits(1):
            ready = next(batches, None)
            while ready:
                part, batch, share = ready
                read_on = cache(partial(reader.submit, next, batches, None))
                added = 0
                if part.edges:
                    changed = writer.write(batch, partial(self._advance, stored, part.line, read_on))
                    added, stored = len(set(compress(part.lines, changed.tolist()))), part.line
                _count(report, part, added)
                for failure in part.failures:
                    on_failure(failure)
                progress(report.found, round(report.found / share))
                error, ready = part.error, read_on().result()
        graph.write_in_turn(lambda run: run(FACTS["end_import"], id=self._id))
        if error:
            raise error

    def _advance(self, after: int, line: int, read_on: Callable[[], object], run: Run) -> None:
        run(FACTS["advance_import"], id=self._id, after=after, line=line)
        # Started any sooner, the reader would hold up the writer, and so leave the engine idle.
        read_on()

    def _parts(self, stored: int) -> Iterator[_Part]:
        """Rows up to the line ``stored`` are counted, but not written again."""
        lines, most, part = self._lines, ROWS_A_BATCH[self._graph.engine], _Part()
        full = lines.characters + CHARACTERS_A_BATCH
        try:
            for row in rows(lines, self._layout):
                part.line = row[0]
                part.found += 1
                try:
                    if isinstance(row, Failure):
                        part.failures.append(row)
                    elif not (edges := row[1] and self._edges(row[1])):
                        part.filtered += 1
                    elif part.line > stored:
                        part.edges += edges
                        part.lines += [part.line] * len(edges)
                except ValueError as error:
                    part.failures.append(Failure(part.line, str(error)))
                if not part.found % ROWS_BETWEEN_PAUSES:
                    time.sleep(0)
                if part.found == most or lines.characters >= full:
                    yield part
                    part, full = _Part(), lines.characters + CHARACTERS_A_BATCH
        except InputError as error:
            part.error = error
        yield part


def _count(report: ImportReport, part: _Part, added: int) -> None:
    report.found += part.found
    report.added += added
    report.unchanged += part.found - added - part.filtered - len(part.failures)
    report.filtered += part.filtered
    report.failed += len(part.failures)
    report.failures += part.failures[: FAILURES_KEPT - len(report.failures)]


def _stem(path: Path) -> str:
    return to_text(Path(path.stem).stem if path.suffix.lower() == ".gz" else path.stem)
