"""Where a tower's weights come from, and where its exported form is kept."""

import hashlib
import logging
import subprocess
import sys
from dataclasses import asdict, dataclass, field
from importlib import import_module, metadata
from pathlib import Path
from typing import Any

from filelock import FileLock

from scenestore.errors import ModelError

log = logging.getLogger(__name__)

RANGES = Path(__file__).parent.parent / "data" / "ranges.safetensors"
# Raise this when a tower or its quantisation changes, so that exports in users' caches are made again.
EXPORT_VERSION = 1


@dataclass(frozen=True)
class Tower:
    """One side of a pretrained model."""

    # A class in ``module``.
    name: str
    # A folder, or a Hugging Face name with an optional ``@revision``.
    model: str
    # A typical input's shape, and the axes along which others may differ.
    shape: tuple[int, ...]
    free_axes: tuple[int, ...] = ()
    reads_pixels: bool = False
    # The rest follows from the name, so it is left out of the text that names an export.
    module: str = field(default="towers", repr=False)
    # The shape and free axes of each input after the first. These are floats.
    further_inputs: tuple[tuple[tuple[int, ...], tuple[int, ...]], ...] = field(default=(), repr=False)
    # The package's file with the activation ranges of a tower that reads pixels.
    ranges: str = field(default=RANGES.name, repr=False)
    # Whether the linear layers' weights are kept in int8. This is part of an export's name only where it is set.
    byte_weights: bool = field(default=False, repr=False)

    def build(self) -> Any:
        """The torch module."""
        import transformers

        transformers.logging.set_verbosity_error()
        transformers.logging.disable_progress_bar()
        kind = getattr(import_module(f"scenestore.encoders.{self.module}"), self.name)
        return kind(self.download()).eval().requires_grad_(False)

    def download(self) -> str:
        """The folder with the model's files."""
        import huggingface_hub

        if Path(self.model).is_dir():
            return self.model
        name, _, revision = self.model.partition("@")
        try:
            return huggingface_hub.snapshot_download(
                name, revision=revision or None, allow_patterns=["*.json", "*.txt", "*.model", "model*.safetensors"]
            )
        except Exception as error:  # The hub's errors share no base class.
            raise ModelError(
                f"Cannot download the model {name}: {str(error).splitlines()[0]} "
                "Check the name and the connection, or name a folder that holds the model."
            ) from error

    def exported(self, cache: Path, quantised: bool = True) -> Path:
        """The folder with this tower's OpenVINO graph, which is made on first use."""
        ranges = RANGES.with_name(self.ranges) if quantised and self.reads_pixels else None
        recipe = f"{self} {EXPORT_VERSION} {metadata.version('openvino')}{' bytes' * self.byte_weights}".encode()
        digest = hashlib.sha256(recipe + (ranges.read_bytes() if ranges else b"")).hexdigest()[:16]
        folder = cache / "models" / f"{self.name}-{digest}"
        folder.parent.mkdir(parents=True, exist_ok=True)
        if not folder.exists():
            # One export at a time, in a process of its own: each takes gigabytes that it never gives back.
            with FileLock(folder.parent / "export.lock"):
                if not folder.exists():
                    self._export(folder, ranges)
        return folder

    def _export(self, folder: Path, ranges: Path | None) -> None:
        weights = self.download()
        log.info("Preparing %s (%s) for this machine. This happens once.", self.model.partition("@")[0], self.name)
        job = (asdict(self) | {"model": weights}, str(folder), ranges and str(ranges))
        command = [sys.executable, "-P", "-m", "scenestore.encoders.export"]
        done = subprocess.run(command, input=repr(job), capture_output=True, encoding="utf-8", check=False)
        if done.returncode:
            cause = done.stderr.strip().splitlines()[-1:] or [f"exit status {done.returncode}"]
            raise ModelError(f"Cannot prepare {self.model} as {self.name}: {cause[0]}")
