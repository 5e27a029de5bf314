"""Builds a ``Query`` from a search's phrases."""

from collections.abc import Sequence
from dataclasses import replace

from inflection import singularize

from scenestore.reasoning.parsing.attachment import Mention, hosts
from scenestore.reasoning.parsing.links import HOLDING, Links, as_posture
from scenestore.reasoning.parsing.phrases import Phrase, count, spell_attributes
from scenestore.reasoning.parsing.tagger import Tag, depiction
from scenestore.reasoning.query import Query, Wanted, grammar
from scenestore.vocabulary import Vocabulary, attribute_spellings, lemmas

CONNECTING = (Tag.LINK, Tag.PASSIVE, Tag.WITH, Tag.WITHOUT)


class Assembly:
    """Takes one search's phrases in order."""

    def __init__(self, query: Query, words: Sequence[str], vocabulary: Vocabulary, links: Links) -> None:
        self._query, self._words, self._vocabulary, self._links = query, words, vocabulary, links
        # The things of the present clause, its subject first.
        self._clause: list[Mention] = []

    def add(self, phrases: Sequence[Phrase]) -> None:
        waiting: list[Phrase] = []
        for at, phrase in enumerate(phrases):
            following = phrases[at + 1] if at + 1 < len(phrases) else None
            if phrase.tag in CONNECTING:
                waiting.append(phrase)
                skipped = following.skipped if following else self._words[phrase.end :]
                points_back = any(word in grammar()["pronouns"] for word in skipped[:1])
                ends = following and following.tag == Tag.THING and not following.joint
                alternates = following and following.tag == Tag.LINK and following.joint == "or"
                if points_back or not (ends or alternates):
                    self._dangling(waiting, points_back)
                    waiting = []
            elif phrase.tag == Tag.THING:
                self._thing(phrase, waiting, following)
                waiting = []
            elif phrase.tag == Tag.AFTER:
                self._state(phrase, phrases[at - 1] if at else phrase)
            else:
                self._other(phrase)

    def _thing(self, phrase: Phrase, ways: list[Phrase], following: Phrase | None) -> None:
        if not self._vocabulary.find(phrase.text) and (place := depiction(phrase.text)):
            self._place(place, phrase, ways)
            return
        thing = self._wanted(phrase)
        last = self._clause[-1] if self._clause else None
        is_subject = bool(following and following.tag in (Tag.LINK, Tag.PASSIVE) and not following.joint)
        if ways:
            self._connect(ways, thing, phrase)
        elif last and phrase.joint == "or" and not (thing.negated or (thing.count and last.thing.count != thing.count)):
            self._widen(self._clause[0] if is_subject and last.host else last, thing)
        elif last and phrase.joint and self._shares(last, thing, is_subject):
            thing.negated |= (last.thing.negated and last.way.tag != Tag.LINK) or last.way.negated
            self._connect([replace(last.way, joint="and", negated=False)], thing, phrase)
        elif last and not phrase.joint and thing.negated and not is_subject:
            self._connect([Phrase(phrase.start, tag=Tag.WITH, words=["with"])], thing, phrase)
        else:
            self._query.things.append(thing)
            self._clause = [*(() if phrase.joint else self._clause), Mention(thing, None, phrase)]
        for word in phrase.attributes:
            if lacked := self._lacked(word):
                missing = Wanted([lacked], negated=True)
                missing.predicates = self._links.possessing(thing, missing, held_too=True)
                (thing.links if missing.predicates else self._query.things).append(missing)

    def _wanted(self, phrase: Phrase) -> Wanted:
        thing = Wanted(self._names(phrase), negated=phrase.negated)
        self._count(thing, phrase.amount)
        attributes = list(spell_attributes([word for word in phrase.attributes if not self._lacked(word)]))
        if phrase.either:
            self._query.rest += attributes
        else:
            self._describe(thing, attributes)
        return thing

    def _names(self, phrase: Phrase) -> list[str]:
        said = phrase.text
        if said in grammar()["unnamed"]:
            return []
        if said in ("one", "ones") and self._clause:
            return list(self._clause[-1].thing.names)
        if name := "person" if said in grammar()["people"] else self._vocabulary.find(said):
            return [name]
        # "Tennis racquet" is a tennis racket, but "fire blanket" is no mere blanket.
        *others, head = phrase.words
        if (name := self._vocabulary.find(head)) and set(others) <= set(name.split()):
            return [name]
        if head.endswith("s") and not head.endswith(("ss", "us", "is")):
            head = lemmas(head) if lemmas(head) != head and head.isalpha() else singularize(head)
        return [" ".join([*others, head])]

    def _lacked(self, word: str) -> str | None:
        """What "bareheaded" or "helmetless" says is missing."""
        stem = word.removesuffix("less") if word.endswith("less") else ""
        return grammar()["lacking"].get(word) or self._vocabulary.find(stem)

    def _count(self, thing: Wanted, amount: list[str]) -> None:
        if not amount or ("pair" in amount and set(thing.names) & set(grammar()["uncounted"])):
            return
        if (found := count(amount)) == (0, 0):
            thing.negated = True
        elif found:
            thing.count = found
        else:
            self.leave(amount)

    def _describe(self, thing: Wanted, attributes: Sequence[str]) -> None:
        unknown = [word for word in attributes if word not in attribute_spellings()]
        if unknown and self._links.is_broad(thing):
            thing.trait = " ".join(unknown)
        thing.attributes += [word for word in attributes if thing.names or word not in unknown]

    def _place(self, place: str, phrase: Phrase, ways: list[Phrase]) -> None:
        if phrase.negated or any(way.negated or way.tag == Tag.WITHOUT for way in ways):
            self._query.rest += ["not", place]
        elif phrase.joint == "or" and self._query.depicts:
            self._query.rest += [self._query.depicts.pop(), place]
        else:
            self._query.depicts.append(place)
        self.leave(phrase.attributes)
        for way in ways:
            if way.tag == Tag.LINK and way.words[0] not in grammar()["prepositions"]:
                self._state(replace(way, words=way.words[:1]), way)
        if phrase.joint:
            self._clause = []

    def _widen(self, mention: Mention, other: Wanted) -> None:
        """Makes a thing stand for ``other`` too. What only one of them has is left to the photo's vector."""
        thing = mention.thing
        thing.names = list(dict.fromkeys(thing.names + other.names)) if thing.names and other.names else []
        if other.attributes and other.attributes != thing.attributes:
            self._query.rest += thing.attributes + other.attributes
            thing.attributes = []
        if mention is not self._clause[-1]:
            # "A dog on a sofa or a cat on a bed": the link that follows widens the first.
            self._clause = [replace(mention, widened=True)]

    def _shares(self, last: Mention, thing: Wanted, is_subject: bool) -> bool:
        """Whether the tie of "wearing a hat and a tie" is worn too."""
        if not last.host or last.thing.backwards:
            return last.way.tag == Tag.WITHOUT and not is_subject
        if self._links.possessing(last.host, thing, held_too=False):
            return not self._links.is_spatial(last.thing) or "wearing" in last.thing.predicates
        if is_subject or thing.negated or self._links.is_alive(thing) != self._links.is_alive(last.thing):
            return False
        is_held = set(last.thing.predicates) & set(HOLDING) and self._links.possessing(last.host, thing, held_too=True)
        return bool(is_held) or last.way.text == "between" or last.way.tag == Tag.WITHOUT

    def _connect(self, ways: list[Phrase], thing: Wanted, phrase: Phrase) -> None:
        way, links = ways[0], self._links
        thing.negated |= way.negated or way.tag == Tag.WITHOUT
        is_having = way.tag == Tag.LINK and lemmas(way.text) == "have"
        if way.tag in (Tag.WITH, Tag.WITHOUT) or (is_having and (thing.negated or not self._clause)):
            host = self._owner(way, thing)
        else:
            host = self._subject(ways, thing)
        if host and is_having:
            thing.predicates = tuple(dict.fromkeys((*thing.predicates, *links.possessing(host, thing, held_too=True))))
        is_general = way.tag == Tag.WITH or is_having or (way.follows("relatives") and not way.follows("copulas"))
        if host and links.is_broad(host) and is_general and not thing.negated:
            host.trait = " ".join(self._words[way.start : phrase.end])
            if not links.knows(thing):
                return
        self._attach(host, thing, way)

    def _attach(self, host: Wanted | None, thing: Wanted, way: Phrase) -> None:
        widened = host and host.links and (way.joint == "or" or self._clause[-1].widened)
        if host and widened and way.joint == "or" and host.links[-1].negated:
            thing.negated = True
        elif host and widened:
            self._clause = [replace(self._clause[0], widened=False), Mention(link := host.links[-1], host, way)]
            link.predicates = tuple(dict.fromkeys(link.predicates + thing.predicates))
            self._widen(self._clause[-1], thing)
            return
        if host:
            host.links.append(thing)
        else:
            thing.predicates, thing.backwards = (), False
            self._query.things.append(thing)
        self._clause.append(Mention(thing, host, way))

    def _owner(self, way: Phrase, thing: Wanted) -> Wanted | None:
        """Who has, or lacks, a thing that follows "with", "without", "of" or "'s"."""
        for host in hosts(self._clause, way, self._links):
            if way.text == "of":
                thing.predicates, thing.backwards = self._links.possessing(thing, host, held_too=False), True
                return host if thing.predicates else None
            thing.predicates = self._links.possessing(host, thing, held_too=thing.negated or way.text == "'s")
            if thing.negated and thing.predicates:
                return host
            if not thing.negated and (
                thing.predicates or (self._links.is_broad(host) and not self._links.is_alive(thing))
            ):
                thing.predicates = (*(thing.predicates or ["has"]), "with")
                return host
        return None

    def _subject(self, ways: list[Phrase], thing: Wanted) -> Wanted | None:
        """The thing that a link starts from."""
        way, links = ways[0], self._links
        for each in ways:
            predicates, verb = links.predicates(each.words, each.tag == Tag.PASSIVE)
            thing.predicates += predicates
            self._query.rest += verb
        thing.backwards = way.tag == Tag.PASSIVE
        candidates = hosts(self._clause, way, links, thing)
        if not candidates and way.words[0] not in grammar()["prepositions"] and not self._query.depicts:
            # "Not wearing a helmet", with no subject.
            subject = Wanted(["person"] if set(thing.predicates) & {"wearing", *HOLDING} else [])
            self._query.things.append(subject)
            self._clause = [Mention(subject, None, way)]
            return subject
        for host in candidates:
            if thing.predicates == ("in",) and links.possessing(host, thing, held_too=False) == ("wearing",):
                thing.predicates = ("wearing", "in")
                return host
        pairs = ((host, (thing, host) if thing.backwards else (host, thing)) for host in candidates)
        fitting = (host for host, (subject, end) in pairs if links.fitting(subject, thing.predicates, end))
        return next(fitting, next(iter(candidates), None))

    def _dangling(self, ways: list[Phrase], points_back: bool) -> None:
        """A link with no thing after it: "a table with a cup on it", "a horse that a man is riding", "a man eating"."""
        way, last = ways[0], self._clause[-1] if len(self._clause) > 1 else None
        if way.tag not in (Tag.LINK, Tag.PASSIVE):
            return
        is_having = last and (last.way.tag in (Tag.WITH, Tag.WITHOUT) or lemmas(last.way.text) == "have")
        is_worn = last and "wearing" in last.thing.predicates and way.text == "on"
        points_back |= way.words[0] in grammar()["prepositions"] and not is_worn
        if last and not is_worn and (last.way.tag == Tag.THING or (is_having and points_back)):
            thing, host = last.thing, last.host or self._clause[-2].thing
            siblings = host.links if last.host else self._query.things
            siblings[:] = [other for other in siblings if other is not thing]
            thing.predicates, verb = self._links.predicates(way.words, passive=False)
            thing.backwards, thing.negated, host.trait = True, thing.negated or way.negated, ""
            host.links.append(thing)
            self._query.rest += verb
            self._clause[-1] = Mention(thing, host, way)
        elif way.words[0] not in grammar()["prepositions"]:
            self._state(replace(way, words=way.words[:1]), way)

    def _state(self, phrase: Phrase, previous: Phrase) -> None:
        goes_on = previous is not phrase and previous.tag == Tag.AFTER
        thing = next(iter(hosts(self._clause, previous if goes_on else phrase, self._links)), None)
        phrase.negated |= goes_on and previous.negated and phrase.joint == "or"
        for word in spell_attributes([as_posture(word) for word in phrase.words]):
            if not thing or (phrase.joint == "or" and goes_on and not phrase.negated):
                self._query.rest += [*(thing.attributes[-1:] if thing else ()), word]
                del (thing.attributes if thing else [])[-1:]
            elif lacked := self._lacked(word):
                self._connect([Phrase(phrase.start, tag=Tag.WITHOUT)], Wanted([lacked]), phrase)
            elif phrase.negated:
                thing.not_attributes.append(word)
            elif word not in attribute_spellings() and word.endswith("ing") and (event := depiction(word)):
                self._query.depicts.append(event)
            else:
                self._describe(thing, [word])

    def _other(self, phrase: Phrase) -> None:
        last = self._clause[-1] if self._clause else None
        said = " ".join(["not"] * phrase.negated + phrase.words)
        if phrase.tag == Tag.COUNT and last and phrase.words != ["one"]:
            earlier = [f"{last.thing.count[0]:g}"] if last.thing.count else []
            self._count(last.thing, earlier + phrase.words)
        elif phrase.tag == Tag.TRAIT and last:
            last.thing.trait = " ".join(filter(None, [last.thing.trait, said]))
        elif phrase.tag == Tag.TRAIT:
            self._query.things.append(thing := Wanted([], trait=said))
            self._clause = [Mention(thing, None, phrase)]
        elif phrase.tag == Tag.GOAL:
            self._query.goal = " ".join(filter(None, [self._query.goal, self._query.goal and phrase.joint, said]))
        else:
            self.leave(phrase.words)

    def leave(self, words: Sequence[str]) -> None:
        self._query.rest += [word for word in words if word not in grammar()["fillers"] and word[0].isalnum()]
