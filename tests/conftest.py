import json
import os
import shutil
import signal
import subprocess
from fractions import Fraction
from itertools import count
from pathlib import Path
from uuid import uuid4

import pytest
import skimage.data

from scenestore.library import SceneStore
from scenestore.settings import Settings
from scenestore.store.connection import Graph

# These say where things are kept or computed, and cannot lead a test to anyone's photos.
HARMLESS = ("SCENESTORE_TEST_", "SCENESTORE_CACHE", "SCENESTORE_DEVICE")
WIPE_BATCH = 10_000
# These files take longest. They run first, so that neither of two test processes is left waiting for the other.
LONG = ("test_faults", "test_large_graph", "/workers/", "/web/", "/training/", "test_pipeline", "test_wheel")
NOT_KNOWLEDGE = (
    "MATCH (x) WHERE NOT (x:Concept OR x:Source OR x:Heads OR x:Store)",
    "MATCH (x:Concept) WHERE NOT EXISTS { (x)--() }",
)
KNOWLEDGE = (
    "MATCH (x) RETURN count(x) AS nodes",
    "MATCH ()-[x]->() RETURN count(x) AS edges, sum(x.weight) AS weight",
    "MATCH (x:Store) RETURN x.format AS format, x.knowledge AS knowledge, x.facts AS facts",
)


@pytest.fixture(scope="session", autouse=True)
def no_user_store(tmp_path_factory):
    """Keeps every test and fixture, and the processes that they start, away from the user's own store."""
    with pytest.MonkeyPatch.context() as patch:
        for name in list(os.environ):
            if name.upper().startswith("SCENESTORE_") and not name.upper().startswith(HARMLESS):
                patch.delenv(name)
        patch.setenv("SCENESTORE_HOME", str(tmp_path_factory.mktemp("default-home")))
        yield


@pytest.fixture(scope="session")
def local_store(no_user_store, tmp_path_factory):
    settings = Settings(home=tmp_path_factory.mktemp("local-home"))
    with Graph(settings) as graph:
        yield settings, graph


@pytest.fixture(scope="session")
def neo4j_store(no_user_store, tmp_path_factory):
    uris = os.environ.get("SCENESTORE_TEST_NEO4J_URI", "").split()
    if not uris:
        pytest.skip("needs Neo4j: run scripts/test-neo4j 7699 and set SCENESTORE_TEST_NEO4J_URI=bolt://127.0.0.1:7699")
    if len(uris) < int(os.environ.get("PYTEST_XDIST_WORKER_COUNT", "1")):
        pytest.fail("Each test process erases its Neo4j: give SCENESTORE_TEST_NEO4J_URI one for each, with spaces.")
    uri = uris[int(os.environ.get("PYTEST_XDIST_WORKER", "gw0").removeprefix("gw"))]
    settings = Settings(home=tmp_path_factory.mktemp("neo4j-home"), neo4j_uri=uri, neo4j_password="scenestore-test")
    with Graph(settings) as graph:
        yield settings, graph


def delete(graph, *matches):
    for found in matches:
        batch = f"{found} WITH x LIMIT {WIPE_BATCH} DETACH DELETE x RETURN count(*) AS deleted"
        while graph.write(lambda run, batch=batch: run(batch))[0]["deleted"] == WIPE_BATCH:
            pass


def erase(graph):
    delete(graph, "MATCH ()-[x]->()", "MATCH (x)")


@pytest.fixture(scope="session")
def renew():
    """Makes a store as it is when first opened. Shipped facts take seconds to store, so untouched ones are kept."""
    when_new = {}

    def renew(settings, graph):
        knowledge, fields = when_new.get(graph, ([None], None))
        if graph.read(KNOWLEDGE[-1]) == knowledge[-1]:
            delete(graph, *NOT_KNOWLEDGE)
            if list(map(graph.read, KNOWLEDGE)) == knowledge:
                graph.write(lambda run: run("MATCH (x:Store) SET x = $fields", fields=fields | {"uid": uuid4().hex}))
                return
        erase(graph)
        SceneStore(**settings.model_dump()).close()
        (store,) = graph.read("MATCH (x:Store) RETURN properties(x) AS fields")
        when_new[graph] = list(map(graph.read, KNOWLEDGE)), store["fields"]

    return renew


@pytest.fixture(params=["local", "neo4j"])
def settings(request, renew):
    """An empty store on each engine: with no node at all, or a new one for a test that uses ``store``.

    The schema of earlier tests may remain.
    """
    settings, graph = request.getfixturevalue(f"{request.param}_store")
    for path in settings.home.iterdir():
        if path.is_file():
            path.unlink()
        elif path.name != "engine":
            shutil.rmtree(path)
    if "store" in request.fixturenames:
        renew(settings, graph)
    else:
        erase(graph)
    return settings


@pytest.fixture
def graph(settings):
    with Graph(settings) as graph:
        yield graph


def pytest_collection_modifyitems(items):
    items.sort(key=lambda item: [part not in item.nodeid.partition("::")[0] for part in LONG])


def fail_if_skipped_in_ci(report):
    if os.environ.get("CI") and report.skipped and not hasattr(report, "wasxfail"):
        report.outcome = "failed"
        report.longrepr = f"Nothing may be skipped in CI. {report.longrepr[-1]}"
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport():
    return fail_if_skipped_in_ci((yield))


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report():
    return fail_if_skipped_in_ci((yield))


@pytest.fixture
def store(settings):
    with SceneStore(**settings.model_dump()) as store:
        yield store


@pytest.fixture
def two_threads():
    """The checks give torch one thread, but equal runs of training must give equal files with more."""
    import torch

    before = torch.get_num_threads()
    torch.set_num_threads(2)
    yield
    torch.set_num_threads(before)


@pytest.fixture
def start():
    """Starts a command that hears Ctrl-C, which a child of a background job would otherwise ignore."""
    before = signal.signal(signal.SIGINT, signal.default_int_handler)
    yield lambda command: subprocess.Popen(command, stderr=subprocess.PIPE, text=True)
    signal.signal(signal.SIGINT, before)


@pytest.fixture
def scene_file(tmp_path):
    """Writes scene lines from ``name=(objects, relations)``; an object is ``"red cup"``, or that and its left edge."""

    def write(**scenes):
        def thing(place, given):
            words, left = (given, place / 10) if isinstance(given, str) else given
            *attributes, name = words.split()
            return {"name": name.replace("_", " "), "box": [left, 0.2, left + 0.3, 0.8], "attributes": attributes}

        lines = (
            {
                "image": name,
                "width": 40,
                "height": 30,
                "objects": [*map(thing, count(), things)],
                "relations": relations,
            }
            for name, (things, relations) in scenes.items()
        )
        path = tmp_path / "scenes.jsonl"
        path.write_text("".join(json.dumps(line) + "\n" for line in lines))
        return path

    return write


@pytest.fixture(scope="session")
def samples(tmp_path_factory):
    """A folder of scikit-image's own sample photos. Tests copy it if they change it."""
    folder = tmp_path_factory.mktemp("samples")
    for name in ("astronaut.png", "chelsea.png", "coffee.png", "motorcycle_left.png"):
        shutil.copy(Path(skimage.data.__file__).with_name(name), folder)
    return folder


@pytest.fixture(scope="session")
def ingested(no_user_store, samples, tmp_path_factory):
    """A store of the samples, made by the real models. Tests only read it."""
    with SceneStore(tmp_path_factory.mktemp("ingested")) as store:
        store.ingest(samples)
        yield store


@pytest.fixture(scope="session")
def make_clip():
    """Writes an H.264 clip of ``shots``, each a picture and its seconds: ``[("coffee", 2), ("chelsea", 1.5)]``.

    A picture is the name of one of scikit-image's sample photos, a Pillow image, or a function from the shot's own
    seconds to one. ``prepare`` is given the container and the stream; other keywords are options of the encoder.
    """
    import av
    from PIL import Image

    def make(path, shots, size=(320, 240), rate=10, codec="libx264", prepare=lambda *_: None, muxer=None, **options):
        def frame(picture):
            if isinstance(picture, str):
                picture = Image.open(Path(skimage.data.__file__).with_name(f"{picture}.png"))
            return av.VideoFrame.from_image(picture.convert("RGB").resize(size))

        path.parent.mkdir(parents=True, exist_ok=True)
        with av.open(str(path), "w", options=muxer) as container:
            stream = container.add_stream(codec, rate, {"preset": "veryfast", **options})
            (stream.width, stream.height), stream.thread_count, number = size, 1, count()
            prepare(container, stream)
            for picture, seconds in shots:
                still = None if callable(picture) else frame(picture)
                for step in range(round(seconds * rate)):
                    shown = still or frame(picture(step / rate))
                    shown.pts, shown.time_base = next(number), Fraction(1, rate)
                    container.mux(stream.encode(shown))
            container.mux(stream.encode())
        return path

    return make
