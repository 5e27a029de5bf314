"""Runs a tower: by OpenVINO on a CPU, by torch on a GPU. Arrays go in and come out."""

from contextlib import nullcontext
from importlib import metadata
from pathlib import Path
from queue import SimpleQueue
from typing import TYPE_CHECKING, Any

from numpy.typing import NDArray

from scenestore.encoders.models import Tower
from scenestore.errors import ModelError
from scenestore.features import Floats

if TYPE_CHECKING:
    from torch import Tensor


class OpenVinoRunner:
    """Takes calls from ``lanes`` threads at once, and shares the cores between them. ``hints`` are OpenVINO's."""

    def __init__(self, folder: Path, lanes: int = 1, **hints: str | int) -> None:
        from scenestore.encoders.openvino import ov

        # Pinned threads would wait for their own core while decoding or the engine holds it.
        self._compiled = ov.compile_model(
            folder / "graph.xml", "CPU", {"NUM_STREAMS": lanes, "ENABLE_CPU_PINNING": False, **hints}
        )
        self._idle: SimpleQueue[Any] = SimpleQueue()
        for _ in range(lanes):
            self._idle.put(self._compiled.create_infer_request())

    def __call__(self, *inputs: NDArray[Any]) -> tuple[Floats, ...]:
        request = self._idle.get()
        try:
            return request.infer(list(inputs)).to_tuple()
        finally:
            self._idle.put(request)


class TorchRunner:
    def __init__(self, tower: Tower, device: str) -> None:
        import torch

        from scenestore.encoders.towers import fold_norms

        try:
            self._device, self._module = device, fold_norms(tower.build()).to(device)
        except torch.OutOfMemoryError as error:
            raise ModelError(
                f"{tower.model} does not fit into the GPU's free memory. "
                "Stop the other programs that use it, or set SCENESTORE_DEVICE=cpu."
            ) from error

    def __call__(self, *inputs: NDArray[Any]) -> tuple[Floats, ...]:
        import torch

        return tuple(part.cpu().numpy() for part in self.on_device(*map(torch.from_numpy, inputs)))

    def on_device(self, *inputs: "Tensor") -> tuple["Tensor", ...]:
        """The outputs are left on the device, and on CUDA may still be on their way."""
        import torch

        half = torch.autocast("cuda", torch.float16) if self._device == "cuda" else nullcontext()
        with torch.inference_mode(), half:
            return self._module(*(part.to(self._device) for part in inputs))


def choose_device(wanted: str) -> str:
    """This does not start CUDA, so the process may still fork."""
    if wanted == "cpu" or (wanted == "auto" and metadata.version("torch").endswith("+cpu")):
        return "cpu"
    import torch

    # Counting asks the management library, where ``is_available`` would start the driver.
    present = {"cuda": torch.cuda.device_count() > 0, "mps": torch.backends.mps.is_available(), "cpu": True}
    if wanted == "auto":
        return next(device for device, is_present in present.items() if is_present)
    if not present[wanted]:
        raise ModelError(f"SCENESTORE_DEVICE is {wanted}, but torch finds no such device. Set it to auto or cpu.")
    return wanted
