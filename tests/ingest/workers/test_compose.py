"""docker-compose.yml as Compose reads it, and its commands and settings run without containers."""

import json
import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path
from urllib.error import HTTPError
from urllib.request import Request, urlopen

import pytest

FILE = Path(__file__).parents[3] / "docker-compose.yml"
REQUIRED = {"ARCHIVE": "/srv/photos", "NEO4J_PASSWORD": "scenestore-test", "REDIS_PASSWORD": "never-shown"}


def config(**variables):
    command = ["docker-compose"] if shutil.which("docker-compose") else ["docker", "compose"]
    if not shutil.which(command[0]) or subprocess.run([*command, "version"], capture_output=True).returncode:
        pytest.skip("needs Docker Compose 2 or later; no Docker daemon is used")
    command += ["--file", FILE, "--env-file", os.devnull, "--profile", "gpu", "config", "--format", "json"]
    env = {name: value for name, value in os.environ.items() if name in ("PATH", "HOME")} | variables
    return subprocess.run(command, env=env, capture_output=True, text=True)


@pytest.mark.parametrize("missing", REQUIRED)
def test_no_password_or_folder_has_a_default(missing):
    refused = config(**REQUIRED | {missing: ""})
    assert refused.returncode and missing in refused.stderr


def test_only_the_web_port_is_published_and_the_archive_is_read_only():
    services = json.loads(config(**REQUIRED).stdout)["services"]
    published = [(name, port["host_ip"]) for name, service in services.items() for port in service.get("ports", ())]
    assert published == [("web", "127.0.0.1")]
    assert all(service["healthcheck"]["test"] for service in services.values())
    for name in ("web", "worker", "gpu-worker"):
        assert [one["read_only"] for one in services[name]["volumes"] if one["source"] == "/srv/photos"] == [True]
    assert [name for name, service in services.items() if service.get("profiles")] == ["gpu-worker"]


@pytest.mark.parametrize("settings", ["neo4j"], indirect=True)
def test_its_commands_and_the_real_models_store_what_a_local_ingest_does(site, store, samples, ingested):
    services = json.loads(config(**REQUIRED, SCENESTORE_TOKEN="a-token-for-this-test").stdout)["services"]
    assert services["neo4j"]["environment"]["NEO4J_AUTH"] == "neo4j/scenestore-test"
    port = site.free_port()
    # What Docker would provide: names, ports and volumes. The tests' own Neo4j stands in for the image.
    places = {
        "8765": port,
        "0.0.0.0": "127.0.0.1",
        "redis:6379": f"127.0.0.1:{site.port}",
        "redis-cli": f"redis-cli -p {site.port}",
        "bolt://neo4j:7687": store.settings.neo4j_uri,
        "/photos": samples,
        "/store": store.settings.home,
        "$$": "$",
    }

    def here(text):
        for inside, outside in places.items():
            text = text.replace(inside, str(outside))
        return text

    def start(name, *command):
        env = {key: here(value) for key, value in services[name]["environment"].items()}
        path = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
        return site.spawn(*map(here, command or services[name]["command"]), **env, PATH=path)

    def is_healthy(name):
        kind, *check = services[name]["healthcheck"]["test"]
        return start(name, *(["sh", "-c"] if kind == "CMD-SHELL" else []), *check).wait() == 0

    site.redis.signal_group()
    site.env = {}
    start("redis", *services["redis"]["command"], "--bind", "127.0.0.1", "--port", str(site.port))
    site.until(lambda: is_healthy("redis"))
    web, worker = start("web"), start("worker")
    site.hear(web, "Serving at")
    site.hear(worker, "is ready")
    site.until(lambda: [run for run in store.activity()["runs"] if run["state"] == "done"])
    assert is_healthy("web") and is_healthy("worker")

    url = f"http://127.0.0.1:{port}/api/images"
    with pytest.raises(HTTPError, match="401"):
        urlopen(url)
    with urlopen(Request(url, headers={"Authorization": "Bearer a-token-for-this-test"})) as answer:
        assert json.load(answer)["total"] == len(ingested)
    assert list(store.scenes()) == list(ingested.scenes())
    assert [one["photos"] for one in store.activity()["workers"]] == [len(ingested)]

    assert worker.signal_group(signal.SIGTERM) == web.signal_group(signal.SIGTERM) == 0
    assert not is_healthy("worker")
