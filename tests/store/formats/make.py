"""Keeps a tiny store of the present format for the tests: its whole graph as N.json.gz, and its backup.

    python tests/store/formats/make.py

Run it before releasing a new format. Never make the files of a released format again: they stand for users' stores.
"""

import base64
import gzip
import json
import shutil
import tempfile
from pathlib import Path

import av
import skimage.data

from scenestore import SceneStore
from scenestore.store import schema

YARD = {
    "image": "yard",
    "width": 4,
    "height": 3,
    "objects": [
        {"name": "man", "box": [0, 0, 0.5, 1]},
        {"name": "knife", "box": [0.4, 0, 1, 1], "attributes": ["red"]},
    ],
    "relations": [[0, "holding", 1]],
}
# The shipped facts are most of a small store. Without them it is like one whose release shipped others.
WITHOUT_SHIPPED_FACTS = [
    "MATCH (:Concept)-[fact]->(:Concept) WHERE fact.source <> 'shop' DELETE fact",
    "MATCH (n) WHERE (n:Source AND n.name <> 'shop') OR (n:Heads AND n.source <> 'shop') DELETE n",
    "MATCH (concept:Concept) WHERE NOT EXISTS { (concept)--() } DELETE concept",
    "MATCH (store:Store) SET store.knowledge = 'earlier'",
]


def film(path):
    """Two seconds of a cat, and two of a rocket."""
    with av.open(str(path), "w") as container:
        stream = container.add_stream("libx264", 1, width=320, height=240)
        for picture in [skimage.data.chelsea()] * 2 + [skimage.data.rocket()] * 2:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(picture, "rgb24")))
        container.mux(stream.encode())
    return path


def main():
    stem = Path(__file__).with_name(str(schema.FORMAT))
    # The engine outlives its store by a few seconds.
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as folder, SceneStore(Path(folder, "home")) as store:
        (shop := Path(folder, "shop.csv")).write_text("knife,used for,whittling pegs\n")
        (lines := Path(folder, "scenes.jsonl")).write_text(json.dumps(YARD))
        store.knowledge.import_file(shop)
        store.import_scenes(lines)
        store.ingest(shutil.copy(Path(skimage.data.__file__).with_name("coffee.png"), folder))
        store.alerts.add("a cat")
        store.ingest(film(Path(folder, "cat.mp4")))
        yard = store.scene("yard")
        store.corrections.rename(yard.id, yard.object_id(0), "woman")
        store.corrections.judge(yard.id, "a man", right=False)

        graph = store._graph
        for statement in WITHOUT_SHIPPED_FACTS:
            graph.write(lambda run, statement=statement: run(statement))
        dump = {
            "nodes": graph.read("MATCH (n) RETURN elementId(n) AS id, labels(n) AS labels, properties(n) AS fields"),
            "edges": graph.read(
                "MATCH (a)-[e]->(b) "
                "RETURN [elementId(a), elementId(b)] AS ends, type(e) AS type, properties(e) AS fields"
            ),
            "scenes": [scene.to_line() for scene in store.scenes()],
        }
        text = json.dumps(dump, default=lambda data: {"bytes": base64.b64encode(data).decode()})
        stem.with_suffix(".json.gz").write_bytes(gzip.compress(text.encode(), mtime=0))
        store.backup(stem.with_suffix(".scenestore"))


if __name__ == "__main__":
    main()
