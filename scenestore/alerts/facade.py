"""``SceneStore.alerts``: standing queries, and the events that they raise."""

import time
from collections.abc import Callable, Iterator
from datetime import datetime, timedelta
from functools import partial

from scenestore.alerts import queries
from scenestore.alerts.checking import Checker, drop_arrivals
from scenestore.alerts.following import POLL_SECONDS, Follower
from scenestore.alerts.shapes import ALERTS, Alert, Event, read_events, stored_alerts, timestamp
from scenestore.alerts.webhook import Webhook
from scenestore.errors import InputError, NotFoundError, QueryError
from scenestore.reasoning.search import Searcher
from scenestore.scene import LIKELY, LONGEST_NAME
from scenestore.settings import Settings
from scenestore.store import reading
from scenestore.store.connection import Graph, Run
from scenestore.store.corrections import new_id
from scenestore.store.rows import Row
from scenestore.store.schema import STORE

MOST_ALERTS = 200
LONGEST_LASTING_SECONDS = 86_400
EVENTS_A_DROP = 2000
# An event's time comes from the clock of the machine that raised it.
CLOCKS_DIFFER = timedelta(minutes=1)


class Alerts:
    """Threads may share one."""

    def __init__(
        self, graph: Graph, settings: Settings, searcher: Callable[[], Searcher], check_text: Callable[[str], str]
    ) -> None:
        self._graph, self._settings, self._searcher, self._check_text = graph, settings, searcher, check_text
        self._checker = Checker(graph, settings, searcher)
        self._webhook = Webhook(graph, settings.webhook.get_secret_value()) if settings.webhook else None
        self.following = Follower(self._checker, self._webhook)

    def add(
        self,
        query: str,
        name: str | None = None,
        *,
        cypher: bool = False,
        min_score: float = LIKELY,
        lasting: float = 0,
        old: bool = False,
    ) -> Alert:
        """Check a search text, or Cypher, against each photo that is stored from now on.

        With ``old``, the next check takes the stored photos too. With ``lasting``, it fires only on video that matches
        for so many seconds. Adding the same query with the same score and seconds again gives the same alert.
        """
        if not (0 <= min_score <= 1 and 0 <= lasting <= LONGEST_LASTING_SECONDS):
            raise InputError(
                f"The score must be 0 to 1 and the seconds 0 to {LONGEST_LASTING_SECONDS:,}, "
                f"but got {min_score} and {lasting}."
            )
        query, name = (text.encode(errors="replace").decode().strip() for text in (query, name or ""))
        if len(name) > LONGEST_NAME:
            raise InputError(f"The name has {len(name):,} characters, past the limit of {LONGEST_NAME}. Shorten it.")
        is_cypher = cypher or bool(queries.CYPHER.search(query))
        asked = {"query": query, "cypher": is_cypher, "min_score": float(min_score), "lasting": float(lasting)}
        id = new_id(*map(str, asked.values()))
        how = self._try_cypher(asked) if is_cypher else queries.try_text(self._searcher(), self._check_text(query))
        fields = asked | {"reading": how, "error": None} | ({"name": name} if name else {})

        def write(run: Run) -> list[Row]:
            first = {"change": run(STORE["lock"])[0]["changes"], "made_at": timestamp(), "name": query}
            if len({alert["id"] for alert in stored_alerts(run)} - {id}) >= MOST_ALERTS:
                raise InputError(f"A store has at most {MOST_ALERTS} alerts. Remove one first.")
            run(ALERTS["add"], id=id, first=first, fields=fields | ({"backlog": ""} if old else {}))
            return [alert for alert in stored_alerts(run) if alert["id"] == id]

        return self._told(self._graph.write_in_turn(write))[0]

    def all(self) -> list[Alert]:
        """Oldest first."""
        return self._told(stored_alerts(self._graph.read))

    def remove(self, alert: str) -> None:
        """Remove an alert with its events, given its id or its name."""
        id = self._find(alert)

        def drop(run: Run) -> bool:
            """The alert goes with the last of its events, so a removal that is cut off can be run again."""
            run(STORE["lock"])
            if run(ALERTS["drop_events"], id=id, limit=EVENTS_A_DROP)[0]["dropped"] == EVENTS_A_DROP:
                return False
            run(ALERTS["drop"], id=id)
            drop_arrivals(run)
            return True

        while not self._graph.write_in_turn(drop):
            pass

    def check(self) -> int:
        """Do what is left undone, such as by a process that was killed, and count the new events.

        Then the webhook is sent those that are due, until one fails.
        """
        raised = self._checker.check(self._checker.last_arrival())
        if self._webhook:
            self._webhook.deliver()
        return raised

    def events(self, alert: str | None = None, offset: int = 0, limit: int | None = None) -> list[Event]:
        """The events of all alerts or of one, newest first."""
        if offset < 0 or (limit is not None and limit < 1):
            raise InputError(f"The offset must be 0 or more and the limit 1 or more, but got {offset} and {limit}.")
        return self._events(self._find(alert) if alert else "", "", offset, limit)

    def follow(self, alert: str | None = None, limit: int | None = None) -> Iterator[Event]:
        """The latest events, oldest first, and then each new one as it is raised. It never ends."""
        since = partial(self._events, self._find(alert) if alert else "")
        with self.following(standby=True):
            looked = datetime.fromisoformat(timestamp())
            known = since("")
            yield from reversed(known[:limit])
            while True:
                time.sleep(POLL_SECONDS)
                start, looked = looked - CLOCKS_DIFFER, datetime.fromisoformat(timestamp())
                ids, known = {event.id for event in known}, since(start.isoformat(timespec="milliseconds"))
                yield from (event for event in reversed(known) if event.id not in ids)

    def webhook_failure(self) -> str | None:
        """Why the webhook has not taken the events that wait for it."""
        return next((row["failure"] for row in self._graph.read(ALERTS["failure"])), None)

    def _events(self, alert: str, since: str, offset: int = 0, limit: int | None = None) -> list[Event]:
        # The local engine sets memory aside for as many rows as it is asked for.
        if (most := self._graph.read(ALERTS["count"])[0]["total"] - offset) <= 0:
            return []
        limit = min(limit or most, most)
        rows = self._graph.read(ALERTS["latest"], alert=alert, since=since, offset=offset, limit=limit)
        return read_events(self._graph, [row["fields"] for row in rows])

    def _try_cypher(self, alert: Row) -> str:
        if len(alert["query"]) > (most := self._settings.max_query_characters):
            raise QueryError(f"The query has {len(alert['query']):,} characters, past the limit of {most:,}.")
        some = next(reading.all_ids(self._graph), [])
        self._checker.find(alert, queries.Batch(self._graph, self._searcher(), some))
        if queries.IMAGES.search(alert["query"]):
            return "Cypher on each batch"
        return "Cypher on the whole store at each batch; to read the batch alone, start from $images"

    def _find(self, given: str) -> str:
        alerts = stored_alerts(self._graph.read)
        for field in ("id", "name", "query"):
            if len(ids := [alert["id"] for alert in alerts if alert[field] == given.strip()]) > 1:
                raise InputError(f"Several alerts are called {given}. Give one of their ids: {', '.join(ids)}.")
            if ids:
                return ids[0]
        raise NotFoundError(f"The store has no alert {given}. To list them, run: scenestore alert list")

    def _told(self, alerts: list[Row]) -> list[Alert]:
        counts = {row["id"]: row for row in self._graph.read(ALERTS["counts"])} if alerts else {}
        return [
            Alert(**alert | counts.get(alert["id"], {}), checking_old=alert["backlog"] is not None) for alert in alerts
        ]
