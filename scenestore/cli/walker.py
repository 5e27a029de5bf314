"""Commands that train and measure the ``walker`` network."""

from pathlib import Path
from typing import Annotated

import typer

from scenestore.cli.app import AsJson, Home, complain, say, say_json
from scenestore.cli.research import evaluate, train

Questions = Annotated[list[Path], typer.Argument(help="JSON lines with a question, its answers and its fact.")]


@train.command("walker")
def train_walker(
    files: Questions,
    output: Annotated[Path, typer.Option("--output", "-o")] = Path("walker.safetensors"),
    epochs: Annotated[int | None, typer.Option(min=1)] = None,
    seed: int = 0,
    home: Home = None,
) -> None:
    """Train the network that ranks paths through the knowledge. A run that was stopped goes on from its last epoch.

    Example: scenestore train walker questions.jsonl --output my.safetensors
    """
    from scenestore.encoders.text import LabelEncoder
    from scenestore.settings import Settings
    from scenestore.training import walker

    walker.train_walker(files, output, LabelEncoder(Settings.load(home=home)), epochs or walker.EPOCHS, seed, complain)
    complain(f"Wrote {output}.")


@evaluate.command("walker")
def evaluate_walker(
    files: Questions,
    network: Annotated[Path | None, typer.Option(help="Other weights than the shipped ones.")] = None,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Measure the walker on the questions that training holds back, beside text similarity.

    Example: scenestore evaluate walker questions.jsonl
    """
    from scenestore.encoders.text import LabelEncoder
    from scenestore.reasoning.networks.walker import SHIPPED
    from scenestore.settings import Settings
    from scenestore.training import walker

    figures = walker.evaluate_walker(files, network or SHIPPED, LabelEncoder(Settings.load(home=home)))
    if as_json:
        say_json(figures)
        return
    for kind, found in figures.items():
        say(f"{kind}: {found['questions']:,} questions")
        for method in ("network", "text similarity"):
            say(f"  {method:16}" + "".join(f"  {name} {value:5.1f}" for name, value in found[method].items()))


@train.command("text-vectors")
def train_text_vectors() -> None:
    """Encode the shipped words, situations and concepts again, after a change to them. For the package's developers.

    Example: scenestore train text-vectors
    """
    from scenestore.settings import Settings
    from scenestore.training import perception

    perception.write_text_vectors(Settings.load())
