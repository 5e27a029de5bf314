"""Reads a question: a learned tagger gives its kind and each word's part, and plain code puts them together."""

from collections import defaultdict
from collections.abc import Sequence
from itertools import groupby

import numpy as np

from scenestore.encoders.text import WordEncoder
from scenestore.reasoning.answers.question import Kind, Part, Question, terms
from scenestore.reasoning.chances import softmax
from scenestore.reasoning.language import Language
from scenestore.reasoning.parsing.spelling import Speller, split
from scenestore.reasoning.parsing.tagger import Marker, Tagger
from scenestore.reasoning.query import Wanted
from scenestore.settings import Settings
from scenestore.vocabulary import DATA, split_words

# Longer questions are past all that it was trained on.
MOST_WORDS = 40
# What is left of a reading's chance for each word that it passes over and never learned to.
PASSED_OVER = 0.3
# Under this chance of being beyond the graph, a question is still tried on it, with the chance that is left.
SURELY_OTHER = 0.98


def question_words(text: str) -> list[str]:
    return [word for word in split(text) if word not in "?.!"]


class Reader:
    """It may be called from several threads at once."""

    def __init__(self, settings: Settings, language: Language) -> None:
        self._encode, self._mark = WordEncoder(settings), Marker(language.vocabulary, language.ontology)
        self._tagger = Tagger(settings.reader or DATA / "reader.safetensors", "reader")
        # The values that each aspect was seen to have.
        self.aspects: dict[str, list[str]] = self._tagger.settings["aspects"]
        self._values = {value for values in self.aspects.values() for value in values}
        self._fillers = set(self._tagger.settings["fillers"].split())
        listed = [word for spelling in self._mark.spellings for word in split_words(spelling)]
        self._mend = Speller([*self._tagger.words, *listed, *(word + "s" for word in listed)])

    def __call__(self, text: str) -> Question:
        words = [self._mend(word) for word in question_words(text)]
        if not 0 < len(words) <= MOST_WORDS:
            return Question(text)
        [(_, vectors)] = self._encode([words])
        logits = self._tagger(vectors, self._mark(words))
        each, votes, aspects = np.split(logits, [len(Part), len(Part) + len(Kind)], axis=1)
        parts, kinds = [Part(best) for best in each.argmax(axis=1)], softmax(votes.mean(axis=0))
        kind = Kind.OTHER if kinds[Kind.OTHER] > SURELY_OTHER else Kind(int(kinds[1:].argmax()) + 1)
        question = self.assemble(text, words, parts, kind)
        question.aspect = list(self.aspects)[aspects.mean(axis=0).argmax()]
        question.chance *= float(kinds[kind] * softmax(each).max(axis=1).min() ** 0.5)
        return question

    def assemble(self, text: str, words: Sequence[str], parts: Sequence[Part], kind: Kind) -> Question:
        question, negated = Question(text, kind), False
        things: dict[int, Wanted] = defaultdict(lambda: Wanted([]))
        for part, run in groupby(zip(words, parts, strict=True), key=lambda pair: pair[1]):
            said = [word for word, _ in run]
            if part == Part.SKIP:
                question.chance *= PASSED_OVER ** sum(word not in self._fillers for word in said)
                continue
            if part in (Part.VALUE, Part.OTHER_VALUE):
                question.values.append(" ".join(said))
                question.negated |= negated
            elif part != Part.NOT:
                for number in (0, 3) if part == Part.SHARED else (int(part.name[-1]),):
                    self._describe(things[number], part, said, negated)
            negated = part == Part.NOT
        for number in (4, 2, 1):
            if number in things:
                _attach(things[number], things[0 if number == 2 and 1 not in things else number - 1])
        question.things = [things[0], *([things[3]] if 3 in things else [])]
        return question

    def _describe(self, thing: Wanted, part: Part, words: list[str], negated: bool) -> None:
        said = " ".join(words)
        if part.name.startswith("NAME"):
            thing.names = [name] if (name := terms()["names"].get(said, said)) else []
        elif part.name.startswith(("LINK", "BACK")):
            thing.predicates = (" ".join([*thing.predicates, terms()["lacking"].get(said, said)]),)
            thing.backwards = part.name.startswith("BACK")
            thing.negated |= negated or said in terms()["lacking"]
        else:
            (thing.not_attributes if negated else thing.attributes).extend([said] if said in self._values else words)


def _attach(thing: Wanted, owner: Wanted) -> None:
    thing.predicates = thing.predicates or ("with",)
    owner.links.append(thing)
