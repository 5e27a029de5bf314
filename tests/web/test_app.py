import io

import pytest
from PIL import Image

from scenestore.web.app import Activity, create_app


@pytest.fixture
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
    ],
)
def test_bad_requests_get_their_cause_as_json(client, url, status, cause):
    reply = client.get(url)
    assert reply.status_code == status and cause in reply.json["error"]


def test_another_sites_name_is_refused(client):
    assert client.get("/api/images", headers={"Host": "elsewhere.example"}).status_code == 400


def test_the_api_describes_itself(client):
    assert {"/api/images", "/api/images/{id}", "/api/search"} <= client.get("/api/openapi.json").json["paths"].keys()
