"""Commands that read the store."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any, Literal

import typer

from scenestore.cli.app import (
    AsJson,
    Home,
    app,
    complain,
    open_store,
    output_file,
    printable,
    say,
    say_json,
    say_json_list,
)
from scenestore.errors import InputError
from scenestore.scores import LIKELY

if TYPE_CHECKING:
    from scenestore.reasoning.evidence import Results
    from scenestore.scene import Scene

LISTED_FAILURES = 10

MinScore = Annotated[float, typer.Option(min=0, max=1, help="Leave out what scores less.")]
Fold = Annotated[bool, typer.Option(help="List near copies as one result.")]


@app.command()
def search(
    words: Annotated[list[str] | None, typer.Argument(metavar="TEXT")] = None,
    graph: Annotated[Path | None, typer.Option(help="Search for the scene line in this file instead.")] = None,
    limit: int = 20,
    min_score: MinScore = LIKELY,
    fold: Fold = True,
    as_cypher: Annotated[bool, typer.Option("--cypher", help="Print the search as Cypher instead.")] = False,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """List the photos that match TEXT, best first, each with its reason.

    Example: scenestore search "a person riding a horse"
    """
    if bool(words) == bool(graph):
        raise typer.BadParameter("Give either TEXT or --graph FILE.")
    with open_store(home) as store:
        if graph:
            results = store.search_graph(read_graph(graph), limit, min_score, fold)
        else:
            results = store.search(" ".join(words or ()), limit, min_score, fold=fold)
        if not as_cypher:
            list_results(results, min_score, as_json, is_empty=not len(store))
        elif results.cypher:
            say_json({"cypher": results.cypher}) if as_json else print(results.cypher)
        else:
            raise InputError(f"This search has no Cypher, because the photos' vectors decide it: {results.reading}.")


@app.command()
def similar(
    photo: str,
    by: Annotated[
        Literal["look", "graph"], typer.Option(help="The whole picture, or its things and relations.")
    ] = "look",
    limit: int = 20,
    min_score: MinScore = LIKELY,
    fold: Fold = True,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """List other photos like PHOTO: its path, file name or id.

    Example: scenestore similar beach.jpg --by graph
    """
    with open_store(home) as store:
        list_results(store.similar(photo, by, limit, min_score, fold), min_score, as_json, is_empty=False)


def read_graph(path: Path) -> Any:
    from scenestore.vocabulary import read_text

    try:
        return json.loads(read_text(path))
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path} must hold one scene line, as JSON: {error}.") from error


def list_results(results: "Results", min_score: float, as_json: bool, is_empty: bool) -> None:
    if as_json:
        say_json(results.to_json())
        return
    complain(f"Read as: {results.reading}")
    for match in results:
        more = [match.moment] if match.moment else [f"near copy: {path}" for path in match.copies]
        say(f"{match.score:.2f}", match.name, match.evidence, *more)
    if is_empty:
        complain("The store is empty. Run: scenestore ingest FOLDER")
    elif not results:
        complain(f"No photo scores {min_score} or more. --min-score 0 lists the nearest.")
    for match in results.cannot_tell:
        complain(printable(f"Cannot tell: {match.name}"))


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
        line = store.line(scene)
    say_json(line) if as_json else _describe(scene, line["objects"][len(scene.objects) :], min_score)


def _describe(scene: "Scene", inferred: list[dict[str, Any]], min_score: float) -> None:
    def listed(labels: Any) -> str:
        return ", ".join(f"{label.name} {label.score:.2f}" for label in labels if label.score >= min_score)

    shown = f"{scene.path}@{scene.second:.10g}" if scene.clip else scene.path
    say(shown, f"{scene.width} x {scene.height}", *filter(None, [scene.taken_at, listed(scene.depicts)]))
    if own := list(filter(None, [scene.caption, scene.place, ", ".join(scene.keywords)])):
        say(*own)
    names = [f"{thing.name} #{scene.object_id(index).partition(':')[2]}" for index, thing in enumerate(scene.objects)]
    for name, thing in zip(names, scene.objects, strict=True):
        if thing.score >= min_score:
            say(f"{thing.score:.2f}", name, [round(edge, 2) for edge in thing.box or ()], listed(thing.attributes))
    for guess in inferred:
        if guess["score"] >= min_score:
            say(f"{guess['score']:.2f}", guess["name"], f"inferred by {guess['rule']}")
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


@app.command()
def cookbook(name: Annotated[str | None, typer.Argument()] = None, as_json: AsJson = False) -> None:
    """List the example queries, or print the one called NAME.

    Example: scenestore cypher "$(scenestore cookbook people-in-water)"
    """
    from scenestore.cypher import cookbook

    recipes = cookbook()
    if name and name not in recipes:
        raise typer.BadParameter(f"The cookbook has no {name}. To list its queries, run: scenestore cookbook")
    if as_json:
        say_json({name: recipes[name]} if name else recipes)
    elif name:
        print(recipes[name], end="")
    else:
        for title, query in recipes.items():
            say(f"{title:<24}{query.splitlines()[0].removeprefix('// ')}")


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
    """Say where the store is, what it holds and uses, and how its ingests and workers are doing.

    Example: scenestore status --json
    """
    with open_store(home) as store:
        facts, activity = store.status(), store.activity()
    if as_json:
        say_json(facts | activity)
        return
    for name, value in facts.items():
        for item in value if isinstance(value, list) else [value]:
            say(f"{name.replace('_', ' '):<19}{item}")
    _list_activity(**activity)


def _list_activity(runs: list[dict[str, Any]], workers: list[dict[str, Any]]) -> None:
    """The latest ingest, and any others that are running. --json has the rest."""
    for run in (run for run in runs if run is runs[0] or run["state"] == "running"):
        counts = ", ".join(f"{run[name]:,} {name}" for name in ("found", "added", "unchanged", "skipped", "failed"))
        say(f"{'ingest':<19}{run['root']}: {run['state']} at {run['updated']}; {counts}")
        for failure in run["failures"][:LISTED_FAILURES]:
            say(f"{'failed':<19}{failure['path']}: {failure['reason']}")
    for worker in workers:
        state = ": ".join(filter(None, [worker["state"], worker["refusal"]]))
        about = filter(
            None, [worker["name"], worker["device"], f"{worker['photos']:,} photos", f"seen {worker['seen']}"]
        )
        say(f"{'worker':<19}{', '.join(about)}; {state}")
