import json
import shutil

import pytest
from playwright.sync_api import expect, sync_playwright

from scenestore import SceneStore
from scenestore.web.app import Activity, create_app
from scenestore.web.server import serving

BROWSER_FLAGS = ["--disable-gpu", "--disable-quic", "--disable-background-networking", "--disable-component-update"]
MARKUP = "<img src=x onerror=alert(1)>"
BOATS = 50


def scene(image, things, relations=(), **more):
    objects = [
        {"name": name, "box": [0.3 * place, 0.2, 0.3 * place + 0.25, 0.8], "score": score}
        for place, (name, score) in enumerate(things.items())
    ]
    return {"image": image, "width": 600, "height": 400, "objects": objects, "relations": relations, **more}


@pytest.fixture(scope="session")
def library(no_user_store, samples, tmp_path_factory):
    """Scenes built by hand. A test that corrects them takes its corrections back."""
    folder = tmp_path_factory.mktemp("library")
    shutil.copy(samples / "coffee.png", folder / "cook.png")
    shutil.copy(samples / "chelsea.png", folder / f"={MARKUP}.png")
    place = {"taken_at": "2019-07-14T10:30:00", "latitude": 59.9127, "longitude": 10.7461}
    lines = [
        scene("cook.png", {"man": 1, "knife": 1, "apple": 1}, [[0, "holding", 1]], **place),
        scene(f"={MARKUP}.png", {"cat": 1, "<b>rug</b>": 1}, [[0, "on", 1]]),
        scene("../faint.jpg", {"cat": 0.3}),
        scene("bare.jpg", {}),
        *(scene(f"boat-{number}.jpg", {"boat": 0.99 - number / 200}) for number in range(BOATS)),
    ]
    (folder / "scenes.jsonl").write_text("".join(json.dumps(line) + "\n" for line in lines))
    with SceneStore(tmp_path_factory.mktemp("library-home"), max_upload_megabytes=2) as store:
        store.import_scenes(folder / "scenes.jsonl")
        yield store


@pytest.fixture(scope="session")
def api(library):
    return create_app(library, Activity()).test_client()


@pytest.fixture(scope="session")
def address(library):
    with serving(library, Activity(), "127.0.0.1", 0) as url:
        yield url


@pytest.fixture(scope="module")
def browser():
    if not (chromium := shutil.which("chromium") or shutil.which("chromium-browser")):
        pytest.skip("needs Chromium on the PATH")
    expect.set_options(timeout=60_000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=chromium, args=BROWSER_FLAGS)


@pytest.fixture
def page(browser, address):
    """A page that must run no script of the store's text, raise no error and break no rule of its policy."""
    page, faults = browser.new_page(base_url=address, viewport={"width": 1280, "height": 800}), []
    page.set_default_timeout(60_000)
    page.on("pageerror", faults.append)
    page.on("dialog", lambda dialog: (faults.append(dialog.message), dialog.dismiss()))
    page.on("console", lambda message: "Content Security Policy" in message.text and faults.append(message.text))
    yield page
    page.context.close()
    assert faults == []
