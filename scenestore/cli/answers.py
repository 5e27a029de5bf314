"""Commands that answer questions, and train and measure what answers them."""

from pathlib import Path
from typing import Annotated

import typer

from scenestore.cli.app import AsJson, Home, app, complain, open_store, say, say_json
from scenestore.cli.research import Epochs, Sources, evaluate, output_option, say_trained, train

Questions = Annotated[list[Path], typer.Argument(help="Lines with an 'image', a 'question' and its 'answers'.")]


@app.command()
def ask(
    text: str,
    photo: Annotated[str | None, typer.Argument(help="A stored photo's path or id. [default: the archive]")] = None,
    choice: Annotated[list[str] | None, typer.Option(help="An answer to choose from. Give it for each.")] = None,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Answer a question about a photo, or about the whole archive, with the evidence.

    Example: scenestore ask "what is the man holding?" ~/Pictures/beach.jpg
    """
    with open_store(home) as store:
        answer = store.ask(text, photo, choice or ())
    if as_json:
        say_json(answer.model_dump(mode="json"))
        return
    say(answer)
    say(answer.evidence)
    for match in answer.photos:
        say(f"{match.score:.2f}", match.name)


@train.command("reader")
def train_reader(
    files: Annotated[list[Path], typer.Argument(help="Questions, some with GQA programs.")],
    output: Annotated[Path, output_option("reader")] = Path("reader.safetensors"),
    generated: Annotated[int | None, typer.Option(min=1, help="How many generated questions to add.")] = None,
    epochs: Epochs = None,
    seed: int = 0,
    home: Home = None,
) -> None:
    """Train the network that reads questions. A run that was stopped goes on from its last epoch.

    Example: scenestore train reader questions.jsonl.gz --output my.safetensors
    """
    from scenestore.settings import Settings
    from scenestore.training.reader import train as reader

    sizes = generated or reader.GENERATED, epochs or reader.EPOCHS
    reader.train_reader(files, output, Settings.load(home=home), *sizes, seed, complain)
    say_trained(output, "reader")


@train.command("judge")
def train_judge(
    files: Questions,
    output: Annotated[Path, output_option("judge")] = Path("judge.json"),
    programs: Annotated[list[Path] | None, typer.Option(help="Questions with programs, for the usual words.")] = None,
    exclude_source: Sources = None,
    home: Home = None,
) -> None:
    """Fit the choice between the graph's answers and the image model's. The questions' photos must be in the store.

    Example: scenestore train judge questions.jsonl --output my.json
    """
    from scenestore.training import judge
    from scenestore.training.checkpoints import check_run

    check_run(output, epochs=1, seed=0)
    with open_store(home) as store:
        judge.train_judge(
            judge.read_questions(files, exclude_source or ()),
            judge.usual_names(programs or []),
            output,
            store.answerer,
            store.photo,
        )
    say_trained(output, "judge")


@evaluate.command("answers")
def evaluate_answers(
    files: Questions,
    baseline: Annotated[bool, typer.Option(help="Also ask the image model alone.")] = True,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Measure answers about stored photos, beside those of the image model alone.

    Example: scenestore evaluate answers questions.jsonl
    """
    from scenestore.training import judge

    with open_store(home) as store:
        figures = judge.evaluate_answers(files, store.answerer, store.photo, baseline)
    if as_json:
        say_json(figures)
        return
    for name, row in figures.items():
        say(
            f"{name}: {row.pop('questions')} questions; right: "
            + ", ".join(f"{by} {right}%" for by, right in row.items())
        )
