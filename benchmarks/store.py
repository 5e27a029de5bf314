"""Scenes a second that the store takes, with and without enrichment, and where the time goes.

    python benchmarks/store.py RECORDED --home STORE --sizes 10000 100000

The scenes of the local store RECORDED are written again under new ids, with their features and a file each. STORE,
or the Neo4j that the environment names, is a throwaway one with the knowledge to be measured. It is filled up to each
size with the scenes of benchmarks/generated.py, which take far less room than recorded ones.
"""

import argparse
import multiprocessing
import time
import uuid
from collections import Counter
from collections.abc import Callable, Iterator
from dataclasses import replace
from itertools import cycle, islice
from pathlib import Path
from typing import Any

from generated import fill

from scenestore import SceneStore, Settings
from scenestore.ingest.intake import MOST_PHOTOS
from scenestore.ingest.streams import batches
from scenestore.reasoning.language import Language
from scenestore.store import reading
from scenestore.store.connection import Graph, Run, T
from scenestore.store.files import File
from scenestore.store.inferences import ENRICH
from scenestore.store.linking import WRITE
from scenestore.store.schema import STORE
from scenestore.store.writing import CONTEXT, PARTS, Missed, Record, write_batch

STEPS = {
    **{WRITE[name]: "scenes" for name in ("claim", "images", *PARTS)},
    **{ENRICH[name]: "inferred edges" for name in ("add_relations", "add_implications", "improve")},
    WRITE["features"]: "features",
    STORE["lock"]: "waiting",
}
LOCKED = "of all this, under the lock"


class TimedGraph(Graph):
    """Adds up the seconds of each step of its writes."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(settings)
        self.seconds = Counter[str]()

    def write(self, work: Callable[[Run], T]) -> T:
        marks = {}

        def timed_work(run: Run) -> T:
            def timed(query: str, /, **parameters: Any) -> Any:
                start = time.perf_counter()
                rows = run(query, **parameters)
                marks["locked" if query == STORE["lock"] else "ran"] = end = time.perf_counter()
                self.seconds["rules" if query.startswith("CALL") else STEPS.get(query, "look-ups")] += end - start
                return rows

            result = work(timed)
            marks["worked"] = time.perf_counter()
            return result

        result = super().write(timed_work)
        self.seconds["commit"] += time.perf_counter() - marks["worked"]
        self.seconds[LOCKED] += time.perf_counter() - marks["locked"]
        return result


def recorded(home: Path, count: int) -> list[Record]:
    def read(graph: Graph) -> Iterator[Record]:
        for ids in reading.all_ids(graph):
            scenes = reading.read_scenes(graph, ids)
            for id, sighting in reading.read_sightings(graph, ids).items():
                guesses = (row for row in reading.read_inferred_objects(graph, id) if row["rule"] == CONTEXT)
                missed = [Missed(row["name"], row["score"], row["because"]) for row in guesses]
                yield Record(scenes[id], missed, sighting=sighting)

    with Graph(Settings(home=home, neo4j_uri=None)) as graph:
        return list(islice(cycle(read(graph)), count))


def renamed(record: Record) -> Record:
    old, id = record.scene.id, uuid.uuid4().hex
    missed = [one._replace(because=[key.replace(old, id) for key in one.because]) for one in record.missed]
    scene = record.scene.model_copy(update={"id": id, "path": ""})
    return Record(scene, missed, sighting=replace(record.sighting, pixels=id))


def writer(home: Path, records: list[Record], batch: int, turns: list[bool], together: Any, results: Any) -> None:
    settings = Settings.load(home=home)
    enricher = Language(settings).enricher
    with TimedGraph(settings) as graph:
        for enriched in turns:
            groups = list(batches(map(renamed, records), batch))
            graph.seconds.clear()
            together.wait()
            start = time.perf_counter()
            for group in groups:
                ids = [record.scene.id for record in group]
                files = [File(f"/replayed/{id}.jpg", "/replayed", f"{id}.jpg", 1, 1, 1, id, "") for id in ids]
                write_batch(graph, group, files, enricher if enriched else None)
            results.put((time.perf_counter() - start, graph.seconds.copy()))


def measure(home: Path, records: list[Record], batch: int, writers: int, turns: list[bool]) -> None:
    """The first turn warms the engine and the writers, and is not shown."""
    spawn = multiprocessing.get_context("spawn")
    together, results = spawn.Barrier(writers), spawn.Queue()
    shares = [(home, records[place::writers], batch, turns, together, results) for place in range(writers)]
    processes = [spawn.Process(target=writer, args=share, daemon=True) for share in shares]
    for process in processes:
        process.start()
    for turn, enriched in enumerate(turns):
        walls, steps = zip(*(results.get(timeout=600) for _ in processes), strict=True)
        seconds = sum(steps, Counter[str]())
        locked = seconds.pop(LOCKED)
        seconds["Python" if writers == 1 else "Python and turns"] = sum(walls) - seconds.total()
        if turn:
            rate = len(records) / max(walls)
            print(f"  {writers} writing, {'with' if enriched else 'without'} enrichment: {rate:.0f} scenes a second")
            times = [*seconds.most_common(), (LOCKED, locked)]
            print("    ms a scene:", ", ".join(f"{step} {1000 * total / len(records):.1f}" for step, total in times))
    for process in processes:
        process.join()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("recorded", type=Path)
    parser.add_argument("--home", type=Path, required=True)
    parser.add_argument("--sizes", type=int, nargs="+", default=[10_000, 100_000])
    parser.add_argument("--scenes", type=int, default=1024, help="in each turn")
    parser.add_argument("--batch", type=int, default=MOST_PHOTOS)
    parser.add_argument("--writers", type=int, default=2, help="processes, in the last turn; 1 leaves it out")
    options = parser.parse_args()
    records = recorded(options.recorded, options.scenes)
    with SceneStore(options.home) as store, Graph(store.settings) as graph:
        for size in options.sizes:
            fill(store, size)
            facts = sum(source.facts for source in store.knowledge.sources())
            print(f"{len(store):,} scenes, {facts:,} facts, {graph.engine} engine", flush=True)
            measure(options.home, records, options.batch, 1, [True, False, True])
            if options.writers > 1:
                measure(options.home, records, options.batch, options.writers, [True, True])


if __name__ == "__main__":
    main()
