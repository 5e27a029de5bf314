import json
import os
import shutil
import signal
import stat
import subprocess
import sys
import time
from contextlib import suppress
from pathlib import Path

import psutil
import pytest

from scenestore.errors import QueryError, StoreError
from scenestore.settings import Settings
from scenestore.store import java
from scenestore.store.connection import Graph
from scenestore.store.supervisor import ADDRESS, CLIENTS, LOG, MAIN_CLASS

PATIENCE_SECONDS = 60
CLIENT = """
import sys
from scenestore.settings import Settings
from scenestore.store.connection import Graph

with Graph(Settings(home=sys.argv[1])) as graph:
    graph.define("CREATE CONSTRAINT probe_id IF NOT EXISTS FOR (n:Probe) REQUIRE n.id IS UNIQUE")
    graph.write(lambda run: run("CREATE (:Probe {id: $id})", id=sys.argv[2]))
    print("ready", flush=True)
    sys.stdin.read()
"""


def processes(folder):
    """The supervisors and engines that work in ``folder`` or below it."""
    found = []
    for process in psutil.process_iter():
        with suppress(psutil.Error):
            if MAIN_CLASS in process.cmdline() and Path(process.cwd()).is_relative_to(folder):
                found.append(process)
    return found


def engine(home):
    (only,) = [process for process in processes(home) if process.name().startswith("java")]
    return only


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE_SECONDS
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.05)


def add(graph, name):
    graph.write(lambda run: run("MERGE (:Probe {id: $id})", id=name))


def names(graph):
    return [row["id"] for row in graph.query("MATCH (n:Probe) RETURN n.id AS id ORDER BY id", {})]


@pytest.fixture
def home(tmp_path):
    yield tmp_path / "Zoë's 写真 store"
    for process in processes(tmp_path):
        with suppress(psutil.NoSuchProcess):
            process.kill()


@pytest.fixture
def start_client(home):
    clients = []

    def start(name):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.STDOUT}
        # As under cron, and with options that were meant for another Java program.
        env = os.environ | {"LC_ALL": "C", "JAVA_TOOL_OPTIONS": "-XX:+UseG1GC"}
        command = [sys.executable, "-c", CLIENT, home, name]
        clients.append(subprocess.Popen(command, text=True, env=env, start_new_session=True, **pipes))
        return clients[-1]

    yield start
    for client in clients:
        with client:
            client.kill()


def test_the_engine_is_private(local_store):
    settings, _ = local_store
    folder, server = settings.home / "engine", engine(settings.home)
    listening = [link.laddr.ip for link in server.net_connections() if link.status == psutil.CONN_LISTEN]
    assert listening == ["127.0.0.1", "127.0.0.1"]
    assert stat.S_IMODE(folder.stat().st_mode) == 0o700
    assert stat.S_IMODE((folder / ADDRESS).stat().st_mode) == 0o600
    visible = f"{server.cmdline()} {server.environ()} {(folder / LOG).read_text()}"
    passwords = json.loads((folder / ADDRESS).read_text())["passwords"].values()
    assert [password in visible for password in passwords] == [False, False]


def test_clients_that_start_at_once_share_an_engine_which_ends_after_the_last_is_killed(home, start_client):
    clients = [start_client(name) for name in "abc"]
    assert [client.stdout.readline() for client in clients] == ["ready\n"] * 3
    assert len(processes(home)) == 2
    with Graph(Settings(home=home)) as graph:
        assert names(graph) == ["a", "b", "c"]
    for client in clients:
        client.kill()
    wait_until(lambda: not processes(home))
    assert "ArcadeDB Server is down" in (home / "engine" / LOG).read_text()
    assert list((home / "engine" / CLIENTS).iterdir()) == []


def test_ctrl_c_in_the_terminal_that_started_the_engine_leaves_it_to_the_others(home, start_client):
    starter = start_client("a")
    assert starter.stdout.readline() == "ready\n"
    before = engine(home)
    with Graph(Settings(home=home)) as graph:
        os.killpg(starter.pid, signal.SIGINT)
        # Reading to the end also shows that the engine does not hold its starter's pipes open.
        assert "KeyboardInterrupt" in starter.stdout.read()
        wait_until(lambda: len(list((home / "engine" / CLIENTS).iterdir())) == 1)
        assert names(graph) == ["a"]
        assert engine(home) == before


def test_a_killed_engine_is_started_again_with_all_that_was_committed(home):
    with Graph(Settings(home=home)) as graph:
        add(graph, "before")
        victims = [engine(home)]

        def interrupted(run):
            run("CREATE (:Probe {id: 'during'})")
            if victims:
                victims.pop().kill()
            run("CREATE (:Probe {id: 'later'})")

        graph.write(interrupted)
        engine(home).kill()
        assert names(graph) == ["before", "during", "later"]


@pytest.mark.skipif(sys.platform != "linux", reason="elsewhere the next client stops it")
def test_the_engine_ends_with_a_killed_supervisor(home):
    with Graph(Settings(home=home)) as graph:
        add(graph, "a")
        engine(home).parent().kill()
        wait_until(lambda: not processes(home))
        assert names(graph) == ["a"]


def test_an_engine_without_a_supervisor_is_replaced(home):
    settings = Settings(home=home)
    with Graph(settings) as graph:
        add(graph, "a")
    engine(home).parent().terminate()
    wait_until(lambda: not processes(home))
    command = java.command(settings)
    with subprocess.Popen(command, cwd=home / "engine", env=java.environment(), stdout=subprocess.DEVNULL) as orphan:
        try:
            with Graph(settings) as graph:
                assert names(graph) == ["a"]
                assert orphan.poll() is not None
        finally:
            orphan.kill()


def test_a_client_may_arrive_while_the_engine_is_stopping(home, start_client):
    with Graph(Settings(home=home)) as graph:
        add(graph, "a")
        stopping = engine(home)
        # A suspended engine cannot finish stopping, so the client is sure to arrive in the middle.
        stopping.suspend()
    wait_until(lambda: not (home / "engine" / ADDRESS).exists())
    late = start_client("b")
    wait_until(lambda: any((home / "engine" / CLIENTS).iterdir()))
    stopping.resume()
    assert late.stdout.readline() == "ready\n"
    with Graph(Settings(home=home)) as graph:
        assert names(graph) == ["a", "b"]


def test_a_copied_store_has_its_own_engine_and_a_moved_one_keeps_its_graph(home):
    copy, moved = home.with_name("copy"), home.with_name("moved")
    with Graph(Settings(home=home)) as original:
        add(original, "a")
        shutil.copytree(home, copy)
        with Graph(Settings(home=copy)) as copied:
            add(copied, "b")
            assert (names(original), names(copied)) == (["a"], ["a", "b"])
        home.rename(moved)
        wait_until(lambda: not processes(moved))
        with pytest.raises(StoreError, match="moved or removed"):
            names(original)
    with Graph(Settings(home=moved)) as graph:
        assert names(graph) == ["a"]
    assert not home.exists()


def test_a_store_may_be_moved_or_removed_as_soon_as_it_is_closed(home):
    moved = home.with_name("moved")
    with Graph(Settings(home=home)) as graph:
        add(graph, "a")
    home.rename(moved)
    with Graph(Settings(home=moved)) as graph:
        add(graph, "b")
        assert names(graph) == ["a", "b"]
    shutil.rmtree(moved)
    with Graph(Settings(home=moved)) as graph:
        add(graph, "c")
        wait_until(lambda: len(processes(home.parent)) == 2)
        engine(moved).kill()
        assert names(graph) == ["c"]


def test_later_starts_use_the_archive_of_classes_that_the_first_left(home, tmp_path):
    settings = Settings(home=home, cache=tmp_path / "cache")
    with Graph(settings) as graph:
        add(graph, "first")
    wait_until(lambda: any(settings.cache.rglob("*.jsa")))
    with Graph(settings) as graph:
        assert names(graph) == ["first"]
        assert any(mapped.path.endswith(".jsa") for mapped in engine(home).memory_maps())


def test_a_failed_start_shows_the_end_of_the_log(home):
    with pytest.raises(StoreError, match=r"(?s)stopped while starting.*engine\.log.*(heap|memory)"):
        Graph(Settings(home=home, engine_heap_mb=2**40))


def test_a_home_that_is_a_file_is_named(home):
    home.write_text("")
    with pytest.raises(StoreError, match=r"store cannot be used .*SCENESTORE_HOME"):
        Graph(Settings(home=home))


def test_a_query_that_exhausts_the_heap_is_refused_and_the_next_one_is_answered(home):
    with Graph(Settings(home=home, engine_heap_mb=256)) as graph:
        with pytest.raises(QueryError):
            list(graph.query("RETURN size(reduce(s = 'x', i IN range(1, 40) | s + s))", {}))
        assert list(graph.query("RETURN 1 AS one", {})) == [{"one": 1}]
