"""Whole walks from a photo along a fact: the few that a question may mean, and the answers that the policy gives."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping
from math import log
from typing import NamedTuple

import numpy as np

from scenestore.features import Floats
from scenestore.reasoning.answers.guess import Guess
from scenestore.reasoning.chances import sigmoid, softmax
from scenestore.reasoning.evidence import Fact
from scenestore.reasoning.networks.trails import ENDS, FAR, OTHER, STEPS, SUBJECT, TOPIC, critic, policy, step_number
from scenestore.reasoning.walks.neighbours import Around, Link
from scenestore.reasoning.walks.routes import ROOM, ROOT, Pointing, Routes
from scenestore.reasoning.walks.words import Vectors, content, denies, everyday, likeness
from scenestore.scene import LIKELY
from scenestore.vocabulary import plain, stems

# How many walks are kept because their far end fits the question's words, and how many because their start and their
# step do. Each concept offers its best few of both.
FITTING, OPEN, FITTING_A_CONCEPT, OPEN_A_CONCEPT = 34, 30, 5, 16
MOST_NAMES, MOST_WITH_ATTRIBUTES = 28, 4
# What a word counts that the reader does not take for the topic.
OFF_TOPIC = 0.2
# "What does it fear?" has no word of denial, so its step is walked from this chance that it is asked for.
DISLIKE_ASKED = 0.1
# Training's questions all have answers, so the critic takes the only animal for the one that barks. What is left of the
# chance of a thing, by the feature that says how much of the question its fact explains.
EXPLAINED, UNEXPLAINED = 3, ((0.5, 0.75), (0.2, 1))
NEVER, TINY = -1e4, 1e-4


class Trail(NamedTuple):
    pointing: Pointing
    # The steps from the sight to the concept at which the link starts.
    way: tuple[Fact, ...]
    around: Around
    row: int
    cosine: float
    asked: float

    @property
    def link(self) -> Link:
        return self.around.links[self.row]

    def answers(self) -> tuple[str, str, str]:
        """One for each of the ``ENDS``."""
        return everyday(self.pointing.sight.name), everyday(self.link.near), everyday(self.link.far)


class Trails:
    """The walks for one question and photo, with a row of ``features`` for each."""

    def __init__(self, routes: Routes, vectors: Vectors) -> None:
        self._routes, self._vectors, self._asking = routes, vectors, routes.asking
        places = self._asking.places()
        self._words = [self._asking.words[place] for place in places]
        self._stems = set(map(stems, self._words))
        weights = OFF_TOPIC + self._asking.roles[places, TOPIC]
        self._weights = weights / weights.sum()
        gist = self._weights @ vectors(self._words)
        self._gist = (gist / (np.linalg.norm(gist) or 1)).astype(np.float32)
        best: dict[str, Pointing] = {}
        for pointing in routes.pointings():
            best.setdefault(pointing.sight.name, pointing)
        self._starts = [start for start in list(best.values())[:MOST_NAMES] if not self._is_unable(start.sight.name)]
        self.trails = self._likeliest() if self._starts else []
        self.features = self._describe() if self.trails else np.empty((0, 0), np.float32)

    def _is_unable(self, name: str) -> bool:
        """A penguin is a bird, but is no answer to "can fly". A nearer fact outweighs a farther one."""
        if denies(self._asking.words) or self._asking.far >= LIKELY:
            return False
        links = (link for around in self._routes.facts(self._routes.lineages[name]).values() for link in around.trusted)
        abilities = (link for link in links if link.relation.endswith("CAPABLE_OF") and not link.backwards)
        return next((link.denies for link in abilities if stems(link.far) in self._stems), False)

    def _ways(self) -> Iterator[tuple[Pointing, str, tuple[Fact, ...]]]:
        for rank, start in enumerate(self._starts):
            for concept, chain in self._routes.lineages[start.sight.name].items():
                yield start, concept, tuple(link.fact() for link in chain)
            if rank < MOST_WITH_ATTRIBUTES:
                yield from ((start, fact.object, (fact,)) for fact in start.sight.attributes)

    def _likeliest(self) -> list[Trail]:
        """A rough score leaves few enough for the policy. Its factors were set by the share of gold facts kept."""
        ways, is_denial = list(self._ways()), denies(self._asking.words)
        arounds = self._routes.facts(concept for _, concept, _ in ways)
        offers: dict[str, list[list[tuple[float, int, float, float]]]] = {}
        for concept, around in arounds.items():
            cosines, asked = around.cosines(self._gist), self._asked(around)
            # That a mammal cannot fly fits "can fly" word for word.
            is_dislike = (around.steps == step_number("NOT_DESIRES", False)) & (asked >= DISLIKE_ASKED)
            # "Not as warm as" is answered by a relation such as MORE_WARM.
            is_unusual = (around.steps >= step_number("", False)) & is_denial
            barred = NEVER * ((around.denials != is_denial) & ~is_dislike & ~is_unusual)
            fits = cosines + 0.15 * np.sqrt(asked) + barred
            suits = np.sqrt(asked) + 0.3 * around.weights + 0.5 * around.typicality + 0.2 * cosines + barred
            offers[concept] = [
                [
                    (float(scores[row]), row, float(cosines[row]), float(asked[row]))
                    for row in np.argsort(-scores)[:count].tolist()
                    if not barred[row]
                ]
                for scores, count in ((fits, FITTING_A_CONCEPT), (suits, OPEN_A_CONCEPT))
            ]
        fitting: list[tuple[float, int, int, float, float]] = []
        opened = fitting.copy()
        for number, (start, concept, way) in enumerate(ways):
            lead = 0.1 * (start.sight.chance + start.by_noun) - 0.04 * len(way)
            fitting += [(offer[0] + lead, number, *offer[1:]) for offer in offers[concept][0]]
            lead = 0.5 * start.strength / self._starts[0].strength - 0.25 * len(way)
            opened += [(offer[0] + lead, number, *offer[1:]) for offer in offers[concept][1]]
        kept = [*sorted(fitting, reverse=True)[:FITTING], *sorted(opened, reverse=True)[:OPEN]]
        return [
            Trail(ways[number][0], ways[number][2], arounds[ways[number][1]], row, cosine, asked)
            for number, row, cosine, asked in dict.fromkeys(offer[1:] for offer in kept)
        ]

    def _asked(self, around: Around) -> Floats:
        """The chance that each link's step is asked for. The reader cannot know a user's relations, so names count."""
        asked = self._asking.steps[around.steps]
        for relation, rows in around.unusual.items():
            if any(stems(word) in self._stems for word in content(relation)):
                asked[rows] = 1
        return asked

    def _describe(self) -> Floats:
        routes, asking, weights = self._routes, self._asking, self._weights
        starts = {trail.pointing.sight.name: trail.pointing for trail in self.trails}
        about = {name: self._about(start) for name, start in starts.items()}
        texts = {text for trail in self.trails for text in (trail.link.far, plain(trail.link.relation))}
        contents = {text: content(text) for text in sorted({*texts, *about.values()})}
        columns = {word: at for at, word in enumerate(dict.fromkeys(w for own in contents.values() for w in own))}
        alike = likeness(self._words, list(columns), self._vectors)
        pairs = {text: alike[:, [columns[word] for word in own]] for text, own in contents.items()}
        covered = {text: own.max(axis=1) for text, own in pairs.items()}
        counts, seen = Counter[str](), defaultdict[str, float](float)
        for sight in routes.sights:
            counts[sight.name] += 1
            seen[sight.name] = max(seen[sight.name], sight.chance)
        names = self._vectors([trail.pointing.sight.name for trail in self.trails])
        closeness = (names * self._vectors([trail.link.far for trail in self.trails])).sum(axis=1)
        whole = [asking.far, 1 / len(self._words), max(start.by_noun for start in self._starts)]
        whole += [float(asking.roles[:, role].max()) for role in (SUBJECT, TOPIC)]
        of_start = {name: self._start_features(start, counts[name]) for name, start in starts.items()}

        rows = []
        for trail, name_fit, close in zip(self.trails, names @ self._gist, closeness, strict=True):
            link, around, name = trail.link, trail.around, trail.pointing.sight.name
            far, relation = covered[link.far], covered[plain(link.relation)]
            explained = np.maximum(np.maximum(far, relation), covered[about[name]])
            covering, asked = pairs[link.far].max(axis=0).tolist(), trail.asked
            rows.append([
                trail.cosine, weights @ far, weights @ (far == 1), weights @ explained, weights @ (explained == 1),
                explained.min(), relation.max(), sum(covering) / len(covering), min(covering),
                covering.count(1) / len(covering), 1 / len(covering), name_fit, close, routes.named(link.far),
                asked, log(asked + TINY) / 4, link.weight, link.weight == 1, around.typicality[trail.row],
                log(around.rivals[trail.row]) / 4, seen.get(link.far, 0), link.far in routes.vocabulary.words,
                len(trail.way) / 2, bool(trail.way) and trail.way[0].relation == "is",
                link.near != (trail.way[-1].object if trail.way else name), routes.named(link.near),
                *of_start[name], *whole,
            ])  # fmt: skip
        steps = np.eye(STEPS)[[trail.around.steps[trail.row] for trail in self.trails]]
        return np.hstack([rows, steps]).astype(np.float32)

    def _about(self, start: Pointing) -> str:
        """The words by which a question may point to a sight."""
        name, tie = start.sight.name, start.tie
        tied = [tie.fact.relation, tie.start.name] if tie else []
        attributes = [fact.object for fact in start.sight.attributes]
        return " ".join([name, *self._routes.vocabulary.synonyms(name), *self._routes.kinds(name), *attributes, *tied])

    def _start_features(self, start: Pointing, count: int) -> list[float]:
        sight, routes = start.sight, self._routes
        return [
            sight.chance, log(sight.chance) / 2, sight.size, sight.found is None, log(count) / 2,
            "person" in routes.lineages[sight.name], routes.named(sight.name, OTHER),
            start.by_name, start.by_kind, start.by_attribute, start.by_side, start.by_tie,
        ]  # fmt: skip

    def open_ends(self) -> Floats:
        """``[trails, ENDS]``: 0, or ``NEVER`` for an end that only repeats another, or the question."""
        ends = map(Trail.answers, self.trails)
        return NEVER * np.array([[0, near == sight, stems(far) in self._stems] for sight, near, far in ends])

    def verdicts(self, logits: Floats, most: int) -> tuple[list[tuple[int, int]], Floats]:
        """The likeliest answers under the policy's ``logits``, as best trail and end, and the critic's input."""
        logits = logits + self.open_ends()
        shares = softmax(np.append(logits, 0))[:-1].reshape(logits.shape)
        totals, groups = defaultdict[str, float](float), defaultdict[object, float](float)
        best: dict[str, tuple[int, int, tuple[str, str, bool]]] = {}
        for place in np.argsort(-shares, axis=None, kind="stable").tolist():
            row, end = divmod(place, len(ENDS))
            trail = self.trails[row]
            # A kitchen has many uses, which share the policy's chance though each is right.
            answer, group = stems(trail.answers()[end]), (trail.pointing.sight.name, trail.link.relation, end == FAR)
            totals[answer] += shares[row, end]
            groups[group] += shares[row, end]
            best.setdefault(answer, (row, end, group))
        chosen, rows = [], []
        for answer in sorted(totals, key=lambda answer: -totals[answer])[:most]:
            row, end, group = best[answer]
            chosen.append((row, end))
            verdict = [totals[answer], log(totals[answer] + TINY) / 4, groups[group], np.tanh(logits[row, end] / 8)]
            rows.append([*self.features[row, :-STEPS], *np.eye(len(ENDS))[end], *verdict])
        return chosen, np.array(rows, np.float32)

    def guesses(self, weights: Mapping[str, Floats], most: int) -> list[Guess]:
        if not self.trails or self._is_about_the_absent():
            return []
        chosen, verdicts = self.verdicts(policy(weights, self.features), most)
        # The policy gives the order, so no later answer is called likelier than an earlier one.
        is_far = np.array([end == FAR for _, end in chosen])
        borne_out = np.where(is_far, 1, np.interp(verdicts[:, EXPLAINED], *UNEXPLAINED))
        chances = np.minimum.accumulate(sigmoid(critic(weights, verdicts)) * borne_out).tolist()
        return [
            Guess(self._answer(trail, end), chance, trail.pointing.claim([*trail.way, trail.link.fact()]))
            for (row, end), chance in zip(chosen, chances, strict=True)
            for trail in [self.trails[row]]
        ]

    def _is_about_the_absent(self) -> bool:
        """What a bicycle is for cannot be answered with what the photo's dog is for."""
        vocabulary = self._routes.vocabulary
        word = vocabulary.find(" ".join(self._asking.part(SUBJECT)))
        if not word or word in (ROOT, ROOM) or "person" in (word, *vocabulary.ancestors(word)):
            return False
        is_particular = self._asking.far >= LIKELY or len(vocabulary.kinds(word)) == 1
        return is_particular and max(start.by_noun for start in self._starts) < LIKELY

    def _answer(self, trail: Trail, end: int) -> str:
        """Asked what it eats, a horse that can "eat grass" eats grass."""
        answer = trail.answers()[end]
        verb, _, rest = answer.partition(" ")
        return (
            rest
            if end == FAR and rest and trail.link.relation == "CAPABLE_OF" and stems(verb) in self._stems
            else answer
        )
