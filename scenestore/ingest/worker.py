"""A worker: loads the models once, and stores the batches that the broker brings.

Its tasks run in threads. Nothing is forked, so the models, the GPU and the store's connections are safe to share.
"""

import logging
import os
import signal
import threading
from collections.abc import Callable, Iterator, Mapping
from contextlib import ExitStack, contextmanager
from pathlib import Path

from celery.worker import state as celery_state
from PIL import Image

from scenestore.errors import InputError
from scenestore.ingest import gpus
from scenestore.ingest.broker import CALL, COMMON_QUEUE, SLOTS, STORE_BATCH, Broker, Order
from scenestore.ingest.heartbeat import Heartbeat
from scenestore.ingest.machine import default_name
from scenestore.ingest.models import Models
from scenestore.ingest.tasks import Tasks
from scenestore.paths import to_text
from scenestore.reasoning.language import Language
from scenestore.settings import Settings
from scenestore.store import batches, runs
from scenestore.store.connection import Graph

TRIAL_PICTURE = 640, 480
# The exit status of a worker that hung: EX_SOFTWARE of sysexits.h.
HUNG = 70

log = logging.getLogger(__name__)


def work(
    graph: Graph,
    settings: Settings,
    models: Models,
    language: Callable[[], Language],
    mounts: Mapping[Path, Path],
    name: str | None,
) -> None:
    """Work until Ctrl-C or SIGTERM. The store's knowledge is left to the ingest, whose words may not be these."""
    for there, here in mounts.items():
        if not (there.is_absolute() and here.exists()):
            raise InputError(
                f"Cannot mount {to_text(there)} at {to_text(here)}. "
                "Give the whole path that the ingest uses, then a folder that exists on this machine."
            )
    name = name or default_name()
    tasks = Tasks(graph, settings, models, language, mounts, name)
    presence = _Presence(graph, name, tasks, settings.max_stall_seconds)

    def stop(*_: object) -> None:
        # Only loading is cut short, and only once: a stop often comes as two signals.
        is_first = not tasks.stopping.is_set()
        tasks.stopping.set()
        celery_state.should_stop = 0
        if is_first and presence.phase == "loading":
            raise KeyboardInterrupt

    celery_state.should_stop = None
    with _on_stop_signals(stop), Broker(settings, graph) as broker, gpus.claim(settings), ExitStack() as stack:
        runs.prune_workers(graph)
        batches.abandon(graph, name)
        stack.callback(Heartbeat(presence.beat).stop)
        stack.callback(setattr, presence, "phase", "stopped")
        log.info(f"The worker {name} is loading its models.")
        presence.device = _load(models, language())
        # Apple's GPU takes calls from one thread only.
        tasks.one_at_a_time = presence.device == "mps"
        # Held throughout, since one thread's leaving it would undo it for the other.
        stack.enter_context(models.single_threaded())
        presence.phase = None
        log.info(f"The worker {name} is ready on {presence.device}, and listens at {broker.address}.")
        _consume(broker, tasks, name, stop)


class _Presence:
    def __init__(self, graph: Graph, name: str, tasks: Tasks, most_stall_seconds: float) -> None:
        self._graph, self._name, self._tasks, self._most_stall_seconds = graph, name, tasks, most_stall_seconds
        self.device = ""
        self.phase: str | None = "loading"

    def beat(self) -> None:
        claims, refusal = self._tasks.claims[:], self._tasks.refusal
        state = self.phase or ("refusing" if refusal else "working" if claims else "idle")
        batches.beat(self._graph, self._name, self.device, state, refusal if state == "refusing" else None, claims)
        for claim in claims:
            if claim.stalled_beats * runs.BEAT_SECONDS > self._most_stall_seconds:
                self._give_up(claim)

    def _give_up(self, claim: batches.Claim) -> None:
        """Celery's time limits do not reach a pool of threads, and only the end of its process stops a hung one."""
        death = f"the worker hung for {self._most_stall_seconds:g} s (SCENESTORE_MAX_STALL_SECONDS)"
        claim.crash(death)
        log.warning(f"Ending, since {death}.")
        os._exit(HUNG)


def _load(models: Models, language: Language) -> str:
    """Load all before the first batch, and try it, so that no photo is blamed for a broken machine."""
    models.use(language.vocabulary, language.ontology)
    models.perceiver([Image.new("RGB", TRIAL_PICTURE)])
    _ = models.composer, language.enricher
    return models.perceiver.vision.device


def _consume(broker: Broker, tasks: Tasks, name: str, stop: Callable[[], None]) -> None:
    crashes: list[Exception] = []

    def store_batch(message: object) -> None:
        order = Order.model_validate(message)
        try:
            tasks.store_batch(order)
        except Exception as error:
            crashes.append(error)
            stop()

    def call(run: str) -> None:
        tasks.call(run)

    broker.app.task(store_batch, name=STORE_BATCH, shared=False)
    broker.app.task(call, name=CALL, shared=False)
    # The pool's threads look tasks up in the default application.
    broker.app.set_default()
    controller = broker.app.WorkController(
        hostname=name,
        pool_cls="threads",
        concurrency=SLOTS,
        queues=[broker.queue, COMMON_QUEUE],
        # Celery's own chatter between workers is not needed, and has left them deaf after a restart of Redis.
        without_gossip=True,
        without_mingle=True,
        without_heartbeat=True,
    )
    controller.start()
    if crashes:
        raise crashes[0]
    if not tasks.stopping.is_set():
        raise RuntimeError("Celery gave up.")


@contextmanager
def _on_stop_signals(handler: Callable[..., None]) -> Iterator[None]:
    with ExitStack() as stack:
        if threading.current_thread() is threading.main_thread():
            for number in (signal.SIGINT, signal.SIGTERM):
                stack.callback(signal.signal, number, signal.signal(number, handler))
        yield
