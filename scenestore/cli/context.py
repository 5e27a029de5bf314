"""Commands that train and measure the ``context`` network."""

from pathlib import Path
from typing import Annotated

import typer

from scenestore.cli.app import AsJson, Home, complain, say, say_json
from scenestore.cli.research import Epochs, Sources, evaluate, output_option, say_trained, train


@train.command("context")
def train_context(
    files: Annotated[list[Path], typer.Argument(help="Scene lines. They need no photos and no relations.")],
    folder: Annotated[Path, typer.Option(help="Holds photos/, boxes.jsonl and scenes.jsonl, to fit the scores on.")],
    output: Annotated[Path, output_option("context")] = Path("context.safetensors"),
    exclude_source: Sources = None,
    epochs: Epochs = None,
    seed: int = 0,
    home: Home = None,
) -> None:
    """Train the network that guesses what the detectors missed. A run that was stopped goes on from its last epoch.

    Example: scenestore train context graphs.jsonl.gz --folder data/train --output my.safetensors
    """
    from scenestore.settings import Settings
    from scenestore.training.context import tasks as context_tasks
    from scenestore.training.context import train as context

    settings = Settings.load(home=home)
    context_tasks.train(files, folder, output, settings, exclude_source or (), epochs or context.EPOCHS, seed, complain)
    say_trained(output, "context")


@evaluate.command("context")
def evaluate_context(
    files: Annotated[list[Path], typer.Argument(help="Scene lines with true objects. Each file is measured apart.")],
    photos: Annotated[Path, typer.Option(help="The folder of the scenes' photos.")],
    training: Annotated[list[Path] | None, typer.Option("--train", help="Scenes that add the baseline.")] = None,
    exclude_source: Annotated[list[str] | None, typer.Option(help="Leave this 'source' out of --train.")] = None,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Measure photo-level label mAP with and without the stored guesses, beside a co-occurrence baseline.

    Example: scenestore evaluate context boxes.jsonl --photos photos --train graphs.jsonl.gz
    """
    from scenestore.settings import Settings
    from scenestore.training.context import tasks as context_tasks

    figures = context_tasks.evaluate(files, photos, training or [], Settings.load(home=home), exclude_source or ())
    if as_json:
        say_json(figures)
        return
    for file, found in figures.items():
        say(f"{file}: {found['photos']:,} photos, {found['labels']:,} labels")
        say(f"  {'seen alone':14} mAP {found['seen alone']:6.2f}")
        for method, own in found["methods"].items():
            low, high = own["interval"]
            say(
                f"  {method:14} mAP {own['mAP']:6.2f}  lift {own['lift']:+.2f} ({low:+.2f} to {high:+.2f})"
                f"  {own['likely and labelled']} of {own['likely']} likely guesses are labelled"
            )
