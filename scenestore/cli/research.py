"""Commands that run, train and measure the networks. They need no store."""

import sys
from pathlib import Path
from typing import Annotated, Any

import typer

from scenestore.cli.app import AsJson, Home, app, complain, say, say_json

Sources = Annotated[list[str] | None, typer.Option("--exclude-source", help="Leave out lines with this 'source'.")]
Epochs = Annotated[int | None, typer.Option(min=1, help="Passes over the examples. [default: the network's own]")]
Axioms = Annotated[bool, typer.Option("--ontology/--no-ontology", help="Prune relations by the ontology.")]
Knowledge = Annotated[bool, typer.Option("--knowledge/--no-knowledge", help="Ask the concepts network too.")]

train = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
app.add_typer(
    train, name="train", help="Train a network.\n\nExample: scenestore train relations scenes.jsonl -o my.safetensors"
)
evaluate = typer.Typer(no_args_is_help=True, rich_markup_mode=None)
app.add_typer(
    evaluate,
    name="evaluate",
    help="Measure a network beside its baseline.\n\nExample: scenestore evaluate relations test.jsonl",
)


def output_option(network: str) -> Any:
    return typer.Option("--output", "-o", help=f"Use it with SCENESTORE_{network.upper()}=FILE.")


def say_trained(output: Path, network: str) -> None:
    complain(f"Wrote {output}. To use it, set SCENESTORE_{network.upper()}={output}")


@app.command()
def relate(
    file: Path,
    predicates: Annotated[Path | None, typer.Option(help="A text file of the words to use, one a line.")] = None,
    limit: Annotated[int, typer.Option(min=1, help="The most relations a scene.")] = 100,
    ontology: Axioms = True,
    knowledge: Knowledge = True,
    as_json: Annotated[bool, typer.Option("--json", help="The output is JSON lines with or without this.")] = False,
    home: Home = None,
) -> None:
    """Print the scenes in FILE as scene lines, with ranked relations between their boxes.

    Example: scenestore relate boxes.jsonl --predicates words.txt > related.jsonl
    """
    from scenestore.settings import Settings
    from scenestore.training.lines import write_lines
    from scenestore.training.relations import tasks

    write_lines(tasks.relate(file, Settings.load(home=home), predicates, limit, ontology, knowledge), sys.stdout)


@train.command("relations")
def train_relations(
    files: Annotated[list[Path], typer.Argument(help="Scene lines with relations.")],
    output: Annotated[Path, output_option("relations")] = Path("relations.safetensors"),
    exclude_source: Sources = None,
    epochs: Epochs = None,
    seed: int = 0,
    home: Home = None,
) -> None:
    """Train the relations network. A run that was stopped goes on from its last epoch.

    Example: scenestore train relations scenes.jsonl --output my.safetensors
    """
    from scenestore.encoders.text import LabelEncoder
    from scenestore.reasoning.language import Language
    from scenestore.settings import Settings
    from scenestore.training.relations import train as relations

    settings = Settings.load(home=home)
    language = Language(settings)
    relations.train_relations(
        files,
        output,
        embed=LabelEncoder(settings),
        ontology=language.ontology,
        vocabulary=language.vocabulary,
        exclude_sources=exclude_source or (),
        epochs=epochs or relations.EPOCHS,
        seed=seed,
        report=complain,
    )
    say_trained(output, "relations")


@train.command("perception")
def train_perception(folder: Path, exclude_source: Sources = None) -> None:
    """Fit the package's own calibration and attribute files again. For its developers.

    Example: scenestore train perception data/train --exclude-source vrd
    """
    from scenestore.settings import Settings
    from scenestore.training import perception

    perception.train_perception(folder, Settings.load(tiles=False), exclude_source or (), complain)


@evaluate.command("relations")
def evaluate_relations(
    files: Annotated[list[Path], typer.Argument(help="Scene lines with true relations.")],
    train: Annotated[list[Path] | None, typer.Option(help="Training scenes: they add the baseline and zR@K.")] = None,
    photos: Annotated[Path | None, typer.Option(help="The scenes' photos: they add SGCls, SGDet and PhrDet.")] = None,
    ontology: Axioms = True,
    knowledge: Knowledge = True,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Measure R@K, mR@K and zR@K, with and without the graph constraint, beside the frequency baseline.

    Example: scenestore evaluate relations test.jsonl --train train.jsonl --photos photos
    """
    from scenestore.settings import Settings
    from scenestore.training.relations import tasks

    figures = tasks.evaluate_relations(files, train or [], photos, Settings.load(home=home), ontology, knowledge)
    say_json(figures) if as_json else _table(figures)


def _table(figures: dict[str, Any]) -> None:
    rows = [
        ((source, task, model, constraint), measures)
        for source, by_task in figures.items()
        for task, by_model in by_task.items()
        for model in ("network", "frequency")
        for constraint, measures in by_model.get(model, {}).items()
    ]
    widths = [max(len(labels[column]) for labels, _ in rows) for column in range(4)]
    for labels, cells in [(("",) * 4, rows[0][1]), *((labels, measures.values()) for labels, measures in rows)]:
        say(" ".join([*map(str.ljust, labels, widths), *(f"{'-' if cell is None else cell:>6}" for cell in cells)]))
