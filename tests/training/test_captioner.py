import json
import random

import pytest
from typer.testing import CliRunner

from scenestore.cli import app, captions  # noqa: F401
from scenestore.encoders.text import LabelEncoder
from scenestore.errors import InputError
from scenestore.reasoning.captions.mentions import Mentions
from scenestore.reasoning.captions.network import Network
from scenestore.reasoning.captions.outline import Node, Outline, Part, Role
from scenestore.reasoning.ontology import Ontology
from scenestore.settings import Settings
from scenestore.training.captioner.examples import Captioned, read_caption
from scenestore.training.captioner.figures import Truth, chair, cider
from scenestore.training.captioner.scenes import Blend
from scenestore.training.captioner.tasks import read_captions
from scenestore.training.captioner.voices import detail
from scenestore.vocabulary import shipped

MENTIONS = Mentions(shipped())
BOX = (0.1, 0.1, 0.8, 0.8)


@pytest.fixture(scope="module")
def ontology():
    return Ontology.load()


def write(path, *lines):
    path.write_text("".join(json.dumps(line) + "\n" for line in lines))
    return path


def scene(image, *names, **rest):
    return {"image": image, "width": 4, "height": 3, "objects": [{"name": name, "box": BOX} for name in names], **rest}


def run(*arguments):
    done = CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)
    assert done.exit_code == 0, done.output
    return done.stdout


def test_a_graph_is_read_off_a_caption(ontology):
    reading = read_caption("A lady in a grey hat riding two brown horses.", MENTIONS, ontology)
    assert reading.things == [("woman", 1, ()), ("hat", 1, ("gray",)), ("horse", 2, ("brown",))]
    assert reading.relations == {("woman", "hat"): "in", ("woman", "horse"): "riding"}


def test_a_phrase_is_spelt_with_copies_of_its_parts(ontology):
    graph = [["cups", "is", "2"], ["cups", "is", "red"], ["cups", "on top of", "table"]]
    example = detail({"text": "Two red cups on a table", "graph": graph}, ontology)
    assert example.subgraph.parts[::3] == (Part("cup", number=2), Part("on", Role.RELATION, about=(0, 1)))
    assert example.tokens() == ["two", 4, 1, 6, "a", 2]
    assert detail({"text": "two red cups on table", "graph": [*graph, ["table", "is", "old"]]}, ontology) is None


def test_a_labelled_scene_borrows_from_its_captions_and_from_detected_scenes(ontology):
    photo = Captioned(Outline([Node("dog", 1, 1, BOX)], []), [read_caption("a dog in snow", MENTIONS, ontology)])
    cat = Captioned(Outline([Node("cat", 1, 1, BOX)], []), [])
    detected = Outline([Node("cat", 0.9, 1, BOX), Node("wall", 0.7, 1, BOX)], [])
    blend = Blend([photo, cat], [detected], MENTIONS, random.Random(0))
    drawn = {frozenset(node.name for node in blend(0).nodes) for _ in range(100)}
    assert drawn == set(map(frozenset, [["dog"], ["dog", "snow"], ["dog", "wall"], ["dog", "snow", "wall"]]))


def test_cider_and_chair():
    truths = [Truth(["the dog eats cake"], ["dog"]), Truth(["one cat on grass"], ["cat"])]
    assert cider(["The dog eats cake.", "two birds"], truths) == pytest.approx([1000, 0])
    # Three of four words, two of three pairs, one of two triples and none of the fours, all equally rare.
    assert cider(["the dog eats grass", ""], truths)[0] == pytest.approx(250 * (3 / 4 + 2 / 3 + 1 / 2))
    said = ["a puppy and a cat with a cake", "an animal under a tree"]
    assert chair(said, truths, ["dog", "cat", "cake"], MENTIONS) == {"CHAIRs": 50, "CHAIRi": 25, "named": 2}


def test_training_learns_what_to_mention_and_how_to_word_it(tmp_path):
    lines = [scene("a", name, "chair", captions=[f"behold the {name} at rest"] * 2) for name in ("dog", "cat")] * 8
    phrase = {"text": "a red cup", "graph": [["cup", "is", "red"]]}
    files = [
        "--phrases",
        write(tmp_path / "phrases", phrase),
        "--detected",
        write(tmp_path / "seen", scene("b", "sky")),
    ]
    run("train", "captioner", write(tmp_path / "lines", *lines), *files, "--epochs", 20, "-o", tmp_path / "weights")
    network = Network(tmp_path / "weights", LabelEncoder(Settings()))
    outline = Outline([Node("chair", 1, 1, BOX), Node("dog", 1, 1, BOX)], [])
    ranking = network.rank(outline)
    assert ranking.subsets[ranking.logits.argmax()] == [1]
    assert network.word([outline.subgraph([1])], 2)[0][0].words == ["behold", "the", "dog", "at", "rest"]
    with pytest.raises(InputError, match="b has no captions"):
        run("train", "captioner", tmp_path / "seen", "-o", tmp_path / "other")


@pytest.mark.parametrize("settings", ["local"], indirect=True)
def test_evaluate_sets_the_captioner_beside_its_baselines(store, tmp_path):
    dog = scene("dog.jpg", "dog", "frisbee", captions=["a dog catching a frisbee in its mouth"])
    bus = scene("bus.jpg", "bus", captions=["a bus that is parked in a lot"])
    lines, home = write(tmp_path / "lines.jsonl", dog, bus), ["--home", store.settings.home]
    other = write(tmp_path / "other", {"image": "dog.jpg", "captions": ["a bus"]}, {**bus, "captions": ["a bus"]})
    run("import", lines, *home)
    arguments = ["--boxes", lines, "--train", lines, "--against", other, "--json", *home]
    figures = json.loads(run("evaluate", "captions", lines, *arguments))["methods"]
    assert figures["nearest scene"]["CIDEr"] == pytest.approx(1000)
    assert figures["captioner"]["CIDEr"] > figures["other"]["CIDEr"]
    assert (figures["other"]["CHAIRs"], figures["captioner"]["CHAIRs"]) == (50, 0)


@pytest.mark.parametrize("text", ["{", "[]", '{"captions": ["a dog"]}', '{"image": "a", "captions": "a dog"}', ""])
def test_a_bad_file_of_captions_is_refused(tmp_path, text):
    (tmp_path / "bad.jsonl").write_text(text)
    with pytest.raises(InputError, match=r"bad\.jsonl"):
        read_captions(tmp_path / "bad.jsonl")
