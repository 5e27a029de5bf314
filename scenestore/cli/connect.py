"""The command that lets Neo4j's own tools reach the store."""

import sys
import time
from contextlib import closing, suppress
from typing import Annotated

import typer

from scenestore.cli.app import AsJson, Home, app, complain, open_store, say, say_json

WATCH_SECONDS = 1


@app.command()
def connect(
    write: Annotated[bool, typer.Option("--write", help="Give the login that can change the graph.")] = False,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Print the local engine's address and a read-only login, for Bolt tools, and keep it running until Ctrl-C.

    Example: scenestore connect --json
    """
    from scenestore.store.java import DATABASE
    from scenestore.store.local import LocalEngine
    from scenestore.store.supervisor import READER, WRITER

    def show(**details: str) -> None:
        if as_json:
            say_json(details)
        else:
            for name, value in details.items():
                say(f"{name:<9}{value}")
        sys.stdout.flush()

    with open_store(home) as store:
        if uri := store.settings.neo4j_uri:
            show(uri=uri, user=store.settings.neo4j_user)
            complain("This store is on your own Neo4j. The password is in SCENESTORE_NEO4J_PASSWORD, and can write.")
            return
        user, shown = WRITER if write else READER, None
        with closing(LocalEngine(store.settings)) as engine, suppress(KeyboardInterrupt):
            while True:
                # An engine that had to be started again has another port and other passwords.
                if (address := engine.address()) != shown:
                    show(uri=address.uri, user=user, password=address.passwords[user], database=DATABASE)
                    complain(f"This login {'can write' if write else 'can only read'}. Press Ctrl-C when you are done.")
                    shown = address
                time.sleep(WATCH_SECONDS)
