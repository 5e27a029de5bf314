"""Measures the activation ranges from which the answer model's photo tower is turned into int8."""

import random
from pathlib import Path

from safetensors.numpy import save

from scenestore.encoders.answering import answer_towers, fit
from scenestore.encoders.models import RANGES
from scenestore.encoders.openvino import ov
from scenestore.encoders.quantise import measure_ranges
from scenestore.errors import InputError
from scenestore.ingest.decode import decode
from scenestore.ingest.pictures import THUMBNAIL_SIDE
from scenestore.settings import Settings

# Each token is scaled by its own size when the model runs, so a few photos are enough.
PHOTOS = 12


def write_answer_ranges(folder: Path, settings: Settings) -> Path:
    """Rewrite the package's ranges from a sample of the JPEG photos in a folder."""
    if not (photos := sorted(folder.glob("*.jpg"))):
        raise InputError(f"{folder} has no .jpg files. Name a folder of everyday photos.")
    inputs = []
    for photo in random.Random(0).sample(photos, min(PHOTOS, len(photos))):
        with photo.open("rb") as file:
            inputs.append(fit(decode(file, longest=THUMBNAIL_SIDE, max_megapixels=settings.max_megapixels).pixels))
    tower = answer_towers(settings)[0]
    graph = ov.Core().read_model(tower.exported(settings.cache, quantised=False) / "graph.xml")
    output = RANGES.with_name(tower.ranges)
    output.write_bytes(save(measure_ranges(graph, inputs)))
    return output
