"""Commands that move scenes, or a whole store, in and out."""

import gzip
import sys
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scenestore.cli.app import (
    AsJson,
    Home,
    app,
    open_store,
    output_file,
    say,
    say_json,
)
from scenestore.cli.progress import progress_bar

if TYPE_CHECKING:
    pass


@app.command("import")
def import_scenes(
    file: Path,
    photos: Annotated[Path | None, typer.Option(help="The scenes' photos. [default: FILE's folder]")] = None,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Store the scenes in FILE: scene lines, Visual Genome, GQA or COCO.

    Example: scenestore import instances_val2017.json --photos val2017
    """
    with open_store(home) as store, progress_bar("Importing") as update:
        counts = store.import_scenes(file, photos, update)
    say_json(counts) if as_json else say(
        "{found:,} scenes found: {added:,} added, {unchanged:,} unchanged.".format(**counts)
    )


@app.command()
def export(file: Path, as_json: AsJson = False, home: Home = None) -> None:
    """Write every scene to FILE as scene lines. FILE may end in .gz, or be - for standard output.

    Example: scenestore export scenes.jsonl
    """
    from scenestore.ingest.walk import PHOTO_ENDINGS
    from scenestore.training.lines import write_lines

    if file.suffix.lower() in PHOTO_ENDINGS and file.exists():
        raise typer.BadParameter(f"{file} is a photo. Name a file such as scenes.jsonl.")
    with open_store(home) as store:
        if str(file) == "-":
            write_lines(store.scenes(), sys.stdout)
            return
        opener = gzip.open if file.suffix == ".gz" else open
        with output_file(file) as unfinished, opener(unfinished, "wt", encoding="utf-8") as output:
            count = write_lines(store.scenes(), output)
    say_json({"scenes": count}) if as_json else say(f"{count:,} scenes written to {file}.")
