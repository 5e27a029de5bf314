"""Times every feature through each interface that offers it, cold and warm, and ranks the gaps to the baselines.

    python benchmarks/everything.py PHOTOS --home STORE [--scenes 100000] [--output large.json] [--against small.json]

STORE, or the Neo4j that the environment names, is a throwaway one, which can be kept for the next run. It is filled
up to --scenes with generated scenes, and crops of PHOTOS are ingested and forgotten again. docs/speed.md has the
method, and benchmarks/workload.py the features.
"""

import argparse
import json
import math
import multiprocessing
import os
import random
import re
import shutil
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ProcessPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
import psutil
from filelock import FileLock
from generated import fill, pass_as_enriched
from load import Client, crops
from playwright.sync_api import Error as PageError
from playwright.sync_api import sync_playwright
from workload import FEATURES, PAUSE, Feature, Given, film

from scenestore import SceneStore, SceneStoreError, Settings
from scenestore.store.supervisor import RUNNING

INTERFACES = ("python", "http", "page", "command")
# How long people take a reply to be immediate, keep their train of thought, and keep waiting (Nielsen 1993).
PATIENCE = {"an instant": 0.1, "a pause": 1.0, "a wait": 10.0}
PHOTOS = 24
SMALL = 1000
SCENESTORE = [sys.executable, "-m", "scenestore"]
BROWSER_FLAGS = ["--disable-gpu", "--disable-background-networking", "--disable-component-update"]


class Timing(NamedTuple):
    feature: str
    interface: str
    cold: float | None
    warm: float


@dataclass
class Bench:
    options: argparse.Namespace
    scratch: Path
    size: int = 0
    ids: list[str] = field(default_factory=list)
    # The id and the path of each ingested photo, and the key of one of its inferred edges.
    photos: list[tuple[str, str, str]] = field(default_factory=list)
    calls: int = 0

    def given(self, interface: str) -> Given:
        self.calls += 1
        chance = random.Random(f"{self.options.seed} {interface} {self.calls}")
        photo = self.photos[self.calls % len(self.photos)]
        return Given(chance, self.options.photos, self.scratch, *photo, self.ids, self.size)

    def features(self, interface: str) -> list[Feature]:
        offered = (one for one in FEATURES if getattr(one, interface) and re.search(self.options.only, one.name))
        return [one for one in offered if self.size <= SMALL or not one.whole]

    def seconds(self, feature: Feature, interface: str, call: Callable[..., object]) -> float:
        """A call that fails takes for ever, which puts it at the top of the gaps."""
        given = self.given(interface)
        try:
            return seconds(call, feature.given(given), given)
        except (SceneStoreError, AssertionError, PageError) as error:
            print(f"{feature.name}, {interface}, failed: {error}", flush=True)
            return math.inf

    def time(self, interface: str, call: Callable[..., object]) -> list[Timing]:
        """The first call of each feature is the cold one."""
        timings = []
        for one in self.features(interface):
            repeats = 1 if one.whole or interface == "page" else self.options.repeats
            first, *later = (self.seconds(one, interface, partial(call, one)) for _ in range(1 + repeats))
            timings.append(Timing(one.name, interface, first, statistics.median(later)))
        return timings


def seconds(work: Callable[..., object], *arguments: object) -> float:
    start = time.perf_counter()
    work(*arguments)
    return time.perf_counter() - start


def run(*command: object) -> None:
    done = subprocess.run(list(map(str, command)), capture_output=True, text=True, check=False)
    assert not done.returncode, f"{command}: {done.stderr}"


def apart(work: Callable[..., Any], *arguments: object) -> Any:
    """In a new process, so that nothing is loaded before it or stays loaded after it."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(work, *arguments).result()


def megabytes(process: psutil.Process) -> int:
    """Without the pages of mapped files, which the system can take back."""
    memory = process.memory_info()
    return (memory.rss - getattr(memory, "shared", 0)) // 10**6


def prepare(bench: Bench) -> Bench:
    with SceneStore(bench.options.home) as store:
        fill(store, bench.options.scenes)
        folder = Path(tempfile.mkdtemp(dir=bench.scratch))
        crops(bench.options.photos, folder, PHOTOS)
        film(folder, folder / "clips" / "clip.mp4")
        store.ingest(folder)
        pass_as_enriched(store)
        lines = (store.line(store.scene(path)) for path in sorted(folder.glob("*.jpg")))
        bench.photos = [(line["id"], line["path"], edge["key"]) for line in lines for edge in line["inferred"][:1]]
        bench.size, bench.ids = len(store), list(store.photos(limit=1000))
        store.warm_up()
        facts = sum(source.facts for source in store.knowledge.sources())
        print(f"{bench.size:,} scenes, {facts:,} facts, {store.status()['engine']} engine, seed {bench.options.seed}")
    return bench


def clean_up(bench: Bench) -> None:
    with SceneStore(bench.options.home) as store:
        for alert in store.alerts.all():
            store.alerts.remove(alert.id)
        store.forget(bench.scratch)


def stock_models(bench: Bench) -> dict[str, float]:
    import answers
    import captions
    from PIL import Image
    from stock import stock_search

    settings, paths = Settings.load(), [Path(path) for _, path, _ in bench.photos[:4]]
    vectors = np.random.default_rng(0).standard_normal((bench.size, 768), np.float32)
    np.save(bench.scratch / "vectors.npy", vectors)

    def typical(work: Callable[[Any], object], inputs: Iterable[Any]) -> float:
        return statistics.median([seconds(work, one) for one in inputs][1:])

    search, script = stock_search(settings.photo_model), Path(__file__).with_name("stock.py")
    found = {
        "stock search": typical(lambda text: search(text, vectors), "abcdefgh"),
        "stock script": seconds(run, sys.executable, script, settings.photo_model, bench.scratch / "vectors.npy", "a"),
        "importing typer": typical(partial(run, sys.executable, "-c"), ["import typer"] * 6),
    }
    # These do not depend on the store.
    if bench.options.against:
        return json.loads(bench.options.against.read_bytes())["baselines"] | found
    blip = answers.stock_model(answers.answer_towers(settings)[0].download())
    found["stock BLIP"] = typical(partial(blip, "is there a dog?"), paths)
    return found | {"stock SmolVLM": typical(captions.stock_model(), map(Image.open, paths[:3]))}


def in_python(bench: Bench) -> tuple[list[Timing], dict[str, int]]:
    with SceneStore(bench.options.home) as store:
        timings = bench.time("python", lambda feature, *inputs: feature.python(store, *inputs))
        return timings, {"Python": megabytes(psutil.Process())}


@contextmanager
def server(home: Path) -> Iterator[tuple[str, psutil.Process]]:
    command = [*SCENESTORE, "serve", "--port=0", "--no-browser", f"--home={home}"]
    with psutil.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield next(found[0] for line in process.stderr if (found := re.search(r"http://\S+", line))), process
        finally:
            process.terminate()
            process.communicate()


def served(bench: Bench) -> tuple[list[Timing], dict[str, int]]:
    with server(bench.options.home) as (address, process), sync_playwright() as playwright:
        client = Client(address)

        def request(feature: Feature, *inputs: Any) -> None:
            wanted = feature.http(*inputs)
            status, body = client(wanted) if isinstance(wanted, str) else client(*wanted)
            assert 200 <= status < 300, f"{feature.name}: {status} {body[:300]!r}"

        def visit(feature: Feature, *inputs: Any) -> None:
            path, done = feature.page(*inputs)
            page.goto(path, wait_until="commit")
            page.wait_for_selector(done, timeout=60_000)

        timings = bench.time("http", request) if "http" in bench.options.interfaces else []
        if "page" in bench.options.interfaces:
            browser = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=BROWSER_FLAGS)
            page = browser.new_page(base_url=address)
            timings += bench.time("page", visit)
        return timings, {"server": megabytes(process)} | engine_memory(bench.options.home)


def engine_memory(home: Path) -> dict[str, int]:
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.name() == "java" and (home / "engine").samefile(process.cwd()):
                return {"local engine": megabytes(process)}
    return {}


def as_commands(bench: Bench) -> list[Timing]:
    """A command is cold if it has to start the local engine."""
    home, features = bench.options.home, bench.features("command")
    os.environ["SCENESTORE_HOME"] = str(home)

    def timed(feature: Feature) -> float:
        return bench.seconds(feature, "command", lambda *inputs: run(*SCENESTORE, *feature.command(*inputs)))

    def cold(feature: Feature) -> float:
        with FileLock(home / "engine" / RUNNING, timeout=120):
            pass
        return timed(feature)

    with SceneStore(home):
        warm = list(map(timed, features))
    is_local = not Settings.load().neo4j_uri
    return [
        Timing(one.name, "command", cold(one) if is_local and (one.cold or bench.options.all_cold) else None, took)
        for one, took in zip(features, warm, strict=True)
    ]


def gaps(timings: list[Timing], baselines: dict[str, float]) -> Iterator[tuple[float, str]]:
    """Each time as a multiple of what it is allowed."""
    allowed = {one.name: one.allowed for one in FEATURES}

    def longer(*allowances: tuple[float, str]) -> tuple[float, str]:
        return max(allowances, key=lambda one: one[0] * baselines[one[1]])

    for name, interface, cold, warm in timings:
        start = (3, "importing typer") if name == "help" else longer(allowed[name], (0.5, "stock script"))
        own = {"command": start, "page": longer(allowed[name], PAUSE)}.get(interface, allowed[name])
        for state, took, (times, baseline) in (("cold", cold, start), ("warm", warm, own)):
            if took is not None:
                gap = took / (times * baselines[baseline])
                yield gap, f"{name}, {interface}, {state}: {1000 * took:,.0f} ms against {times:g} x {baseline}"


def report(timings: list[Timing], baselines: dict[str, float], memory: dict[str, int]) -> None:
    def cell(one: Timing | None) -> str:
        return " / ".join(f"{1000 * took:,.0f}" for took in one[2:] if took is not None) if one else ""

    found = {one[:2]: one for one in timings}
    print("\n| ms, cold / warm |", " | ".join(INTERFACES), "|\n" + "|---" * 5 + "|")
    for name in (one.name for one in FEATURES if any(one.name == timing.feature for timing in timings)):
        print(f"| {name} |", " | ".join(cell(found.get((name, interface))) for interface in INTERFACES), "|")
    print("\nBaselines:", ", ".join(f"{name} {1000 * took:,.0f} ms" for name, took in baselines.items()))
    print("Memory at the end:", ", ".join(f"{name} {size:,} MB" for name, size in memory.items()))
    ranked = sorted(gaps(timings, baselines), reverse=True)
    over = [f"{gap:5.1f}x  {text}" for gap, text in ranked if gap > 1]
    print(f"\n{len(over)} of {len(ranked)} times are over their allowance", *over, sep="\n")


def report_growth(now: dict[str, Any], then: dict[str, Any]) -> None:
    before = {(name, interface): warm for name, interface, _, warm in then["timings"]}
    ratios = {f"{one[0]}, {one[1]}": one[3] / before[one[:2]] for one in now["timings"] if one[:2] in before}
    print(f"\nWith {now['scenes'] / then['scenes']:.1f} times the scenes")
    print(f"  the median warm time is {statistics.median(ratios.values()):.1f} times; the most:")
    print(*(f"  {ratios[name]:5.1f}x  {name}" for name in sorted(ratios, key=ratios.get)[:-9:-1]), sep="\n")
    shared = sorted(now["memory"].keys() & then["memory"].keys())
    print("  memory:", ", ".join(f"{name} {now['memory'][name] / then['memory'][name]:.1f}x" for name in shared))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("photos", type=Path, help="a folder of JPEG photos")
    parser.add_argument("--home", type=Path, required=True)
    parser.add_argument("--scenes", type=int, default=0)
    parser.add_argument("--interfaces", nargs="+", choices=INTERFACES, default=INTERFACES)
    parser.add_argument("--only", default="", help="a pattern for the names of the features")
    parser.add_argument("--repeats", type=int, default=3, help="warm calls in Python and over HTTP")
    parser.add_argument("--all-cold", action="store_true", help="stop the engine before every command, not just some")
    parser.add_argument("--seed", type=int, default=random.randrange(10**6), help="of the texts")
    parser.add_argument("--output", type=Path, help="keep the figures in this file")
    parser.add_argument("--against", type=Path, help="the --output of a smaller store, to show the growth")
    options = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        bench, timings, memory = apart(prepare, Bench(options, Path(scratch))), [], {}
        try:
            baselines = apart(stock_models, bench) | PATIENCE
            for work, offers in ((in_python, {"python"}), (served, {"http", "page"})):
                more, sizes = apart(work, bench) if offers & set(options.interfaces) else ([], {})
                timings, memory = timings + more, memory | sizes
            timings += as_commands(bench) if "command" in options.interfaces else []
        finally:
            clean_up(bench)
    report(timings, baselines, memory)
    figures = {"scenes": bench.size, "timings": timings, "baselines": baselines, "memory": memory}
    if options.against:
        report_growth(figures, json.loads(options.against.read_bytes()))
    if options.output:
        options.output.write_text(json.dumps(figures))
    sys.exit(any(math.inf in timing for timing in timings))


if __name__ == "__main__":
    main()
