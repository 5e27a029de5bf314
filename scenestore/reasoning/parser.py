"""Reads a search into a typed ``Query``: a learned tagger labels the words, and plain code puts them together."""

from collections.abc import Sequence

from scenestore.encoders.text import WordEncoder
from scenestore.features import Floats
from scenestore.reasoning.ontology import Ontology
from scenestore.reasoning.parsing.assembly import Assembly
from scenestore.reasoning.parsing.links import Links
from scenestore.reasoning.parsing.nouns import Nouns
from scenestore.reasoning.parsing.phrases import gather
from scenestore.reasoning.parsing.spelling import Speller, split
from scenestore.reasoning.parsing.tagger import SHIPPED, Mark, Marker, Tag, Tagger
from scenestore.reasoning.query import Query, Wanted
from scenestore.settings import Settings
from scenestore.vocabulary import Vocabulary, split_words

# Twice the longest sentence of its training. Later words only describe the photo.
MOST_WORDS = 52


class Parser:
    """It may be called from several threads at once."""

    def __init__(self, settings: Settings, vocabulary: Vocabulary, ontology: Ontology) -> None:
        self._vocabulary, self._links = vocabulary, Links(vocabulary, ontology)
        self._encode, self._mark = WordEncoder(settings), Marker(vocabulary, ontology)
        self._tagger = Tagger(settings.parser or SHIPPED)
        listed = [word for spelling in self._mark.spellings for word in split_words(spelling)]
        self._mend = Speller([*self._tagger.words, *listed, *(word + "s" for word in listed)])

    def __call__(self, text: str) -> Query:
        query, typed = Query(text), split(text)
        words = [self._mend(word) for word in typed[:MOST_WORDS]]
        query.corrections = {word: meant for word, meant in zip(typed, words, strict=False) if word != meant}
        if words:
            marked = self._mark(words)
            tags = _whole_spans(self.tag(words, marked), marked)
            nouns = Nouns(self._vocabulary, self._links, query.rest)
            Assembly(query, words, nouns, self._links).add(gather(words, tags))
            nouns.leave(typed[MOST_WORDS:])
        # The "anything" of "could anything catch fire?" asks for nothing by itself.
        query.things = [thing for thing in query.things if thing not in (Wanted([]), Wanted([], negated=True))]
        query.depicts, query.rest = list(dict.fromkeys(query.depicts)), list(dict.fromkeys(query.rest))
        return query

    def tag(self, words: Sequence[str], marked: Floats) -> list[Tag]:
        [(_, vectors)] = self._encode([words])
        return [Tag(best) for best in self._tagger(vectors, marked).argmax(axis=1)]


def _whole_spans(tags: list[Tag], marked: Floats) -> list[Tag]:
    """The network tags each word by itself, and may cut a listed name, a trait or a goal in two."""
    naming = (Tag.THING, Tag.MORE, Tag.BEFORE)
    for at in range(1, len(tags)):
        if marked[at, Mark.LATER_IN_NAME] and tags[at - 1] in naming and tags[at] in naming[:2]:
            tags[at - 1 : at + 1] = [Tag.THING if tags[at - 1] == Tag.BEFORE else tags[at - 1], Tag.MORE]
        elif tags[at - 1] == Tag.TRAIT and tags[at] in (*naming, Tag.REST, Tag.GOAL):
            tags[at] = Tag.TRAIT
        elif tags[at - 1] in (Tag.TRAIT, Tag.GOAL) and tags[at] == Tag.SKIP and tags[at - 1] in tags[at : at + 3]:
            tags[at] = tags[at - 1]
    return tags
