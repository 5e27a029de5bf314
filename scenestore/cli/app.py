"""What all commands share: the application, common options, and printing."""

import json
import logging
import os
import re
import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

if TYPE_CHECKING:
    from scenestore.library import SceneStore

SOME_FILES_FAILED = 3

app = typer.Typer(no_args_is_help=True, add_completion=False, pretty_exceptions_enable=False, rich_markup_mode=None)

Home = Annotated[Path | None, typer.Option(help="The store's folder. [default: SCENESTORE_HOME, or your data folder]")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]
Tiles = Annotated[bool, typer.Option("--tiles", help="Also look at large photos in tiles, for small, distant things.")]


class _Messages(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        complain(printable(record.getMessage()))


@app.callback()
def start(home: Home = None) -> None:
    """Turn photos into scene graphs, and search them with evidence."""
    if home:
        os.environ["SCENESTORE_HOME"] = str(home)
    log = logging.getLogger("scenestore")
    log.handlers = [_Messages()]
    log.setLevel(logging.INFO)


def open_store(home: Path | None, **settings: Any) -> "SceneStore":
    from scenestore.settings import Settings
    from scenestore.store.local import starting

    # The engine takes about as long to start as the library does to import.
    with starting(Settings.load(home=home, **settings)):
        from scenestore.library import SceneStore

        return SceneStore(home, **settings)


@contextmanager
def output_file(path: Path) -> Iterator[Path]:
    """A place to write, which takes the place of ``path`` only when it is whole, and never that of an original."""
    from scenestore.ingest.folders import check_not_original
    from scenestore.paths import check_output, written_whole

    check_not_original(path)
    check_output(path)
    with written_whole(path) as unfinished:
        yield unfinished


def printable(text: str) -> str:
    """Text with its control characters spelled out, so that a file name cannot steer the terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda match: ascii(match[0])[1:-1], text)


def say(*cells: object) -> None:
    print(*(printable(str(cell)) for cell in cells), sep="\t")


def complain(text: str) -> None:
    print("\n".join(map(printable, text.splitlines())), file=sys.stderr, flush=True)


def say_json(value: Any) -> None:
    print(json.dumps(value, indent=1))


def say_json_list(items: Iterable[Any]) -> None:
    """Print a JSON list as its items arrive."""
    opening = "["
    for item in items:
        print(opening, json.dumps(item), sep="\n", end="")
        opening = ","
    print("[]" if opening == "[" else "\n]")
