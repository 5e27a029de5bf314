"""Runs a tower: by OpenVINO on a CPU, by torch on a GPU. Arrays go in and come out."""

import threading
from collections import defaultdict
from pathlib import Path
from typing import Any

from numpy.typing import NDArray

from scenestore.encoders.models import Tower
from scenestore.errors import ModelError
from scenestore.features import Floats


class OpenVinoRunner:
    """Takes calls from ``lanes`` threads at once, and shares the cores between them.

    With ``per_shape``, the graph is compiled for each shape of input, which makes it a tenth to a fifth faster.
    """

    def __init__(self, folder: Path, lanes: int = 1, per_shape: bool = False) -> None:
        self._folder, self._lanes, self._per_shape = folder, lanes, per_shape
        self._compiled: dict[tuple[int, ...] | None, Any] = {}
        self._lock = threading.Lock()
        # Each request holds its own activations, so they are lent out and not tied to threads that come and go.
        self._idle: dict[tuple[int, ...] | None, list[Any]] = defaultdict(list)

    def __call__(self, batch: NDArray[Any]) -> tuple[Floats, ...]:
        shape = batch.shape if self._per_shape else None
        with self._lock:
            if shape not in self._compiled:
                self._compiled[shape] = self._compile(shape)
            idle = self._idle[shape]
            request = idle.pop() if idle else self._compiled[shape].create_infer_request()
        outputs = request.infer([batch]).to_tuple()
        idle.append(request)
        return outputs

    def _compile(self, shape: tuple[int, ...] | None) -> Any:
        from scenestore.encoders.openvino import ov

        graph = ov.Core().read_model(self._folder / "graph.xml")
        if shape:
            graph.reshape(list(shape))
        # Pinned threads would wait for their own core while decoding or the engine holds it.
        return ov.compile_model(graph, "CPU", {"NUM_STREAMS": self._lanes, "ENABLE_CPU_PINNING": False})


class TorchRunner:
    def __init__(self, tower: Tower, device: str) -> None:
        import torch

        from scenestore.encoders import towers

        self._device = torch.device(device)
        self._module = towers.build(tower.name, tower.download()).to(self._device)

    def __call__(self, batch: NDArray[Any]) -> tuple[Floats, ...]:
        import torch

        half = torch.autocast(self._device.type, torch.float16, enabled=self._device.type == "cuda")
        with torch.inference_mode(), half:
            return tuple(part.cpu().numpy() for part in self._module(torch.from_numpy(batch).to(self._device)))


def choose_device(wanted: str) -> str:
    import torch

    present = {"cuda": torch.cuda.is_available, "mps": torch.backends.mps.is_available, "cpu": lambda: True}
    if wanted == "auto":
        return next(device for device, is_present in present.items() if is_present())
    if not present[wanted]():
        raise ModelError(f"SCENESTORE_DEVICE is {wanted}, but torch finds no such device. Set it to auto or cpu.")
    return wanted
