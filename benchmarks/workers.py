"""Photos a second with the real models: local ingest against one worker, and two one-core workers against one.

    python benchmarks/workers.py FOLDER [--photos 64] [--part all|overhead|scaling]

Each contender fills a new store on the local engine, through a Redis of this script's own. The clock runs from the
call of ingest to its return, with the models loaded and warm. One-core workers need Linux.
"""

import argparse
import json
import os
import shutil
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from functools import partial
from pathlib import Path
from typing import Any

from PIL import Image

from scenestore import SceneStore

# Landscape, portrait and square: each shape's kernels are compiled before the clock starts.
WARM_SIZES = [(640, 480), (480, 640), (500, 500)]
# Enough that every worker is given some.
WARM_PHOTOS = 12


@contextmanager
def running(*command: object, **options: Any) -> Iterator[subprocess.Popen[bytes]]:
    with subprocess.Popen(list(map(str, command)), stdout=subprocess.DEVNULL, **options) as process:
        try:
            yield process
        finally:
            process.terminate()


def rate(scratch: Path, broker: str | None = None, cores: tuple[set[int], ...] = ()) -> float:
    """With a worker on each set of ``cores``."""
    home = tempfile.mkdtemp(dir=scratch)
    with SceneStore(home, broker=broker) as store, ExitStack() as stack:
        command = sys.executable, "-m", "scenestore", "worker", "--home", home, "--broker", broker
        workers = [
            stack.enter_context(running(*command, preexec_fn=partial(os.sched_setaffinity, 0, own))) for own in cores
        ]
        while [one["state"] for one in store.activity()["workers"]] != ["idle"] * len(workers):
            if any(worker.poll() is not None for worker in workers):
                sys.exit("A worker could not start.")
            time.sleep(0.5)
        store.ingest(scratch / "warm")
        started = time.perf_counter()
        added = store.ingest(scratch / "photos").added
        return added / (time.perf_counter() - started)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path, help="JPEG photos")
    parser.add_argument("--photos", type=int, default=64)
    parser.add_argument("--warm-photos", type=int, default=WARM_PHOTOS)
    parser.add_argument("--part", choices=["all", "overhead", "scaling"], default="all")
    given = parser.parse_args()
    if os.environ.keys() & {"SCENESTORE_NEO4J_URI", "SCENESTORE_BROKER"}:
        parser.error("Unset SCENESTORE_NEO4J_URI and SCENESTORE_BROKER: each contender needs a new store.")
    found, cores = sorted(given.folder.rglob("*.jpg"))[: given.photos], sorted(os.sched_getaffinity(0))
    with socket.create_server(("127.0.0.1", 0)) as server:
        port = server.getsockname()[1]
    broker, figures = f"redis://127.0.0.1:{port}", {}

    with (
        tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as name,
        running("redis-server", "--bind", "127.0.0.1", "--port", port, "--save", "", "--dir", name),
    ):
        scratch = Path(name)
        for folder in ("warm", "photos"):
            (scratch / folder).mkdir()
        for index, path in enumerate(found):
            shutil.copyfile(path, scratch / "photos" / f"{index:06}.jpg")
        for index, path in enumerate(found[: given.warm_photos]):
            Image.open(path).resize(WARM_SIZES[index % len(WARM_SIZES)]).save(scratch / "warm" / f"{index}.png")
        if given.part != "scaling":
            worker, local = rate(scratch, broker, (set(cores),)), rate(scratch)
            figures |= {"local": local, "one worker": worker, "share of local": worker / local}
        if given.part != "overhead":
            one, two = (rate(scratch, broker, tuple({core} for core in cores[:count])) for count in (1, 2))
            figures |= {"one one-core worker": one, "two one-core workers": two, "two against one": two / one}
    print(json.dumps({name: round(figure, 3) for name, figure in figures.items()}, indent=1))


if __name__ == "__main__":
    main()
