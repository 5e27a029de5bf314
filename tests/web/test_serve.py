"""``scenestore serve`` with the real models, in a real browser."""

import re
import shutil
import signal
import sys

from playwright.sync_api import expect

# Long enough for a first run, which downloads and prepares the models.
INGEST_MS = 900_000


def test_an_empty_store_fills_from_uploads_and_a_watched_folder(page, start, samples, tmp_path, monkeypatch):
    folder, broken = tmp_path / "photos", tmp_path / "broken.jpg"
    folder.mkdir()
    broken.write_text("no picture")
    monkeypatch.setenv("SCENESTORE_TOKEN", "a secret")
    options = ["--watch", "--port", "0", "--no-browser", "--home", tmp_path / "home"]
    with start([sys.executable, "-m", "scenestore", "serve", folder, *options]) as server:
        try:
            url = re.search(r"http://\S+", server.stderr.readline())[0]
            page.goto(url)
            page.get_by_label("Token").fill("a secret")
            page.keyboard.press("Enter")
            page.get_by_role("link", name="Add photos").click()
            expect(page).to_have_url(url + "ingest")
            page.wait_for_load_state()
            page.locator("#drop input").set_input_files([samples / "chelsea.png", broken, __file__])
            shutil.copy(samples / "coffee.png", folder)
            expect(page.locator("#sending .failures")).to_contain_text("test_serve.py is not a photo")
            expect(page.locator("#activity")).to_have_text("2 photos", timeout=INGEST_MS)
            expect(page.locator("#runs .failures")).to_contain_text("broken.jpg")

            page.goto(url + "?q=a cat")
            expect(page.locator("#photos .path")).to_have_text(["chelsea.png"], timeout=INGEST_MS)
            expect(page.locator(".box")).to_have_text(["cat"])
            expect(page.locator("#photos img")).to_have_js_property("naturalWidth", 451)
        finally:
            server.send_signal(signal.SIGINT)
    assert server.returncode == 0
