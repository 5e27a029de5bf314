"""Builds a ``Query`` from a search's phrases."""

import math
from collections.abc import Sequence
from copy import deepcopy
from dataclasses import replace

from scenestore.reasoning.parsing.clause import Clause
from scenestore.reasoning.parsing.links import Links, as_posture
from scenestore.reasoning.parsing.nouns import Nouns
from scenestore.reasoning.parsing.phrases import Phrase, spell_attributes
from scenestore.reasoning.parsing.quantifiers import quantify
from scenestore.reasoning.parsing.tagger import Tag, depiction
from scenestore.reasoning.query import Query, Wanted, either, grammar
from scenestore.vocabulary import attribute_spellings

CONNECTING = (Tag.LINK, Tag.PASSIVE, Tag.WITH, Tag.WITHOUT)


class Assembly:
    """Takes one search's phrases in order. A "way" is a phrase that connects two things."""

    def __init__(self, query: Query, words: Sequence[str], nouns: Nouns, links: Links) -> None:
        self._query, self._words, self._nouns, self._links = query, words, nouns, links
        self._clause = Clause(query, links)
        # What "on the left" and "on the right" were said of.
        self._sides: dict[str, Wanted] = {}
        # Where the last thing's words end, and where the first one's do.
        self._end = self._subject_end = 0

    def add(self, phrases: Sequence[Phrase]) -> None:
        ways: list[Phrase] = []
        stages: list[Wanted] = []
        for at, phrase in enumerate(phrases):
            if phrase.tag in (*CONNECTING, Tag.AFTER) and not phrase.joint:
                stages += deepcopy(self._query.things[:1])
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
        if self._query.things:
            self._split_goal(self._query.things[0])
            quantify(self._query, self._words[: self._subject_end], stages, self._is_statement(phrases))
            self._alone(self._query.things[0])

    def _is_statement(self, phrases: Sequence[Phrase]) -> bool:
        """Whether it has a verb of its own: "all workers wear helmets", but not "all workers who wear helmets"."""
        words = set(self._words)
        has_verb = any(phrase.is_verb and not phrase.words[0].endswith(("ing", "ed")) for phrase in phrases)
        has_verb |= not words.isdisjoint(grammar()["copulas"] + grammar()["having"])
        return has_verb and words.isdisjoint(grammar()["relatives"])

    def _split_goal(self, subject: Wanted) -> None:
        """In "is an animal that swims in danger?", the trait must end before the question does."""
        words, trait = self._words, subject.trait.split()
        cuts = [at for at, word in enumerate(trait) if at and word in grammar()["prepositions"]]
        is_open = words[0] in grammar()["copulas"] and "there" not in words and words[-1:] == trait[-1:]
        if (
            cuts
            and is_open
            and not (self._query.goal or subject.links or set(words).isdisjoint(grammar()["relatives"]))
        ):
            subject.trait, self._query.goal = " ".join(trait[: cuts[-1]]), " ".join(trait[cuts[-1] :])

    def _alone(self, subject: Wanted) -> None:
        """A child alone is the only person in the photo, and a dog alone is with none."""
        query, said = self._query, f" {' '.join(self._words)} "
        words: list[str] = next((alone.split() for alone in grammar()["alone"] if f" {alone} " in said), [])
        if not words or subject.negated or subject.count or not self._links.is_alive(subject):
            return
        query.goal = "" if query.goal.split() == words else query.goal
        query.rest[:] = [word for word in query.rest if word not in words]
        subject.attributes = [word for word in subject.attributes if word not in words]
        for link in subject.links:
            link.predicates = tuple(one for one in link.predicates if one.split()[0] not in words) or link.predicates
        is_person = self._links.is_a(subject, "person")
        query.things.append(Wanted(["person"], count=(1, 1) if is_person else None, negated=not is_person))

    def _excludes(self, thing: Wanted, leading: Sequence[str]) -> bool:
        """The dogs of "animals other than dogs" narrow the animals down; those of "animals but no dogs" do not."""
        if not (last := self._clause.last) or thing != Wanted(thing.names, negated=thing.negated) or not thing.names:
            return False
        said = " ".join(word for word in leading if word not in grammar()["fillers"] and word != ",")
        goes_on = last.thing.not_names and said in ("", "and", "or", "nor", "and not")
        is_kind = all(self._nouns.kind_of(last.thing, name) for name in thing.names)
        if excluded := bool(is_kind and (goes_on or said in grammar()["excluding"])):
            last.thing.not_names += thing.names
        return excluded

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
        if phrase.text in grammar()["photos"] and not (is_subject or self._query.things):
            # The pictures of "pictures without people" hang on no wall.
            return
        thing = self._nouns.wanted(phrase)
        leading, self._end = self._words[self._end : phrase.end - len(phrase.words)], phrase.end
        self._subject_end = self._subject_end or phrase.end
        if self._excludes(thing, leading):
            return
        if last and thing.negated and "other" in leading and not last.thing.negated:
            # "A cat and no other cats", "a cat and no other animals".
            if thing.names == last.thing.names:
                last.thing.count = last.thing.count or (1, 1)
                return
            thing.not_names += [name for name in last.thing.names if self._nouns.kind_of(thing, name)]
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
            self._query.not_depicts.append(place)
        elif any(way.words[-1] == "outside" for way in ways):
            self._query.rest += ["outside", place]
        elif phrase.joint == "or" and self._query.depicts:
            self._query.depicts.append(either([self._query.depicts.pop(), place]))
        elif phrase.joint == "or" and self._query.not_depicts:
            self._query.not_depicts.append(place)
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
                self._deny(thing, word)
            elif is_choice:
                earlier = thing.attributes[-1:]
                del thing.attributes[-1:]
                self._nouns.choose(thing, [*earlier, word])
            elif not self._lack(thing, word):
                self._nouns.describe(thing, [word])

    def _deny(self, thing: Wanted, word: str) -> None:
        """What follows "not" may be an attribute, a kind ("pizza"), or what nobody does to it ("worn")."""
        is_attribute = word in attribute_spellings()
        if not is_attribute and (name := self._nouns.kind_of(thing, word)):
            thing.not_names.append(name)
        elif not is_attribute and (predicate := self._links.undergone(word)):
            thing.links.append(Wanted([], negated=True, predicates=(predicate,), backwards=True))
        else:
            thing.not_attributes.append(word)

    def _goal(self, phrase: Phrase) -> None:
        query, last = self._query, self._clause.last
        opposite = grammar()["opposite_goals"].get(phrase.text)
        if query.goal:
            query.goal = " ".join(filter(None, [query.goal, phrase.joint, "not" * phrase.negated, phrase.text]))
            return
        query.goal, query.goal_negated = opposite or phrase.text, phrase.negated != bool(opposite)
        if last and last.thing.negated and not (last.host or phrase.joint):
            # "Nobody is in danger".
            last.thing.negated, query.goal_negated = False, not query.goal_negated

    def _other(self, phrase: Phrase) -> None:
        last = self._clause.last
        said = "not " * phrase.negated + phrase.text
        if phrase.tag == Tag.COUNT and last and phrase.words != ["one"]:
            before = last.thing.count
            self._nouns.count(last.thing, [f"{bound:g}" for bound in (before or ())[:1]] + phrase.words)
            if before and before[1] == math.inf and last.thing.count:
                # "At least one dog but no more than three".
                last.thing.count = (max(before[0], last.thing.count[0]), last.thing.count[1])
        elif phrase.tag == Tag.TRAIT and last:
            last.thing.trait = f"{last.thing.trait} {said}".strip()
        elif phrase.tag == Tag.TRAIT:
            self._clause.begin(Wanted([], trait=said), phrase)
        elif phrase.tag == Tag.GOAL:
            self._goal(phrase)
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
