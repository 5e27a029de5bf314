"""Joins the chooser's questions to labelled scenes, and makes those scenes more like detected ones."""

import random
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable, Sequence
from itertools import pairwise
from pathlib import Path

from scenestore.reasoning.answers.choice_graph import Facts
from scenestore.reasoning.concepts import Concepts
from scenestore.scene import Label, Scene, SceneObject
from scenestore.training.chooser.questions import Lesson, Question, made_lesson, with_choices
from scenestore.training.lines import sourced_scenes
from scenestore.vocabulary import Vocabulary, attribute_spellings, shipped, split_words

BLANK = Scene(width=1, height=1)
# Made questions for each real one.
MADE = 0.7
# The share of scenes that keep the scores of 1 that an imported scene has.
CLEAN = 0.15
MOST_FALSE_ALARMS = 5
# A caption's word is found with this chance for each caption that has it.
FOUND = 0.55


def read_labelled(files: Sequence[Path], excluded: Collection[str]) -> dict[str, Scene]:
    """Each photo's fullest scene."""
    scenes = [scene for source, scene in sourced_scenes(files) if source not in excluded and scene.objects]
    return {scene.path: scene for scene in sorted(scenes, key=lambda scene: len(scene.objects))}


def lessons(
    questions: Iterable[Question],
    scenes: dict[str, Scene],
    vocabulary: Vocabulary,
    concepts: Concepts,
    facts: Facts,
    seed: int,
) -> list[Lesson]:
    """The questions that have a scene or captions, and questions made from the scenes."""
    chance = random.Random(seed)
    real = [
        Lesson(
            asked,
            with_captions(
                _respelled(scenes.get(asked.image, BLANK), vocabulary), asked.context_captions, vocabulary, chance
            ),
        )
        for asked in questions
        if asked.image in scenes or asked.context_captions
    ]
    # Scenes of more things have more to ask about.
    sizes = [len({thing.name for thing in scene.objects}) for scene in scenes.values()]
    drawn = chance.choices(list(scenes.values()), sizes, k=round(MADE * len(real))) if scenes else []
    made = [made_lesson(_respelled(scene, vocabulary), vocabulary, facts, chance) for scene in drawn]
    things = [thing for lesson in real + made for thing in lesson.scene.objects]
    return [
        Lesson(asked, _roughened(lesson.scene, things, chance), lesson.support)
        for group in (real, made)
        for lesson, asked in zip(group, with_choices([one.asked for one in group], concepts, chance), strict=True)
        if len(asked.choices) > 1
    ]


def with_captions(scene: Scene, captions: Sequence[str], vocabulary: Vocabulary, chance: random.Random) -> Scene:
    """The scene with the things, attributes and places of the captions that perception has words for."""
    things, places, attributes = Counter[str](), Counter[str](), defaultdict[str, set[str]](set)
    for words in map(split_words, captions):
        phrases = [*enumerate(words), *enumerate(map(" ".join, pairwise(words)))]
        for start, phrase in phrases:
            if (name := vocabulary.find(phrase)) and vocabulary.words[name].phrase:
                things[name] += 1
                attributes[name] |= {attribute_spellings().get(word, "") for word in words[max(start - 1, 0) : start]}
            if place := shipped("depictions").find(phrase):
                places[place] += 1
    labelled = {thing.name for thing in scene.objects}
    names, depicted = (
        [name for name, times in said.items() if chance.random() > (1 - FOUND) ** times] for said in (things, places)
    )
    objects = [*scene.objects, *(SceneObject(name=name, box=None) for name in names if name not in labelled)]
    for row, thing in enumerate(objects):
        if values := sorted(attributes[thing.name] - {""}):
            objects[row] = thing.model_copy(update={"attributes": tuple(Label(name=value) for value in values)})
    return scene.model_copy(update={"objects": tuple(objects), "depicts": tuple(Label(name=name) for name in depicted)})


def _respelled(scene: Scene, vocabulary: Vocabulary) -> Scene:
    objects = (thing.model_copy(update={"name": vocabulary.find(thing.name) or thing.name}) for thing in scene.objects)
    return scene.model_copy(update={"objects": tuple(objects)})


def _roughened(scene: Scene, things: Sequence[SceneObject], chance: random.Random) -> Scene:
    """With doubt in its scores, a box for each thing, and faint things of other scenes."""
    if not scene.objects or chance.random() < CLEAN:
        return scene

    def doubted(labels: Iterable[Label]) -> tuple[Label, ...]:
        return tuple(label.model_copy(update={"score": chance.betavariate(3, 1.5)}) for label in labels)

    scored = [(thing, chance.betavariate(4, 1)) for thing in scene.objects]
    scored += [
        (thing, chance.betavariate(2, 4)) for thing in chance.choices(things, k=chance.randint(0, MOST_FALSE_ALARMS))
    ]
    objects = (
        thing.model_copy(
            update={
                "score": score,
                "box": thing.box or chance.choice(things).box,
                "attributes": doubted(thing.attributes),
            }
        )
        for thing, score in scored
    )
    relations = tuple(one._replace(score=chance.betavariate(3, 2)) for one in scene.relations)
    return scene.model_copy(
        update={"objects": tuple(objects), "relations": relations, "depicts": doubted(scene.depicts)}
    )
