"""Who may use the server, and what other sites may do with it."""

import hashlib
import hmac
from functools import partial
from urllib.parse import urlencode, urlsplit

from flask import Flask, abort, redirect, request
from werkzeug import Response
from werkzeug.datastructures import WWWAuthenticate
from werkzeug.exceptions import Unauthorized

LOOPBACK_NAMES = ["localhost", "127.0.0.1", "[::1]"]
# These hold nothing of the store.
PUBLIC = {"static", "health"}
SIGNED_IN_SECONDS = 30 * 86_400
HEADERS = {
    "Content-Security-Policy": (
        # A drawn picture comes within its answer, as data.
        "default-src 'self'; img-src 'self' data:; base-uri 'none'; form-action 'self'; frame-ancestors 'none'"
    ),
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "private, no-cache",
}


def install(app: Flask, token: str | None, name: str) -> None:
    if token is None:
        # A site can point its own name at this machine, and its page could then read the answers.
        app.config["TRUSTED_HOSTS"] = [*LOOPBACK_NAMES, name]
    else:
        app.before_request(partial(_demand, _digest(token)))
    app.before_request(_refuse_other_sites)
    app.after_request(_confine)


def _demand(wanted: str) -> Response | None:
    """The token comes as a bearer header. A browser gives it once in a page's address, and then has a cookie."""
    if request.endpoint in PUBLIC:
        return None
    # Servers on one machine share their cookies, whatever their ports.
    cookie, is_page = f"scenestore-{_digest(request.host)[:8]}", not request.path.startswith("/api/")
    if is_page and hmac.compare_digest(_digest(request.args.get("token", "").strip()), wanted):
        rest = urlencode([(name, value) for name, value in request.args.items(multi=True) if name != "token"])
        response = redirect((request.path if request.endpoint else "/") + (f"?{rest}" if rest else ""), 303)
        response.set_cookie(cookie, wanted, SIGNED_IN_SECONDS, httponly=True, samesite="Lax", secure=request.is_secure)
        return response
    bearer = request.authorization and request.authorization.type == "bearer"
    given = _digest(request.headers["Authorization"].partition(" ")[2]) if bearer else request.cookies.get(cookie, "")
    if hmac.compare_digest(given.encode(), wanted.encode()):
        return None
    if not is_page:
        text = "This server needs its token. Send the header Authorization: Bearer TOKEN"
    elif "token" in request.args:
        text = "That is not the token. Copy it again from the terminal that runs the server."
    else:
        text = "This server needs its token: the one that it printed when it started, or SCENESTORE_TOKEN."
    raise Unauthorized(text, www_authenticate=WWWAuthenticate("bearer"))


def _refuse_other_sites() -> None:
    """Browsers say where a request comes from, and no page can hide that. Programs say nothing, and are let through."""
    site, origin = request.headers.get("Sec-Fetch-Site"), request.headers.get("Origin")
    if request.method in ("GET", "HEAD") and request.headers.get("Sec-Fetch-Mode", "navigate") == "navigate":
        return
    # Over plain HTTP to another machine, browsers send only Origin.
    if site not in ("same-origin", "none") if site else origin and _host(origin) != request.host:
        abort(403, "Another site's page sent this request. Use the server's own page, or a program.")


def _confine(response: Response) -> Response:
    for name, value in HEADERS.items():
        response.headers.setdefault(name, value)
    return response


def _host(origin: str) -> str | None:
    try:
        return urlsplit(origin).netloc
    except ValueError:
        return None


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="replace")).hexdigest()
