"""Answers from a photo's pixels, by BLIP. On a CPU this does not import torch."""

import json
import re
import shutil
import sys
import threading
from collections import OrderedDict
from collections.abc import Callable, Iterable, Sequence
from functools import cached_property, partial
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image
from tokenizers import Tokenizer

from scenestore.encoders.models import Tower
from scenestore.encoders.runtime import OpenVinoRunner, TorchRunner, choose_device
from scenestore.features import Floats
from scenestore.settings import Settings

# The first tokens of an answer.
Beginning = tuple[int, ...]

SIDE = 384
# A photo's keys and values take about 14 MB.
KEPT_PHOTOS = 4
QUESTION_TOKENS, ANSWER_TOKENS = 512, 20
# Each token of a call takes 120 kB for its chances of the next.
ANSWERS_A_CALL = 64
# A beginning with less than this share of the best answer's chance is not worth a further call of the decoder.
WORTH_FOLLOWING = 0.1
BEAM = 5


def answer_towers(settings: Settings) -> list[Tower]:
    tower = partial(Tower, model=settings.answer_model, module="blip")
    text = partial(tower, shape=(1, 8), free_axes=(1,), byte_weights=True)
    return [
        tower("AnswerPhoto", shape=(1, SIDE, SIDE, 3), reads_pixels=True, ranges="answer-ranges.safetensors"),
        text("AnswerQuestion", further_inputs=(((24, 12, 193, 64), (2,)), ((1, 193), (1,)))),
        text("AnswerWords", further_inputs=(((8, 8), (0, 1)), ((1, 10, 768), (1,)))),
    ]


def fit(picture: Image.Image) -> NDArray[np.uint8]:
    """A picture as the photo's tower takes it."""
    return np.array(picture.convert("RGB").resize((SIDE, SIDE), Image.Resampling.BICUBIC))[None]


class _Towers:
    """BLIP's towers and its tokens. Each tower loads on first need, and one runs at a time, on every core."""

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._towers = {tower.name: tower for tower in answer_towers(settings)}
        self._runners: dict[str, OpenVinoRunner | TorchRunner] = {}
        self._lock = threading.Lock()

    def run(self, name: str, *inputs: NDArray[Any]) -> tuple[Floats, ...]:
        with self._lock:
            if name not in self._runners:
                tower, cpu = self._towers[name], self._device == "cpu"
                self._runners[name] = (
                    OpenVinoRunner(tower.exported(self._settings.cache)) if cpu else TorchRunner(tower, self._device)
                )
            return self._runners[name](*inputs)

    def encode(self, text: str) -> list[int]:
        return self._tokenizer.encode(text.encode(errors="ignore").decode()).ids

    def decode(self, tokens: Beginning) -> str:
        # The tokenizer writes "t - shirt" and "10 : 30".
        return re.sub(r" ([-:'/.]) ", r"\1", self._tokenizer.decode(list(tokens)))

    @cached_property
    def ends(self) -> tuple[int, int]:
        """The tokens before and after an answer."""
        config = json.loads((self._folder / "config.json").read_bytes())["text_config"]
        return config["bos_token_id"], config["sep_token_id"]

    @cached_property
    def _tokenizer(self) -> Any:
        tokenizer = Tokenizer.from_file(str(self._folder / "tokenizer.json"))
        tokenizer.enable_truncation(QUESTION_TOKENS)
        return tokenizer

    @cached_property
    def _folder(self) -> Path:
        tower = self._towers["AnswerWords"]
        return tower.exported(self._settings.cache) if self._device == "cpu" else Path(tower.download())

    @cached_property
    def _device(self) -> str:
        # Asking torch takes seconds, so it is asked only where there may be a GPU.
        may_have_gpu = sys.platform == "darwin" or any(map(shutil.which, ("nvidia-smi", "rocm-smi")))
        wanted = self._settings.device
        return "cpu" if wanted == "cpu" or (wanted == "auto" and not may_have_gpu) else choose_device(wanted)


class Opinion:
    """What BLIP makes of one question about one photo. ``states [tokens, D]`` is all that it keeps of both."""

    def __init__(self, towers: _Towers, states: Floats) -> None:
        self._towers, self.states = towers, states
        self._best: dict[int, list[tuple[str, float]]] = {}

    def best(self, count: int = BEAM) -> list[tuple[str, float]]:
        """Up to ``count`` of the likeliest answers with their probabilities, best first."""
        width = max(count, BEAM)
        if width not in self._best:
            self._best[width] = self._search(width)
        return self._best[width][:count]

    def chances(self, answers: Sequence[str]) -> Floats:
        """The probability that BLIP gives exactly each answer, apart from letter case."""
        end, found = self._towers.ends[1], []
        for start in range(0, len(answers), ANSWERS_A_CALL):
            texts = answers[start : start + ANSWERS_A_CALL]
            spelled = [tuple(self._towers.encode(text)[1:-1][:ANSWER_TOKENS]) for text in texts]
            after = self._after(spelled)
            steps = ([after[tokens[:place]][token] for place, token in enumerate((*tokens, end))] for tokens in spelled)
            found += [np.prod(chances) for chances in steps]
        return np.array(found, np.float32)

    def _search(self, width: int) -> list[tuple[str, float]]:
        end = self._towers.ends[1]
        answers: dict[str, float] = {}
        beam: dict[Beginning, float] = {(): 1.0}
        while beam:
            after, longer = self._after(beam), dict[Beginning, float]()
            for tokens, chance in beam.items():
                chances = chance * after[tokens]
                if tokens:
                    text = self._towers.decode(tokens)
                    answers[text] = answers.get(text, 0) + float(chances[end])
                if len(tokens) < ANSWER_TOKENS:
                    likeliest = np.argpartition(-chances, width)[: width + 1].tolist()
                    longer |= {(*tokens, token): float(chances[token]) for token in likeliest if token != end}
            floor = WORTH_FOLLOWING * max(answers.values(), default=0)
            beam = {tokens: chance for tokens, chance in _first(longer, width) if chance > floor}
        return _first({text: chance for text, chance in answers.items() if text}, width)

    def _after(self, beginnings: Iterable[Beginning]) -> dict[Beginning, Floats]:
        """The chance of each next token after the beginnings, and after the beginnings of those."""
        tree = sorted({tokens[:length] for tokens in beginnings for length in range(len(tokens) + 1)})
        rows = {tokens: row for row, tokens in enumerate(tree)}
        follows = np.zeros((len(tree), len(tree)), np.float32)
        for tokens, row in rows.items():
            follows[row, [rows[tokens[:length]] for length in range(len(tokens) + 1)]] = 1
        last = np.array([[tokens[-1] if tokens else self._towers.ends[0] for tokens in tree]])
        return dict(zip(tree, self._towers.run("AnswerWords", last, follows, self.states[None])[0][0], strict=True))


def _first(chances: dict[Any, float], count: int) -> list[tuple[Any, float]]:
    return sorted(chances.items(), key=lambda item: -item[1])[:count]


class PixelAnswers:
    """Asks BLIP about photos, from any thread. The last few photos are not looked at again."""

    def __init__(self, settings: Settings) -> None:
        self._towers = _Towers(settings)
        self._photos: OrderedDict[str, tuple[Floats, ...]] = OrderedDict()
        self._lock = threading.Lock()

    def __call__(self, key: str, picture: Callable[[], Image.Image], question: str) -> Opinion:
        """``key`` names the photo's content, and ``picture`` is called only if the photo is not kept."""
        with self._lock:
            photo = self._photos.get(key)
        photo = photo or self._towers.run("AnswerPhoto", fit(picture()))
        with self._lock:
            self._photos[key] = photo
            self._photos.move_to_end(key)
            if len(self._photos) > KEPT_PHOTOS:
                self._photos.popitem(last=False)
        tokens = np.array([self._towers.encode(question)])
        return self.opinion(self._towers.run("AnswerQuestion", tokens, *photo)[0][0])

    def opinion(self, states: NDArray[Any]) -> Opinion:
        """The opinion that had these ``states``."""
        return Opinion(self._towers, states.astype(np.float32))
