"""Gives each worker on a machine a GPU of its own."""

import os
import subprocess
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from filelock import FileLock, Timeout

from scenestore.errors import ModelError
from scenestore.settings import Settings

# Asking for a GPU's id starts CUDA, which then ignores CUDA_VISIBLE_DEVICES. So another process asks.
LIST_GPUS = "import torch; print(*(torch.cuda.get_device_properties(n).uuid for n in range(torch.cuda.device_count())))"


@contextmanager
def claim(settings: Settings) -> Iterator[None]:
    """Hold a GPU that no other worker with this cache folder has, and hide the rest. Call it before CUDA starts."""
    if not (ids := _visible() if settings.device in ("auto", "cuda") else []):
        yield
        return
    with first_free(ids, settings.cache / "gpus") as id:
        if len(ids) > 1:
            os.environ["CUDA_VISIBLE_DEVICES"] = f"GPU-{id}"
        yield


@contextmanager
def first_free(ids: Sequence[str], folder: Path) -> Iterator[str]:
    """The locks are named by the GPUs' own ids, since machines and containers that share a folder number them alike."""
    for id in ids:
        try:
            held = FileLock(folder / f"{id}.lock", timeout=0).acquire()
        except Timeout:
            continue
        with held:
            yield id
        return
    raise ModelError("Every GPU here has a worker already. For one more on the processor, set SCENESTORE_DEVICE=cpu.")


def _visible() -> list[str]:
    import torch

    if not torch.cuda.device_count():
        return []
    listed = subprocess.run([sys.executable, "-P", "-c", LIST_GPUS], capture_output=True, text=True, check=False)
    if listed.returncode:
        cause = listed.stderr.strip().rpartition("\n")[2]
        raise ModelError(f"The GPUs cannot be listed ({cause}). Check the driver, or set SCENESTORE_DEVICE=cpu.")
    return listed.stdout.split()
