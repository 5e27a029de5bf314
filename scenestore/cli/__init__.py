"""The ``scenestore`` command: parse, call ``SceneStore``, show."""

import os
import signal
import sys

# Importing a module adds its commands.
from scenestore.cli import (  # noqa: F401
    alerts,
    answers,
    archive,
    captions,
    chooser,
    collage,
    concepts,
    connect,
    context,
    corrections,
    knowledge,
    painter,
    parser,
    prediction,
    queries,
    research,
    serve,
    transfer,
    walker,
    workers,
)
from scenestore.cli.app import app, complain
from scenestore.errors import SceneStoreError

__all__ = ["app", "main"]


def main() -> None:
    # A container is stopped by SIGTERM, which should leave as little undone as Ctrl-C does.
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    try:
        app(prog_name="scenestore")
    except SceneStoreError as error:
        complain(str(error))
        sys.exit(1)
    except OSError as error:
        complain(f"{os.fsdecode(error.filename)}: {error.strerror}." if error.filename else str(error))
        sys.exit(1)
