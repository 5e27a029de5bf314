"""Builds a ``Query`` from a search's phrases."""

from collections.abc import Sequence
from dataclasses import replace

from scenestore.reasoning.parsing.clause import Clause
from scenestore.reasoning.parsing.links import Links, as_posture
from scenestore.reasoning.parsing.nouns import Nouns
from scenestore.reasoning.parsing.phrases import Phrase, spell_attributes
from scenestore.reasoning.parsing.tagger import Tag, depiction
from scenestore.reasoning.query import Query, Wanted, grammar
from scenestore.vocabulary import attribute_spellings

CONNECTING = (Tag.LINK, Tag.PASSIVE, Tag.WITH, Tag.WITHOUT)


class Assembly:
    """Takes one search's phrases in order. A "way" is a phrase that connects two things."""

    def __init__(self, query: Query, words: Sequence[str], nouns: Nouns, links: Links) -> None:
        self._query, self._words, self._nouns, self._links = query, words, nouns, links
        self._clause = Clause(query, links)
        # What "on the left" and "on the right" were said of.
        self._sides: dict[str, Wanted] = {}

    def add(self, phrases: Sequence[Phrase]) -> None:
        ways: list[Phrase] = []
        for at, phrase in enumerate(phrases):
            following = phrases[at + 1] if at + 1 < len(phrases) else Phrase(0, skipped=[*self._words[phrase.end :]])
            if self._clause.last and phrase.text in grammar()["absent"] and following.tag != Tag.THING:
                # "A worker whose helmet is missing".
                self._clause.last.thing.negated = not phrase.negated
            elif phrase.tag in CONNECTING:
                ways.append(phrase)
                points_back = any(word in grammar()["pronouns"] for word in following.skipped[:1])
                if points_back or (following.tag, following.joint) not in ((Tag.THING, ""), (Tag.LINK, "or")):
                    self._dangling(ways.pop(), points_back, following)
                    ways = []
            elif phrase.tag == Tag.THING:
                self._thing(phrase, ways, is_subject=following.tag in (Tag.LINK, Tag.PASSIVE) and not following.joint)
                ways = []
            elif phrase.tag == Tag.AFTER and self._ends_relative_clause(phrase):
                self._dangling(replace(phrase, tag=Tag.LINK), False, following)
            elif phrase.tag == Tag.AFTER:
                self._state(phrase, phrases[at - 1] if at else None)
            else:
                self._other(phrase)

    def _ends_relative_clause(self, phrase: Phrase) -> bool:
        """As "eating" does in "the cake that a boy is eating"."""
        last = self._clause.last
        return bool(
            last and last.way.tag == Tag.THING and last.way.follows("relatives") and phrase.text.endswith("ing")
        )

    def _thing(self, phrase: Phrase, ways: list[Phrase], is_subject: bool) -> None:
        clause, last = self._clause, self._clause.last
        place = None if self._nouns.is_listed(phrase) else depiction(phrase.text)
        if place or not self._nouns.is_thing(phrase):
            self._setting(place, phrase, ways)
            return
        thing = self._nouns.wanted(phrase)
        if last and phrase.text in ("one", "ones"):
            thing.names = list(last.thing.names)
        if ways:
            clause.connect(ways, thing, " ".join(self._words[ways[0].start : phrase.end]))
        elif last and phrase.joint == "or" and not thing.negated and thing.count in (None, last.thing.count):
            clause.widen(thing, is_subject)
        elif last and phrase.joint and clause.shares_way(thing, is_subject):
            thing.negated |= last.way.negated or (last.thing.negated and last.way.tag == Tag.WITH)
            clause.connect([replace(last.way, joint="and", negated=False)], thing)
        elif last and not phrase.joint and thing.negated and not is_subject:
            # "Worker no helmet".
            clause.connect([Phrase(phrase.start, tag=Tag.WITHOUT)], thing)
        else:
            clause.begin(thing, phrase)
        for word in phrase.attributes:
            self._lack(thing, word)

    def _lack(self, thing: Wanted, word: str) -> bool:
        if name := self._nouns.lacked(word):
            missing = Wanted([name], negated=True)
            missing.predicates = self._links.possessing(thing, missing, held_too=True)
            (thing.links if missing.predicates else self._query.things).append(missing)
        return bool(name)

    def _setting(self, place: str | None, phrase: Phrase, ways: list[Phrase]) -> None:
        """A place, an event or a part of the photo, none of which has a box to link to."""
        if not place:
            self._other(replace(phrase, tag=Tag.REST))
        elif phrase.negated or any(way.negated or way.tag == Tag.WITHOUT for way in ways):
            self._query.rest += ["not", place]
        elif phrase.joint == "or" and self._query.depicts:
            self._query.rest += [self._query.depicts.pop(), place]
        else:
            self._query.depicts.append(place)
        self._nouns.leave(phrase.attributes)
        for way in ways:
            if way.is_verb and not way.negated:
                self._doing(way)
        if phrase.joint:
            self._clause.mentions.clear()

    def _dangling(self, way: Phrase, points_back: bool, following: Phrase) -> None:
        """A way with no thing after it: "a horse that a man is riding", "a man eating"."""
        if way.tag not in (Tag.LINK, Tag.PASSIVE):
            return
        last = self._clause.last
        if following.tag == Tag.AFTER and way.text == "in" and not following.joint:
            # The red of "a woman in red" is not her own.
            following.tag = Tag.REST
        elif last and last.host and points_back and way.joint:
            # "Holding a helmet but not wearing it".
            self._clause.connect([way], Wanted(list(last.thing.names)))
        elif not self._clause.turn_last(way, points_back) and way.is_verb:
            self._doing(way)

    def _doing(self, way: Phrase) -> None:
        """The verb of "running in a park" is a pose, that of "dancing at a party" an event."""
        verb = as_posture(way.words[0])
        if verb in attribute_spellings() or depiction(verb) or way.words == [verb]:
            self._state(replace(way, words=[verb]), None)
        else:
            self._nouns.leave([verb])

    def _state(self, phrase: Phrase, previous: Phrase | None) -> None:
        previous = previous if previous and previous.tag == Tag.AFTER else None
        thing = next(iter(self._clause.hosts(previous or phrase)), None)
        is_choice = bool(previous and phrase.joint == "or")
        phrase.negated |= bool(previous and previous.negated and is_choice)
        for word in spell_attributes([as_posture(word) for word in phrase.words]):
            event = word.endswith("ing") and word not in attribute_spellings() and depiction(word)
            if event and not phrase.negated:
                self._query.depicts.append(event)
            elif not thing:
                self._nouns.leave([word])
            elif phrase.negated:
                thing.not_attributes.append(word)
            elif is_choice:
                self._nouns.leave([*thing.attributes[-1:], word])
                del thing.attributes[-1:]
            elif not self._lack(thing, word):
                self._nouns.describe(thing, [word])

    def _other(self, phrase: Phrase) -> None:
        query, last = self._query, self._clause.last
        said = "not " * phrase.negated + phrase.text
        if phrase.tag == Tag.COUNT and last and phrase.words != ["one"]:
            earlier = [f"{last.thing.count[0]:g}"] if last.thing.count else []
            self._nouns.count(last.thing, earlier + phrase.words)
        elif phrase.tag == Tag.TRAIT and last:
            last.thing.trait = f"{last.thing.trait} {said}".strip()
        elif phrase.tag == Tag.TRAIT:
            self._clause.begin(Wanted([], trait=said), phrase)
        elif phrase.tag == Tag.GOAL:
            query.goal = " ".join(filter(None, [query.goal, query.goal and phrase.joint, said]))
        elif last and phrase.words[-1] in ("left", "right"):
            self._side(phrase.words[-1], last.thing)
        else:
            self._nouns.leave(phrase.words)

    def _side(self, side: str, thing: Wanted) -> None:
        """A dog on the left and a cat on the right: the dog is left of the cat."""
        other_side = "left" if side == "right" else "right"
        other = self._sides.pop(other_side, None)
        things = self._query.things
        if other and other is not thing and things[-1] is thing and not thing.negated:
            self._query.rest.remove(other_side)
            things.pop().predicates = (grammar()["position_words"][other_side],)
            other.links.append(thing)
        else:
            self._sides[side] = thing
            self._query.rest.append(side)
