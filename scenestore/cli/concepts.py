"""Commands that train and measure the ``concepts`` network."""

from pathlib import Path
from typing import Annotated

import typer

from scenestore.cli.app import AsJson, Home, complain, say, say_json
from scenestore.cli.research import Epochs, Sources, evaluate, output_option, say_trained, train

FactFiles = Annotated[list[Path], typer.Argument(help="Files of facts, as for: scenestore knowledge import")]


@train.command("concepts")
def train_concepts(
    files: FactFiles,
    scenes: Annotated[list[Path] | None, typer.Option(help="The scenes that the relations network learnt.")] = None,
    phrases: Annotated[list[Path] | None, typer.Option(help="JSON lines with a 'text' and its 'graph'.")] = None,
    output: Annotated[Path, output_option("concepts")] = Path("concepts.safetensors"),
    exclude_source: Sources = None,
    epochs: Epochs = None,
    seed: int = 0,
    home: Home = None,
) -> None:
    """Train the network that weighs and predicts facts. A run that was stopped goes on from its last epoch.

    Example: scenestore train concepts cskg.tsv.gz --scenes scenes.jsonl --output my.safetensors
    """
    from scenestore.encoders.text import LabelEncoder
    from scenestore.settings import Settings
    from scenestore.training.concepts import sources as concept_sources
    from scenestore.training.concepts import train as concepts
    from scenestore.training.concepts.word_table import word_pieces

    settings, excluded = Settings.load(home=home), exclude_source or ()
    encoder = LabelEncoder(settings)
    concepts.train_concepts(
        concept_sources.read_facts(files, settings.max_line_characters, excluded),
        output,
        trusted=concept_sources.trusted_facts(),
        seen=concept_sources.scene_triples(scenes or (), excluded),
        said=concept_sources.phrase_triples(phrases or (), excluded),
        embed=encoder,
        pieces=word_pieces(encoder),
        epochs=epochs or concepts.EPOCHS,
        seed=seed,
        report=complain,
    )
    say_trained(output, "concepts")


@evaluate.command("concepts")
def evaluate_concepts(
    files: FactFiles, exclude_source: Sources = None, as_json: AsJson = False, home: Home = None
) -> None:
    """Measure MRR and hits@10 on the facts that training holds back, beside text similarity and the commonest tails.

    Example: scenestore evaluate concepts conceptnet.tsv.gz
    """
    from scenestore.encoders.text import LabelEncoder
    from scenestore.reasoning.concepts import Concepts
    from scenestore.settings import Settings
    from scenestore.training.concepts import ranks as concept_ranks
    from scenestore.training.concepts import sources as concept_sources

    settings = Settings.load(home=home)
    facts = concept_sources.read_facts(files, settings.max_line_characters, exclude_source or ())
    figures = concept_ranks.evaluate_concepts(facts, Concepts(settings), LabelEncoder(settings).encode)
    if as_json:
        say_json(figures)
        return
    say(f"{figures['facts']:,} held-back facts, each ranked among {figures['tails']:,} tails")
    for method, own in figures["methods"].items():
        say(f"  {method:16}" + "".join(f"  {name} {value:5.1f}" for name, value in own.items()))
