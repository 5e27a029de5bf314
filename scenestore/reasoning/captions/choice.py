"""Chooses a short caption: the ranker's best subgraphs are worded, the wordings vote, and the photo decides."""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from scenestore.encoders.text import TextEncoder, photo_prompt
from scenestore.features import Floats
from scenestore.reasoning.captions.consensus import agreement
from scenestore.reasoning.captions.drafts import Draft, Topic
from scenestore.reasoning.captions.mentions import PERSON, Mentions, caption_words
from scenestore.reasoning.captions.network import Network, Ranking
from scenestore.reasoning.captions.outline import Outline
from scenestore.reasoning.captions.topics import topic

# Tuned on the detected scenes of 128 training photos, whose captions the network does not learn from.
SURENESS, SIZE = 1.0, 0.5
SHARPNESS = 0.5
INVENTION = 0.7
RARE = 0.001
SEEN_CANDIDATES, LOOK = 3, 10.0
PERSON_KIND = (0.75, 0.45, 0.25)


class Effort(NamedTuple):
    subgraphs: int
    beams: int


THOROUGH, QUICK = Effort(12, 4), Effort(2, 2)


def weighted_topics(outline: Outline, ranking: Ranking, most: int, kind: str | None) -> list[tuple[float, Topic]]:
    """The best subgraphs with their chances. ``kind`` is what the photo says that its main person is."""
    gains = [SURENESS * np.log(node.score) + SIZE for node in outline.nodes]
    logits = ranking.logits + [sum(gains[place] for place in chosen) for chosen in ranking.subsets]
    chances = np.exp(logits - logits.max())
    person = next((node for node in outline.nodes if node.name == PERSON and kind), None)
    found = []
    for best in np.argsort(-chances, kind="stable")[:most]:
        chosen, chance = ranking.subsets[best], float(chances[best])
        if person and kind and outline.nodes.index(person) in chosen:
            share = PERSON_KIND[min(person.count, len(PERSON_KIND)) - 1]
            one = person._replace(name=kind, count=1, members=person.members[:1])
            closer = outline._replace(nodes=[one if node is person else node for node in outline.nodes])
            found.append((chance * share, topic(closer, chosen)))
            chance *= 1 - share
        found.append((chance, topic(outline, chosen)))
    return sorted(found, key=lambda pair: -pair[0])[:most]


def by_consensus(
    topics: Sequence[tuple[float, Topic]], outline: Outline, network: Network, mentions: Mentions, beams: int
) -> list[tuple[float, Draft]]:
    """Wordings, best first, with the CIDEr that each would get if people wrote as the network does."""
    drafts, votes = [], []
    for (chance, one), sentences in zip(topics, network.word([one.subgraph for _, one in topics], beams), strict=True):
        own = np.exp(SHARPNESS * np.array([sentence.log_chance - sentences[0].log_chance for sentence in sentences]))
        drafts += [Draft(sentence, one, outline.nodes, mentions) for sentence in sentences]
        votes += [*(chance * own / own.sum())]
    texts = [draft.text for draft in drafts]
    gains = agreement(texts, texts, network.common, RARE) @ votes / sum(votes)
    gains *= INVENTION ** np.array([draft.inventions for draft in drafts])
    return [(float(gains[place]), drafts[place]) for place in np.argsort(-gains, kind="stable")]


def by_look(ranked: Sequence[tuple[float, Draft]], photo: Floats, encode: Callable[[str], Floats]) -> Draft:
    """Encoding a text is slow, so the photo sees only the best wordings that name different things."""
    rivals: dict[frozenset[str], tuple[float, Draft]] = {}
    for gain, draft in ranked:
        rivals.setdefault(frozenset(node.name for node in draft.nodes), (gain, draft))
    if len(best := list(rivals.values())[:SEEN_CANDIDATES]) == 1:
        return best[0][1]
    return max(best, key=lambda one: np.log(one[0] + 1e-9) + LOOK * float(encode(one[1].text.lower()) @ photo))[1]


def main_person(photo: Floats, texts: TextEncoder) -> str:
    kinds: list[str] = caption_words()["people"]
    return kinds[int(np.argmax(texts(list(map(photo_prompt, kinds))) @ photo))]
