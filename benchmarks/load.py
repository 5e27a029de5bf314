"""The server under load: many clients during an ingest, then searches beside one slow console query.

    python benchmarks/load.py --home STORE --photos FOLDER [--clients 16] [--seconds 60]

Use a throwaway store, such as the one that benchmarks/generated.py fills. Crops of FOLDER's photos are ingested into it
by the real models. Clients ask again as soon as they are answered. The server is the one that `scenestore serve`
starts, without the refresh, which would spend the run on enriching the generated scenes.
"""

import argparse
import http.client
import json
import multiprocessing
import random
import statistics
import tempfile
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from itertools import cycle, islice
from multiprocessing.connection import Connection
from pathlib import Path
from urllib.parse import urlencode, urlsplit

import psutil
from PIL import Image

from scenestore import SceneStore
from scenestore.ingest.report import IngestReport
from scenestore.web.app import Activity
from scenestore.web.server import serving

THINGS = ["dog", "car", "bench", "table", "horse", "boat", "cup", "chair", "tree", "bicycle", "umbrella", "bottle"]
SEARCHES = ["a {}", "a person near a {}", "a {} but no people", "a white {}", "a {} since 2020", "something to sit on"]
# What a person who searches and opens photos asks for, by how often.
MIX = {"search": 8, "thumbnail": 8, "scene": 2, "captions": 2, "list": 1, "similar": 1, "concept": 1, "ask": 1}
MIX |= {"cypher": 1, "activity": 2}
SLOW = "MATCH (a:Object), (b:Object) WHERE a.x1 + b.x1 < 0 RETURN count(*)"
# More than two cores ingest under this load.
PHOTOS_A_SECOND = 5
SAMPLES = 12


class Client:
    def __init__(self, url: str) -> None:
        self._connection = http.client.HTTPConnection(urlsplit(url).netloc, timeout=120)

    def __call__(self, route: str, body: object = None, **query: object) -> tuple[int, bytes]:
        address = f"/api/{route}?{urlencode(query, doseq=True)}".removesuffix("?")
        method, data = ("POST", json.dumps(body)) if body else ("GET", None)
        try:
            self._connection.request(method, address, data, {"Content-Type": "application/json"})
            reply = self._connection.getresponse()
            return reply.status, reply.read()
        except (OSError, http.client.HTTPException) as error:
            self._connection.close()
            return 0, repr(error).encode()


def serve(home: Path, folder: Path, pipe: Connection) -> None:
    """Sends its address once the ingest is under way, stops the ingest when told, and ends when told again."""
    activity = Activity(ingesting=True)

    def progress(report: IngestReport) -> None:
        if report.added and not activity.report:
            activity.report = report
            pipe.send(url)
        if pipe.poll():
            raise KeyboardInterrupt

    with SceneStore(home) as store, serving(store, activity, "127.0.0.1", 0) as url:
        store.warm_up()
        with suppress(KeyboardInterrupt):
            store.ingest(folder, progress)
        pipe.recv()
        pipe.send(activity.report)
        pipe.recv()


def crops(source: Path, folder: Path, count: int) -> None:
    """Pixels that the store has not seen, whichever run this is."""
    paths = list(source.glob("*.jpg"))
    for number, path in enumerate(islice(cycle(random.sample(paths, len(paths))), count)):
        with Image.open(path) as photo:
            corner = random.randrange(photo.width // 10), random.randrange(photo.height // 10)
            photo.crop((*corner, photo.width, photo.height)).save(folder / f"{number}.jpg")


def request(client: Client, kind: str, chance: random.Random, ids: list[str], filed: list[str]) -> tuple[int, bytes]:
    thing, id = chance.choice(THINGS), chance.choice(ids)
    count = {"query": "MATCH (:Image {id: $id})-[:SHOWS]->(o) RETURN o", "parameters": {"id": id}}
    return {
        "search": lambda: client("search", q=chance.choice(SEARCHES).format(thing), limit=36),
        "thumbnail": lambda: client(f"images/{chance.choice(filed)}/thumbnail"),
        "scene": lambda: client(f"images/{id}"),
        "captions": lambda: client("captions", image=chance.sample(ids, min(36, len(ids)))),
        "list": lambda: client("images", limit=36, offset=36 * chance.randrange(10)),
        "similar": lambda: client(f"images/{id}/similar", limit=12, min_score=0.01),
        "concept": lambda: client("concept", q=thing, limit=6),
        "ask": lambda: client("ask", q=f"how many photos show a {thing}?"),
        "cypher": lambda: client("cypher", count),
        "activity": lambda: client("activity"),
    }[kind]()


def megabytes(server: int, home: Path) -> str:
    """Without the pages of mapped files, which the system can take back."""

    def own(process: psutil.Process) -> str:
        memory = process.memory_info()
        return f"{(memory.rss - getattr(memory, 'shared', 0)) / 1e6:,.0f}"

    processes = psutil.process_iter(["name", "cwd"])
    engines = [
        one for one in processes if one.info["name"] == "java" and home in Path(one.info["cwd"] or "", "x").parents
    ]
    return "+".join(map(own, [psutil.Process(server), *engines]))


def summary(times: list[float]) -> str:
    slow = sorted(times)[int(0.95 * len(times))]
    return (
        f"{len(times):5} requests, median {1000 * statistics.median(times):6.0f} ms, 95% within {1000 * slow:6.0f} ms"
    )


def under_load(url: str, server: int, options: argparse.Namespace) -> int:
    client = Client(url)
    ids = [photo["id"] for photo in json.loads(client("images", limit=1000)[1])["images"]]
    with_files = {"query": "MATCH (f:File)-[:COPY_OF]->(i) RETURN i.id ORDER BY f.found_at DESC LIMIT 1"}
    filed = [id for (id,) in json.loads(client("cypher", with_files)[1])["rows"]]
    for kind in MIX:
        request(client, kind, random.Random(0), ids, filed)
    times, errors, end = defaultdict(list), Counter[str](), time.monotonic() + options.seconds

    def work(number: int) -> None:
        own, chance = Client(url), random.Random(number)
        while (start := time.monotonic()) < end:
            (kind,) = chance.choices(list(MIX), list(MIX.values()))
            status, body = request(own, kind, chance, ids, filed)
            times[kind].append(time.monotonic() - start)
            if status != 200:
                errors[f"{kind}: {status} {body[:200].decode(errors='replace').strip()}"] += 1

    with ThreadPoolExecutor(options.clients) as pool:
        done, memory = pool.map(work, range(options.clients)), []
        for _ in range(SAMPLES):
            time.sleep(options.seconds / SAMPLES)
            memory.append(megabytes(server, options.home.resolve()))
        list(done)
    total = sum(map(len, times.values()))
    print(f"{options.clients} clients for {options.seconds} s: {total:,} requests, {errors.total()} errors")
    print(*(f"  {count} x {error}" for error, count in errors.items()), sep="\n", end="\n" * bool(errors))
    for kind in sorted(times):
        print(f"  {kind:<10}{summary(times[kind])}")
    print(f"MB of server+engine every {options.seconds / SAMPLES:.0f} s:", *memory)
    return errors.total()


def beside_a_slow_query(url: str) -> None:
    client, chance = Client(url), random.Random(0)

    def search() -> float:
        start = time.monotonic()
        status, body = request(client, "search", chance, [""], [])
        assert status == 200, body
        return time.monotonic() - start

    search()
    print(f"search alone:              {summary([search() for _ in range(40)])}")
    with ThreadPoolExecutor(1) as pool:
        start, slow, times = time.monotonic(), pool.submit(Client(url), "cypher", {"query": SLOW}), []
        while not slow.done():
            times.append(search())
    print(f"search beside a slow query:{summary(times)}")
    print(f"the slow query, after {time.monotonic() - start:.1f} s: {slow.result()[0]} {slow.result()[1].decode()}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--home", type=Path, required=True)
    parser.add_argument("--photos", type=Path, required=True)
    parser.add_argument("--clients", type=int, default=16)
    parser.add_argument("--seconds", type=int, default=60)
    options, context = parser.parse_args(), multiprocessing.get_context("spawn")
    with tempfile.TemporaryDirectory() as folder:
        crops(options.photos, Path(folder), PHOTOS_A_SECOND * (options.seconds + 30))
        pipe, other_end = context.Pipe()
        server = context.Process(target=serve, args=(options.home, Path(folder), other_end))
        server.start()
        other_end.close()
        try:
            url = pipe.recv()
            print(f"{json.loads(Client(url)('activity')[1])['photos']:,} scenes", flush=True)
            errors = under_load(url, server.pid, options)
            pipe.send("stop the ingest")
            report = pipe.recv()
            print(
                f"ingested meanwhile: {report.added} of {report.found} photos, {len(report.failed)} failed", flush=True
            )
            beside_a_slow_query(url)
            pipe.send("end")
            server.join(30)
        finally:
            server.kill()
    raise SystemExit(bool(errors))


if __name__ == "__main__":
    main()
