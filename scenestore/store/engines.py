"""What differs between the two engines: how to reach them, and how each is kept from obeying a user's write."""

import re
import threading
from typing import Literal

import neo4j
from neo4j.exceptions import AuthError, ConfigurationError, DriverError, Neo4jError

from scenestore.errors import StoreError
from scenestore.settings import Settings
from scenestore.store.java import DATABASE
from scenestore.store.local import Address, LocalEngine
from scenestore.store.supervisor import LOG, READER, WRITER

Role = Literal["write", "read", "user"]

OLDEST_NEO4J = (5, 26)
CONNECT_SECONDS = 10


def open_driver(uri: str, user: str, password: str) -> neo4j.Driver:
    return neo4j.GraphDatabase.driver(
        uri,
        auth=(user, password),
        connection_timeout=CONNECT_SECONDS,
        telemetry_disabled=True,
        notifications_min_severity="OFF",
        warn_notification_severity="OFF",
    )


class Neo4j:
    """A server that someone else runs."""

    def __init__(self, uri: str, settings: Settings) -> None:
        self._uri = uri
        self._user = settings.neo4j_user
        try:
            self._driver = open_driver(uri, self._user, settings.neo4j_password.get_secret_value())
        except (ConfigurationError, ValueError):
            # Neither the address nor the driver's message is shown, since a password may be in them.
            raise StoreError(
                "SCENESTORE_NEO4J_URI must look like bolt://host:7687 or neo4j+s://host, "
                "with the login in SCENESTORE_NEO4J_USER and SCENESTORE_NEO4J_PASSWORD."
            ) from None

    def connect(self) -> None:
        try:
            agent = self._driver.get_server_info().agent
        except (Neo4jError, DriverError, ValueError) as error:
            raise self.unreachable(error) from error
        if tuple(int(number) for number in re.findall(r"\b\d+", agent)[:2]) < OLDEST_NEO4J:
            raise StoreError(f"The server at {self._uri} is {agent}: upgrade it to Neo4j 5.26 or later.")

    def session(self, role: Role) -> neo4j.Session:
        return self._driver.session(
            default_access_mode=neo4j.WRITE_ACCESS if role == "write" else neo4j.READ_ACCESS,
            # In a cluster, this makes a read wait for this client's earlier writes.
            bookmark_manager=self._driver.execute_query_bookmark_manager,
        )

    def unreachable(self, error: Exception) -> StoreError:
        if isinstance(error, AuthError):
            return StoreError(
                f"Neo4j at {self._uri} refused the login of {self._user}: "
                "check SCENESTORE_NEO4J_USER and SCENESTORE_NEO4J_PASSWORD."
            )
        return StoreError(
            f"Neo4j cannot be reached at {self._uri} ({reason(error).splitlines()[-1]}): "
            "start it, or correct SCENESTORE_NEO4J_URI."
        )

    def close(self) -> None:
        self._driver.close()


class Local:
    """The store's private engine, whose address changes whenever it has to be started again."""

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
                self._drivers = {user: open_driver(address.uri, user, word) for user, word in address.passwords.items()}
                self._address = address

    def session(self, role: Role) -> neo4j.Session:
        # This engine ignores the access mode: only a user without the right to write stops a write.
        return self._drivers[WRITER if role == "write" else READER].session(database=DATABASE)

    def unreachable(self, error: Exception) -> StoreError:
        return StoreError(f"The local engine does not answer: see {self._engine.folder / LOG}.")

    def close(self) -> None:
        for driver in [*self._retired, *self._drivers.values()]:
            driver.close()
        self._engine.close()


def reason(error: Exception) -> str:
    return ((error.message if isinstance(error, Neo4jError) else str(error)) or type(error).__name__).strip()
