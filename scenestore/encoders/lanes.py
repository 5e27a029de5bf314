"""Shares a device between threads, and makes do with less when its memory runs out."""

import logging
import threading
from collections.abc import Callable, Sequence
from queue import SimpleQueue
from typing import Any, TypeVar

import torch

from scenestore.errors import ModelError

T = TypeVar("T")

log = logging.getLogger(__name__)


class Lanes:
    """Up to ``count`` batches are on the device at once, each in a stream of its own, so none waits for another."""

    def __init__(self, device: str, count: int, batch_size: int) -> None:
        self._count, self._batch_size = count, batch_size
        self._streams: Any = torch.get_device_module(device)
        self._lock = threading.Lock()
        self._idle: SimpleQueue[Any] = SimpleQueue()
        for _ in range(count):
            self._idle.put(self._streams.Stream())

    def __call__(self, work: Callable[[Sequence[T]], None], items: Sequence[T]) -> None:
        """Call ``work`` on the items, a batch at a time. It must be safe to repeat."""
        while items:
            stream = self._idle.get()
            batch, is_alone = items[: self._batch_size], self._count == 1
            try:
                with self._streams.stream(stream), torch.inference_mode():
                    work(batch)
                items = items[len(batch) :]
            except torch.OutOfMemoryError as error:
                if is_alone:
                    self._halve(len(batch), error)
                elif self._close_one():
                    stream = None
            finally:
                if stream is not None:
                    self._idle.put(stream)

    def _close_one(self) -> bool:
        """Lanes close first: only a batch that fails with the device to itself is known to be too large."""
        with self._lock:
            is_spare = self._count > 1
            self._count -= is_spare
            return is_spare

    def _halve(self, failed: int, error: Exception) -> None:
        if failed == 1:
            raise ModelError(
                "One photo does not fit into the GPU's free memory. "
                "Stop the other programs that use it, or set SCENESTORE_DEVICE=cpu."
            ) from error
        self._batch_size = failed // 2
        log.warning(f"The GPU ran out of memory, so it takes {self._batch_size} photos at a time.")
