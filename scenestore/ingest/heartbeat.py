"""Signs of life, written from a thread of their own so that slow work does not look like a death."""

import threading
from collections.abc import Callable
from contextlib import suppress

from scenestore.errors import StoreError
from scenestore.store import runs

# How long a store that is down may hold up a stop.
LAST_BEAT_SECONDS = 10


class Heartbeat:
    """Calls ``beat`` at once, every few seconds, and a last time at ``stop``. ``beats`` counts those that worked."""

    def __init__(self, beat: Callable[[], None]) -> None:
        beat()
        self.beats = 1
        self._beat, self._stopping = beat, threading.Event()
        self._thread = threading.Thread(target=self._go, daemon=True)
        self._thread.start()

    def stop(self) -> None:
        self._stopping.set()
        self._thread.join(LAST_BEAT_SECONDS)

    def _go(self) -> None:
        last = False
        while not last:
            last = self._stopping.wait(runs.BEAT_SECONDS)
            with suppress(StoreError):
                self._beat()
                self.beats += 1
