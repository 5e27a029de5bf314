"""Measures how often the parser reads a text exactly right."""

from collections.abc import Callable, Collection, Iterator, Sequence
from pathlib import Path
from typing import Any

from scenestore.errors import InputError
from scenestore.features import Floats
from scenestore.reasoning.language import Language
from scenestore.reasoning.parser import Parser
from scenestore.reasoning.parsing.phrases import number
from scenestore.reasoning.parsing.tagger import Mark, Tag
from scenestore.reasoning.query import Query, grammar
from scenestore.settings import Settings
from scenestore.training.lines import read_records
from scenestore.training.parser.phrases import JOINTS, Graph
from scenestore.vocabulary import attribute_spellings, stems

Facts = set[tuple[str, ...]]


class WordListParser(Parser):
    """The baseline: the same code, with tags from the word lists in place of the network's."""

    def tag(self, words: Sequence[str], marked: Floats) -> list[Tag]:
        return [self._listed_tag(word, marks) for word, marks in zip(words, marked, strict=True)]

    def _listed_tag(self, word: str, marks: Floats) -> Tag:
        choices = {
            Tag.MORE: marks[Mark.LATER_IN_NAME],
            JOINTS.get(word, Tag.AND): word in JOINTS,
            Tag.COUNT: number(word) is not None,
            Tag.BEFORE: marks[Mark.ATTRIBUTE] and not marks[Mark.PREDICATE],
            Tag.LINK: marks[Mark.PREDICATE] and not marks[Mark.NAME],
            Tag.SKIP: word in grammar()["fillers"],
            Tag.THING: marks[Mark.NAME] or marks[Mark.DEPICTION],
        }
        return next((tag for tag, applies in choices.items() if applies), Tag.REST)


def evaluate_parser(
    files: Sequence[Path],
    settings: Settings,
    split: str | None = None,
    exclude_sources: Collection[str] = (),
    report: Callable[[str], None] | None = None,
) -> dict[str, dict[str, float]]:
    """For each file, the percentage of its texts that the network and the baseline read right."""
    language = Language(settings)
    kinds = {"network": Parser, "word_lists": WordListParser}
    parsers = {name: kind(settings, language.vocabulary, language.ontology) for name, kind in kinds.items()}
    figures: dict[str, dict[str, float]] = {}
    for path in files:
        records = [
            record
            for record in read_records(path)
            if "text" in record and record.keys() & {"graph", "reading"} and split in (None, record.get("split"))
            if record.get("source") not in exclude_sources
        ]
        if not records:
            wanted = f" and the split '{split}'" if split else ""
            raise InputError(f"{path} has no line with a 'text', its 'graph' or 'reading'{wanted}. Name another file.")
        row = figures[str(path)] = {"texts": len(records)}
        for name, parse in parsers.items():
            queries = [parse(record["text"]) for record in records]
            wrong = [
                query for query, record in zip(queries, records, strict=True) if not is_right(query, record, language)
            ]
            row[name] = round(100 - 100 * len(wrong) / len(records), 1)
            if report and name == "network":
                for query in wrong:
                    report(f"{query.text} -> {query.reading}")
    return figures


def is_right(query: Query, record: dict[str, Any], language: Language) -> bool:
    """Whether it has the record's reading, or else the things, attributes, counts and relations of its graph."""
    if "reading" in record:
        return query.reading == record["reading"]
    return _facts(list(_graph(query)), language) == _facts(record["graph"], language)


def _graph(query: Query) -> Iterator[list[str]]:
    yield from ([place] for place in query.depicts)
    for thing in (thing for top in query.things for thing in top.everything()):
        name = " or ".join(thing.names)
        yield [name]
        yield from ([name, "is", word] for word in thing.attributes)
        if thing.count and thing.count[0] == thing.count[1]:
            yield [name, "is", f"{thing.count[0]:g}"]
        for link in thing.links:
            yield [name, link.predicates[0], " or ".join(link.names)][:: -1 if link.backwards else 1]


def _facts(graph: Graph, language: Language) -> Facts:
    """A graph in one spelling."""
    facts: Facts = set()
    for triple in graph:
        ends = [language.vocabulary.find(name) or stems(name) for name in (triple[0], triple[-1])]
        facts.add((ends[0],))
        if len(triple) > 1 and triple[1] == "is":
            facts.add((ends[0], attribute_spellings().get(triple[2], triple[2])))
        elif len(triple) > 1:
            facts |= {(ends[1],), (ends[0], language.ontology.spelling(triple[1]) or stems(triple[1]), ends[1])}
    return facts
