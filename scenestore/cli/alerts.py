"""The commands of alerts."""

import json
import sys
from contextlib import suppress
from typing import TYPE_CHECKING, Annotated

import typer

from scenestore.cli.app import AsJson, Home, app, complain, open_store, say, say_json
from scenestore.scores import LIKELY

if TYPE_CHECKING:
    from scenestore.alerts.shapes import Event

alert = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
app.add_typer(
    alert,
    name="alert",
    help='Check a search against each new photo and clip.\n\nExample: scenestore alert add "is anyone in danger?"',
)


def _one_line(text: str) -> str:
    return " ".join(text.split())


def _say_event(event: "Event") -> None:
    place = f"{event.path} {event.moment}" if event.moment else event.path
    say(event.made_at[:19] + "Z", _one_line(event.alert), f"{event.score:.2f}", place, event.evidence)


@alert.command()
def add(
    text: str,
    name: Annotated[str | None, typer.Option(help="What its events are called. [default: TEXT]")] = None,
    cypher: Annotated[bool, typer.Option("--cypher", help="TEXT is Cypher, which gets the ids in $images.")] = False,
    min_score: Annotated[float, typer.Option(min=0, max=1)] = LIKELY,
    lasting: Annotated[
        float, typer.Option(min=0, metavar="SECONDS", help="Fire only on video that matches for this long.")
    ] = 0,
    old: Annotated[bool, typer.Option("--old", help="Also check the photos that are stored already.")] = False,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Make a search text, or read-only Cypher, a standing query. This is no life-safety system: it misses things.

    Example: scenestore alert add "a person without a helmet" --name helmets
    """
    with open_store(home) as store:
        added = store.alerts.add(text, name, cypher=cypher, min_score=min_score, lasting=lasting, old=old)
        if old:
            complain("Checking the stored photos. After Ctrl-C, `alert events` goes on with them.")
            store.alerts.check()
            added = next((one for one in store.alerts.all() if one.id == added.id), added)
    if as_json:
        say_json(added.model_dump())
        return
    say(f"The alert {added.id} is read as: {added.reading}")
    if old:
        say(f"Events so far: {added.events:,}. To list them, run: scenestore alert events")


@alert.command("list")
def list_alerts(as_json: AsJson = False, home: Home = None) -> None:
    """List the alerts, with their numbers of events and any errors.

    Example: scenestore alert list
    """
    with open_store(home) as store:
        alerts, failure = store.alerts.all(), store.alerts.webhook_failure()
    if as_json:
        say_json([one.model_dump() for one in alerts])
    for one in () if as_json else alerts:
        notes = [
            f"{one.events:,} event{'s' * (one.events != 1)}",
            one.min_score != LIKELY and f"from score {one.min_score:g}",
            one.lasting and f"lasting {one.lasting:g} s",
            one.checking_old and "old photos left to check",
            failure and one.undelivered and f"{one.undelivered:,} undelivered",
            one.error and f"STOPPED: {_one_line(one.error)}",
        ]
        say(one.id, _one_line(one.name), ", ".join(note for note in notes if isinstance(note, str)))
    if failure:
        complain(failure)
    if not alerts and not as_json:
        complain('There are no alerts. To add one, run: scenestore alert add "a dog"')


@alert.command()
def remove(
    which: Annotated[str, typer.Argument(metavar="ALERT", help="Its id or its name.")], home: Home = None
) -> None:
    """Remove an alert and its events.

    Example: scenestore alert remove helmets
    """
    with open_store(home) as store:
        store.alerts.remove(which)
    say("Removed.")


@alert.command()
def events(
    which: Annotated[str | None, typer.Argument(metavar="[ALERT]", help="The id or name of one alert.")] = None,
    limit: Annotated[int | None, typer.Option(min=1, help="Only the latest. [default: all]")] = None,
    follow: Annotated[
        bool, typer.Option("--follow", help="Go on printing new ones; --json prints one a line.")
    ] = False,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Catch up on any photos that are unchecked, and list the events, oldest first.

    Example: scenestore alert events --json
    """
    with open_store(home) as store:
        store.alerts.check()
        if follow:
            with suppress(KeyboardInterrupt):
                for event in store.alerts.follow(which, limit):
                    print(json.dumps(event.model_dump(mode="json"))) if as_json else _say_event(event)
                    sys.stdout.flush()
            return
        found = store.alerts.events(which, limit=limit)[::-1]
    if as_json:
        say_json([event.model_dump(mode="json") for event in found])
    else:
        for event in found:
            _say_event(event)
