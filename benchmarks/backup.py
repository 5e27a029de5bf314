"""How fast a store on the local engine is backed up and restored, and how large the backup is.

    python benchmarks/backup.py STORE

STORE is only read. The backup is restored into a new local store, or into the Neo4j that SCENESTORE_NEO4J_URI names.
"""

import argparse
import os
import resource
import tempfile
import time
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from unittest.mock import patch

import psutil

from scenestore import SceneStore

SEARCHES = ["a dog", "a person riding a horse", "a person without a helmet", "a red car", "something to sit on"]


def engine_seconds(store: SceneStore) -> float:
    for process in psutil.process_iter():
        with suppress(psutil.Error, OSError):
            if process.name() == "java" and (store.settings.home / "engine").samefile(process.cwd()):
                return sum(process.cpu_times()[:2])
    return float("nan")


@contextmanager
def timed(name: str, store: SceneStore) -> Iterator[None]:
    start, own, engine = time.perf_counter(), time.process_time(), engine_seconds(store)
    yield
    seconds = time.perf_counter() - start
    print(
        f"{name}: {len(store):,} photos in {seconds:.1f} s, {len(store) / seconds:.0f} a second; "
        f"CPU {time.process_time() - own:.1f} s and {engine_seconds(store) - engine:.1f} s in the engine; "
        f"peak {resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / 1000:.0f} MB",
        flush=True,
    )


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("store", type=Path)
    options = parser.parse_args()
    with patch.dict(os.environ, SCENESTORE_NEO4J_URI=""):
        source = SceneStore(options.store)
    # The engine outlives its store by a few seconds.
    with source, tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder:
        # Scenes that are behind would be enriched by the restore, and timed with it.
        if behind := source.status()["to_enrich"]:
            print(f"{behind:,} scenes are behind their rules: run scenestore refresh first.")
        with timed("export", source):
            size = source.backup(Path(folder, "backup.scenestore"))["bytes"]
        print(f"{size / 1e6:.1f} MB, {size / 1000 / len(source):.0f} kB a photo")
        with SceneStore(Path(folder, "restored")) as restored:
            with timed("import", restored):
                restored.restore(Path(folder, "backup.scenestore"))
            for text in SEARCHES:
                found = [
                    {match.id: round(match.score, 4) for match in one.search(text, 1000)} for one in (source, restored)
                ]
                print(f"{text}: {len(found[0])} results, {'the same' if found[0] == found[1] else 'DIFFERENT'}")


if __name__ == "__main__":
    main()
