import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import skimage.data
import torch
import transformers
from PIL import Image

from scenestore.encoders import answering, blip
from scenestore.encoders.answering import PixelAnswers, answer_towers
from scenestore.settings import Settings


@pytest.fixture(scope="module")
def ask():
    return PixelAnswers(Settings())


def cat():
    return Image.fromarray(skimage.data.chelsea())


def unread():
    raise AssertionError("The photo was read again.")


def test_chances_are_near_those_of_the_stock_model(ask):
    folder, question = answer_towers(Settings())[0].download(), "What color is the cat?"
    processor = transformers.AutoProcessor.from_pretrained(folder)
    stock = transformers.BlipForQuestionAnswering.from_pretrained(folder)
    answers, expected = ["brown", "orange", "brown and black", "brown and white", "blue"], []
    with torch.inference_mode():
        inputs = processor(cat(), question, return_tensors="pt")
        photo = stock.vision_model(inputs.pixel_values)[0]
        states = stock.text_encoder(inputs.input_ids, encoder_hidden_states=photo)[0]
        for answer in answers:
            tokens = torch.tensor([stock.decoder_start_token_id, *processor.tokenizer(answer).input_ids[1:]])
            logits = stock.text_decoder(tokens[None, :-1], encoder_hidden_states=states).logits[0]
            expected.append(logits.softmax(-1).gather(1, tokens[1:, None]).prod().item())
    assert ask.opinion(states[0].numpy()).chances(answers) == pytest.approx(expected, rel=0.1)
    assert ask("cat", cat, question).chances(answers) == pytest.approx(expected, abs=0.08)


def test_the_best_answers_come_first_with_their_own_chances(ask):
    opinion = ask("cat", cat, "What animal is this?")
    answers, chances = zip(*opinion.best(3), strict=True)
    assert answers[0] == "cat"
    assert chances[0] > 0.5 > chances[1] >= chances[2]
    assert opinion.chances(answers) == pytest.approx(chances, rel=0.1)
    assert ask.opinion(opinion.states.astype(np.float16)).best(1) == [("cat", pytest.approx(chances[0], abs=0.02))]


def test_a_chance_does_not_depend_on_the_other_answers(ask, monkeypatch):
    opinion, answers = ask("cat", cat, "What is this?"), ["cat", "cat face", "a small dog", "CAT", "cat"]
    together = opinion.chances(answers)
    monkeypatch.setattr(answering, "ANSWERS_A_CALL", 1)
    assert opinion.chances(answers) == pytest.approx(together, rel=0.1)
    assert together[0] == together[3] == together[4]
    assert opinion.chances([]).shape == (0,)


@pytest.mark.parametrize("text", ["", "🐈 猫", "\ud800 [SEP] \x00", "?" * 1000], ids=["empty", "emoji", "odd", "long"])
def test_any_text_is_a_question_and_an_answer(ask, text):
    opinion = ask("cat", cat, text)
    assert opinion.best(1)[0][0]
    assert 0 <= opinion.chances([text])[0] < 0.1


def test_only_the_last_photos_are_kept(ask, monkeypatch):
    monkeypatch.setattr(answering, "KEPT_PHOTOS", 1)
    ask("cat", cat, "")
    assert ask("grey", lambda: Image.fromarray(skimage.data.camera()), "Is there a man?").best(1)[0][0] == "yes"
    assert ask("grey", unread, "Is there a cat?").best(1)[0][0] == "no"
    with pytest.raises(AssertionError, match="read again"):
        ask("cat", unread, "")


def test_threads_get_their_own_answers(ask):
    questions = {"What animal is this?": "cat", "Is this a dog?": "no", "Is this a cat?": "yes"}
    with ThreadPoolExecutor(3) as threads:
        found = threads.map(lambda question: ask("cat", cat, question).best(1)[0][0], questions)
    assert list(found) == list(questions.values())


def test_a_cpu_answers_without_torch():
    program = """
import sys
from PIL import Image
from scenestore.encoders.answering import PixelAnswers
from scenestore.settings import Settings
opinion = PixelAnswers(Settings(device="cpu"))("", lambda: Image.new("RGB", (1, 1), "red"), "What color is this?")
print(opinion.best(1)[0][0], "torch" in sys.modules)
"""
    assert subprocess.check_output([sys.executable, "-c", program], text=True) == "red False\n"


def test_like_tokens_merge_by_their_sizes_and_the_summary_stays():
    looks = torch.tensor([[1, 0], [0, 1], [1, 0], [1, 0.1], [-1, 0]])
    tokens, sizes = blip.merge(torch.tensor([[9.0], [1], [2], [6], [4]]), torch.tensor([1.0, 1, 3, 1, 1]), looks, 1)
    assert tokens.flatten().tolist() == [9, 3, 4, 1]
    assert sizes.tolist() == [1, 4, 1, 1]
