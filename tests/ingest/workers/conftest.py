import itertools
import json
import os
import signal
import socket
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import pytest
from PIL import Image

from scenestore.store.connection import Graph

LAUNCH = Path(__file__).with_name("launch.py")
PATIENCE_SECONDS = 300
# What says when or in which order a thing was written, not what it is.
INCIDENTAL = {"change", "found_at"}


class Process(subprocess.Popen):
    """In a process group of its own, with its output in files."""

    def __init__(self, command, log, env):
        self._out, self._err = log.with_suffix(".out"), log.with_suffix(".err")
        with self._out.open("w") as out, self._err.open("w") as err:
            super().__init__(command, stdout=out, stderr=err, env=os.environ | env, start_new_session=True)

    @property
    def said(self):
        return self._err.read_text() + self._out.read_text()

    def report(self):
        assert self.wait(PATIENCE_SECONDS) in (0, 3), self.said
        return json.loads(self._out.read_text())

    def signal_group(self, number=signal.SIGKILL):
        with suppress(ProcessLookupError):
            os.killpg(self.pid, number)
        return self.wait(PATIENCE_SECONDS)


class Site:
    """An archive, a Redis of its own, and the processes around them."""

    password = "never-shown"

    def __init__(self, folder):
        self.folder, self.archive, self.processes = folder, folder / "archive", []
        self.archive.mkdir()
        self.port, self._numbers = self.free_port(), itertools.count()
        self.url = f"redis://:{self.password}@127.0.0.1:{self.port}/0"
        self.env = {"SCENESTORE_BROKER": self.url}

    def use(self, settings):
        self.env["SCENESTORE_HOME"] = str(settings.home)
        if settings.neo4j_uri:
            self.env |= {"SCENESTORE_NEO4J_URI": settings.neo4j_uri, "SCENESTORE_NEO4J_PASSWORD": "scenestore-test"}

    def add_photos(self, count, width=None):
        paths = []
        for number in itertools.islice(self._numbers, count):
            paths.append(self.archive / f"{number:05}.png")
            Image.new("RGB", (width or 30 + number % 3, 20), (*divmod(number, 256), 0)).save(paths[-1])
        return paths

    def spawn(self, *command, **env):
        log = self.folder / f"log-{len(self.processes)}"
        self.processes.append(Process(command, log, {name: str(value) for name, value in (self.env | env).items()}))
        return self.processes[-1]

    def run(self, *arguments, **env):
        return self.spawn(sys.executable, LAUNCH, *arguments, **env)

    def ingest(self, **env):
        return self.run("ingest", self.archive, "--json", **env)

    def start_redis(self):
        """It saves nothing, so it comes back empty after a kill."""
        options = "--bind", "127.0.0.1", "--port", str(self.port), "--requirepass", self.password
        self.redis = self.spawn("redis-server", *options, "--save", "", "--dir", self.folder)
        self.hear(self.redis, "Ready to accept connections")

    def until(self, happened):
        deadline = time.monotonic() + PATIENCE_SECONDS
        while not (result := happened()):
            assert time.monotonic() < deadline, "\n".join(process.said[-1000:] for process in self.processes[-5:])
            time.sleep(0.1)
        return result

    def hear(self, process, text):
        self.until(lambda: text in process.said or process.poll() is not None)
        assert text in process.said

    def calm_contents(self, settings):
        """What one undisturbed local ingest makes of the archive, in the new store that ``settings`` name."""
        self.ingest(SCENESTORE_BROKER="", SCENESTORE_NEO4J_URI="", SCENESTORE_HOME=settings.home).report()
        with Graph(settings) as graph:
            return self.contents(graph)

    @staticmethod
    def contents(graph):
        """Every node and edge of the scenes and their files, with repeats."""
        found = []
        for label in ("File", "Image", "Object", "Features"):
            found += graph.read(f"MATCH (n:{label}) RETURN '{label}' AS kind, properties(n) AS values")
            found += graph.read(
                f"MATCH (a:{label})-[edge]->(b) "
                "RETURN [coalesce(a.id, a.path), type(edge), b.id] AS kind, properties(edge) AS values"
            )
        return sorted(
            repr((row["kind"], sorted(item for item in row["values"].items() if item[0] not in INCIDENTAL)))
            for row in found
        )

    @staticmethod
    def free_port():
        with socket.create_server(("127.0.0.1", 0)) as server:
            return server.getsockname()[1]

    def stop(self):
        for process in reversed(self.processes):
            process.signal_group()


@pytest.fixture
def site(tmp_path, start):
    """``start`` lets the processes hear Ctrl-C."""
    site = Site(tmp_path)
    try:
        site.start_redis()
        yield site
    finally:
        site.stop()
    assert not [process.said for process in site.processes if site.password in process.said]
