"""Keeps slow work from taking every thread of the server, so that a search always finds one."""

import threading
from collections.abc import Iterator
from contextlib import contextmanager

from werkzeug.exceptions import TooManyRequests

# The requests of one kind that may be running or waiting. Each holds a thread.
ADMITTED = 16


class Lane:
    """Runs ``width`` requests at once, lets some more wait, and refuses the rest."""

    def __init__(self, what: str, width: int) -> None:
        self._what, self._running, self._admitted = what, threading.Semaphore(width), threading.Semaphore(ADMITTED)

    @contextmanager
    def turn(self) -> Iterator[None]:
        if not self._admitted.acquire(blocking=False):
            raise TooManyRequests(f"{ADMITTED} {self._what} are under way already. Try again shortly.", retry_after=5)
        try:
            with self._running:
                yield
        finally:
            self._admitted.release()
