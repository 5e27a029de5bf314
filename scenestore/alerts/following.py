"""Checks alerts and feeds the webhook from threads of their own, so that neither holds up an ingest."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from scenestore.alerts.checking import Checker
from scenestore.alerts.webhook import Webhook, pause
from scenestore.errors import StoreError

POLL_SECONDS = 1
# Whoever stores a batch checks it at once. A server or a worker waits this long for that, rather than all do the work.
STANDBY_SECONDS = 2
# How long a check that is under way, or a store that is down, may hold up a stop.
LAST_CHECK_SECONDS = 5
# What a dead receiver can add to the end of a job.
LAST_POSTS_SECONDS = 3
# With many events waiting, some are always due, and a dead receiver would be tried at every look.
LONGEST_SENDER_PAUSE_SECONDS = 15

log = logging.getLogger(__name__)


class Follower:
    def __init__(self, checker: Checker, webhook: Webhook | None) -> None:
        self._checker, self._webhook = checker, webhook
        self._has_sender = threading.Lock()

    @contextmanager
    def __call__(self, standby: bool = False) -> Iterator[None]:
        """Follow the store during a job. When the job ends well, its events exist.

        On ``standby`` it takes up only what others leave undone, and does not wait for that at the end.
        """
        with ExitStack() as stack:
            if (webhook := self._webhook) and self._has_sender.acquire(blocking=False):
                stack.callback(self._has_sender.release)
                stack.enter_context(_beside(lambda stopping: _send(webhook, stopping), LAST_POSTS_SECONDS))
            with _beside(self._stand_by if standby else self._keep_up, LAST_CHECK_SECONDS):
                yield
            if not standby:
                try:
                    self._checker.check(self._checker.last_arrival())
                except StoreError as error:
                    log.warning(f"The alerts are behind. {error} To catch up, run: scenestore alert events")

    def _keep_up(self, stopping: threading.Event) -> None:
        while not stopping.wait(POLL_SECONDS):
            with suppress(StoreError):
                if until := self._checker.last_arrival():
                    self._checker.check(until, lambda: not stopping.is_set())

    def _stand_by(self, stopping: threading.Event) -> None:
        until = 0
        while not stopping.is_set():
            with suppress(StoreError):
                self._checker.check(until, lambda: not stopping.is_set())
                until = self._checker.last_arrival()
            stopping.wait(STANDBY_SECONDS)


def _send(webhook: Webhook, stopping: threading.Event) -> None:
    failures, is_last = 0, False
    while True:
        with suppress(StoreError):
            failures = 0 if webhook.deliver() else failures + 1
        if is_last:
            return
        is_last = stopping.wait(min(pause(failures), LONGEST_SENDER_PAUSE_SECONDS) if failures else POLL_SECONDS)


@contextmanager
def _beside(job: Callable[[threading.Event], None], patience: float) -> Iterator[None]:
    stopping = threading.Event()
    thread = threading.Thread(target=job, args=[stopping], daemon=True)
    thread.start()
    try:
        yield
    finally:
        stopping.set()
        thread.join(patience)
