"""The alerts page in a real browser. A search leads to it, and the server checks what no process has."""

import pytest
from playwright.sync_api import expect

from scenestore.ingest import imports
from scenestore.scene import Scene

MARKUP = "<img src=x onerror=alert(1)>"


@pytest.fixture
def unwatched(library):
    yield library
    for alert in library.alerts.all():
        library.alerts.remove(alert.id)
    if "zebra.jpg" in library.photos().values():
        library.forget("zebra.jpg")


def test_an_alert_is_added_fires_live_and_is_removed(page, unwatched, tmp_path):
    page.goto("/?q=a knife or a zebra")
    page.get_by_role("link", name="Alert me").click()
    expect(page.locator("#none h2")).to_have_text("No alerts yet")
    page.get_by_text("Options").click()
    page.get_by_label("Name").fill(MARKUP)
    page.get_by_label("Check the stored photos too").check()
    page.get_by_role("button", name="Add").click()
    expect(page.locator("#events .raised b")).to_have_text([MARKUP])
    expect(page.locator("#events .box")).to_have_text(["knife"])

    line = {"image": "zebra.jpg", "width": 4, "height": 3, "objects": [{"name": "zebra", "box": [0, 0, 1, 1]}]}
    # As a process would that is killed before it checks the alerts.
    list(imports.import_scenes(unwatched._graph, [Scene.from_line(line)], tmp_path, unwatched.language))
    expect(page.locator("#events .reason")).to_have_text(["Zebra (1.00).", "Knife (1.00)."])
    expect(page.locator("#summary")).to_have_text("2 events")

    page.get_by_label("What to watch for").fill("MATCH (o:Object) DETACH DELETE o")
    page.keyboard.press("Enter")
    expect(page.locator("#refusal")).to_contain_text("read-only")
    page.get_by_role("button", name=f"Remove: {MARKUP}").click()
    page.get_by_role("button", name="Remove", exact=True).click()
    expect(page.locator("#none h2")).to_have_text("No alerts yet")
    expect(page.locator("#events .card")).to_have_count(0)


def test_the_webhook_cannot_be_set_through_the_api(api, unwatched):
    reply = api.post("/api/alerts", json={"query": "a dog", "webhook": "anywhere"})
    assert (reply.status_code, api.delete("/api/alerts/absent").status_code) == (400, 404)
    assert api.get("/api/alerts").json == {"alerts": [], "webhook": {"is_set": False, "failure": None}}
