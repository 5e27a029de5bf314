"""What differs between the two engines: how each is reached, and how each confines a user's query."""

import logging
import re
import threading
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from typing import Any

import neo4j
from neo4j.exceptions import AuthError, ConfigurationError, CypherSyntaxError, DriverError, Neo4jError

from scenestore.errors import QueryError, StoreError
from scenestore.settings import Settings
from scenestore.store import readonly
from scenestore.store.java import DATABASE
from scenestore.store.local import Address, LocalEngine
from scenestore.store.supervisor import READER, WRITER

OLDEST_NEO4J = (5, 26)
CONNECT_SECONDS = 10
TERMINATE_AGAIN_SECONDS = 0.5
TAG = re.compile(r"// scenestore \w{32}\s*")
BOLT_URI = re.compile(r"(bolt|neo4j)(\+s|\+ssc)?://([\w.-]+|\[[\w:.%]+\])(:\d{1,5})?/?(\?(?!.*password).*)?")
BAD_URI = (
    "SCENESTORE_NEO4J_URI must look like bolt://host:7687 or neo4j+s://host, "
    "with the login in SCENESTORE_NEO4J_USER and SCENESTORE_NEO4J_PASSWORD."
)

# With no handler, the driver would print each lost connection, even those that a retry mends.
logging.getLogger("neo4j").addHandler(logging.NullHandler())


class Neo4j:
    """A server that someone else runs."""

    # This waits most of a minute for a restart.
    reconnects = 29

    def __init__(self, uri: str, settings: Settings) -> None:
        self._uri = uri
        self._user = settings.neo4j_user
        # A bad address may hold a password, so neither it nor the driver's message about it is shown.
        if not BOLT_URI.fullmatch(uri):
            raise StoreError(BAD_URI)
        try:
            self._driver = _open_driver(uri, self._user, settings.neo4j_password.get_secret_value())
        except (ConfigurationError, ValueError):
            raise StoreError(BAD_URI) from None

    def connect(self) -> None:
        try:
            agent = self._driver.get_server_info().agent
        except (Neo4jError, DriverError, ValueError) as error:
            raise self.unreachable(error) from error
        check_version(agent)

    def reconnect(self) -> None:
        """The address stays the same, so the driver's pool does this."""

    def session(self, *, writing: bool) -> neo4j.Session:
        return self._driver.session(
            default_access_mode=neo4j.WRITE_ACCESS if writing else neo4j.READ_ACCESS,
            # In a cluster, this makes a read wait for this client's earlier writes.
            bookmark_manager=self._driver.execute_query_bookmark_manager,
        )

    @contextmanager
    def ask(self, text: str, parameters: dict[str, Any], seconds: float | None) -> Iterator[neo4j.Result]:
        with self.session(writing=False) as session, closing(session.begin_transaction(timeout=seconds)) as transaction:
            try:
                summary = transaction.run(f"EXPLAIN\n{text}", parameters).consume()
            except CypherSyntaxError as error:
                raise _syntax_error(error) from error
            readonly.check_type(summary.query_type)
            readonly.check_plan(summary.plan)
            yield transaction.run(text, parameters)

    def unreachable(self, error: Exception) -> StoreError:
        if isinstance(error, AuthError):
            return StoreError(
                f"Neo4j at {self._uri} refused the login of {self._user}: "
                "check SCENESTORE_NEO4J_USER and SCENESTORE_NEO4J_PASSWORD."
            )
        return StoreError(
            f"Neo4j cannot be used at {self._uri} ({reason(error).splitlines()[-1]}): "
            "check that it is running, and that SCENESTORE_NEO4J_URI names its Bolt port."
        )

    def close(self) -> None:
        self._driver.close()


class Local:
    """The store's private engine, whose address changes whenever it has to be started again."""

    # Few, because a statement that exhausts the heap ends the engine every time.
    reconnects = 4

    def __init__(self, settings: Settings) -> None:
        self._engine = LocalEngine(settings)
        self._lock = threading.Lock()
        self._address: Address | None = None
        self._drivers: dict[str, neo4j.Driver] = {}
        self._retired: list[neo4j.Driver] = []

    def connect(self) -> None:
        with self._lock:
            address = self._engine.address()
            if address != self._address:
                # Other threads may still be inside the old drivers, which cannot be closed under them.
                self._retired += self._drivers.values()
                self._drivers = {user: _open_driver(address.uri, user, key) for user, key in address.passwords.items()}
                self._address = address

    reconnect = connect

    def session(self, *, writing: bool) -> neo4j.Session:
        # This engine ignores the access mode: only a user without the right to write stops a write.
        return self._drivers[WRITER if writing else READER].session(database=DATABASE)

    @contextmanager
    def ask(self, text: str, parameters: dict[str, Any], seconds: float | None) -> Iterator[neo4j.Result]:
        # This engine ignores the driver's timeout too, but it can terminate a query, which the tag identifies.
        # The tag comes first because the engine lists only the start of each query.
        tag = f"// scenestore {uuid.uuid4().hex}"
        finished = threading.Event()
        if seconds is not None:
            threading.Thread(target=self._limit, args=(tag, seconds, finished), daemon=True).start()
        session = self.session(writing=False)
        try:
            result = session.begin_transaction().run(f"{tag}\n{text.rstrip().removesuffix(';')}", parameters)
            yield result
            # The right to update a record is checked only by a commit, which never comes.
            readonly.check_type(result.consume().query_type)
        except (GeneratorExit, KeyboardInterrupt, QueryError):
            # Left alone, the engine would compute every remaining row in order to discard it.
            self._terminate(tag)
            raise
        finally:
            finished.set()
            # Closing rolls the transaction back.
            with suppress(Neo4jError, DriverError):
                session.close()

    def _limit(self, tag: str, seconds: float, finished: threading.Event) -> None:
        while not finished.wait(seconds):
            self._terminate(tag)
            seconds = TERMINATE_AGAIN_SECONDS

    def _terminate(self, tag: str) -> None:
        with suppress(Neo4jError, DriverError), self.session(writing=False) as session:
            for running in session.run("SHOW TRANSACTIONS").data():
                if tag in (running["currentQuery"] or ""):
                    session.run("TERMINATE TRANSACTIONS $id", id=running["transactionId"]).consume()

    def unreachable(self, error: Exception) -> StoreError:
        return self._engine.failure("stopped answering")

    def close(self) -> None:
        for driver in [*self._retired, *self._drivers.values()]:
            driver.close()
        self._engine.close()


def check_version(agent: str) -> None:
    """``agent`` is how a server introduces itself: ``Neo4j/5.26.30``, ``Neo4j/2025.01.0``."""
    if tuple(int(number) for number in re.findall(r"\b\d+", agent)[:2]) < OLDEST_NEO4J:
        raise StoreError(f"SCENESTORE_NEO4J_URI leads to {agent}, which is too old: upgrade to Neo4j 5.26 or later.")


def reason(error: Exception) -> str:
    message = error.message if isinstance(error, Neo4jError) else str(error)
    message = TAG.sub("", message or type(error).__name__).strip()
    return message.replace("set arcadedb.queryMaxHeapRAM", "raise SCENESTORE_ENGINE_HEAP_MB")


def _syntax_error(error: CypherSyntaxError) -> QueryError:
    """The engine's message, with its position counted without the line that holds ``EXPLAIN``."""
    position = re.compile(r"line (\d+), column (\d+) \(offset: \d+\)")
    return QueryError(position.sub(lambda at: f"line {max(int(at[1]) - 1, 1)}, column {at[2]}", reason(error)))


def _open_driver(uri: str, user: str, password: str) -> neo4j.Driver:
    return neo4j.GraphDatabase.driver(
        uri,
        auth=(user, password),
        connection_timeout=CONNECT_SECONDS,
        telemetry_disabled=True,
        notifications_min_severity="OFF",
        warn_notification_severity="OFF",
    )
