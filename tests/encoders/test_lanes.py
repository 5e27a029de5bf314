"""Running out of a device's memory, with a module that has little."""

import threading
from concurrent.futures import ThreadPoolExecutor

import pytest
import torch

from scenestore.encoders.lanes import Lanes
from scenestore.errors import ModelError


class Cramped(torch.nn.Module):
    def __init__(self, room):
        super().__init__()
        self.room, self.tried, self.done = room, [], []

    def forward(self, batch):
        self.tried.append(len(batch))
        if len(batch) > self.room:
            raise torch.OutOfMemoryError("CUDA out of memory")
        self.done += batch


def test_batches_shrink_until_they_fit_and_stay_so():
    lanes, module = Lanes("cpu", 2, 16), Cramped(5)
    lanes(module, list(range(18)))
    lanes(module, list(range(18, 24)))
    assert module.done == list(range(24))
    assert module.tried == [16, 16, 8, 4, 4, 4, 4, 2, 4, 2]


def test_a_photo_that_does_not_fit_is_an_error_and_the_device_stays_usable():
    lanes, module = Lanes("cpu", 2, 4), Cramped(0)
    with pytest.raises(ModelError, match=r"One photo does not fit.*SCENESTORE_DEVICE=cpu"):
        lanes(module, [1, 2, 3])
    module.room = 1
    lanes(module, [1, 2, 3])
    assert module.done == [1, 2, 3]


def test_a_photo_that_fails_beside_another_lane_waits_for_its_turn():
    lanes, memory, refused, done = Lanes("cpu", 2, 1), threading.Lock(), threading.Event(), []

    def work(batch):
        if not memory.acquire(blocking=False):
            refused.set()
            raise torch.OutOfMemoryError("CUDA out of memory")
        assert refused.wait(60)
        done.extend(batch)
        memory.release()

    with ThreadPoolExecutor(2) as threads:
        list(threads.map(lambda photo: lanes(work, [photo]), "ab"))
    assert sorted(done) == ["a", "b"]
