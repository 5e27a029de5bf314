import http.client
import json
import threading
from concurrent.futures import ThreadPoolExecutor, as_completed
from urllib.parse import parse_qs, urlsplit

import pytest

from scenestore.errors import InputError
from scenestore.web.app import Activity, create_app
from scenestore.web.lanes import ADMITTED
from scenestore.web.server import serving

QUERY = {"query": "RETURN 1 AS one"}
BEARER = {"Authorization": "Bearer secret"}


@pytest.fixture
def guarded(library):
    return create_app(library, Activity(), "secret").test_client()


def fetch(url, path, method="GET", body=None, **headers):
    connection = http.client.HTTPConnection("127.0.0.1", urlsplit(url).port)
    connection.request(method, path, body and json.dumps(body), {"Content-Type": "application/json", **headers})
    with connection.getresponse() as reply:
        return reply.status, json.load(reply)


@pytest.mark.parametrize("url", ["/", "/api/images", "/static/logo.svg", "/nowhere"])
def test_another_sites_name_is_refused(api, url):
    reply = api.get(url, headers={"Host": "elsewhere.example"})
    assert reply.status_code == 400 and "localhost" in reply.json["error"]


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({}, 200),
        ({"Origin": "http://localhost"}, 200),
        ({"Origin": "https://behind-a-proxy.example", "Sec-Fetch-Site": "same-origin"}, 200),
        ({"Origin": "http://localhost:9"}, 403),
        ({"Origin": "null"}, 403),
        ({"Origin": "http://["}, 403),
        ({"Sec-Fetch-Site": "same-site"}, 403),
        ({"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": "navigate"}, 403),
    ],
)
def test_programs_and_its_own_pages_may_post_and_other_sites_may_not(api, headers, status):
    assert api.post("/api/cypher", json=QUERY, headers=headers).status_code == status


def test_another_site_may_link_to_a_page_but_not_load_from_the_server(api):
    def status(url, mode):
        return api.get(url, headers={"Sec-Fetch-Site": "cross-site", "Sec-Fetch-Mode": mode}).status_code

    assert (status("/?q=a+cat", "navigate"), status("/api/search?q=a+cat", "no-cors")) == (200, 403)
    assert "Content-Type: application/json" in api.post("/api/cypher", data=json.dumps(QUERY)).json["error"]


def test_every_route_but_health_and_the_assets_needs_the_token(guarded):
    let_in = {
        rule.endpoint
        for rule in guarded.application.url_map.iter_rules()
        for method in rule.methods
        for headers in ({}, {"Authorization": "Bearer wrong"}, {"Authorization": "Bearer é"})
        if guarded.open(rule.rule + "?token=wrong", method=method, headers=headers).status_code != 401
    }
    assert let_in == {"health", "static"}
    assert guarded.get("/api/health").json == {"status": "ok"}
    assert guarded.get("/api/images", headers=BEARER | {"Host": "photos.example"}).json["total"] == 54


def test_a_browser_trades_the_token_for_a_cookie(guarded):
    reply = guarded.get("/concepts?q=cat&token=secret")
    assert reply.location == "/concepts?q=cat"
    assert "HttpOnly" in reply.headers["Set-Cookie"] and "secret" not in reply.headers["Set-Cookie"]
    assert guarded.get("/api/images").status_code == 200
    assert guarded.post("/api/cypher", json=QUERY, headers={"Origin": "http://elsewhere.example"}).status_code == 403


def test_a_client_with_a_token_cannot_write_to_a_folder(guarded, tmp_path):
    reply = guarded.post("/api/export/sidecars?q=a+cat", json={"folder": str(tmp_path)}, headers=BEARER)
    assert reply.status_code == 403 and not list(tmp_path.iterdir())


def test_any_other_address_gets_a_token_made_for_it(library):
    with serving(library, Activity(), "0.0.0.0", 0) as url:
        (token,) = parse_qs(urlsplit(url).query)["token"]
        assert [fetch(url, "/api/images", Authorization=f"Bearer {one}")[0] for one in ("", token)] == [401, 200]


def test_a_taken_port_and_a_huge_body_are_refused_in_words(library, address):
    with pytest.raises(InputError, match="--port"), serving(library, Activity(), "127.0.0.1", urlsplit(address).port):
        pass
    refused = fetch(address, "/api/uploads/huge.jpg", "PUT", **{"Content-Length": "2000001"})
    assert refused == (413, {"error": "The request is past the limit of 2 MB."})


def test_an_upload_may_be_as_large_as_the_limit(library, address, monkeypatch):
    def add(_, content):
        return str(sum(map(len, iter(lambda: content.read(2**20), b""))))

    monkeypatch.setattr(library.uploads, "add", add)
    assert fetch(address, "/api/uploads/a.jpg", "PUT", "x" * (2_000_000 - len('""'))) == (202, {"path": "2000000"})


def test_console_queries_that_do_not_end_leave_search_alone(library, address, monkeypatch):
    release, running, console = threading.Event(), [], library.console

    def held(*query):
        running.append(query)
        release.wait()
        return console(*query)

    monkeypatch.setattr(library, "console", held)
    with ThreadPoolExecutor(ADMITTED + 1) as pool:
        replies = [pool.submit(fetch, address, "/api/cypher", "POST", QUERY) for _ in range(ADMITTED + 1)]
        try:
            assert next(as_completed(replies)).result()[0] == 429
            assert fetch(address, "/api/search?q=a+cat")[1]["total"] == 1
            assert len(running) == 2
        finally:
            release.set()
    assert [reply.result()[0] for reply in replies].count(200) == ADMITTED
