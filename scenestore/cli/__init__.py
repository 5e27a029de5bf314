"""The ``scenestore`` command: parse, call ``SceneStore``, show."""

import os
import sys

from scenestore.cli import archive, concepts, context, knowledge, parser, prediction, queries, research, serve, walker
from scenestore.cli.app import app, complain
from scenestore.errors import SceneStoreError

__all__ = [
    "app",
    "archive",
    "concepts",
    "context",
    "knowledge",
    "main",
    "parser",
    "prediction",
    "queries",
    "research",
    "serve",
    "walker",
]


def main() -> None:
    try:
        app(prog_name="scenestore")
    except SceneStoreError as error:
        complain(str(error))
        sys.exit(1)
    except OSError as error:
        complain(f"{os.fsdecode(error.filename)}: {error.strerror}." if error.filename else str(error))
        sys.exit(1)
