"""How well a stored name or predicate fits the one that a question uses."""

from collections.abc import Callable, Mapping
from functools import lru_cache

from scenestore.reasoning.evidence import Meaning
from scenestore.reasoning.language import Language
from scenestore.reasoning.query import grammar
from scenestore.vocabulary import lemmas, stems

# The constants of this package's graph side were chosen on the training questions.
# "The man" is a little more likely the box named so than one with a narrower name.
NARROWER, SAME_HEAD, BROADER = 0.9, 0.7, 0.4
# Names that are only near in meaning fit by this times a power of their cosine; more so if the word is not listed.
NEAR_LISTED, NEAR_UNLISTED, NEARNESS_POWER = 0.2, 0.9, 4
# An unlisted name is taken for a kind of the listed word that is nearest to it, from this cosine up.
AKIN = 0.6
# "Is it on the bed?" is met by "lying on", but "is it lying on the bed?" only perhaps by "on".
VAGUER, SAME_PREPOSITION, NEAR_PREDICATE = 0.4, 0.35, 0.2
REMEMBERED = 50_000


class Names:
    """``kinds`` gives a word's narrower ones, by the trusted facts of the store."""

    def __init__(self, language: Language, kinds: Callable[[str], Mapping[str, Meaning]]) -> None:
        self._vocabulary, self._ontology, self._kinds = language.vocabulary, language.ontology, kinds
        self._vectors = lru_cache(REMEMBERED)(lambda name: language.concepts.vectors([name])[0])
        self._listed = list(self._vocabulary.words)
        self._listed_vectors = language.concepts.vectors(self._listed)
        self.fit, self.link_fit = lru_cache(REMEMBERED)(self._fit), lru_cache(REMEMBERED)(self._link_fit)
        self.lineage = lru_cache(REMEMBERED)(self._lineage)

    def word(self, name: str) -> str:
        """The one spelling under which names are compared."""
        return self._vocabulary.find(name) or self._vocabulary.find(lemmas(name)) or lemmas(name)

    def is_listed(self, name: str) -> bool:
        return self.word(name) in self._vocabulary.words

    def is_vague(self, name: str) -> bool:
        """Whether it only groups other words, as "furniture" does, or is "person"."""
        word = self._vocabulary.words.get(self.word(name))
        return bool(word and (not word.phrase or word.name == "person"))

    def spellings(self, name: str) -> list[str]:
        """A name, its synonyms, and its last word if that is a broader one."""
        word, head = self.word(name), name.rpartition(" ")[2]
        return [name, word, *self._vocabulary.synonyms(word), *[head] * (self.word(head) in self.lineage(name))]

    def nearness(self, one: str, other: str) -> float:
        return max(float(self._vectors(one) @ self._vectors(other)), 0)

    def _lineage(self, name: str) -> tuple[str, ...]:
        """The listed words that a name is, or probably is, a kind of."""
        word = self._vocabulary.find(name) or self._vocabulary.find(name.rpartition(" ")[2])
        if not word and (cosines := self._listed_vectors @ self._vectors(name)).max() >= AKIN:
            return self._vocabulary.ancestors(self._listed[cosines.argmax()])
        return (word, *self._vocabulary.ancestors(word)) if word else ()

    def _fit(self, stored: str, asked: str) -> Meaning:
        """The chance that an object with the stored name is what was asked for."""
        word, own = self.word(asked), self.word(stored)
        if word == own:
            return Meaning(1)
        if meaning := self._kinds(word).get(own):
            return Meaning(NARROWER, meaning.facts)
        head = self.word(asked.rpartition(" ")[2])
        if word in self.lineage(stored) or (not self.is_listed(asked) and head in (own, *self.lineage(stored))):
            return Meaning(SAME_HEAD)
        if own in self.lineage(asked):
            return Meaning(BROADER)
        nearness = max(self.nearness(word, kind) for kind in (own, *self.lineage(stored)))
        return Meaning((NEAR_LISTED if self.is_listed(asked) else NEAR_UNLISTED) * nearness**NEARNESS_POWER)

    def predicate(self, said: str) -> str:
        """The graph's spelling of a link, or its stems if the graph has none."""
        words = " ".join(word for word in said.split() if word not in grammar()["position_padding"])
        if said == "'s":
            said = "of"
        return self._ontology.spelling(said) or grammar()["position_words"].get(words) or stems(said)

    def _link_fit(self, stored: str, asked: str) -> tuple[float, float]:
        """The chance that a stored relation is the one asked for: read forwards, and read backwards."""
        ontology, own, wanted = self._ontology, self.predicate(stored), self.predicate(asked)
        positions = grammar()["positions"]
        if own in positions and wanted in positions:
            (axis, sign), (other_axis, other_sign) = positions[own], positions[wanted]
            return float((axis, sign) == (other_axis, other_sign)), float((axis, -sign) == (other_axis, other_sign))
        implied = (own, *ontology.broader(own))
        backwards = float(wanted in map(ontology.inverse, implied))
        if wanted in implied:
            return 1 if wanted == own else NARROWER, backwards * NARROWER
        if own in ontology.broader(wanted):
            return VAGUER, 0
        # "Perched on" and "on".
        tails = [{self.predicate(" ".join(said.split()[at:])) for at in (0, 1)} - {""} for said in (stored, asked)]
        if wanted in tails[0]:
            return NARROWER, 0
        if tails[1] & {*tails[0], *implied} or stems(stored).split()[:1] == stems(asked).split()[:1]:
            return SAME_PREPOSITION, 0
        near = 0 if own in positions or wanted in positions else self.nearness(stored, asked) ** 2
        return NEAR_PREDICATE * near, backwards * NARROWER
