"""How many of the things that a graph asks for the product's own detector finds in the picture drawn from it."""

from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from itertools import chain
from typing import Any

import numpy as np
from scipy.optimize import linear_sum_assignment

from scenestore.boxes import boxes_of, overlaps
from scenestore.errors import InputError
from scenestore.ingest.models import Models
from scenestore.painting.facade import Painter
from scenestore.painting.geometry import is_kind
from scenestore.painting.painting import Painting
from scenestore.painting.stock import kinds_table
from scenestore.reasoning.language import Language
from scenestore.scene import LIKELY, Scene
from scenestore.settings import Settings
from scenestore.vocabulary import Vocabulary, plain

# As many things as a typed request has.
REQUEST = 4
# The overlap with its box in the layout from which a thing is in its place.
IN_PLACE = 0.3
SHARES = ("found", "in place", "lacking", "unnameable")


def request_in(scene: Scene, chance: np.random.Generator) -> Scene:
    """A random connected part of a graph, of up to ``REQUEST`` things."""
    first = scene.relations[chance.integers(len(scene.relations))]
    kept = list(dict.fromkeys([first.subject, first.object]))
    ends = [{one.subject, one.object} for one in scene.relations]
    for _ in range(chance.integers(REQUEST - 1)):
        if near := sorted({end for pair in ends if pair & set(kept) for end in pair} - set(kept)):
            kept.append(near[chance.integers(len(near))])
    relations = tuple(
        one._replace(subject=kept.index(one.subject), object=kept.index(one.object))
        for one in scene.relations
        if {one.subject, one.object} <= set(kept)
    )
    return scene.model_copy(update={"objects": tuple(scene.objects[place] for place in kept), "relations": relations})


def count(painting: Painting, seen: Scene, vocabulary: Vocabulary) -> Counter[str]:
    """A thing is found by a likely detection of its own, under its name or a narrower one, if it was drawn.

    ``wholes`` are the things that are neither parts, clothes nor scenery.
    """
    layout = painting.layout
    asked = [place for place, thing in enumerate(layout.objects) if thing.origin != "inferred"]
    names = [vocabulary.find(layout.objects[place].name) or plain(layout.objects[place].name) for place in asked]
    is_drawn = np.isin(asked, [place for source in painting.sources for place in source.objects])
    kinds = [{thing.name, *vocabulary.ancestors(thing.name)} for thing in seen.objects]
    fits = np.array([[name in own for own in kinds] for name in names], bool).reshape(len(asked), len(kinds))
    fits &= is_drawn[:, None] & np.array([thing.score >= LIKELY for thing in seen.objects], bool)
    placed = fits & (overlaps(boxes_of(layout)[asked], boxes_of(seen)) >= IN_PLACE)
    lesser = [*kinds_table()["scenery"], *chain.from_iterable(kinds_table()["parts"].values())]
    is_whole = np.array([not is_kind(name, lesser, vocabulary) for name in names], bool)
    found, in_place, wholes_found = (
        int(pairs[linear_sum_assignment(pairs, maximize=True)].sum()) for pairs in (fits, placed, fits[is_whole])
    )
    shares = found, in_place, int((~is_drawn).sum()), sum(name not in vocabulary.words for name in names)
    totals = {"asked": len(asked), "wholes": int(is_whole.sum()), "wholes found": wholes_found}
    return Counter(totals | dict(zip(SHARES, shares, strict=True)))


def measure(
    painter: Painter,
    settings: Settings,
    scenes: Sequence[Scene],
    graphs: int,
    whole: bool,
    blends: Sequence[str],
    seed: int,
    report: Callable[[str], None],
) -> dict[str, dict[str, Any]]:
    """The figures of a random sample of the graphs, for each way to draw them. Their own boxes are not used."""
    language, models = Language(settings), Models(settings)
    models.use(language.vocabulary, language.ontology)
    counts: dict[str, list[Counter[str]]] = {}
    for done, scene in enumerate(_sample(scenes, graphs, whole, seed), 1):
        for enrich in (False, True):
            layout = painter.layout(scene, enrich=enrich, keep_boxes=False).scene
            for blend in blends:
                painting = painter.collage(layout, refine=blend == "refiner")
                seen = layout.model_copy(update={"relations": ()})
                objects = models.composer.objects(seen, models.perceiver([painting.picture])[0])
                found = count(painting, seen.model_copy(update={"objects": objects}), language.vocabulary)
                counts.setdefault(f"{'enriched' if enrich else 'as given'}, {blend}", []).append(found)
        if done % 10 == 0:
            report(f"{done} graphs drawn")
    return {way: _figures(own) for way, own in counts.items()}


def _sample(scenes: Sequence[Scene], graphs: int, whole: bool, seed: int) -> Iterator[Scene]:
    if not (related := [scene for scene in scenes if scene.relations]):
        raise InputError("No scene in the file has a relation. Give scene lines with relations.")
    chance = np.random.default_rng(seed)
    for place in chance.permutation(len(related))[:graphs].tolist():
        yield related[place] if whole else request_in(related[place], chance)


def _figures(counts: list[Counter[str]]) -> dict[str, Any]:
    """``margin`` is half the 95% interval of ``found``, with the graphs as the sample."""
    asked, found = (np.array([one[name] for one in counts]) for name in ("asked", "found"))
    margin = 1.96 * np.linalg.norm(found - asked * found.sum() / asked.sum()) / asked.sum()
    shares = {name: 100 * sum(one[name] for one in counts) / int(asked.sum()) for name in SHARES}
    wholes, wholes_found = (sum(one[name] for one in counts) for name in ("wholes", "wholes found"))
    shares |= {"wholes": wholes, "wholes found": 100 * wholes_found / max(wholes, 1)}
    return {"graphs": len(counts), "asked": int(asked.sum()), **shares, "margin": 100 * float(margin)}
