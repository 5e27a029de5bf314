"""Puts a photo into words, from its enriched graph."""

from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache

import numpy as np
from pydantic import BaseModel

from scenestore.encoders.text import LabelEncoder, PhotoTextEncoder, TextEncoder
from scenestore.errors import InputError
from scenestore.reasoning.answers.guess import Photo
from scenestore.reasoning.captions import choice, topics
from scenestore.reasoning.captions.drafts import Draft, Phrase, Topic
from scenestore.reasoning.captions.mentions import Mentions, caption_words
from scenestore.reasoning.captions.network import SHIPPED, Network
from scenestore.reasoning.captions.outline import LIKELY_PLACE, Link, Node, Outline
from scenestore.reasoning.evidence import Evidence, Fact, Found, deciders
from scenestore.reasoning.language import Language
from scenestore.scene import LIKELY, Label, Scene
from scenestore.settings import Settings
from scenestore.store.connection import Graph

STYLES = ("short", "full", "commonsense")
CACHED_TEXTS = 2000
# Past this many, the decoder's sums over graphs cost more than its steps save.
SCENES_AT_ONCE = 24


class Caption(BaseModel, frozen=True):
    caption: str
    evidence: Evidence
    # The evidence's objects, with their boxes.
    objects: list[Found]
    phrases: list[Phrase]

    def __str__(self) -> str:
        return self.caption


class Captioner:
    """``photo_text`` shares a model that is already loaded. Threads may share a captioner."""

    def __init__(
        self, graph: Graph, settings: Settings, language: Callable[[], Language], photo_text: TextEncoder | None = None
    ) -> None:
        self._graph, self._language, self._embed = graph, language, LabelEncoder(settings)
        self._network = Network(settings.captioner or SHIPPED, self._embed)
        self._photo_text = photo_text or PhotoTextEncoder(settings)
        self._encode = lru_cache(maxsize=CACHED_TEXTS)(lambda text: self._photo_text.encode([text])[0])
        self._mentions = lru_cache(maxsize=1)(Mentions)
        self._said: dict[tuple[tuple[Node, ...], tuple[Link, ...], Mentions], str] = {}

    def __call__(self, photo: Photo, style: str = "short") -> Caption:
        if style not in STYLES:
            raise InputError(f"There is no caption style {style!r}. The styles are: {', '.join(STYLES)}.")
        mentions, implied = (
            self._mentions(self._language().vocabulary),
            topics.read_implied(self._graph, photo.scene),
        )
        places = [edge for edge in implied if edge.relation == LIKELY_PLACE]
        likely = (Label(name=edge.concept, score=edge.score, origin="inferred") for edge in places)
        scene = photo.scene.model_copy(update={"depicts": (*likely, *photo.scene.depicts)})
        if not (outline := Outline.of(scene, mentions)).nodes:
            return _caption(scene, [], {})

        ranking, vector = self._network.rank(outline), photo.features.photo if photo.features else None
        glance = None if vector is None else choice.Glance.at(vector, outline, mentions, self._photo_text)
        best = choice.weighted_topics(outline, ranking, glance, mentions, choice.THOROUGH.subgraphs)
        (ranked,) = choice.by_consensus([(outline, best)], self._network, mentions, choice.THOROUGH.beams)
        first = ranked[0][1] if vector is None else choice.by_look(ranked, vector, self._encode)

        more: list[Topic] = []
        if style == "full":
            more += topics.details(outline, ranking.mentioned, first.nodes, mentions)
        elif style == "commonsense":
            others = (outline.nodes[place] for place in np.argsort(-ranking.mentioned, kind="stable"))
            nodes = list(dict.fromkeys([*first.nodes, *(node for node in others if node.score >= LIKELY)]))
            more += topics.common_sense(scene, nodes, implied, mentions, self._embed)
        drafts = [first, *self._word(more, outline, mentions)]
        return _caption(scene, drafts, {edge.concept: edge.fact() for edge in places})

    def quick(self, scene: Scene) -> str:
        """A short caption from the scene alone, with no image-text model and no read of the store."""
        return self.quick_for_all([scene])[0]

    def quick_for_all(self, scenes: Iterable[Scene]) -> list[str]:
        mentions = self._mentions(self._language().vocabulary)
        if len(self._said) > CACHED_TEXTS:
            self._said = {}
        outlines = [Outline.of(scene, mentions) for scene in scenes]
        said, keys = self._said, [(tuple(nodes), tuple(links), mentions) for nodes, links in outlines]
        new = [(key, one) for key, one in zip(keys, outlines, strict=True) if one.nodes and key not in said]
        for start in range(0, len(new), SCENES_AT_ONCE):
            some = dict(new[start : start + SCENES_AT_ONCE])
            best = [
                (one, choice.weighted_topics(one, self._network.rank(one), None, mentions, choice.QUICK.subgraphs))
                for one in some.values()
            ]
            ranked = choice.by_consensus(best, self._network, mentions, choice.QUICK.beams)
            said |= {key: wordings[0][1].text for key, wordings in zip(some, ranked, strict=True)}
        return [said.get(key, caption_words()["nothing"]) for key in keys]

    def _word(self, more: Sequence[Topic], outline: Outline, mentions: Mentions) -> list[Draft]:
        """The best wording of each topic."""
        wordings = self._network.word([topic.subgraph for topic in more], choice.THOROUGH.beams) if more else []
        return [
            max((Draft(sentence, topic, outline.nodes, mentions) for sentence in own), key=choice.plainness)
            for topic, own in zip(more, wordings, strict=True)
        ]


def _caption(scene: Scene, drafts: Sequence[Draft], implied: dict[str, Fact]) -> Caption:
    text, phrases = "", list[Phrase]()
    for draft in drafts:
        phrases += draft.phrases(scene, len(text))
        text += f"{draft.text} "
    claims = [claim for draft in drafts for claim in draft.claims(scene, implied)]
    return Caption(
        caption=text.rstrip() or caption_words()["nothing"],
        evidence=Evidence.of(claims),
        objects=deciders(claims),
        phrases=phrases,
    )
