"""Trains the chooser on labelled scenes, and then weighs it against the image models on stored photos."""

import random
from collections.abc import Callable, Iterable, Mapping, Sequence
from pathlib import Path
from statistics import fmean
from typing import NamedTuple

import torch
from torch import Tensor

from scenestore.errors import InputError
from scenestore.reasoning.answers.choice_graph import (
    FITS,
    LINK_MARKS,
    NODE_MARKS,
)
from scenestore.reasoning.answers.guess import Photo
from scenestore.reasoning.networks.chooser import ChooserNetwork, Scores
from scenestore.scene import Scene
from scenestore.training.checkpoints import Checkpoint
from scenestore.training.chooser.lessons import BLANK, lessons
from scenestore.training.chooser.questions import YES_OR_NO, Lesson, Question, with_choices
from scenestore.training.chooser.trials import Examiner, Example, Figures, figures, fit_blends
from scenestore.training.descent import descend
from scenestore.training.held_back import is_held_back

EPOCHS, BATCH, RATE, DECAY = 6, 32, 3e-3, 0.1
# The share of lessons that are given without their scene, so that the network is its own no-graph baseline.
BLIND = 0.1
# The weight of attention on the edge that a made question was made from.
SUPPORT = 0.3


class Material(NamedTuple):
    """The network learns from ``questions`` and labelled ``scenes``. The blends are fitted on stored ``photos``."""

    questions: Iterable[Question]
    scenes: dict[str, Scene]
    photo_questions: Sequence[Question]
    photos: Mapping[str, Photo]


def train_chooser(
    examiner: Examiner, material: Material, output: Path, epochs: int, seed: int, report: Callable[[str], None]
) -> Figures:
    """Gives figures on the fifth of the scenes that is held back, and on the photos that the blends were fitted on."""
    every = lessons(material.questions, material.scenes, examiner.vocabulary, examiner.concepts, examiner.facts, seed)
    if not (taught := [lesson for lesson in every if not is_held_back(lesson.asked.image)]):
        raise InputError("Too few questions have a scene. Give --scenes for their images, or 'context_captions'.")
    report(f"Reading {len(taught):,} questions")
    chance = random.Random(seed)
    examples = [
        examiner.example(*(lesson if chance.random() > BLIND else Lesson(lesson.asked, BLANK))) for lesson in taught
    ]
    torch.manual_seed(seed)
    network = ChooserNetwork(examiner.concepts.vectors([""]).shape[1], NODE_MARKS, LINK_MARKS, FITS)
    optimiser = torch.optim.AdamW(network.parameters(), RATE, weight_decay=DECAY, fused=True)
    settings = {"questions": len(examples), "epochs": epochs, "seed": seed}
    checkpoint = Checkpoint(output, settings, network=network, optimiser=optimiser)
    for epoch in range(checkpoint.resume(report), epochs):
        torch.manual_seed(seed + epoch)
        order, losses = torch.randperm(len(examples)).split(BATCH), []
        for step, rows in enumerate(order):
            optimiser.param_groups[0]["lr"] = RATE * (1 - (epoch + step / len(order)) / epochs)
            batch = [examples[row] for row in rows]
            loss = torch.stack(list(map(_loss, network([example.graph for example in batch]), batch))).mean()
            losses.append(descend(optimiser, loss, (network, 1)))
        checkpoint.keep(epoch + 1)
        report(f"epoch {epoch + 1} of {epochs}: loss {fmean(losses):.3f}")
    report("Measuring")
    held = (lesson for lesson in every if is_held_back(lesson.asked.image))
    found = figures([examiner.trial(network.eval(), lesson.asked, Photo(lesson.scene)) for lesson in held], {})
    made = with_choices(material.photo_questions, examiner.concepts, chance)
    # People seldom offer yes and no as choices.
    made = [asked for asked in made if len(asked.choices) > 1 and set(asked.choices) != set(YES_OR_NO)]
    trials = examiner.trials(network.eval(), made, material.photos)
    blends = network.settings["blends"] = fit_blends(trials)
    network.save(output, settings)
    checkpoint.remove()
    return found | {f"{source}, stored photos": own for source, own in figures(trials, blends).items()}


def _loss(scores: Scores, example: Example) -> Tensor:
    loss = -scores.logits.log_softmax(0)[example.right]
    if example.support:
        loss = loss - SUPPORT * scores.attention[example.right, example.support].sum().clamp_min(1e-6).log()
    return loss
