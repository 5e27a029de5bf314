"""What twenty alerts add to ingest: the same photos with and without them, in turns, each turn a new process.

    python benchmarks/alerts.py FOLDER --home STORE

Use a throwaway store, as large as you like. It also checks that each text alert fired on just what search lists.
"""

import argparse
import os
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
from PIL import Image

from scenestore import SceneStore

BATCH = "UNWIND $images AS id MATCH (image:Image {id: id})-[:SHOWS]->(thing:Object) WHERE thing.score >= 0.5 "
ALERTS = [
    "a dog",
    "any animal",
    "a red car",
    "at least three people",
    "a person riding a horse",
    "a man holding a knife",
    "a cup to the left of a laptop",
    "a person without a helmet",
    "a bicycle but no car",
    "is anyone in danger?",
    "could anything catch fire?",
    "something to sit on",
    "a misty morning in the mountains",
    "a crowded street market at night",
    "children playing happily on a sunny lawn",
    "a unicycle",
    "a boat in 2019",
    BATCH + "AND thing.name = 'bus' RETURN thing",
    BATCH
    + "WITH thing MATCH (thing)-[r:RELATES {predicate: 'holding'}]->(it) WHERE r.score >= 0.5 RETURN thing, r, it",
    BATCH + "WITH image, count(thing) AS things WHERE things >= 15 RETURN image, things",
]


def clocks() -> np.ndarray:
    return np.array([time.perf_counter(), os.times().children_user + os.times().children_system])


def turn(store: SceneStore, photos: list[Path], alerts: list[str]) -> np.ndarray:
    """The seconds of one ``scenestore ingest``, by the clock and of its own CPU. The store is left as it was."""
    added = [store.alerts.add(query) for query in alerts]
    with tempfile.TemporaryDirectory() as folder:
        for photo in photos:
            # A changed pixel makes it a photo that the store has not seen.
            picture = Image.open(photo).convert("RGB")
            picture.putpixel((0, 0), tuple(time.time_ns().to_bytes(8)[-4:-1]))
            picture.save(Path(folder, f"{photo.stem}.jpg"), quality=95, subsampling=0)
        command = [sys.executable, "-m", "scenestore", "ingest", folder, "--home", str(store.settings.home)]
        start = clocks()
        subprocess.run(command, check=True, capture_output=True)
        seconds = clocks() - start
        assert store.alerts.check() == 0 and not any(alert.error for alert in store.alerts.all())
        for alert in (alert for alert in added if not alert.cypher):
            listed = store.search(f"{alert.query} folder:{Path(folder).name}", limit=1000, fold=False)
            fired = {event.image for event in store.alerts.events(alert.id)}
            if differing := fired ^ {match.id for match in listed}:
                print(f"{alert.query}: {len(differing)} of {len(fired)} events differ from search")
        events = sum(alert.events for alert in store.alerts.all())
        print(f"{len(alerts)} alerts: {seconds[0]:.1f} s, {seconds[1]:.1f} s of CPU, {events} events", flush=True)
        for alert in added:
            store.alerts.remove(alert.id)
        store.forget(folder)
    return seconds


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    parser.add_argument("--home", type=Path, required=True)
    parser.add_argument("--photos", type=int, default=200, help="in each turn")
    parser.add_argument("--rounds", type=int, default=2)
    options = parser.parse_args()
    photos = sorted(options.folder.rglob("*.jpg"))
    photos = photos[:: max(len(photos) // options.photos, 1)][: options.photos]
    totals = {True: np.zeros(2), False: np.zeros(2)}
    with SceneStore(options.home) as store:
        if store.alerts.all():
            sys.exit("This store has alerts of its own. Use a throwaway one.")
        print(f"{len(store):,} photos stored, {store.status()['engine']} engine; {len(photos)} a turn, after a warm-up")
        turn(store, photos[:8], [])
        for number in range(options.rounds):
            for watched in (number % 2 == 0, number % 2 == 1):
                totals[watched] += turn(store, photos, ALERTS * watched)
    wall, cpu = totals[True] / totals[False] - 1
    print(f"{len(ALERTS)} alerts add {wall:.1%} to the time, and {cpu:.1%} to the CPU time without the engine's.")


if __name__ == "__main__":
    main()
