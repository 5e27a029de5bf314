"""Commands that train and measure the parser."""

from pathlib import Path
from typing import Annotated

import typer

from scenestore.cli.app import AsJson, Home, complain, say, say_json
from scenestore.cli.research import Epochs, Sources, evaluate, output_option, say_trained, train


@train.command("parser")
def train_parser(
    files: Annotated[
        list[Path] | None, typer.Argument(help="Phrases with graphs, and questions with programs or facts.")
    ] = None,
    output: Annotated[Path, output_option("parser")] = Path("parser.safetensors"),
    exclude_source: Sources = None,
    sentences: Annotated[int | None, typer.Option(min=1, help="How many to train on, real and generated.")] = None,
    epochs: Epochs = None,
    seed: int = 0,
    home: Home = None,
) -> None:
    """Train the parser on FILES and on generated searches. A run that was stopped goes on from its last epoch.

    Example: scenestore train parser phrases.jsonl.gz --output my.safetensors
    """
    from scenestore.encoders.text import WordEncoder
    from scenestore.reasoning.language import Language
    from scenestore.settings import Settings
    from scenestore.training.parser import train as parser

    settings = Settings.load(home=home)
    language = Language(settings)
    parser.train_parser(
        files or [],
        output,
        encode=WordEncoder(settings),
        vocabulary=language.vocabulary,
        ontology=language.ontology,
        exclude_sources=exclude_source or (),
        sentences=sentences or parser.SENTENCES,
        epochs=epochs or parser.EPOCHS,
        seed=seed,
        report=complain,
    )
    say_trained(output, "parser")


@evaluate.command("parser")
def evaluate_parser(
    files: Annotated[list[Path], typer.Argument(help="Lines with a 'text', and its 'graph' or its 'reading'.")],
    split: Annotated[str | None, typer.Option(help="Use only the lines with this 'split'.")] = None,
    exclude_source: Sources = None,
    mistakes: Annotated[bool, typer.Option("--mistakes", help="List the texts that were misread.")] = False,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Measure how many texts are read exactly right, beside a baseline that tags words by the word lists alone.

    Example: scenestore evaluate parser phrases.jsonl.gz --split test
    """
    from scenestore.settings import Settings
    from scenestore.training.parser import figures as parser_figures

    report = complain if mistakes else None
    figures = parser_figures.evaluate_parser(files, Settings.load(home=home), split, exclude_source or (), report)
    if as_json:
        say_json(figures)
        return
    for name, row in figures.items():
        say(f"{name}: {row['texts']} texts; exactly right: network {row['network']}%, word lists {row['word_lists']}%")
