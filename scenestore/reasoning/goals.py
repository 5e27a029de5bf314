"""Scores photos for a question about nothing visible, and says whom it concerns."""

from functools import cache

import numpy as np

from scenestore.boxes import areas, insides
from scenestore.encoders.text import TextEncoder
from scenestore.reasoning import situations
from scenestore.reasoning.chances import best_of
from scenestore.reasoning.evidence import Claim
from scenestore.reasoning.matching import Matcher, Part
from scenestore.reasoning.query import Query, Wanted
from scenestore.reasoning.ranking import Ranking, all_of, is_strict
from scenestore.reasoning.situations import FAINT_BOX, Situation
from scenestore.reasoning.things import Finder, Things
from scenestore.scene import LIKELY
from scenestore.store.index import Archive

# A thing that could bring something about ranks below a photo in which it is happening.
ONLY_COULD = 0.55
# A situation that fits says that someone is there, so a faint box is enough. It does not say that they are a child.
SPOKEN_FOR = "person"


def by_situations(
    query: Query, found: list[Situation], archive: Archive, matcher: Matcher, finder: Finder, embed: TextEncoder
) -> Ranking:
    size = len(archive.photos.ids)

    @cache
    def named(word: str) -> Things:
        # Situations need dozens of words, and a walk in the graph for each would take longer than all the rest.
        is_asked = any(thing.names == [word] for thing in query.things)
        return finder.named(finder.meanings([word]) if is_asked else finder.listed_kinds(word))

    scores, best = situations.judge(
        found, archive.photos, lambda word: best_of(named(word).photos, named(word).chances, size), embed
    )
    asked = [thing for thing in query.things if not is_strict(thing)]
    candidates = [named(thing.names[0]) if thing == Wanted([SPOKEN_FOR]) else matcher.things(thing) for thing in asked]
    parts = [
        *(matcher.photos(thing) for thing in query.things if is_strict(thing)),
        *matcher.settings(query),
    ]
    if query.goal_negated:
        absent = Part(1 - scores, lambda _: Claim(f"no sign of {found[0].goal}"))
        return all_of([*map(matcher.photos, asked), absent, *parts], size)
    # What the question and a situation both need is counted once.
    for thing, things in zip(asked, candidates, strict=True):
        chances = best_of(things.photos, things.chances, size).clip(situations.UNSEEN**4)
        scores = np.minimum(scores, chances ** (FAINT_BOX if thing == Wanted([SPOKEN_FOR]) else 1))
    for part in parts:
        scores = scores * part.chances

    def reasons(photo: int) -> list[Claim]:
        situation = found[best[photo]]
        harmless = " or ".join(situation.harmless)
        text = f"looks like {situation.name} rather than {harmless}, which can mean {situation.goal}"
        needed = [named(word) for word in sorted(situation.needed, key=lambda word: word != "person")]
        needed = [things for things in needed if all(things is not other for other in candidates)]
        involved = _involved([*candidates, *needed], photo, matcher)
        return [*involved, Claim(text, (), situation.facts), *(part.tell(photo) for part in parts)]

    return Ranking(scores, reasons)


def or_by_things(ranking: Ranking, goal: str, matcher: Matcher) -> Ranking:
    """Adds the photos with a thing that can bring the goal about: a candle, for "could anything catch fire?"."""
    part = matcher.photos(Wanted([], trait=f"makes things {goal}"))
    could = ONLY_COULD * part.chances
    return Ranking(
        np.maximum(ranking.scores, could),
        lambda photo: [part.tell(photo)] if could[photo] > ranking.scores[photo] else ranking.reasons(photo),
    )


def _involved(wanted: list[Things], photo: int, matcher: Matcher) -> list[Claim]:
    """The first wanted thing that is most in view and nearest the others, then those, with any relation to it."""
    present = [(things, places) for things in wanted if len(places := np.flatnonzero(things.photos == photo))]
    if not present:
        return []
    (subjects, places), *rest = present
    others = [(things, int(own[things.chances[own].argmax()])) for things, own in rest]
    boxes = np.nan_to_num(subjects.boxes[places])
    merits = subjects.chances[places] * (areas(boxes) ** 0.25 + 1e-3)
    for things, place in others:
        box = np.nan_to_num(things.boxes[[place]])
        merits *= LIKELY + np.maximum(insides(boxes, box)[:, 0], insides(box, boxes)[0])
    subject = int(places[merits.argmax()])
    claims = [subjects.tell(subject)]
    for things, place in others:
        if link := matcher.linker.between(subjects.rows[subject], things.rows[place]):
            claims[0] &= link & things.tell(place)
        else:
            claims.append(things.tell(place))
    return claims
