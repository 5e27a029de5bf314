"""Runs the web app on a production server."""

import ipaddress
import json
import logging
import secrets
import socket
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from urllib.parse import urlencode

import waitress
from waitress.channel import HTTPChannel
from waitress.task import ErrorTask

from scenestore.errors import InputError
from scenestore.library import SceneStore
from scenestore.web.app import Activity, create_app
from scenestore.web.lanes import ADMITTED

# Console queries, questions, exports, alt texts and new alerts each have a lane. These many threads are always left.
FREE_THREADS = 8
THREADS = 5 * ADMITTED + FREE_THREADS
# A browser keeps six open, and waitress's own 100 would stall the seventeenth. Its select() cannot pass 512 on Windows.
MOST_CONNECTIONS = 400


@contextmanager
def serving(store: SceneStore, activity: Activity, host: str, port: int) -> Iterator[str]:
    """Serve from threads, and give the address to open. A token that had to be made is in that address."""
    name = f"[{host}]" if ":" in host else host
    try:
        family = socket.AF_INET6 if ":" in host else socket.AF_INET
        listener = socket.create_server((host, port), family=family)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"Cannot listen on {name}:{port} ({error}). Choose another with --port or --host.") from error
    address, port = listener.getsockname()[:2]
    bound, given = ipaddress.ip_address(address), store.settings.token
    made = None if given or bound.is_loopback else secrets.token_urlsafe(24)
    app = create_app(store, activity, given.get_secret_value() if given else made, name)
    # A page of thumbnails always queues, which waitress would warn of.
    logging.getLogger("waitress.queue").setLevel(logging.ERROR)
    server = waitress.create_server(
        app,
        sockets=[listener],
        threads=THREADS,
        connection_limit=MOST_CONNECTIONS,
        max_request_body_size=store.settings.max_upload_megabytes * 10**6 + 1,
        ident="scenestore",
    )
    server.channel_class = _Channel
    threading.Thread(target=server.run, daemon=True).start()
    try:
        query = f"?{urlencode({'token': made})}" if made else ""
        with store.alerts.following(standby=True):
            yield f"http://{'localhost' if bound.is_unspecified else name}:{port}/{query}"
    finally:
        # Only the server's own thread may touch its sockets.
        server.trigger.pull_trigger(lambda: server.asyncore.close_all(server._map))
        server.task_dispatcher.set_thread_count(0)


class _Refusal(ErrorTask):  # type: ignore[misc, unused-ignore]
    """What waitress refuses before the app sees it, in the app's shape."""

    def execute(self) -> None:
        error = self.request.error
        most = self.channel.adj.max_request_body_size // 10**6
        text = f"The request is past the limit of {most} MB." if error.code == 413 else f"{error.reason}: {error.body}"
        body = json.dumps({"error": text}).encode()
        self.status, self.content_length = f"{error.code} {error.reason}", len(body)
        self.response_headers.append(("Content-Type", "application/json"))
        self.set_close_on_finish()
        self.write(body)


class _Channel(HTTPChannel):  # type: ignore[misc, unused-ignore]
    error_task_class = _Refusal
