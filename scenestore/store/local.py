"""A client's hold on the private engine of one store folder."""

import json
import subprocess
import sys
import threading
import time
import uuid
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from dataclasses import dataclass, field

from filelock import FileLock, Timeout

from scenestore.errors import StoreError
from scenestore.settings import Settings
from scenestore.store import java, supervisor
from scenestore.store.supervisor import ADDRESS, CLIENTS, GATE, LOG, POLL_SECONDS, RUNNING

# Generous, because after a crash the engine checks its whole database before it answers.
START_SECONDS = 600
LOG_TAIL_LINES = 8


@dataclass(frozen=True)
class Address:
    folder: str
    port: int
    passwords: dict[str, str] = field(repr=False)

    @property
    def uri(self) -> str:
        return f"bolt://{java.HOST}:{self.port}"


class LocalEngine:
    """Keeps the store's engine running until ``close()``, or until this process ends."""

    def __init__(self, settings: Settings) -> None:
        self.folder = settings.home / "engine"
        self._settings = settings
        self._hold = FileLock(self.folder / CLIENTS / f"{uuid.uuid4().hex}.lock", thread_local=False)
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            (self.folder / CLIENTS).mkdir(exist_ok=True)
            with self._gate():
                self._hold.acquire()
        except OSError as error:
            raise self._unusable(error) from error

    def address(self) -> Address:
        """Where the engine listens. If it is not running, it is started first."""
        if not self.folder.is_dir():
            raise StoreError(f"The store {self._settings.home} was moved or removed while in use: open it again.")
        deadline = time.monotonic() + START_SECONDS
        started = False
        try:
            while time.monotonic() < deadline:
                with self._gate():
                    if supervisor.is_held(self.folder / RUNNING):
                        # With no address, or one from before the store was moved, the engine is on its way up or down.
                        with suppress(FileNotFoundError):
                            address = Address(**json.loads((self.folder / ADDRESS).read_bytes()))
                            if self.folder.samefile(address.folder):
                                return address
                    elif started:
                        raise self.failure("stopped while starting")
                    else:
                        self._start()
                        started = True
                time.sleep(2 * POLL_SECONDS)
            raise self.failure(f"did not start in {START_SECONDS} s")
        except OSError as error:
            raise self._unusable(error) from error

    def launch(self) -> None:
        """Start the engine if it is not running, without waiting for it. ``address`` reports any failure."""
        with suppress(OSError), self._gate():
            if not supervisor.is_held(self.folder / RUNNING):
                self._start()

    def close(self) -> None:
        self._hold.release()

    def _gate(self) -> FileLock:
        return FileLock(self.folder / GATE, timeout=START_SECONDS, poll_interval=POLL_SECONDS)

    def _start(self) -> None:
        command = [sys.executable, "-P", supervisor.__file__, *java.command(self._settings)]
        (self.folder / ADDRESS).unlink(missing_ok=True)
        with (self.folder / LOG).open("wb") as log:
            process = subprocess.Popen(
                command,
                cwd=self.folder,
                env=java.environment(),
                stdin=subprocess.DEVNULL,
                stdout=subprocess.PIPE,
                stderr=log,
                # Out of reach of Ctrl-C and of a closing terminal: the first is for POSIX, the second for Windows.
                start_new_session=True,
                creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
            )
        # Reaps the supervisor if it ends before this process does.
        threading.Thread(target=process.wait, daemon=True).start()
        assert process.stdout is not None
        with process.stdout:
            process.stdout.read()

    def failure(self, how: str) -> StoreError:
        log = self.folder / LOG
        text = log.read_text(encoding="utf-8", errors="replace") if log.exists() else ""
        if "OutOfMemoryError" in text:
            return StoreError("The local engine ran out of memory: ask for less, or raise SCENESTORE_ENGINE_HEAP_MB.")
        lines = text.splitlines()
        # Java's stack frames are indented, and would push the cause out of sight.
        tail = "\n".join([line for line in lines if line and not line.startswith("\t")][-LOG_TAIL_LINES:])
        return StoreError(f"The local engine {how}; its log, {log}, ends with:\n{tail}")

    def _unusable(self, error: OSError) -> StoreError:
        if isinstance(error, Timeout):
            return StoreError(f"Another process keeps {error.lock_file} locked: resume it or end it.")
        return StoreError(
            f"The store {self._settings.home} cannot be used ({error.strerror}): "
            "set SCENESTORE_HOME to a folder on a local disk that you can write to."
        )


@contextmanager
def starting(settings: Settings) -> Iterator[None]:
    """Have the local engine come up during a block, if the settings use it."""
    if settings.neo4j_uri:
        yield
        return
    with closing(LocalEngine(settings)) as engine:
        engine.launch()
        yield
