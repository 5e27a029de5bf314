"""Takes each alert through the photos that it has yet to see.

The transaction that stores new photos lists them in an ``Arrival``, numbered by the change counter. An alert's
``change`` is the last that it has seen, and moves in the transaction that stores its events. So a kill loses nothing,
and of two processes that check one batch, one stores its events.
"""

import logging
import threading
import time
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable
from functools import cache, partial
from typing import NamedTuple

from scenestore.alerts import queries
from scenestore.alerts.raising import raise_events, sightings
from scenestore.alerts.shapes import ALERTS, stored_alerts
from scenestore.errors import SceneStoreError, StoreError
from scenestore.ingest.streams import batches
from scenestore.reasoning.looks import SHORTLIST
from scenestore.reasoning.search import Searcher
from scenestore.settings import Settings
from scenestore.store.connection import Graph, Run
from scenestore.store.rows import Row
from scenestore.store.schema import STORE

# With more, a search would leave some photos' regions unopened.
PHOTOS_A_STEP = SHORTLIST
ARRIVALS_A_STEP = 8
# A broken alert may cost its whole time limit at each try.
RETRY_SECONDS = 60

log = logging.getLogger(__name__)


class Position(NamedTuple):
    """``backlog`` is the last of the old photos that was checked, or None when none is left. They go first."""

    change: int
    backlog: str | None

    @classmethod
    def of(cls, alert: Row) -> "Position":
        return cls(alert["change"], alert["backlog"])


class Checker:
    """Threads may share one."""

    def __init__(self, graph: Graph, settings: Settings, searcher: Callable[[], Searcher]) -> None:
        self._graph, self._settings, self._searcher = graph, settings, searcher
        self._lock = threading.Lock()
        self._failed_at: dict[str, float] = {}

    def last_arrival(self) -> int:
        return self._graph.read(ALERTS["last_arrival"])[0]["change"]

    def check(self, until: int, go_on: Callable[[], bool] = lambda: True) -> int:
        """Bring the alerts up to the arrival ``until``, in turns, and count the new events."""
        raised, old_photos = 0, cache(self._old_photos)
        while go_on():
            with self._lock:
                behind = defaultdict(list)
                for alert in stored_alerts(self._graph.read):
                    if (alert["change"] < until or alert["backlog"] is not None) and not self._is_resting(alert):
                        behind[Position.of(alert)].append(alert)
                if not behind:
                    break
                for position, alerts in behind.items():
                    if position.backlog is None:
                        ids, onward = self._graph.write_in_turn(partial(_next_new, position, until))
                    else:
                        ids, onward = _next_old(position, old_photos())
                    raised += self._step(alerts, ids, onward)
        return raised

    def find(self, alert: Row, batch: queries.Batch) -> dict[str, queries.Hit]:
        if alert["cypher"]:
            seconds = self._settings.max_query_seconds
            return queries.by_cypher(self._graph, alert["query"], alert["min_score"], batch, seconds)
        return queries.by_text(self._searcher(), alert["query"], alert["min_score"], batch)

    def _is_resting(self, alert: Row) -> bool:
        failed_at = self._failed_at.get(alert["id"])
        return bool(alert["error"] and failed_at and time.monotonic() - failed_at < RETRY_SECONDS)

    def _old_photos(self) -> list[tuple[str, str]]:
        """Each photo's place in an order that takes a clip's frames by time, and its id."""
        rows = self._graph.read(ALERTS["all_photos"])
        return sorted((f"{row['clip'] or row['id']} {row['second'] or 0:015.3f}", row["id"]) for row in rows)

    def _step(self, alerts: list[Row], ids: list[str], onward: Position) -> int:
        seen: dict[str, list[Row]] = {alert["id"]: [] for alert in alerts}
        errors: dict[str, str] = {}
        for some in batches(ids, PHOTOS_A_STEP):
            batch = queries.Batch(self._graph, self._searcher(), some)
            for alert in (alert for alert in alerts if alert["id"] not in errors):
                try:
                    seen[alert["id"]] += sightings(self.find(alert, batch), batch)
                except StoreError:
                    raise
                # Whatever is wrong with one alert, the others and the ingest go on.
                except Exception as error:
                    errors[alert["id"]] = str(error) if isinstance(error, SceneStoreError) else repr(error)
                    if alert["id"] not in self._failed_at or errors[alert["id"]] != alert["error"]:
                        log.warning(f"The alert {alert['id']} has stopped: {errors[alert['id']]}")
                    self._failed_at[alert["id"]] = time.monotonic()

        def commit(run: Run) -> int:
            run(STORE["lock"])
            positions = {alert["id"]: Position.of(alert) for alert in stored_alerts(run)}
            # The others were removed meanwhile, or another process was first.
            unmoved = [alert for alert in alerts if positions.get(alert["id"]) == Position.of(alert)]
            done = [alert for alert in unmoved if alert["id"] not in errors]
            rows = [{"id": alert["id"], "error": errors[alert["id"]]} for alert in unmoved if alert["id"] in errors]
            run(ALERTS["set"], rows=rows + [{"id": alert["id"], "error": None, **onward._asdict()} for alert in done])
            drop_arrivals(run)
            return raise_events(run, [(alert, seen[alert["id"]]) for alert in done], bool(self._settings.webhook))

        return self._graph.write_in_turn(commit)


def drop_arrivals(run: Run) -> None:
    """Those that every alert has seen."""
    changes = [alert["change"] for alert in stored_alerts(run)]
    run(ALERTS["drop_arrivals"], until=min(changes) if changes else run(STORE["read"])[0]["changes"])


def _next_new(position: Position, until: int, run: Run) -> tuple[list[str], Position]:
    """Under the lock, since a batch that is being committed can be seen in part."""
    run(STORE["lock"])
    arrivals = run(ALERTS["arrivals"], after=position.change, until=until, limit=ARRIVALS_A_STEP)
    ids = list(dict.fromkeys(id for arrival in arrivals for id in arrival["images"]))
    return ids, Position(arrivals[-1]["change"] if arrivals else until, None)


def _next_old(position: Position, photos: list[tuple[str, str]]) -> tuple[list[str], Position]:
    start = bisect_right(photos, position.backlog or "", key=lambda photo: photo[0])
    page = photos[start : start + PHOTOS_A_STEP]
    is_last = start + len(page) == len(photos)
    return [id for _, id in page], position._replace(backlog=None if is_last else page[-1][0])
