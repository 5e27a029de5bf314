"""Commands that put facts into the store, and take them out."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from scenestore.cli.app import SOME_FILES_FAILED, AsJson, Home, app, complain, open_store, printable, say, say_json
from scenestore.cli.progress import progress_bar

if TYPE_CHECKING:
    from scenestore.ingest.knowledge.job import ImportReport
    from scenestore.ingest.knowledge.lines import Failure

COUNTS = ("found", "added", "unchanged", "filtered", "failed")

knowledge = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
app.add_typer(
    knowledge,
    name="knowledge",
    help="Import, list and remove common-sense facts.\n\nExample: scenestore knowledge import facts.csv",
)


@contextmanager
def _stages() -> Iterator[Callable[[str, int, int], None]]:
    """A progress bar for each stage in turn."""
    with ExitStack() as shown:
        current: dict[str, Callable[..., None]] = {}

        def progress(stage: str, done: int, total: int) -> None:
            if stage not in current:
                shown.close()
                current.clear()
                # A bar's label is a template with markup.
                label = printable(stage).translate(str.maketrans("{}[]", "()()"))
                current[stage] = shown.enter_context(progress_bar(label))
            current[stage](done, total)

        yield progress


def _tell(path: str, failure: "Failure") -> None:
    # Millions of rows may fail, and Rich would take minutes over them.
    print(printable(f"{path}, line {failure.line}: {failure.reason}."), file=sys.stderr)


@knowledge.command("import")
def import_facts(
    files: Annotated[list[Path] | None, typer.Argument(metavar="[FILE]...", show_default=False)] = None,
    name: Annotated[
        str | None, typer.Option("--as", help="The source to store them under. [default: the row's, or FILE's name]")
    ] = None,
    source: Annotated[list[str] | None, typer.Option(help="Only the rows of this source. May be repeated.")] = None,
    relation: Annotated[list[str] | None, typer.Option(help="Only the rows of this relation. May be repeated.")] = None,
    trust: Annotated[bool, typer.Option("--trust", help="Give every fact the weight 1, as a table's have.")] = False,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Store the facts in FILE: a table of three columns, a KGTK edge file, or ConceptNet's assertions.

    Without FILE, download the published CSKG and store that. Run it again to resume.

    Example: scenestore knowledge import facts.csv --as workshop
    """
    options: dict[str, Any] = {"name": name, "sources": source or (), "relations": relation or (), "trust": trust}
    with open_store(home) as store, _stages() as progress:
        options |= {"progress": progress, "on_failure": _tell}
        try:
            reports = (
                store.knowledge.import_files(files, **options) if files else [store.knowledge.import_cskg(**options)]
            )
        except KeyboardInterrupt:
            complain("Stopped. The facts so far are stored: run the same command to go on.")
            raise
    _summarise(reports, as_json)
    if all(report.error for report in reports):
        raise typer.Exit(1)
    raise typer.Exit(SOME_FILES_FAILED if any(report.failed or report.error for report in reports) else 0)


def _summarise(reports: list["ImportReport"], as_json: bool) -> None:
    for report in reports:
        if report.error:
            complain(report.error)
        if not as_json and (report.found or not report.error):
            say(
                f"{report.path}: {report.found:,} rows found: {report.added:,} added, {report.unchanged:,} unchanged, "
                f"{report.filtered:,} filtered out, {report.failed:,} failed."
            )
    if as_json:
        files = [vars(report) | {"failures": [failure._asdict() for failure in report.failures]} for report in reports]
        say_json({count: sum(getattr(report, count) for report in reports) for count in COUNTS} | {"files": files})


@knowledge.command()
def remove(source: str, as_json: AsJson = False, home: Home = None) -> None:
    """Drop the facts of SOURCE, and what scenes derived from them.

    Example: scenestore knowledge remove workshop
    """
    with open_store(home) as store, _stages() as progress:
        count = store.knowledge.remove(source, progress)
    say_json({"removed": count}) if as_json else say(f"{count:,} facts removed.")


@knowledge.command()
def sources(as_json: AsJson = False, home: Home = None) -> None:
    """List the sources of facts, and how many each has.

    Example: scenestore knowledge sources
    """
    with open_store(home) as store:
        found = store.knowledge.sources()
    if as_json:
        say_json([source._asdict() for source in found])
    else:
        for source in found:
            say(source.name, f"{source.facts:,}")
