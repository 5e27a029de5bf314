"""The manual: its examples run, and what it names or links to exists. CONTRIBUTING.md says how a block is marked."""

import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from contextlib import nullcontext
from functools import cache
from itertools import groupby, pairwise
from pathlib import Path
from typing import NamedTuple

import pytest
import typer
from huggingface_hub.constants import HF_HUB_CACHE
from markdown_it import MarkdownIt
from PIL import Image
from typer.testing import CliRunner

from scenestore import SceneStore, Settings
from scenestore.cli import app
from scenestore.web.app import Activity
from scenestore.web.server import serving

ROOT = Path(__file__).parents[1]
DOCS = ROOT / "docs"
PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted(DOCS.glob("*.md"))]
COMMAND = typer.main.get_command(app)
NOT_RUN = "not-run"
RUNNABLE = ("sh", "python", "cypher")
ONLY_SHOWN = ("text", "json", "csv", "turtle")
SERVER = re.compile(r"(?:http://)?(?:localhost|127\.0\.0\.1):8765/")
PHOTOS = {"beach.jpg": "coffee.png", "ride.jpg": "motorcycle_left.png", "yard.jpg": "astronaut.png"}
# What the examples take these two photos to show. The models look at the third.
SCENES = {
    "ride.jpg": (["man", "horse"], [[0, "riding", 1]]),
    "yard.jpg": (["man", "hat", "cup", "dog"], [[0, "wearing", 1], [0, "holding", 2]]),
}


class Block(NamedTuple):
    language: str
    # NOT_RUN, the name of the file that the block is, or nothing.
    mark: str
    text: str


@cache
def tokens(page):
    return MarkdownIt().enable("table").parse(page.read_text(encoding="utf-8"))


def spans(page):
    return [span for token in tokens(page) for span in token.children or ()]


def blocks(page):
    return [Block(*token.info.partition(" ")[::2], token.content) for token in tokens(page) if token.type == "fence"]


def examples(page):
    return [block for block in blocks(page) if block.language in RUNNABLE and not block.mark]


def anchors(page):
    titles = (title.content for opening, title in pairwise(tokens(page)) if opening.type == "heading_open")
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


def commands(script):
    """The words of each command in a shell script."""
    # The lexer drops a comment together with its line's end, so each end is doubled.
    words = shlex.shlex(script.replace("\\\n", "").replace("\n", "\n\n"), posix=True, punctuation_chars="\n;&|<>")
    words.whitespace, words.whitespace_split = " ", True
    parts = groupby(words, lambda word: bool(word) and not word.strip(words.punctuation_chars))
    return [list(part) for is_operator, part in parts if not is_operator]


def unknown_words(words):
    """The subcommands and options in a call of scenestore, or of a benchmark, that it does not have."""
    words = [word for word in words if not re.fullmatch(r"python|[A-Z_0-9]+=.*", word)]
    options = [word.partition("=")[0] for word in words if re.match(r"--?[a-z]", word)]
    if words and re.fullmatch(r"benchmarks/\w+\.py", words[0]):
        return [option for option in options if f'"{option}"' not in (ROOT / words[0]).read_text()]
    if words[:1] != ["scenestore"]:
        return []
    command = COMMAND
    for word in words[1:]:
        if not hasattr(command, "commands") or not re.match("[a-z]", word):
            break
        if not (command := command.commands.get(word)):
            return [word]
    known = {"--help", *(name for one in command.params for name in (*one.opts, *one.secondary_opts))}
    return [option for option in options if option not in known]


def each(pages):
    return pytest.mark.parametrize("page", pages, ids=lambda page: page.name)


@pytest.fixture(scope="module")
def archive(no_user_store, samples, tmp_path_factory):
    """A reader's home folder with its pictures, their store, and the address that serves it."""
    home = tmp_path_factory.mktemp("reader")
    (pictures := home / "Pictures").mkdir()
    for name, sample in PHOTOS.items():
        Image.open(samples / sample).save(pictures / name)
    with (home / "scenes.jsonl").open("w") as file:
        for image, (names, relations) in SCENES.items():
            objects = [{"name": name, "box": [at / 5, 0.2, at / 5 + 0.3, 0.8]} for at, name in enumerate(names)]
            line = {"image": image, "width": 512, "height": 512, "objects": objects, "relations": relations}
            print(json.dumps(line), file=file)
    (home / ".curlrc").write_text('fail-with-body\nsilent\nshow-error\nnoproxy = "*"\n')
    with SceneStore(home / "store") as store, serving(store, Activity(), "127.0.0.1", 0) as address:
        store.import_scenes(home / "scenes.jsonl", photos=pictures)
        store.ingest(pictures)
        yield home, store, address


@pytest.fixture
def run(archive, tmp_path, monkeypatch):
    """Runs the blocks of one page, in an empty folder."""
    home, store, address = archive
    monkeypatch.chdir(tmp_path)
    folders = {"HOME": home, "CURL_HOME": home, "SCENESTORE_HOME": store.settings.home}
    for name, folder in (folders | {"SCENESTORE_CACHE": store.settings.cache, "HF_HUB_CACHE": HF_HUB_CACHE}).items():
        monkeypatch.setenv(name, str(folder))
    monkeypatch.setenv("PATH", str(Path(sys.executable).parent), prepend=os.pathsep)
    # Whoever opens a store in this process gets the one whose models are loaded.
    for module in ("scenestore", "scenestore.library"):
        monkeypatch.setattr(f"{module}.SceneStore", lambda *_, **__: nullcontext(store))
    variables = {"store": store}

    def shell(script):
        calls = commands(script)
        if "$(" not in script and all(words[0] == "scenestore" for words in calls):
            for words in calls:
                arguments = [re.sub("^~", str(home), word) for word in words[1:]]
                done = CliRunner().invoke(app, arguments, catch_exceptions=False)
                assert done.exit_code == 0, (words, done.output)
            return
        if "curl " in script and not shutil.which("curl"):
            pytest.skip("needs curl")
        done = subprocess.run(["bash", "-eo", "pipefail", "-c", script], capture_output=True, text=True, check=False)
        assert done.returncode == 0, (script, done.stdout, done.stderr)

    def run(block):
        text = SERVER.sub(address, block.text)
        assert "://" not in text.replace(address, ""), f"An example that names another host must be {NOT_RUN}."
        if block.language == "sh":
            shell(text)
        elif block.language == "python":
            exec(text, variables)
        else:
            list(store.cypher(text, images=list(store.photos())))

    return run


@each([page for page in PAGES if examples(page)])
def test_the_examples_run(page, run):
    for block in blocks(page):
        if block in examples(page):
            run(block)
        elif block.mark not in ("", NOT_RUN):
            Path(block.mark).write_text(block.text)


@each(PAGES)
def test_what_is_named_exists(page):
    assert {block.language for block in blocks(page)} <= {*RUNNABLE, *ONLY_SHOWN}
    quoted = [span.content for span in spans(page) if span.type == "code_inline"]
    scripts = [block.text for block in blocks(page) if block.language == "sh"]
    scripts += [text for text in quoted if re.match(r"scenestore |(python )?benchmarks/", text)]
    assert [word for script in scripts for words in commands(script) for word in unknown_words(words)] == []

    text = page.read_text(encoding="utf-8")
    settings = {name.lower() for name in re.findall(r"SCENESTORE_(?!TEST_)(\w+)", text)}
    assert settings - Settings.model_fields.keys() == set()
    paths = re.findall(r"[` ]((?:scenestore|tests|benchmarks|scripts)/[\w./-]*\w)", text)
    assert [path for path in paths if not (ROOT / path).exists()] == []


def test_a_wrong_command_or_option_is_noticed():
    script = (
        "A=1 scenestore train relations a --outptu b  # it's wrong\n"
        "scenestore knowledge imprt && python benchmarks/ingest.py \\\n  photos --photos 1 --fast"
    )
    assert [unknown_words(words) for words in commands(script)] == [["--outptu"], ["imprt"], ["--fast"]]


@each(PAGES)
def test_links_lead_somewhere(page):
    def is_broken(link):
        path, _, anchor = link.partition("#")
        target = page.parent / path if path else page
        return not target.exists() or (anchor and anchor not in anchors(target))

    links = [span.attrs.get("href") or span.attrs["src"] for span in spans(page) if span.type in ("link_open", "image")]
    assert [link for link in links if "://" not in link and is_broken(link)] == []


def test_the_pages_that_the_code_names_exist():
    sources = [path for ending in ("py", "toml", "cypher") for path in (ROOT / "scenestore").rglob(f"*.{ending}")]
    named = {name for path in sources for name in re.findall(r"docs/([\w-]+\.md)", path.read_text(encoding="utf-8"))}
    assert named and [name for name in named if not (DOCS / name).exists()] == []


def test_every_page_setting_and_shipped_network_is_listed():
    readme, settings, networks = (
        path.read_text(encoding="utf-8") for path in (PAGES[0], DOCS / "commands.md", DOCS / "networks.md")
    )
    assert [page.name for page in DOCS.glob("*.md") if f"(docs/{page.name})" not in readme] == []
    assert [name for name in Settings.model_fields if f"`{name.upper()}`" not in settings] == []
    assert [path.stem for path in ROOT.glob("scenestore/data/*.safetensors") if f"`{path.stem}`" not in networks] == []


def test_the_manuals_cypher_gives_the_right_rows(store, scene_file, samples):
    scenes = {"coffee.png": (["person", "cup", "spoon"], [[0, "holding", 1]]), "chelsea.png": (["cat"], [])}
    store.import_scenes(scene_file(**scenes), photos=samples)
    assert [list(store.cypher(block.text)) for block in blocks(DOCS / "graph.md") if block.language == "cypher"] == [
        [{"thing": "cup", "times": 1}],
        [{"path": str(samples / "chelsea.png")}],
        [{"image": store.scene("coffee.png").id}],
    ]


def test_the_manuals_rule_concludes_what_it_says(store, scene_file):
    store.settings.rules_folder.mkdir()
    (rule,) = (block for block in blocks(DOCS / "knowledge.md") if block.language == "cypher")
    (store.settings.rules_folder / rule.mark).write_text(rule.text)
    store.import_scenes(scene_file(site=(["man", "ladder"], [[0, "standing on", 1]])))
    inferred = store.line(store.scene("site"))["inferred"]
    assert ("at risk of", "/c/en/falling", "ladders") in [(e["relation"], e["object"], e["rule"]) for e in inferred]
