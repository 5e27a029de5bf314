"""Trains the parts of the walker that answer questions: the reader, the policy and the critic."""

from collections import defaultdict
from collections.abc import Callable, Iterator, Mapping, Sequence
from functools import partial
from typing import NamedTuple

import numpy as np
import torch
from torch.nn import functional

from scenestore.features import Floats
from scenestore.reasoning.language import Language
from scenestore.reasoning.networks.trails import KINDS, critic, policy, read
from scenestore.reasoning.walks.asking import understand
from scenestore.reasoning.walks.routes import Routes
from scenestore.reasoning.walks.sights import scene_sights
from scenestore.reasoning.walks.trails import FITTING, NEVER, OPEN, Trails
from scenestore.training.walker.lessons import UNKNOWN, Lesson, Teacher, spelling
from scenestore.training.walker.network import Run, WalkerNetwork

Encode = Callable[[Sequence[Sequence[str]]], Iterator[tuple[int, Floats]]]

BATCH = 64
# These were chosen by the held-back questions.
READER_DROPOUT, READER_RATE, REWARD_RATE = 0.25, 2e-3, 1e-3
# A file's questions without a fact count this much, since some of them do need knowledge.
VISIBLE = 0.4
# The reward for giving up, what the supporting fact adds to a right answer's, and the bonus for keeping walks open.
GIVING_UP, SUPPORTED, ENTROPY = 0.1, 0.3, 0.02
# The critic learns from this many answers of each question.
JUDGED = 3


class Walked(NamedTuple):
    lesson: Lesson
    trails: Trails
    # [trails, ENDS]: the answer's reward, and whether the walk is also along the supporting fact.
    rewards: Floats
    gold: Floats


def word_vectors(lessons: list[Lesson], encode: Encode) -> list[Floats]:
    found = {place: vectors.astype(np.float16) for place, vectors in encode([one.words for one in lessons])}
    return [found[place] for place in range(len(lessons))]


def train_reader(network: WalkerNetwork, lessons: list[Lesson], vectors: list[Floats], run: Run, epochs: int) -> None:
    # A batch has questions of one length, so none needs padding.
    by_length = defaultdict(list)
    for place, lesson in enumerate(lessons):
        by_length[len(lesson.words)].append(place)

    weights = torch.tensor([VISIBLE if kind == "visible" else 1.0 for kind in KINDS])

    def batches() -> list[torch.Tensor]:
        found = [
            part for own in by_length.values() for part in torch.tensor(own)[torch.randperm(len(own))].split(BATCH)
        ]
        return [found[place] for place in torch.randperm(len(found))]

    def loss(batch: torch.Tensor) -> torch.Tensor:
        own = [lessons[place] for place in batch]
        words = torch.from_numpy(np.stack([vectors[place] for place in batch])).float()
        words *= (torch.rand(len(own), 1, words.shape[2]) > READER_DROPOUT) / (1 - READER_DROPOUT)
        kinds, steps, far, roles = read(network.weights, words, torch)
        is_far = [UNKNOWN if one.is_far is None else int(one.is_far) for one in own]
        return (
            _missed(kinds, [KINDS.index(one.kind) for one in own], weights)
            + _missed(steps, [one.step for one in own]) / 2
            + _missed(torch.stack([torch.zeros_like(far), far], -1), is_far) / 2
            + _missed(roles.flatten(0, 1), [role for one in own for role in one.roles or [UNKNOWN] * len(one.words)])
            / 3
        ) / BATCH

    run.fit("reader", epochs, batches, loss, READER_RATE)


def _missed(logits: torch.Tensor, right: list[int], weights: torch.Tensor | None = None) -> torch.Tensor:
    return functional.cross_entropy(logits, torch.tensor(right), weights, ignore_index=UNKNOWN, reduction="sum")


def walk(
    weights: Mapping[str, Floats], lesson: Lesson, vectors: Floats, teacher: Teacher, language: Language
) -> Walked | None:
    """None for a lesson with no scene, or one in which no walk can start."""
    if not lesson.scene:
        return None
    asking = understand(weights, lesson.words, vectors.astype(np.float32))
    routes = Routes(asking, scene_sights(lesson.scene), partial(teacher.facts, lesson), language.vocabulary)
    trails = Trails(routes, language.concepts.vectors)
    if not trails.trails:
        return None
    rewards = np.array([[lesson.rewards.get(spelling(end), 0) for end in one.answers()] for one in trails.trails])
    is_gold = np.array([{one.link.near, one.link.far} == lesson.ends for one in trails.trails])
    rewards = (rewards * (trails.open_ends() == 0)).astype(np.float32)
    # An open question has no one fact: any that gives a right answer supports it.
    is_gold |= bool(lesson.is_far and not lesson.ends)
    return Walked(lesson, trails, rewards, is_gold[:, None] * (rewards == rewards.max()) * (rewards > 0))


def train_policy(network: WalkerNetwork, walked: list[Walked], run: Run, epochs: int, reward_epochs: int) -> None:
    def stacked(arrays: Iterator[Floats], filler: float | None) -> torch.Tensor:
        """Padded to one length. A row of features is repeated, which changes no other's logits."""
        rows = [
            np.concatenate(
                [one, np.repeat(one[:1] if filler is None else one[:1] * 0 + filler, FITTING + OPEN - len(one), 0)]
            )
            for one in arrays
        ]
        return torch.from_numpy(np.stack(rows).astype(np.float32))

    features = stacked((one.trails.features for one in walked), None)
    closed = stacked((one.trails.open_ends() for one in walked), NEVER)
    rewards, gold = (stacked((getattr(one, name) for one in walked), 0).flatten(1) for name in ("rewards", "gold"))
    # The last action is to give up, which is the gold one where no walk is rewarded.
    rewards = functional.pad(rewards + SUPPORTED * gold, (0, 1), value=GIVING_UP)
    gold = torch.cat([gold, rewards[:, :-1].amax(1, keepdim=True) == 0], 1).bool()
    imitated = gold.any(1).nonzero()[:, 0]

    def log_chances(batch: torch.Tensor) -> torch.Tensor:
        logits = policy(network.weights, features[batch], torch) + closed[batch]
        return functional.pad(logits.flatten(1), (0, 1)).log_softmax(1)

    def imitation(batch: torch.Tensor) -> torch.Tensor:
        return -log_chances(batch).masked_fill(~gold[batch], NEVER).logsumexp(1).mean()

    def lost_reward(batch: torch.Tensor) -> torch.Tensor:
        """The walks are few, so the policy gradient is summed over all of them, where REINFORCE would sample one."""
        logs = log_chances(batch)
        return -(logs.exp() * (rewards[batch] - ENTROPY * logs)).sum(1).mean()

    run.fit("imitation", epochs, lambda: imitated[torch.randperm(len(imitated))].split(BATCH), imitation)
    run.fit("reward", reward_epochs, lambda: torch.randperm(len(walked)).split(BATCH), lost_reward, REWARD_RATE)


def train_critic(network: WalkerNetwork, walked: list[Walked], run: Run, epochs: int) -> None:
    weights, rows, rewards = network.arrays(), [], []
    for one in walked:
        chosen, verdicts = one.trails.verdicts(policy(weights, one.trails.features), JUDGED)
        rows.append(verdicts)
        rewards += [one.rewards[place] for place in chosen]
    inputs, right = torch.from_numpy(np.concatenate(rows)), torch.tensor(rewards)

    def loss(batch: torch.Tensor) -> torch.Tensor:
        return functional.binary_cross_entropy_with_logits(critic(network.weights, inputs[batch]), right[batch])

    run.fit("critic", epochs, lambda: torch.randperm(len(right)).split(JUDGED * BATCH), loss)
