"""One Bolt connection for both engines, with retries and with errors that say what to do."""

import math
import random
import shutil
import time
from collections.abc import Callable, Generator, Iterator, Mapping
from contextlib import nullcontext
from functools import partial
from itertools import islice
from typing import Any, Literal, Protocol, Self, TypeVar

import neo4j
from filelock import FileLock
from neo4j.exceptions import AuthError, DriverError, Neo4jError, ServiceUnavailable, SessionExpired

from scenestore.errors import QueryError, StoreError
from scenestore.settings import Settings
from scenestore.store import readonly
from scenestore.store.engines import Local, Neo4j, reason
from scenestore.store.rows import Row, Rows

T = TypeVar("T")

LOST = (ServiceUnavailable, SessionExpired, AuthError)
FIRST_RECONNECT_SECONDS = 0.1
# Well under the time after which a silent worker is taken for dead.
LONGEST_RECONNECT_SECONDS = 2

# The driver's own retries first pause for a second, which is many times the length of a transaction here.
FIRST_PAUSE_SECONDS = 0.01
LONGEST_PAUSE_SECONDS = 1
# About a minute of pauses.
CONFLICT_TRIES = 120
# Whoever loses a race to make the same node or index is told that it exists, and finds it on the next try.
# A true duplicate gets the same error, so these have few tries.
RACE_TRIES = 8
RACES = {
    "Neo.ClientError.Schema.ConstraintValidationFailed",
    "Neo.ClientError.Schema.EquivalentSchemaRuleAlreadyExists",
    "Neo.ClientError.Schema.ConstraintAlreadyExists",
    "Neo.ClientError.Schema.IndexAlreadyExists",
}
FULL_DISK_BYTES = 2**24


class Run(Protocol):
    """Runs one statement in a transaction, and returns its rows."""

    def __call__(self, query: str, /, **parameters: Any) -> list[Row]: ...


class Graph:
    """The store's graph: on Neo4j if the settings name one, else on the local engine.

    Threads may share one. Processes may not: open it after a fork.
    """

    def __init__(self, settings: Settings) -> None:
        self.engine: Literal["neo4j", "local"] = "neo4j" if settings.neo4j_uri else "local"
        self._server = Neo4j(settings.neo4j_uri, settings) if settings.neo4j_uri else Local(settings)
        self._home = settings.home
        self._turn = settings.home / "engine" / "write.lock"
        self._closed = False
        try:
            self._server.connect()
        except BaseException:
            self.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def close(self) -> None:
        if not self._closed:
            self._closed = True
            self._server.close()

    def read(self, query: str, /, **parameters: Any) -> list[Row]:
        """The rows of one of scenestore's own queries, with the driver's types as values."""

        def attempt() -> list[Row]:
            with self._server.session(writing=False) as session:
                return _rows(session, query, **parameters)

        return self._own(attempt)

    def stream(self, query: str) -> Iterator[neo4j.Record]:
        """``read``, for more rows than memory holds."""
        return islice(self._stream(query, {}, None), 1, None)

    def write(self, work: Callable[[Run], T]) -> T:
        """Call ``work`` in one transaction, which is rolled back if it raises.

        ``work`` must be safe to repeat. It runs again after a conflict, and after a connection that was lost during
        the commit, when the first try may have been stored.
        """

        def attempt() -> T:
            with self._server.session(writing=True) as session, session.begin_transaction() as transaction:
                return work(partial(_rows, transaction))

        return self._own(attempt)

    def write_in_turn(self, work: Callable[[Run], T]) -> T:
        """``write``, for work that decides by what it reads. On Neo4j it must begin by locking the ``Store`` node.

        The local engine has no such locks, and shows a transaction what others commit meanwhile, so its writers
        take turns at a file.
        """
        with FileLock(self._turn, poll_interval=FIRST_PAUSE_SECONDS) if self.engine == "local" else nullcontext():
            return self.write(work)

    def define(self, query: str) -> None:
        """Run a ``CREATE CONSTRAINT`` or ``CREATE INDEX`` statement that has ``IF NOT EXISTS``."""

        def attempt() -> None:
            with self._server.session(writing=True) as session:
                session.run(query).consume()

        self._own(attempt)

    def query(self, text: str, parameters: Mapping[str, Any], *, seconds: float | None = None) -> Rows:
        """Stream the answer to a user's Cypher, which can only read. After ``seconds``, the engine is stopped on it."""
        readonly.check_text(text)
        return Rows(self._stream(text, dict(parameters), seconds))

    def _stream(self, text: str, parameters: dict[str, Any], seconds: float | None) -> Generator[Any, None, None]:
        def reach() -> None:
            with self._server.ask("RETURN 1", {}, None) as result:
                result.consume()

        deadline = math.inf if seconds is None else time.monotonic() + seconds
        too_slow = QueryError(f"The query ran past its limit of {seconds} s: narrow it, or add LIMIT.")
        # The query is sent once, since one that exhausts the engine's memory would end it every time.
        self._own(reach)
        try:
            with self._server.ask(text, parameters, seconds) as result:
                yield result.keys()
                for record in result:
                    if time.monotonic() >= deadline:
                        raise too_slow
                    yield record
        except LOST as error:
            raise QueryError(f"The engine stopped during this query. {self._server.unreachable(error)}") from error
        except (Neo4jError, DriverError) as error:
            raise (too_slow if time.monotonic() >= deadline else QueryError(reason(error))) from error
        except (ValueError, TypeError, OverflowError) as error:
            raise QueryError(f"The query has a value that cannot be sent or read: {error}.") from error

    def _own(self, attempt: Callable[[], T]) -> T:
        try:
            return self._retry(attempt)
        except (Neo4jError, DriverError) as error:
            # The local engine says only that its commit failed.
            if self.engine == "local" and self._home.is_dir() and shutil.disk_usage(self._home).free < FULL_DISK_BYTES:
                raise StoreError(f"The disk that holds the store {self._home} is full: free some space.") from error
            raise StoreError(f"The graph engine refused a statement: {reason(error)}") from error

    def _retry(self, attempt: Callable[[], T]) -> T:
        losses = conflicts = races = 0
        while not self._closed:
            try:
                return attempt()
            except LOST as error:
                if losses == self._server.reconnects or (isinstance(error, AuthError) and self.engine == "neo4j"):
                    raise self._server.unreachable(error) from error
                time.sleep(min(FIRST_RECONNECT_SECONDS * 2**losses, LONGEST_RECONNECT_SECONDS))
                losses += 1
                self._server.reconnect()
            except Neo4jError as error:
                conflicts += 1
                races += error.code in RACES
                if (
                    not (error.code in RACES or _is_conflict(error))
                    or races == RACE_TRIES
                    or conflicts == CONFLICT_TRIES
                ):
                    raise
                time.sleep(random.uniform(0, min(FIRST_PAUSE_SECONDS * 2**conflicts, LONGEST_PAUSE_SECONDS)))
        raise StoreError("The store is closed: open it again.")


def _is_conflict(error: Neo4jError) -> bool:
    # Both engines call a lack of memory transient, but a query that is too large would be just as large next time.
    return error.is_retryable() and "Memory" not in (error.code or "")


def _rows(runner: neo4j.Session | neo4j.Transaction, query: str, /, **parameters: Any) -> list[Row]:
    result = runner.run(query, parameters)
    columns = result.keys()
    return [dict(zip(columns, record, strict=True)) for record in result]
