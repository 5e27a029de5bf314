"""Runs a tower: by OpenVINO on a CPU, by torch on a GPU. Arrays go in and come out."""

from pathlib import Path
from queue import SimpleQueue
from typing import Any

from numpy.typing import NDArray

from scenestore.encoders.models import Tower
from scenestore.errors import ModelError
from scenestore.features import Floats


class OpenVinoRunner:
    """Takes calls from ``lanes`` threads at once, and shares the cores between them."""

    def __init__(self, folder: Path, lanes: int = 1) -> None:
        from scenestore.encoders.openvino import ov

        # Pinned threads would wait for their own core while decoding or the engine holds it.
        self._compiled = ov.compile_model(
            folder / "graph.xml", "CPU", {"NUM_STREAMS": lanes, "ENABLE_CPU_PINNING": False}
        )
        self._idle: SimpleQueue[Any] = SimpleQueue()
        for _ in range(lanes):
            self._idle.put(self._compiled.create_infer_request())

    def __call__(self, batch: NDArray[Any]) -> tuple[Floats, ...]:
        request = self._idle.get()
        try:
            return request.infer([batch]).to_tuple()
        finally:
            self._idle.put(request)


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

    present: dict[str, Any] = {
        "cuda": torch.cuda.is_available,
        "mps": torch.backends.mps.is_available,
        "cpu": lambda: True,
    }
    if wanted == "auto":
        return next(device for device, is_present in present.items() if is_present())
    if not present[wanted]():
        raise ModelError(f"SCENESTORE_DEVICE is {wanted}, but torch finds no such device. Set it to auto or cpu.")
    return wanted
