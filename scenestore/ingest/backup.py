"""Writes a whole store to one zip file: its graph, and the files that the user keeps in its home."""

import os
import shutil
import tempfile
import zipfile
from collections import Counter
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import IO

from pydantic import BaseModel, ValidationError

from scenestore.errors import InputError, StoreError
from scenestore.paths import check_output, to_text, written_whole
from scenestore.settings import Settings
from scenestore.store import reading
from scenestore.store.connection import Graph
from scenestore.store.rows import Row
from scenestore.store.schema import FORMAT, STORE, state
from scenestore.store.sources import sources
from scenestore.store.unloading import Unloader

MANIFEST, GRAPH, WORDS = "scenestore.json", "graph.jsonl", "words.txt"
# Raise this when the same store would give a file that the last release misreads.
LAYOUT = 1
# The default level takes much longer, for a file that is mostly features and no smaller.
COMPRESSION_LEVEL = 1


class Manifest(BaseModel):
    layout: int
    format: int
    scenes: int
    files: int
    # Where the uploaded photos lay.
    uploads: str
    # The store's count of changes to its facts, and what those were.
    facts: int
    knowledge: str


def own_files(settings: Settings) -> dict[str, Path]:
    """The files and folders that a backup carries, by their names in it."""
    return {WORDS: settings.words_file, "rules": settings.rules_folder, "uploads": settings.home / "uploads"}


def knowledge(graph: Graph) -> str:
    """Equal for stores that have the same facts."""
    return repr((state(graph)["knowledge"], [(source.name, source.facts) for source in sources(graph)]))


def backup(graph: Graph, settings: Settings, path: Path, progress: Callable[[int, int], None]) -> dict[str, int]:
    """The file is whole or absent, and shows the store at one moment."""
    check_output(path)
    if path.exists() and not _is_backup(path):
        raise InputError(f"{to_text(path)} exists and is not a backup, so it is not overwritten. Name a new file.")
    before, files = state(graph), {name: file for name, file in _files(settings) if file != path}
    with written_whole(path) as unfinished:
        with zipfile.ZipFile(unfinished, "w", zipfile.ZIP_DEFLATED, compresslevel=COMPRESSION_LEVEL) as archive:
            with archive.open(GRAPH, "w", force_zip64=True) as output, tempfile.TemporaryFile(dir=path.parent) as later:
                counts = _write_graph(graph, before, output, later, progress)
            for name, file in files.items():
                _write_file(archive, name, file)
            manifest = Manifest(
                layout=LAYOUT,
                format=FORMAT,
                scenes=counts["scenes"],
                files=len(files),
                uploads=to_text(own_files(settings)["uploads"]),
                facts=before["facts"],
                knowledge=knowledge(graph),
            )
            archive.writestr(MANIFEST, manifest.model_dump_json(indent=1))
        # The lock waits for a write that is half done.
        _check_unchanged(before, graph.write_in_turn(lambda run: run(STORE["lock"]))[0])
        with unfinished.open("r+b") as written:
            os.fsync(written.fileno())
    return {**counts, "files": len(files), "bytes": path.stat().st_size}


def _write_graph(
    graph: Graph, before: Row, output: IO[bytes], later: IO[bytes], progress: Callable[[int, int], None]
) -> dict[str, int]:
    total, counts = reading.count_scenes(graph), Counter(scenes=0, facts=0, corrections=0)
    try:
        for part in Unloader(graph).parts():
            _check_unchanged(before, state(graph))
            # An edge that stands alone may end at any node, so it waits until all have been written.
            (output if part.nodes or part.facts else later).write(part.model_dump_json().encode() + b"\n")
            corrections = sum("Correction" in node.labels and not node.photo for node in part.nodes)
            counts.update(scenes=len(part.photos()), facts=len(part.facts), corrections=corrections)
            progress(counts["scenes"], total)
    except ValidationError as error:
        name = error.errors()[0]["input"]
        raise StoreError(f"The graph has a label, type or key that a backup cannot hold: {name!r:.80}.") from error
    except StoreError:
        # A node that was deleted under the reader is an error on Neo4j.
        _check_unchanged(before, state(graph))
        raise
    later.seek(0)
    shutil.copyfileobj(later, output)
    return counts


def _check_unchanged(before: Row, now: Row) -> None:
    if now["changes"] != before["changes"]:
        raise StoreError("The store changed during the backup, so none was written. Run it again when no ingest runs.")


def _files(settings: Settings) -> Iterator[tuple[str, Path]]:
    for name, place in own_files(settings).items():
        for file in filter(Path.is_file, [place, *sorted(place.rglob("*"))]):
            yield to_text(Path(name, file.relative_to(place)).as_posix()), file


def _write_file(archive: zipfile.ZipFile, name: str, file: Path) -> None:
    member = zipfile.ZipInfo.from_file(file, name, strict_timestamps=False)
    # A zip's own times are good to two seconds, and an ingest would take the file for a changed one.
    member.comment = str(file.stat().st_mtime_ns).encode()
    with file.open("rb") as source, archive.open(member, "w") as output:
        shutil.copyfileobj(source, output)


def _is_backup(path: Path) -> bool:
    try:
        with zipfile.ZipFile(path) as archive:
            return MANIFEST in archive.namelist()
    except zipfile.BadZipFile:
        return not path.stat().st_size
