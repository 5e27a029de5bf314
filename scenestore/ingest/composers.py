"""Composes scenes in other processes: it is mostly Python, and one interpreter would not keep up with a GPU."""

import signal
from collections.abc import Sequence
from dataclasses import replace
from functools import cache, lru_cache, partial

import loky
import psutil

from scenestore.errors import ModelError
from scenestore.ingest.compose import Composer
from scenestore.ingest.streams import batches
from scenestore.reasoning.language import CurrentLanguage, Language
from scenestore.scene import Scene
from scenestore.settings import Settings
from scenestore.store.writing import Record, Sighting

SCENES_A_TASK = 4
# The process that feeds them decodes the photos, drives the GPU and writes.
SPARE_CORES = 2
MOST_PROCESSES = 14
# One takes about half of this.
BYTES_A_PROCESS = 2**30
IDLE_SECONDS = 60
ONE_THREAD = dict.fromkeys(("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS"), "1")


def affordable() -> int:
    """How many processes this machine has cores and memory for."""
    return min(loky.cpu_count() - SPARE_CORES, psutil.virtual_memory().available // BYTES_A_PROCESS, MOST_PROCESSES)


def compose_apart(settings: Settings, processes: int, pairs: Sequence[tuple[Scene, Sighting]]) -> list[Record]:
    """The processes stay for the next call. They are not forked, and do not import the user's script."""
    # Ctrl-C reaches the whole process group, and is for this process to handle.
    deaf = signal.SIGINT, signal.SIG_IGN
    pool = loky.get_reusable_executor(
        processes, timeout=IDLE_SECONDS, initializer=signal.signal, initargs=deaf, env=ONE_THREAD
    )
    try:
        records = [one for some in pool.map(partial(_compose, settings), batches(pairs, SCENES_A_TASK)) for one in some]
    except loky.BrokenProcessPool as error:
        raise ModelError("A process that composes scenes died, perhaps for lack of memory. Run this again.") from error
    return [replace(record, sighting=sighting) for record, (_, sighting) in zip(records, pairs, strict=True)]


def _compose(settings: Settings, pairs: list[tuple[Scene, Sighting]]) -> list[Record]:
    compose = _composer(settings, _language(settings)())
    # The caller has the features, so they need not travel back.
    return [replace(compose(*pair), sighting=None) for pair in pairs]


_language = cache(CurrentLanguage)


@lru_cache(maxsize=1)
def _composer(settings: Settings, language: Language) -> Composer:
    return Composer(settings, language.vocabulary, language.ontology)
