"""The user's changes to scenes, and verdicts on search results. None needs a photo or a model."""

import secrets
from collections.abc import Callable, Sequence
from typing import Any

from pydantic import TypeAdapter, ValidationError

from scenestore.errors import InputError, NotFoundError
from scenestore.reasoning.language import Language
from scenestore.scene import LONGEST_NAME, Box
from scenestore.settings import Settings
from scenestore.store import corrections, files
from scenestore.store.anchors import OWN_NUMBERS, Anchor, Mark, anchor, marks
from scenestore.store.connection import Graph
from scenestore.store.corrected import Edit
from scenestore.store.correcting import Desk, correct
from scenestore.store.corrections import CORRECTIONS
from scenestore.store.writing import CONTEXT
from scenestore.vocabulary import concept_id, plain, split_words

_BOX: TypeAdapter[Box] = TypeAdapter(Box)


class Corrections:
    """``image`` is a photo's id, and objects go by ``Scene.object_id``. Each change returns its id, for ``undo``.

    An object's id outlasts other corrections, but not a scene that is made again. To be safe from that too, follow
    it with the box that was shown: ``ID@x1,y1,x2,y2``.
    """

    def __init__(self, graph: Graph, settings: Settings, take_up_changes: Callable[[], Language]) -> None:
        self._graph, self._settings, self._take_up_changes = graph, settings, take_up_changes

    def rename(self, image: str, object_id: str, name: str) -> str:
        def edit(desk: Desk, language: Language) -> tuple[Edit, str]:
            (old, found), new, ontology = _find(desk, object_id), _word(name, language), language.ontology
            allowed = ontology.allowed([new, ""], ontology.predicates)
            barred = [
                [predicate for predicate, fits in zip(ontology.predicates, row, strict=True) if not fits]
                for row in (allowed[0, 1], allowed[1, 0])
            ]
            return Edit(kind="rename", anchors=[found], name=new, barred=barred), f"Renamed {old} to {new}"

        return self._make(image, edit)

    def delete(self, image: str, object_id: str) -> str:
        """Take an object away, with its relations. It may be one that the context network guessed."""

        def edit(desk: Desk, _: Language) -> tuple[Edit, str]:
            for name, *_rest in desk.corrected.given.missed:
                if object_id.removesuffix("@") == f"{image}:{CONTEXT}{concept_id(name)}":
                    return Edit(kind="doubt", name=name), f"Deleted the guess of {name}"
            name, found = _find(desk, object_id)
            return Edit(kind="delete", anchors=[found]), f"Deleted {name}"

        return self._make(image, edit)

    def add(self, image: str, name: str, box: Sequence[float]) -> str:
        """``box`` is x1, y1, x2, y2 in 0..1 of the upright photo."""

        def edit(desk: Desk, language: Language) -> tuple[Edit, str]:
            if len(desk.scene.objects) >= (most := self._settings.max_objects):
                raise InputError(f"The scene has its limit of {most} objects. Delete one, or raise the limit.")
            mark = Mark(_word(name, language), _box(box), secrets.choice(OWN_NUMBERS))
            added = anchor(mark, desk.corrected.given.objects)
            return Edit(kind="add", anchors=[added], name=mark.name), f"Added {mark.name}"

        return self._make(image, edit)

    def relate(self, image: str, subject_id: str, predicate: str, object_id: str) -> str:
        return self._change_relation(image, subject_id, object_id, None, predicate)

    def rename_relation(self, image: str, subject_id: str, predicate: str, object_id: str, new_predicate: str) -> str:
        return self._change_relation(image, subject_id, object_id, predicate, new_predicate)

    def unrelate(self, image: str, subject_id: str, predicate: str, object_id: str) -> str:
        return self._change_relation(image, subject_id, object_id, predicate, None)

    def judge(self, image: str, search_text: str, right: bool) -> str:
        """Confirm or dismiss a photo as a result of a search, in place of any earlier verdict on the two."""
        search, id = _text(search_text, "search", self._settings.max_question_characters), _new_id()

        def save(desk: Desk) -> None:
            desk.drop([row["id"] for row in desk.rows if row.get("search") == search])
            kind, done = ("confirm", "Confirmed") if right else ("dismiss", "Dismissed")
            desk.save(id, kind=kind, text=f"{done} as a result for: {search}", search=search, right=bool(right))

        correct(self._graph, image, save)
        return id

    def verdicts(self, search_text: str) -> dict[str, bool]:
        """For each photo that was judged as a result of this search, whether it was right."""
        return corrections.verdicts(self._graph, search_text)

    def of(self, image: str) -> list[dict[str, Any]]:
        """A photo's corrections and verdicts, oldest first."""
        if not files.copies(self._graph, [image]):
            raise NotFoundError(f"The store has no photo with the id {image}.")
        return list(map(_shown, corrections.stored(self._graph.read, [image])[image]))

    def latest(self, offset: int = 0, limit: int = 50) -> list[dict[str, Any]]:
        """A page of all photos' corrections and verdicts, newest first, each with its photo's ``path``."""
        rows = [row["fields"] for row in self._graph.read(CORRECTIONS["latest"], offset=offset, limit=limit)]
        paths = files.paths(self._graph, list({row["image"] for row in rows}))
        return [_shown(row) | {"path": paths.get(row["image"], "")} for row in rows]

    def undo(self, correction_id: str) -> None:
        """Take back a correction or a verdict. An added object takes its later corrections with it."""
        if not (found := self._graph.read(CORRECTIONS["one"], id=correction_id)):
            raise NotFoundError(f"There is no correction {correction_id}. It may have been undone already.")

        def drop(desk: Desk) -> None:
            edits = {row["id"]: edit for row in desk.rows for edit in corrections.edits([row])}
            added = edit.anchors[0] if (edit := edits.get(correction_id)) and edit.kind == "add" else None
            desk.drop([correction_id, *(id for id, other in edits.items() if added in other.anchors)])

        correct(self._graph, found[0]["image"], drop, self._take_up_changes().enricher)

    def _change_relation(self, image: str, subject_id: str, object_id: str, old: str | None, new: str | None) -> str:
        def edit(desk: Desk, language: Language) -> tuple[Edit, str]:
            names, anchors = zip(_find(desk, subject_id), _find(desk, object_id), strict=True)
            if new is not None and anchors[0] == anchors[1]:
                raise InputError(f"A relation joins two objects, but both ends are {subject_id}. Choose another.")
            before, after = (None if text is None else _predicate(text, language) for text in (old, new))
            ends = tuple(desk.scene.index_of(id.partition("@")[0]) for id in (subject_id, object_id))
            stated = [one.predicate for one in desk.scene.relations if (one.subject, one.object) == ends]
            # What was stored under another ontology may be spelled otherwise than this one would.
            before = old if old in stated else before
            said = f"{names[0]} {before or after} {names[1]}"
            if before and before not in stated:
                raise NotFoundError(f"The scene does not state '{said}'. If it is inferred, correct its premises.")
            kind, text = (
                ("rename relation", f"Changed {said} to {after}")
                if before and after
                else ("unrelate", f"Deleted {said}")
                if before
                else ("relate", f"Added {said}")
            )
            return Edit(kind=kind, anchors=anchors, old_predicate=before, predicate=after), text

        return self._make(image, edit)

    def _make(self, image: str, make: Callable[[Desk, Language], tuple[Edit, str]]) -> str:
        language, id = self._take_up_changes(), _new_id()

        def save(desk: Desk) -> None:
            if all(row["id"] != id for row in desk.rows):
                edit, text = make(desk, language)
                desk.save(id, kind=edit.kind, text=text, edit=edit.model_dump_json(exclude_defaults=True))

        correct(self._graph, image, save, language.enricher)
        return id


def _shown(row: dict[str, Any]) -> dict[str, Any]:
    return {name: row[name] for name in ("id", "image", "kind", "text", "made_at", "search", "right") if name in row}


def _new_id() -> str:
    return corrections.new_id(secrets.token_hex())


def _find(desk: Desk, object_id: str) -> tuple[str, Anchor]:
    """An object's present name, and its anchor."""
    object_id, _, seen_at = object_id.partition("@")
    if (index := desk.scene.index_of(object_id)) is None:
        if "/" in object_id:
            raise InputError(f"The object {object_id} is inferred. Correct its premises, or add it with a box.")
        raise NotFoundError(f"The photo has no object {object_id}. It may have been deleted: look at the scene again.")
    if seen_at and _edges(seen_at) != desk.scene.objects[index].box:
        raise NotFoundError(f"The scene was made again, and {object_id} is another object. Look at the scene again.")
    number, given = int(object_id.partition(":")[2]), desk.corrected.given.objects
    return desk.scene.objects[index].name, desk.corrected.anchor_of(number) or anchor(marks(given)[number], given)


def _edges(text: str) -> tuple[float, ...]:
    try:
        return tuple(map(float, text.split(",")))
    except ValueError as error:
        raise InputError(f"After an object's id and @ comes its box, as x1,y1,x2,y2, but got {text[:80]!r}.") from error


def _text(given: str, what: str, longest: int = LONGEST_NAME) -> str:
    text = plain(given.encode(errors="replace").decode())
    if not split_words(text) or len(text) > longest:
        raise InputError(f"A {what} needs a word and at most {longest:,} characters, but got {text[:40]!r}.")
    return text


def _word(name: str, language: Language) -> str:
    text = _text(name, "name")
    return language.vocabulary.find(text) or text


def _predicate(predicate: str, language: Language) -> str:
    text = _text(predicate, "predicate")
    return language.ontology.spelling(text) or text


def _box(box: Sequence[float]) -> Box:
    wrong = InputError(f"A box is x1, y1, x2, y2 in 0..1, with x1 < x2 and y1 < y2, but got {box}.")
    try:
        x1, y1, x2, y2 = _BOX.validate_python(box)
    except ValidationError as error:
        raise wrong from error
    if x1 == x2 or y1 == y2:
        raise wrong
    return x1, y1, x2, y2
