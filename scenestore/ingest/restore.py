"""Adds a backup to a store. The whole file is checked first, and nothing that the store has is replaced."""

import filecmp
import json
import logging
import os
import shutil
import tempfile
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from functools import cache
from pathlib import Path

from scenestore.errors import InputError
from scenestore.ingest.backup import GRAPH, LAYOUT, MANIFEST, WORDS, Manifest, knowledge, own_files
from scenestore.paths import from_text, to_text
from scenestore.reasoning.language import Language
from scenestore.settings import Settings
from scenestore.store.connection import Graph
from scenestore.store.loading import Loader
from scenestore.store.parts import NOT_CARRIED, Part, Reference
from scenestore.store.schema import FORMAT, state

ZIP_START = b"PK\x03\x04"
# Ends the name of a file of the backup when the store has another of its name.
SET_ASIDE = ".from-backup"
DAMAGE = (zipfile.BadZipFile, zlib.error, EOFError, KeyError, ValueError, TypeError, RuntimeError)

log = logging.getLogger(__name__)


def is_zip(path: Path) -> bool:
    """By its start, so that a backup that was cut short is still taken for one."""
    if not path.is_file():
        return False
    with path.open("rb") as file:
        return file.read(len(ZIP_START)) == ZIP_START


def restore(
    graph: Graph,
    settings: Settings,
    path: Path,
    take_up_changes: Callable[[], Language],
    progress: Callable[[int, int], None],
) -> dict[str, int]:
    """Each photo is stored whole or not at all, so one that is cut off can be run again."""
    with ExitStack() as stack:
        try:
            archive = stack.enter_context(zipfile.ZipFile(path))
            manifest, files = _check(archive, settings, to_text(path))
        except OSError as error:
            raise InputError(f"Cannot read {to_text(path)}: {error.strerror or error}.") from error
        except DAMAGE as error:
            raise InputError(
                f"{to_text(path)} is damaged or is not a backup, so nothing was imported. "
                "Use another copy; if it holds scene files, unzip it first."
            ) from error
        new_files = sum(_put_file(archive, member, place) for member, place in files.items())
        enricher = take_up_changes().enricher
        loader, done = Loader(graph, enricher), 0
        # Asked at the first photo, when all facts are in.
        counter = cache(lambda: state(graph)["facts"] if knowledge(graph) == manifest.knowledge else None)
        for part in _parts(archive):
            _move_uploads(part, manifest.uploads, to_text(own_files(settings)["uploads"]))
            if photos := part.photos():
                _keep_enrichment(part, manifest.facts, counter())
            loader.add(part)
            done += len(photos)
            progress(done, manifest.scenes)
    enricher.catch_up(graph, lambda enriched, total: progress(done + enriched, done + total))
    added = loader.added
    scenes = {"found": done, "added": added["Image"], "unchanged": done - added["Image"]}
    return scenes | {"facts": added["facts"], "corrections": added["Correction"], "files": new_files}


def _check(archive: zipfile.ZipFile, settings: Settings, name: str) -> tuple[Manifest, dict[zipfile.ZipInfo, Path]]:
    stated = json.loads(archive.read(MANIFEST))
    if stated["layout"] > LAYOUT or stated["format"] > FORMAT:
        raise InputError(f"{name} was written by a later scenestore, so nothing was imported. Upgrade this one.")
    manifest, scenes = Manifest.model_validate(stated), 0
    members = [member for member in archive.infolist() if member.filename not in (MANIFEST, GRAPH)]
    if damaged := archive.testzip():
        raise ValueError(f"{damaged} fails its checksum")
    for part in _parts(archive):
        scenes += len(part.photos())
        if any(NOT_CARRIED.intersection(node.labels) for node in part.nodes):
            raise ValueError("it has a store's own bookkeeping")
    if (scenes, len(members)) != (manifest.scenes, manifest.files):
        raise ValueError("it does not hold what it lists")
    return manifest, {member: _place(member.filename, settings) for member in members}


def _parts(archive: zipfile.ZipFile) -> Iterator[Part]:
    with archive.open(GRAPH) as lines:
        yield from map(Part.model_validate_json, lines)


def _place(name: str, settings: Settings) -> Path:
    first, *rest = name.split("/")
    steps = list(map(from_text, rest))
    is_odd = any(step.anchor or len(step.parts) != 1 or step.name == ".." for step in steps)
    if is_odd or (first == WORDS) == bool(steps):
        raise ValueError(f"{name} leads out of the store")
    return own_files(settings)[first].joinpath(*steps)


def _put_file(archive: zipfile.ZipFile, member: zipfile.ZipInfo, place: Path) -> bool:
    """Whether the store lacked it."""
    place.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=".", dir=place.parent) as folder:
        unfinished = Path(folder, "file")
        with archive.open(member) as source, unfinished.open("wb") as output:
            shutil.copyfileobj(source, output)
        if member.comment.isdigit():
            os.utime(unfinished, ns=(int(member.comment),) * 2)
        free = place
        while free.exists():
            if filecmp.cmp(free, unfinished, shallow=False):
                return False
            free = free.with_name(free.name + SET_ASIDE)
        if free != place:
            log.warning(
                f"The store keeps its own {to_text(place)}. The backup's is beside it, as {to_text(free.name)}."
            )
        unfinished.replace(free)
    return True


def _move_uploads(part: Part, old: str, new: str) -> None:
    def moved(path: str) -> str:
        is_inside = path == old or path.startswith((f"{old}/", f"{old}\\"))
        return new + path.removeprefix(old) if is_inside else path

    files = {place: node.fields for place, node in enumerate(part.nodes) if "File" in node.labels}
    for fields in files.values():
        fields.update(path=moved(fields["path"]), root=moved(fields["root"]))
    for link in part.links:
        if link.type == "COPY_OF" and link.start in files:
            link.fields["key"] = moved(link.fields["key"])
    part.others = [Reference("File", moved(one.key)) if one.label == "File" else one for one in part.others]


def _keep_enrichment(part: Part, then: int, now: int | None) -> None:
    """A scene's stamp ends in its store's count of changes to facts. With the same facts here, it still holds."""
    for node in part.nodes:
        if "Image" in node.labels:
            rules, _, count = node.fields.pop("enriched", "").rpartition(" ")
            if now is not None and count == str(then):
                node.fields["enriched"] = f"{rules} {now}"
