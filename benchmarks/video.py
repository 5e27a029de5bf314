"""The cost of a mostly still minute of video, beside that of its 60 frames ingested as photos, in one run.

    python benchmarks/video.py FOLDER

The clips are made in FOLDER once, in under a minute: a still view with sensor noise at 30 frames a second, with a small
thing for 1.5 s and a large one for 3 s. Costs are the processor seconds of this process and of the local engine, from
files to committed graph, with the clip's decoding. The photos' cost leaves out getting them from the clip.
"""

import argparse
import json
import tempfile
import time
from pathlib import Path

import av
import numpy as np
import psutil
import skimage.data
from PIL import Image

from scenestore import SceneStore

RATE, SECONDS, NOISE = 30, 60, 3
# A sample photo, its share of the frame's width, and when it is in view.
EVENTS = [(skimage.data.chelsea, 1 / 12, 12.3, 13.8), (skimage.data.astronaut, 1 / 3, 37.0, 40.0)]
# The size, and the frames between key frames: the encoder's default, and a security camera's.
CLIPS = {"720p": ((1280, 720), 250), "1080p": ((1920, 1080), 60)}


def make_clip(path: Path, size: tuple[int, int], keys: int, seconds: int = SECONDS) -> None:
    (width, height), random = size, np.random.default_rng(0)
    views = [Image.fromarray(skimage.data.coffee()).resize(size) for _ in range(len(EVENTS) + 1)]
    for view, (photo, share, _, _) in zip(views[1:], EVENTS, strict=True):
        view.paste(Image.fromarray(photo()).resize((round(share * width),) * 2), (width // 10, height // 10))
    planes = [av.VideoFrame.from_image(view).to_ndarray(format="yuv420p").clip(16, 235) for view in views]
    noise = random.normal(0, NOISE, 3 * width * height).clip(-16, 16).round().astype(np.int8).view(np.uint8)
    with av.open(unfinished := path.with_stem(".new"), "w") as container:
        stream = container.add_stream("libx264", RATE, {"preset": "veryfast", "g": str(keys)})
        (stream.width, stream.height), stream.thread_count = size, 1
        for number in range(seconds * RATE):
            shown = next((at for at, event in enumerate(EVENTS, 1) if event[2] <= number / RATE < event[3]), 0)
            pixels = planes[shown].copy()
            pixels[:height] += noise[random.integers(2 * width * height) :][: width * height].reshape(height, width)
            frame = av.VideoFrame.from_ndarray(pixels, "yuv420p")
            frame.pts = number
            container.mux(stream.encode(frame))
        container.mux(stream.encode())
    unfinished.replace(path)


def prepare(folder: Path) -> None:
    (folder / "photos").mkdir(parents=True, exist_ok=True)
    for name, shape in CLIPS.items():
        if not (folder / f"{name}.mp4").exists():
            make_clip(folder / f"{name}.mp4", *shape)
    if not (folder / "photos" / f"{SECONDS - 1}.jpg").exists():
        with av.open(folder / "720p.mp4") as container:
            for frame in (frame for number, frame in enumerate(container.decode()) if not number % RATE):
                frame.to_image().save(folder / "photos" / f"{round(frame.time)}.jpg", quality=90)
    if not (folder / "warm.mp4").exists():
        make_clip(folder / "warm.mp4", (1024, 576), RATE, seconds=14)


def measure(store: SceneStore, path: Path, engine: psutil.Process) -> dict[str, float]:
    def clocks() -> np.ndarray:
        return np.array([time.process_time() + sum(engine.cpu_times()[:2]), time.perf_counter()])

    before = clocks()
    report = store.ingest(path)
    assert report.added == report.found, report
    return dict(zip(("processor_seconds", "seconds"), (clocks() - before).round(2).tolist(), strict=True))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("folder", type=Path)
    folder = parser.parse_args().folder.absolute()
    prepare(folder)
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home, SceneStore(home) as store:
        processes = psutil.process_iter(["name", "cwd"])
        (engine,) = (one for one in processes if one.info["name"] == "java" and home in str(one.info["cwd"]))
        # Models load, kernels compile and the engine plans its statements before the clock starts.
        store.ingest(folder / "warm.mp4")
        photos = measure(store, folder / "photos", engine)
        print(json.dumps({"what": f"{SECONDS} photos", **photos}), flush=True)
        for name in CLIPS:
            cost = measure(store, folder / f"{name}.mp4", engine)
            shares = {f"share_of_{clock}": round(cost[clock] / photos[clock], 3) for clock in cost}
            rows = store.cypher(
                "MATCH (frame:Image {clip: $clip}) RETURN frame.second AS second ORDER BY second",
                clip=store.scene(f"{name}.mp4").clip,
            )
            print(json.dumps({"what": name, **cost, **shares, "frames": [row["second"] for row in rows]}), flush=True)


if __name__ == "__main__":
    main()
