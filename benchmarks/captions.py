"""The time of a caption beside stock SmolVLM-256M's, on the same stored photos, in turns.

    python benchmarks/captions.py captions.jsonl PHOTOS --home STORE --source coco

SmolVLM gets its quickest setting: no image splitting, and a prompt for one short sentence. Its time leaves out reading
the file, and the captioner's leaves out ingest, which has happened. --output keeps SmolVLM's captions for
`scenestore evaluate captions --against`.
"""

import argparse
import json
import statistics
import time
from collections.abc import Callable
from pathlib import Path

import torch
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor

from scenestore import SceneStore

MODEL, REVISION = "HuggingFaceTB/SmolVLM-256M-Instruct", "d039ab0d4b9311b617e8ffec1d06c8464364aeb3"
PROMPT = "Write a short, one-sentence caption for this photo."
MOST_TOKENS = 30


def stock_model() -> Callable[[Image.Image], str]:
    processor = AutoProcessor.from_pretrained(MODEL, revision=REVISION, do_image_splitting=False)
    model = AutoModelForImageTextToText.from_pretrained(MODEL, revision=REVISION, dtype=torch.float32).eval()
    message = {"role": "user", "content": [{"type": "image"}, {"type": "text", "text": PROMPT}]}
    prompt = processor.apply_chat_template([message], add_generation_prompt=True)

    def caption(picture: Image.Image) -> str:
        inputs = processor(text=prompt, images=[picture], return_tensors="pt")
        tokens = model.generate(**inputs, max_new_tokens=MOST_TOKENS, do_sample=False)
        return processor.decode(tokens[0, inputs["input_ids"].shape[1] :], skip_special_tokens=True).strip()

    return caption


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("file", type=Path, help="lines with an 'image'")
    parser.add_argument("folder", type=Path)
    parser.add_argument("--home", type=Path, required=True)
    parser.add_argument("--source", help="only lines with this 'source'")
    parser.add_argument("--photos", type=int, default=8, help="besides one that loads the models")
    parser.add_argument("--output", type=Path)
    options = parser.parse_args()
    lines = map(json.loads, options.file.read_text().splitlines())
    names = [line["image"] for line in lines if options.source in (None, line.get("source"))][: options.photos + 1]
    stock, said = stock_model(), []
    with SceneStore(options.home) as store:
        seconds: dict[str, list[tuple[float, float]]] = {"SmolVLM": [], "caption": [], "alt text": []}

        def timed(method: str, work: Callable[..., object], given: object) -> str:
            start, start_cpu = time.perf_counter(), time.process_time()
            text = str(work(given))
            seconds[method].append((time.perf_counter() - start, time.process_time() - start_cpu))
            return text

        for name in names:
            theirs = timed("SmolVLM", stock, Image.open(options.folder / name).convert("RGB"))
            print(f"{name}\n  {theirs}\n  {timed('caption', store.caption, name)}", flush=True)
            timed("alt text", store.alt_texts, [store.scene(name).id])
            said.append(json.dumps({"image": name, "captions": [theirs]}) + "\n")
    if options.output:
        options.output.write_text("".join(said))
    means = {method: [*map(statistics.fmean, zip(*times[1:], strict=True))] for method, times in seconds.items()}
    for method, (wall, cpu) in means.items():
        print(f"{method:9} {wall * 1000:6.0f} ms, {wall / means['SmolVLM'][0]:.3f} of SmolVLM's; CPU {cpu:.2f} s")


if __name__ == "__main__":
    main()
