"""A network's file: its weights in half precision, with the settings that build it and those that trained it."""

import json
from pathlib import Path
from typing import Any, ClassVar, Self

from safetensors import SafetensorError, safe_open
from safetensors.torch import save
from torch import nn

from scenestore.errors import ModelError


class SavedNetwork(nn.Module):
    """``NAME`` is the one in ``scenestore train NAME``, and ``settings`` are the constructor's arguments, as JSON."""

    NAME: ClassVar[str]
    settings: dict[str, Any]

    def save(self, path: Path, training: dict[str, Any]) -> None:
        tensors = {
            name: (tensor.half() if tensor.is_floating_point() else tensor).contiguous()
            for name, tensor in self.state_dict().items()
        }
        # One key, because safetensors writes several in no fixed order and equal runs should give equal files.
        path.write_bytes(save(tensors, {self.NAME: json.dumps({"network": self.settings, "training": training})}))

    @classmethod
    def load(cls, path: Path) -> Self:
        try:
            with safe_open(path, "pt") as file:
                network = cls(**json.loads((file.metadata() or {})[cls.NAME])["network"])
                network.load_state_dict({name: file.get_tensor(name) for name in file.keys()})  # noqa: SIM118
        except (OSError, SafetensorError, KeyError, TypeError, ValueError, RuntimeError) as error:
            raise ModelError(
                f"{path} cannot be read as a {cls.NAME} network. Make one with: scenestore train {cls.NAME}"
            ) from error
        return network.eval().requires_grad_(False)
