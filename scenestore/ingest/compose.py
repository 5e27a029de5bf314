"""Features to a scene. No pixels are needed, so a stored photo can be composed again with new words."""

import hashlib
import json
from pathlib import Path
from typing import NamedTuple

import numpy as np
from safetensors import safe_open

from scenestore.encoders.text import LabelEncoder, PhotoTextEncoder, RegionTextEncoder, photo_prompt
from scenestore.features import Features, Floats
from scenestore.ingest.attributes import Describer
from scenestore.ingest.lexicon import Lexicon
from scenestore.ingest.naming import FAINTEST, Namer
from scenestore.reasoning.ontology import Ontology
from scenestore.scene import Label, Scene, SceneObject
from scenestore.settings import Settings
from scenestore.store.writing import Missed, Record, Sighting
from scenestore.vocabulary import DATA, Vocabulary, concept_id, shipped

PERCEPTION = DATA / "perception.safetensors"
# Raise this when composing gives other scenes from the same files, so that stored scenes are brought up to date.
COMPOSITION_VERSION = 2
# Sharpens the photo model's cosines into shares of one heading. Its own scale, 113, is too sure of itself.
DEPICTION_SCALE = 90
FAINTEST_DEPICTION = 0.3


class Calibration(NamedTuple):
    """What ``scenestore train perception`` learns."""

    weights: dict[str, Floats]
    # How often people named each word, and each attribute of it, in the training scenes.
    counts: dict[str, int]
    common_classes: list[str]

    @classmethod
    def load(cls, path: Path = PERCEPTION) -> "Calibration":
        with safe_open(path, "numpy") as file:
            return cls({name: file.get_tensor(name) for name in file.keys()}, **json.loads(file.metadata()["tables"]))  # noqa: SIM118


def recipe(settings: Settings, vocabulary: Vocabulary) -> str:
    """A digest of all that a scene depends on beside its features."""
    files = [DATA / name for name in ("attributes.toml", "depictions.txt", "starter.tsv", PERCEPTION.name)]
    files += [settings.ontology or DATA / "ontology.ttl", settings.relations or DATA / "relations.safetensors"]
    files += [settings.context or DATA / "context.safetensors"]
    given = (COMPOSITION_VERSION, vocabulary.words, settings.label_model, settings.max_objects)
    return hashlib.sha256(b"".join([repr(given).encode(), *(path.read_bytes() for path in files)])).hexdigest()[:16]


class Composer:
    """Safe to call from several threads."""

    def __init__(self, settings: Settings, vocabulary: Vocabulary, ontology: Ontology) -> None:
        from scenestore.reasoning.context import Context
        from scenestore.reasoning.relate import Relater

        weights, counts, common_classes = Calibration.load()
        region_text, photo_text = RegionTextEncoder(settings), PhotoTextEncoder(settings)
        self.name = Namer(Lexicon(vocabulary, region_text, photo_text, weights, counts, common_classes), weights)
        self._describe = Describer(vocabulary, region_text, photo_text, weights, counts)
        embed = LabelEncoder(settings)
        self._relater = Relater(embed, ontology, settings.relations, vocabulary)
        self._context = Context(embed, vocabulary, settings.context)
        self._headings = [(names, DEPICTION_SCALE * photo_text(prompts)) for names, prompts in depiction_prompts()]
        self._max_objects, self._recipe = settings.max_objects, recipe(settings, vocabulary)

    def __call__(self, scene: Scene, sighting: Sighting) -> Record:
        """``scene`` with the objects, relations and depictions that its features show."""
        features = sighting.features
        scene = scene.model_copy(update={"path": "", "objects": self.objects(scene, features), "relations": ()})
        # Objects come best first, so leaving out the faint ones moves none of the others.
        plain = scene.model_copy(update={"objects": tuple(thing for thing in scene.objects if thing.score >= FAINTEST)})
        relations = tuple(one._replace(score=round(one.score, 3)) for one in self._relater.describe(plain))
        scene = scene.model_copy(update={"relations": relations, "depicts": self._depictions(features.photo)})
        return Record(scene, self._missed(scene, features), self._recipe, sighting)

    def _missed(self, scene: Scene, features: Features) -> list[Missed]:
        missed = []
        for name, score, objects, depicts, facts in self._context(scene, self.name.lexicon.photo_fits(features.photo)):
            seen = [f"{scene.object_id(place)}/shows" for place in objects]
            missed.append(Missed(name, score, [*seen, *(scene.id + concept_id(label) for label in depicts), *facts]))
        return missed

    def objects(self, scene: Scene, features: Features) -> tuple[SceneObject, ...]:
        return tuple(
            SceneObject(
                name=thing.name,
                box=thing.box.astype(float).round(4).tolist(),
                score=round(thing.score, 3),
                attributes=self._describe(thing, features.photo, scene.width / scene.height)
                if thing.score >= FAINTEST
                else (),
            )
            for thing in self.name(features)[: self._max_objects]
        )

    def _depictions(self, photo: Floats) -> tuple[Label, ...]:
        found = []
        for names, vectors in self._headings:
            shares = np.exp(vectors @ photo)
            found += [
                Label(name=name, score=round(share, 3))
                for name, share in zip(names, (shares / shares.sum()).tolist(), strict=True)
                if name and share >= FAINTEST_DEPICTION
            ]
        return tuple(sorted(found, key=lambda label: (-label.score, label.name)))


def depiction_prompts() -> list[tuple[list[str | None], list[str]]]:
    """For places and for events, the names and their prompts. A prompt with no name stands for "none of these"."""
    words = shipped("depictions")
    headings = [[words.words[name] for name in words.kinds(heading)[1:]] for heading in ("place", "event")]
    return [
        (
            [word.name if word.phrase else None for word in heading],
            [photo_prompt(word.phrase or word.name) for word in heading],
        )
        for heading in headings
    ]
