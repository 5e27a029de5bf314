"""The command that runs a worker, in a process of its own that it starts again after a death."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated, Any

import typer

from scenestore.cli.app import Home, Tiles, app, complain, open_store, start
from scenestore.errors import SceneStoreError

if TYPE_CHECKING:
    from scenestore.library import Place

# The exit status of a worker that has said why it cannot work: EX_CONFIG of sysexits.h.
CANNOT_WORK = 78
# The pause before a new start doubles while the lives are shorter than the longest pause.
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 0.5, 10


@app.command()
def worker(
    broker: Annotated[str | None, typer.Option(help="Redis's URL. [default: SCENESTORE_BROKER]")] = None,
    mount: Annotated[
        list[str] | None, typer.Option(metavar="THERE=HERE", help="The ingest's folder THERE is HERE on this machine.")
    ] = None,
    name: Annotated[str | None, typer.Option(help="A name of its own in `status`. [default: host and pid]")] = None,
    tiles: Tiles = False,
    home: Home = None,
) -> None:
    """Store the photos that `ingest --broker` hands out, until stopped. Run one for each GPU.

    Example: scenestore worker --broker redis://localhost:6379 --mount /Volumes/photos=/mnt/photos
    """
    from scenestore.ingest.machine import default_name

    settings = {"home": home, "broker": broker, "tiles": tiles or None}
    arguments = settings, dict(map(_mount, mount or ())), name or default_name()
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt):
        began, pause = time.monotonic(), FIRST_PAUSE_SECONDS
        if (status := _live(arguments)) == CANNOT_WORK:
            raise typer.Exit(1)
        # Later on, a store or a broker that cannot be reached is taken to be on its way back.
        while status:
            pause = FIRST_PAUSE_SECONDS if time.monotonic() > began + LONGEST_PAUSE_SECONDS + pause else pause
            complain(f"The worker ended with status {status}. Starting it again.")
            time.sleep(pause)
            began, pause = time.monotonic(), min(2 * pause, LONGEST_PAUSE_SECONDS)
            status = _live(arguments)


def _mount(given: str) -> tuple[str, str]:
    there, _, here = given.partition("=")
    if not (there and here):
        raise typer.BadParameter(f"--mount takes THERE=HERE, but got {given!r}.")
    return there, here


def _live(arguments: tuple[Any, ...]) -> int | None:
    process = multiprocessing.get_context("spawn").Process(target=_work, args=arguments)
    process.start()
    try:
        process.join()
    except KeyboardInterrupt:
        complain("Stopping after the photos in hand. Ctrl-C again stops at once.")
        process.terminate()
        process.join()
        raise
    finally:
        process.kill()
    return process.exitcode


def _work(settings: dict[str, Any], mounts: dict["Place", "Place"], name: str) -> None:
    def follow_parent() -> None:
        if parent := multiprocessing.parent_process():
            parent.join()
            os.kill(os.getpid(), signal.SIGTERM)

    # The terminal's Ctrl-C also reaches the parent, which passes it on as SIGTERM.
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    threading.Thread(target=follow_parent, daemon=True).start()
    start()
    try:
        with suppress(KeyboardInterrupt), open_store(**settings) as store:
            store.work(mounts, name)
            signal.signal(signal.SIGTERM, signal.SIG_IGN)
    except SceneStoreError as error:
        complain(str(error))
        sys.exit(CANNOT_WORK)
