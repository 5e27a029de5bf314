"""Picks among given answers: by the chooser network on the graph, and by what the image models make of each."""

from collections.abc import Callable, Mapping, Sequence
from functools import cached_property, partial
from typing import TYPE_CHECKING

import numpy as np

from scenestore.encoders.answering import Opinion
from scenestore.encoders.text import PhotoTextEncoder, photo_prompt
from scenestore.errors import InputError
from scenestore.features import Floats
from scenestore.reasoning.answers.choice_graph import ChoiceGraph, ChoiceGraphs, read_facts
from scenestore.reasoning.answers.guess import Guess, Photo
from scenestore.reasoning.chances import softmax
from scenestore.reasoning.concepts import Concepts
from scenestore.reasoning.evidence import Claim, Fact, Found
from scenestore.reasoning.language import Language
from scenestore.reasoning.word_table import find_words
from scenestore.scene import Scene
from scenestore.settings import Settings
from scenestore.store.connection import Graph

if TYPE_CHECKING:
    from scenestore.reasoning.networks.chooser import ChooserNetwork

# Each new choice costs a text encoding.
MOST_CHOICES = 32
# The evidence is the edges with at least this share of the most attended one's attention.
ATTENDED, MOST_ATTENDED = 0.3, 3
# The weight of each cue where training had no photos to fit them on. The second is the photo model's own scale.
UNFITTED = {"graph": 1.0, "look": 90.0, "pixels": 1.0}
LEAST_CHANCE = 1e-12


def shipped_concepts(settings: Settings) -> Concepts:
    """The chooser's weights fit the shipped word vectors only."""
    return Concepts(settings.model_copy(update={"concepts": None}))


def image_cues(
    photo: Photo, choices: Sequence[str], opinion: Opinion | None, photo_text: PhotoTextEncoder
) -> dict[str, Floats]:
    """Each choice's cosine with the photo's vector, and the logarithm of BLIP's chance of it, where there are such."""
    cues: dict[str, Floats] = {}
    if photo.features:
        cues["look"] = photo_text([photo_prompt(" ".join(find_words(one))) for one in choices]) @ photo.features.photo
    if opinion:
        cues["pixels"] = np.log(opinion.chances(choices).clip(LEAST_CHANCE))
    return cues


def blend(cues: Mapping[str, Floats], blends: Mapping[str, Sequence[float]]) -> Floats:
    """The choices' chances. ``blends`` has weights for each set of cues, under their names."""
    weights = blends.get(" ".join(cues)) or [UNFITTED[name] for name in cues]
    return softmax(np.array(weights) @ np.stack(list(cues.values())))


class Chooser:
    """Each call gives a guess for each choice, in their order, with chances that add up to 1."""

    def __init__(self, graph: Graph, settings: Settings, language: Callable[[], Language]) -> None:
        self._facts, self._settings, self._language = partial(read_facts, graph), settings, language
        self._photo_text = PhotoTextEncoder(settings)

    def __call__(self, question: str, photo: Photo, choices: Sequence[str], opinion: Opinion | None) -> list[Guess]:
        """By the graph, the photo's vector if it has one, and BLIP's ``opinion`` of the same question."""
        graph, logits, attention = self._read(question, photo.scene, choices)
        cues = {"graph": logits} | image_cues(photo, choices, opinion, self._photo_text)
        chances = blend(cues, self._network.settings["blends"]).tolist()
        claims = (_claim(graph, photo.scene, weights) for weights in attention)
        return [Guess(*parts) for parts in zip(choices, chances, claims, strict=True)]

    def by_graph(self, question: str, photo: Photo, choices: Sequence[str]) -> list[Guess]:
        return self(question, Photo(photo.scene), choices, None)

    def _read(self, question: str, scene: Scene, choices: Sequence[str]) -> tuple[ChoiceGraph, Floats, Floats]:
        if not 0 < len(choices) <= MOST_CHOICES:
            raise InputError(f"A question takes 1 to {MOST_CHOICES} choices, but got {len(choices)}.")
        graph = ChoiceGraphs(self._concepts, self._language().vocabulary, self._facts)(question, scene, choices)
        (scores,) = self._network([graph])
        return graph, scores.logits.numpy(), scores.attention.numpy()

    @cached_property
    def _concepts(self) -> Concepts:
        return shipped_concepts(self._settings) if self._settings.concepts else self._language().concepts

    @cached_property
    def _network(self) -> "ChooserNetwork":
        from scenestore.reasoning.networks.chooser import SHIPPED, ChooserNetwork

        return ChooserNetwork.load(self._settings.chooser or SHIPPED)


def _claim(graph: ChoiceGraph, scene: Scene, attention: Floats) -> Claim:
    """The edges that won the attention, with the objects at their ends. Empty if it rested on none."""
    rows = [row for row in np.argsort(-attention, kind="stable") if attention[row] >= ATTENDED * attention.max()]
    said, facts, places = [], [], []
    for link in [graph.links[row] for row in rows if graph.links[row].key][:MOST_ATTENDED]:
        head, tail = graph.nodes[link.source], graph.nodes[link.target]
        said.append(f"{head.name} {link.words} {tail.name}")
        facts.append(Fact(subject=head.name, relation=link.words, object=tail.name, key=link.key))
        places += [node.place for node in (head, tail) if node.place is not None]
    things = {scene.object_id(place): scene.objects[place] for place in places}
    found = tuple(Found(id=id, name=thing.name, score=thing.score, box=thing.box) for id, thing in things.items())
    return Claim(", ".join(dict.fromkeys(said)), found, tuple(facts))
