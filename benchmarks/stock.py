"""Stock embedding search: the transformers text encoder and a numpy scan. It imports nothing of scenestore.

python benchmarks/stock.py MODEL@REVISION VECTORS.npy TEXT
"""

import sys
from collections.abc import Callable

import numpy as np
import torch
import transformers


def stock_search(photo_model: str) -> Callable[[str, np.ndarray], np.ndarray]:
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    name, revision = photo_model.split("@")
    # Asking the hub whether the files have changed would only slow it.
    kept = {"revision": revision, "local_files_only": True}
    model = transformers.SiglipTextModel.from_pretrained(name, **kept).eval()
    tokenizer = transformers.AutoTokenizer.from_pretrained(name, **kept)

    @torch.inference_mode()
    def search(text: str, vectors: np.ndarray) -> np.ndarray:
        tokens = tokenizer([text], padding="max_length", max_length=64, return_tensors="pt")
        scores = vectors @ model(tokens["input_ids"]).pooler_output[0].numpy()
        best = np.argpartition(-scores, min(50, len(scores) - 1))[:50]
        return best[np.argsort(-scores[best])]

    return search


if __name__ == "__main__":
    print(stock_search(sys.argv[1])(sys.argv[3], np.load(sys.argv[2], mmap_mode="r")))
