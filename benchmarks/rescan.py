"""Times a rescan of unchanged files against ``find`` with ``stat``.

    python benchmarks/rescan.py /tmp/rescan --files 100000

The folder gets a tree of small files and a store, which has a photo with no objects for each. Both are kept, and used
again by the next run. With SCENESTORE_NEO4J_URI set, the store is that Neo4j, which should be a throwaway one.
"""

import argparse
import json
import os
import resource
import statistics
import subprocess
import sys
import time
from functools import partial
from pathlib import Path

from scenestore import SceneStore
from scenestore.ingest.streams import batches
from scenestore.store import files, listings
from scenestore.store.connection import Graph
from scenestore.store.schema import STORE, state

PHOTOS = "UNWIND $rows AS row CREATE (image:Image) SET image = row"
RESTAMP = """MATCH (image:Image) WHERE image.recipe <> $recipe OR image.enriched <> $enriched WITH image LIMIT 20000
SET image.recipe = $recipe, image.enriched = $enriched RETURN count(image) AS photos"""


def make_tree(root: Path, count: int, per_folder: int) -> list[Path]:
    paths = [root / f"{n // per_folder // 20}" / f"roll {n // per_folder}" / f"IMG_{n:06}.JPG" for n in range(count)]
    if not paths[-1].exists():
        for path in paths:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.touch()
    return paths


def present_stamps(store: SceneStore) -> dict[str, str]:
    """With those of the present words and rules, the command finds no scene to refresh."""
    enricher = store._take_up_changes().enricher
    return {"recipe": store._models.recipe, "enriched": enricher._stamp(state(store._graph)["facts"])}


def restamp(store: SceneStore) -> None:
    """For a store that was kept while the words or rules changed."""
    stamps = present_stamps(store)
    while store._graph.write(lambda run: run(RESTAMP, **stamps))[0]["photos"]:
        pass


def fill(store: SceneStore, root: Path, paths: list[Path]) -> None:
    """What an ingest would have stored, without the objects and features, which a rescan does not read."""
    same = {"width": 1, "height": 1, "origin": "seen", "models": store.settings.models, "tiled": False}
    same |= present_stamps(store)

    def write(numbered, run):
        change, rows = run(STORE["lock"])[0]["changes"] + 1, []
        for number, path in numbered:
            status, relative = path.stat(), str(path.relative_to(root))
            rows.append(files.File(str(path), str(root), relative, 0, status.st_mtime_ns, 0, f"{number:032x}", ""))
        run(PHOTOS, rows=[{"id": file.image, **same} for file in rows])
        run(files.FILES["link"], rows=[vars(file) for file in rows], change=change)
        run(STORE["count_change"], change=change)

    with Graph(store.settings) as graph:
        for numbered in batches(list(enumerate(paths))[len(store) :], 2000):
            graph.write_in_turn(partial(write, numbered))


def timed(work, repeats: int) -> dict[str, float]:
    """Medians. The processor time is that of this process and its children, without the engine's."""

    def clocks():
        used = [resource.getrusage(who) for who in (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN)]
        return time.perf_counter(), sum(usage.ru_utime + usage.ru_stime for usage in used)

    runs = []
    for _ in range(repeats):
        before = clocks()
        work()
        runs.append([after - start for start, after in zip(before, clocks(), strict=True)])
    seconds, processor = (round(statistics.median(column), 3) for column in zip(*runs, strict=True))
    return {"seconds": seconds, "processor seconds": processor}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--files", type=int, default=100_000)
    parser.add_argument("--per-folder", type=int, default=100)
    parser.add_argument("--repeats", type=int, default=5)
    options = parser.parse_args()
    root, home = options.folder.absolute() / "photos", options.folder.absolute() / "store"
    paths, opened = make_tree(root, options.files, options.per_folder), []

    def hear(event, arguments):
        if event == "open" and str(arguments[0]).startswith(f"{root}{os.sep}"):
            opened.append(arguments[0])

    def command(*words):
        return partial(subprocess.run, words, stdout=subprocess.DEVNULL, check=True)

    with SceneStore(home) as store:
        if len(store) and not files.stored_files(store._graph, [str(paths[0])]):
            parser.error("The store has other photos. Use an empty one.")
        fill(store, root, paths)
        restamp(store)
        del paths
        times = {"listing the stored files, once": timed(lambda: listings.catch_up(store._graph), 1)}
        sys.addaudithook(hear)

        def rescan():
            report = store.ingest(root)
            assert (report.found, report.unchanged, opened) == (options.files, options.files, [])

        rescan()
        for name, work in {
            "find -exec stat": command("find", root, "-type", "f", "-exec", "stat", "{}", "+"),
            "find -printf": command("find", root, "-type", "f", "-printf", r"%s %T@ %p\n"),
            "SceneStore.ingest": rescan,
            "scenestore ingest": command(sys.executable, "-m", "scenestore", "ingest", root, "--home", home),
        }.items():
            times[name] = timed(work, options.repeats)
            print(name, times[name], file=sys.stderr)
        for name in ("SceneStore.ingest", "scenestore ingest"):
            for baseline in ("find -exec stat", "find -printf"):
                times[name][f"times {baseline}"] = round(times[name]["seconds"] / times[baseline]["seconds"], 1)
        print(json.dumps({"engine": store._graph.engine, "files": options.files, **times}, indent=1))


if __name__ == "__main__":
    main()
