"""A list of results, for other programs and for paper: CSV, scene lines, XMP sidecars and a report."""

import base64
import csv
import io
import json
import os
import re
import zipfile
from collections.abc import Iterable, Iterator, Sequence
from datetime import date
from pathlib import Path, PurePosixPath
from typing import Any

from PIL import Image

from scenestore.errors import InputError, NotFoundError
from scenestore.ingest import pictures
from scenestore.ingest.streams import batches
from scenestore.ingest.templates import render
from scenestore.ingest.uploads import safe_name
from scenestore.paths import from_text, to_text
from scenestore.reasoning.evidence import Match, Results
from scenestore.scene import LIKELY, Label, Scene, SceneObject
from scenestore.settings import Settings
from scenestore.store import files, reading
from scenestore.store.connection import Graph

# About 200 dots an inch at the size that the report prints.
REPORT_SIDE = 480
# A spreadsheet runs a cell that starts with one of these.
_FORMULA = re.compile(r"\s*[=+\-@]|[\t\r\n]")


def to_csv(columns: Sequence[str], rows: Iterable[Sequence[Any]]) -> str:
    """Lists and maps are written as JSON. Text that a spreadsheet would take for a formula gets a leading ``'``."""

    def cell(value: Any) -> Any:
        if isinstance(value, str):
            return "'" + value if _FORMULA.match(value) else value
        return json.dumps(value, ensure_ascii=False) if isinstance(value, list | dict) else value

    text = io.StringIO()
    csv.writer(text).writerows([cell(value) for value in row] for row in [columns, *rows])
    return text.getvalue()


class Exports:
    """Each call takes what a search returned."""

    def __init__(self, graph: Graph, settings: Settings) -> None:
        self._graph, self._settings = graph, settings

    def csv(self, results: Sequence[Match]) -> str:
        own = ("taken_at", "latitude", "longitude", "place")
        times = ("start", "end", "second") if any(match.moment for match in results) else ()
        rows = (
            [match.path, round(match.score, 4), match.evidence.text, *map(scene.properties().get, own), match.id]
            + [getattr(match.moment, name, None) for name in times]
            for match, scene in self._with_scenes(results)
        )
        return to_csv(["path", "score", "evidence", *own, "id", *times], rows)

    def lines(self, results: Sequence[Match]) -> str:
        """Scene lines, which ``import_scenes`` reads, each with the match's score and evidence."""
        return "".join(
            json.dumps(scene.to_line() | match.model_dump(mode="json", include=_about(match))) + "\n"
            for match, scene in self._with_scenes(results)
        )

    def report(self, results: Results, title: str | None = None) -> str:
        """One HTML file that holds its pictures, to print or to send."""
        found = [(match, scene, self._picture(match.id)) for match, scene in self._with_scenes(results)]
        return render("report.html", title=title or results.reading, results=results, found=found, today=date.today())

    def sidecars(
        self, results: Sequence[Match], folder: str | os.PathLike[str], beside: bool = False
    ) -> dict[str, list[str]]:
        """Write XMP files, laid out as their photos are. Returns those ``written``, and those ``kept`` as they were.

        No file is ever replaced. Without ``beside``, a folder that holds the photos themselves is refused.
        """
        root = Path(os.path.expanduser(folder)).absolute()  # noqa: PTH111 (Path.expanduser raises on an unknown user)
        packets = {root / from_text(name): text for name, text in self._packets(results).items()}
        done: dict[str, list[str]] = {"written": [], "kept": []}
        try:
            if not beside and any(path.with_suffix("").exists() for path in packets):
                raise InputError(
                    f"{to_text(root)} holds these photos. Choose another, or ask for sidecars beside them."
                )
            for path, text in packets.items():
                path.parent.mkdir(parents=True, exist_ok=True)
                done["written" if _create(path, text) else "kept"].append(to_text(path))
        except (OSError, ValueError) as error:
            raise InputError(f"Cannot write to that folder ({error}). Choose another.") from error
        return done

    def zipped_sidecars(self, results: Sequence[Match]) -> bytes:
        data = io.BytesIO()
        with zipfile.ZipFile(data, "w", zipfile.ZIP_DEFLATED) as archive:
            for name, text in self._packets(results).items():
                archive.writestr(name, text)
        return data.getvalue()

    def _packets(self, results: Sequence[Match]) -> dict[str, str]:
        stored, packets = files.stored_files(self._graph, [match.path for match in results]), {}
        # A file has one sidecar, so of a clip's runs only the best is written.
        for match, scene in self._with_scenes(list({match.path: match for match in reversed(results)}.values())[::-1]):
            # An imported scene's path is whatever its file said, so only its last part is trusted.
            relative = stored[match.path]["relative"] if match.path in stored else safe_name(match.path)
            name = "/".join(part for part in PurePosixPath(relative).parts if part not in ("/", "..")) + ".xmp"
            shown: list[SceneObject | Label] = [*scene.objects, *scene.depicts]
            labels = [one.name for one in shown if one.score >= LIKELY]
            keywords = dict.fromkeys([*scene.keywords, *labels])
            text = render("sidecar.xmp", match=match, scene=scene, keywords=keywords)
            # Two archives may each have a file of one name.
            packets[f"{match.id}/{name}" if name in packets else name] = text
        return packets

    def _with_scenes(self, results: Sequence[Match]) -> Iterator[tuple[Match, Scene]]:
        for page in batches(results, reading.PAGE):
            scenes = reading.read_scenes(self._graph, [match.id for match in page])
            yield from ((match, scenes[match.id]) for match in page if match.id in scenes)

    def _picture(self, id: str) -> str | None:
        data = io.BytesIO()
        try:
            with Image.open(pictures.thumbnail(self._graph, self._settings, id)) as picture:
                picture.thumbnail((REPORT_SIDE, REPORT_SIDE))
                picture.save(data, "JPEG")
        except NotFoundError:
            return None
        return base64.b64encode(data.getvalue()).decode()


def _about(match: Match) -> set[str]:
    return {"score", "evidence", "moment"} if match.moment else {"score", "evidence"}


def _create(path: Path, text: str) -> bool:
    try:
        with path.open("x", encoding="utf-8") as file:
            file.write(text)
    except FileExistsError:
        return False
    return True
