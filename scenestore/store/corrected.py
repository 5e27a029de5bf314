"""A corrected scene is a function of the scene as it was made, and of the user's corrections in their order."""

from collections.abc import Sequence
from typing import Any, Literal

from pydantic import BaseModel

from scenestore.scene import Name, Relation, SceneObject
from scenestore.store.anchors import SAME_BOX, SAME_PLACE, Anchor, Mark, is_faint, marks, match
from scenestore.vocabulary import shipped

Kind = Literal["add", "rename", "delete", "relate", "unrelate", "rename relation", "doubt"]
# A guess of the context network: its name, its score, and the keys of the edges that speak for it.
Guess = tuple[str, float, list[str]]


class Edit(BaseModel, frozen=True):
    """What one correction does. ``doubt`` drops a guess of the context network, which has a name and no box."""

    kind: Kind
    # One object, or a relation's subject and object.
    anchors: tuple[Anchor, ...] = ()
    # The object's new name, or the predicate to take away and the one to give.
    name: Name | None = None
    old_predicate: Name | None = None
    predicate: Name | None = None
    # The predicates that the axioms deny to the new name, as a subject and as an object.
    barred: tuple[tuple[str, ...], tuple[str, ...]] = ((), ())


class Uncorrected(BaseModel, frozen=True):
    """The parts of a scene that corrections change, as the models or an import gave them."""

    objects: tuple[SceneObject, ...]
    relations: tuple[Relation, ...]
    missed: tuple[Guess, ...]


class Corrected:
    """Objects go by their numbers here, which a deletion leaves alone."""

    def __init__(self, given: Uncorrected, edits: Sequence[Edit]) -> None:
        self.given = given
        anchors = list(dict.fromkeys(one for edit in edits for one in edit.anchors))
        found = match(anchors, marks(given.objects))
        self._numbers = {one: one.own_number if one.is_added else found.get(one, one.own_number) for one in anchors}
        # An added object takes the place of the same thing found by the models, and inherits its relations.
        moved = {number: self._numbers[one] for one, number in found.items()}
        self.objects = {moved.get(number, number): thing for number, thing in enumerate(given.objects)}
        self.relations = {
            (moved.get(one.subject, one.subject), one.predicate, moved.get(one.object, one.object)): one
            for one in given.relations
        }
        # The names that the context network must not guess, since the user has had the last word on them.
        self._settled: set[str] = set()
        for edit in edits:
            self._apply(edit)

    def anchor_of(self, number: int) -> Anchor | None:
        """The anchor that earlier corrections use for an object."""
        return next((one for one, known in self._numbers.items() if known == number), None)

    def parts(self) -> dict[str, Any]:
        """The ``objects`` and ``relations`` of the scene."""
        places = {number: place for place, number in enumerate(self.objects)}
        return {
            "objects": tuple(
                thing.model_copy(update={"number": None if places[number] == number else number})
                for number, thing in self.objects.items()
            ),
            "relations": tuple(
                relation._replace(subject=places[subject], object=places[target])
                for (subject, _, target), relation in self.relations.items()
                if subject in places and target in places
            ),
        }

    def still_holds(self, guess: Guess, image: str) -> bool:
        name, _, because = guess
        changed = {
            f"{image}:{number}/shows"
            for number, thing in enumerate(self.given.objects)
            if number not in self.objects or self.objects[number].name != thing.name
        }
        return name not in self._settled and changed.isdisjoint(because)

    def _apply(self, edit: Edit) -> None:
        numbers = [self._numbers[one] for one in edit.anchors]
        if edit.name:
            self._settle(edit.name)
        if edit.name or edit.predicate:
            # The user saw these, even if the models that made this scene do not.
            for number, (mark, _) in zip(numbers, edit.anchors, strict=True):
                self.objects.setdefault(number, SceneObject(name=mark.name, box=mark.box, origin="user"))
        if edit.old_predicate:
            self.relations.pop((numbers[0], edit.old_predicate, numbers[1]), None)
        if edit.predicate:
            self.relations[numbers[0], edit.predicate, numbers[1]] = Relation(0, edit.predicate, 0, 1.0, "user")
        if len(numbers) == 1:
            self._change_object(edit, numbers[0])

    def _change_object(self, edit: Edit, number: int) -> None:
        mark, before = edit.anchors[0].mark, self.objects.get(number)
        self._settle(mark.name, *([before.name] if before else []))
        self._drop_twins(mark, edit.name)
        if edit.kind != "add" and not (before and is_faint(before)):
            self._drop_echoes(before.name if before else mark.name, number, edit.name)
        if not (edit.name and before):
            self.objects.pop(number, None)
            return
        box = mark.box if edit.kind == "add" else before.box
        renamed = {"name": edit.name, "given_name": None, "box": box, "score": 1.0, "origin": "user"}
        self.objects[number] = before.model_copy(update=renamed)
        for key, relation in list(self.relations.items()):
            is_barred = any(end == number and key[1] in some for end, some in zip(key[::2], edit.barred, strict=True))
            if is_barred and relation.origin == "seen":
                del self.relations[key]

    def _drop_twins(self, mark: Mark, new_name: str | None) -> None:
        """The models' second thoughts on the same thing would bring it back, or count it twice."""
        for number, thing in list(self.objects.items()):
            if thing.origin != "seen" or number in self._numbers.values():
                continue
            least = SAME_PLACE if thing.name in (mark.name, new_name) and is_faint(thing) else SAME_BOX
            if (is_faint(thing) or thing.name == new_name) and mark.overlap(thing) >= least:
                del self.objects[number]

    def _drop_echoes(self, name: str, number: int, new_name: str | None) -> None:
        """When the last likely thing of a name goes, a search must not find the photo by the faint ones."""
        others = {other: thing for other, thing in self.objects.items() if thing.name == name and other != number}
        if name != new_name and all(map(is_faint, others.values())):
            for other in others.keys() - self._numbers.values():
                del self.objects[other]

    def _settle(self, *names: str) -> None:
        self._settled.update(word for name in names for word in (name, *shipped().ancestors(name)))
