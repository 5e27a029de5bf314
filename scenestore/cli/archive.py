"""Commands that put photos into the store, and take them out."""

import itertools
import json
import sys
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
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
Include = Annotated[
    list[str] | None,
    typer.Option(metavar="PATTERN", help="Take only these, as in .gitignore but in any letter case. May repeat."),
]
Exclude = Annotated[list[str] | None, typer.Option(metavar="PATTERN", help="Leave these out. May repeat.")]
Watch = Annotated[bool, typer.Option("--watch", help="Go on, and ingest whatever changes. --json prints a line a run.")]


@contextmanager
def _ingest_bar() -> Iterator[Callable[["IngestReport"], None]]:
    with progress_bar("Ingesting") as update:
        yield lambda report: update(report.done, report.found, report.done - report.added)


def run_ingest(
    store: "SceneStore",
    folder: Path,
    watch: Callable[["IngestReport"], None] = lambda _: None,
    include: Sequence[str] = (),
    exclude: Sequence[str] = (),
) -> "IngestReport":
    with _ingest_bar() as show:

        def progress(report: "IngestReport") -> None:
            show(report)
            watch(report)

        return store.ingest(folder, progress, include, exclude)


def run_refresh(store: "SceneStore") -> int:
    with progress_bar("Refreshing scenes") as update:
        return store.refresh(update)


def summarise(report: "IngestReport", folder: Path) -> None:
    for path, reason in report.failed:
        say(f"failed: {path}: {reason}")
    for reason, count in sorted(report.skipped_reasons.items(), key=lambda item: -item[1]):
        say(f"skipped {count:,}: {reason}")
    say(
        f"{_counted(report.found, 'file')} found in {folder}: {report.added:,} added, {report.unchanged:,} unchanged, "
        f"{report.skipped:,} skipped, {len(report.failed):,} failed."
    )
    _warn(report)


def _warn(report: "IngestReport") -> None:
    for warning in report.warnings:
        complain(warning)


def _counted(count: int, thing: str) -> str:
    return f"{count:,} {thing}{'s' * (count != 1)}"


@app.command()
def ingest(
    folder: Path,
    include: Include = None,
    exclude: Exclude = None,
    watch: Watch = False,
    broker: Broker = None,
    tiles: Tiles = False,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Store the photos of FOLDER, or of a zip or tar file. Run it again to resume, or to add new ones.

    Example: scenestore ingest ~/Pictures --exclude 'screenshots/'
    """
    with open_store(home, broker=broker, tiles=tiles or None) as store:
        if watch:
            with suppress(KeyboardInterrupt):
                _watch(store, folder, include or (), exclude or (), as_json)
            return
        try:
            report = run_ingest(store, folder, include=include or (), exclude=exclude or ())
            run_refresh(store)
        except KeyboardInterrupt:
            complain("Stopped. The photos so far are stored: run the same command to go on.")
            raise
    if as_json:
        say_json(report.to_json())
        _warn(report)
    else:
        summarise(report, folder)
    raise typer.Exit(SOME_FILES_FAILED if report.failed else 0)


def _watch(store: "SceneStore", folder: Path, include: Sequence[str], exclude: Sequence[str], as_json: bool) -> None:
    # Each run has a bar of its own.
    reports = store.watch(folder, lambda report: show(report), include, exclude)
    for turn in itertools.count():
        with _ingest_bar() as show:
            report = next(reports)
        run_refresh(store)
        if as_json:
            print(json.dumps(report.to_json()))
            _warn(report)
        else:
            summarise(report, folder)
        sys.stdout.flush()
        if not turn:
            complain(f"Watching {folder} (Ctrl-C stops it)")


@app.command()
def forget(
    path: str,
    yes: Annotated[bool, typer.Option("--yes", "-y", help="Do not ask.")] = False,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Remove from the store the files at or under PATH, and the photos that no other file holds.

    PATH may also be a photo's id or an imported scene's name. Your files are not touched.

    Example: scenestore forget ~/Pictures/2019
    """
    with open_store(home) as store:
        if not yes:
            complain(f"This removes {_losses(store.forget(path, dry_run=True))} from the store. Your files stay.")
            typer.confirm("Go on? (--yes does not ask)", abort=True, err=True)
        counts = store.forget(path)
    say_json(counts) if as_json else say(f"Forgot {_losses(counts)}.")


def _losses(counts: dict[str, int]) -> str:
    *others, last = (
        _counted(count, things.removesuffix("s")) for things, count in counts.items() if count or things != "failures"
    )
    return f"{', '.join(others)} and {last}"


@app.command()
def refresh(as_json: AsJson = False, home: Home = None) -> None:
    """Bring stored scenes up to date with your words, ontology, rules and knowledge. No photo is read.

    Example: echo scaffold > words.txt; SCENESTORE_WORDS=words.txt scenestore refresh
    """
    with open_store(home) as store:
        count = run_refresh(store)
    say_json({"refreshed": count}) if as_json else say(f"{count:,} scenes refreshed.")
