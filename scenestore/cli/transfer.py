"""Commands that move scenes, or a whole store, in and out."""

import gzip
import sys
from pathlib import Path
from typing import Annotated

import typer

from scenestore.cli.app import AsJson, Home, app, complain, open_store, output_file, say, say_json
from scenestore.cli.progress import progress_bar

BACKUP_ENDINGS = (".scenestore", ".zip")
SCENES = "{found:,} scenes found: {added:,} added, {unchanged:,} unchanged."
BESIDE_SCENES = "{facts:,} facts, {corrections:,} corrections and {files:,} files"


@app.command("import")
def import_scenes(
    file: Path,
    photos: Annotated[Path | None, typer.Option(help="The scenes' photos. [default: FILE's folder]")] = None,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Store what FILE holds: a backup that `export` wrote, scene lines, Visual Genome, GQA or COCO.

    Example: scenestore import instances_val2017.json --photos val2017
    """
    from scenestore.ingest.restore import is_zip

    is_backup = is_zip(file.expanduser())
    if is_backup and photos:
        raise typer.BadParameter("--photos is for scene files. If a backup's photos have moved, ingest them after it.")
    with open_store(home) as store, progress_bar("Importing") as update:
        counts = store.restore(file, update) if is_backup else store.import_scenes(file, photos, update)
    text = f"{SCENES} Also added: {BESIDE_SCENES}." if is_backup else SCENES
    say_json(counts) if as_json else say(text.format(**counts))


@app.command()
def export(file: Path, as_json: AsJson = False, home: Home = None) -> None:
    """Back up the whole store to a FILE that ends in .scenestore or .zip.

    Any other FILE gets the scenes alone, as scene lines. It may end in .gz, or be - for standard output.

    Example: scenestore export photos.scenestore
    """
    from scenestore.training.lines import write_lines

    with open_store(home) as store:
        if file.suffix.lower() in BACKUP_ENDINGS:
            with progress_bar("Exporting") as update:
                counts = store.backup(file, update)
            held = f"{{scenes:,}} scenes, {BESIDE_SCENES}".format(**counts)
            say_json(counts) if as_json else say(f"{held} written to {file} ({counts['bytes'] / 1e6:,.1f} MB).")
            return
        if str(file) == "-":
            write_lines(store.scenes(), sys.stdout)
            return
        opener = gzip.open if file.suffix == ".gz" else open
        with output_file(file) as unfinished, opener(unfinished, "wt", encoding="utf-8") as output:
            count = write_lines(store.scenes(), output)
    if as_json:
        say_json({"scenes": count})
    else:
        say(f"{count:,} scenes written to {file}.")
        complain("These are the scenes alone. To back up the whole store, run: scenestore export FILE.scenestore")
