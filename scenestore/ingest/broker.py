"""Celery on Redis: its settings, its queues and the messages in them."""

from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import Any, Self
from urllib.parse import urlsplit

from celery import Celery
from kombu.connection import Connection
from kombu.entity import Queue
from kombu.exceptions import KombuError
from pydantic import BaseModel
from redis import RedisError

from scenestore.errors import InputError, SceneStoreError
from scenestore.ingest.report import Failure
from scenestore.ingest.terms import Terms
from scenestore.settings import Settings
from scenestore.store import schema
from scenestore.store.connection import Graph

STORE_BATCH, CALL = "scenestore.store_batch", "scenestore.call"
# Every worker hears this queue, whatever its store. An ingest that nobody serves calls there.
COMMON_QUEUE = "scenestore"
# A worker has this many batches in hand, so that one keeps the models busy while another is read or written.
SLOTS = 2
SOCKET_SECONDS = 10
BAD_URL = (
    "Give --broker or SCENESTORE_BROKER as redis://:PASSWORD@host:6379/0, or rediss:// for TLS, "
    "with any / ? # or @ in the password percent-encoded."
)

CELERY_SETTINGS = {
    "task_serializer": "json",
    "accept_content": ["json"],
    "task_ignore_result": True,
    # Together these keep a worker from reserving batches that another could start on. Redis would deliver an
    # unacknowledged one again only after an hour, so it is the ingest that hands out a dead worker's batch.
    "task_acks_late": True,
    "worker_prefetch_multiplier": 1,
    "worker_enable_prefetch_count_reduction": False,
    "worker_enable_remote_control": False,
    "worker_cancel_long_running_tasks_on_connection_loss": False,
    "broker_connection_retry_on_startup": True,
    "broker_connection_max_retries": None,
    "broker_channel_error_retry": True,
    "broker_transport_options": {
        "socket_timeout": SOCKET_SECONDS,
        "socket_connect_timeout": SOCKET_SECONDS,
        "socket_keepalive": True,
        # Celery's pauses between tries to reconnect would otherwise grow to half a minute.
        "interval_start": 1,
        "interval_max": 1,
    },
}


class BrokerError(SceneStoreError):
    """Redis cannot be reached or used."""


class Order(BaseModel):
    """The message for one batch."""

    id: str
    root: str
    files: list[dict[str, Any]]
    # A worker died over these files: take them one at a time, with nothing else in hand.
    careful: bool
    # The ingest has seen that it can open these files, so a worker that cannot is at fault.
    vouched: bool
    terms: Terms
    started_ns: int
    max_megapixels: float
    thorough_video: bool = False


class Outcome(BaseModel):
    added: int
    unchanged: int
    skipped: dict[str, int]
    failed: list[Failure]
    seconds: float


class Broker:
    """The queue of one store. Several stores may share a Redis. ``address`` has no password in it."""

    def __init__(self, settings: Settings, graph: Graph) -> None:
        url, self.address = _checked(settings.broker.get_secret_value() if settings.broker else "")
        self.queue = f"{COMMON_QUEUE}.{schema.state(graph)['uid']}"
        self.app = Celery("scenestore", set_as_current=False, fixups=[])
        # Unlike broker_url, these two do not give way to another program's CELERY_BROKER_URL.
        self.app.conf.update(CELERY_SETTINGS, broker_read_url=url, broker_write_url=url)
        self._connection: Connection | None = None
        self.length(self.queue)

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._disconnect()
        self.app.close()

    def length(self, queue: str) -> int:
        with self._connected() as connection:
            return Queue(queue, channel=connection.default_channel).queue_declare().message_count

    def send(self, task: str, queue: str, *arguments: Any, expires: float | None = None) -> None:
        with self._connected() as connection:
            self.app.send_task(
                task, arguments, queue=queue, connection=connection, expires=expires, retry=False, ignore_result=True
            )

    @contextmanager
    def _connected(self) -> Iterator[Connection]:
        try:
            if self._connection is None:
                self._connection = self.app.connection_for_write(transport_options={"max_retries": 0})
            yield self._connection
        except (KombuError, RedisError, OSError) as error:
            self._disconnect()
            raise BrokerError(
                f"Redis cannot be used at {self.address} ({str(error).rstrip('.')}): "
                "check that it is running, and the address and password in --broker or SCENESTORE_BROKER."
            ) from error

    def _disconnect(self) -> None:
        connection, self._connection = self._connection, None
        if connection:
            with suppress(KombuError, RedisError, OSError):
                connection.release()


def _checked(url: str) -> tuple[str, str]:
    """The URL for Celery, and the address to show. A bad one may hold a password anywhere, so it is never shown."""
    try:
        parts = urlsplit(url)
        address = f"{parts.hostname}:{parts.port or 6379}"
        int(parts.path.strip("/") or 0)
    except ValueError:
        raise InputError(BAD_URL) from None
    if parts.scheme not in ("redis", "rediss") or not parts.hostname or "@" in parts.query + parts.fragment:
        raise InputError(BAD_URL)
    # Left alone, Celery would accept any certificate.
    if parts.scheme == "rediss" and "ssl_cert_reqs" not in parts.query:
        url += ("&" if parts.query else "?") + "ssl_cert_reqs=required"
    return url, address
