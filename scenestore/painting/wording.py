"""From a parsed text to the graph of a picture."""

import itertools
from collections.abc import Iterable

import simplemma
from inflection import pluralize

from scenestore.errors import InputError
from scenestore.painting.arranger import WHOLE_WIDTH
from scenestore.painting.geometry import table
from scenestore.painting.layout import HEIGHT, WIDTH, Layout
from scenestore.reasoning.query import Query, Wanted, grammar, options
from scenestore.scene import LONGEST_NAME, Label, Relation, Scene, SceneObject
from scenestore.vocabulary import Vocabulary, split_words

# What a plural without a number is drawn as.
SOME = 2
SPANS = {"left": (0.0, 0.5), "right": (0.5, 1.0)}


class Wording:
    """``layout`` has no boxes yet, and ``span`` is the part of the picture's width that its things are to fill."""

    def __init__(self, query: Query, vocabulary: Vocabulary, max_objects: int) -> None:
        self._vocabulary, self._max_objects = vocabulary, max_objects
        self._words = [query.corrections.get(word, word) for word in split_words(query.text)]
        self._objects: list[SceneObject] = []
        self._relations: list[Relation] = []
        self._without = [place for places in query.not_depicts for place in options(places)]
        self._unused = [*query.rest, *filter(None, [query.goal])]
        self.span = WHOLE_WIDTH

        for word, following in itertools.pairwise(self._words):
            # The parser takes so large a number for no count.
            if word.isdecimal() and word in self._unused and self._is_plural(vocabulary.find(following) or ""):
                self._check_room(int(word))
        groups = [self._add(thing, 1) for thing in query.things if thing not in query.exceptions]
        if not (query.depicts or any(self._is_word(thing.name) for thing in self._objects)):
            raise InputError(
                f"There is nothing to draw in this text, which was read as: {query.reading}. "
                "Name things or a place, such as: a dog on a bench"
            )
        for side in SPANS:
            if side in self._unused:
                self._put_aside(side, [group for group in groups if group])
        scene = Scene(
            width=WIDTH,
            height=HEIGHT,
            objects=tuple(self._objects),
            relations=tuple(self._relations),
            depicts=_labels(query.depicts),
        )
        self.layout = Layout(scene, query.reading, (), tuple(dict.fromkeys(self._without)), tuple(self._unused))

    def _add(self, wanted: Wanted, owners: int) -> range:
        """The places of a wanted thing's objects. Of several names, any will do, so the first is drawn."""
        if wanted.negated or (wanted.count and wanted.count[1] < 1):
            self._without += wanted.names
            return range(0)
        self._unused += filter(None, [wanted.trait if not wanted.links else ""])
        count, start = self._count(wanted, owners) if wanted.names else 0, len(self._objects)
        self._check_room(count)
        for name in wanted.names[:1]:
            thing = SceneObject(
                name=name[:LONGEST_NAME], box=None, origin="user", attributes=_labels(wanted.attributes)
            )
            self._objects += [thing] * count
        own = range(start, start + count)
        for link in wanted.links:
            others = self._add(link, count)
            self._relate(*((others, own) if link.backwards else (own, others)), link.predicates[0])
        return own

    def _check_room(self, count: int) -> None:
        if len(self._objects) + count > self._max_objects:
            raise InputError(f"The text asks for more than the limit of {self._max_objects} things. Ask for fewer.")

    def _count(self, wanted: Wanted, owners: int) -> int:
        each = owners if not wanted.backwards and set(wanted.predicates[:1]) & set(table()["personal"]) else 1
        if wanted.count:
            return max(1, int(wanted.count[0])) * each
        return max(SOME, owners) if self._is_plural(wanted.names[0]) else max(1, each)

    def _is_plural(self, name: str) -> bool:
        """Whether the text has the name in the plural alone."""
        text, spellings = f" {' '.join(self._words)} ", [name, *self._vocabulary.synonyms(name)]
        plurals = {pluralize(spelling) for spelling in spellings} - {name}
        is_said = any(f" {word} " in text for word in plurals)
        is_single = any(f" {word} " in text for word in spellings if word not in plurals)
        return is_said and not is_single and name not in grammar()["uncounted"]

    def _relate(self, subjects: range, targets: range, predicate: str) -> None:
        """Two dogs left of two cats are left of both, but two men on two horses have one each."""
        pairs: Iterable[tuple[int, int]] = itertools.product(subjects, targets)
        if predicate not in grammar()["positions"]:
            turns = zip(itertools.cycle(subjects), itertools.cycle(targets))
            pairs = itertools.islice(turns, max(len(subjects), len(targets)))
        self._relations += [Relation(one, predicate[:LONGEST_NAME], other, 1.0, "user") for one, other in pairs]

    def _put_aside(self, side: str, groups: list[range]) -> None:
        """The "on the left" of a text is said of the thing named last before it."""
        before = self._words[: self._words.index(side)] if side in self._words else []
        named = [self._vocabulary.find(word) or word for word in reversed(before)]
        found = (group for name in named for group in groups if self._objects[group[0]].name.endswith(name))
        if own := next(found, None):
            self._unused.remove(side)
            self.span = SPANS[side] if len(groups) == 1 else WHOLE_WIDTH
            for others in groups:
                if others is not own:
                    self._relate(own, others, grammar()["position_words"][side])

    def _is_word(self, name: str) -> bool:
        return name in self._vocabulary.words or any(simplemma.is_known(word, "en") for word in split_words(name))


def _labels(names: Iterable[str]) -> tuple[Label, ...]:
    return tuple(Label(name=options(name)[0][:LONGEST_NAME], origin="user") for name in names)
