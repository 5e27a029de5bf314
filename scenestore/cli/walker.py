"""Commands that train and measure the ``walker`` network."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from scenestore.cli.app import AsJson, Home, complain, say, say_json
from scenestore.cli.research import Epochs, Sources, evaluate, output_option, say_trained, train

if TYPE_CHECKING:
    from scenestore.training.walker import train as walker

Questions = Annotated[list[Path], typer.Argument(help="JSON lines with a question, its answers and its fact.")]
Scenes = Annotated[list[Path] | None, typer.Option(help="Scenes to ask the questions of, as `export` writes them.")]


@contextmanager
def _sources(
    files: list[Path], scenes: list[Path] | None, excluded: list[str] | None, home: Path | None
) -> Iterator["walker.Sources"]:
    from scenestore.library import SceneStore
    from scenestore.store.connection import Graph
    from scenestore.training.walker import train as walker

    with SceneStore(home) as store, Graph(store.settings) as graph:
        yield walker.Sources(files, scenes or (), excluded or (), graph, store.settings, store.language)


@train.command("walker")
def train_walker(
    files: Questions,
    scenes: Scenes = None,
    exclude_source: Sources = None,
    output: Annotated[Path, output_option("walker")] = Path("walker.safetensors"),
    epochs: Epochs = None,
    reward_epochs: Annotated[int, typer.Option(min=0, help="Of policy gradient; 0 leaves imitation alone.")] = 8,
    seed: int = 0,
    home: Home = None,
) -> None:
    """Train the network that walks the store's knowledge. A run that was stopped goes on from its last epoch.

    Example: scenestore train walker questions.jsonl --scenes scenes.jsonl --output my.safetensors
    """
    from scenestore.training.walker import train as walker

    with _sources(files, scenes, exclude_source, home) as sources:
        walker.train_walker(sources, output, epochs or walker.EPOCHS, reward_epochs, seed, complain)
    say_trained(output, "walker")


@evaluate.command("walker")
def evaluate_walker(
    files: Questions,
    scenes: Scenes = None,
    exclude_source: Sources = None,
    network: Annotated[Path | None, typer.Option(help="Other weights than those in use.")] = None,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Measure the walker on the questions that training holds back, beside text similarity.

    Example: scenestore evaluate walker questions.jsonl
    """
    from scenestore.reasoning.networks.walker import SHIPPED
    from scenestore.training.walker import train as walker

    with _sources(files, scenes, exclude_source, home) as sources:
        figures = walker.evaluate_walker(sources, network or sources.settings.walker or SHIPPED)
    if as_json:
        say_json(figures)
        return
    for kind, methods in figures.items():
        say(f"{kind}: {methods.pop('questions'):,} questions")
        for method, found in methods.items():
            say(f"  {method:16}" + "".join(f"  {name} {value:5.1f}" for name, value in found.items()))


@train.command("text-vectors")
def train_text_vectors() -> None:
    """Encode the shipped words, situations and concepts again, after a change to them. For the package's developers.

    Example: scenestore train text-vectors
    """
    from scenestore.settings import Settings
    from scenestore.training import perception

    perception.write_text_vectors(Settings.load())
