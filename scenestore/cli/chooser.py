"""Commands that train and measure the chooser."""

from pathlib import Path

from scenestore.cli.app import complain
from scenestore.cli.research import train


@train.command("answer-ranges")
def train_answer_ranges(photos: Path) -> None:
    """Measure again the ranges that turn the answer model into int8. For the package's developers.

    Example: scenestore train answer-ranges data/train/photos
    """
    from scenestore.settings import Settings
    from scenestore.training.answer_ranges import write_answer_ranges

    complain(f"Wrote {write_answer_ranges(photos, Settings.load())}.")
