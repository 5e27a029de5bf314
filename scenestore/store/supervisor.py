"""Owns the local engine: starts it, publishes its address, and stops it when the last client has gone.

This runs as a script in the engine's folder, with the Java command as its arguments. It imports nothing from
scenestore, so that it starts at once and stays small. Clients and supervisor meet only through the files named below.
The system drops a file lock when its holder dies, however it dies, so a lock is the proof that a process is alive.
"""

import base64
import ctypes
import hashlib
import json
import os
import re
import secrets
import signal
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
from filelock import FileLock, Timeout

# Held briefly by whoever joins, starts or decides to stop the engine, so that those never interleave.
GATE = "gate.lock"
# Held by the supervisor for as long as it lives.
RUNNING = "supervisor.lock"
# One held lock for each client.
CLIENTS = "clients"
# The port and the passwords. It counts only while RUNNING is held: a copied store brings its original's along.
ADDRESS = "address.json"
LOG = "engine.log"
# The classes that the engine loaded. From an archive of them it starts in half the time.
CLASSES = "classes.txt"

ARCHIVE_FLAG = "-XX:SharedArchiveFile="
MAIN_CLASS = "com.arcadedb.server.ArcadeDBServer"
WRITER, READER = "root", "reader"
# Long enough that the commands of a script share one engine.
LINGER_SECONDS = 3
# The engine gives its own shutdown 60 s.
STOP_SECONDS = 70
WATCH_SECONDS = 0.5
POLL_SECONDS = 0.01
PR_SET_PDEATHSIG = 1

RIGHTS = {
    WRITER: {
        "access": ["updateSchema"],
        "types": {"*": {"access": ["createRecord", "readRecord", "updateRecord", "deleteRecord"]}},
    },
    READER: {"access": [], "types": {"*": {"access": ["readRecord"]}}},
}


def is_held(path: Path) -> bool:
    try:
        with FileLock(path, timeout=0):
            return False
    except Timeout:
        return True


def write_private(path: Path, text: str) -> None:
    """Replace ``path`` in one step, with a file that only this user can read."""
    draft = path.with_suffix(".draft")
    draft.unlink(missing_ok=True)
    draft.touch(mode=0o600)
    draft.write_text(text, encoding="utf-8")
    draft.replace(path)


def password_hash(password: str) -> str:
    # Stretching protects passwords that can be guessed. For 256 random bits it would only slow every start.
    salt = secrets.token_hex(16)
    digest = hashlib.pbkdf2_hmac("sha256", password.encode(), salt.encode(), iterations=1)
    return f"PBKDF2WithHmacSHA256$1${salt}${base64.b64encode(digest).decode()}"


def create_users() -> dict[str, str]:
    """Write the engine's users and their rights, and return their fresh passwords."""
    passwords = {user: secrets.token_urlsafe(32) for user in RIGHTS}
    users = [
        {"name": user, "password": password_hash(password), "databases": {"*": [user]}}
        for user, password in passwords.items()
    ]
    config = Path("config")
    config.mkdir(exist_ok=True)
    write_private(config / "server-users.jsonl", "".join(json.dumps(user) + "\n" for user in users))
    write_private(config / "server-groups.json", json.dumps({"version": 2, "databases": {"*": {"groups": RIGHTS}}}))
    return passwords


def stop(engine: psutil.Process) -> None:
    with suppress(psutil.NoSuchProcess):
        engine.terminate()
        deadline = time.monotonic() + STOP_SECONDS
        # wait() would not do: in a container with no init, an orphan stays a zombie for ever.
        while engine.status() != psutil.STATUS_ZOMBIE and time.monotonic() < deadline:
            time.sleep(POLL_SECONDS)
        engine.kill()


def stop_orphans() -> None:
    """Stop an engine in this very folder whose supervisor was killed, since it still holds the database."""
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if MAIN_CLASS in process.cmdline() and process.name().startswith("java") and Path().samefile(process.cwd()):
                stop(process)


def die_with_parent() -> None:
    ctypes.CDLL(None).prctl(PR_SET_PDEATHSIG, signal.SIGTERM)


def await_port(engine: psutil.Popen) -> int | None:
    """The Bolt port that the system gave the engine, or None if the engine ended first."""
    while engine.poll() is None:
        log = Path(LOG).read_bytes()
        # The port opens before the database does.
        if b"ArcadeDB Server started" in log and (found := re.search(rb"BOLT connections on \S+:(\d+)", log)):
            return int(found[1])
        time.sleep(POLL_SECONDS)
    return None


def has_clients() -> bool:
    for path in Path(CLIENTS).iterdir():
        if not is_held(path):
            path.unlink(missing_ok=True)
    return any(Path(CLIENTS).iterdir())


def watch(engine: psutil.Popen, folder: Path) -> None:
    """Return when the engine has ended, its folder has gone, or it has had no client for a while."""
    last_used = time.monotonic()
    while engine.poll() is None:
        if not (folder.exists() and folder.samefile(".")):
            # A clean shutdown would write to the old path, where another store may be by now. Commits are synced.
            engine.kill()
            return
        with suppress(Timeout), FileLock(GATE, timeout=0):
            if has_clients():
                last_used = time.monotonic()
            elif time.monotonic() - last_used > LINGER_SECONDS:
                Path(ADDRESS).unlink(missing_ok=True)
                return
        with suppress(psutil.TimeoutExpired):
            engine.wait(WATCH_SECONDS)


def supervise(command: list[str]) -> bool:
    """Returns whether the engine came up."""
    folder = Path.cwd()
    stop_orphans()
    passwords = create_users()
    engine = psutil.Popen(
        command,
        stdout=sys.stderr,
        preexec_fn=die_with_parent if sys.platform == "linux" else None,
        creationflags=getattr(subprocess, "CREATE_NO_WINDOW", 0),
    )
    try:
        if port := await_port(engine):
            write_private(Path(ADDRESS), json.dumps({"folder": str(folder), "port": port, "passwords": passwords}))
            watch(engine, folder)
        return bool(port)
    finally:
        Path(ADDRESS).unlink(missing_ok=True)
        stop(engine)
        engine.wait()


def archive_classes(command: list[str], classes: bytes, archive: Path) -> None:
    """It takes a few seconds, once for all stores. Without the archive the engine only starts more slowly."""
    archive.parent.mkdir(parents=True, exist_ok=True)
    os.chdir(archive.parent)
    with FileLock("archive.lock", timeout=0):
        if not archive.exists():
            Path(CLASSES).write_bytes(classes)
            dump = [*command[:-1], "-Xshare:dump", f"-XX:SharedClassListFile={CLASSES}", f"{ARCHIVE_FLAG}draft"]
            hidden = getattr(subprocess, "CREATE_NO_WINDOW", 0)
            subprocess.run(dump, capture_output=True, check=True, creationflags=hidden)
            Path("draft").chmod(0o644)
            Path("draft").replace(archive)


def main() -> None:
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    program, *options = command = sys.argv[1:]
    archive = next(Path(one.removeprefix(ARCHIVE_FLAG)) for one in options if one.startswith(ARCHIVE_FLAG))
    listing, classes = [] if archive.exists() else [f"-XX:DumpLoadedClassList={CLASSES}"], b""
    # The wait outlasts a client's glance at the lock. If another supervisor has it, this one is not needed.
    with suppress(Timeout), FileLock(RUNNING, timeout=1):
        # Closing the pipe tells the client that started this that the lock is taken.
        os.dup2(sys.stderr.fileno(), sys.stdout.fileno())
        if supervise([program, *listing, *options]) and listing:
            with suppress(OSError):
                classes = Path(CLASSES).read_bytes()
                Path(CLASSES).unlink()
    if classes:
        with suppress(OSError, subprocess.CalledProcessError):
            archive_classes(command, classes, archive)


if __name__ == "__main__":
    main()
