import numpy as np

from scenestore.reasoning.word_table import UNKNOWN, WordTable

TABLE = WordTable([UNKNOWN, "hot", "dog", "hot dog", "##s"], 100 * np.eye(5, 4, k=-1, dtype=np.int8))


def test_a_name_is_its_own_row_or_the_sum_of_its_pieces():
    half = 0.5**0.5
    expected = [[0, 0, 1, 0], [half, half, 0, 0], [0, half, 0, half], [0, 1, 0, 0], [0, 1, 0, 0]]
    np.testing.assert_allclose(TABLE(["Hot-Dog", "dog, hot", "dogs", "dog zzz", "dog " * 999]), expected, atol=1e-6)


def test_what_cannot_be_spelt_is_zero():
    assert not TABLE(["", "cat", "!"]).any()
    assert TABLE([]).shape == (0, 4)
