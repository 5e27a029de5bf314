import io
import re
from pathlib import Path

import pytest
from PIL import Image

from scenestore.web.app import Activity, create_app


@pytest.fixture(scope="module")
def client(ingested):
    return create_app(ingested, Activity()).test_client()


def test_images_are_listed_in_pages(client):
    pages = [client.get(f"/api/images?limit=3&offset={offset}").json for offset in (0, 3, 6)]
    assert [(len(page["images"]), page["total"]) for page in pages] == [(3, 4), (1, 4), (0, 4)]
    assert len({image["id"] for page in pages for image in page["images"]}) == 4


def test_a_result_leads_to_its_scene_and_picture(client):
    (result,) = client.get("/api/search?q=a+motorbike&fold=false").json["results"]
    scene = client.get(f"/api/images/{result['id']}").json
    (thing,) = (thing for thing in scene["objects"] if thing["id"] in result["evidence"]["objects"])
    assert (thing["name"], thing["is_a"][:2], scene["path"]) == ("motorcycle", ["motorbike", "vehicle"], result["path"])
    picture = Image.open(io.BytesIO(client.get(f"/api/images/{result['id']}/thumbnail").data))
    assert picture.size == (scene["width"], scene["height"])
    only = client.get(f"/api/search?q=a+cat&min_score=0&image={result['id']}").json["results"]
    assert [(one["id"], one["score"] < 0.5) for one in only] == [(result["id"], True)]


def test_a_graph_or_a_photo_can_be_the_question(client):
    (cat,) = client.post("/api/search", json={"objects": [{"name": "Cats"}]}).json["results"]
    assert cat["path"].endswith("chelsea.png")
    others = client.get(f"/api/images/{cat['id']}/similar?min_score=0").json["results"]
    assert len(others) == 3 and cat["id"] not in [other["id"] for other in others]
    reply = client.post("/api/search", json={"objects": [{"name": "cat"}], "relations": [[0, "on", 5]]})
    assert reply.status_code == 400 and "points past" in reply.json["error"]


@pytest.mark.parametrize(
    ("url", "status", "cause"),
    [
        ("/api/search", 400, "q"),
        ("/api/search?q=dog&limit=1001", 400, "limit"),
        ("/api/search?q=dog&min_score=nan", 400, "min_score"),
        ("/api/search?q=" + "a" * 1001, 400, "1,000"),
        ("/api/images?offset=-1", 400, "offset"),
        ("/api/images/abc", 404, "no photo"),
        ("/api/images/coffee.png", 404, "no photo"),
        ("/api/images/abc/thumbnail", 404, "No file"),
        ("/api/ask?q=is+it+red&image=abc", 404, "no photo"),
        ("/api/concept?q=zzzz", 404, "knowledge import"),
        ("/api/export?format=csv", 400, "no words"),
        ("/api/cypher", 405, "method"),
    ],
)
def test_bad_requests_get_their_cause_as_json(client, url, status, cause):
    reply = client.get(url)
    assert reply.status_code == status and cause in reply.json["error"]


def test_a_console_query_gives_columns_and_rows_or_its_fault(api):
    reply = api.post("/api/cypher", json={"query": "RETURN $n + 1 AS b, 'x' AS a", "parameters": {"n": 1}}).json
    assert (reply["columns"], reply["rows"]) == (["b", "a"], [[2, "x"]])
    for body in ('{"query": "RETURN ("}', '{"query": "RETURN $a", "parameters": {"a": "\\ud800"}}', "[" * 100_000):
        reply = api.post("/api/cypher", data=body, content_type="application/json")
        assert (reply.status_code, list(reply.json)) == (400, ["error"])


def test_pages_of_results_join_up(api):
    pages = [api.get(f"/api/search?q=a+boat&limit=20&offset={offset}").json for offset in (0, 20, 40)]
    assert [one["path"] for page in pages for one in page["results"]] == [f"boat-{number}.jpg" for number in range(50)]
    assert pages[0]["total"] == 50


def test_the_manual_lists_every_route(api):
    manual = (Path(__file__).parents[2] / "docs" / "api.md").read_text()
    routes = [
        f"{method.upper()} {path.replace('{', '<').replace('}', '>')}"
        for path, methods in api.get("/api/openapi.json").json["paths"].items()
        for method in methods
    ]
    assert len(routes) > 20 and [route for route in routes if not re.search(f"`{route}[?`]", manual)] == []
