"""How well held-back tails are ranked among all tails, after the other true ones are taken out (Bordes et al. 2013)."""

from collections import defaultdict
from collections.abc import Iterable
from typing import Any

import numpy as np

from scenestore.errors import InputError
from scenestore.features import Floats
from scenestore.reasoning.concepts import Concepts
from scenestore.reasoning.networks.relations import Embed
from scenestore.training.concepts.examples import HELD_BACK, is_held_back, judged
from scenestore.training.relations.metrics import Triple

HITS = 10
# Facts at a time, each with a score for every tail.
BATCH = 64


def rank(scores: Floats, true: int, filtered: list[int]) -> float:
    """The place of ``true`` from 1, in the middle of those that it ties with. ``filtered`` do not count."""
    rivals = np.delete(scores, [true, *filtered])
    return float(1 + (rivals > scores[true]).sum() + (rivals == scores[true]).sum() / 2)


def evaluate_concepts(facts: Iterable[Triple], concepts: Concepts, embed: Embed) -> dict[str, Any]:
    """Filtered MRR and hits@10, in percent, of the network, the texts' cosine, and each type's commonest tails."""
    facts = judged(facts)
    places = {tail: place for place, tail in enumerate(dict.fromkeys(tail for _, _, tail in facts))}
    held, true_tails = defaultdict[str, list[tuple[str, int]]](list), defaultdict(list)
    counts = defaultdict[str, Floats](lambda: np.zeros(len(places), np.float32))
    for head, kind, tail in facts:
        true_tails[head, kind].append(places[tail])
        if is_held_back(head, tail):
            held[kind].append((head, places[tail]))
        else:
            counts[kind][places[tail]] += 1
    if not held:
        raise InputError(f"No fact is held back: only one in {HELD_BACK} is. Evaluate on more facts.")

    tails, tail_texts = concepts.embed(list(places)), embed(list(places))
    ranks = defaultdict(list)
    for kind, cases in held.items():
        for start in range(0, len(cases), BATCH):
            heads, answers = zip(*cases[start : start + BATCH], strict=True)
            methods: dict[str, Floats] = {
                "network": concepts.likelihoods(concepts.embed(heads), kind, tails),
                "text similarity": embed(heads) @ tail_texts.T,
                "frequent tail": np.broadcast_to(counts[kind], (len(heads), len(places))),
            }
            for method, scores in methods.items():
                for row, head, answer in zip(scores, heads, answers, strict=True):
                    # A head is most like itself, and is never the answer.
                    ranks[method].append(rank(row, answer, [*true_tails[head, kind], places.get(head, answer)]))
    figures = {
        method: {"MRR": _percent(1 / np.array(found)), f"hits@{HITS}": _percent(np.array(found) <= HITS)}
        for method, found in ranks.items()
    }
    return {"facts": len(ranks["network"]), "tails": len(places), "methods": figures}


def _percent(values: Any) -> float:
    return round(100 * float(np.mean(values)), 1)
