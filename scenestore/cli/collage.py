"""Commands that train the ``refiner`` network, and measure it and the drawn pictures."""

from pathlib import Path
from typing import Annotated

import typer

from scenestore.cli.app import AsJson, Home, complain, open_store, say, say_json
from scenestore.cli.research import Epochs, Sources, evaluate, output_option, say_trained, train

Labelled = Annotated[list[Path], typer.Argument(help="Scene lines with boxes.")]
Photos = Annotated[Path, typer.Option(help="The folder of the scenes' photos.")]


@train.command("refiner")
def train_refiner(
    files: Labelled,
    photos: Photos,
    output: Annotated[Path, output_option("refiner")] = Path("refiner.safetensors"),
    exclude_source: Sources = None,
    epochs: Epochs = None,
    seed: int = 0,
    home: Home = None,
) -> None:
    """Train the network that relights the things in a drawn picture. A stopped run goes on from its last epoch.

    Example: scenestore train refiner boxes.jsonl --photos photos --output my.safetensors
    """
    from scenestore.settings import Settings
    from scenestore.training.checkpoints import check_run
    from scenestore.training.refiner.examples import Examples
    from scenestore.training.refiner.train import EPOCHS, train_refiner

    check_run(output, epochs or EPOCHS, seed)
    examples = Examples(files, photos, Settings.load(home=home), exclude_source or (), complain)
    train_refiner(examples, output, epochs or EPOCHS, seed, complain)
    say_trained(output, "refiner")


@evaluate.command("refiner")
def evaluate_refiner(files: Labelled, photos: Photos, as_json: AsJson = False, home: Home = None) -> None:
    """Measure how near a recoloured thing comes back to its real colours, by the network and by plain blending.

    Example: scenestore evaluate refiner boxes.jsonl --photos photos
    """
    from scenestore.reasoning.networks.refiner import Refiner
    from scenestore.settings import Settings
    from scenestore.training.refiner.examples import Examples
    from scenestore.training.refiner.train import measure

    settings = Settings.load(home=home)
    network = Refiner.chosen(settings)
    figures = measure(Examples(files, photos, settings, (), complain), network)
    if as_json:
        say_json(figures)
        return
    say(f"{figures['photos']:,} photos; mean error in levels of 255")
    for way in ("unblended", "plain", "refiner"):
        say(f"  {way:10}{figures[way]:6.2f}")
    say(f"The difference of the last two is sure to within {figures['margin']:.2f}.")


@evaluate.command("drawing")
def evaluate_drawing(
    file: Annotated[Path, typer.Argument(help="Scene lines with relations. The store should not hold their photos.")],
    graphs: Annotated[int, typer.Option(min=1, help="How many to draw, chosen at random.")] = 100,
    whole: Annotated[bool, typer.Option("--whole", help="Draw whole graphs, not parts of 2 to 4 things.")] = False,
    refiner: Annotated[bool, typer.Option("--refiner", help="Also blend each picture by the network.")] = False,
    seed: Annotated[int, typer.Option(min=0)] = 0,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Draw graphs from the store's photos, and measure the share of their things that the detector finds.

    Example: scenestore evaluate drawing graphs.jsonl.gz --graphs 50
    """
    from scenestore.training.lines import read_lines
    from scenestore.training.refiner.figures import SHARES, measure

    scenes, blends = [scene for scene, _ in read_lines(file)], ["plain", *["refiner"] * refiner]
    with open_store(home) as store:
        figures = measure(store.painter, store.settings, scenes, graphs, whole, blends, seed, complain)
    if as_json:
        say_json(figures)
        return
    for way, own in figures.items():
        shares = ", ".join(f"{name} {own[name]:.1f}%" for name in SHARES)
        say(f"{way}: {own['asked']:,} things in {own['graphs']:,} graphs; {shares} (found ±{own['margin']:.1f})")
        say(f"  of the {own['wholes']:,} that are no parts, clothes or scenery, found {own['wholes found']:.1f}%")
