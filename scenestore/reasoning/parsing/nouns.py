"""Turns a noun phrase into a ``Wanted``: its names, its count and its attributes."""

from collections.abc import Sequence

import simplemma
from inflection import singularize

from scenestore.reasoning.parsing.links import Links
from scenestore.reasoning.parsing.phrases import Phrase, count, spell_attributes
from scenestore.reasoning.query import Wanted, either, grammar, options
from scenestore.vocabulary import Vocabulary, attribute_spellings, lemmas, singulars


def _is_lemma(word: str) -> bool:
    return "" != word == lemmas(word) and simplemma.is_known(word, lang="en")


class Nouns:
    """Words that it cannot use are added to ``rest``."""

    def __init__(self, vocabulary: Vocabulary, links: Links, rest: list[str]) -> None:
        self._vocabulary, self._links, self._rest = vocabulary, links, rest

    def wanted(self, phrase: Phrase) -> Wanted:
        thing = Wanted(self._names(phrase.words), negated=phrase.negated)
        if lacked := grammar()["lacking"].get(" ".join(phrase.attributes[-1:] + thing.names)):
            return Wanted([lacked], negated=not phrase.negated)
        self.count(thing, phrase.amount)
        said = [word for word in phrase.attributes if not self.lacked(word) and word not in grammar()["fillers"]]
        if phrase.either:
            self.choose(thing, list(spell_attributes(said)))
        else:
            self.describe(thing, list(spell_attributes(said)))
        return thing

    def is_listed(self, phrase: Phrase) -> bool:
        return bool(self._vocabulary.find(phrase.text))

    def is_thing(self, phrase: Phrase) -> bool:
        """Not so "the background", a colour, a stray letter, or a word in another script."""
        is_word = any("a" <= letter <= "z" for letter in phrase.text) and len(phrase.text) > 1
        is_region = any(form in grammar()["regions"] for form in (phrase.text, phrase.text.removesuffix("s")))
        is_boxless = is_region or phrase.text in attribute_spellings()
        return self.is_listed(phrase) or (is_word and not is_boxless)

    def _names(self, words: list[str]) -> list[str]:
        *others, head = words
        said = " ".join(words)
        if said in grammar()["unnamed"] and self._vocabulary.find(said) in (None, "thing"):
            return []
        if head.endswith("s") and not head.endswith(("ss", "us", "is")):
            forms = (singularize(head), *singulars(head))
            head = next((form for form in forms if _is_lemma(form) or self._vocabulary.find(form)), forms[0])
        singular = " ".join([*others, head])
        if names := grammar()["groups"].get(singular):
            return list(names)
        spellings = (said, singular, "".join(words), grammar()["other_names"].get(said, ""))
        if name := next(filter(None, map(self._vocabulary.find, spellings)), None):
            return [name]
        # "Tennis racquet" is a tennis racket, but "fire blanket" is no mere blanket.
        name = self._vocabulary.find(head)
        return [name if name and set(others) <= set(name.split()) else singular]

    def lacked(self, word: str) -> str | None:
        """What "bareheaded" or "helmetless" says is missing."""
        stem = word.removesuffix("less") if word.endswith("less") else ""
        return grammar()["lacking"].get(word) or self._vocabulary.find(stem)

    def count(self, thing: Wanted, amount: list[str]) -> None:
        if not amount or (amount[-2:] == ["pair", "of"] and set(thing.names) & set(grammar()["uncounted"])):
            return
        if (found := count(amount)) == (0, 0):
            thing.negated = True
        elif found:
            thing.count = found
        else:
            self.leave(amount)

    def describe(self, thing: Wanted, attributes: Sequence[str]) -> None:
        """In "a dangerous animal" the adjective chooses between kinds, so it is a trait."""
        is_broad = self._links.is_broad(thing)
        thing.not_attributes += spell_attributes([word[4:] for word in attributes if word.startswith("non-")])
        attributes = [word for word in attributes if not word.startswith("non-")]
        traits = [
            word for word in attributes if is_broad and not (word in attribute_spellings() or word.endswith("ing"))
        ]
        thing.trait = " ".join([*thing.trait.split(), *traits])
        thing.attributes += [word for word in attributes if word not in traits]

    def choose(self, thing: Wanted, attributes: Sequence[str]) -> None:
        """Any one of these will do. The graph can check that only if it knows them all."""
        if attributes and all(word in attribute_spellings() for one in attributes for word in options(one)):
            thing.attributes.append(either(attributes))
        else:
            self.leave(attributes)

    def kind_of(self, thing: Wanted, word: str) -> str | None:
        """The name that a word stands for, if it is a narrower one than the thing's."""
        name = self._vocabulary.find(word)
        is_narrower = name and (not thing.names or set(thing.names) & set(self._vocabulary.ancestors(name)))
        return name if is_narrower else None

    def leave(self, words: Sequence[str]) -> None:
        self._rest += [word for word in words if word not in grammar()["fillers"] and word[0].isalnum()]
