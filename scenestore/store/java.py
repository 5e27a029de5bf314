"""The command line and the environment of the local engine."""

import hashlib
import importlib.util
import os
from pathlib import Path

from scenestore.errors import StoreError
from scenestore.settings import Settings
from scenestore.store.supervisor import ARCHIVE_FLAG, MAIN_CLASS

DATABASE = "scenes"
HOST = "127.0.0.1"

# Paths are relative to the engine's folder, so that a store can be moved.
ENGINE_SETTINGS = {
    "server.plugins": "Bolt:com.arcadedb.bolt.BoltProtocolPlugin",
    "server.defaultDatabases": f"{DATABASE}[]",
    "bolt.host": HOST,
    "bolt.port": "0",
    # Past the default of 16 MB the engine stops answering and the driver waits for ever, so the heap is the limit.
    "bolt.maxMessageSize": str(2**31 - 1),
    "bolt.packstream.maxValueLength": str(2**31 - 1),
    "bolt.packstream.maxElements": str(2**31 - 1),
    # The HTTP server cannot be turned off.
    "server.httpIncomingHost": HOST,
    "server.httpIncomingPort": "0",
    "server.httpsIoThreads": "1",
    "server.httpWorkerThreads": "2",
    # The default does not sync commits.
    "txWalFlush": "1",
    # Commits wait in the heap until their pages are written. The default lets 512 pile up behind a slow disk.
    "pageFlushQueue": "2",
    "opencypher.loadCsv.allowFileUrls": "false",
    "opencypher.loadCsv.allowRemoteUrls": "false",
    # The default refuses to sort or group over 500,000 rows, whatever the heap. A budget in bytes still applies.
    "queryMaxHeapElementsAllowedPerOp": "-1",
    "polyglotEngineEnabled": "false",
    "serverMetrics": "false",
    "server.healthCheck.enabled": "false",
    "support.autoRegister": "false",
    "server.saltIterations": "1",
}

JAVA_FLAGS = [
    # No collector threads run beside the models, and the heap grows only when it must.
    "-XX:+UseSerialGC",
    "-Xms64m",
    "-XX:+UseCompactObjectHeaders",
    "-XX:-UsePerfData",
    # Starting again from the synced log is safer than running on with a dead thread.
    "-XX:+ExitOnOutOfMemoryError",
    "-Djava.awt.headless=true",
    "-Djava.net.preferIPv4Stack=true",
    # Dates must not depend on where the store is opened.
    "-Duser.timezone=UTC",
]


def command(settings: Settings) -> list[str]:
    # Importing the package would load JPype, which is slow and not needed.
    spec = importlib.util.find_spec("arcadedb_embedded")
    if spec is None or spec.origin is None:
        raise StoreError("The local engine is missing: install arcadedb-embedded, or set SCENESTORE_NEO4J_URI.")
    package = Path(spec.origin).parent
    # Java uses an archive only with the very files and flags that it was made from.
    made_from = hashlib.sha256(repr((package, Path(spec.origin).stat().st_mtime_ns, JAVA_FLAGS)).encode())
    return [
        str(package / "jre" / "bin" / "java"),
        f"-Xmx{settings.engine_heap_mb}m",
        *JAVA_FLAGS,
        f"{ARCHIVE_FLAG}{settings.cache.absolute() / 'engine' / made_from.hexdigest()[:16]}.jsa",
        *(f"-Darcadedb.{name}={value}" for name, value in ENGINE_SETTINGS.items()),
        "-cp",
        str(package / "jars" / "*"),
        MAIN_CLASS,
    ]


def environment() -> dict[str, str]:
    # Options meant for the user's other Java programs can clash with the flags above.
    foreign = {"JAVA_TOOL_OPTIONS", "JDK_JAVA_OPTIONS", "_JAVA_OPTIONS"}
    kept = {name: value for name, value in os.environ.items() if name not in foreign}
    # In the C locale, Java cannot open a folder whose name is not ASCII.
    return kept | {"LC_ALL": "C.UTF-8"}
