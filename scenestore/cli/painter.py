"""Commands that draw, search by layout, and train and measure the ``painter`` network."""

from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scenestore.cli.app import AsJson, Home, app, complain, open_store, output_file, say, say_json
from scenestore.cli.queries import Fold, MinScore, list_results, read_graph
from scenestore.cli.research import Epochs, Sources, evaluate, output_option, say_trained, train
from scenestore.scores import ARRANGED_ALIKE

if TYPE_CHECKING:
    from scenestore.library import SceneStore
    from scenestore.painting.facade import Request

Words = Annotated[list[str] | None, typer.Argument(metavar="TEXT")]
Line = Annotated[
    Path | None, typer.Option("--graph", help="The scene line in this file instead. Boxes may be left out.")
]
Photo = Annotated[str | None, typer.Option(help="The scene of this stored photo instead: its path, file name or id.")]


@app.command()
def draw(
    output: Annotated[Path, typer.Option("--output", "-o", help="A .png, .jpg or .webp file.")],
    words: Words = None,
    graph: Line = None,
    photo: Photo = None,
    enrich: Annotated[bool, typer.Option(help="Add a place, and what such a scene usually has.")] = True,
    keep_boxes: Annotated[bool, typer.Option(help="Keep the boxes of --graph or --photo.")] = True,
    refine: Annotated[bool | None, typer.Option(help="Blend by the refiner network, or plainly.")] = None,
    seed: Annotated[int, typer.Option(min=0, help="Another seed gives another picture.")] = 0,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Compose a picture of TEXT from your own photos. It is marked as generated, and never ingested.

    Example: scenestore draw "a dog on a bench next to a bicycle" --output dog.png
    """
    from scenestore.painting.painting import format_of
    from scenestore.paths import to_text

    _check_one(words, graph, photo)
    format = format_of(output)
    with output_file(output) as unfinished, open_store(home) as store:
        request = _request(store, words, graph, photo)
        drawing = store.painter.draw(request, enrich=enrich, seed=seed, keep_boxes=keep_boxes, refine=refine)
        unfinished.write_bytes(drawing.painting.to_bytes(format))
    if as_json:
        say_json({"output": to_text(output), **drawing.to_json()})
        return
    layout, painting = drawing.layout, drawing.painting
    complain(f"Read as: {layout.reading}")
    for addition in layout.added:
        say("added", addition.name, addition.reason)
    for source in painting.sources:
        parts = ["background"] * source.background + [painting.layout.objects[at].name for at in source.objects]
        say("drew on", source.path, ", ".join(parts))
    for name in painting.missing:
        say("missing", name, "no photo of the archive shows one clearly")
    for word in layout.unused:
        say("unused", word, "no thing or place stands for it")
    complain(f"Wrote {to_text(output)}, marked as generated.")


@app.command()
def arranged(
    words: Words = None,
    graph: Line = None,
    photo: Photo = None,
    limit: int = 20,
    min_score: MinScore = ARRANGED_ALIKE,
    fold: Fold = True,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """List the photos whose things stand where the layout of TEXT has them, best first.

    Example: scenestore arranged "a person riding a horse"
    """
    _check_one(words, graph, photo)
    with open_store(home) as store:
        results = store.painter.search(_request(store, words, graph, photo), limit, min_score, fold)
        list_results(results, min_score, as_json, is_empty=not len(store))


def _check_one(*requests: object) -> None:
    if sum(map(bool, requests)) != 1:
        raise typer.BadParameter("Give one of TEXT, --graph FILE and --photo PHOTO.")


def _request(store: "SceneStore", words: list[str] | None, graph: Path | None, photo: str | None) -> "Request":
    return read_graph(graph) if graph else store.scene(photo) if photo else " ".join(words or ())


@train.command("painter")
def train_painter(
    files: Annotated[list[Path], typer.Argument(help="Scene lines with boxes and relations. They need no photos.")],
    output: Annotated[Path, output_option("painter")] = Path("painter.safetensors"),
    exclude_source: Sources = None,
    epochs: Epochs = None,
    seed: int = 0,
    home: Home = None,
) -> None:
    """Train the network that lays out a graph. A run that was stopped goes on from its last epoch.

    Example: scenestore train painter graphs.jsonl.gz --output my.safetensors
    """
    from scenestore.encoders.text import LabelEncoder
    from scenestore.reasoning.language import Language
    from scenestore.settings import Settings
    from scenestore.training.painter.train import EPOCHS, train_painter

    settings = Settings.load(home=home)
    train_painter(
        files,
        output,
        embed=LabelEncoder(settings),
        language=Language(settings),
        excluded=exclude_source or (),
        epochs=epochs or EPOCHS,
        seed=seed,
        report=complain,
    )
    say_trained(output, "painter")


@evaluate.command("painter")
def evaluate_painter(
    files: Annotated[list[Path], typer.Argument(help="Scene lines with true boxes.")],
    training: Annotated[list[Path] | None, typer.Option("--train", help="Scenes that add the baseline.")] = None,
    exclude_source: Annotated[list[str] | None, typer.Option(help="Leave this 'source' out of --train.")] = None,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Measure layouts, with and without the store's enrichment: the spatial relations that hold, and the mean IoU.

    Example: scenestore evaluate painter test.jsonl --train graphs.jsonl.gz
    """
    from scenestore.training.painter.figures import measure

    with open_store(home) as store:
        figures = measure(files, training or [], exclude_source or (), store.painter)
    if as_json:
        say_json(figures)
        return
    say(f"{figures['scenes']:,} scenes, {figures['objects']:,} objects, {figures['relations']:,} spatial relations")
    for method, own in figures["methods"].items():
        say(f"  {method:24}", *(f"{name} {value:.2f}" for name, value in own.items() if value is not None))
