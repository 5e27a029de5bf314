import numpy as np
import pytest
import transformers

from scenestore.encoders import towers
from scenestore.encoders.models import Tower
from scenestore.encoders.text import LabelEncoder, PhotoTextEncoder, RegionTextEncoder
from scenestore.errors import ModelError
from scenestore.settings import Settings


def test_photo_text_is_tokenised_as_transformers_does_it():
    encoder = PhotoTextEncoder(Settings())
    texts = ["a dog", "crème brûlée, 猫 & 3 <b>", "word " * 100]
    stock = transformers.AutoTokenizer.from_pretrained(encoder.tower.download())
    assert (
        list(map(encoder._model[0], texts))
        == stock(texts, padding="max_length", max_length=64, truncation=True)["input_ids"]
    )


@pytest.mark.parametrize(("kind", "text"), [(PhotoTextEncoder, "a photo of a dog."), (RegionTextEncoder, "hard hat")])
def test_shipped_vectors_are_what_the_model_gives(kind, text):
    encoder = kind(Settings())
    shipped = encoder([text])[0]
    assert "_model" not in vars(encoder)
    assert shipped @ encoder.encode([text])[0] > 0.999


def test_a_vector_does_not_depend_on_its_batch():
    encoder = LabelEncoder(Settings())
    together = encoder.encode(["puppy", "a very long ladder against a wall", "dog"])
    assert np.allclose(together[2], encoder.encode(["dog"])[0], atol=0.01)
    assert together[0] @ together[2] > together[1] @ together[2] + 0.3
    assert encoder([]).shape == (0, 384)


def test_encoders_of_one_tower_share_its_model():
    first, second = LabelEncoder(Settings()), LabelEncoder(Settings())
    assert first._model[1] is second._model[1]


def test_a_folder_that_holds_no_model_is_named(tmp_path):
    with pytest.raises(ModelError, match=f"Cannot prepare {tmp_path}"):
        Tower(towers.LabelText.__name__, str(tmp_path), (2, 8)).exported(tmp_path / "cache")
