"""Sets the situations that knowledge proposes against each photo: the pixels decide."""

from collections.abc import Callable
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from scenestore.encoders.text import TextEncoder
from scenestore.features import Floats
from scenestore.reasoning.chances import sigmoid
from scenestore.reasoning.evidence import Fact
from scenestore.store.vectors import Photos

# A logistic fit to 65 photos of danger among everyday ones; docs/networks.md has its limits. The log odds
# rise with the situation's cosine, with its lead over its look-alikes, and with the photo's lean: its cosine with
# what all the goal's situations have in common and their look-alikes lack.
FIT, LEAD, LEAN, BIAS = 57, 52, 24, -10.28
# Beyond this, a lead shows only that the look-alikes have nothing to do with the photo.
MOST_LEAD = 0.02
# A situation that fits speaks for its own things, so a faint box is enough, and none at all is no proof.
FAINT_BOX, UNSEEN = 0.25, 0.1
# More photos than this are first ranked by a few directions of the prompts. It is three times the longest list.
SHORTLIST, DIRECTIONS = 3000, 15


class Situation(NamedTuple):
    name: str
    goal: str
    harmless: list[str]
    # Words that the photo must show.
    needed: list[str]
    # The chain from the situation to the goal, and the chance that it is one that was asked about.
    facts: tuple[Fact, ...]
    chance: float = 1.0


def situation_prompt(name: str) -> str:
    return f"a photo of {name}."


def judge(
    found: list[Situation], photos: Photos, presence: Callable[[str], Floats], embed: TextEncoder
) -> tuple[Floats, NDArray[np.intp]]:
    """Each photo's chance of showing one of the situations, and the index of its likeliest.

    ``presence`` gives each photo's chance of showing a word. A photo with no vector, or off the shortlist, gets 0.
    """
    chances, best = np.zeros(len(photos.ids), np.float32), np.zeros(len(photos.ids), np.intp)
    if not found or not len(photos.rows):
        return chances, best
    names = list(dict.fromkeys(name for one in found for name in one.harmless))
    own, harmless = (embed([*map(situation_prompt, some)]) for some in ([one.name for one in found], names))
    rivals = [[names.index(name) for name in one.harmless] for one in found]
    lean = (own - [harmless[columns].mean(axis=0) for columns in rivals]).mean(axis=0)
    lean /= np.linalg.norm(lean).clip(1e-6)
    shown = {
        word: np.maximum(presence(word)[: len(photos.rows)] ** FAINT_BOX, UNSEEN)
        for word in {word for one in found for word in one.needed}
    }

    places = _shortlist(found, photos, own, lean, shown)
    vectors = photos.vectors[photos.rows[places]].T
    fits, rival_fits = own @ vectors, harmless @ vectors
    leads = fits - [rival_fits[columns].max(axis=0) for columns in rivals]
    each = sigmoid(FIT * fits + LEAD * leads.clip(max=MOST_LEAD) + LEAN * (lean @ vectors) + BIAS)
    for row, one in zip(each, found, strict=True):
        row *= one.chance * np.prod([shown[word][places] for word in one.needed], axis=0)
    chances[places], best[places] = each.max(axis=0), each.argmax(axis=0)
    return chances, best


def _shortlist(
    found: list[Situation], photos: Photos, own: Floats, lean: Floats, shown: dict[str, Floats]
) -> NDArray[np.intp]:
    """The places of the likeliest photos, from one narrow pass over the vectors."""
    if len(photos.rows) <= SHORTLIST:
        return np.arange(len(photos.rows))
    loadings = np.linalg.eigh(own @ own.T)[1][:, -DIRECTIONS:]
    cosines = photos.similarities(np.vstack([lean, loadings.T @ own]))[: len(photos.rows)].T
    rough = np.full(len(photos.rows), -np.inf, np.float32)
    for needed in {tuple(one.needed) for one in found}:
        fit = (loadings[[tuple(one.needed) == needed for one in found]] @ cosines[1:]).max(axis=0)
        chance = sigmoid(FIT * fit + LEAN * cosines[0] + BIAS) * np.prod([shown[word] for word in needed], axis=0)
        rough = np.maximum(rough, chance)
    return np.sort(np.argpartition(-rough, SHORTLIST)[:SHORTLIST])
