"""Each page in a real browser."""

import json
import re
from pathlib import Path

import pytest
from playwright.sync_api import expect

LIT = re.compile(r"\blit\b")
ODD_NAME = "=<img src=x onerror=alert(1)>.png"


@pytest.fixture
def cook(library):
    id = library.scene("cook.png").id
    yield id
    for correction in library.corrections.latest():
        library.corrections.undo(correction["id"])


def node(page, name):
    return page.locator("#graph").get_by_role("button", name=name, exact=True)


def downloaded(page, button):
    with page.expect_download() as download:
        button.click()
    return Path(download.value.path()).read_text(encoding="utf-8-sig")


def test_a_search_by_keyboard_shows_its_reading_boxes_reason_and_caption(page, library, cook):
    page.goto("/")
    expect(page.locator("#examples a").first).to_have_text("a man holding a knife")
    page.keyboard.type("a man holding a knife")
    page.keyboard.press("Enter")
    expect(page.locator("#summary")).to_have_text("1 photo")
    expect(page.locator("#photos .box")).to_have_text(["man", "knife"])
    expect(page.locator(".reason")).to_contain_text("holding knife")
    expect(page.locator("#photos img")).to_have_attribute("alt", library.alt_texts([cook])[cook])
    page.wait_for_selector(".placed")
    knife, picture = page.locator(".box").last.bounding_box(), page.locator("#photos img").bounding_box()
    assert (knife["x"] - picture["x"]) / picture["width"] == pytest.approx(0.3, abs=0.01)

    page.get_by_role("link", name="Search without: holding a knife").click()
    expect(page).to_have_url("/?q=a+man")
    page.wait_for_selector(".card")
    for key in ("/", "ArrowDown", "Enter"):
        page.keyboard.press(key)
    expect(page.locator("#match")).to_contain_text("Man")
    expect(page.locator(".stage .box.lit")).to_have_text(["man"])


def test_results_page_on_scroll_and_a_question_gets_its_answer_above_them(page):
    page.goto("/?q=how many photos show a boat?")
    expect(page.locator("#answer .verdict b")).to_have_text("50")
    expect(page.locator("#photos .card")).to_have_count(36)
    page.locator("#photos .card").last.scroll_into_view_if_needed()
    expect(page.locator("#photos .path")).to_have_text([f"boat-{number}.jpg" for number in range(50)])
    page.locator("#photos .card > a").nth(40).click()
    expect(page.locator("h1")).to_have_text("boat-40.jpg")
    page.keyboard.press("ArrowRight")
    expect(page.locator("h1")).to_have_text("boat-41.jpg")
    page.get_by_role("link", name="Back to the results").click()
    expect(page.locator("#photos .card").nth(40)).to_be_in_viewport()


def test_names_stay_text_weaker_matches_come_on_request_and_results_export(page, tmp_path):
    page.goto("/?q=a cat")
    expect(page.locator("#photos .path")).to_have_text([ODD_NAME])
    page.get_by_role("button", name="Show weaker matches").click()
    expect(page.locator("#weaker .path").first).to_have_text("faint.jpg")
    expect(page).to_have_url("/?q=a+cat&weaker=1")

    page.get_by_role("button", name="Export").click()
    assert ODD_NAME in downloaded(page, page.get_by_role("link", name="CSV"))
    page.get_by_label("Or write the sidecars").fill(str(tmp_path))
    page.keyboard.press("Enter")
    expect(page.locator("#sidecars output")).to_have_text("Wrote 1 sidecar.")
    assert [path.name for path in tmp_path.iterdir()] == [f"{ODD_NAME}.xmp"]
    page.goto(page.get_by_role("link", name="Report").get_attribute("href"))
    expect(page.locator("article")).to_contain_text(ODD_NAME)
    expect(page.locator("svg image, svg .box")).to_have_count(2)

    page.goto("/?q=a cat")
    page.locator(".card > a").click()
    expect(node(page, "<b>rug</b>")).to_be_visible()


def test_boxes_and_graph_light_each_other_and_an_inferred_edge_shows_its_premises(page, cook):
    page.goto(f"/photos/{cook}")
    expect(page.locator("#details")).to_contain_text(re.compile("July 14, 2019.*Near Oslo, Norway.*cook.png"))
    expect(page.locator("#caption span").first).to_be_visible()
    page.locator(".stage .box", has_text="knife").hover()
    expect(node(page, "knife")).to_have_class(LIT)
    node(page, "apple").hover()
    expect(page.locator(".stage .box.lit")).to_have_text(["apple"])

    expect(node(page, "man holding knife")).not_to_have_class(re.compile("inferred"))
    page.locator("#graph").get_by_role("button", name=re.compile("^man equipped for .*, inferred")).press("Enter")
    steps = ["rule: lent_uses", "man holding knifeimported", "rule: uses", "the photo shows knife", "fact: starter"]
    expect(page.locator("#inspector .step")).to_contain_text(steps)
    page.get_by_label("Inferred", exact=True).uncheck()
    expect(page.locator("#graph .node")).to_have_count(3)


def test_a_question_about_a_photo_says_how_it_was_answered(page, library):
    page.goto(f"/photos/{library.scene('boat-0.jpg').id}")
    page.get_by_label("Question").fill("is there a boat?")
    page.keyboard.press("Enter")
    expect(page.locator("#answer .verdict")).to_have_text(re.compile(r"yesFrom the graph · \d+%"))
    expect(page.locator(".stage .box.lit")).to_have_text(["boat"])
    page.get_by_role("button", name="By graph").click()
    expect(page.locator("#similar .path").first).to_have_text("boat-1.jpg")


def test_corrections_change_the_scene_and_can_be_undone(page, library, cook):
    def submit(label, text, done):
        page.get_by_label(label, exact=True).fill(text)
        page.keyboard.press("Enter")
        expect(page.locator("#toast")).to_contain_text(done)

    page.goto(f"/photos/{cook}")
    node(page, "knife").click()
    submit("New name", "spoon", "Renamed knife to spoon")
    node(page, "man holding spoon").click()
    submit("New relation", "near", "Changed man holding spoon to near")
    node(page, "apple").click()
    page.get_by_role("button", name="Delete").click()
    expect(node(page, "apple")).to_have_count(0)
    page.get_by_role("button", name="Add an object").click()
    page.locator("#picture").drag_to(
        page.locator("#picture"), source_position={"x": 30, "y": 20}, target_position={"x": 150, "y": 100}
    )
    submit("Name", "cup", "Added cup")
    node(page, "cup").click()
    submit("Relation", "behind", "Added cup behind man")
    scene, (*_, width, height) = library.scene(cook), page.locator("#picture").bounding_box().values()
    assert [thing.name for thing in scene.objects] == ["man", "spoon", "cup"]
    assert scene.objects[2].box == pytest.approx([30 / width, 20 / height, 150 / width, 100 / height], abs=0.01)
    assert {relation[:3] for relation in scene.relations} == {(0, "near", 1), (2, "behind", 0)}

    page.goto("/?q=a spoon")
    page.get_by_role("button", name="Dismiss this result").click()
    expect(page.locator("#toast")).to_contain_text("Dismissed")
    assert library.search("a spoon") == []
    page.get_by_role("link", name="Corrections").click()
    expect(page.locator("#corrections li")).to_have_count(6)
    page.get_by_role("button", name="Undo: Deleted apple").click()
    expect(page.locator("#corrections li")).to_have_count(5)
    assert "apple" in [thing.name for thing in library.scene(cook).objects]


def test_the_console_shows_a_table_a_graph_and_photos_and_refuses_to_write(page):
    def run(query):
        page.get_by_label("Query").fill(query)
        page.keyboard.press("Control+Enter")

    page.goto("/console")
    expect(page.locator("#schema")).to_contain_text("Concept → USED_FOR → Concept")
    page.get_by_role("link", name="What people hold").click()
    expect(page.locator("td").first).to_have_text("knife")

    page.get_by_label("Parameters").fill('{"what": "holding"}')
    run("MATCH (a)-[r:RELATES {predicate: $what}]->(b) RETURN a, r, b, '=1+1' AS sum")
    expect(page.get_by_role("button", name="man holding knife")).to_be_visible()
    page.get_by_role("button", name="Photos").click()
    expect(page.locator("#result .path")).to_have_text(["cook.png"])
    assert json.loads(downloaded(page, page.get_by_role("button", name="JSON")))[0]["b"]["name"] == "knife"
    assert downloaded(page, page.get_by_role("button", name="CSV")).endswith(",'=1+1\n")

    run("MATCH (n) DETACH DELETE n")
    expect(page.locator("#refused")).to_contain_text("read-only")


def test_concepts_lead_to_their_facts_their_photos_and_each_other(page):
    page.goto("/concepts")
    page.get_by_role("link", name="knife 1").click()
    uses = page.locator(".facts .panel", has_text="knife used for")
    expect(uses.locator("li", has_text="cutting").first).to_contain_text("starter")
    uses.get_by_role("link", name="cutting", exact=True).click()
    expect(page.locator("h1")).to_have_text("cutting")
    expect(page.locator("#linked .reason")).to_contain_text("nife used for cutting")


def test_no_page_is_wider_than_a_phone(page, cook):
    page.set_viewport_size({"width": 360, "height": 740})
    page.emulate_media(color_scheme="dark")
    shown = {
        "/?q=a cat": ".placed",
        f"/photos/{cook}": ".node",
        "/concepts?q=cat": ".facts .panel",
        "/console": "#schema a",
        "/corrections": "#none",
        "/ingest": "#drop",
    }
    for url, content in shown.items():
        page.goto(url)
        page.wait_for_selector(content)
        assert page.locator("html").evaluate("page => page.scrollWidth") <= 360, url
        expect(page.get_by_role("link", name="Console")).to_be_in_viewport()
