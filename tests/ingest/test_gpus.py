import pytest

from scenestore.errors import ModelError
from scenestore.ingest.gpus import first_free


def test_each_worker_gets_a_gpu_of_its_own_until_none_is_left(tmp_path):
    with first_free(["a", "b"], tmp_path) as first, first_free(["a", "b"], tmp_path) as second:
        assert (first, second) == ("a", "b")
        with pytest.raises(ModelError, match="has a worker already"), first_free(["b"], tmp_path):
            pass
    with first_free(["b"], tmp_path) as again:
        assert again == "b"
