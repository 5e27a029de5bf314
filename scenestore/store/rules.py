"""Rule files: reading them, checking a user's before it runs, and running one."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from itertools import starmap
from pathlib import Path
from typing import Any, NamedTuple

from neo4j.exceptions import ClientError, DatabaseError

from scenestore.cypher import FOLDER
from scenestore.errors import InputError, QueryError, RuleError
from scenestore.store.connection import Graph, Run
from scenestore.store.engines import reason
from scenestore.store.readonly import TOKEN
from scenestore.store.rows import Row
from scenestore.vocabulary import plain, read_text

SHIPPED = FOLDER / "rules"
COLUMNS = ("subject", "relation", "object", "score", "premises")
# The relation by which a rule adds an object to a photo.
SHOWS = "shows"
MOST_ROWS_A_SCENE = 20_000
TRIAL_SECONDS = 10
# How the engines point at a place in a query, and how they and ``readonly`` name a word of it.
POSITION = re.compile(r" (?:at |\()line (\d+)(?::|, column )\d+\)?")
NAMED = re.compile(r"so ([A-Z]+) is refused|parameter\(s\): (\w+)|(?<!\w)[`'$](\w+)")


class Conclusion(NamedTuple):
    """An edge that follows. Its ends are ids: of an Image or an Object, and of an Object or a Concept."""

    image: str
    subject: str
    relation: str
    object: str
    score: float
    rule: str
    because: list[str]
    between_objects: bool = False

    @property
    def adds_object(self) -> bool:
        return self.relation == SHOWS and self.subject == self.image


@dataclass(frozen=True)
class Rule:
    path: Path
    text: str

    @cached_property
    def name(self) -> str:
        return re.sub(r"^\d+-", "", self.path.stem)

    @property
    def is_shipped(self) -> bool:
        return self.path.parent == SHIPPED

    @property
    def is_empty(self) -> bool:
        return not self._tokens

    @property
    def keeps(self) -> int | None:
        """How many of its best conclusions a subject keeps."""
        found = self._note("keeps")
        return int(found) if found and found.isdecimal() else None

    def reads(self, parameters: Mapping[str, Any]) -> set[str] | None:
        """The relations whose new edges can give it new rows; None for any. ``$name`` stands for a parameter's."""
        if not (found := self._note("reads")):
            return None
        items = [item.strip() for item in found.split(",")]
        return {name for item in items for name in (parameters.get(item[1:], ()) if item[:1] == "$" else [plain(item)])}

    def __call__(self, run: Run, images: list[str], parameters: Mapping[str, Any]) -> list[Conclusion]:
        used = {name: value for name, value in parameters.items() if f"${name}" in self.text}
        try:
            return self._conclusions(run(self._query(images), images=images, **used), images)
        except (ClientError, DatabaseError) as error:
            if self.is_shipped or error.is_retryable():
                raise
            raise self._error(reason(error)) from error

    def check(self, graph: Graph, images: list[str], parameters: Mapping[str, Any]) -> None:
        """Try the rule on stored scenes, where it can only read."""
        returned = {token[0] for token in self._tokens if token.start() > self._last_return()}
        try:
            # The text runs by itself first, so that the engine's complaints are about it alone.
            with graph.query(self._body, {**parameters, "images": []}, seconds=TRIAL_SECONDS) as rows:
                next(rows, None)
            if missing := [column for column in COLUMNS if column not in returned]:
                raise QueryError(f"it returns no {missing[0]}, but a rule returns {', '.join(COLUMNS)}")
            if "$images" not in self.text:
                raise QueryError("it must keep to the new photos, so start it with UNWIND $images AS id")
            with graph.query(self._query(images), {**parameters, "images": images}, seconds=TRIAL_SECONDS) as rows:
                self._conclusions(list(rows), images)
        except QueryError as error:
            raise self._error(str(error)) from error

    @cached_property
    def _body(self) -> str:
        """From the first word to the last: the local engine counts no lines before, and takes no semicolon after."""
        tokens = self._tokens
        return self.text[tokens[0].start() : tokens[-1].start() if tokens[-1][0] == ";" else tokens[-1].end()]

    def _query(self, images: list[str]) -> str:
        # Ids are much quicker to send than nodes, and one list than many records. A user's rows may be countless.
        row = "[subject.id, relation, object.id, score, premises, labels(subject)[0], labels(object)[0]]"
        limit = MOST_ROWS_A_SCENE * len(images) + 1
        returned = f"collect({row}) AS rows" if self.is_shipped else f"[{row}] AS rows LIMIT {limit}"
        return f"CALL {{ {self._body}\n}} RETURN {returned}"

    def _conclusions(self, records: list[Row], images: list[str]) -> list[Conclusion]:
        rows = [row for record in records for row in record["rows"]]
        if not self.is_shipped:
            if len(rows) > MOST_ROWS_A_SCENE * len(images):
                raise self._error(f"it returns over {MOST_ROWS_A_SCENE:,} rows a scene, so narrow it")
            if problem := next(filter(None, starmap(_problem, rows)), None):
                raise self._error(problem)
        name, wanted, spelled = self.name, set(images), {text: plain(text) for text in {row[1] for row in rows}}
        return [
            Conclusion(image, subject, spelled[text], object, round(float(score), 3), name, premises, end == "Object")
            for subject, text, object, score, premises, _, end in rows
            if (image := subject.partition(":")[0]) in wanted and subject != object
        ]

    def _note(self, name: str) -> str | None:
        found = re.search(rf"^// *{name}: *(.+?) *$", self.text, re.MULTILINE | re.IGNORECASE)
        return found[1] if found else None

    @cached_property
    def _tokens(self) -> list[re.Match[str]]:
        return [token for token in TOKEN.finditer(self.text) if not token["comment"]]

    def _last_return(self) -> int:
        return max((token.start() for token in self._tokens if token[0].upper() == "RETURN"), default=len(self.text))

    def _error(self, problem: str) -> RuleError:
        """The line is the one that the engine names, else where a word that it names stands, else the RETURN."""
        if position := POSITION.search(problem):
            line = self.text.count("\n", 0, self._tokens[0].start()) + int(position[1])
            problem = POSITION.sub("", problem)
        else:
            named = {"".join(found).upper() for found in NAMED.findall(problem)[:1]}
            places = (token.start() for token in self._tokens if token[0].upper() in named)
            line = self.text.rstrip().count("\n", 0, next(places, self._last_return())) + 1
        cause = problem.splitlines()[0].rstrip(".")
        return RuleError(f"The rule {self.path}, line {line}: {cause}. Mend or remove it.")


def _problem(subject: Any, relation: Any, object: Any, score: Any, premises: Any, *ends: Any) -> str | None:
    if ends not in (("Image", "Concept"), ("Object", "Concept"), ("Object", "Object")):
        return "the subject must be an Image or an Object, and the object a Concept or, for an Object, another Object"
    if ends == ("Object", "Object") and subject.partition(":")[0] != object.partition(":")[0]:
        return "it relates objects of different photos"
    if not isinstance(relation, str) or not 0 < len(plain(relation)) <= 200:
        return f"the relation must be a short text, but got {relation!r:.60}"
    if not isinstance(score, int | float) or not 0 <= score <= 1:
        return f"the score must be a number from 0 to 1, but got {score!r:.60}"
    if not isinstance(premises, list) or not all(isinstance(key, str) for key in premises):
        return f"the premises must be a list of the keys of edges, but got {premises!r:.60}"
    return None


def rule_files(folder: Path) -> list[Path]:
    """Editors' hidden copies are no rules."""
    paths = folder.iterdir() if folder.is_dir() else ()
    return sorted(path for path in paths if path.suffix.lower() == ".cypher" and not path.name.startswith("."))


def read_rules(folder: Path, must_exist: bool = False) -> list[Rule]:
    """The shipped rules, then those in ``folder``. One with a shipped rule's name replaces it; an empty one is off."""
    if must_exist and not folder.is_dir():
        raise InputError(f"The rules folder {folder} does not exist. Make it, or unset SCENESTORE_RULES.")
    rules: dict[str, Rule] = {}
    for path in (*rule_files(SHIPPED), *rule_files(folder)):
        rule = Rule(path, read_text(path))
        if (other := rules.get(rule.name)) and not other.is_shipped:
            raise RuleError(f"{other.path} and {path} are both the rule {rule.name}. Rename one.")
        rules[rule.name] = rule
    return [rule for rule in rules.values() if not rule.is_empty]
