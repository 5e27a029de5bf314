"""The command that runs the web app."""

import os
import sys
import threading
import webbrowser
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scenestore.cli.app import Home, Tiles, app, complain, open_store
from scenestore.cli.archive import run_ingest, run_refresh, summarise
from scenestore.errors import InputError, SceneStoreError

if TYPE_CHECKING:
    from scenestore.ingest.report import IngestReport
    from scenestore.library import SceneStore
    from scenestore.web.app import Activity

POLL_SECONDS = 2
# A dropped handful of photos arrives one at a time, and should be one ingest.
GATHER_SECONDS = 1


@app.command()
def serve(
    folder: Annotated[Path | None, typer.Argument()] = None,
    port: Annotated[int, typer.Option(min=0, max=65535, help="0 takes any free one.")] = 8765,
    host: Annotated[str, typer.Option(help="Any but a loopback address demands a token.")] = "127.0.0.1",
    watch: Annotated[bool, typer.Option("--watch", help="Ingest FOLDER again whenever it changes.")] = False,
    browser: Annotated[bool, typer.Option(help="Open the page.")] = True,
    tiles: Tiles = False,
    home: Home = None,
) -> None:
    """Serve the web app and the HTTP API, and ingest FOLDER meanwhile.

    Example: scenestore serve ~/Pictures --watch
    """
    from scenestore.web.app import Activity
    from scenestore.web.server import serving

    if watch and not folder:
        raise typer.BadParameter("--watch needs a FOLDER.")
    if folder and not folder.expanduser().exists():
        raise InputError(f"{folder} does not exist. Check the path, and that its drive is mounted.")
    activity = Activity(ingesting=bool(folder))
    with (
        open_store(home, tiles=tiles or None) as store,
        serving(store, activity, host, port) as url,
        suppress(KeyboardInterrupt),
    ):
        complain(f"Serving at {url} (Ctrl-C stops it)")
        if "token=" in url:
            complain("That address holds a token made for this run. To keep one, set SCENESTORE_TOKEN.")
        # With no desktop, webbrowser would start a text browser in this terminal.
        if browser and (sys.platform != "linux" or os.environ.keys() & {"DISPLAY", "WAYLAND_DISPLAY"}):
            threading.Thread(target=webbrowser.open, args=[url], daemon=True).start()
        _Work(store, activity).run(folder, watch)


class _Work:
    """What goes on beside the pages. A failure is shown on them, and stops nothing else."""

    def __init__(self, store: "SceneStore", activity: "Activity") -> None:
        self._store, self._activity, self._stopping = store, activity, threading.Event()

    def run(self, folder: Path | None, watch: bool) -> None:
        """Until Ctrl-C, which only this thread hears. So the folder, which takes longest, is ingested here."""
        with ExitStack() as threads:
            threads.enter_context(self._beside(self._take_uploads))
            if folder:
                with self._shown_failure():
                    summarise(run_ingest(self._store, folder, self._show), folder)
                self._activity.ingesting = False
            if folder and watch:
                threads.enter_context(self._beside(self._follow_words))
                self._watch(folder)
            else:
                self._follow_words()

    def _watch(self, folder: Path) -> None:
        def show(report: "IngestReport") -> None:
            self._activity.ingesting = True
            self._show(report)

        while not self._stopping.wait(POLL_SECONDS):
            with self._shown_failure():
                for report in self._store.watch(folder, show):
                    self._activity.ingesting, self._activity.error = False, None
                    if report.added:
                        summarise(report, folder)
            self._activity.ingesting = False

    def _take_uploads(self) -> None:
        # Some may be left from the last run.
        self._activity.uploaded.set()
        while self._activity.uploaded.wait() and not self._stopping.wait(GATHER_SECONDS):
            self._activity.uploaded.clear()
            with self._shown_failure():
                for report in self._store.uploads.ingest(self._go_on):
                    summarise(report, self._store.uploads.folder)

    def _follow_words(self) -> None:
        """Bring the scenes up to date at the start, and whenever the user's words or rules change."""
        language, is_broken = None, False
        while True:
            with self._shown_failure():
                was_broken, is_broken = is_broken, True
                if language is not (latest := self._store.language):
                    is_main = threading.current_thread() is threading.main_thread()
                    run_refresh(self._store) if is_main else self._store.refresh(self._go_on)
                    self._store.warm_up()
                    language = latest
                is_broken = False
                if was_broken:
                    self._activity.error = None
            if self._stopping.wait(POLL_SECONDS):
                return

    def _show(self, report: "IngestReport") -> None:
        self._activity.report = report

    def _go_on(self, *_: object) -> None:
        """As a job's progress, this passes Ctrl-C on to its thread."""
        if self._stopping.is_set():
            raise KeyboardInterrupt

    @contextmanager
    def _beside(self, job: Callable[[], None]) -> Iterator[None]:
        thread = threading.Thread(target=_until_interrupted, args=[job], daemon=True)
        thread.start()
        try:
            yield
        finally:
            self._stopping.set()
            self._activity.uploaded.set()
            thread.join(POLL_SECONDS)
            if thread.is_alive():
                complain("Finishing a step. Ctrl-C again stops at once.")
                thread.join()

    @contextmanager
    def _shown_failure(self) -> Iterator[None]:
        try:
            yield
        except SceneStoreError as error:
            if str(error) != self._activity.error:
                complain(str(error))
            self._activity.error = str(error)


def _until_interrupted(job: Callable[[], None]) -> None:
    with suppress(KeyboardInterrupt):
        job()
