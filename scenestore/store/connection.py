"""One Bolt connection for both engines, with retries and with errors that say what to do."""

import random
import time
from collections.abc import Callable
from functools import partial
from typing import Any, Literal, Protocol, Self, TypeVar

import neo4j
from neo4j.exceptions import AuthError, DriverError, Neo4jError, ServiceUnavailable, SessionExpired

from scenestore.errors import StoreError
from scenestore.settings import Settings
from scenestore.store.engines import Local, Neo4j, Role, reason

T = TypeVar("T")
Row = dict[str, Any]

RETRY_SECONDS = 60
FIRST_PAUSE_SECONDS = 0.01
LONGEST_PAUSE_SECONDS = 1
LOST = (ServiceUnavailable, SessionExpired, AuthError)


class Run(Protocol):
    """Runs one statement in a transaction, and returns its rows."""

    def __call__(self, query: str, /, **parameters: Any) -> list[Row]: ...


class Graph:
    """The store's graph: on Neo4j if the settings name one, else on the local engine. Threads may share it."""

    def __init__(self, settings: Settings) -> None:
        self.engine: Literal["neo4j", "local"] = "neo4j" if settings.neo4j_uri else "local"
        self._server = Neo4j(settings.neo4j_uri, settings) if settings.neo4j_uri else Local(settings)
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
        return self._retry("read", lambda session: _rows(session, query, **parameters))

    def write(self, work: Callable[[Run], T]) -> T:
        def transact(session: neo4j.Session) -> T:
            with session.begin_transaction() as transaction:
                return work(partial(_rows, transaction))

        return self._retry("write", transact)

    def define(self, query: str) -> None:
        self._retry("write", lambda session: _rows(session, query))

    def _retry(self, role: Role, attempt: Callable[[neo4j.Session], T]) -> T:
        deadline = time.monotonic() + RETRY_SECONDS
        pause = FIRST_PAUSE_SECONDS
        while True:
            try:
                with self._server.session(role) as session:
                    return attempt(session)
            except (Neo4jError, DriverError) as error:
                if time.monotonic() > deadline or not (isinstance(error, LOST) or error.is_retryable()):
                    raise StoreError(f"The graph engine refused a statement: {reason(error)}") from error
                time.sleep(random.uniform(0, pause))
                pause = min(2 * pause, LONGEST_PAUSE_SECONDS)
                if isinstance(error, LOST):
                    self._server.connect()


def _rows(runner: neo4j.Session | neo4j.Transaction, query: str, /, **parameters: Any) -> list[Row]:
    result = runner.run(query, parameters)
    columns = result.keys()
    return [dict(zip(columns, record, strict=True)) for record in result]
