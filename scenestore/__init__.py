"""A semantic scene store: photos in, scene graphs and answers with evidence out."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from scenestore.errors import SceneStoreError

if TYPE_CHECKING:
    from scenestore.library import SceneStore
    from scenestore.scene import Scene
    from scenestore.settings import Settings

__all__ = ["Scene", "SceneStore", "SceneStoreError", "Settings"]

_HOMES = {"Scene": "scene", "SceneStore": "library", "Settings": "settings"}


def __getattr__(name: str) -> Any:
    # Loaded on first use, so that `scenestore --help` and the helper processes start at once.
    if name not in _HOMES:
        raise AttributeError(f"module 'scenestore' has no attribute {name!r}")
    return getattr(import_module(f"scenestore.{_HOMES[name]}"), name)
