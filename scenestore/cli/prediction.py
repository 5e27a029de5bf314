"""The command that proposes missing facts."""

from typing import Annotated

import typer

from scenestore.cli.app import AsJson, Home, complain, open_store, say, say_json
from scenestore.cli.knowledge import knowledge


@knowledge.command()
def predict(
    words: Annotated[list[str], typer.Argument(metavar="WORD...")],
    limit: Annotated[int, typer.Option(min=1, max=100, help="The most facts of each relation.")] = 1,
    keep: Annotated[bool, typer.Option("--keep", help="Store them, under the source 'predicted'.")] = False,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Print plausible facts that the store lacks about each WORD, with their weights.

    Example: scenestore knowledge predict spaniel "pressure washer" --keep
    """
    with open_store(home) as store:
        facts = store.predict_facts(words, limit, keep)
    if as_json:
        say_json([fact._asdict() for fact in facts])
        return
    for fact in facts:
        say(*fact)
    if not facts:
        complain("No new fact is plausible enough.")
