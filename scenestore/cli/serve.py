"""The command that runs the web app."""

import os
import sys
import threading
import time
import webbrowser
from contextlib import suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scenestore.cli.app import Home, Tiles, app, complain, open_store
from scenestore.cli.archive import run_ingest, run_refresh, summarise
from scenestore.errors import InputError, SceneStoreError

if TYPE_CHECKING:
    from scenestore.library import SceneStore
    from scenestore.web.app import Activity

WORDS_POLL_SECONDS = 2


@app.command()
def serve(
    folder: Annotated[Path | None, typer.Argument()] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8765,
    host: Annotated[str, typer.Option(help="There is no login: anyone who reaches it sees every photo.")] = "127.0.0.1",
    browser: Annotated[bool, typer.Option(help="Open the page.")] = True,
    tiles: Tiles = False,
    home: Home = None,
) -> None:
    """Serve the search page and the HTTP API, and ingest FOLDER meanwhile.

    Example: scenestore serve ~/Pictures
    """
    from scenestore.web.app import Activity, start_server

    if folder and not folder.expanduser().exists():
        raise InputError(f"{folder} does not exist. Check the path, and that its drive is mounted.")
    with open_store(home, tiles=tiles or None) as store, suppress(KeyboardInterrupt):
        activity = Activity(ingesting=bool(folder))
        url = start_server(store, activity, host, port)
        complain(f"Serving at {url} (Ctrl-C stops it)")
        # With no desktop, webbrowser would start a text browser in this terminal.
        if browser and (sys.platform != "linux" or os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"}):
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        _work(store, folder, activity)


def _work(store: "SceneStore", folder: Path | None, activity: "Activity") -> None:
    """Ingest the folder, then follow the user's words and rules. A failure does not stop the page."""
    language = None
    while True:
        try:
            if given := folder:
                folder = None
                summarise(run_ingest(store, given, lambda report: setattr(activity, "report", report)), given)
            elif language is not store.language:
                run_refresh(store)
                activity.error = activity.error if language is None else None
                language = store.language
                store.warm_up()
            else:
                time.sleep(WORDS_POLL_SECONDS)
        except SceneStoreError as error:
            if str(error) != activity.error:
                complain(str(error))
            activity.error = str(error)
            time.sleep(WORDS_POLL_SECONDS)
        finally:
            activity.ingesting = False
