"""``scenestore serve FOLDER`` in a real browser."""

import re
import shutil
import signal
import sys

import pytest
from playwright.sync_api import expect, sync_playwright

BROWSER_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
# Long enough for a first run, which downloads and prepares the models.
INGEST_MS = 900_000


@pytest.fixture
def page():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium on the PATH")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=BROWSER_FLAGS).new_page()


def test_photos_become_searchable_and_show_their_boxes_and_reasons(page, start, samples, tmp_path):
    folder, name = tmp_path / "photos", "<img src=x onerror=alert(1)>.png"
    folder.mkdir()
    shutil.copy(samples / "chelsea.png", folder / name)
    shutil.copy(samples / "coffee.png", folder)
    command = [
        sys.executable,
        "-m",
        "scenestore",
        "serve",
        folder,
        "--port",
        "0",
        "--no-browser",
        "--home",
        tmp_path / "home",
    ]
    with start(command) as server:
        try:
            page.goto(re.search(r"http://\S+", server.stderr.readline())[0])
            page.get_by_role("searchbox").fill("a cat")
            page.keyboard.press("Enter")
            expect(page.locator("#activity")).to_have_text("2 photos", timeout=INGEST_MS)
            expect(page.locator("#photos .path")).to_have_text([name], timeout=60_000)
            expect(page.locator(".reason")).to_contain_text("Cat")
            expect(page.locator("#cypher pre")).to_contain_text('name IN ["cat"]')
            expect(page.locator(".box")).to_have_text(["cat"])
            expect(page.locator("#photos img")).to_have_js_property("naturalWidth", 451)
            box, picture = page.locator(".box").bounding_box(), page.locator("#photos img").bounding_box()
            assert 0.6 < box["width"] * box["height"] / (picture["width"] * picture["height"]) <= 1.01
        finally:
            server.send_signal(signal.SIGINT)
    assert server.returncode == 0
