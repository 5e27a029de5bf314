"""CIDEr-D and CHAIR (Rohrbach et al. 2018) for captions, and the baselines that the captioner has to beat."""

from collections.abc import Callable, Collection, Iterable, Sequence
from typing import NamedTuple

import numpy as np

from scenestore.reasoning.captions.consensus import agreement, shares
from scenestore.reasoning.captions.mentions import Mentions, words_of
from scenestore.reasoning.captions.outline import Outline
from scenestore.scene import LIKELY, Scene

LISTED = 3


class Truth(NamedTuple):
    """What people wrote about a photo, and the names of its labelled objects."""

    captions: Sequence[str]
    objects: Collection[str] = ()


def cider(said: Sequence[str], truths: Sequence[Truth]) -> list[float]:
    """Each caption's score, in percent. The n-grams are weighed on these photos alone."""
    common, rare = shares([truth.captions for truth in truths]), 1 / len(truths)
    pairs = zip(said, truths, strict=True)
    return [100 * float(agreement([text], truth.captions, common, rare).mean()) for text, truth in pairs]


def chair(
    said: Sequence[str], truths: Sequence[Truth], classes: Collection[str], mentions: Mentions
) -> dict[str, float]:
    """How often captions name one of ``classes`` that neither the labels nor the people's captions have."""

    def named(text: str) -> set[frozenset[str]]:
        names = (mention.name for mention in mentions(words_of(text)))
        return {frozenset(label for label in classes if mentions.akin(name, label)) for name in names} - {frozenset()}

    counts = []
    for text, truth in zip(said, truths, strict=True):
        # A word like "animal" may be any of several classes, so it proves none of them.
        written = (labels for caption in truth.captions for labels in named(caption) if len(labels) == 1)
        present = set(truth.objects).union(*written)
        counts.append((sum(map(present.isdisjoint, named(text))), len(named(text))))
    absent, total = np.array(counts).T
    return {
        "CHAIRs": 100 * float((absent > 0).mean()),
        "CHAIRi": 100 * float(absent.sum() / max(total.sum(), 1)),
        "named": float(total.mean()),
    }


def list_of_names(scene: Scene, mentions: Mentions) -> str:
    """A baseline: the surest things, with no decoder."""
    return " and ".join(f"a {node.name}" for node in Outline.of(scene, mentions).nodes[:LISTED])


def nearest_caption(training: Iterable[tuple[Scene, Sequence[str]]], mentions: Mentions) -> Callable[[Scene], str]:
    """A baseline: the most typical caption of the training scene that has the most similar names."""

    def names(scene: Scene) -> set[str]:
        return {node.name for node in Outline.of(scene, mentions).nodes if node.score >= LIKELY}

    known = [(names(scene), captions) for scene, captions in training]
    common = shares([captions for _, captions in known])

    def caption(scene: Scene) -> str:
        own = names(scene)
        captions = max(known, key=lambda one: len(own & one[0]) / max(len(own | one[0]), 1))[1]
        return captions[int(agreement(captions, captions, common, 1).sum(axis=1).argmax())]

    return caption
