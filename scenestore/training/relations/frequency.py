"""The baseline for relations: how often two names had each predicate (Zellers et al. 2018)."""

import heapq
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Sequence

from scenestore.reasoning.networks.relations import uninflected
from scenestore.scene import Relation, Scene
from scenestore.vocabulary import Vocabulary, lemmas

# The two names, and whether the boxes overlap.
_Kind = tuple[str, str, bool]


class FrequencyBaseline:
    """Scores a predicate by the share of training pairs of the same kind that had it."""

    def __init__(self, scenes: Iterable[Scene], vocabulary: Vocabulary) -> None:
        self._vocabulary = vocabulary
        self._pairs = Counter[_Kind]()
        self._labels: dict[_Kind, Counter[str]] = defaultdict(Counter)
        overall, totals = {False: Counter[str](), True: Counter[str]()}, Counter[bool]()
        for scene in scenes:
            kinds = dict(self._kinds(scene))
            self._pairs.update(kinds.values())
            totals.update(overlap for _, _, overlap in kinds.values())
            for subject, word, target in {(r.subject, uninflected(r.predicate), r.object) for r in scene.relations}:
                if kind := kinds.get((subject, target)):
                    self._labels[kind][word] += 1
                    overall[kind[2]][word] += 1
        self._overall = {key: {word: n / totals[key] for word, n in counts.items()} for key, counts in overall.items()}

    def rank(self, scene: Scene, predicates: Sequence[str], limit: int = 100, per_pair: int = 1) -> list[Relation]:
        words = {uninflected(predicate): predicate for predicate in predicates}
        best: dict[_Kind, list[tuple[float, str]]] = {}
        found = []
        for (subject, target), kind in self._kinds(scene):
            if kind not in best:
                labels, overall = self._labels.get(kind, Counter()), self._overall[kind[2]]
                # One imagined pair with the overall shares, so that names never seen together still get a guess.
                shares = [((labels[w] + overall.get(w, 0)) / (self._pairs[kind] + 1), words[w]) for w in words]
                best[kind] = heapq.nlargest(per_pair, shares)
            both = scene.objects[subject].score * scene.objects[target].score
            found += [(both * share, subject, word, target) for share, word in best[kind] if share]
        return [Relation(s, word, o, score) for score, s, word, o in heapq.nlargest(limit, found, key=lambda x: x[0])]

    def _kinds(self, scene: Scene) -> Iterator[tuple[tuple[int, int], _Kind]]:
        things = [
            (place, self._vocabulary.find(thing.name) or lemmas(thing.name), thing.box)
            for place, thing in enumerate(scene.objects)
            if thing.box
        ]
        for subject, name, one in things:
            for target, other_name, other in things:
                if subject != target:
                    overlap = one[0] < other[2] and other[0] < one[2] and one[1] < other[3] and other[1] < one[3]
                    yield (subject, target), (name, other_name, overlap)
