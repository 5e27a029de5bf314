"""What benchmarks/everything.py times: each feature, how each interface offers it, and what it is held to."""

import io
import json
import random
import tempfile
from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

import av
from load import crops
from PIL import Image

from scenestore import SceneStore
from scenestore.cypher import cookbook
from scenestore.vocabulary import shipped

SETTINGS = ["at dusk", "after the rain", "in a quiet alley", "on a crowded pier", "under neon lights", "in deep snow"]
MOODS = ["weathered", "gleaming", "forgotten", "cheerful", "blurry", "enormous", "lonely", "ornate"]
USES = ["drink from", "climb", "carry things in", "sleep on", "cook with", "dig with", "read", "wear", "play with"]
USES += ["clean with", "ride", "eat", "throw", "light a room", "keep warm", "tell the time", "open a door"]
HARMS = ["in danger", "at risk", "injured", "hurt", "unsafe", "in trouble", "drowning", "falling"]
KINDS = ["animal", "vehicle", "furniture", "food"]
BATCH, PAGE = 4, 36
FRAMES_A_SHOT = 25


def film(photos: Path, path: Path) -> Path:
    """A clip with a still second of each photo."""
    path.parent.mkdir()
    with av.open(path, "w") as container:
        stream = container.add_stream("libx264", FRAMES_A_SHOT, {"preset": "ultrafast"}, width=640, height=480)
        for photo in sorted(photos.glob("*.jpg"))[:BATCH]:
            picture = Image.open(photo).convert("RGB").resize((640, 480))
            for _ in range(FRAMES_A_SHOT):
                container.mux(stream.encode(av.VideoFrame.from_image(picture)))
        container.mux(stream.encode())
    return path


@dataclass
class Given:
    """The inputs of one call. They are drawn anew for each, so that no cache has seen them."""

    chance: random.Random
    source: Path
    scratch: Path
    # A photo that was ingested for this run.
    id: str
    path: str
    key: str
    # Any photos of the store.
    ids: list[str]
    size: int

    @cached_property
    def _things(self) -> list[str]:
        names = {name for kind in KINDS for name in shipped().kinds(kind)} & shipped().phrases().keys()
        return self.chance.sample(sorted(names), 2)

    def text(self, form: str) -> str:
        pick, (thing, other) = self.chance.choice, self._things
        words = {"mood": pick(MOODS), "setting": pick(SETTINGS), "use": pick(USES), "harm": pick(HARMS)}
        return form.format(thing=thing, other=other, year=self.chance.randrange(2010, 2023), **words)

    @cached_property
    def folder(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.scratch))

    def file(self, name: str, text: str) -> Path:
        (self.folder / name).write_text(text)
        return self.folder / name

    @cached_property
    def photos(self) -> Path:
        crops(self.source, self.folder, BATCH)
        return self.folder

    @cached_property
    def line(self) -> dict[str, Any]:
        boxes = [[0.1, 0.3, 0.45, 0.9], [0.5, 0.4, 0.9, 0.9]]
        objects = [{"name": name, "box": box} for name, box in zip(("person", self._things[0]), boxes, strict=True)]
        return {"image": "sketch", "width": 640, "height": 480, "objects": objects, "relations": [[0, "near", 1]]}

    @cached_property
    def lines(self) -> Path:
        """Scenes with a file each, so that forgetting the scratch folder takes them out again."""
        names = [path.name for path in self.photos.iterdir()]
        return self.file("scenes.jsonl", "".join(json.dumps(self.line | {"image": name}) + "\n" for name in names))

    @property
    def offset(self) -> int:
        return self.chance.randrange(max(self.size - PAGE, 1))


@dataclass(frozen=True)
class Feature:
    """``given`` makes the input, which is not timed. Each interface is called with it and with the ``Given``."""

    name: str
    # A warm call in Python or over HTTP may take this multiple of this baseline.
    allowed: tuple[float, str]
    given: Callable[[Given], Any] = lambda _: None
    python: Callable[[SceneStore, Any, Given], object] | None = None
    command: Callable[[Any, Given], list[Any]] | None = None
    # A route; or a route and a body to post.
    http: Callable[[Any, Given], str | tuple[str, Any]] | None = None
    # An address, and what the page shows when it is done.
    page: Callable[[Any, Given], tuple[str, str]] | None = None
    # Whether its command is also timed with the engine stopped.
    cold: bool = False
    # Its work is the whole store, or needs pixels that generated scenes lack. So it runs once, and on a small one only.
    whole: bool = False


def url(path: str, **query: Any) -> str:
    return f"{path}?{urlencode(query, doseq=True)}"


INSTANT, PAUSE, JOB = (1, "an instant"), (1, "a pause"), (1, "a wait")
LISTED = "#summary:text-matches('(photo|result)s?$')"


def search(kind: str, form: str, allowed: float, cold: bool = False) -> Feature:
    return Feature(
        f"search, {kind}",
        (allowed, "stock search"),
        lambda given: given.text(form),
        lambda store, text, _: store.search(text),
        lambda text, _: ["search", text],
        lambda text, _: url("search", q=text),
        lambda text, _: (url("/", q=text), LISTED),
        cold,
    )


def ask(kind: str, form: str, allowed: float, choices: tuple[str, ...] = (), cold: bool = False) -> Feature:
    return Feature(
        f"ask, {kind}",
        (allowed, "stock BLIP"),
        lambda given: given.text(form),
        lambda store, text, given: store.ask(text, given.id, choices),
        lambda text, given: ["ask", text, given.path, *(f"--choice={choice}" for choice in choices)],
        lambda text, given: url("ask", q=text, image=given.id, choice=choices),
        cold=cold,
    )


def similar(by: str) -> Feature:
    return Feature(
        f"similar by {by}",
        (1, "stock search"),
        python=lambda store, _, given: store.similar(given.id, by),
        command=lambda _, given: ["similar", given.path, "--by", by],
        http=lambda _, given: url(f"images/{given.id}/similar", by=by),
        page=lambda _, given: (url("/", like=given.id, by=by), LISTED),
    )


def cypher(kind: str, query: Callable[[Given], str], allowed: tuple[float, str]) -> Feature:
    return Feature(
        f"cypher, {kind}",
        allowed,
        query,
        lambda store, text, _: list(store.cypher(text)),
        lambda text, _: ["cypher", text],
        lambda text, _: ("cypher", {"query": text}),
    )


def export(form: str, call: str) -> Feature:
    return Feature(
        f"export results, {form}",
        PAUSE,
        python=lambda store, _, given: getattr(store.exports, call)(store.similar(given.id, "look", PAGE, 0)),
        http=lambda _, given: url("export", like=given.id, format=form, limit=PAGE, min_score=0),
    )


def _upload(store: SceneStore, photo: bytes, _: Given) -> None:
    kept = store.uploads.add("upload.jpg", io.BytesIO(photo))
    store.uploads.ingest()
    store.forget(kept)
    kept.unlink()


FEATURES = [
    Feature("help", INSTANT, command=lambda *_: ["--help"]),
    Feature(
        "status",
        PAUSE,
        python=lambda store, *_: (store.status(), store.activity()),
        command=lambda *_: ["status"],
        http=lambda *_: "ingests",
        page=lambda *_: ("/ingest", "#runs li"),
        cold=True,
    ),
    search("description", "a {mood} {thing} {setting}", 0.5, cold=True),
    search("relation", "a person next to a {thing}", 1),
    search("negation", "a {thing} but no {other}", 1, cold=True),
    search("common sense", "something to {use}", 3),
    search("danger", "is anyone {harm}?", 3),
    search("date", "a {thing} in {year}", 3),
    search("clips", "a {thing} folder:clips", 3),
    Feature(
        "search by layout",
        PAUSE,
        lambda given: given.text("a person next to a {thing}"),
        lambda store, text, _: store.painter.search(text),
        lambda text, _: ["arranged", text],
        lambda text, _: url("arranged", q=text),
    ),
    Feature(
        "search by graph",
        (1, "stock search"),
        lambda given: given.file("graph.json", json.dumps(given.line)),
        lambda store, _, given: store.search_graph(given.line),
        lambda file, _: ["search", "--graph", file],
        lambda _, given: ("search", given.line),
    ),
    similar("look"),
    similar("graph"),
    ask("what is there", "is there a {thing}?", 0.2, cold=True),
    ask("knowledge", "what here could be used to {use}?", 0.2),
    ask("open", "why does the {thing} look {mood}?", 0.5),
    ask("choices", "where is this {mood} place?", 0.5, ("indoors", "a street", "a field", "the sea")),
    Feature(
        "ask the archive",
        (3, "stock search"),
        lambda given: given.text("how many photos show a {thing}?"),
        lambda store, text, _: store.ask(text),
        lambda text, _: ["ask", text],
        lambda text, _: url("ask", q=text),
        lambda text, _: (url("/", q=text), "#answer .verdict"),
    ),
    Feature(
        "caption",
        (0.2, "stock SmolVLM"),
        python=lambda store, _, given: store.caption(given.id),
        command=lambda _, given: ["caption", given.path],
        http=lambda _, given: f"images/{given.id}/caption",
        page=lambda _, given: (f"/photos/{given.id}", "#caption span"),
    ),
    Feature(
        "draw",
        JOB,
        lambda given: given.text("a person and a {thing}"),
        lambda store, text, _: store.painter.draw(text),
        lambda text, given: ["draw", text, "--output", given.folder / "drawn.png"],
        lambda text, _: url("draw", q=text),
        lambda text, _: (url("/draw", q=text), "#drawing:visible"),
        whole=True,
    ),
    Feature(
        "alt texts of a page",
        PAUSE,
        lambda given: given.chance.sample(given.ids, min(PAGE, len(given.ids))),
        lambda store, ids, _: store.alt_texts(ids),
        http=lambda ids, _: url("captions", image=ids),
    ),
    Feature(
        "show",
        INSTANT,
        python=lambda store, _, given: store.line(store.scene(given.path)),
        command=lambda _, given: ["show", given.path],
        http=lambda _, given: f"images/{given.id}",
        page=lambda _, given: (f"/photos/{given.id}", "#graph .node"),
    ),
    Feature(
        "show by file name",
        INSTANT,
        lambda given: Path(*Path(given.path).parts[-2:]),
        lambda store, name, _: store.scene(name),
    ),
    Feature(
        "list photos",
        INSTANT,
        lambda given: given.offset,
        lambda store, offset, _: (store.photos(offset, PAGE), len(store)),
        http=lambda offset, _: url("images", offset=offset, limit=PAGE),
        page=lambda *_: ("/", ".card"),
    ),
    Feature(
        "thumbnail",
        INSTANT,
        python=lambda store, _, given: store.thumbnail(given.id),
        http=lambda _, given: f"images/{given.id}/thumbnail",
    ),
    Feature(
        "why",
        INSTANT,
        python=lambda store, _, given: store.why(given.id, given.key),
        http=lambda _, given: url(f"images/{given.id}/why", key=given.key),
    ),
    Feature(
        "whereabouts",
        INSTANT,
        python=lambda store, _, given: store.whereabouts(given.id),
        http=lambda _, given: f"images/{given.id}/whereabouts",
    ),
    Feature("examples", INSTANT, python=lambda store, *_: store.examples(), http=lambda *_: "examples"),
    Feature("activity", INSTANT, http=lambda *_: "activity"),
    Feature(
        "concept",
        INSTANT,
        lambda given: given.text("{thing}"),
        lambda store, word, _: store.concept(word),
        http=lambda word, _: url("concept", q=word),
        page=lambda word, _: (url("/concepts", q=word), ".facts .panel"),
    ),
    Feature(
        "concepts by first letters",
        INSTANT,
        lambda given: given.text("{thing}")[:2],
        lambda store, start, _: store.concepts(start),
        http=lambda start, _: url("concepts", q=start),
    ),
    Feature(
        "schema",
        INSTANT,
        python=lambda store, *_: store.outline(),
        command=lambda *_: ["cookbook"],
        http=lambda *_: "schema",
        page=lambda *_: ("/console", "#schema a"),
    ),
    cypher("one photo", lambda given: f"MATCH (:Image {{id: '{given.id}'}})-[:SHOWS]->(o) RETURN o", INSTANT),
    cypher("cookbook", lambda _: cookbook()["what-people-hold"], JOB),
    export("csv", "csv"),
    export("report", "report"),
    export("xmp", "zipped_sidecars"),
    Feature(
        "knowledge sources",
        INSTANT,
        python=lambda store, *_: store.knowledge.sources(),
        command=lambda *_: ["knowledge", "sources"],
    ),
    Feature(
        "predict facts",
        PAUSE,
        lambda given: given.text("{thing}"),
        lambda store, word, _: store.predict_facts(word),
        lambda word, _: ["knowledge", "predict", word],
    ),
    Feature("relate", JOB, lambda given: given.lines, command=lambda file, _: ["relate", file]),
    Feature(
        "correct, then search",
        PAUSE,
        lambda given: given.text("{thing}"),
        lambda store, word, given: (store.corrections.add(given.id, word, [0.1, 0.1, 0.4, 0.5]), store.search(word)),
    ),
    Feature(
        "correct",
        PAUSE,
        lambda given: {"name": given.text("{thing}"), "box": [0.5, 0.5, 0.8, 0.9]},
        lambda store, thing, given: store.corrections.add(given.id, **thing),
        lambda thing, given: ["correct", "add", given.path, thing["name"], *thing["box"]],
        lambda thing, given: (f"images/{given.id}/corrections", {"action": "add", **thing}),
        lambda *_: ("/corrections", "#corrections li, #none:visible"),
    ),
    Feature(
        "add an alert",
        PAUSE,
        lambda given: given.text("a person near a {thing}"),
        lambda store, text, _: store.alerts.add(text),
        lambda text, _: ["alert", "add", text],
        lambda text, _: ("alerts", {"query": text}),
    ),
    Feature(
        "alerts' events",
        INSTANT,
        python=lambda store, *_: store.alerts.events(limit=PAGE),
        command=lambda *_: ["alert", "events"],
        http=lambda *_: "events",
        page=lambda *_: ("/alerts", "#events .card, #none:visible"),
    ),
    Feature(
        f"ingest a clip of {BATCH} shots",
        PAUSE,
        lambda given: film(given.photos, given.folder / "film" / "clip.mp4").parent,
        lambda store, folder, _: store.ingest(folder),
        lambda folder, _: ["ingest", folder],
    ),
    Feature(
        f"ingest {BATCH} photos",
        PAUSE,
        lambda given: given.photos,
        lambda store, folder, _: store.ingest(folder),
        lambda folder, _: ["ingest", folder],
    ),
    Feature(
        "ingest, nothing new",
        PAUSE,
        lambda given: Path(given.path).parent,
        lambda store, folder, _: store.ingest(folder),
        lambda folder, _: ["ingest", folder],
    ),
    Feature("upload and forget", PAUSE, lambda given: next(given.photos.iterdir()).read_bytes(), _upload),
    Feature(
        f"import {BATCH} scenes",
        PAUSE,
        lambda given: given.lines,
        lambda store, file, _: store.import_scenes(file),
        lambda file, _: ["import", file],
    ),
    Feature("refresh, nothing new", PAUSE, python=lambda store, *_: store.refresh(), command=lambda *_: ["refresh"]),
    Feature(
        "export scenes",
        JOB,
        lambda given: given.folder / "all.jsonl",
        lambda store, *_: list(store.scenes()),
        lambda file, _: ["export", file],
        whole=True,
    ),
    Feature(
        "back up",
        JOB,
        lambda given: given.folder / "all.scenestore",
        lambda store, file, _: store.backup(file),
        lambda file, _: ["export", file],
        whole=True,
    ),
    Feature(
        "import and remove a fact",
        JOB,
        lambda given: given.file("timed.csv", given.text("{thing},used for,{use}")),
        lambda store, file, _: (store.knowledge.import_file(file), store.knowledge.remove(file.stem)),
        whole=True,
    ),
]
