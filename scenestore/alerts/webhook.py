"""Posts events to the webhook, at least once each. What is owed, and when to try again, is kept in the store."""

import logging
import time
from datetime import datetime
from http import HTTPStatus

from scenestore.alerts.shapes import ALERTS, Event, read_events
from scenestore.store.connection import Graph, Run
from scenestore.store.rows import Row
from scenestore.store.schema import STORE

ANSWER_SECONDS = 5
EVENTS_A_CLAIM = 32
# A sender starts no post after ANSWER_SECONDS, and its last may take as long to connect and again to answer.
CLAIM_SECONDS = 3 * ANSWER_SECONDS
FIRST_PAUSE_SECONDS, LONGEST_PAUSE_SECONDS = 1, 600
# A worker without the setting leaves its events to a server that has it, but a new webhook is not sent all history.
UNOWED_SECONDS = 86_400

log = logging.getLogger(__name__)


def pause(failures: int) -> float:
    return min(FIRST_PAUSE_SECONDS * 2 ** min(failures - 1, 20), LONGEST_PAUSE_SECONDS)


class Webhook:
    """The address often is the secret, so neither it nor a library's message about it is ever shown or stored."""

    def __init__(self, graph: Graph, url: str) -> None:
        self._graph, self._url = graph, url
        self._failure: str | None = None

    def deliver(self) -> bool:
        """Post the events that are due, oldest first. False if it stopped at one that failed."""
        while self._graph.read(ALERTS["due"], now=time.time(), limit=1):
            if not self._send(self._graph.write_in_turn(_claim)):
                return False
        return True

    def _send(self, claimed: list[Row]) -> bool:
        # Those that are not reached are given back as they were, and so go before the one that failed.
        outcomes = {row["id"]: {"id": row["id"], "due": row["due"]} for row in claimed}
        tries = {row["id"]: row["tries"] + 1 for row in claimed}
        events = read_events(self._graph, claimed)
        for id in outcomes.keys() - {event.id for event in events}:
            outcomes[id]["delivery"] = "unsent"
        started, failure = time.monotonic(), None
        for event in events:
            failure = self._post(event)
            outcomes[event.id] |= {"tries": tries[event.id], "failure": failure, "owed": True}
            outcomes[event.id] |= (
                {"due": time.time() + pause(tries[event.id])} if failure else {"delivery": "delivered"}
            )
            if failure or time.monotonic() - started > ANSWER_SECONDS:
                break
        self._graph.write_in_turn(lambda run: run(ALERTS["settle"], rows=list(outcomes.values())))
        if failure and failure != self._failure:
            log.warning(f"{failure} Its events are kept, and will be sent again.")
        self._failure = failure
        return not failure

    def _post(self, event: Event) -> str | None:
        """Why it failed, if it did."""
        import requests

        body = {"key": event.id, **event.model_dump(mode="json", exclude={"delivery"})}
        headers = {"Idempotency-Key": event.id, "User-Agent": "scenestore"}
        try:
            # As a stream, the answer's body is never read.
            with requests.post(
                self._url, json=body, headers=headers, timeout=ANSWER_SECONDS, allow_redirects=False, stream=True
            ) as answer:
                status = answer.status_code
        except requests.Timeout:
            return f"The webhook did not answer within {ANSWER_SECONDS} s."
        except requests.exceptions.SSLError:
            return "The webhook's secure connection failed: check its certificate."
        except ValueError:
            return "SCENESTORE_WEBHOOK must look like https://host/path."
        except OSError:
            return "The webhook cannot be reached: check SCENESTORE_WEBHOOK, and that the receiver runs."
        if HTTPStatus.OK <= status < HTTPStatus.MULTIPLE_CHOICES:
            return None
        if status < HTTPStatus.BAD_REQUEST:
            return f"The webhook redirects ({status}), which is not followed: set its final address."
        return f"The webhook answered with status {status}."


def _claim(run: Run) -> list[Row]:
    """Putting them off keeps other senders away, and brings them back if this one is killed."""
    run(STORE["lock"])
    now = time.time()
    due = [row["fields"] for row in run(ALERTS["due"], now=now, limit=EVENTS_A_CLAIM)]
    wanted = [
        row for row in due if row["owed"] or now - datetime.fromisoformat(row["made_at"]).timestamp() < UNOWED_SECONDS
    ]
    changes = ({"due": now + CLAIM_SECONDS} if row in wanted else {"delivery": "unsent"} for row in due)
    run(ALERTS["settle"], rows=[{"id": row["id"], **change} for row, change in zip(due, changes, strict=True)])
    return wanted
