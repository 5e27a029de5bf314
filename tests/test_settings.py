import pytest

from scenestore.errors import InputError
from scenestore.settings import Settings


def test_variables_from_a_file_saved_on_windows_mean_the_same(monkeypatch, tmp_path):
    for name, value in {"HOME": tmp_path, "TOKEN": "a b ", "TILES": "TRUE", "NEO4J_URI": ""}.items():
        monkeypatch.setenv(f"SCENESTORE_{name}", f"{value}\r")
    settings = Settings.load()
    assert (settings.home, settings.tiles, settings.neo4j_uri) == (tmp_path, True, None)
    assert settings.token.get_secret_value() == "a b "


def test_a_path_that_kept_its_quotes_is_refused(monkeypatch):
    monkeypatch.setenv("SCENESTORE_HOME", '"/data/my store"')
    with pytest.raises(InputError, match=r"SCENESTORE_HOME.*leave the quotes out"):
        Settings.load()
