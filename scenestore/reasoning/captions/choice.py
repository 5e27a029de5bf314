"""Chooses a short caption: the ranker's best subgraphs are worded, the wordings vote, and the photo decides."""

from collections.abc import Callable, Iterator, Sequence
from typing import NamedTuple

import numpy as np

from scenestore.encoders.text import TextEncoder, photo_prompt
from scenestore.features import Floats
from scenestore.reasoning.captions.consensus import agreement
from scenestore.reasoning.captions.drafts import Draft, Topic
from scenestore.reasoning.captions.mentions import PERSON, Mentions, caption_words
from scenestore.reasoning.captions.network import Network, Ranking, Sentence
from scenestore.reasoning.captions.outline import Outline, Voice
from scenestore.reasoning.captions.topics import repeats, topic
from scenestore.reasoning.chances import softmax
from scenestore.vocabulary import shipped

# Down to FLUENCY, these were tuned on the detected scenes of 128 training photos whose captions were held back.
# A subgraph's logit is TRUST times the ranker's, and for each node: its log score, a bonus, and its word's fit.
TRUST, SURENESS, SIZE, FIT = 0.5, 0.5, 0.9, 14.0
# The cosine of a photo and a word that makes the word neither more nor less worth saying.
USUAL_FIT = 0.07
# How often people name one man, woman or child where one, two or more persons are prominent.
ONE_PERSON = (0.7, 0.4, 0.15)
# By how much the photo must prefer a kind of person to the next best.
KIND_MARGIN = 0.003
# A wording votes with its chance raised to this power.
SHARPNESS = 0.3
# The share of its gain that a wording keeps for each fault; and the weight of its fluency.
FAULT, FLUENCY = 0.6, 0.3

# The rest were set by judgement.
# The share of photos taken for an n-gram that the network's file does not list.
RARE = 0.001
# How many wordings are set against the photo's vector, and the weight of the cosine beside the log of the gain.
SEEN_WORDINGS, LOOK = 3, 10.0
# Logits for a later sentence that is whole, and against each of its faults.
WHOLE, LATER_FAULT = 1.5, 10

# Subgraphs with their odds.
Topics = Sequence[tuple[float, Topic]]


class Effort(NamedTuple):
    subgraphs: int
    beams: int


THOROUGH, QUICK = Effort(12, 4), Effort(2, 2)


class Glance(NamedTuple):
    """What a photo's vector says of single words: a logit for each node, and the kind of its main person."""

    gains: Sequence[float]
    kind: str | None

    @classmethod
    def at(cls, photo: Floats, outline: Outline, mentions: Mentions, texts: TextEncoder) -> "Glance":
        """Ingest has encoded these words, so this runs no model."""
        phrases, kinds = shipped("depictions").phrases() | mentions.vocabulary.phrases(), caption_words()["people"]
        # No photo is mainly "a photo of a person", so that fit says nothing.
        names = [node.name for node in outline.nodes if node.name in phrases and not mentions.is_person(node.name)]
        names = list(filter(mentions.is_remarkable, names))
        cosines = texts([photo_prompt(phrases[name]) for name in (*kinds, *names)]) @ photo
        gains = dict(zip(names, FIT * (cosines[len(kinds) :] - USUAL_FIT), strict=True))
        *_, second, best = np.argsort(cosines[: len(kinds)])
        kind = kinds[best] if cosines[best] - cosines[second] > KIND_MARGIN else None
        return cls([gains.get(node.name, 0) for node in outline.nodes], kind)


def weighted_topics(
    outline: Outline, ranking: Ranking, glance: Glance | None, mentions: Mentions, most: int
) -> list[tuple[float, Topic]]:
    """The best subgraphs, with their odds."""
    seen, kind = glance or (0, None)
    gains = (SURENESS * np.log([node.score for node in outline.nodes]) + SIZE + seen).tolist()
    logits = TRUST * ranking.logits + [sum(gains[place] for place in chosen) for chosen in ranking.subsets]
    found: list[tuple[float, Topic]] = []
    for best in np.argsort(-logits, kind="stable"):
        chosen, odds = ranking.subsets[best], float(np.exp(logits[best] - logits.max()))
        nodes = [outline.nodes[place] for place in chosen]
        if any(repeats(node, nodes[:place], mentions) for place, node in enumerate(nodes)):
            continue
        if len(found) >= most:
            break
        if kind and (person := next((node for node in nodes if node.name == PERSON), None)):
            share = ONE_PERSON[min(person.number, len(ONE_PERSON)) - 1]
            one = person._replace(name=kind, number=1, members=person.members[:1])
            closer = outline._replace(nodes=[one if node is person else node for node in outline.nodes])
            found.append((odds * share, topic(closer, chosen)))
            odds *= 1 - share
        found.append((odds, topic(outline, chosen)))
    return sorted(found, key=lambda pair: -pair[0])[:most]


def by_consensus(
    scenes: Sequence[tuple[Outline, Topics]], network: Network, mentions: Mentions, beams: int
) -> list[list[tuple[float, Draft]]]:
    """Each scene's wordings, best first, with the CIDEr that each would get if people wrote as the network does."""
    # A step of the decoder costs little more for a page of scenes than for one.
    worded = iter(network.word([one.subgraph for _, topics in scenes for _, one in topics], beams))
    return [_voted(outline, topics, worded, network, mentions) for outline, topics in scenes]


def _voted(
    outline: Outline, topics: Topics, worded: Iterator[list[Sentence]], network: Network, mentions: Mentions
) -> list[tuple[float, Draft]]:
    drafts, votes = [], []
    for (odds, one), sentences in zip(topics, worded, strict=False):
        drafts += [Draft(sentence, one, outline.nodes, mentions) for sentence in sentences]
        votes += [*(odds * softmax(SHARPNESS * np.array([sentence.log_chance for sentence in sentences])))]
    texts = [draft.text for draft in drafts]
    gains = agreement(texts, texts, network.common, RARE) @ np.array(votes) / sum(votes)
    gains *= [FAULT**draft.faults * np.exp(FLUENCY * draft.fluency) for draft in drafts]
    return [(float(gains[place]), drafts[place]) for place in np.argsort(-gains, kind="stable")]


def by_look(ranked: Sequence[tuple[float, Draft]], photo: Floats, encode: Callable[[str], Floats]) -> Draft:
    """Encoding a text is slow, so the photo sees only the best wordings that name different things."""
    rivals: dict[frozenset[str], tuple[float, Draft]] = {}
    for gain, draft in ranked:
        rivals.setdefault(frozenset(node.name for node in draft.nodes), (gain, draft))
    if len(best := list(rivals.values())[:SEEN_WORDINGS]) == 1:
        return best[0][1]
    return max(best, key=lambda one: np.log(one[0] + 1e-9) + LOOK * float(encode(one[1].text.lower()) @ photo))[1]


def plainness(draft: Draft) -> float:
    """Later sentences state what the graph has and no more, so they need no vote."""
    is_whole = draft.has_verb and draft.topic.subgraph.voice == Voice.DETAIL
    return draft.sentence.log_chance + WHOLE * is_whole - LATER_FAULT * draft.faults
