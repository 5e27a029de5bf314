"""Commands that correct scenes, and judge search results."""

from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scenestore.cli.app import AsJson, Home, app, open_store, say, say_json
from scenestore.errors import InputError, NotFoundError

if TYPE_CHECKING:
    from scenestore.ingest.corrections import Corrections
    from scenestore.scene import Scene

Thing = Annotated[str, typer.Argument(help="Its number, as `show` prints it; its id; or its name, if that is unique.")]

correct = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
app.add_typer(
    correct,
    name="correct",
    help="Correct a photo's scene, or judge a search result.\n\nExample: scenestore correct rename yard.jpg dog fox",
)


def _id(scene: "Scene", given: str) -> str:
    from scenestore.scene import LIKELY

    if (number := given.removeprefix("#")).isdecimal():
        return f"{scene.id}:{number}"
    if given.startswith(f"{scene.id}:"):
        return given
    named = {scene.object_id(at): thing.score for at, thing in enumerate(scene.objects) if thing.name == given.lower()}
    ids = [id for id, score in named.items() if score >= LIKELY] or list(named)
    if not ids:
        raise NotFoundError(f"The photo has no object called {given}. To list them, run: scenestore show PHOTO")
    if len(ids) > 1:
        numbers = ", ".join(id.partition(":")[2] for id in ids)
        raise InputError(f"Several objects are called {given}. Give one of their numbers: {numbers}.")
    return ids[0]


def _make(home: Path | None, photo: str, as_json: bool, make: Callable[["Corrections", "Scene"], str]) -> None:
    with open_store(home) as store:
        scene = store.scene(photo)
        id = make(store.corrections, scene)
        made = next(one for one in store.corrections.of(scene.id) if one["id"] == id)
    say_json(made) if as_json else say(f"{made['text']}. To take it back, run: scenestore correct undo {id}")


@correct.command()
def rename(photo: str, thing: Thing, name: str, as_json: AsJson = False, home: Home = None) -> None:
    """Give an object another name.

    Example: scenestore correct rename yard.jpg dog fox
    """
    _make(home, photo, as_json, lambda change, scene: change.rename(scene.id, _id(scene, thing), name))


@correct.command()
def delete(photo: str, thing: Thing, as_json: AsJson = False, home: Home = None) -> None:
    """Take an object out of a scene, with its relations.

    Example: scenestore correct delete yard.jpg 3
    """
    _make(home, photo, as_json, lambda change, scene: change.delete(scene.id, _id(scene, thing)))


@correct.command()
def add(
    photo: str, name: str, x1: float, y1: float, x2: float, y2: float, as_json: AsJson = False, home: Home = None
) -> None:
    """Add an object. Its box is in 0..1 from the top left of the upright photo.

    Example: scenestore correct add yard.jpg ladder 0.3 0.1 0.6 1
    """
    _make(home, photo, as_json, lambda change, scene: change.add(scene.id, name, (x1, y1, x2, y2)))


@correct.command()
def relate(
    photo: str,
    subject: Thing,
    predicate: str,
    thing: Thing,
    instead_of: Annotated[str | None, typer.Option(help="The predicate that this one replaces.")] = None,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Add a relation, or rename one.

    Example: scenestore correct relate yard.jpg man climbing ladder --instead-of holding
    """

    def make(change: "Corrections", scene: "Scene") -> str:
        if instead_of is None:
            return change.relate(scene.id, _id(scene, subject), predicate, _id(scene, thing))
        return change.rename_relation(scene.id, _id(scene, subject), instead_of, _id(scene, thing), predicate)

    _make(home, photo, as_json, make)


@correct.command()
def unrelate(
    photo: str, subject: Thing, predicate: str, thing: Thing, as_json: AsJson = False, home: Home = None
) -> None:
    """Take a relation out of a scene.

    Example: scenestore correct unrelate yard.jpg man holding ladder
    """

    def make(change: "Corrections", scene: "Scene") -> str:
        return change.unrelate(scene.id, _id(scene, subject), predicate, _id(scene, thing))

    _make(home, photo, as_json, make)


@correct.command()
def confirm(photo: str, search: str, as_json: AsJson = False, home: Home = None) -> None:
    """Say that a photo is a right result for a search.

    Example: scenestore correct confirm yard.jpg "a person on a ladder"
    """
    _make(home, photo, as_json, lambda change, scene: change.judge(scene.id, search, right=True))


@correct.command()
def dismiss(photo: str, search: str, as_json: AsJson = False, home: Home = None) -> None:
    """Say that a photo is a wrong result for a search.

    Example: scenestore correct dismiss yard.jpg "anyone in danger"
    """
    _make(home, photo, as_json, lambda change, scene: change.judge(scene.id, search, right=False))


@correct.command("list")
def list_corrections(photo: str, as_json: AsJson = False, home: Home = None) -> None:
    """List a photo's corrections and verdicts, oldest first.

    Example: scenestore correct list yard.jpg
    """
    with open_store(home) as store:
        made = store.corrections.of(store.scene(photo).id)
    if as_json:
        say_json(made)
    else:
        for one in made:
            say(one["id"], one["text"])


@correct.command()
def undo(correction: str, home: Home = None) -> None:
    """Take back a correction or a verdict, by the id that `correct list` prints.

    Example: scenestore correct undo 3fa85f6457174562
    """
    with open_store(home) as store:
        store.corrections.undo(correction)
    say("Undone.")
