"""Routes that export a list of results."""

from pathlib import PurePath
from typing import Any, Literal

from flask import Response, abort
from flask_openapi3 import OpenAPI  # type: ignore[attr-defined]
from pydantic import BaseModel, Field

from scenestore.library import MOST_RESULTS, SceneStore
from scenestore.reasoning.evidence import Results
from scenestore.web.api.shapes import Likeness, Listing, Offset, PhotoId, file_of
from scenestore.web.lanes import Lane

TYPES = {".csv": "text/csv", ".jsonl": "application/jsonl", ".zip": "application/zip"}
# The report is one file that also opens from a disk, so its style and pictures are inside it. It has no script.
REPORT_POLICY = "default-src 'none'; img-src data:; style-src 'unsafe-inline'; frame-ancestors 'none'; sandbox"


class Chosen(Listing):
    """The results of a search, or the photos like one."""

    q: str = ""
    like: PhotoId | None = Field(None, description="In place of q: the photos like the one with this id.")
    by: Likeness = "look"
    limit: int = Field(MOST_RESULTS, ge=1, le=MOST_RESULTS)
    offset: Offset = Field(0, description="For q.")
    fold: bool = False


class Export(Chosen):
    format: Literal["csv", "lines", "xmp", "report"] = "csv"


class Destination(BaseModel):
    folder: str = Field(description="A whole path on the server's machine.")
    beside: bool = Field(False, description="Allow a folder that holds the photos themselves.")


class Sidecars(BaseModel):
    written: list[str]
    kept: list[str]


def download(content: str | bytes, name: str) -> Response:
    """``name`` is never the user's text. Spreadsheets need the mark at the start of a CSV file to read it as UTF-8."""
    ending = PurePath(name).suffix
    if isinstance(content, str):
        content = content.encode("utf-8-sig" if ending == ".csv" else "utf-8", errors="replace")
    return Response(content, mimetype=TYPES[ending], headers={"Content-Disposition": f"attachment; filename={name}"})


def add_routes(app: OpenAPI, store: SceneStore, is_private: bool) -> None:
    """Only a private server, whose clients are on its own machine, writes to a folder."""
    exports = Lane("exports", 2)

    def results(chosen: Chosen) -> Results:
        listing = chosen.model_dump(include=set(Listing.model_fields))
        if chosen.like:
            return store.similar(chosen.like, chosen.by, **listing)
        return store.search(chosen.q, offset=chosen.offset, **listing)

    @app.get("/api/export", responses={200: file_of(*TYPES.values(), "text/html")})
    def export(query: Export) -> Response:
        """Results as CSV, scene lines, a zip of XMP sidecars, or a report to print."""
        with exports.turn():
            found = results(query)
            match query.format:
                case "csv":
                    return download(store.exports.csv(found), "results.csv")
                case "lines":
                    return download(store.exports.lines(found), "scenes.jsonl")
                case "xmp":
                    return download(store.exports.zipped_sidecars(found), "sidecars.zip")
                case "report":
                    report = store.exports.report(found, query.q)
                    return Response(report, headers={"Content-Security-Policy": REPORT_POLICY})

    @app.post("/api/export/sidecars", responses={200: Sidecars})
    def sidecars(query: Chosen, body: Destination) -> dict[str, Any]:
        """Write the results' XMP sidecars into a folder. A server that has a token refuses."""
        if not is_private:
            abort(403, "A server that other machines can reach writes to no folder. Download the sidecars as a zip.")
        if not (body.folder.startswith("~/") or PurePath(body.folder).is_absolute()):
            abort(400, "The folder needs its whole path, such as ~/Pictures/sidecars.")
        with exports.turn():
            return store.exports.sidecars(results(query), body.folder, body.beside)

    app.jinja_env.globals["may_write_folders"] = is_private
