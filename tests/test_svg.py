import base64
import hashlib
import io
from xml.etree import ElementTree

from PIL import Image

from scenestore.scene import Relation, Scene, SceneObject


def drawn(scene, tag):
    return ElementTree.fromstring(scene._repr_svg_()).findall(f"{{*}}{tag}")


def test_a_scene_draws_its_likely_things_and_keeps_labels_as_text():
    objects = [
        SceneObject(name="</text><script>&\x00", box=(0, 0, 0.5, 0.5)),
        SceneObject(name="dog", box=(0.5, 0.5, 1, 1), score=0.8),
        SceneObject(name="faint", box=(0, 0, 1, 1), score=0.1),
        SceneObject(name="sky", box=None),
    ]
    relations = [Relation(0, "<b>", 1), Relation(0, "near", 1), Relation(0, "on", 2), Relation(1, "under", 3)]
    scene = Scene(path="absent.jpg", width=200, height=100, objects=objects, relations=relations)
    texts = ["</text><script>&  1.00", "dog 0.80", "<b>, near", "sky", "dog under sky"]
    assert [text.text for text in drawn(scene, "text")] == texts
    assert [(box.get("x"), box.get("height")) for box in drawn(scene, "rect")] == [("0", "180"), ("360", "180")]
    assert [(line.get("x1"), line.get("y2")) for line in drawn(scene, "line")] == [("180", "270")]
    assert drawn(scene, "image") == []


def test_the_photo_is_drawn_upright_and_only_if_it_is_the_scenes_own(tmp_path):
    exif, path = Image.Exif(), tmp_path / "turned.jpg"
    exif[0x0112] = 6
    Image.new("RGB", (40, 20), "red").save(path, exif=exif)
    scene = Scene(id=hashlib.sha256(path.read_bytes()).hexdigest()[:32], path=str(path), width=20, height=40)
    (image,) = drawn(scene, "image")
    assert Image.open(io.BytesIO(base64.b64decode(image.get("href").partition(",")[2]))).size == (20, 40)
    Image.new("RGB", (40, 20), "blue").save(path)
    assert drawn(scene, "image") == []
