"""Commands that read the store."""

import json
from pathlib import Path
from typing import Annotated, Any

import typer

from scenestore.cli.app import AsJson, Home, app, complain, open_store, output_file, say, say_json, say_json_list
from scenestore.scene import LIKELY, Scene

MinScore = Annotated[float, typer.Option(min=0, max=1, help="Leave out what scores less.")]


@app.command()
def search(
    words: Annotated[list[str], typer.Argument(metavar="TEXT")],
    limit: int = 20,
    min_score: MinScore = LIKELY,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """List the photos that match TEXT, best first, each with its reason.

    Example: scenestore search "a person riding a horse"
    """
    with open_store(home) as store:
        results = store.search(" ".join(words), limit, min_score)
        if as_json:
            say_json(results.to_json())
            return
        complain(f"Read as: {results.reading}")
        for match in results:
            say(f"{match.score:.2f}", match.path, match.evidence)
        if not results:
            empty = "The store is empty. Run: scenestore ingest FOLDER"
            complain(f"No photo scores {min_score} or more. --min-score 0 lists the nearest." if len(store) else empty)


@app.command()
def show(
    photo: str,
    output: Annotated[Path | None, typer.Option("--output", "-o", help="Draw the scene into this new picture.")] = None,
    min_score: MinScore = LIKELY,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Print the scene of PHOTO: its path, file name or id. --json prints all of it, whatever the scores.

    Example: scenestore show beach.jpg --output drawn.png
    """
    if output and output.suffix.lower() not in (".png", ".jpg", ".jpeg", ".webp"):
        raise typer.BadParameter("--output must end in .png, .jpg or .webp.")
    if output and output.exists():
        raise typer.BadParameter(f"{output} exists, and a picture is never overwritten. Name a new file.")
    with open_store(home) as store:
        scene = store.scene(photo)
        if output:
            with output_file(output) as unfinished:
                store.draw(scene, min_score).save(unfinished)
        say_json(store.line(scene)) if as_json else _describe(scene, min_score)


def _describe(scene: Scene, min_score: float) -> None:
    def listed(labels: Any) -> str:
        return ", ".join(f"{label.name} {label.score:.2f}" for label in labels if label.score >= min_score)

    say(scene.path, f"{scene.width} x {scene.height}", *filter(None, [scene.taken_at, listed(scene.depicts)]))
    names = [f"{thing.name} #{index}" for index, thing in enumerate(scene.objects)]
    for name, thing in zip(names, scene.objects, strict=True):
        if thing.score >= min_score:
            say(f"{thing.score:.2f}", name, [round(edge, 2) for edge in thing.box or ()], listed(thing.attributes))
    for relation in scene.relations:
        if relation.score >= min_score:
            say(f"{relation.score:.2f}", f"{names[relation.subject]} {relation.predicate} {names[relation.object]}")


@app.command()
def cypher(
    query: str,
    param: Annotated[
        list[str] | None, typer.Option(help="NAME=VALUE; the value is JSON if it can be, else text.")
    ] = None,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Run a read-only Cypher query, and print its rows.

    Example: scenestore cypher 'MATCH (o:Object {name: $name}) RETURN count(o)' --param name=dog
    """
    parameters = dict(map(_parameter, param or ()))
    with open_store(home) as store, store.cypher(query, **parameters) as rows:
        if as_json:
            say_json_list(rows)
            return
        say(*rows.columns)
        for row in rows:
            say(*(value if isinstance(value, str) else json.dumps(value, ensure_ascii=False) for value in row.values()))


def _parameter(given: str) -> tuple[str, Any]:
    name, equals, value = given.partition("=")
    if not (name and equals):
        raise typer.BadParameter(f"--param takes NAME=VALUE, but got {given!r}.")
    try:
        return name, json.loads(value, parse_constant=str)
    except ValueError:
        return name, value


@app.command()
def status(as_json: AsJson = False, home: Home = None) -> None:
    """Say where the store is, what it holds, and which models and words it uses.

    Example: scenestore status --json
    """
    with open_store(home) as store:
        facts = store.status()
    if as_json:
        say_json(facts)
        return
    for name, value in facts.items():
        for item in value if isinstance(value, list) else [value]:
            say(f"{name.replace('_', ' '):<19}{item}")
