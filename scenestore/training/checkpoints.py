"""What lets a training run that was stopped go on from its last whole epoch."""

import pickle
from collections.abc import Callable
from pathlib import Path
from typing import Any

import torch

from scenestore.errors import InputError
from scenestore.ingest.folders import check_not_original
from scenestore.paths import check_output, written_whole


def check_run(output: Path, epochs: int, seed: int) -> None:
    """Refuse, before any work is done, a run that could not finish."""
    if epochs < 1 or seed < 0:
        raise InputError(f"Training needs 1 epoch or more and a seed of 0 or more, but got {epochs} and {seed}.")
    check_not_original(output)
    check_output(output)


class Checkpoint:
    """The state of ``parts``, in a file beside ``output``. ``settings`` tell one run from another."""

    def __init__(
        self, output: Path, settings: dict[str, Any], **parts: torch.nn.Module | torch.optim.Optimizer
    ) -> None:
        self._path, self._settings, self._parts = output.with_name(f"{output.name}.checkpoint"), settings, parts

    def resume(self, report: Callable[[str], None]) -> int:
        """Load the file if it is of this same run, and give the number of epochs that it has done."""
        if not self._path.exists():
            return 0
        try:
            state = torch.load(self._path, weights_only=True)
            if state["settings"] != self._settings:
                return 0
            for name, part in self._parts.items():
                part.load_state_dict(state[name])
        except (OSError, RuntimeError, EOFError, KeyError, pickle.UnpicklingError) as error:
            raise InputError(f"{self._path} cannot be read. Delete it to train from the start.") from error
        report(f"going on after epoch {state['done']}, from {self._path}")
        return state["done"]

    def keep(self, done: int) -> None:
        state = {name: part.state_dict() for name, part in self._parts.items()}
        try:
            with written_whole(self._path) as unfinished, unfinished.open("wb") as file:
                torch.save({"settings": self._settings, "done": done, **state}, file)
        except OSError as error:
            raise InputError(f"Cannot write {self._path}: {error.strerror}. Choose another output.") from error

    def remove(self) -> None:
        self._path.unlink()
