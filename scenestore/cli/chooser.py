"""Commands that train and measure the chooser, and prepare the answer model."""

from pathlib import Path
from typing import Annotated

import typer

from scenestore.cli.app import AsJson, Home, complain, open_store, say, say_json
from scenestore.cli.research import Epochs, Sources, evaluate, output_option, say_trained, train
from scenestore.errors import InputError


@train.command("chooser")
def train_chooser(
    files: Annotated[list[Path], typer.Argument(help="JSON lines with an image, a question, and answers or choices.")],
    scenes: Annotated[list[Path] | None, typer.Option(help="Scene lines, joined to the questions by image.")] = None,
    blend: Annotated[list[Path] | None, typer.Option(help="Questions about stored photos, to weigh BLIP in.")] = None,
    output: Annotated[Path, output_option("chooser")] = Path("chooser.safetensors"),
    exclude_source: Sources = None,
    epochs: Epochs = None,
    seed: int = 0,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Train the network that scores given answers. A run that was stopped goes on from its last epoch.

    Example: scenestore train chooser questions.jsonl --scenes scenes.jsonl --output my.safetensors
    """
    from scenestore.store.connection import Graph
    from scenestore.training.checkpoints import check_run
    from scenestore.training.chooser import train as chooser
    from scenestore.training.chooser.lessons import read_labelled
    from scenestore.training.chooser.questions import read_questions
    from scenestore.training.chooser.trials import Examiner

    epochs, excluded = epochs or chooser.EPOCHS, exclude_source or ()
    check_run(output, epochs, seed)
    questions, photo_questions = (list(read_questions(paths, excluded)) for paths in (files, blend or []))
    with open_store(home) as store, Graph(store.settings) as graph:
        photos = {image: store.photo(image) for image in {asked.image for asked in photo_questions}}
        material = chooser.Material(questions, read_labelled(scenes or [], excluded), photo_questions, photos)
        examiner = Examiner(graph, store.settings, store.language.vocabulary)
        _show(chooser.train_chooser(examiner, material, output, epochs, seed, complain), as_json)
    say_trained(output, "chooser")


@evaluate.command("chooser")
def evaluate_chooser(
    files: Annotated[list[Path], typer.Argument(help="JSON lines with an image, a question and its choices.")],
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Measure multiple choice on stored photos: the network with and without the graph, the image models, and all.

    Example: scenestore evaluate chooser questions.jsonl
    """
    from scenestore.reasoning.networks.chooser import SHIPPED, ChooserNetwork
    from scenestore.store.connection import Graph
    from scenestore.training.chooser.questions import read_questions
    from scenestore.training.chooser.trials import Examiner, figures

    if not (questions := [asked for asked in read_questions(files) if asked.choices]):
        raise InputError("No line has an 'image' and 'choices'. Add them, with the number of the 'correct_choice'.")
    with open_store(home) as store, Graph(store.settings) as graph:
        network = ChooserNetwork.load(store.settings.chooser or SHIPPED)
        photos = {image: store.photo(image) for image in {asked.image for asked in questions}}
        trials = Examiner(graph, store.settings, store.language.vocabulary).trials(network, questions, photos)
    _show(figures(trials, network.settings["blends"]), as_json)


def _show(figures: dict[str, dict[str, float]], as_json: bool) -> None:
    if as_json:
        say_json(figures)
        return
    for source, own in figures.items():
        say(f"{source:24}" + "  ".join(f"{name} {value}" for name, value in own.items()))


@train.command("answer-ranges")
def train_answer_ranges(photos: Path) -> None:
    """Measure again the ranges that turn the answer model into int8. For the package's developers.

    Example: scenestore train answer-ranges data/train/photos
    """
    from scenestore.settings import Settings
    from scenestore.training.answer_ranges import write_answer_ranges

    complain(f"Wrote {write_answer_ranges(photos, Settings.load())}.")
