"""Kills workers, Redis, the database and the ingest at random moments, and fills the disk.

SCENESTORE_TEST_KILLS=50 makes it the full test, and SCENESTORE_TEST_SEED another one.
"""

import os
import random
import subprocess
import time
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil
import pytest

from scenestore.errors import StoreError
from scenestore.settings import Settings
from scenestore.store import reading, runs
from scenestore.store.connection import Graph
from scenestore.store.supervisor import MAIN_CLASS

KILLS, SEED = (int(os.environ.get(f"SCENESTORE_TEST_{name}", usual)) for name, usual in [("KILLS", 5), ("SEED", 1)])
# Each is killed once, and then by these weights.
VICTIMS = {"models": 3, "worker": 3, "redis": 3, "ingest": 3, "database": 1}
WAVE = 80
# It kills a Neo4j of its own, never the one that this names.
ENGINE = "neo4j" if os.environ.get("SCENESTORE_TEST_NEO4J_URI") else "local"
NEO4J = Path(__file__).parents[3] / "scripts" / "test-neo4j"


@pytest.fixture
def disk(tmp_path):
    """A small file system of the database's own, where this user may mount one."""
    (folder := tmp_path / "disk").mkdir()
    subprocess.run(["mount", "-t", "tmpfs", "-o", "size=400m", "tmpfs", folder], capture_output=True, check=False)
    yield folder
    if folder.is_mount():
        subprocess.run(["umount", "--lazy", folder], check=True)


class Storm:
    def __init__(self, site, disk, engine):
        self.site, self.disk, self.random = site, disk, random.Random(SEED)
        self.settings = Settings(home=disk)
        if engine == "neo4j":
            self.port = site.free_port()
            uri = f"bolt://127.0.0.1:{self.port}"
            self.settings = Settings(home=site.folder / "home", neo4j_uri=uri, neo4j_password="scenestore-test")
            self.start_neo4j()
        site.use(self.settings)
        self.graph = Graph(self.settings)
        self.photos = len(site.add_photos(WAVE))
        self.ingest, self.workers = site.ingest(), [self.start_worker(), self.start_worker()]

    def start_neo4j(self):
        self.neo4j = self.site.spawn(NEO4J, str(self.port), "--keep", self.disk)
        self.site.hear(self.neo4j, "Started.")

    def start_worker(self):
        return self.site.run("worker", PHOTO_SECONDS=0.2)

    def is_finished(self):
        """Until it is, do what a user would: run again what has ended."""
        self.workers = [worker if worker.poll() is None else self.start_worker() for worker in self.workers]
        if (status := self.ingest.poll()) in (0, 3):
            report = self.ingest.report()
            assert report["added"] + report["unchanged"] == report["found"] == self.photos, report
            return True
        if status is not None:
            assert "Traceback" not in self.ingest.said
            self.ingest = self.site.ingest()
        return False

    def keep_going(self):
        if self.is_finished():
            self.photos += len(self.site.add_photos(WAVE))
            self.ingest = self.site.ingest()

    def await_progress(self):
        before = reading.count_scenes(self.graph)
        self.site.until(lambda: self.keep_going() or before < reading.count_scenes(self.graph) < self.photos)

    def kill(self, victim):
        time.sleep(self.random.random())
        worker = self.random.choice(self.workers)
        if victim == "models":
            # Only the process that holds them, which its command starts again.
            with suppress(psutil.NoSuchProcess):
                for child in psutil.Process(worker.pid).children():
                    if "--multiprocessing-fork" in child.cmdline():
                        child.kill()
        elif victim == "worker":
            worker.signal_group()
        elif victim == "ingest":
            self.ingest.signal_group()
        elif victim == "redis":
            self.site.redis.signal_group()
            time.sleep(self.random.random())
            self.site.start_redis()
        else:
            self.kill_database()

    def kill_database(self):
        if self.settings.neo4j_uri:
            self.neo4j.signal_group()
            self.start_neo4j()
        elif engine := self.database():
            engine.kill()

    def database(self):
        if self.settings.neo4j_uri:
            return psutil.Process(self.neo4j.pid).children()[0]
        for process in psutil.process_iter(["cwd", "name", "cmdline"]):
            if process.info["cwd"] == str(self.disk / "engine") and process.info["name"] == "java":
                assert MAIN_CLASS in process.info["cmdline"]
                return process
        return None

    @contextmanager
    def full_disk(self):
        """Where no file system can be mounted, a limit on the size of the database's files stands in."""
        if self.disk.is_mount():
            with suppress(OSError), (self.disk / "filler").open("wb", buffering=0) as filler:
                while True:
                    filler.write(bytes(2**20))
            yield
            (self.disk / "filler").unlink()
        else:
            self.site.until(self.database).rlimit(psutil.RLIMIT_FSIZE, (1, 1))
            yield

    def write_fails(self):
        try:
            self.graph.write(lambda run: run("MERGE (n:Probe) SET n.text = $text", text=os.urandom(2**16).hex()))
        except StoreError as error:
            assert self.settings.neo4j_uri or not self.disk.is_mount() or "is full: free some space" in str(error)
            return True
        return False


@pytest.mark.parametrize("engine", [ENGINE])
def test_the_graph_ends_as_that_of_a_calm_run(engine, disk, site, tmp_path):
    storm = Storm(site, disk, engine)
    faults = [*VICTIMS, *storm.random.choices(list(VICTIMS), list(VICTIMS.values()), k=KILLS - len(VICTIMS))]
    storm.random.shuffle(faults)
    # Neo4j takes no more writes after a full disk until it is restarted, so the disk fills before one of its kills.
    full = faults.index("database")
    with storm.graph as graph:
        for place, victim in enumerate(faults):
            print(place, victim, flush=True)
            storm.keep_going()
            # Most faults strike work in progress, and the others a recovery.
            if place in (0, full) or storm.random.random() < 0.75:
                storm.await_progress()
            if place == full:
                with storm.full_disk():
                    site.until(storm.write_fails)
                    time.sleep(2)
            storm.kill(victim)
        site.until(storm.is_finished)
        assert site.contents(graph) == site.calm_contents(Settings(home=tmp_path / "calm"))
        assert reading.count_scenes(graph) == storm.photos and runs.activity(graph)["runs"][0]["state"] == "done"
