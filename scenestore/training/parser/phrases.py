"""Tags real phrases and questions by lining their words up with their graphs, programs or facts."""

import re
from collections.abc import Iterator, Sequence
from typing import Any

from scenestore.reasoning.parsing.spelling import split
from scenestore.reasoning.parsing.tagger import Tag
from scenestore.reasoning.query import grammar
from scenestore.training.parser.sentences import Tagged
from scenestore.vocabulary import Vocabulary, attribute_spellings, stems

Graph = Sequence[Sequence[str]]

LONGEST_PHRASE = 3
JOINTS = {"and": Tag.AND, ",": Tag.AND, "or": Tag.OR, "not": Tag.NOT, "no": Tag.NOT, "without": Tag.WITHOUT}
JOINTS |= dict.fromkeys(("with", "of", "'s"), Tag.WITH)
# FVQA's questions that ask for a thing by what is known of it.
_TRAIT = re.compile(
    r"(which|what) (\w+ |)(in (?:this|the) (?:image|picture|photo)) ((?:is|are|can) (?!an? )(?!.* (?:image|this)).+)"
)
# The operations of GQA's questions that ask whether something is there.
_EXISTENCE = re.compile(r"select|exist|or|and|relate|verify rel|filter(?! .position).*")


def tag_record(record: dict[str, Any], vocabulary: Vocabulary) -> Tagged | None:
    """None where the labels leave a word unexplained."""
    words = split(record.get("text") or record.get("question", ""))
    if words[-1:] == ["picture"] and "graph" in record:
        # The graphs take the photo itself for a thing.
        return None
    if "graph" in record:
        return _line_up(words, record["graph"], vocabulary)
    if "program" in record and all(_EXISTENCE.fullmatch(step["operation"]) for step in record["program"]):
        return _line_up(words, list(_program_graph(record["program"])), vocabulary)
    if "fact" in record and (parts := _TRAIT.fullmatch(" ".join(words))):
        kinds = (Tag.SKIP if parts[2] else Tag.THING, Tag.THING, Tag.SKIP, Tag.TRAIT)
        tags = (tag for tag, part in zip(kinds, parts.groups(), strict=True) for _ in part.split())
        return Tagged(tuple(words), tuple(tags))
    return None


def _program_graph(program: list[dict[str, str]]) -> Iterator[list[str]]:
    for step in program:
        name, *relation = re.sub(r" \(.*|not\(|\)", "", step["argument"]).strip().split(",")
        if step["operation"].startswith("filter"):
            yield ["", "is", name]
        elif step["operation"] in ("select", "relate", "verify rel"):
            yield [name, relation[0], ""] if relation else [name]


def _line_up(words: list[str], graph: Graph, vocabulary: Vocabulary) -> Tagged | None:
    attributes = {word for triple in graph if list(triple[1:2]) == ["is"] for word in split(triple[2])}
    links = [triple for triple in graph if len(triple) == 3 and triple[1] != "is"]
    names = {stems(name) for name in (*(triple[0] for triple in graph), *(link[2] for link in links))} - {""}
    tags: list[Tag | None] = [None] * len(words)
    for length in range(LONGEST_PHRASE, 0, -1):
        for start in range(len(words) - length + 1):
            span = words[start : start + length]
            said = " ".join(span)
            if "," in span or "'s" in span or any(tags[start : start + length]):
                continue
            if stems(said) in names or (length > 1 and vocabulary.find(said)):
                tags[start : start + length] = [Tag.THING, *[Tag.MORE] * (length - 1)]
    for at in reversed(range(len(words))):
        word, following = words[at], [tag for tag in tags[at + 1 : at + 3] if tag or words[at + 1] != "and"][:1]
        if tags[at] or word in JOINTS or word in grammar()["fillers"]:
            continue
        if word.isdecimal() or word in grammar()["numbers"]:
            tags[at] = Tag.COUNT
        elif word in attributes and following == [Tag.THING] and _is_noun(word, vocabulary):
            tags[at : at + 2] = [Tag.THING, Tag.MORE]
        elif word in attributes and words[at + 1 : at + 2] != ["of"]:
            tags[at] = Tag.BEFORE if following in ([Tag.THING], [Tag.BEFORE]) else Tag.AFTER
    predicates = {stem for link in links for stem in stems(link[1]).split()}
    for gap in re.finditer("_+", "".join("x" if tag else "_" for tag in tags)):
        between = gap.start() > 0 and gap.end() < len(words)
        if (filled := _gap_tags(words[gap.start() : gap.end()], predicates if between else set())) is None:
            return None
        tags[gap.start() : gap.end()] = filled
    return Tagged(tuple(words), tuple(tag or Tag.SKIP for tag in tags)) if Tag.THING in tags else None


def _is_noun(word: str, vocabulary: Vocabulary) -> bool:
    return bool(vocabulary.find(word)) and word not in attribute_spellings()


def _gap_tags(words: list[str], predicates: set[str]) -> list[Tag] | None:
    """The tags of the words between two things."""
    small = {*grammar()["fillers"], *JOINTS} - {*grammar()["prepositions"], "has", "have"} | {"of", "with"}
    if " ".join(words[-3:]) in ("in the photo", "in the picture", "in the image", "in this photo", "in this image"):
        return None if (head := _gap_tags(words[:-3], set())) is None else head + [Tag.SKIP] * 3
    tags = [JOINTS.get(word, Tag.SKIP) for word in words]
    if not (content := [at for at, word in enumerate(words) if word not in small]):
        return tags if predicates or Tag.WITH not in tags else None
    start, end = content[0], content[-1] + 1
    end += words[end : end + 1] in (["of"], ["with"])
    verb = words[start]
    if not predicates or any(
        words[at] not in grammar()["prepositions"] and stems(words[at]) not in predicates for at in content
    ):
        return None
    passive = words[end - 1] == "by" != verb and "by" not in predicates and not verb.endswith(("ing", "s"))
    tags[start:end] = [Tag.PASSIVE if passive or (verb == "covered" and end > start + 1) else Tag.LINK] * (end - start)
    return tags
