"""Ties the things of one clause to each other, and adds them to the query."""

from dataclasses import replace

from scenestore.reasoning.parsing.attachment import Mention, hosts
from scenestore.reasoning.parsing.links import HOLDING, Links
from scenestore.reasoning.parsing.phrases import Phrase
from scenestore.reasoning.parsing.tagger import Tag
from scenestore.reasoning.query import Query, Wanted, either, options
from scenestore.vocabulary import attribute_spellings


class Clause:
    def __init__(self, query: Query, links: Links) -> None:
        self._query, self._links = query, links
        # The clause's things, its subject first.
        self.mentions: list[Mention] = []
        # Whether "or" has just given the subject another name, whose link is still to come.
        self._widened = False

    @property
    def last(self) -> Mention | None:
        return self.mentions[-1] if self.mentions else None

    def hosts(self, phrase: Phrase, end: Wanted | None = None) -> list[Wanted]:
        return hosts(self.mentions, phrase, self._links, end)

    def begin(self, thing: Wanted, phrase: Phrase) -> None:
        """Adds a thing that no link leads to."""
        first = self.mentions[0] if self.mentions else None
        if first and first.way.tag == Tag.LINK and phrase.follows("copulas") and self._remove(first):
            # "To the left of a dog is a cat".
            self.mentions = []
            self.begin(thing, phrase)
            self.connect([first.way], first.thing)
            return
        self._query.things.append(thing)
        self.mentions = [*(() if phrase.joint else self.mentions), Mention(thing, None, phrase)]

    def _remove(self, mention: Mention) -> bool:
        siblings = mention.host.links if mention.host else self._query.things
        places = [place for place, other in enumerate(siblings) if other is mention.thing]
        for place in places:
            del siblings[place]
        return bool(places)

    def widen(self, other: Wanted, is_subject: bool) -> None:
        """Makes the last thing stand for ``other`` too; in "a dog on a sofa or a cat on a bed", the first."""
        if is_subject and self.mentions[-1].host and self.mentions[0].thing.links:
            self.mentions, self._widened = self.mentions[:1], True
        thing = self.mentions[-1].thing
        thing.names = list(dict.fromkeys(thing.names + other.names)) if thing.names and other.names else []
        if other.attributes and other.attributes != thing.attributes:
            said = thing.attributes + other.attributes
            is_choice = len(said) == 2 * len(thing.attributes) == 2
            is_choice &= all(word in attribute_spellings() for word in options(either(said)))
            self._query.rest += [] if is_choice else said
            thing.attributes = [either(said)] if is_choice else []

    def shares_way(self, thing: Wanted, is_subject: bool) -> bool:
        """Whether a thing after "and" is reached as the last one was: the tie of "wearing a hat and a tie"."""
        last, links = self.mentions[-1], self._links
        if not last.host or last.thing.backwards:
            return last.way.tag == Tag.WITHOUT and not is_subject
        if links.possessing(last.host, thing, held_too=False):
            return not links.is_spatial(last.thing) or "wearing" in last.thing.predicates
        if is_subject or thing.negated or links.is_alive(thing) != links.is_alive(last.thing):
            return False
        is_held = set(last.thing.predicates) & set(HOLDING) and links.possessing(last.host, thing, held_too=True)
        return bool(is_held) or last.way.text == "between" or last.way.tag == Tag.WITHOUT

    def connect(self, ways: list[Phrase], thing: Wanted, said: str = "") -> None:
        """Adds a thing that ``ways`` lead to, any of which will do. ``said`` are the words of them all."""
        way, links = ways[0], self._links
        thing.negated |= way.negated or way.tag == Tag.WITHOUT
        if way.tag in (Tag.WITH, Tag.WITHOUT) or (way.is_having and (thing.negated or not self.mentions)):
            host = self._owner(way, thing)
        else:
            host = self._subject(ways, thing)
            if host and way.is_having:
                thing.predicates = tuple(dict.fromkeys(thing.predicates + links.possessing(host, thing, held_too=True)))
        # "An animal that eats grass" may mean a kind of animal, which "an animal that is eating grass" does not.
        is_general = way.is_having or (way.follows("relatives") and not way.follows("copulas"))
        if host and said and is_general and links.is_broad(host) and not (thing.negated or host.trait):
            host.trait, thing.is_trait = said, True
            if not links.knows(thing):
                return
        self._attach(host, thing, way)

    def _attach(self, host: Wanted | None, thing: Wanted, way: Phrase) -> None:
        is_choice, self._widened = way.joint == "or" or self._widened, False
        if not host:
            thing.predicates, thing.backwards = (), False
            self._query.things.append(thing)
        elif is_choice and host.links and not (host.links[-1].negated or thing.negated):
            link = host.links[-1]
            link.predicates = tuple(dict.fromkeys(link.predicates + thing.predicates))
            self.mentions.append(Mention(link, host, way))
            self.widen(thing, is_subject=False)
            return
        else:
            # "Neither wearing a hat nor holding one".
            thing.negated |= way.joint == "or" and any(link.negated for link in host.links[-1:])
            host.links.append(thing)
        self.mentions.append(Mention(thing, host, way))

    def _owner(self, way: Phrase, thing: Wanted) -> Wanted | None:
        """Who has, or lacks, a thing that follows "with", "without", "of", "whose" or "'s"."""
        links = self._links
        for host in self.hosts(way):
            if way.text == "of":
                thing.predicates, thing.backwards = links.possessing(thing, host, held_too=False), True
                return host if thing.predicates else None
            thing.predicates = links.possessing(host, thing, held_too=thing.negated or way.is_possessive)
            if thing.negated and thing.predicates:
                return host
            if not thing.negated and (thing.predicates or (links.is_broad(host) and not links.is_alive(thing))):
                thing.predicates = (*(thing.predicates or ["has"]), "with")
                return host
        return None

    def _subject(self, ways: list[Phrase], thing: Wanted) -> Wanted | None:
        """The thing that a link starts from."""
        way, links = ways[0], self._links
        for each in ways:
            self._relate(thing, each)
        thing.backwards = way.tag == Tag.PASSIVE
        if not self.mentions and way.is_verb and not self._query.depicts and not links.is_position(thing):
            # "Not wearing a helmet", with no subject.
            subject = Wanted(["person"] if set(thing.predicates) & {"wearing", *HOLDING} else [])
            self.begin(subject, Phrase(way.start, tag=Tag.THING))
        candidates = self.hosts(way, thing)
        for host in candidates:
            if thing.predicates[-1] == "in" and links.possessing(host, thing, held_too=False) == ("wearing",):
                thing.predicates = ("wearing", "in")
                return host
        pairs = ((host, (thing, host) if thing.backwards else (host, thing)) for host in candidates)
        fitting = (host for host, (subject, end) in pairs if links.fitting(subject, thing.predicates, end))
        return next(fitting, next(iter(candidates), None))

    def _relate(self, thing: Wanted, way: Phrase) -> None:
        predicates, verb = self._links.predicates(way.words, way.tag == Tag.PASSIVE)
        thing.predicates += predicates
        self._query.rest += verb

    def turn_last(self, way: Phrase, points_back: bool) -> bool:
        """Makes the last thing the subject of ``way``, if the clause is like "a table with a cup on it"."""
        if len(self.mentions) < 2:
            return False
        last = self.mentions[-1]
        host, thing = last.host or self.mentions[-2].thing, last.thing
        is_had = last.way.is_having and (points_back or not way.is_verb)
        is_worn = "wearing" in thing.predicates and way.text == "on"
        is_cycle = any(other is host for other in thing.everything())
        if is_worn or is_cycle or not (is_had or last.way.tag == Tag.THING) or not self._remove(last):
            return False
        if thing.is_trait:
            host.trait, thing.is_trait = "", False
        thing.predicates, thing.backwards, thing.negated = (), True, thing.negated or way.negated
        self._relate(thing, replace(way, tag=Tag.LINK))
        host.links.append(thing)
        self.mentions[-1] = Mention(thing, host, way)
        return True
