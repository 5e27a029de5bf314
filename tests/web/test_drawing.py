"""Drawing through the command, the HTTP API and the page, from the sample photos."""

import io
import json
import shutil
from base64 import b64decode

import pytest
from playwright.sync_api import expect
from typer.testing import CliRunner

from scenestore.cli import app
from scenestore.errors import InputError
from scenestore.ingest.generated import is_generated
from scenestore.web.app import Activity, create_app
from scenestore.web.server import serving


@pytest.fixture(scope="module")
def address(ingested):
    with serving(ingested, Activity(), "127.0.0.1", 0) as url:
        yield url


def test_the_command_writes_a_marked_picture_and_never_over_a_photo(ingested, samples, tmp_path):
    def run(*words):
        return CliRunner().invoke(app, [*map(str, words), "--home", str(ingested.settings.home)])

    drawn = json.loads(run("draw", "a cat next to a giraffe", "-o", tmp_path / "cat.png", "--json").stdout)
    assert [thing["name"] for thing in drawn["layout"]["objects"]][:2] == ["cat", "giraffe"]
    assert drawn["missing"] == ["giraffe"] and all(one["reason"] for one in drawn["added"])
    assert any(source["path"].endswith("chelsea.png") and 0 in source["objects"] for source in drawn["sources"])
    with (tmp_path / "cat.png").open("rb") as file:
        assert is_generated(file)

    photo = shutil.copy(samples / "coffee.png", tmp_path / "coffee.png")
    assert isinstance(run("draw", "a cat", "-o", photo).exception, InputError)
    assert photo.read_bytes() == (samples / "coffee.png").read_bytes()
    assert isinstance(run("draw", "a cat", "-o", tmp_path / "cat.txt").exception, InputError)
    assert run("draw", "a cat", "--photo", "coffee.png", "-o", tmp_path / "both.png").exit_code == 2
    assert {path.name for path in tmp_path.iterdir()} == {"cat.png", "coffee.png"}

    (line := tmp_path / "line.json").write_text(json.dumps(ingested.scene("coffee.png").to_line() | {"id": ""}))
    assert "coffee.png" in run("arranged", "--graph", line).stdout
    assert "coffee.png" not in run("arranged", "--photo", "coffee.png").stdout


def test_a_stored_photo_is_drawn_from_the_others(ingested):
    api, id = create_app(ingested, Activity()).test_client(), ingested.scene("chelsea.png").id
    drawn = api.get("/api/draw", query_string={"image": id}).json
    assert "cat" in drawn["missing"] and drawn["sources"] and id not in [one["id"] for one in drawn["sources"]]
    assert is_generated(io.BytesIO(b64decode(drawn["picture"].partition(",")[2])))
    assert is_generated(io.BytesIO(api.get("/api/draw/picture?q=a+cat").data))
    assert api.post("/api/draw?enrich=false", json={"objects": [{"name": "cat"}]}).json["added"] == []
    for query in ("", f"q=a+cat&image={id}", "q=qzxv", "q=a+cat&seed=-1"):
        assert api.get(f"/api/draw?{query}").status_code == 400


def test_the_page_shows_the_picture_its_layout_its_sources_and_photos_arranged_like_it(page):
    page.goto("/draw")
    page.keyboard.type("a cat")
    page.keyboard.press("Enter")
    expect(page.locator("#picture img")).to_have_js_property("naturalWidth", 768)
    expect(page.get_by_text("Generated, not a photo")).to_be_visible()
    expect(page.locator("#sources .card", has_text="chelsea.png")).to_contain_text("cat")
    expect(page.locator("#arranged .path")).to_have_text(["chelsea.png"])
    expect(page.locator("#things .tag").first).to_have_text("added")
    page.get_by_label("Layout").check()
    expect(page.locator("#picture .box").first).to_have_text("cat")
    with page.expect_download() as download:
        page.get_by_role("link", name="Save").click()
    with open(download.value.path(), "rb") as file:  # noqa: PTH123
        assert is_generated(file)

    page.get_by_label("Add what is usual").click()
    expect(page.locator("#things > li")).to_have_text(["cat"])
    page.get_by_role("link", name="Another").click()
    expect(page).to_have_url("/draw?q=a+cat&seed=1&enrich=false")
