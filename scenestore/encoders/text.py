"""Text to unit vectors, without torch. Each model loads when it first meets a text that is not kept."""

import hashlib
import sqlite3
import threading
from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import closing
from functools import cache, cached_property
from pathlib import Path
from typing import Any
from weakref import WeakValueDictionary

import numpy as np
from safetensors.numpy import load_file

from scenestore.encoders.models import RANGES, Tower
from scenestore.encoders.runtime import OpenVinoRunner
from scenestore.features import Floats
from scenestore.settings import Settings

Tokenise = Callable[[str], list[int]]

BATCH = 16
# OpenVINO multiplies in int8 only if the rest stays in float32. That takes two thirds of bf16's time, and with a scale
# for every 128 values a vector's cosine with the unrounded one is 0.9998.
IN_BYTES: dict[str, str | int] = {"INFERENCE_PRECISION_HINT": "f32", "DYNAMIC_QUANTIZATION_GROUP_SIZE": 128}
# The image models' vectors of the shipped words, which would take minutes to compute on a first run.
SHIPPED = RANGES.with_name("text-vectors.safetensors")

_runners = WeakValueDictionary[Path, OpenVinoRunner]()
_loading = threading.Lock()


def _runner(tower: Tower, folder: Path) -> OpenVinoRunner:
    """Search, answers, captions and ingest each have their encoders, and those of one tower share a loaded model."""
    with _loading:
        if not (run := _runners.get(folder)):
            run = _runners[folder] = OpenVinoRunner(folder, 1, **IN_BYTES if tower.byte_weights else {})
        return run


@cache
def _shipped_vectors() -> dict[str, Any]:
    return load_file(SHIPPED) if SHIPPED.exists() else {}


def photo_prompt(phrase: str) -> str:
    return f"a photo of {phrase}." if phrase.startswith(("a ", "an ", "people ")) else f"a photo of a {phrase}."


def _run_batches(run: OpenVinoRunner, tokens: Sequence[list[int]], size: int) -> Iterator[tuple[int, Floats]]:
    """Each text's index and output. Texts of one length go together, so none needs padding or a mask."""
    by_length = defaultdict(list)
    for index, ids in enumerate(tokens):
        by_length[len(ids)].append(index)
    for group in by_length.values():
        for start in range(0, len(group), size):
            batch = group[start : start + size]
            yield from zip(batch, run(np.array([tokens[index] for index in batch]))[0], strict=True)


def _fast_tokenizer(folder: Path, length: int) -> Any:
    from tokenizers import Tokenizer

    tokenizer = Tokenizer.from_file(str(folder / "tokenizer.json"))
    tokenizer.enable_truncation(length)
    tokenizer.no_padding()
    return tokenizer


class TextEncoder:
    """Call it for words that recur, whose vectors are kept on disk; use ``encode`` for a user's question."""

    def __init__(self, tower: Tower, cache: Path) -> None:
        self.tower, self._cache = tower, cache
        self._known: dict[str, Floats] = {}
        self._lock = threading.RLock()

    def __call__(self, texts: Sequence[str]) -> Floats:
        with self._lock:
            if missing := [text for text in dict.fromkeys(texts or [""]) if text not in self._known]:
                self._recall(missing)
        return np.stack([self._known[text] for text in texts or [""]])[: len(texts)]

    def encode(self, texts: Sequence[str]) -> Floats:
        with self._lock:
            tokenise, run = self._model
        tokens = list(map(tokenise, texts))
        vectors = dict(_run_batches(run, tokens, BATCH if 0 in self.tower.free_axes else 1))
        return np.stack([vectors[index] for index in range(len(texts))])

    def key(self, text: str) -> str:
        return hashlib.sha256(f"{self.tower.name} {self.tower.model} {text}".encode()).hexdigest()[:20]

    @cached_property
    def _model(self) -> tuple[Tokenise, OpenVinoRunner]:
        folder = self.tower.exported(self._cache)
        return self._tokeniser(folder, self.tower.shape[1]), _runner(self.tower, folder)

    def _tokeniser(self, folder: Path, length: int) -> Tokenise:
        tokenizer = _fast_tokenizer(folder, length)
        return lambda text: tokenizer.encode(text).ids

    def _recall(self, texts: list[str]) -> None:
        self._cache.mkdir(parents=True, exist_ok=True)
        keys = {text: self.key(text) for text in texts}
        shipped = _shipped_vectors()
        self._known |= {text: shipped[key].astype(np.float32) for text, key in keys.items() if key in shipped}
        if not (keys := {text: key for text, key in keys.items() if key not in shipped}):
            return
        with closing(sqlite3.connect(self._cache / "text-vectors.sqlite3", timeout=60)) as kept:
            kept.execute("CREATE TABLE IF NOT EXISTS vectors (key TEXT PRIMARY KEY, vector BLOB)")
            for text, key in keys.items():
                if row := kept.execute("SELECT vector FROM vectors WHERE key = ?", [key]).fetchone():
                    self._known[text] = np.frombuffer(row[0], np.float32)
            if new := [text for text in texts if text not in self._known]:
                self._known.update(zip(new, self.encode(new), strict=True))
                with kept:
                    rows = [(keys[text], self._known[text].tobytes()) for text in new]
                    kept.executemany("INSERT OR REPLACE INTO vectors VALUES (?, ?)", rows)


def centre(weights: Mapping[str, Floats], encoder: TextEncoder, width: int) -> Floats:
    """The mean of a model's image vectors on the training photos; zeros for a model that was not measured."""
    return weights.get(f"centre.{encoder.key('')}", np.zeros(width, np.float32))


class LabelEncoder(TextEncoder):
    """The vectors of labels and predicates that the graph networks work on."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(Tower("LabelText", settings.label_model, (2, 128), (0, 1)), settings.cache)


class WordEncoder:
    """A vector for each word of a sentence, in its context: the mean of the word's tokens."""

    def __init__(self, settings: Settings) -> None:
        self._tower, self._cache = Tower("WordText", settings.label_model, (2, 128), (0, 1)), settings.cache
        self._lock = threading.Lock()

    def __call__(self, sentences: Sequence[Sequence[str]]) -> Iterator[tuple[int, Floats]]:
        """Each sentence's index and its vectors ``[words, D]``, in no fixed order."""
        with self._lock:
            tokenizer, run = self._model
        encodings = [tokenizer.encode(list(words), is_pretokenized=True) for words in sentences]
        for index, vectors in _run_batches(run, [encoding.ids for encoding in encodings], BATCH):
            owners = np.array([-1 if word is None else word for word in encodings[index].word_ids])
            shares = (np.arange(len(sentences[index]))[:, None] == owners).astype(np.float32)
            yield index, shares @ vectors / np.maximum(shares.sum(axis=1, keepdims=True), 1)

    @cached_property
    def _model(self) -> tuple[Any, OpenVinoRunner]:
        folder = self._tower.exported(self._cache)
        return _fast_tokenizer(folder, self._tower.shape[1]), _runner(self._tower, folder)


class RegionTextEncoder(TextEncoder):
    """Vectors of nouns, to compare with the open detector's regions."""

    # Their mean finds a quarter more of the training photos' objects than any one of them does.
    WORDINGS = ("a photo of a {}", "a {}", "{}")

    def __init__(self, settings: Settings) -> None:
        super().__init__(Tower("RegionText", settings.open_detector, (2, 16), (0, 1)), settings.cache)

    def encode(self, texts: Sequence[str]) -> Floats:
        vectors = super().encode([wording.format(text) for text in texts for wording in self.WORDINGS])
        vectors = vectors.reshape(len(texts), len(self.WORDINGS), -1).sum(axis=1)
        return vectors / np.linalg.norm(vectors, axis=1, keepdims=True)


class PhotoTextEncoder(TextEncoder):
    """Vectors to compare with whole photos. SigLIP was trained on lower-case text, padded to 64 tokens."""

    def __init__(self, settings: Settings) -> None:
        super().__init__(Tower("PhotoText", settings.photo_model, (1, 64), byte_weights=True), settings.cache)

    def _tokeniser(self, folder: Path, length: int) -> Tokenise:
        # The same 256,000 tokens take a second and 300 MB to load from tokenizer.json.
        from sentencepiece import SentencePieceProcessor

        pieces = SentencePieceProcessor(model_proto=(folder / "tokenizer.model").read_bytes())
        return lambda text: [*pieces.encode(text)[: length - 1], pieces.eos_id(), *[pieces.pad_id()] * length][:length]
