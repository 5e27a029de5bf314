"""Commands that put photos into the store, and take them out."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scenestore.cli.app import (
    SOME_FILES_FAILED,
    AsJson,
    Home,
    Tiles,
    app,
    complain,
    open_store,
    say,
    say_json,
)
from scenestore.cli.progress import progress_bar

if TYPE_CHECKING:
    from scenestore.ingest.report import IngestReport
    from scenestore.library import SceneStore

Broker = Annotated[
    str | None,
    typer.Option(metavar="URL", help="Leave the work to this broker's workers. [default: SCENESTORE_BROKER]"),
]


def run_ingest(
    store: "SceneStore", folder: Path, watch: Callable[["IngestReport"], None] = lambda _: None
) -> "IngestReport":
    with progress_bar("Ingesting") as update:

        def progress(report: "IngestReport") -> None:
            update(report.done, report.found, report.done - report.added)
            watch(report)

        return store.ingest(folder, progress)


def run_refresh(store: "SceneStore") -> int:
    with progress_bar("Refreshing scenes") as update:
        return store.refresh(update)


def summarise(report: "IngestReport", folder: Path) -> None:
    for path, reason in report.failed:
        say(f"failed: {path}: {reason}")
    say(
        f"{report.found:,} photos found: {report.added:,} added, {report.unchanged:,} unchanged, "
        f"{len(report.failed):,} failed. {report.skipped:,} other items skipped."
    )
    if report.offline:
        complain(
            f"{report.offline:,} stored files are missing from {folder}, and are marked offline. "
            "Their scenes are kept. If a drive is not mounted, mount it and ingest again."
        )


@app.command()
def ingest(
    folder: Path, broker: Broker = None, tiles: Tiles = False, as_json: AsJson = False, home: Home = None
) -> None:
    """Store the photos under FOLDER. Run it again to resume, or to add new ones.

    Example: scenestore ingest ~/Pictures
    """
    with open_store(home, broker=broker, tiles=tiles or None) as store:
        try:
            report = run_ingest(store, folder)
            run_refresh(store)
        except KeyboardInterrupt:
            complain("Stopped. The photos so far are stored: run the same command to go on.")
            raise
    if as_json:
        say_json(vars(report) | {"failed": [failure._asdict() for failure in report.failed]})
    else:
        summarise(report, folder)
    raise typer.Exit(SOME_FILES_FAILED if report.failed else 0)


@app.command()
def refresh(as_json: AsJson = False, home: Home = None) -> None:
    """Bring stored scenes up to date with your words, ontology, rules and knowledge. No photo is read.

    Example: echo scaffold > words.txt; SCENESTORE_WORDS=words.txt scenestore refresh
    """
    with open_store(home) as store:
        count = run_refresh(store)
    say_json({"refreshed": count}) if as_json else say(f"{count:,} scenes refreshed.")
