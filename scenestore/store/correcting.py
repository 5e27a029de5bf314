"""Changes one photo's corrections, and its scene with them, in one transaction."""

from collections.abc import Callable
from datetime import UTC, datetime, timedelta
from typing import Any

from scenestore.errors import NotFoundError
from scenestore.store import corrections, reading
from scenestore.store.connection import Graph, Run
from scenestore.store.corrected import Corrected, Uncorrected
from scenestore.store.corrections import CORRECTIONS
from scenestore.store.schema import STORE
from scenestore.store.writing import CONTEXT, Enrich, Missed, Record, drop_scenes, write_scenes

MOMENT = timedelta(microseconds=1)


class Desk:
    """One photo and its corrections, while no one else can write."""

    def __init__(self, graph: Graph, run: Run, image: str) -> None:
        self._run, self.image = run, image
        if not (scene := reading.read_scenes(graph, [image]).get(image)):
            raise NotFoundError(f"The store has no photo with the id {image}.")
        (self._node,) = run(CORRECTIONS["image"], id=image)
        self.scene, self.rows = scene, corrections.stored(run, [image])[image]
        if self._node["kept"]:
            given = Uncorrected.model_validate_json(self._node["kept"])
        else:
            missed = [tuple(row.values()) for row in run(CORRECTIONS["guesses"], id=image, rule=CONTEXT)]
            given = Uncorrected(objects=scene.objects, relations=scene.relations, missed=missed)
        self.corrected = Corrected(given, corrections.edits(self.rows))

    def save(self, id: str, **fields: Any) -> None:
        # Corrections apply in the order of their times, and the clocks of two machines may differ.
        made_at = max([datetime.now(UTC), *(datetime.fromisoformat(row["made_at"]) + MOMENT for row in self.rows)])
        row = {"id": id, "image": self.image, "made_at": made_at.isoformat(timespec="microseconds"), **fields}
        self._run(CORRECTIONS["save"], rows=[row])

    def drop(self, ids: list[str]) -> None:
        self._run(CORRECTIONS["drop"], ids=ids)

    def rewrite(self, enrich: Enrich, change: int) -> None:
        given, node = self.corrected.given, self._node
        parts = {"objects": given.objects, "relations": given.relations, "path": node["path"] or ""}
        record = Record(
            self.scene.model_copy(update=parts),
            [Missed(*guess) for guess in given.missed],
            node["recipe"],
            imported=node["origin"] == "imported",
            given_digest=node["digest"] or "",
        )
        self._run(CORRECTIONS["drop_uncorrected"], id=self.image)
        drop_scenes(self._run, [self.image])
        write_scenes(self._run, corrections.applied(self._run, [record]), change)
        enrich(self._run, [self.image])


def correct(graph: Graph, image: str, work: Callable[[Desk], None], enrich: Enrich | None = None) -> None:
    """Call ``work``, which must be safe to repeat. Without ``enrich`` the scene is left as it is."""

    def write(run: Run) -> None:
        change = run(STORE["lock"])[0]["changes"] + 1
        desk = Desk(graph, run, image)
        work(desk)
        if enrich:
            desk.rewrite(enrich, change)
        run(STORE["count_change"], change=change)

    graph.write_in_turn(write)
