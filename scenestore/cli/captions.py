"""Commands that put photos into words."""

from pathlib import Path
from typing import Annotated, Literal

import typer

from scenestore.cli.app import AsJson, Home, app, complain, open_store, say, say_json
from scenestore.cli.progress import progress_bar
from scenestore.cli.research import Epochs, Sources, evaluate, output_option, say_trained, train
from scenestore.errors import InputError

Style = Annotated[
    Literal["short", "full", "commonsense"],
    typer.Option(help="One sentence; that and more details; or that and what its things are for."),
]


@app.command()
def caption(photo: str, style: Style = "short", as_json: AsJson = False, home: Home = None) -> None:
    """Put a stored photo into words. With --json, each phrase points to its boxes.

    Example: scenestore caption beach.jpg --style full
    """
    with open_store(home) as store:
        found = store.caption(photo, style)
    say_json(found.model_dump(mode="json")) if as_json else say(found)


@train.command("captioner")
def train_captioner(
    files: Annotated[list[Path], typer.Argument(help="Scene lines, each with a list of 'captions'.")],
    phrases: Annotated[list[Path] | None, typer.Option(help="Phrases with graphs, for the full style.")] = None,
    detected: Annotated[list[Path] | None, typer.Option(help="An export of ingested photos, as noise.")] = None,
    output: Annotated[Path, output_option("captioner")] = Path("captioner.safetensors"),
    exclude_source: Sources = None,
    epochs: Epochs = None,
    seed: int = 0,
    home: Home = None,
) -> None:
    """Train the network that ranks subgraphs and words them. A run that was stopped goes on from its last epoch.

    Example: scenestore train captioner captioned.jsonl --phrases phrases.jsonl --detected export.jsonl
    """
    from scenestore.encoders.text import LabelEncoder
    from scenestore.reasoning.captions.mentions import Mentions
    from scenestore.reasoning.language import Language
    from scenestore.settings import Settings
    from scenestore.training.captioner import train as captioner
    from scenestore.training.captioner.tasks import read_material
    from scenestore.training.checkpoints import check_run

    epochs = epochs or captioner.EPOCHS
    check_run(output, epochs, seed)
    settings = Settings.load(home=home)
    language = Language(settings)
    material = read_material(files, phrases or [], detected or [], language, exclude_source or ())
    embed, mentions = LabelEncoder(settings), Mentions(language.vocabulary)
    captioner.train_captioner(
        material, output, embed=embed, mentions=mentions, epochs=epochs, seed=seed, report=complain
    )
    say_trained(output, "captioner")


@evaluate.command("captions")
def evaluate_captions(
    file: Annotated[Path, typer.Argument(help="Lines of a stored 'image' and the 'captions' that people wrote.")],
    boxes: Annotated[Path | None, typer.Option(help="Scene lines with the true objects, which add CHAIR.")] = None,
    training: Annotated[list[Path] | None, typer.Option("--train", help="Captioned scenes: a baseline.")] = None,
    against: Annotated[Path | None, typer.Option(help="Another model's captions. Only its photos count.")] = None,
    exclude_source: Sources = None,
    as_json: AsJson = False,
    home: Home = None,
) -> None:
    """Measure the short captions of stored photos by CIDEr and by the absent objects they name, beside baselines.

    Example: scenestore evaluate captions captions.jsonl --boxes boxes.jsonl --train captioned.jsonl
    """
    from scenestore.reasoning.captions.mentions import Mentions
    from scenestore.training.captioner.tasks import baselines, measure, read_captions

    written, said = read_captions(file, exclude_source or ()), {}
    if against:
        said[against.name] = {image: captions[0] for image, captions in read_captions(against).items()}
        if not (written := {image: written[image] for image in written if image in said[against.name]}):
            raise InputError(f"{against} has none of the photos of {file}. Name them alike in both.")
    with open_store(home) as store, progress_bar("Captioning") as update:
        mentions, scenes = Mentions(store.language.vocabulary), {image: store.scene(image) for image in written}
        methods = baselines(training or [], exclude_source or (), mentions) | {
            "graph alone": lambda scene: store.alt_texts([scene.id])[scene.id],
            "captioner": lambda scene: str(store.caption(scene.id)),
        }
        for done, (image, scene) in enumerate(scenes.items(), 1):
            for name, method in methods.items():
                said.setdefault(name, {})[image] = method(scene)
            update(done, len(scenes))
    figures = measure(said, written, boxes, mentions)
    if as_json:
        say_json({"photos": len(written), "methods": figures, "captions": said["captioner"]})
        return
    say(f"{len(written):,} photos")
    for name, own in figures.items():
        say(f"{name:16}" + "  ".join(f"{figure} {value:5.1f}" for figure, value in own.items()))
